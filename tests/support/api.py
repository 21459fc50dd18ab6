"""A loopback HTTP API that creates an item for every POST, and can be made to misbehave."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Api:
    """POST /items answers {"id": N}. GET /items lists them all as JSON."""

    def __init__(self):
        self.items = []
        self._replies = {}  # by Idempotency-Key
        self._lock = threading.Lock()
        # Tests replace these. Each returns a status, a value to send as JSON, and any headers.
        self.on_post = lambda body, key: (201, self.create(body, key))
        self.on_get = lambda path: (200, self.items)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), self._handler())
        self._server.handle_error = lambda *_: None  # clients get killed
        self.url = f"http://127.0.0.1:{self._server.server_port}/items"

    def create(self, body, key=None):
        with self._lock:
            if key is None or key not in self._replies:
                self.items.append({"id": len(self.items) + 1, "body": body})
                self._replies[key] = {"id": len(self.items)}
            return self._replies[key]

    @property
    def bodies(self):
        return [item["body"] for item in self.items]

    def _handler(self):
        api = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self._reply(*api.on_get(self.path))

            def do_POST(self):
                length = int(self.headers["Content-Length"])
                if len(body := self.rfile.read(length)) == length:
                    self._reply(*api.on_post(body.decode(), self.headers["Idempotency-Key"]))

            def _reply(self, status, value, headers=None):
                data = json.dumps(value).encode() + b"\n"
                self.send_response(status)
                self.send_header("Content-Length", str(len(data)))
                for name, text in (headers or {}).items():
                    self.send_header(name, text)
                self.end_headers()
                self.wfile.write(data)

            def log_message(self, *_):
                pass

        return Handler

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

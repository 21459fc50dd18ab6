"""A loopback HTTP front for a store, which logs every request and can be made to misbehave."""

import http.client
import threading
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from support.gate import PATIENCE

_OF_ONE_HOP = ("connection", "content-length", "expect", "transfer-encoding", "keep-alive")


class Request(NamedTuple):
    method: str
    path: str
    headers: Message
    body: bytes

    @property
    def writes(self):
        """Whether it would change a record."""
        if self.method == "PUT":
            return self.path.endswith(".ledger.yaml")
        return self.method == "POST" and self.path.endswith("/git-receive-pack")


class Reply(NamedTuple):
    status: int
    headers: tuple = ()
    body: bytes = b""


# A rule takes a request and the way to the store, and gives a Reply, or None to hang up.
def passing(request, store):
    return store(request)


def gone(request, store):
    return None


def failing(request, store):
    return Reply(500)


def losing_the_reply(request, store):
    store(request)


def failing_afterwards(request, store):
    store(request)
    return Reply(500)


def on_writes(*rules, then=passing):
    """One rule for each of the next writes, and `then` for the writes after those."""
    left = list(rules)

    def rule(request, store):
        chosen = (left.pop(0) if left else then) if request.writes else passing
        return chosen(request, store)

    return rule


def forwarding(port):
    def store(request):
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE)
        try:
            headers = dict(_end_to_end(request.headers.items()))
            connection.request(request.method, request.path, request.body, headers)
            reply = connection.getresponse()
            return Reply(reply.status, _end_to_end(reply.getheaders()), reply.read())
        finally:
            connection.close()

    return store


def _end_to_end(headers):
    return tuple((name, value) for name, value in headers if name.lower() not in _OF_ONE_HOP)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def _serve(self):
        proxy, request = (
            self.server.proxy,
            Request(self.command, self.path, self.headers, self._body()),
        )
        proxy.log.append(request)
        if (reply := proxy.rule(request, proxy.store)) is None:
            self.close_connection = True
            return
        self.send_response_only(reply.status)
        for name, value in {"Content-Length": len(reply.body), **dict(reply.headers)}.items():
            self.send_header(name, value)
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(reply.body)

    do_GET = do_PUT = do_POST = do_DELETE = do_HEAD = _serve

    def _body(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, *_):  # clients get killed
        pass


class Proxy:
    def __init__(self, store, tls=None):
        self.store, self.rule, self.log = store, passing, []
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.proxy = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.address = f"127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    @property
    def writes(self):
        return [request for request in self.log if request.writes]

    def close(self):
        self._server.shutdown()
        self._server.server_close()

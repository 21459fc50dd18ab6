"""A loopback web server that follows a script, with or without TLS, and a proxy that tunnels."""

import select
import socket
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import trustme

DROP, HANG = "drop", "hang"


class Reply(NamedTuple):
    status: int | str = 200  # DROP closes the connection; HANG waits for the client to
    headers: dict = {}  # noqa: RUF012
    body: bytes = b"reply\n"
    commits: bool = False  # the request has its effect first


class Request(NamedTuple):
    method: str
    path: str
    headers: dict
    body: bytes


CREATED = Reply(201, body=b'{"id": 7}\n', commits=True)


class _Server:
    def __init__(self, handler):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
        self._server.handle_error = lambda *_: None  # clients hang up
        self._server.owner = self
        self.port = self._server.server_port

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass


class _Scripted(_Handler):
    def serve(self):
        web, length = self.server.owner, int(self.headers["Content-Length"] or 0)
        request = Request(self.command, self.path, self.headers, self.rfile.read(length))
        web.requests.append(request)
        reply = web.answer(request)
        if reply.commits:
            web.effects.append(request.body)
        if reply.status == HANG:
            self.rfile.read()
        if reply.status in (DROP, HANG):
            self.close_connection = True
            return
        self.send_response_only(reply.status)
        for name, value in ({"Content-Length": len(reply.body)} | reply.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(reply.body)

    do_GET = do_POST = do_PUT = do_DELETE = serve


class Web(_Server):
    """Gives the replies in `script` in turn, and then CREATED. With a directory, it speaks TLS."""

    def __init__(self, *script, tls_in=None):
        super().__init__(_Scripted)
        self.script, self.requests, self.effects = list(script), [], []
        self.url = f"{'https' if tls_in else 'http'}://127.0.0.1:{self.port}/items"
        self.trust = ()  # what curl needs to accept the certificate
        if tls_in:
            authority, path = trustme.CA(), tls_in / f"authority-{self.port}.pem"
            authority.cert_pem.write_to_path(path)
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            authority.issue_cert("127.0.0.1").configure_cert(context)
            self._server.socket = context.wrap_socket(
                self._server.socket, server_side=True, do_handshake_on_connect=False
            )
            self.trust = ("--cacert", str(path))

    def answer(self, request):
        return self.script.pop(0) if self.script else CREATED


class _Tunnelling(_Handler):
    def do_CONNECT(self):
        self.close_connection = True
        self.send_response_only(self.server.owner.status)
        self.end_headers()
        if self.server.owner.status != 200:
            return
        with socket.create_connection(("127.0.0.1", int(self.path.rpartition(":")[2]))) as far:
            other = {far: self.connection, self.connection: far}
            while True:
                for end in select.select(list(other), [], [])[0]:
                    if not (data := end.recv(65536)):
                        return
                    other[end].sendall(data)


class Tunnel(_Server):
    """Answers CONNECT with `status`, and reaches only this machine."""

    def __init__(self, status=200):
        super().__init__(_Tunnelling)
        self.status = status
        self.options = ("--proxytunnel", "--proxy", f"http://127.0.0.1:{self.port}")


class Deaf:
    """A port that refuses connections, or with `listens` accepts them and says nothing."""

    def __init__(self, listens=False):
        self._socket = socket.socket()
        self._socket.bind(("127.0.0.1", 0))
        if listens:
            self._socket.listen()
        self.address = f"127.0.0.1:{self._socket.getsockname()[1]}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._socket.close()

"""A loopback front for PostgreSQL that takes the rules of support.proxy, a statement at a time."""

import socket
import socketserver
import threading
from typing import NamedTuple

from support.proxy import Reply, passing

_ASKING_FOR_ENCRYPTION = 8  # the length of such a first message
_WANTS_AN_ANSWER = (10, 11)  # steps of SCRAM


class Statement(NamedTuple):
    body: bytes

    @property
    def writes(self):
        return b"RETURNING" in self.body and b".ledger.yaml" in self.body


def _exactly(stream, size):
    if len(data := stream.read(size)) < size:
        raise ConnectionError
    return data


def _message(stream, typed=True):
    head = _exactly(stream, 4 + typed)
    return head + _exactly(stream, int.from_bytes(head[-4:]) - 4)


def _up_to(stream, last):
    messages = [_message(stream)]
    while messages[-1][:1] not in last:
        messages.append(_message(stream))
    return b"".join(messages)


def _failure():
    fields = b"SERROR\0VERROR\0CXX000\0MAs you asked\0\0"
    return b"E" + (len(fields) + 4).to_bytes(4) + fields + b"Z\0\0\0\5I"


class _Handler(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        proxy = self.server.proxy
        with socket.create_connection(("127.0.0.1", proxy.port)) as far, far.makefile("rb") as said:
            self._log_in(far, said)

            def store(request):
                far.sendall(request.body)
                proxy.replies.append(_up_to(said, b"Z"))
                return Reply(200, body=proxy.replies[-1])

            while (request := Statement(_up_to(self.rfile, b"SQX"))).body[:1] != b"X":
                proxy.log.append(request)
                if (reply := proxy.rule(request, store)) is None:
                    return
                self.wfile.write(reply.body if reply.status == 200 else _failure())

    def _log_in(self, far, said):
        while len(first := _message(self.rfile, typed=False)) == _ASKING_FOR_ENCRYPTION:
            self.wfile.write(b"N")
        far.sendall(first)
        while True:
            self.wfile.write(message := _message(said))
            if message[:1] == b"Z":
                return
            if message[:1] == b"R" and int.from_bytes(message[5:9]) in _WANTS_AN_ANSWER:
                far.sendall(_message(self.rfile))


class _Server(socketserver.ThreadingTCPServer):
    request_queue_size, daemon_threads, block_on_close = 128, True, False

    def handle_error(self, *_):  # clients get killed, and so does the server
        pass


class PostgresProxy:
    def __init__(self, port):
        self.port, self.rule, self.log, self.replies = port, passing, [], []
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.proxy = self
        self.address = f"127.0.0.1:{self._server.server_address[1]}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    @property
    def writes(self):
        return [request for request in self.log if request.writes]

    def close(self):
        self._server.shutdown()
        self._server.server_close()

"""A Python that has imported idemrun, and forks to run it. forks.py starts it and talks to it."""

import gc
import importlib
import marshal
import os
import pkgutil
import runpy
import socket
import sys
import time
from contextlib import suppress
from functools import cache

# What idemrun imports only when it needs it. A name that is missing here only costs time.
_LIBRARIES = (
    *("difflib", "html", "importlib.metadata", "jmespath", "json", "platformdirs", "zoneinfo"),
    *("pydantic.plugin._loader", "rich.console", "rich.table"),
)


def import_idemrun():
    import idemrun

    names = [found.name for found in pkgutil.walk_packages(idemrun.__path__, "idemrun.")]
    for name in (*names, *_LIBRARIES):
        if "s3" not in name and "postgres" not in name:  # a large process is slow to fork
            with suppress(Exception):  # a run that needs it will fail as it would for a user
                importlib.import_module(name)


def remember_botocores_files():
    """Most of making a client is reading the descriptions of its service."""
    from botocore.loaders import JSONFileLoader

    JSONFileLoader.load_file = staticmethod(cache(JSONFileLoader().load_file))


def import_botocore():
    import botocore.session

    remember_botocores_files()
    dummies = {"aws_access_key_id": "none", "aws_secret_access_key": "none"}
    botocore.session.Session().create_client("s3", endpoint_url="http://127.0.0.1:9", **dummies)


def serve(link):
    """Answers each request with a pid and then an exit status. Returns in each child."""
    while True:
        size, streams, _, _ = socket.recv_fds(link, 8, 3)
        if not size:
            os._exit(0)
        request = marshal.loads(link.recv(int.from_bytes(size), socket.MSG_WAITALL))
        if (pid := os.fork()) == 0:
            link.close()
            return streams, *request
        for stream in streams:
            os.close(stream)
        link.sendall(pid.to_bytes(4))
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        link.sendall(status.to_bytes(4, signed=True))


def become(streams, arguments, environment, directory):
    os.setsid()
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.chdir(directory)
    os.environb.clear()
    os.environb.update(environment)
    time.tzset()
    sys.argv = [os.fsdecode(word) for word in arguments]


if __name__ == "__main__":
    sys.path[0] = os.path.dirname(sys.executable)  # as for the installed script
    if "s3" in sys.argv:
        import_botocore()
    if "postgres" in sys.argv:
        importlib.import_module("idemrun.ledger.postgres.postgres_backend")
    import_idemrun()
    from idemrun.__main__ import main

    gc.freeze()
    become(*serve(socket.socket(fileno=int(sys.argv[1]))))
    if sys.argv[0].endswith(".py"):  # a program that uses the Python API
        runpy.run_path(sys.argv[0], run_name="__main__")
    else:
        main()

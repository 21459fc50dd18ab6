"""S3 servers on loopback: MinIO, moto, which loses races, and Garage, which ignores conditions."""

import os
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress

import botocore.session
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from support.programs import need
from support.sandbox import until

ACCESS_KEY, SECRET_KEY = "GK" + "d0" * 12, "5e" * 32  # dummies, in the shape that Garage wants


def client(port):
    no_files = dict.fromkeys(("config_file", "credentials_file"), (None, None, os.devnull, None))
    session = botocore.session.Session({**no_files, "profile": (None, None, None, None)})
    return session.create_client(
        "s3",
        "us-east-1",
        endpoint_url=f"http://127.0.0.1:{port}",
        aws_access_key_id=ACCESS_KEY,
        aws_secret_access_key=SECRET_KEY,
        config=Config(retries={"total_max_attempts": 1}, proxies={}),
    )


def free_ports(count):
    with ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [each.getsockname()[1] for each in sockets]


def _environment(directory, **more):
    return {"PATH": os.environ["PATH"], "HOME": str(directory), **more}


@contextmanager
def running(directory, command, is_ready, **env):
    with open(directory / "log", "wb") as log:
        process = subprocess.Popen(
            command, stdout=log, stderr=log, cwd=directory, env=_environment(directory, **env)
        )
    try:
        until(lambda: process.poll() is not None or is_ready())
        assert process.poll() is None, (directory / "log").read_text()
        yield
    finally:
        process.kill()
        process.wait()


def _answers(port):
    s3 = client(port)

    def answers():
        with suppress(BotoCoreError, ClientError):
            return s3.list_buckets()

    return answers


@contextmanager
def minio(directory, port=None):
    port = port or free_ports(1)[0]
    command = [need("minio"), "server", "data", "--address", f"127.0.0.1:{port}"]
    quiet = {f"MINIO_{name}": "off" for name in ("UPDATE", "BROWSER", "CALLHOME_ENABLE")}
    root = {"MINIO_ROOT_USER": ACCESS_KEY, "MINIO_ROOT_PASSWORD": SECRET_KEY}
    with running(directory, command, _answers(port), **quiet, **root):
        yield port


@contextmanager
def moto(directory):
    (port,) = free_ports(1)
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
    with running(directory, command, _answers(port), AWS_EC2_METADATA_DISABLED="true"):
        yield port


@contextmanager
def garage(directory):
    port, rpc = free_ports(2)
    (directory / "garage.toml").write_text(
        'metadata_dir = "meta"\ndata_dir = "data"\ndb_engine = "sqlite"\nreplication_factor = 1\n'
        f'rpc_bind_addr = "127.0.0.1:{rpc}"\nrpc_public_addr = "127.0.0.1:{rpc}"\n'
        f'rpc_secret = "{"ab" * 32}"\n'
        f'[s3_api]\ns3_region = "us-east-1"\napi_bind_addr = "127.0.0.1:{port}"\n'
    )
    program = [need("garage"), "-c", "garage.toml"]

    def admin(*arguments, check=True):
        options = {"cwd": directory, "env": _environment(directory), "capture_output": True}
        return subprocess.run([*program, *arguments], check=check, text=True, **options)

    with running(
        directory, [*program, "server"], lambda: not admin("status", check=False).returncode
    ):
        node = admin("node", "id", "-q").stdout.partition("@")[0]
        admin("layout", "assign", "-z", "here", "-c", "1G", node)
        admin("layout", "apply", "--version", "1")
        admin("key", "import", "--yes", ACCESS_KEY, SECRET_KEY)
        admin("key", "allow", "--create-bucket", ACCESS_KEY)
        until(_answers(port))
        yield port

"""A real sshd on loopback, which lets the current user in with a key made for the test."""

import os
import shutil
import socket
from contextlib import suppress

from support.programs import need
from support.s3_servers import free_ports
from support.sandbox import BIN, until


def far_host(box):
    """Start the server, and make `ssh far` reach it. Returns the home that commands have there."""
    ssh = need("ssh", "ssh-keygen")
    sshd = shutil.which("sshd", path="/usr/sbin") or need("sshd")
    root, (port,) = box.root / "sshd", free_ports(1)
    (home := root / "home").mkdir(parents=True)
    for name in ("host", "user"):
        box.call("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", root / name).expect(0)
    (root / "server").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {root}/host\nPidFile none\n"
        f"AuthorizedKeysFile {root}/user.pub\nStrictModes no\nPermitUserRC no\n"
        "AuthenticationMethods publickey\n"
        f"SetEnv HOME={home} TMPDIR={home} PATH={BIN}:/usr/bin:/bin\n"
        'ForceCommand cd && eval "$SSH_ORIGINAL_COMMAND"\n'
    )
    (root / "known").write_text(f"[127.0.0.1]:{port} {(root / 'host.pub').read_text()}")
    (root / "client").write_text(
        f"Host far\nHostName 127.0.0.1\nPort {port}\nIdentityFile {root}/user\nBatchMode yes\n"
        f"IdentitiesOnly yes\nUserKnownHostsFile {root}/known\n"
    )
    if os.geteuid() == 0:
        os.makedirs("/run/sshd", exist_ok=True)  # as root, sshd will not start without it
    server = box.spawn(sshd, "-D", "-E", root / "log", "-f", root / "server")

    def answers():
        assert server.poll() is None, (root / "log").read_text()
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    until(answers)
    box.script("ssh", f'exec {ssh} -F {root}/client "$@"')
    return home

"""`idemrun doctor`."""

import os
import sys
from collections.abc import Iterator

from idemrun import ledger, paste
from idemrun.cli.commands import console
from idemrun.cli.parse.commands import Request
from idemrun.cli.render import streams
from idemrun.core.quoting import shell_word
from idemrun.ledger import rescue
from idemrun.ledger.recall import refuse_if_vanished
from idemrun.ledger.store import Store
from idemrun.system import host

_IN_MEMORY = ("tmpfs", "ramfs")
_CI = ("CI", "GITHUB_ACTIONS", "GITLAB_CI", "BUILDKITE", "CIRCLECI", "TF_BUILD", "JENKINS_URL")


def main(request: Request) -> int:
    console.refuse_words(request)
    source = ledger.choose(request.values.get("ledger"))[1]
    with console.opened(request) as store:
        streams.show(f"ledger:  {store.place}", f"from:    {source}")
        refuse_if_vanished(store)
        made = ["the ledger was missing, and has been made"] if store.is_missing() else []
        proofs = [f"ok:      {proof}" for proof in (*made, *store.prove())]
        return streams.show(*proofs, *(f"warning: {text}" for text in _warnings(store, source)))


def _file_system(path: str) -> str:
    import psutil

    mounts = {mount.mountpoint: mount.fstype for mount in psutil.disk_partitions(all=True)}
    path = os.path.realpath(path)
    while path not in mounts and path != "/":
        path = os.path.dirname(path)
    return mounts.get(path, "")


def _warnings(store: Store, source: str) -> Iterator[str]:
    if not store.shared:
        kind = _file_system(store.place)
        if kind in _IN_MEMORY:
            yield f"it is on {kind}, so a restart empties it and every key runs again"
        elif kind == "overlay":
            yield "it is in a container's own file system, which goes with the container"
        elif kind.startswith(("nfs", "cifs", "smb", "fuse")):
            yield f"it is on {kind}, where locks between hosts are untested; see idemrun-ci(7)"
        if any(os.environ.get(name, "") not in ("", "false") for name in _CI):
            yield "this looks like CI, whose disk is thrown away; use git+origin or s3://"
    pin = f"give cron --ledger {shell_word(store.place)}"
    if source == ledger.DEFAULT and os.environ.get("XDG_STATE_HOME") and _moves_default():
        yield f"cron will not have your XDG_STATE_HOME, so it would use another ledger; {pin}"
    if source == "IDEMRUN_LEDGER":
        yield f"cron will not have your IDEMRUN_LEDGER unless the crontab sets it; or {pin}"
    if copies := len(rescue.entries(store)):
        listing = paste.idemrun("status", store.place)
        yield f"it lacks {copies} rescued record(s); see {listing}"
    if not host.shell().endswith("bash"):
        yield "there is no bash on PATH, so a pipe in a check can hide a failed read"


def _moves_default() -> bool:
    usual = "~/Library/Application Support" if sys.platform == "darwin" else "~/.local/state"
    return ledger.state_directory() != os.path.expanduser(f"{usual}/idemrun")

"""Testing a ledger directory, and clearing what crashed runs left in it."""

import os
import re
import shutil
import stat
from collections import defaultdict
from contextlib import suppress

from idemrun.core.action import LEASE, Action
from idemrun.core.errors import Busy, Refused, WriteFailed
from idemrun.core.record import DONE, Result, ended, intended
from idemrun.ledger.local.directory import MARKER, Directory
from idemrun.ledger.local.local_hold import holding
from idemrun.system import durable, host, locks

_DEBRIS = re.compile(r"\.(.+?)(?:\.lock|\.[0-9a-f]{32}\.live|\.ledger\.yaml\.[0-9a-f]{32}\.tmp)")


def prove(files: Directory) -> list[str]:
    """Take the steps of a real attempt in a scratch ledger inside this one. Leave the marker."""
    durable.make_directory(files.place)
    scratch = Directory(f"{files.real}/.doctor-{host.token()}")
    try:
        _rehearse(scratch)
    except WriteFailed as error:
        raise OSError(error.reason) from None
    finally:
        shutil.rmtree(scratch.real, ignore_errors=True)
    durable.replace(f"{files.real}/{MARKER}", b"This directory is a ledger of idemrun.\n")
    return [
        "an intent and its result can be written, synced, renamed and read back",
        "a lock keeps a second holder out",
    ]


def _rehearse(files: Directory) -> None:
    intent = intended(None, Action("doctor"), host.token(), host.stamp())
    with holding(files, intent.slug) as hold:
        with suppress(Busy), holding(files, intent.slug):
            raise OSError("its file system does not enforce locks")
        hold.read()
        hold.begin(intent, LEASE)
        if not locks.is_held(files.live(intent)):
            raise OSError("its file system does not show that an attempt is alive")
        done = hold.finish(ended(intent, Result(DONE, "exited 0", 0), host.stamp()))
    if (found := files.read(intent.slug)) is None or found.history != done.history:
        raise OSError("it does not give back what was written")


def sweep(files: Directory, apply: bool) -> list[str]:
    by_slug = defaultdict(list)
    for match in filter(None, map(_DEBRIS.fullmatch, files.names())):
        by_slug[match[1]].append(f"{files.real}/{match[0]}")
    found = []
    for slug, paths in sorted(by_slug.items()):
        if not _are_ours(files, slug, paths):
            continue
        if not apply:  # without touching the key's lock, which would turn a run away
            if not any(locks.is_held(path) for path in paths if path.endswith(".live")):
                found += sorted(paths)
            continue
        # With the key held nobody is writing. Letting go of it removes the lock file.
        with suppress(Busy, Refused), holding(files, slug):
            for path in paths:
                if path.endswith(".live") and not locks.is_held(path):
                    durable.remove(path)
        found += sorted(path for path in paths if not os.path.lexists(path))
    return found


def _are_ours(files: Directory, slug: str, paths: list[str]) -> bool:
    """Whether idemrun made these files. Other programs make `.NAME.lock` files too.

    A lock file of ours is empty, and lies beside another file of its key.
    """
    if files.lock(slug) not in paths:
        return True
    with suppress(FileNotFoundError):
        lock = os.lstat(files.lock(slug))
        if stat.S_ISREG(lock.st_mode) and not lock.st_size:
            return len(paths) > 1 or os.path.exists(files.record(slug))
    return False

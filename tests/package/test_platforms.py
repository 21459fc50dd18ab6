"""What differs on macOS, with that system's answers stood in for."""

import errno
import fcntl
import os
import sys

import platformdirs
import pytest

from idemrun import environment
from idemrun.core.errors import Refused
from idemrun.system import durable, home


@pytest.mark.parametrize("honoured", [False, True])
@pytest.mark.parametrize("existing", [(), (0,), (1,), (0, 1)])
def test_the_default_ledger_does_not_move_with_platformdirs(box, monkeypatch, honoured, existing):
    states = box.home / "Library/Application Support/idemrun", box.root / "xdg/idemrun"
    for at in existing:
        (states[at] / "ledger").mkdir(parents=True)
    monkeypatch.setenv("HOME", str(box.home))
    monkeypatch.setenv("XDG_STATE_HOME", str(box.root / "xdg"))
    monkeypatch.setattr(platformdirs, "user_state_dir", lambda _: str(states[honoured]))
    with monkeypatch.context() as on_a_mac:
        on_a_mac.setattr(sys, "platform", "darwin")
        found = home.find()
    if len(existing) == 2:
        with pytest.raises(Refused, match="two default ledgers"):
            found.default_ledger()
    else:
        assert found.default_ledger() == f"{states[next(iter(existing), honoured)]}/ledger"


@pytest.mark.parametrize("given", ["/home/a", "/home/a/", "/", "relative", ""])
@pytest.mark.parametrize("moved", [None, "", "/x", "/x/", "relative"])
def test_the_usual_state_directory_is_that_of_platformdirs(monkeypatch, given, moved):
    monkeypatch.setenv("HOME", given)
    monkeypatch.setenv("XDG_STATE_HOME", moved or "")
    if moved is None:
        monkeypatch.delenv("XDG_STATE_HOME")
    found = environment.state_directory()
    assert found is None or found == platformdirs.user_state_dir("idemrun")
    assert found or moved or not given.startswith("/")


@pytest.mark.parametrize("relative", ["state", "./state", "~/state"])
def test_a_relative_xdg_state_home_is_ignored(box, relative):
    for given in (relative, None):
        env = {"IDEMRUN_LEDGER": None, "XDG_STATE_HOME": given}
        box.run("-k", "k", *box.effect(), env=env).expect(0)
    assert (box.effects(), list(box.work.iterdir())) == (1, [])


@pytest.mark.parametrize("code", [errno.ENOTSUP, errno.EIO])
def test_fsync_stands_in_only_where_a_full_sync_is_unsupported(monkeypatch, code):
    def refuse(*_):
        raise OSError(code, os.strerror(code))

    synced = []
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", refuse)
    monkeypatch.setattr(os, "fsync", synced.append)
    if code == errno.EIO:
        with pytest.raises(OSError, match="Input/output"):
            durable.sync(7)
    else:
        durable.sync(7)
    assert synced == ([] if code == errno.EIO else [7])

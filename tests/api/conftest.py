import warnings

import pytest

import idemrun


@pytest.fixture
def ledger(box, monkeypatch):
    """The sandbox's ledger, opened in this process. A warning that no test expects is an error."""
    for name in ("XDG_STATE_HOME", "IDEMRUN_TASK"):
        monkeypatch.delenv(name, raising=False)
    for name in ("HOME", "TMPDIR", "IDEMRUN_LEDGER"):
        monkeypatch.setenv(name, box.env[name])
    with idemrun.Ledger() as opened, warnings.catch_warnings(action="error"):
        yield opened


@pytest.fixture
def made():
    return []

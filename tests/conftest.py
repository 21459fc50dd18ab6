import gc
import signal
import sys

import pytest
from hypothesis import HealthCheck, settings

from support import fork_server, forks, programs, selection
from support.api import Api
from support.disk import Disk
from support.sandbox import Sandbox

pytest_plugins = ["support.stores"]  # named here, so that every folder shares their servers

# A busy machine must not fail a test, so no property test is timed.
settings.register_profile("untimed", deadline=None, suppress_health_check=[HealthCheck.too_slow])
settings.load_profile("untimed")

MARKERS = (
    "long: takes over five seconds, and so starts first",
    "thorough: is costly, or needs a server or a package index, and so is left to CI",
)


def pytest_addoption(parser):
    parser.addoption(
        "--require-programs",
        action="store_true",
        help="fail, instead of skipping, a test whose system program is missing",
    )
    parser.addoption(
        "--no-forks",
        action="store_true",
        help="start the installed program for every run, instead of forking one that is loaded",
    )
    parser.addoption(
        "--full-size",
        action="store_true",
        help="run only the tests that take `scale`, at their full size",
    )
    selection.add_options(parser)


def pytest_configure(config):
    for marker in MARKERS:
        config.addinivalue_line("markers", marker)
    programs.required = config.getoption("--require-programs")
    forks.enabled = not config.getoption("--no-forks")
    config.add_cleanup(forks.close)
    config.pluginmanager.register(selection.Selection(config))
    # Under `nohup` or `&`, every child would ignore these too. A handler is not inherited.
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def pytest_collection_finish():
    if "botocore" in sys.modules:
        fork_server.remember_botocores_files()
    gc.freeze()  # or every full collection would walk all the tests and their libraries


def pytest_collection_modifyitems(config, items):
    if config.getoption("--full-size"):
        items[:] = [item for item in items if "scale" in item.fixturenames]
    items.sort(key=lambda item: not item.get_closest_marker("long"))


@pytest.fixture
def scale(request):
    """`scale(4, full=16)` is 4 in the suite, and 16 in tests/bench/races.py."""
    return lambda small, full: full if request.config.getoption("--full-size") else small


@pytest.fixture
def box(tmp_path):
    sandbox = Sandbox(tmp_path)
    yield sandbox
    sandbox.close()


@pytest.fixture
def api():
    programs.need("curl")
    with Api() as server:
        yield server


@pytest.fixture
def disk(box):
    """The sandbox's ledger, on a disk that the test can break."""
    breakable = Disk(box.ledger)
    yield breakable
    breakable.close()

"""The options with which each stage of .ci/run picks its share of the tests."""

import re
from collections import defaultdict
from itertools import count
from pathlib import Path

import pytest


def add_options(parser):
    parser.addoption(
        "--list-passed", type=Path, metavar="FILE", help="write the tests that passed to FILE"
    )
    parser.addoption(
        "--leave-out",
        type=Path,
        metavar="FILE",
        help="do not run the tests that --list-passed wrote to FILE, if that exists",
    )
    parser.addoption(
        "--sample",
        type=int,
        default=1,
        metavar="N",
        help="run the first test of each file, and every Nth after it",
    )
    parser.addoption(
        "--unsampled",
        type=re.compile,
        metavar="REGEX",
        help="with --sample, also run every test whose id matches REGEX",
    )


class Selection:
    def __init__(self, config):
        self._options = config.option

    @pytest.hookimpl(trylast=True)  # after -m and -k have had their say
    def pytest_collection_modifyitems(self, config, items):
        listed, unsampled = self._options.leave_out, self._options.unsampled
        passed = set(listed.read_text().split("\n") if listed and listed.exists() else ())
        places = defaultdict(count)
        kept, dropped = [], []
        for item in items:
            in_sample = next(places[item.path]) % self._options.sample == 0
            wanted = in_sample or (unsampled and unsampled.search(item.nodeid))
            (kept if wanted and item.nodeid not in passed else dropped).append(item)
        items[:] = kept
        config.hook.pytest_deselected(items=dropped)

    def pytest_terminal_summary(self, terminalreporter, config):
        if self._options.list_passed and not hasattr(config, "workerinput"):
            reports = terminalreporter.stats.get("passed", [])
            self._options.list_passed.write_text("\n".join(report.nodeid for report in reports))

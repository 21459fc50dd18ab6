"""The short way to a skip prints what the full path would, or nothing at all."""

import os
import shutil
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from idemrun import environment, skip
from idemrun.cli import dispatch
from idemrun.cli.parse import parser
from idemrun.cli.parse.command_table import RUN
from idemrun.command import recorder
from idemrun.core import keys
from idemrun.core.errors import Refused
from idemrun.core.record import DISPUTED, DONE, READING, STATES, WITNESS, Record, Stamp
from idemrun.engine import changed_inputs, rulings, same_text, series
from idemrun.ledger import codec, places
from idemrun.ledger.rescue import Rescue
from idemrun.options import build

from support.sandbox import IDEMRUN


def mostly(usual, *odd):
    """One draw in ten is odd, so that many whole examples are plain enough for the short way."""
    return st.integers(0, 9).flatmap(lambda n: st.one_of(odd) if n == 5 else usual)


def some(*values):
    return st.sampled_from(values)


AWKWARD = st.text(" \t\r\n\0\x1b\x85\xa0\u2028\ufeff\"'\\#:-nu0é🎉", max_size=12)
ARGUMENT = mostly(st.text("ab1", min_size=1), AWKWARD.map(lambda text: text.replace("\0", "")))
NAMES = mostly(st.text('ab._-/ @"\\', min_size=1, max_size=5), ARGUMENT, st.text("a/", min_size=55))
VALUES = {
    "DURATION": mostly(
        some("5s", "2", "10m"), some("0", "0s", "500ms", "1.5h", "s", "5x", "٣", "")
    ),
    "LIST": mostly(some("2", "6,7"), some("0", "256", "1-3", "1,", "")),
    "N": mostly(some("3", "99"), some("0", "256", "1001", "-1")),
    "PERIOD": mostly(some(*keys.PERIODS), some("year")),
    "SHELL": mostly(some("false", "cat x # y"), some("# no", " ", "\n#\nfalse")),
    "JMESPATH": mostly(some("id", "a.b"), some("a.", "a[", "1a", "")),
    "FILE": mostly(some("/none"), some("none")),
    "TEXT": mostly(ARGUMENT, some("$IDEMRUN_KEY", "\u200b", "--quiet", "-x", "")),
}
OTHERS = [option for option in RUN.options if option.name not in ("key", "ledger")]
USUAL = [o for o in OTHERS if o.name in (*skip._VALUED, *skip._FLAGS, *skip._WITH_CHECK)]


@st.composite
def lines(draw):
    line = draw(
        st.tuples(some("-k", "--key"), NAMES)
        | st.tuples(st.just("--step"), NAMES)
        | st.tuples(st.just("--task"), NAMES, st.just("--step"), NAMES)
    )
    line = [*draw(some([], ["run"])), *line, *draw(some([], ["-q"], ["--check", "false"]))]
    line += draw(some([], [], ["--json"]))
    line += draw(mostly(st.just([]), some(["--ledger", "/none"], ["--ledger=here"])))
    for option in draw(st.lists(mostly(some(*USUAL), some(*OTHERS)), max_size=3)):
        value = [draw(VALUES.get(option.value, ARGUMENT))] if option.value else []
        words = [f"--{option.name}", *value]
        line += ["=".join(words)] if draw(st.booleans()) else words
    odd = some([], [""], ["echo", "$IDEMRUN_KEY"], ["sh", "${IDEMRUN_KEY}"], ["\udcff"])
    return [*line, "--", *draw(mostly(st.lists(ARGUMENT, min_size=1, max_size=3), odd))]


ENVIRONMENTS = st.fixed_dictionaries(
    {"IDEMRUN_TASK": mostly(some("t"), some(None, "", "é")), "TZ": some("UTC", "Pacific/Apia")},
    optional={
        "IDEMRUN_LEDGER": mostly(
            some("ROOT/named", "ROOT/link", "ROOT//é/./"), some("", "named", "ROOT//a/../b")
        ),
        "XDG_STATE_HOME": mostly(some("ROOT/xdg"), some("", "relative")),
        "ODD": mostly(some(None), some(*environment.CI)),
    },
)
TEXT = mostly(st.text('ab "\\', max_size=6), AWKWARD)
# What rules, witnesses, replies and rulings add to a record, and two names that are also fields.
DETAILS = (WITNESS, READING, DISPUTED, series.RULE, rulings.ACCEPTED, same_text.DETAIL)
DETAILS += (changed_inputs.TYPED_ARGUMENTS, "output", "remoteId")
FIELDS = st.fixed_dictionaries(
    {"state": mostly(some(DONE), some(*STATES)), "remote_id": TEXT | st.none()},
    optional={
        "output": mostly((TEXT | st.text("a\n\t\r")).map(str.encode), st.binary(max_size=5)),
        "created_at": mostly(some("2026-01-01T00:00:00Z"), AWKWARD),
        "output_dropped": mostly(st.none(), st.booleans()),
        "note": some('x\noutput: "no"', "a"),
        "details": st.dictionaries(some(*DETAILS), some("true", "exists", "a b"), max_size=3),
        "verified": st.just(False),
        "extra": some({"remoteId": "mine"}, {"x": {"output": "inner"}}, {"a\noutput": "b"}),
    },
)
DAMAGE = mostly(
    st.none(),
    some("other arguments", "other key", "no fingerprint", "rescue copy", "missing", "by hand"),
    st.just("with a row or a witness"),
    st.tuples(st.integers(0, 400), st.binary(max_size=2), st.integers(0, 2) | st.just(999)),
)


def plant(line, fields, damage):
    """A record where the full path will look for it."""
    request = parser.parse(RUN, line[1:] if line[0] == "run" else line)
    values = request.values.without(*(o for o in RUN.options if o not in RUN.groups["Key"]))
    action = build.job(values, request.wrapped).action
    ledger = places.open_ledger(None)
    record = Record(keys.slug(action.key), key=action.key, fingerprint=action.fingerprint, **fields)
    if damage in ("other arguments", "no fingerprint"):
        record = record._replace(fingerprint="sha256:0" if damage == "other arguments" else None)
    if damage == "with a row or a witness":
        record = record._replace(fingerprint=f"{action.fingerprint}{keys.JOINT}0")
    data = codec.encode(record._replace(key="other") if damage == "other key" else record)
    if isinstance(damage, tuple):
        data = data[: damage[0]] + damage[1] + data[damage[0] + damage[2] :]
    if damage == "rescue copy":
        copy = record._replace(state=DONE, attempt_id="a" * 32, remote_id="other")
        Rescue(ledger.store, ledger.home).save(copy.logged("ended", Stamp(0, "h", "u")))
    path = Path(ledger.store.address, record.slug + codec.SUFFIX)
    path.parent.mkdir(parents=True, exist_ok=True)
    if damage != "missing":
        path.write_bytes(b"remoteId: 0089\n" if damage == "by hand" else data)


def printed(path, line):
    """The status, and the bytes by descriptor."""
    written = {1: b"", 2: b""}

    def write(descriptor, data, real=os.write):
        if descriptor not in written:
            return real(descriptor, data)
        written[descriptor] += bytes(data)
        return len(data)

    with mock.patch.object(os, "write", write):
        return path(line), written


def test_both_paths_print_the_same(tmp_path, monkeypatch):
    for name in ("listen", "resume"):
        monkeypatch.setattr(dispatch.inbox, name, lambda: None)
    monkeypatch.setattr(dispatch, "gc", mock.Mock())
    monkeypatch.setattr(recorder, "take_over", lambda: pytest.fail("it was no skip"))
    monkeypatch.chdir(tmp_path)
    taken = []

    @settings(derandomize=True, deadline=None, database=None, max_examples=800)
    @given(lines(), ENVIRONMENTS, FIELDS, DAMAGE, st.booleans())
    def compare(line, variables, fields, damage, piped):
        root = tempfile.mkdtemp(dir=tmp_path)
        os.symlink(f"{root}/named", f"{root}/link")
        variables = {variables.pop("ODD", None) or "ODD": "1", **variables}
        variables = {n: v.replace("ROOT", root) for n, v in variables.items() if v is not None}
        mode = os.stat(__file__ if piped else os.devnull)
        with ExitStack() as undo:
            undo.callback(shutil.rmtree, root)
            undo.callback(time.tzset)
            variables |= {"HOME": f"{root}/home", "TMPDIR": root}
            undo.enter_context(mock.patch.dict(os.environ, variables, clear=True))
            stat = os.fstat
            undo.enter_context(mock.patch.object(os, "fstat", lambda n: stat(n) if n else mode))
            time.tzset()
            with suppress(Refused, parser.UnknownOption, parser.HelpWanted):
                plant(line, fields, damage)
            short = printed(skip.skip, line)
            taken.append(short[0] is not None)
            wanted = printed(dispatch.dispatch, line) if taken[-1] else (None, {1: b"", 2: b""})
            assert short == wanted

    compare()
    assert 100 < sum(taken) < 700


@pytest.mark.parametrize("redirection", [">&-", "2>&-", "<&-", ">/dev/full", "| true"])
def test_both_paths_bear_a_broken_stream_alike(box, redirection):
    line = f"{IDEMRUN} --task t --step s OPTION -- seq 12000"
    box.sh(line.replace("OPTION", "")).expect(0)
    short, full = (
        box.sh(f"{line.replace('OPTION', option)} {redirection}") for option in ("", "--wait 0.5s")
    )
    assert short == full


def test_every_slug_is_the_same():
    @settings(derandomize=True, deadline=None, database=None, max_examples=300)
    @given(st.text("aZ9._-/ @", min_size=1) | st.text("a_/", min_size=58, max_size=102))
    def compare(key):
        assert skip._slug(key) == keys.slug(key)

    compare()

"""Hosts upgrade one at a time, so idemrun and each of its releases must agree on one ledger.

The first release wrote all of data/released, whose hosts, users and paths were then made neutral.
`answers.json` holds what it printed about `ledger/`.
"""

import json
import os
import shutil
from functools import cache, partial
from hashlib import sha256

import pytest
from ruamel.yaml import YAML

from support import released
from support.github import make_clone
from support.programs import need
from support.released import DATA
from support.sandbox import IDEMRUN, quote

pytest_plugins = ["support.outside"]

ANSWERS = json.loads((DATA / "answers.json").read_text())
KEYS = YAML(typ="safe", pure=True).load(DATA / "keys.yaml")
ABSENT = ("--settle", "0", "--check", "false")


def files(directory):
    return {path.name: path.read_bytes() for path in directory.glob("*.ledger.yaml")}


@pytest.fixture
def old(box):
    """The sandbox, with the released ledger."""
    shutil.copytree(DATA / "ledger", box.ledger)
    return box


def part(found, wanted):
    """JSON may gain fields, and may not lose or change one."""
    return {name: found[name] for name in wanted}


def test_the_released_ledger_opens_whole(old):
    status = old.run("status", "--all", "--json").expect(122).json
    assert part(status["totals"], ANSWERS["totals"]) == ANSWERS["totals"]
    assert old.run("status", "--json").expect(122).json["totals"] == status["totals"]  # by seals
    listed = {record["slug"]: record["status"] for record in status["records"]}
    assert listed == ANSWERS["statuses"]
    assert len(listed) == len(files(DATA / "ledger"))


@pytest.mark.parametrize("key", ANSWERS["keys"])
def test_a_released_record_is_shown_and_obeyed_as_it_was(old, key):
    answer = ANSWERS["keys"][key]
    shown = old.run("show", key, "--json").json
    assert part(shown, answer["show"]) == answer["show"]
    result = old.run("--key", key, *old.effect()).expect(answer["exit"])
    assert (result.raw.decode("latin-1"), old.effects()) == (answer["stdout"], answer["effects"])
    if answer["show"]["state"] == "done":
        assert files(old.ledger) == files(DATA / "ledger")


@pytest.mark.parametrize("key", ["failed", "attempting", "own-fields"])
def test_released_doubt_is_settled_with_nothing_lost(old, key):
    before = old.record(key)
    for _ in range(2):
        assert old.run("--key", key, *ABSENT, *old.effect()).expect(0).stdout == "id-1\n"
    after = old.record(key)
    assert (old.effects(), after["attempt"]) == (1, before["attempt"] + 1)
    assert after["history"][: len(before["history"])] == before["history"]
    if key == "own-fields":
        assert (after["ticket"], after["owners"]) == ("0089", ["billing", "on call"])


@pytest.mark.parametrize("root", ["state", "temporary"])
@pytest.mark.parametrize("intent", [True, False], ids=["beside its intent", "alone"])
def test_a_released_rescue_copy_skips_and_is_moved_in(box, root, intent):
    box.env["XDG_STATE_HOME"] = str(box.home / "state")
    roots = {"state": "home/state/idemrun/rescue", "temporary": f"tmp/idemrun-{os.getuid()}"}
    shelf = box.root / roots[root] / sha256(bytes(box.ledger)).hexdigest()[:16]
    shutil.copytree(DATA / "rescue/copy", shelf)
    box.ledger.mkdir()
    if intent:
        shutil.copy(DATA / "rescue/intent/rescued.ledger.yaml", box.ledger)
    assert box.run("-k", "rescued", *box.effect()).expect(0).stdout == "order-31\n"
    record = box.record("rescued")
    assert (box.effects(), record["state"], record["remoteId"]) == (0, "done", "order-31")
    assert not files(shelf)


@pytest.mark.parametrize("name", KEYS)
def test_keys_are_as_released(box, request, name):
    if needs := KEYS[name].get("needs"):
        need(*needs)
    if name == "gh":
        request.getfixturevalue("github")
        make_clone(box)
    for program in ("sendmail", "mail", "tickets"):
        box.script(program, "cat > /dev/null")
    box.call("sh", "-ec", KEYS[name]["run"]).expect(0)
    made = sorted(file.removesuffix(".ledger.yaml") for file in files(box.ledger))
    assert made == KEYS[name]["slugs"]


# The two programs side by side.


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    return cache(lambda version: released.install(tmp_path_factory.mktemp("released"), version))


@pytest.fixture(params=released.COMMITS)
def release(request, installed):
    return installed(request.param)


@pytest.fixture
def ledger(request, make_ledger):
    return make_ledger(request.param).use()


def on(*kinds):
    """Run a test with each release that has each of these stores. Shared ones are left to CI."""
    cases = [
        pytest.param(version, kind, marks=[] if kind == "local" else [pytest.mark.thorough])
        for version in released.COMMITS
        for kind in kinds
        if (version, kind) != ("0.1.0", "direct")  # it had no ledgers on PostgreSQL
    ]
    return pytest.mark.parametrize(("release", "ledger"), cases, indirect=True)


SHARED = ("git", "s3", "direct")


@pytest.fixture(params=["today first", "release first"])
def pair(request, release):
    return (IDEMRUN, release) if request.param == "today first" else (release, IDEMRUN)


def test_the_release_skips_a_row_that_is_done(box, release):
    rows = ("batch", "--rows", "-", "--key", "pay-{to}")
    box.run(*rows, *box.effect(), input="to,sum\nann,1").expect(0)
    assert box.call(release, "--key", "pay-ann", *box.effect()).expect(0).stdout == "id-1\n"
    assert box.effects() == 1


@on("local", *SHARED)
def test_each_is_busy_while_the_other_runs_and_then_skips(box, ledger, pair):
    one, other = pair
    gate, line = box.gate(), ("--key", "post/Café", "--keep-output", "1K", "--keep-command")
    owner = box.spawn(one, *line, *box.effect(first=f"{gate.shell}; printf '\\377\\n'"))
    gate.wait()
    box.call(other, *line, *ABSENT, *box.effect()).expect(121)
    gate.open()
    owner.finish().expect(0)
    assert box.call(other, *line, *box.effect()).expect(0).raw == b"\xff\nid-1\n"
    (listed,) = box.call(other, "status", "--all", "--json").expect(0).json["records"]
    assert (listed["key"], listed["remoteId"], box.effects()) == ("post/Café", "id-1", 1)


@pytest.mark.long
@on(*SHARED)
def test_each_sees_the_others_lease_renewed_from_another_host(box, ledger, pair):
    one, other = pair
    gate, rival = box.gate(), ledger.host("rival")
    owner = box.spawn(one, "-k", "k", "--lease", "12s", *box.effect(first=gate.shell))
    gate.wait()
    rival.call(other, "-k", "k", *ABSENT, *box.effect()).expect(121)
    gate.open()
    owner.finish().expect(0)
    assert box.effects() == 1


@on("local", *SHARED)
def test_each_doubts_the_others_crash_and_a_check_settles_it(box, ledger, pair):
    one, other = pair
    gate, line = box.gate(), ("-k", "k", "--lease", "1s", "--wait", "2m")
    owner = box.spawn(one, *line, *box.effect(gate.shell))
    gate.wait()
    owner.crash()
    box.call(other, *line, *box.effect()).expect(122)
    box.call(other, *line, *box.CHECK, *box.effect()).expect(0)
    box.call(one, *line, *box.effect()).expect(0)
    assert (box.effects(), ledger.record("k")["attempt"]) == (1, 1)


@on("local", *SHARED)
def test_they_take_turns_at_one_key(box, ledger, pair):
    one, other = (partial(box.call, program) for program in pair)
    one("-k", "k", "--note", "first", "--", "sh", "-c", "exit 3").expect(3)
    other("-k", "k", *box.effect()).expect(122)
    other("resolve", "k", "--not-done").expect(0)
    one("-k", "k", "--no-effect-on", "7", "--", "sh", "-c", "exit 7").expect(7)
    other("-k", "k", "--", "sh", "-c", "exit 4").expect(4)
    one("-k", "k", *box.effect()).expect(122)
    assert box.effects() == 0
    other("-k", "k", *ABSENT, *box.effect()).expect(0)
    assert one("-k", "k", *box.effect()).expect(0).stdout == "id-1\n"
    shown = one("show", "k", "--json").expect(0).json
    assert (box.effects(), shown["attempt"]) == (1, 4)
    assert [event["exit"] for event in shown["history"] if "exit" in event] == [3, 7, 4, 0]


@pytest.mark.long
@on("local", "git")
def test_each_skips_on_the_others_rescue_copy(box, ledger, pair):
    one, other = pair
    store = getattr(ledger, "origin", box.ledger)
    away = store.with_name("away")
    box.call(one, "-k", "k", *box.effect(f"mv {quote(store)} {quote(away)}")).expect(120)
    away.rename(store)
    assert box.call(other, "-k", "k", *box.effect()).expect(0).stdout == "id-1\n"
    assert (box.effects(), ledger.record("k")["state"]) == (1, "done")

"""`--serial` and `--once` below the command line: hosts are homes, and callers are threads."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from idemrun.core import keys
from idemrun.core.action import Action
from idemrun.core.decision import Answer, Verdict
from idemrun.core.outcome import Outcome, Status
from idemrun.core.record import CLEARED, DONE, FAILED, Result
from idemrun.engine import gateway, pruning, series
from idemrun.engine.copying import LedgerCopy
from idemrun.engine.series import Order, Series, SeriesGate
from idemrun.ledger import places
from idemrun.ledger.ledger import Ledger
from idemrun.system.caller import Caller
from idemrun.system.home import Home

from support.gate import PATIENCE
from support.ledgers import on

FREE, SERIAL, ONCE = (Series("t", "post", order) for order in Order)
TOOL = SERIAL._replace(excused=lambda record: record.state == FAILED)


class World:
    def __init__(self, place, root):
        self.place, self.root, self.effects = place, root, []

    def open(self, host="here"):
        home = Home((f"{self.root}/{host}/state",), f"{self.root}/{host}/spare")
        return closing(Ledger(places._store(self.place, "the test", home), home))

    def check(self, text):
        return lambda _: Verdict(Answer.THERE if text in self.effects else Answer.ABSENT)

    def begin(self, ledger, calls, text, check=None, wait=0):
        action = Action(key(text, calls), settle=0, wait=wait, lease=1)
        if calls.order is None:  # as an idemrun that knows of no roster
            return gateway.begin(action, ledger, check, Caller())
        return gateway.begin(action, ledger, check, Caller(), SeriesGate(calls, action.key, ledger))

    def call(self, calls, text, state=DONE, effect=True, host="here", **options):
        """With no `state`, it dies before its result."""
        with self.open(host) as ledger:
            begun = self.begin(ledger, calls, text, **options)
            if isinstance(begun, Outcome):
                return begun
            with begun:
                self.effects += [text] * effect
                return state and begun.finish(Result(state, "ended", remote_id=text))


def key(text, calls=FREE):
    return keys.derived(calls.task, calls.rule, text.encode())


def about(outcome):
    return outcome.status, outcome.key


@pytest.fixture
def world(ledger, box, monkeypatch):
    for name, value in box.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(box.work)
    return World(ledger.given, box.root)


@on("local", "git", "s3", "postgres")
def test_doubt_stops_a_new_call_until_its_own_check_settles_it(world):
    world.call(SERIAL, "zero")
    world.call(SERIAL, "one", FAILED, effect=False)
    stopped = world.call(SERIAL, "two", check=world.check("two"), host="there")
    assert about(stopped) == (Status.IN_DOUBT, key("one"))
    assert about(world.call(SERIAL, "zero")) == (Status.SKIPPED, key("zero"))
    world.call(SERIAL._replace(rule="post-x"), "other rule")
    world.call(SERIAL._replace(task="u"), "other task")
    world.call(SERIAL, "one", check=world.check("one"))
    world.call(SERIAL, "two", host="there")
    assert world.effects == ["zero", "other rule", "other task", "one", "two"]


@on("local", "git", "s3", "postgres")
@pytest.mark.parametrize("calls", [SERIAL, ONCE], ids=["serial", "once"])
def test_of_racing_hosts_one_has_an_effect(world, calls, scale):
    count = scale(3, full=12)
    start = threading.Barrier(count)

    def race(number):
        start.wait()
        state = DONE if calls is ONCE else FAILED
        return world.call(calls, f"call {number}", state, host=f"h{number}", wait=PATIENCE)

    with ThreadPoolExecutor(count) as pool:
        outcomes = list(pool.map(race, range(count)))
    [winner] = world.effects
    assert {outcome.key for outcome in outcomes} == {key(winner)}


@on("git", "s3", "postgres")
def test_a_call_that_stalls_between_the_roster_and_its_intent_is_overtaken_safely(world):
    with world.open("slow") as ledger:
        put, slug = ledger.store.backend.put, keys.slug(key("slow"))

        def stalling(blobs):
            if not world.effects and any(name.startswith(slug) for name in blobs):
                world.call(ONCE, "quick", host="quick")
            return put(blobs)

        ledger.store.backend.put = stalling
        assert about(world.begin(ledger, ONCE, "slow")) == (Status.SKIPPED, key("quick"))
    assert world.effects == ["quick"]


@on("local")
@pytest.mark.parametrize("task", ["t", "fix the login", "x" * 70, "x" * 90, "задача", "a.b_"])
@pytest.mark.parametrize("earlier", [Order.FREE, Order.SERIAL, None])
def test_earlier_calls_count(world, task, earlier):
    def calls(order, rule="post"):
        return Series(task, rule, order)

    world.call(calls(earlier), "first")
    world.call(calls(earlier), "second")
    assert world.call(calls(Order.ONCE), "third").remote_id == "first"
    world.call(calls(earlier, "mail"), "lost", None)
    for order in (Order.SERIAL, Order.ONCE):
        assert world.call(calls(order, "mail"), "again").status is Status.IN_DOUBT
    assert world.effects == ["first", "second", "lost"]


@on("local")
@pytest.mark.parametrize("earlier", [Order.FREE, Order.ONCE, None])
def test_a_task_whose_keys_begin_alike_is_never_replayed(world, earlier):
    world.call(Series("deploy-prod", "notify", earlier), "theirs")
    found = world.call(Series("deploy", "prod-notify", Order.ONCE), "ours")
    assert found.status is (Status.CREATED if earlier else Status.REFUSED)
    again = world.call(Series("deploy-prod", "notify", Order.ONCE), "reworded")
    assert again.remote_id == ("theirs" if earlier else None)
    assert world.effects == ["theirs", "ours"][: 2 if earlier else 1]


@on("local")
def test_a_crash_between_two_serial_runs_counts(world):
    world.call(SERIAL, "one")
    world.call(FREE, "two", None)
    assert about(world.call(SERIAL, "three")) == (Status.IN_DOUBT, key("two"))


@on("local")
def test_only_the_first_call_looks_through_the_ledger(world, monkeypatch):
    world.call(SERIAL, "one")
    world.call(mail := ONCE._replace(rule="mail"), "mail")
    monkeypatch.delattr(series.Roster, "census")
    world.call(SERIAL, "two", None)
    assert world.call(SERIAL, "three").status is Status.IN_DOUBT
    assert world.call(mail, "reworded").remote_id == "mail"


@on("local")
def test_once_goes_to_the_first_call_that_has_an_effect(world):
    world.call(ONCE, "refused", CLEARED, effect=False)
    world.call(ONCE, "lost", None)
    assert world.call(ONCE, "other", check=world.check("other")).status is Status.IN_DOUBT
    unsure = world.call(ONCE, "other", check=lambda _: Verdict(Answer.UNKNOWN))
    assert about(unsure) == (Status.IN_DOUBT, key("lost"))
    # Any call's check may say "there".
    assert world.call(ONCE, "other", check=world.check("lost")).status is Status.ALREADY_EXISTED
    world.call(ONCE, "lost", check=world.check("lost"))
    assert about(world.call(ONCE, "refused")) == (Status.SKIPPED, key("lost"))
    assert world.effects == ["lost"]


@on("local")
def test_two_calls_in_doubt_do_not_stop_each_other_for_good(world):
    for text in "ab":
        world.call(FREE, text, None, effect=False)
    for text in "aba":
        world.call(SERIAL, text, check=world.check(text))
    assert world.effects == ["b", "a"]


@on("local")
def test_a_roster_that_is_pruned_damaged_or_copied_is_made_again(world, box):
    world.call(SERIAL, "one", None)
    with world.open() as ledger:
        assert len(list(pruning.remove(ledger, pruning.find_old(ledger, -5, None)))) == 1
    assert world.call(SERIAL, "two").status is Status.IN_DOUBT
    world.call(SERIAL, "one", check=world.check("one"))
    world.call(SERIAL, "two")

    other = World(str(box.root / "other"), box.root)
    other.call(FREE, "elsewhere", None)
    with world.open() as source, other.open() as target:
        LedgerCopy(source, target).run()
    assert about(other.call(SERIAL, "three")) == (Status.IN_DOUBT, key("elsewhere"))

    world.call(SERIAL, "three", None)
    [roster] = box.ledger.glob("*roster*")
    roster.write_text("{")
    assert about(world.call(SERIAL, "four")) == (Status.IN_DOUBT, key("three"))


@on("local", "git")
def test_an_excused_call_stops_only_itself(world):
    world.call(TOOL, "error", FAILED)
    with world.open() as ledger, world.begin(ledger, TOOL, "slow"):
        assert about(world.call(TOOL, "beside", host="there")) == (Status.BUSY, key("slow"))
    assert about(world.call(TOOL, "after")) == (Status.IN_DOUBT, key("slow"))
    assert about(world.call(TOOL, "error")) == (Status.IN_DOUBT, key("error"))
    assert world.effects == ["error"]

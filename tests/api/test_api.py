"""The Python API, called in this process. tests/api/test_api_agents.py kills and races it."""

import asyncio
import functools
import os
import pickle
import shutil
import signal
import threading
import time
from concurrent.futures import Future
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from itertools import starmap

import pytest

import idemrun


def effect(made, value="id-1"):
    def function(*_, **__):
        made.append(value)
        if isinstance(value, BaseException):
            raise value
        return value

    return function


def in_doubt(ledger, made, key="k"):
    with pytest.raises(OSError, match="secret"):
        ledger.run(key, effect(made, OSError("a secret")))


@pytest.mark.parametrize(
    ("value", "returned"),
    [(None, None), (0, 0), ("é", "é"), ((1, {2: 3.5}), [1, {"2": 3.5}]), ("\ud800", "\ud800")],
)
def test_every_call_returns_the_value_as_json_would(ledger, made, value, returned):
    assert [ledger.run("k", effect(made, value)) for _ in range(2)] == [returned] * 2
    assert len(made) == 1


def test_it_leaves_the_process_as_it_was(ledger, made, capfd, monkeypatch):
    for owner, name in ((os, "fork"), (os, "posix_spawn"), (signal, "signal")):
        monkeypatch.delattr(owner, name)
    before = len(os.listdir("/dev/fd")), threading.active_count()
    in_doubt(ledger, made)
    assert ledger.run("k", effect(made), check=list, settle=0.01) == "id-1"
    assert (len(os.listdir("/dev/fd")), threading.active_count()) == before
    assert capfd.readouterr() == ("", "")


def test_an_exception_passes_through_and_leaves_doubt_with_lines_that_settle_it(box, ledger, made):
    in_doubt(ledger, made)
    assert "secret" not in box.path("k").read_text()
    with pytest.raises(idemrun.InDoubt, match="raised OSError") as stop:
        ledger.run("k", effect(made))
    error = pickle.loads(pickle.dumps(stop.value))
    assert (error.key, len(error.recovery), isinstance(error, idemrun.Error)) == ("k", 2, True)
    box.sh(f"{error.recovery[0]} --id 7").expect(0)
    assert (ledger.run("k", effect(made)), len(made)) == ("7", 1)


@pytest.mark.parametrize(
    ("error", "state"), [(KeyError(), "cleared"), (OSError(), "failed"), (SystemExit(0), "failed")]
)
def test_only_a_declared_exception_clears(ledger, made, error, state):
    with pytest.raises(type(error)):
        ledger.run("k", effect(made, error), no_effect_on=(LookupError, SystemExit))
    assert ledger.show("k")["state"] == state


def generator():
    yield


async def later():
    return "found"


class Pages:
    def __iter__(self):
        return iter(())


class Truthless:
    def __bool__(self):
        raise ValueError


@pytest.mark.parametrize(
    "check",
    [
        lambda: 1 / 0,
        lambda: (x for x in ()),
        lambda: iter([]),
        later,
        Pages,
        Truthless,
        Future,
        lambda: [later()],
        lambda: later,
    ],
)
def test_what_a_check_has_not_really_read_is_no_answer(ledger, made, check):
    with pytest.raises(idemrun.CannotTell, match="the check can't tell"):
        ledger.run("k", effect(made), check=check)
    in_doubt(ledger, made)
    with pytest.raises(idemrun.InDoubt):
        ledger.run("k", effect(made), check=check, settle=0)
    assert len(made) == 1


def test_a_check_gets_the_arguments_and_what_it_finds_is_the_value(ledger, made):
    def find(number, text="t"):
        return {"id": number, "text": text} if number == 7 else None

    @ledger.once(key="n-{number}", check=find, keep=lambda reply: reply["id"])
    def send(number, text="t"):
        made.append(number)
        return {"id": -number}

    assert [send(7), send(7), send(8), send(number=8)] == [7, 7, -8, -8]
    assert made == [8]


@pytest.mark.parametrize(
    ("value", "keep"),
    [(object(), None), (float("nan"), None), ("x" * (5 << 20), None), (1, len)],
    ids=["object", "nan", "large", "keep fails"],
)
def test_a_value_that_cannot_be_stored_is_still_done(box, ledger, made, value, keep):
    with pytest.warns(RuntimeWarning, match="later calls") as caught:
        assert ledger.run("k", effect(made, value), keep=keep) is value
    assert caught[0].filename == __file__
    with pytest.raises(idemrun.ResultLost) as lost:
        ledger.run("k", effect(made))
    box.sh(f"{lost.value.recovery[0]} 42").expect(0)
    assert (ledger.run("k", effect(made)), len(made)) == ("42", 1)


def test_ctrl_c_in_keep_comes_after_the_record(ledger, made):
    with pytest.raises(KeyboardInterrupt):
        ledger.run("k", effect(made), keep=effect([], KeyboardInterrupt()))
    assert ledger.show("k")["state"] == "done"


@pytest.mark.parametrize(
    "function",
    [
        *(lambda: later(), lambda: {"all": [later()]}, Future, contextmanager(generator)),
        *(lambda: (x for x in "a"), lambda: enumerate(map(print, "a")), lambda: starmap(print, [])),
    ],
)
def test_work_that_is_only_promised_is_never_done(ledger, function):
    with pytest.raises(idemrun.InDoubt, match="not finished"):
        ledger.run("k", function)
    assert ledger.show("k")["state"] == "failed"


def test_the_time_to_settle_does_not_run_while_promised_work_may_go_on(ledger):
    with pytest.raises(idemrun.InDoubt):
        ledger.run("k", lambda: (line for line in ()))
    time.sleep(0.2)  # longer than the time to settle
    lands_at = time.monotonic() + 0.09

    def check():
        return time.monotonic() >= lands_at and "landed late"

    found = ledger.run("k", lambda: "made again", check=check, settle=0.1)
    assert found == "landed late"


def test_a_success_that_cannot_be_recorded(box, ledger, made):
    def function():
        shutil.rmtree(box.ledger)
        return effect(made)()

    with pytest.raises(idemrun.Unrecorded) as stop:
        ledger.run("k", function)
    assert stop.value.value == "id-1"
    with pytest.warns(RuntimeWarning, match="rescue copy"):
        assert ledger.run("k", function) == "id-1"
    with pytest.raises(idemrun.Refused, match="vanished") as refused:
        ledger.run("other", function)
    box.sh(f"{refused.value.recovery[0]} && {stop.value.recovery[0]}").expect(0)
    assert (ledger.run("k", function), len(made)) == ("id-1", 1)


def test_commands_and_functions_share_records(box, ledger, made):
    box.run("-k", "by-command", *box.effect()).expect(0)
    assert ledger.run("by-command", effect(made)) == "id-1"
    ledger.run("by-function", effect(made, "https://x.test/1"))
    found = box.run("-k", "by-function", "--print-id", *box.effect()).expect(0)
    assert found.stdout == "https://x.test/1\n"
    assert ledger.show("by-function") == box.run("show", "by-function", "--json").json
    assert (ledger.show("none"), len(made), box.effects()) == (None, 1, 1)


def test_resolve(ledger, made):
    with pytest.raises(idemrun.Refused, match="force=True"):
        ledger.resolve("typo", done=True)
    in_doubt(ledger, made)
    ledger.resolve("k", done=False, note="not in the log")
    assert ledger.run("k", effect(made, {"a": 1})) == {"a": 1}
    with pytest.raises(idemrun.Refused, match="recorded as done"):
        ledger.resolve("k", done=False)
    in_doubt(ledger, made, "other")
    ledger.resolve("other", done=True, id=7)
    assert (ledger.run("other", effect(made)), len(made)) == ("7", 3)


def test_a_call_from_inside_its_own_key_is_busy_at_once(ledger, made):
    def outer():
        with pytest.raises(idemrun.Busy):
            ledger.run("k", effect(made), wait="1d")
        with pytest.raises(idemrun.Busy):
            ledger.resolve("k", done=False)
        return ledger.run("inner", effect(made))

    assert (ledger.run("k", outer), len(made)) == ("id-1", 1)


def test_a_derived_key_is_that_of_the_canonical_arguments(box, ledger, made, monkeypatch):
    monkeypatch.setenv("IDEMRUN_TASK", "t")
    once = ledger.once(step="s")
    old = once(lambda to, body: made.append(to))
    new = once(lambda to, body, draft=False, client=object(), **more: made.append(to))  # noqa: B008
    old("é", {"b": (1, 2.0), "a": None})
    new(body={"a": None, "b": [1.0, 2]}, to="é", draft=False)
    content = r'{"body":{"a":null,"b":[1,2]},"to":"\u00e9"}'
    assert box.path(f"t-s-{sha256(f't:s:{content}'.encode()).hexdigest()[:16]}").exists()
    assert len(made) == 1
    calls = [(1, {}), ("1", {}), (True, {}), (1, {"draft": 0}), (1, {"x": 1}), (1.5, {})]
    for body, more in calls * 2:
        new("a", body, **more)
    assert len(made) == 1 + len(calls)


@pytest.mark.parametrize(
    "argument", [object(), {1: object()}, iter("a"), float("inf"), [Pages()], time.gmtime(0)]
)
def test_an_argument_that_is_not_json_needs_content(box, ledger, made, argument):
    with pytest.raises(idemrun.Refused, match="not JSON"):
        ledger.once(task="t", step="s")(effect(made))(argument)
    assert not box.ledger.exists()
    send = ledger.once(task="t", step="s", content=lambda *_: "hello")(effect(made))
    assert (send(argument), send("reworded"), len(made)) == ("id-1", "id-1", 1)
    key = box.run("key", "--task", "t", "--step", "s", "--content", "hello").stdout.strip()
    assert ledger.show(key)["state"] == "done"


@pytest.mark.parametrize("number", [None, " ", object(), {"a", "b"}, print, iter("a"), [Pages()]])
def test_a_key_is_never_filled_with_what_names_nothing(ledger, made, number):
    with pytest.raises(idemrun.Refused, match="cannot be filled"):
        ledger.once(key="invoice-{number}")(lambda number: made.append(1))(number)
    assert not made


def test_the_arguments_of_a_partial_tell_actions_apart(ledger, made):
    def send(to, text):
        made.append(to)

    for fixed in (functools.partial(send, "a"), functools.partial(send, to="b"), send):
        ledger.once(task="t", step="s")(fixed)(*["b"][: fixed is send], text="hello")
    assert made == ["a", "b"]


def test_strict_holds_when_a_check_finds_an_attempt_with_other_arguments(ledger, made):
    pay = ledger.once(key="k", strict=True, check=lambda _: made and "paid")(
        effect(made, OSError())
    )
    with pytest.raises(OSError):
        pay(100)
    with pytest.raises(idemrun.Refused, match="different arguments"):
        pay(999)
    assert (pay(100), len(made)) == ("paid", 1)


def test_one_key_with_other_arguments_warns_or_is_refused(ledger, made):
    class Billing:
        @ledger.once(key="invoice-{number:03}")
        def pay(self, number, amount):
            made.append(amount)

    Billing().pay(1, 10)
    Billing().pay(1, amount=10)
    with pytest.warns(RuntimeWarning, match="invoice-001: .* different arguments"):
        Billing().pay(1, 99)
    ledger.run("k", functools.partial(made.append, 1), strict=True)
    with pytest.raises(idemrun.Refused, match="different arguments"):
        ledger.run("k", functools.partial(made.append, 2), strict=True)
    assert made == [10, 1]


@pytest.mark.parametrize(
    ("use", "cause"),
    [
        (lambda it, f: it.run(" ", f), "blank"),
        (lambda it, f: it.run(7, f), "must be a str"),
        (lambda it, f: it.run("k", "text"), "expected a function"),
        (lambda it, f: it.run("k", later), "arun"),
        (lambda it, f: it.run("k", generator), "generator"),
        (lambda it, f: it.run("k", f, check=[]), "check="),
        (lambda it, f: it.run("k", f, no_effect_on=[OSError]), "no_effect_on="),
        (lambda it, f: it.run("k", f, per="year"), "per="),
        (lambda it, f: it.run("k", f, tz="UTC"), "needs per="),
        (lambda it, f: it.run("k", f, per="day", tz="Mars"), "tz="),
        (lambda it, f: it.run("k", f, settle=-1), "settle="),
        (lambda it, f: it.run("k", f, wait="soon"), "wait="),
        (lambda it, f: it.run("k", f, lease=timedelta(0)), "lease="),
        (lambda it, f: it.once(task=42, step="s")(f), "must each be a str"),
        (lambda it, f: it.once(f), "needs a key"),
        (lambda it, f: it.once()(f), "no key"),
        (lambda it, f: it.once(key="k", step="s")(f), "together"),
        (lambda it, f: it.once(key="{nmber}")(lambda number: f()), "no such parameter"),
        (lambda it, f: it.once(step="s")(f)(), "IDEMRUN_TASK"),
        (lambda it, f: it.once(task="t", step="s", content=lambda: None)(f)(), "must give text"),
        (lambda it, f: it.resolve("k", done="no"), "True or False"),
        (lambda it, f: idemrun.Ledger("relative"), "relative path"),
    ],
)
def test_bad_usage_is_refused_before_anything_happens(box, ledger, made, use, cause):
    with pytest.raises(idemrun.Refused, match=cause):
        use(ledger, effect(made))
    assert not made and not box.ledger.exists()


def test_a_process_that_lives_past_midnight_runs_tomorrows_action(api, ledger, monkeypatch):
    report = ledger.once(key="report", per="day", tz="UTC")(lambda: api.create("report"))
    midnight = datetime(2027, 1, 1, tzinfo=UTC).timestamp()
    for now in (midnight - 2, midnight - 1, midnight, midnight + 1):
        monkeypatch.setattr(time, "time", lambda now=now: now)
        report()
    assert len(api.items) == 2
    assert ledger.show("report-2026-12-31") and ledger.show("report-2027-01-01")


def test_the_loop_runs_on_while_a_call_blocks(ledger, made):
    async def main():
        asked, answer = asyncio.Event(), threading.Event()
        loop = asyncio.get_running_loop()

        def check():
            loop.call_soon_threadsafe(asked.set)
            assert answer.wait(60)

        call = asyncio.create_task(ledger.arun("k", later, check=check))
        await asked.wait()
        answer.set()
        return await call, await ledger.arun("other", effect(made), check=later)

    assert (asyncio.run(main()), made) == (("found", "found"), [])


@pytest.mark.parametrize("during", ["check", "wait"])
def test_a_task_that_is_cancelled_before_its_function_leaves_nothing(ledger, made, during):
    async def main():
        arrived, go = asyncio.Event(), asyncio.Event()

        async def hang():
            arrived.set()
            await go.wait()
            raise KeyError

        holder = asyncio.create_task(
            ledger.arun("k", hang, no_effect_on=KeyError) if during == "wait" else go.wait()
        )
        if during == "wait":
            await arrived.wait()
        keywords = {"check": hang} if during == "check" else {"wait": "1d"}
        call = asyncio.create_task(ledger.arun("k", effect(made), **keywords))
        await arrived.wait()
        await asyncio.sleep(0)
        call.cancel()
        await asyncio.wait([call])
        go.set()
        await asyncio.gather(holder, return_exceptions=True)
        return call.cancelled(), await ledger.arun("k", later)

    assert (asyncio.run(main()), made) == ((True, "found"), [])

"""`ledger.tool` and `serial=True`. tests/promise/ has the rules that they share with `guard`."""

import asyncio
import enum
import functools
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, make_dataclass
from decimal import Decimal
from types import SimpleNamespace

import pytest
from pydantic import BaseModel, Field, SecretStr

import idemrun


class Crash(BaseException):
    """It ends a call as a kill would: with no result, and no check asked."""


class Urgency(enum.StrEnum):
    HIGH = "high"


@dataclass
class Ticket:
    number: int


class Order(BaseModel):
    sku: str
    token: SecretStr | None = None
    shelf: int = Field(0, exclude=True)


def crashing(*_, **__):
    raise Crash


def state_files(box):
    return b"".join(path.read_bytes() for path in box.root.rglob("*") if path.is_file())


def test_the_task_and_the_check_get_the_arguments_that_they_name(box, ledger, made):
    asked = []

    @ledger.tool(
        task=lambda ctx, **_: ctx.job, ignore=["ctx"], check=lambda team, title: asked.append(team)
    )
    def file(ctx, title, team="ops") -> Ticket:
        made.append(title)
        return Ticket(len(made))

    one, same, other = (SimpleNamespace(job=job) for job in "aab")
    results = [file(one, "x"), file(title="x", ctx=same), file(other, "x"), file(one, "y")]
    assert (results, asked) == ([Ticket(n) for n in (1, 1, 2, 3)], ["ops"] * 3)
    assert f"a-{file.__qualname__}-" in box.run("log").stdout


def test_ignored_arguments_do_not_count_under_once_either(ledger, made):
    class Shop:
        @ledger.once(task=lambda self: "t", step="buy", ignore=["self", "trace"])
        def buy(self, sku, **more):
            made.append(sku)

    Shop().buy("a", trace=1), Shop().buy("a", trace=2), Shop().buy("a", gift=True)
    assert made == ["a", "a"]


@pytest.mark.parametrize("names", [{"task": "job-{job}"}, {"step": "{job.name}"}])
def test_an_argument_in_a_task_or_step_gets_a_warning(ledger, names):
    for decorator in (ledger.once, ledger.tool):
        with pytest.warns(RuntimeWarning, match=r"\{job\}, which is not filled") as caught:
            decorator(**{"task": "t", "step": "s"} | names)(lambda job: None)
        assert caught[0].filename == __file__
        decorator(task="{other}", step="s")(lambda job: None)


@pytest.mark.parametrize(
    ("use", "cause"),
    [
        (lambda it: it.once("k", serial=True), "serial= needs"),
        (lambda it: it.once("k", ignore="self")(lambda self: 1), "list of names"),
        (lambda it: it.once("k", ignore=["slef"])(lambda self: 1), "no such parameter"),
        (lambda it: it.once(task=lambda: None, step="s")(lambda: 1)(), "must give a str"),
        (lambda it: it.once(task=lambda: " ", step="s")(lambda: 1)(), "blank"),
        (lambda it: it.tool(crashing), "parentheses"),
        (lambda it: it.tool(task="t")(lambda: 1), "give step="),
        (lambda it: it.tool(on_stop="raise"), "on_stop="),
    ],
)
def test_bad_usage_is_refused(ledger, use, cause):
    with pytest.raises(idemrun.Refused, match=cause):
        use(ledger)


def test_a_stop_is_text_for_the_model_and_a_log_line_for_the_operator(box, ledger, made, caplog):
    tool = functools.partial(ledger.tool, task="t", step="post")
    with pytest.raises(Crash):
        tool()(crashing)("hello")
    text = tool()(made.append)("hello again")
    assert "IN DOUBT" in text and "ask the operator" in text and "resolve" not in text
    assert tool(on_stop=str.upper)(made.append)("hello again") == text.upper()
    with pytest.raises(LookupError, match="IN DOUBT"):
        tool(on_stop=LookupError)(made.append)("hello again")
    assert not made
    box.sh(next(line for line in caplog.text.splitlines() if "--not-done" in line)).expect(0)
    assert (tool()(made.append)("hello again"), made) == (None, ["hello again"])


def test_a_refusal_is_text_too(ledger, made, caplog):
    async def post(ctx):
        made.append(ctx)

    assert "was not made" in asyncio.run(ledger.tool(task="t")(post)(object()))
    assert "IDEMRUN_TASK" in ledger.tool(step="s")(made.append)(1)
    assert "ignore=" in caplog.text and not made


def test_a_done_call_with_no_result_on_record_says_so(box, ledger, made):
    @ledger.tool(task="t", step="s", once=True)
    def file(title) -> Ticket:
        made.append(title)
        raise Crash

    with pytest.raises(Crash):
        file("a")
    (path,) = box.ledger.glob("t-s-" + "?" * 16 + ".ledger.yaml")
    ledger.resolve(path.name.removesuffix(".ledger.yaml"), done=True, id=7)
    assert "(id 7)" in file("b") and "not on record" in file("a") and made == ["a"]


@pytest.mark.parametrize(
    ("annotation", "old", "new"),
    [
        (Order, Order(sku="a"), Order(sku="b")),
        (None, Order(sku="a"), Order(sku="b")),
        (Decimal | None, Decimal("0.10"), None),
        (tuple[str, ...], ("a",), ("b",)),
        (Urgency | None, Urgency.HIGH, None),
        (None, {"labels": ["a"]}, "other"),
    ],
)
def test_the_check_is_given_the_earlier_arguments_as_they_were(ledger, annotation, old, new):
    asked = []

    def post(value):
        if value is old:
            raise Crash

    post.__annotations__ = {"value": annotation} if annotation else {}
    tool = ledger.tool(task="t", settle=0, check=lambda value: asked.append(value))(post)
    with pytest.raises(Crash):
        tool(old)
    assert tool(value=new) is None
    assert [repr(each) for each in asked if each is not new] == [repr(old)] * 2


def test_secret_and_ignored_arguments_are_never_kept(box, ledger):
    asked = []

    @ledger.tool(task="t", ignore=["key"], settle=0, check=lambda **given: asked.append(given))
    def post(title, key, token, order):
        if title == "old title":
            raise Crash

    with pytest.raises(Crash):
        post("old title", "hunter1", SecretStr("hunter2"), Order(sku="a", token="hunter3"))
    assert b"old title" in state_files(box) and b"hunter" not in state_files(box)
    present = {"key": "k", "token": SecretStr("t"), "order": Order(sku="a", token="o")}
    assert post("new title", **present) is None
    assert {"title": "old title", **present} in asked
    assert b"old title" not in state_files(box)


@pytest.mark.parametrize("old", [Order(sku="a", token="x"), Order(sku="a", shelf=3), [("a",)]])
def test_the_check_is_not_asked_with_an_argument_that_cannot_be_had_again(ledger, made, old):
    tool = ledger.tool(task="t", step="s", settle=0, check=lambda value: None)
    with pytest.raises(Crash):
        tool(lambda value: crashing())(old)
    assert "IN DOUBT" in tool(lambda value: made.append(value))(Order(sku="b"))
    assert not made


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (lambda to, text: crashing(), lambda text, to: "sent"),
        (functools.partial(lambda x, a, b: crashing(), 1), functools.partial(lambda x, a, b: 0, 2)),
    ],
)
def test_the_check_is_not_asked_about_a_call_of_another_function(ledger, old, new):
    once = ledger.once(task="t", step="s", serial=True, settle=0, check=lambda *_: None)
    with pytest.raises(Crash):
        once(old)("a", "b")
    with pytest.raises(idemrun.InDoubt, match="another call of this step"):
        once(new)("a", "c")


@pytest.mark.parametrize("has_effect", [False, True])
def test_an_async_check_is_asked_at_once_after_an_exception(ledger, made, has_effect):
    async def find(title):
        return Ticket(1) if title in made else None

    @ledger.tool(task="t", check=find, settle=0)
    async def file(title) -> Ticket:
        made.extend([title] * has_effect)
        raise TimeoutError

    expected = pytest.warns(match="found its effect") if has_effect else pytest.raises(TimeoutError)
    with expected:
        assert asyncio.run(file("a")) == Ticket(1)
    assert made == ["a"] * has_effect


@pytest.mark.parametrize(("once", "count"), [(False, 6), (True, 1)])
def test_calls_that_a_model_makes_together_take_turns(ledger, made, once, count):
    @ledger.tool(task="t", once=once, wait="5m")
    def file(title) -> Ticket:
        made.append(title)
        return Ticket(len(made))

    with ThreadPoolExecutor(6) as pool:
        numbers = {ticket.number for ticket in pool.map(file, "abcdef")}
    assert (len(made), numbers) == (count, set(range(1, count + 1)))


def test_once_is_refused_with_a_period_since_the_next_period_would_be_skipped(ledger):
    with pytest.raises(idemrun.Refused, match="per="):
        ledger.tool(task="t", once=True, per="day")


def test_the_check_is_not_asked_with_arguments_that_the_function_has_changed(ledger, made):
    @ledger.tool(task="t", once=True, settle=0, check=lambda to: [n for n in to if n in made])
    def mail(to):
        made.append(to.pop())
        raise TimeoutError

    with pytest.raises(TimeoutError):
        mail(["ann"])
    assert (mail(["Ann"]), made) == (["ann"], ["ann"])


def test_a_field_with_another_default_does_not_stand_for_the_earlier_one(ledger, made):
    @ledger.tool(task="t", once=True, settle=0, check=lambda price: price.currency in made)
    def pay(price, words):
        made.append(price.currency)
        raise Crash

    dollars, euros = (make_dataclass("Price", [("currency", str, c)])() for c in ("USD", "EUR"))
    with pytest.raises(Crash):
        pay(dollars, "one wording")
    assert (pay(euros, "another"), made) == (True, ["USD"])

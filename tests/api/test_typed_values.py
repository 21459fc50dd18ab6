"""Arguments and results that are more than JSON."""

import enum
import functools
import io
import sys
from dataclasses import dataclass, field, make_dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from fractions import Fraction
from ipaddress import ip_address
from pathlib import Path, PurePosixPath
from typing import Annotated, NamedTuple
from uuid import UUID

import pytest
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    HttpUrl,
    PlainSerializer,
    RootModel,
    SecretStr,
    create_model,
)
from pydantic_core import to_jsonable_python

import idemrun

from support import released

NOON = datetime(2030, 1, 1, 12, tzinfo=UTC)


class Colour(enum.Enum):
    RED = 1
    BLUE = 2


class Point(NamedTuple):
    x: int


@dataclass
class Line:
    amount: Decimal
    remark: str = field(default="", compare=False)


class Receipt(BaseModel):
    number: int = Field(serialization_alias="no")
    lines: list[Line] = []


class Login(BaseModel):
    token: SecretStr


class Draft(BaseModel):
    model_config = ConfigDict(extra="allow")
    hidden: int = Field(0, exclude=True)
    pages: int = Field(0, alias="Pages")


class Opaque:
    def __init__(self, text):
        self.text = text


class Wrapped(BaseModel):
    model_config = ConfigDict(arbitrary_types_allowed=True)
    inner: Annotated[Opaque, PlainSerializer(lambda inner: inner.text)]


# The values in one row are equal. No two rows are.
ROWS = [
    [Decimal("1.5"), Decimal("1.50"), 1.5, Fraction(3, 2)],
    [Decimal(500), Decimal("5E+2"), 500],
    [Decimal("0.1"), Decimal("0.10")],
    [Decimal("0.1000000000000000000000000000000000001")],
    ["1.5"],
    [NOON, NOON.astimezone(timezone(timedelta(hours=2)))],
    [NOON.replace(tzinfo=None)],
    [NOON.date()],
    [NOON.isoformat()],
    [time(12, tzinfo=UTC), time(14, tzinfo=timezone(timedelta(hours=2)))],
    [timedelta(days=1), timedelta(hours=24)],
    [UUID(int=1)],
    [str(UUID(int=1))],
    [Path("a/b"), PurePosixPath("a//b")],
    [b"\xff", bytearray(b"\xff")],
    [{8, 0}, {0, 8}, frozenset({0, 8})],
    [[0, 8]],
    [{1: "a", 2: "b"}, {2: "b", 1: "a"}],
    [{"1": "a", "2": "b"}],
    [Colour.RED],
    [Colour.BLUE],
    [Point(1)],
    [Line(Decimal(5)), Line(Decimal("5.0"), "not compared")],
    [make_dataclass("Refund", ["amount"])(Decimal(5))],
    [{"amount": Decimal(5)}, {"amount": 5}],
    [Receipt(number=1), Receipt(number=1, lines=[])],
    [Login(token="a"), Login(token="a")],
    [Login(token="b")],
    [SecretStr("a")],
    [Draft(), Draft(hidden=0)],
    [Draft(hidden=1)],
    [Draft(more=1)],
    [Draft(Pages=1, pages=2)],
    [Draft(Pages=1, pages=3)],
    [Wrapped(inner=Opaque("a")), Wrapped(inner=Opaque("a"))],
    [Wrapped(inner=Opaque("b"))],
    [HttpUrl("http://a.test"), HttpUrl("http://A.test/")],
    [ip_address("127.0.0.1")],
]


def test_equal_arguments_are_one_action_and_unequal_ones_are_two(ledger, made):
    send = ledger.once(task="t", step="s")(lambda value: made.append(value) or len(made))
    for number, row in enumerate(ROWS, 1):
        assert [send(value) for value in row] == [number] * len(row), row


def test_the_keys_of_typed_arguments_never_change(box, ledger):
    value = [Line(Decimal("0.10")), {"b", "a"}, NOON, Colour.RED, Login(token="x"), UUID(int=1)]
    ledger.once(task="t", step="s")(lambda value: None)(value)
    content = (
        '{"value":[instance("Line",{"amount":fraction(1,10)}),set("a","b"),'
        'datetime(64029096000000000Z),instance("Colour","RED"),'
        'instance("Login",{"token":secret("x")}),uuid("00000000-0000-0000-0000-000000000001")]}'
    )
    key = box.run("key", "--task", "t", "--step", "s", "--content", content).stdout.strip()
    assert ledger.show(key)["state"] == "done"


def test_a_new_optional_field_changes_no_key(ledger, made):
    class Order(BaseModel):
        sku: str
        gift: bool = False
        notes: dict = Field(default_factory=dict)
        _reads: int = 0

    send = ledger.once(task="t", step="s")(made.append)
    send(create_model(Order.__qualname__, __module__=__name__, sku=str)(sku="a"))
    send(Order(sku="a"))
    send(make_dataclass("Sale", ["sku"])("a"))
    send(make_dataclass("Sale", ["sku", ("tags", list, field(default_factory=list))])("a"))
    assert len(made) == 2


def order(module="shop", currency="USD"):
    return create_model("Order", __module__=module, currency=(str, currency))()


@pytest.mark.parametrize("other", [order("depot"), order("__main__"), order(currency="EUR")])
def test_an_unequal_argument_with_the_same_key_is_refused(ledger, made, other):
    send = ledger.once(task="t", step="s")(made.append)
    send([order()]), send([order()])
    with pytest.raises(idemrun.Refused, match="another module, or a field with another default"):
        send([other])
    assert len(made) == 1


def test_absent_for_another_default_does_not_clear_a_doubt(ledger, made):
    @ledger.once(task="t", step="s", settle=0, check=lambda order: order.currency in made)
    def pay(order):
        made.append(order.currency)
        raise OSError

    with pytest.raises(OSError):
        pay(order())
    with pytest.raises(idemrun.Refused):
        pay(order(currency="EUR"))
    assert made == ["USD"]


SCRIPT = """
import dataclasses, idemrun
Order = dataclasses.dataclass(type("Order", (), {}))
idemrun.Ledger().once(task="t", step="s")(lambda order: print("made"))(Order())
"""


def test_a_class_is_the_same_when_its_script_is_imported_or_renamed(box):
    for name in ("shop.py", "renamed.py"):
        (box.work / name).write_text(SCRIPT)
    ways = (["shop.py"], ["-c", "import shop"], ["renamed.py"])
    assert [box.call(sys.executable, *way).expect(0).stdout for way in ways] == ["made\n", "", ""]


class Tagged(BaseModel):
    model_config = ConfigDict(arbitrary_types_allowed=True)
    tags: set[Annotated[Opaque, PlainSerializer(lambda tag: tag.text)]]


@pytest.mark.parametrize(
    ("names", "value", "cause"),
    [
        ({"key": "k-{value}"}, SecretStr("a"), "a secret"),
        ({"key": "k-{value}"}, Login(token="a"), "a secret"),
        ({"key": "k-{value}"}, Draft(more={"a", "b"}), "a set"),
        ({"task": "t", "step": "s"}, Tagged(tags=map(Opaque, "ab")), "a set"),
        ({"task": "t", "step": "s"}, Wrapped(inner=Opaque({"a", "b"})), "a set"),
        ({"task": "t", "step": "s"}, Wrapped(inner=Opaque(SecretStr("a"))), "a secret"),
    ],
)
def test_text_that_masks_a_secret_or_orders_a_set_makes_no_key(ledger, made, names, value, cause):
    with pytest.raises(idemrun.Refused, match=cause):
        ledger.once(**names)(lambda value: made.append(value))(value)
    assert made == []


@pytest.mark.parametrize("token", ["", "a"])
def test_a_key_may_show_a_model_whose_own_text_has_no_secret(ledger, token):
    class Account(Login):
        def __str__(self):
            return "ann"

    ledger.once("k-{account}")(lambda account: None)(Account(token=token))
    assert ledger.show("k-ann")["state"] == "done"


@pytest.mark.parametrize("value", [Line, lambda inner: [inner], lambda inner: Draft(more=inner)])
def test_an_iterator_is_refused_and_left_unread(ledger, made, value):
    letters = iter("ab")
    with pytest.raises(idemrun.Refused, match="iterator"):
        ledger.once(task="t", step="s")(made.append)(value(letters))
    assert (list(letters), made) == (["a", "b"], [])


@pytest.mark.parametrize("number", ["NaN", "sNaN", "1e999999999", "1e-999999999"])
def test_a_number_that_cannot_be_spelled_is_refused(ledger, made, number):
    with pytest.raises(idemrun.Refused, match="has a number"):
        ledger.once(task="t", step="s")(made.append)(Decimal(number))


def test_one_key_with_another_typed_argument_warns_or_is_refused(ledger, made):
    def pay(number, amount=Decimal(5)):
        made.append(amount)

    lenient, strict = (ledger.once("pay-{number}", strict=each)(pay) for each in (False, True))
    lenient(1), strict(1, Decimal("5.00"))
    with pytest.warns(RuntimeWarning, match="different arguments"):
        lenient(1, Decimal(500))
    with pytest.raises(idemrun.Refused, match="different arguments"):
        strict(1, Decimal(500))
    ledger.run("k", functools.partial(pay, 2, Decimal(7)))
    with pytest.warns(RuntimeWarning, match="different arguments"):
        ledger.run("k", functools.partial(pay, 2, Decimal(8)))
    assert made == [5, 7]


def test_absent_is_not_believed_for_another_typed_argument_under_strict(ledger, made):
    @ledger.once("pay", strict=True, settle=0, check=lambda amount: amount in made)
    def pay(amount):
        made.append(amount)
        raise OSError

    with pytest.raises(OSError):
        pay(Decimal(5))
    with pytest.raises(idemrun.InDoubt, match="has changed"):
        pay(Decimal(500))
    assert made == [5]


MIXED = """
import decimal, idemrun, sys
@idemrun.Ledger().once("pay-{number}")
def pay(number, amount):
    print("paying")
    return amount if sys.argv[1] == "new" else "ok"
print(pay(1, decimal.Decimal("5.0")))
"""


@pytest.mark.parametrize(("order", "value"), [(("old", "new"), "ok"), (("new", "old"), "5.0")])
def test_a_typed_argument_does_not_look_changed_to_either_release(box, tmp_path, order, value):
    (tmp_path / "old").mkdir()
    envs = {"new": {}, "old": released.importing(released.install(tmp_path / "old", "0.2.0"))}
    said = [box.call(sys.executable, "-Werror", "-c", MIXED, age, env=envs[age]) for age in order]
    assert [each.expect(0).stdout for each in said] == [f"paying\n{value}\n", f"{value}\n"]


def returning(made, value, annotation):
    def function():
        made.append(value)
        return value

    if annotation is not None:
        function.__annotations__["return"] = annotation
    return function


@pytest.mark.parametrize(
    ("value", "annotation"),
    [
        (Receipt(number=1, lines=[Line(Decimal("1.50"))]), "Receipt"),
        ([Line(Decimal(1))], list[Line] | None),
        ({"at": NOON}, dict[str, datetime]),
        ((date(2030, 1, 1), UUID(int=1)), tuple[date, UUID]),
        *((each, type(each)) for each in (Decimal("1.50"), Colour.RED, Path("a"), {1})),
    ],
)
def test_a_typed_result_is_untouched_at_first_and_then_rebuilt(ledger, made, value, annotation):
    function = returning(made, value, annotation)
    assert ledger.run("k", function) is value
    again = ledger.run("k", function)
    assert (again, type(again), len(made)) == (value, type(value), 1)


@pytest.mark.parametrize(
    ("annotation", "keep"), [(None, None), (dict, None), ("Unknown", None), (Line, lambda it: it)]
)
def test_a_result_whose_type_is_not_given_comes_back_as_json(ledger, made, annotation, keep):
    function = returning(made, value := {"line": Line(Decimal("1.50"))}, annotation)
    assert ledger.run("k", function, keep=keep) is value
    assert ledger.run("k", function, keep=keep) == {"line": {"amount": "1.50", "remark": ""}}


@pytest.mark.parametrize(
    ("value", "annotation", "later"),
    [
        (Receipt(number=1), BaseModel, {"no": 1, "lines": []}),
        ((Colour.RED, {"sum": Decimal(2)}), tuple[Colour, dict], [1, {"sum": "2"}]),
        ((Colour.RED, {"sum": 2}), tuple[Colour, dict], (Colour.RED, {"sum": 2})),
    ],
)
def test_an_annotation_that_leaves_a_type_open_loses_no_result(
    ledger, made, value, annotation, later
):
    function = returning(made, value, annotation)
    assert ledger.run("k", function) is value
    assert ledger.run("k", function) == later


@dataclass
class Session:
    number: int
    token: SecretStr = field(compare=False)


def test_a_result_that_had_no_annotation_is_not_rebuilt_by_a_later_one(ledger, made):
    ledger.run("k", returning(made, Draft(Pages=7), None))
    assert ledger.run("k", returning(made, None, Draft)) == {"Pages": 7}


def test_the_json_form_is_that_of_pydantic(ledger):
    values = [Line(Decimal("5E+2")), Colour.RED, UUID(int=1), Path("a"), {1}, timedelta(1), b"a"]
    values += [NOON.date(), NOON.timetz(), NOON.replace(tzinfo=None, microsecond=10), {NOON: 1}]
    for number, value in enumerate(values):
        ledger.run(f"k{number}", lambda value=value: [value, NOON])
        assert ledger.run(f"k{number}", list) == to_jsonable_python([value, NOON])


IMPORTS = """
import dataclasses, datetime, decimal, enum, idemrun, pathlib, sys, uuid
Box = dataclasses.make_dataclass("Box", ["things"])
things = decimal.Decimal(1), datetime.datetime.now(), uuid.uuid4(), pathlib.Path(), {1}
idemrun.Ledger().run("k", lambda: Box([*things, enum.Enum("Colour", "RED").RED]))
print([name for name in sys.modules if "pydantic" in name])
"""


def test_pydantic_is_not_imported_between_an_effect_and_its_record(box):
    assert box.call(sys.executable, "-Werror", "-c", IMPORTS).expect(0).stdout == "[]\n"


class LongReceipt(Receipt):
    footer: str


@pytest.mark.parametrize(
    ("value", "annotation"),
    [
        (Login(token="hunter2"), Login),
        (Login(token="hunter2"), None),
        (Session(1, SecretStr("hunter2")), Session),
        (Draft(hidden=1), Draft),
        ([Draft(hidden=1)], list[Draft] | None),
        (LongReceipt(number=1, footer="thanks"), Receipt),
        ([NOON, float("nan")], None),
    ],
)
def test_a_result_that_would_not_come_back_equal_is_lost(box, ledger, made, value, annotation):
    with pytest.warns(RuntimeWarning, match="later calls"):
        assert ledger.run("k", returning(made, value, annotation)) is value
    with pytest.raises(idemrun.ResultLost):
        ledger.run("k", returning(made, value, annotation))
    assert len(made) == 1 and "hunter2" not in box.path("k").read_text()


def test_a_result_that_can_be_read_is_left_unread(ledger):
    with pytest.warns(RuntimeWarning, match="iterator"):
        assert ledger.run("k", lambda: Line(io.StringIO("body"))).amount.read() == "body"


def test_a_result_that_no_longer_fits_its_class_is_lost_but_not_made_again(box, ledger, made):
    ledger.run("k", returning(made, Receipt(number=7), Receipt))
    with pytest.raises(idemrun.ResultLost, match="does not fit") as lost:
        ledger.run("k", returning(made, None, LongReceipt))
    assert "done" in box.sh(lost.value.recovery[0]).expect(0).stdout and len(made) == 1


def test_what_json_can_hold_and_what_a_person_recorded_are_not_rebuilt(ledger, made):
    assert [ledger.run("k", returning(made, Point(1), Point)) for _ in range(2)] == [[1], [1]]
    ledger.resolve("by-hand", done=True, id=5, force=True)
    assert ledger.run("by-hand", returning(made, None, Decimal)) == "5"


def test_a_check_may_find_a_model_and_an_empty_root_model_is_absent(ledger, made):
    function = returning(made, Receipt(number=1), Receipt)
    for _ in range(2):
        assert ledger.run("found", function, check=lambda: Receipt(number=2)).number == 2
    assert ledger.run("absent", function, check=lambda: RootModel[list]([])).number == 1
    assert len(made) == 1


PLAIN = """
import idemrun, sys
class Shop:
    @idemrun.Ledger().once("k")
    def buy(self, sku: str) -> dict[str, list[int]]:
        return {sku: [1]}
print(Shop().buy("a"), Shop().buy("a"), [name for name in sys.modules if "pydantic" in name])
"""


def test_pydantic_is_not_imported_for_plain_values(box):
    assert box.call(sys.executable, "-c", PLAIN).expect(0).stdout == "{'a': [1]} {'a': [1]} []\n"

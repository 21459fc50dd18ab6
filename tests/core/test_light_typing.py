"""The stand-in for `typing.NamedTuple` must behave as the class that mypy takes it for."""

import copy
import pickle
import typing

import pytest

from idemrun.core import light_typing


class Light(light_typing.NamedTuple):
    name: str
    count: int
    later: "Light | None" = None
    tags: tuple[str, ...] = ("a",)

    @property
    def label(self):
        return f"{self.name}{self.count}"


class Real(typing.NamedTuple):
    name: str
    count: int
    later: "Real | None" = None
    tags: tuple[str, ...] = ("a",)

    @property
    def label(self):
        return f"{self.name}{self.count}"


def matched(kind):
    match kind("n", 1):
        case kind(name, count, tags=tags):
            return name, count, tags


USES = [
    lambda kind: kind("n", 1),
    lambda kind: kind("n", 1, None, ()),
    lambda kind: kind("n", tags=(), count=2),
    lambda kind: kind(count=2, name="n").label,
    lambda kind: kind("n", 1)._replace(tags=(), name="m"),
    lambda kind: (kind._fields, kind._field_defaults, hash(kind("n", 1))),
    lambda kind: repr(kind("n", 1)).removeprefix(kind.__name__),
    lambda kind: copy.deepcopy(kind("n", 1, kind("m", 2))).later.label,
    lambda kind: pickle.loads(pickle.dumps(kind("n", 1))).label,
    lambda kind: type("Subclass", (kind,), {})("n", 1)._replace(count=2).label,
    matched,
]
MISTAKES = [
    lambda kind: kind("n"),
    lambda kind: kind(count=1, tags=()),
    lambda kind: kind("n", 1, None, (), 5),
    lambda kind: kind("n", 1, colour="red"),
    lambda kind: kind("n", 1, name="m"),
    lambda kind: kind("n", 1)._replace(colour="red"),
    lambda kind: setattr(kind("n", 1), "name", "m"),
]


@pytest.mark.parametrize("use", USES)
def test_it_gives_what_the_real_one_gives(use):
    assert use(Light) == use(Real)


@pytest.mark.parametrize("mistake", MISTAKES)
@pytest.mark.parametrize("kind", [Light, Real])
def test_it_refuses_what_the_real_one_refuses(kind, mistake):
    with pytest.raises((TypeError, ValueError, AttributeError)):
        mistake(kind)

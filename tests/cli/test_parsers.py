"""The quick parser and Typer make the same of every command line."""

from unittest import mock

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from idemrun.cli.parse import app, quick
from idemrun.cli.parse.commands import COMMANDS
from idemrun.core.errors import Refused

TEXTS = [
    "x",
    "5s",
    "2",
    "day",
    "",
    "a b",
    "a=b",
    "-",
    "-5",
    "-x",
    "- item",
    "--none",
    "-nope",
    "=v",
]
REFUSED = "refused"


def spellings(option, texts):
    long, short = f"--{option.name}", option.short and f"-{option.short}"
    if option.value is None:
        return [long, *([short, f"{short}{short[1]}"] if short else [])]
    joined = [f"{long}={text}" for text in texts]
    return [long, *joined, *([short, *(short + text for text in texts if text)] if short else [])]


@st.composite
def lines(draw):
    command = draw(st.sampled_from(list(COMMANDS.values())))
    few = draw(st.lists(st.sampled_from(command.options), min_size=1, max_size=3))
    few += [option for option in command.options if option.short]
    known = [word for option in few for word in spellings(option, ["x", "5s", "", "--force"])]
    odd = [f"-{few[0].name}", f"--{few[0].name}=x", "--", "-qn", "-qk", "-nkx", "-q-", "-q=", "-0q"]
    words = st.sampled_from(known) | st.sampled_from(TEXTS) | st.sampled_from(odd)
    return command.name, draw(st.lists(words, max_size=6))


def meaning(command, parse):
    try:
        values, words, wrapped = parse()
    except (Refused, quick.UnknownOption):
        return REFUSED
    given = {option.name: values[option] for option in command.options if option in values}
    return {name: callable(value) or value for name, value in given.items()}, words, wrapped


def both(name, arguments):
    command = COMMANDS[name]
    return (
        meaning(command, lambda: quick.parse(command, arguments)),
        meaning(command, lambda: app.parse([name, *arguments])[1]),
    )


@settings(derandomize=True, deadline=None, max_examples=500, database=None)
@given(lines())
@example(("resolve", ["-key", "k"]))
@example(("show", ["-key=k"]))
@example(("run", ["-q-", "x"]))
@example(("resolve", ["--note", "--", "k"]))
def test_both_parsers_agree(line):
    quickly, by_typer = both(*line)
    assert quickly == by_typer


@pytest.mark.parametrize("name", COMMANDS)
def test_an_option_in_any_spelling_is_never_a_separate_value(name):
    options = COMMANDS[name].options
    taker = next(option for option in options if option.value)
    others = [word for option in options for word in spellings(option, ["5s"])]
    with mock.patch.object(app.typer.main, "get_command", side_effect=AssertionError):
        for word in (*others, f"-{taker.name}=5s", "-h", "--help", "--"):
            assert both(name, [f"--{taker.name}", word, "5s"]) == (REFUSED, REFUSED), word


@pytest.mark.parametrize("note", [["--note=--force"], ["--note", "-5"], ["--note", "--forced"]])
def test_other_values_may_start_with_a_dash(note):
    expected = ({"note": note[-1].removeprefix("--note=")}, ("k",), None)
    assert both("resolve", ["k", *note]) == (expected, expected)


def test_an_unset_variable_neither_skips_nor_records(box):
    for command in ("first", "second"):
        refused = box.sh(f'idemrun --key $U --wait=5s -- echo {command} >> "$TARGET"').expect(125)
        assert "--key needs a value" in refused.stderr
    box.run("-k", "p", "--", "false").expect(1)
    assert "--id=--force" in box.sh("idemrun resolve p --done --id $U --force").expect(125).stderr
    assert (box.effects(), box.record("p")["state"]) == (0, "failed")

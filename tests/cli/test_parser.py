"""The ways to spell a command line, and what the parser says about a mistake."""

import pytest

from idemrun.cli.parse import parser
from idemrun.cli.parse.command_table import COMMANDS
from idemrun.core.errors import Refused
from idemrun.options import table
from idemrun.options.values import Option


def parsed(name, *arguments):
    values, words, wrapped = parser.parse(COMMANDS[name], list(arguments))
    given = {option.name: values[option] for option in COMMANDS[name].options if option in values}
    return given, words, wrapped


@pytest.mark.parametrize("key", [["--key", "k"], ["--key=k"], ["-k", "k"], ["-kk"]])
@pytest.mark.parametrize("name", ["run", "batch", "key", "show", "resolve"])
def test_every_spelling_of_a_value(name, key):
    assert parsed(name, *key) == ({"key": "k"}, (), None)


@pytest.mark.parametrize("line", ["-qn -k k", "-q -nk k", "-qnkk", "--quiet -q --dry-run -kk"])
def test_short_options_combine_and_flags_may_repeat(line):
    assert parsed("run", *line.split())[0] == {"quiet": True, "dry-run": True, "key": "k"}


def test_what_follows_the_separator_is_never_an_option():
    assert parsed("run", "--", "ls", "-h", "--", "-k") == ({}, (), ("ls", "-h", "--", "-k"))
    assert parsed("show", "--json", "--", "--help") == ({"json": True}, ("--help",), None)


@pytest.mark.parametrize("name", COMMANDS)
def test_an_option_in_any_spelling_is_never_a_separate_value(name):
    options = COMMANDS[name].options
    taker = next(option for option in options if option.value)
    words = [f"-{taker.name}=5s", "-h", "--help", "--"]
    for option in options:
        words += option.spellings
        if option.value:
            words += [f"{spelling}=5s" for spelling in option.spellings]
        elif option.short:
            words.append(f"-{option.short * 2}")
    for word in words:
        with pytest.raises(Refused, match=f"--{taker.name} needs a value"):
            parsed(name, f"--{taker.name}", word, "5s")


@pytest.mark.parametrize("note", [["--note=--force"], ["--note", "-5"], ["--note", "--forced"]])
def test_other_values_may_start_with_a_dash(note):
    assert parsed("resolve", "k", *note) == (
        {"note": note[-1].removeprefix("--note=")},
        ("k",),
        None,
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("resolve -key k", "unknown option -key; did you mean --key?"),
        ("status --max", "unknown option --max"),
        ("status --done", "--done is an option of `idemrun resolve`, not of status"),
        ("status --all=yes", "--all takes no value"),
        ("status --max-age", "--max-age needs a value"),
        ("status --max-age 1h --max-age 2h", "--max-age is given twice"),
        ("status --grace 1h", "--grace needs --per"),
        ("status --json --prometheus", "--json and --prometheus cannot be given together"),
        ("resolve k --not-done --id 7", "--id needs --done"),
        ("help stauts", "unknown command stauts; did you mean status?"),
    ],
)
def test_a_mistake_is_named(box, line, message):
    assert message in box.run(*line.split()).expect(125).stderr


def test_no_option_of_an_action_is_declared_and_then_left_out():
    declared = {entry.name for entry in vars(table).values() if isinstance(entry, Option)}
    assert declared == {option.name for option in COMMANDS["run"].options}


def test_every_way_to_ask_for_help(box):
    def page(line):
        return box.run(*line.split()).expect(0).stdout

    assert page("help") == page("-h") == page("--key k --help") != page("run --help")
    assert page("help show") == page("show -h") == page("show k --help") != page("help")


def test_an_unset_variable_neither_skips_nor_records(box):
    for command in ("first", "second"):
        refused = box.sh(f'idemrun --key $U --wait=5s -- echo {command} >> "$TARGET"').expect(125)
        assert "--key needs a value" in refused.stderr
    box.run("-k", "p", "--", "false").expect(1)
    assert "--id=--force" in box.sh("idemrun resolve p --done --id $U --force").expect(125).stderr
    assert (box.effects(), box.record("p")["state"]) == (0, "failed")

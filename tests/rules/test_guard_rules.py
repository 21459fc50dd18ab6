"""The rules format: what matches, what makes a key, and how mistakes are reported."""

import itertools
import re
import shutil
from pathlib import Path

import pytest

from idemrun.rules import command_line, definition, rulebook

from support.git import git, make_checkout
from support.guarded import Guard, digest, key, tickets
from support.pages import examples
from support.programs import need

PAGE = examples("idemrun-rules.7")


def rule(*fields, match="tickets create"):
    return "\n    ".join(["rules:\n  - name: open", f"match: {match}", *fields]) + "\n"


def actions(box, text, *calls, shell="sh"):
    """For each call, the number of the real call whose output it got."""
    tickets(box)
    result = Guard(box, text).run("\n".join(f"tickets {call}" for call in calls), shell).expect(0)
    assert "warning" not in result.stderr
    return [int(number) for number in result.stdout.split()]


def test_options_may_stand_before_and_between_subcommands(box):
    text = rule("identity: echo same", "options: [-v]", match="tickets admin create")
    caught = ["admin create", "-p x admin -q create", "--p=x -v admin --zone admin create y"]
    passed = [
        "admin",
        "create admin",
        "list admin create",
        "-v x admin create",
        "--p=x y admin create",
    ]
    assert actions(box, text, *caught, *passed) == [1, 1, 1, 2, 3, 4, 5, 6]


def test_the_shim_lets_through_every_call_that_a_rule_would_catch(box):
    template = (Path(definition.__file__).parents[1] / "guard/shims/shim.sh").read_text()
    function = re.search(r"^_idemrun_may_match\(\) \{.*?^\}", template, re.M | re.S)[0]
    words = ["a", "b", "x", "-v", "-p", "--u", "--u=a", "--", "-"]
    calls = [call for size in range(5) for call in itertools.product(words, repeat=size)]
    loop = 'while read -r call; do _idemrun_may_match "a b " $call; echo $?; done'
    answers = box.sh(f"{function}\n{loop}", input="".join(" ".join(c) + "\n" for c in calls))
    spellings = {"-v": command_line.Declared("-v", False), "-p": command_line.Declared("-p", True)}
    judged = zip(calls, answers.expect(0).stdout.split(), strict=True)
    caught = [answer for call, answer in judged if command_line.parse(call, ["a", "b"], spellings)]
    assert set(caught) == {"0"}


def test_declared_options_count_by_meaning(box):
    text = rule("options:", "  - -t, --title TEXT", "  - -d --draft")
    same = ["create -d -t x", "create --title=x --draft", "-dtx create", "create -dt=x"]
    other = ["create -t x", "create -d -t y", "create -d -t x z", "create -d -- -t x"]
    assert actions(box, text, *same, *other) == [1, 1, 1, 1, 2, 3, 4, 5]


def test_different_subcommands_of_one_rule_are_different_actions(box):
    text = rule(match="[tickets close, tickets reopen]")
    assert actions(box, text, "close 5", "reopen 5", "close 5") == [1, 2, 1]


def test_when_and_unless(box):
    text = rule("options: -m VALUE", "when: [-m, operand]", "unless: -n", "identity: echo same")
    caught = ["create x", "create -m ''", "create -m --help", "create x --dry-run=false"]
    passed = ["create", "create x -n", "create x --help", "create x --dry-run=client"]
    assert actions(box, text, *caught, *passed) == [1, 1, 1, 1, 2, 3, 4, 5]


def test_no_check_with(box):
    text = rule("check: 'true'", "no-check-with: --blind")
    assert actions(box, text, "create", "create --blind", "create --blind") == [1, 1]
    assert box.lines() == ["call create --blind"]


@pytest.mark.parametrize("files", ["--file", "--file as --text"])
def test_files_count_by_their_bytes_and_still_reach_the_program(box, files):
    need("bash")
    box.script("tickets", 'cat "$3" >> "$TARGET"')
    text = """
        echo one > a; tickets create --file a
        echo two > a; tickets create --file a
        echo one > b; tickets create --file b
        echo three | tickets create --file -
        tickets create --file <(echo four)
        mkfifo fifo; echo four > fifo & tickets create --file fifo
    """
    Guard(box, rule(f"files: {files}")).run(text, "bash").expect(0)
    assert box.lines() == ["one", "two", "three", "four"]


def test_a_file_that_is_named_within_a_value_counts_by_its_bytes(box):
    need("bash")
    box.script("tickets", 'name=${3#*@}; cat "${name%%[#;]*}" >> "$TARGET"')
    text = """
        for value in @a 'a#alt' 'x=@a;type=t'; do
            for word in one two one; do echo $word > a; tickets create -d "$value"; done
        done
        echo one > b; tickets create -d @b; echo two | tickets create -d @-
        echo three | tickets create -d @-; tickets create -d <(echo four)'#alt'
    """
    Guard(box, rule("files: -d")).run(text, "bash").expect(0)
    assert box.lines() == [*["one", "two"] * 3, "three", "four"]


def test_input_and_filter(box):
    box.script("tickets", 'cat >> "$TARGET"')
    guard = Guard(box, rule('input: ["-", notes]', "filter: cut -d' ' -f1"))
    text = """
        echo v1 > notes; for line in 'a 1' 'a 2' 'b 3'; do echo $line | tickets create; done
        echo v2 > notes; echo a 4 | tickets create
    """
    guard.run(text).expect(0)
    assert box.lines() == ["a 1", "b 3", "a 4"]


def test_variables_are_text_and_stay_out_of_the_environment(box):
    box.script("tickets", "env | grep -e ^opt_ -e ^arg1 -e ^identity")
    show = """printf '[%s]' "$opt_due_by" "$opt_d" "$opt_x" "$arg1" "$arg2" "$identity" "$@" """
    fields = ("options: [--due-by VALUE, -d, -x]", "identity: echo id")
    guard = Guard(box, rule(*fields, f'check: {show} >> "$TARGET"; false'))
    assert guard.run("tickets create --due-by '$(b) *' -d \"'\"").stdout == ""
    assert box.lines() == ["[$(b) *][1][]['][][id][create][--due-by][$(b) *][-d][']"]


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        (["identity: echo part; echo why >&2; exit 3"], "status 3\n  its stderr: why"),
        (["identity: (echo part; exit 4) | cat"], "its identity failed with status 4"),
        (["identity: echo ' '"], "its identity printed nothing"),
        (["identity: sleep 600", "check: 'false'", "check-timeout: 50ms"], "did not finish"),
        (["input: '-'", "filter: exit 5"], "its filter failed with status 5"),
        (["input: missing"], "cannot read --input missing"),
        (["files: --gone as --text"], "cannot read --gone missing"),
        (["files: --nul as --text", "identity: echo $opt_text"], "NUL byte"),
        (["files: --huge as --text", "identity: echo $opt_text"], "Argument list too long"),
    ],
)
def test_a_call_whose_content_is_unknown_is_refused(box, fields, said):
    tickets(box)
    (box.work / "nul").write_bytes(b"a\0b")
    (box.work / "huge").write_bytes(b"x" * (4 << 20))
    call = "tickets create --gone missing --nul nul --huge huge"
    refused = Guard(box, rule(*fields)).run(call).expect(125)
    assert refused.stderr.startswith("idemrun: tickets, rule open: ")
    assert said in refused.stderr
    assert box.effects() == 0
    assert not box.ledger.exists()


def test_long_options_are_fields(box):
    tickets(box, then='exit "$2"')
    guard = Guard(box, rule("no-effect-on: [6, 7]", "quiet: yes", "note: why", "per: month"))
    for status in (6, 6, 0):
        guard.run(f"tickets create {status}").expect(status)
    assert guard.run("tickets create 0") == (0, b"3\n", "")
    assert {box.record(name)["note"] for name in guard.recorded()} == {"why"}
    assert all(re.search(r"-\d{4}-\d\d$", name) for name in guard.recorded())


@pytest.mark.parametrize(
    ("fields", "content"),
    [
        ([], "a7:tickets,a6:create,a2:-t,a1:x,a2:-F,a1:f,"),
        (["identity: printf 'a\\nb\\n\\n'"], "a\nb"),
        (["identity: echo a", "input: '-'"], f"a1:a,i{digest('in')},"),
        (
            ["options: -t --title X", "files: -F"],
            f"a7:tickets,a9:--title=x,a3:-F=,a6:create,i{digest('file')},",
        ),
        (["files: -F as --body"], "a7:tickets,a11:--body=file,a6:create,a2:-t,a1:x,"),
    ],
)
def test_keys_are_frozen(box, fields, content):
    tickets(box)
    (box.work / "f").write_text("file")
    guard = Guard(box, rule(*fields))
    guard.run("tickets create -t x -F f", input="in").expect(0)
    assert guard.recorded() == [key("open", content)]


def amend(*fields):
    return "\n    ".join(["rules:\n  - name: gh-pr-create", *fields]) + "\n"


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        ("# nothing\n", 1, "is empty"),
        ("- name: open\n", 1, "a rules file is `rules:`"),
        ("rule: []\n", 1, "did you mean 'rules'"),
        ("rules:\n  name: open\n", 2, "must be a list"),
        ("rules:\n  - match: tickets\n", 2, "needs a name"),
        ("rules:\n  - name: two words\n", 2, "must be 1 to 60"),
        ("rules:\n  - name: gh-pr-craete\n", 2, "the built-in rule 'gh-pr-create'"),
        (rule() + "  - {name: open, match: other}\n", 4, "given to two rules"),
        (rule(match="[]"), 2, "needs a match"),
        (rule(match="/usr/bin/tickets"), 3, "not a path"),
        (rule(match="curl -X POST"), 3, "not the option -X"),
        (rule(match="tickets create, tickets new"), 3, "use a list"),
        (rule(match="tickets *"), 3, "plain words"),
        (rule("chek: ls"), 4, "did you mean 'check'"),
        (rule("key: k"), 4, "unknown field 'key'"),
        (rule("check: [ -e x ]"), 4, "quote it"),
        (rule("check: echo 'a"), 4, "check is not valid shell"),
        (rule("identity: ''"), 4, "blank"),
        (rule("options: --title X", "identity: echo $opt_titel"), 5, "did you mean $opt_title"),
        (rule("note: a", "any-output: true"), 5, "any-output needs check"),
        (rule("creates: out"), 4, "relative path"),
        (rule("filter: cat"), 4, "filter needs input"),
        (rule("wait: soon"), 4, "wait soon"),
        (rule("options:", "  - -t X", "  - title"), 6, "is not like"),
        (rule("options: [-t X, -t]"), 4, "declared twice"),
        (rule("options: --draft --title X"), 4, "an entry of its own"),
        (rule("options: -f", "files: -f"), 5, "without a value"),
        (rule("unless: -n -q"), 4, "is not one option"),
        (rule("once: yes", "per: day"), 4, "cannot go with per"),
        (rule("tool: post"), 3, "match is for a program"),
        (rule("formerly: {check: ls}"), 4, "unknown field 'check' in formerly"),
        (rule("enabled: perhaps"), 4, "true or false"),
        (rule("drop: check"), 4, "has no match"),
        (amend("drop: chek"), 3, "no field 'chek'"),
        (amend("identity: echo x"), 3, "drop: check"),
        (amend("options: [--head X]"), 2, "$opt_repo"),
        (amend("contains: x"), 3, "cannot be given together"),
        (rule("note: 'open"), 5, "not valid YAML"),
    ],
)
def test_a_mistake_is_reported_with_its_line_before_the_program_starts(box, text, line, said):
    guard = Guard(box, text)
    refused = guard.run(box.EFFECT).expect(125)
    assert refused.stderr.startswith(f"idemrun: {guard.file}:{line}: ")
    assert said in refused.stderr
    assert (box.effects(), list(box.tmp.iterdir())) == (0, [])


def test_a_new_check_is_not_read_as_the_built_in_one_was(box):
    (amended, *_) = rulebook.load(str(Guard(box, amend("check: test -e made")).file))
    assert set(amended.rule.values.names()) == {"identity", "check", "prompts", "wait"}


def test_list(box):
    tickets(box)
    text = rule("check: ls") + "  - {name: mail, enabled: no}\n  - {name: sendmail, match: msmtp}\n"
    file = Guard(box, text).file
    listed = box.run("guard", "--list", "--rules", file, env={"PATH": box.root / "bin"}).expect(0)
    rows = [line.split("\t") for line in listed.stdout.splitlines()]
    assert rows[:2] == [
        ["open", "tickets create", "check", f"{file}:2", "-"],
        ["sendmail", "msmtp", "operator", f"{file}:6", "no msmtp is on PATH"],
    ]
    assert [(row[0][:3], row[3]) for row in rows[2:]] == [("gh-", "built in")] * 6


def test_the_built_in_rules_are_valid_as_a_users_file(box):
    listed = box.run("guard", "--list", "--rules", rulebook.BUILT_IN).expect(0)
    assert listed.stdout.count(rulebook.BUILT_IN) == len(rulebook.for_guard(None))


def test_the_manual_names_every_field_and_built_in_rule():
    page = (Path(__file__).parents[2] / "man" / "idemrun-rules.7.md").read_text()
    names = [*definition.FIELDS, *(entry.rule.name for entry in rulebook.load(None))]
    assert [name for name in names if f"`{name}`" not in page] == []


def test_the_manuals_rule_for_tickets(box):
    make_checkout(box)
    box.script(
        "tickets",
        """case $1 in
            list) sed -n "/ on $4$/p" "$TARGET" ;;
            *) echo "$2 on $(git branch --show-current)" | tee -a "$TARGET" ;;
        esac""",
    )
    guard = Guard(box, *PAGE["WRITING RULES"])
    guard.run("tickets create first; tickets new reworded").expect(0)
    shutil.rmtree(box.ledger)
    assert guard.run("tickets create again").expect(0).stdout == "first on main\n"
    git(box, "switch", "-q", "-c", "other")
    guard.run("tickets create second").expect(0)
    assert box.lines() == ["first on main", "second on other"]


def test_the_manuals_rule_for_notes(box):
    box.script(
        "tickets",
        """case $1$3 in
            notes) sed -n "s/^$2 //p" "$TARGET" ;;
            note-m) echo "$2 $4" >> "$TARGET" ;;
            note-F) echo "$2 $(cat "$4")" >> "$TARGET" ;;
        esac""",
    )
    guard = Guard(box, *PAGE["Options and variables"])
    text = """
        tickets note 7 -n -m one; tickets note 7 -m one; echo one | tickets note 7 -F -
        tickets note 8 -m one; echo two > f; tickets note 7 -F f
    """
    for _ in range(2):
        guard.run(text).expect(0)
        shutil.rmtree(box.ledger)
    assert box.lines() == ["7 one", "8 one", "7 two"]

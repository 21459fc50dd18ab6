"""Tab, pressed in real shells. What counts is the arguments that idemrun then receives."""

import shutil
import sys

import pytest

from idemrun.cli.parse.command_table import COMMANDS

from support.sandbox import quote
from support.shells import INSTALLED, ROOT, SHELLS, Shell, share_from_checkout

pytestmark = pytest.mark.thorough

LEFT = "\x02"  # Ctrl-B

# By what is typed before the Tab.
ODD_KEYS = {
    "two": "two words",
    "it": "it's",
    "ends": "ends with '",
    "say": 'say "hi"',
    "sub": "sub $(touch ran) `touch ran` (touch ran)",
    "var": "var $HOME !! \\n",
    "glob": "glob * ? [a] {b,c} ~ #",
    "pipe": "pipe | a; b & c > ran",
    "caf": "café ☕",
    "deploy:prod=e": "deploy:prod=eu@2",
    "to@e": "to@example.invalid",
}


@pytest.fixture(params=SHELLS)
def kind(request):
    return request.param


@pytest.fixture
def start(box, kind):
    started = []

    def start(setup=""):
        started.append(Shell(box, kind, share_from_checkout(box), setup))
        return started[-1]

    yield start
    for shell in started:
        shell.close()


def record(box, *keys, ledger=None):
    for key in keys:
        box.run("--ledger", ledger or box.ledger, f"--key={key}", "--", "true").expect(0)


def test_the_scripts_match_the_table_of_commands(box):
    copy = shutil.copytree(ROOT / "completions", box.root / "completions")
    for name in INSTALLED:  # so that a build that did nothing would not pass
        text = (copy / name).read_text()
        (copy / name).write_text(text.replace("# generated\n", "# generated\nstale\n"))
    box.call(sys.executable, copy / "build.py").expect(0)
    for name in INSTALLED:
        built, committed = ((place / name).read_text() for place in (copy, ROOT / "completions"))
        assert built == committed, "run: python completions/build.py"


def test_commands(start):
    shell = start()
    for name in COMMANDS:
        assert shell.enter(f"{name[:-1]}\t") == [name]
    assert shell.enter("--vers\t") == ["--version"]


def test_every_option_of_every_command(start):
    shell = start()
    for name, command in COMMANDS.items():
        names = [f"--{option.name}" for option in command.options]
        typed, expected = [name], [name]
        for option, full in zip(command.options, names, strict=True):
            if sum(other.startswith(full[:-1]) for other in names) == 1:
                value = ["x"] if option.value else []
                typed += [f"{full[:-1]}\t", *value]
                expected += [full, *value]
        assert shell.enter(" ".join(typed)) == expected


def test_options_belong_to_their_command(start):
    shell = start()
    assert shell.enter("--dry-r\t") == ["--dry-run"]
    assert shell.enter("--note status --dry-r\t") == ["--note", "status", "--dry-run"]
    assert shell.enter("status --dry-r\t") == ["status", "--dry-r"]


def test_choices_files_and_directories(box, start):
    (box.work / "my posts.txt").touch()
    (box.root / "elsewhere").mkdir()
    (box.root / "elsewhere.txt").touch()
    shell = start()
    assert shell.enter("--per we\t") == ["--per", "week"]
    assert shell.enter("--per=mo\t") == ["--per=month"]
    assert shell.enter("guard --once gh-pr-cr\t") == ["guard", "--once", "gh-pr-create"]
    assert shell.enter("batch --from my\t") == ["batch", "--from", "my posts.txt"]
    assert shell.enter("batch my\t") == ["batch", "my posts.txt"]
    assert shell.enter("--input=my\t") == ["--input=my posts.txt"]
    assert shell.enter("--timeout my\t") == ["--timeout", "my"]
    assert shell.enter("show my\t") == ["show", "my"]
    place = shell.enter(f"copy --from {box.root}/else\t")[-1]
    assert place.rstrip("/") == f"{box.root}/elsewhere"


def test_keys(box, start):
    record(box, "welcome-42", "report-monday", "report-friday")
    shell = start()
    for before in ("show", "resolve", "resolve --done", "show --key", "--key", "-k", "run -q -k"):
        assert shell.enter(f"{before} wel\t") == [*before.split(), "welcome-42"]
    assert shell.enter("--key=wel\t") == ["--key=welcome-42"]
    assert shell.enter("show rep\tf\t") == ["show", "report-friday"]
    assert shell.enter("resolve --note wel\t") == ["resolve", "--note", "wel"]


@pytest.mark.parametrize("opening", ["", "'", '"'], ids=["bare", "single", "double"])
def test_a_key_stays_text(box, start, opening):
    record(box, *ODD_KEYS.values())
    shell = start()
    for typed, key in ODD_KEYS.items():
        assert shell.enter(f"show {opening}{typed}\t") == ["show", key]
    assert not list(box.work.iterdir())


@pytest.mark.parametrize("key", ["~", "'quoted'", "#1", "$(touch ran)"])
def test_a_key_that_begins_with_a_special_character(box, kind, start, key):
    record(box, key)
    offered = [] if (kind, key) == ("fish", "~") else [key]  # fish cannot insert it as text
    assert start().enter("show \t") == ["show", *offered]
    assert not list(box.work.iterdir())


def test_a_key_is_completed_past_a_space(box, start):
    record(box, "post one", "post two")
    shell = start()
    for typed in ("po\tt\t", "post\\ t\t", "'post t\t"):
        assert shell.enter(f"show {typed}") == ["show", "post two"]


def test_keys_come_from_the_ledger_on_the_line(box, kind, start):
    other = box.home / "other ledger"
    record(box, "key-of-default")
    record(box, "key-of-other", ledger=other)
    shell = start()
    spellings = (
        f" {quote(other)}",
        f"={quote(other)}",
        " ~/other\\ ledger",
        ' "$HOME/other ledger"',
    )
    for spelling in spellings:
        assert shell.enter(f"show --ledger{spelling} key\t")[-1] == "key-of-other"
    after = f" --ledger {quote(other)}"
    if kind != "fish":  # which hides the rest of the line from a completion
        assert shell.enter(f"show key{after}{LEFT * len(after)}\t")[1] == "key-of-other"
    after = f" -- tool{after}"
    assert shell.enter(f"-k key{after}{LEFT * len(after)}\t")[1] == "key-of-default"


def test_a_tab_runs_no_substitution_in_the_ledger(box, start):
    # Ctrl-U drops the line, which Enter would expand.
    assert start().enter('show --ledger "$(touch ran)" k\t\x15idemrun status') == ["status"]
    assert not list(box.work.iterdir())


def test_the_wrapped_command_completes_as_itself(box, kind, start):
    box.script("frobnicate", ":")
    (box.work / "my posts.txt").touch()
    setup = {
        "zsh": "_frob() { ((CURRENT == 2)) && compadd -- --keyring }; compdef _frob frobnicate",
        "fish": "complete -c frobnicate -n 'test (count (commandline -opc)) = 1' -l keyring",
    }.get(
        kind,
        "_frob() { [[ $COMP_CWORD$3 == 1frobnicate && $COMP_LINE != *idemrun* ]] &&\n"
        "COMPREPLY=(--keyring); }; complete -F _frob frobnicate; complete -W 'north' steer",
    )
    shell = start(setup)
    for before in ("-k a:b", "batch -k 'x-{item}' a", "guard --task t"):
        got = shell.enter(f"{before} -- frobni\t--ke\t")
        assert got[-3:] == ["--", "frobnicate", "--keyring"]
    assert shell.enter("-k k -- cat my\t")[-2:] == ["cat", "my posts.txt"]
    assert shell.enter("-k k -- frobnicate x --dry-r\t")[-1] == "--dry-r"
    if kind.startswith("bash"):
        assert shell.enter("-k k -- steer no\t")[-1] == "north"


def test_bash_without_what_came_after_version_3(box):
    record(box, "it's $(true)")
    (box.work / "my posts.txt").touch()
    share = share_from_checkout(box)
    setup = f"enable -n compopt; BASH_COMPAT=3.2; . {quote(share / INSTALLED['idemrun.bash'])}"
    shell = Shell(box, "bash", share, setup)
    assert shell.enter("sho\tit\t") == ["show", "it's $(true)"]
    assert shell.enter("batch --fro\tmy\t") == ["batch", "--from", "my posts.txt"]
    assert shell.enter("-k k -- cat my\t")[-1] == "my posts.txt"
    shell.close()


def test_the_key_list_has_every_state_and_passes_over_damage(box):
    record(box, "done", "two words", "damaged key")
    box.run("-k", "in doubt", "--", "false").expect(1)
    next(box.ledger.glob("damaged-key@*")).write_text("[")
    box.path("damaged").write_text("[")
    box.path("by-hand").write_text("remoteId: 7\n")
    box.path("forged@0").write_text('key: "a\\nb\\e[2J"\nremoteId: 7\n')
    listed = box.run("__keys").expect(0).stdout.splitlines()
    assert listed == ["by-hand", "damaged", "done", "in doubt", "two words"]


@pytest.mark.parametrize("place", ["", "relative", "git+origin", "{root}/no", "{root}/target"])
def test_the_key_list_is_silent_where_there_is_no_local_ledger(box, place):
    record(box, "key-of-default")
    assert box.run("__keys", place.format(root=box.root)) == (0, b"", "")
    assert not (box.root / "no").exists()


def test_the_key_list_does_not_import_typer_or_rich(box):
    record(box, "two words")
    result = box.run("__keys", env={"PYTHONPROFILEIMPORTTIME": "1"}).expect(0)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "idemrun.ledger" in imported
    assert not imported & {"typer", "rich"}

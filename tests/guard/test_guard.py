"""guard as a process: what passes through it, and what its shims catch."""

import os
import signal
import sys

import pytest

from support.git import git, make_checkout
from support.guarded import Guard, tickets
from support.programs import need
from support.sandbox import quote
from support.terminal import Terminal

RULES = """
    rules:
      - name: open
        match: tickets create
"""


@pytest.fixture
def guard(box):
    tickets(box)
    return Guard(box, RULES)


def test_a_matching_call_happens_once_and_is_replayed(box, guard):
    text = "tickets create a; tickets create b; tickets list; tickets create a"
    assert guard.run(text).expect(0).stdout.split() == ["1", "2", "3", "1"]
    assert guard.run(text).expect(0).stdout.split() == ["1", "2", "4", "1"]
    assert Guard(box, RULES, task="other").run("tickets create a").stdout == "5\n"


def test_the_program_itself_and_any_descendant_are_guarded(box, guard):
    python = "import subprocess; subprocess.run(['tickets', 'create', 'a'], check=True)"
    box.call(*guard.line, "--", "tickets", "create", "a").expect(0)
    box.call(*guard.line, "--", sys.executable, "-c", python).expect(0)
    guard.run('echo a | xargs tickets create; env -i PATH="$PATH" tickets create a').expect(0)
    assert box.effects() == 1


def test_a_call_that_passes_is_as_without_the_guard(box, guard):
    reads = (
        'printf "[%s]" "$@"; cat; cat <&3; env | grep -Ev "^(PATH|BASH_ENV|ZDOTDIR)=" | sort; umask'
    )
    box.script("tickets", f"{reads}; echo err >&2; exit 7")
    text = "echo three > f; tickets list '' 'a  b' '*' \"$(printf '\\377')\" --create 3< f"
    options = {"input": b"\0in\n", "env": {"IDEMRUN_GUARD": "t", "LANG": None}}
    assert guard.run(text, **options).expect(7) == box.call("sh", "-ec", text, **options)
    assert not box.ledger.exists()


@pytest.mark.parametrize("call", ["list", "create --help"])
def test_a_call_that_passes_keeps_its_pid_and_dies_of_its_signals(box, guard, call):
    box.script("tickets", "echo $$; kill -HUP $$; kill -PIPE $$")

    def ignore_hangups():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)

    process = box.spawn(*guard.line, "--", "tickets", *call.split(), preexec_fn=ignore_hangups)
    assert process.finish() == (-signal.SIGPIPE, b"%d\n" % process.pid, "")


def test_calls_that_match_no_rule_start_no_other_process(box, guard):
    strace = need("strace")
    box.script("tickets", ":")
    calls = ["", "list", "list create", "list --label create", "-v list x create", "created"]
    calls = "; ".join(f"tickets {call}" for call in calls)
    log = box.root / "trace"
    traced = (strace, "-fqq", "-e", "trace=execve", "-e", "signal=none", "-o", log)
    box.call(*guard.line, "--", *traced, "/bin/sh", "-c", calls).expect(0)
    started = [line.split('"')[1] for line in log.read_text().splitlines() if '"' in line]
    assert [os.path.basename(path) for path in started] == ["sh"] + ["tickets"] * 12


def test_the_terminal_and_ctrl_c(box, guard):
    count = "import signal as s; s.pthread_sigmask(s.SIG_BLOCK, {2, 15}); print('ready')\n"
    count += "while s.sigwait({2, 15}) == 2: print('interrupted')"
    asks = 'test -t 0 && test -t 1 && read -r name < /dev/tty && echo "hello $name"'
    box.script("tickets", f"{asks}; exec {quote(sys.executable)} -c {quote(count)}")
    terminal = Terminal(box, *guard.line, "--", "tickets", "list")
    terminal.send("you\n")
    terminal.expect("hello you")
    terminal.expect("ready")
    terminal.send("\x03")
    terminal.expect("interrupted")
    terminal.process.terminate()
    assert terminal.finish() == 0
    assert terminal.raw.count(b"interrupted") == 1


def test_a_guarded_call_keeps_its_stdin_status_and_signal(box, guard):
    box.script("tickets", 'cat; eval "$2"')
    assert guard.run("tickets create 'exit 3'", input="in").expect(3).stdout == "in"
    guard.run("tickets create 'exit 3'").expect(122)
    guard.run("exec tickets create 'kill $$'").expect(-signal.SIGTERM)


def test_a_missing_program_does_not_appear_to_be_installed(box):
    guard = Guard(box, RULES)
    result = box.call(
        *guard.line, "--", "/bin/sh", "-c", "command -v tickets gh mail", env={"PATH": box.work}
    )
    assert result.stdout == ""
    assert result.stderr.endswith(":2: warning: no tickets is on PATH, so it is not guarded\n")


def test_nested_guards_take_a_call_once(box, guard):
    outer = Guard(box, RULES + "      - {name: close, match: tickets close}\n", task="outer")
    calls = "tickets create a; tickets close a; tickets close a --help; tickets list"
    for _ in range(2):
        box.call(*outer.line, "--", *guard.command(calls)).expect(0)
    passed = ["call close a --help", "call list"]
    assert box.lines() == ["call create a", "call close a", *passed, *passed]
    assert [key.rpartition("-")[0] for key in guard.recorded()] == ["outer-close", "t-open"]


def test_a_rules_own_check_and_identity_are_not_intercepted(box):
    tickets(box)
    rules = """
        rules:
          - name: any
            match: tickets
            identity: tickets whoami > /dev/null && echo "$@"
            check: tickets list > /dev/null; false
    """
    inner = Guard(box, rules)
    box.call(*Guard(box, rules, "outer").line, "--", *inner.command("tickets create")).expect(0)
    assert box.lines() == ["call whoami", "call list", "call create"]
    assert len(inner.recorded()) == 1


@pytest.mark.parametrize(
    "setup",
    [
        'PATH="$PATH:$PATH"',
        'PATH="${PATH%%:*}/:$PATH"',
        'PATH="$PWD/wrapper:$PATH"',
        'found=$(command -v tickets); PATH=/usr/bin:/bin; tickets() { "$found" "$@"; }',
    ],
)
def test_a_changed_path_neither_loops_nor_loses_the_program(box, guard, setup):
    wrapper = box.work / "wrapper" / "tickets"
    wrapper.parent.mkdir()
    wrapper.write_text('#!/bin/sh\nnext=${PATH#*:}; exec "${next%%:*}/tickets" "$@"\n')
    wrapper.chmod(0o755)
    guard.run(f"{setup}; tickets list; tickets create a; tickets create a").expect(0)
    assert box.lines() == ["call list", "call create a"]


def test_the_callers_python_settings_and_directory_shadow_nothing(box, guard):
    poison = "for m in idemrun select sitecustomize; do echo 'raise SystemExit(9)' > $m.py; done"
    text = f"{poison}; PYTHONPATH=$PWD PYTHONHOME=/nowhere tickets create a; tickets create a"
    box.call(sys.executable, "-m", "idemrun", *guard.command(text)[1:]).expect(0)
    assert box.effects() == 1


def test_the_ledger_and_the_rules_are_fixed_at_the_start(box, guard):
    moved = "cd /; HOME=$TMPDIR XDG_STATE_HOME=$TMPDIR IDEMRUN_LEDGER=$TMPDIR/other"
    text = f"tickets create a; rm {quote(guard.file)}; {moved} tickets create a"
    guard.run(text, env={"IDEMRUN_LEDGER": None}).expect(0)
    assert box.effects() == 1


def test_a_git_ledger_stays_the_same_in_another_checkout(box):
    origin = make_checkout(box)
    tickets(box)
    guard = Guard(box, RULES + "      - {name: push, match: git push}\n")
    elsewhere = f"git init -q other; cd other; git config url./nowhere.insteadOf file://{origin}"
    text = f"tickets create a; {elsewhere}; tickets create a"
    assert guard.run(text, env={"IDEMRUN_LEDGER": "git+origin"}).expect(0).stdout == "1\n1\n"
    assert box.effects() == 1
    refs = git(box, "-C", origin, "for-each-ref", "refs/idemrun")
    assert "t-open-" in refs
    assert "t-push-" not in refs


def test_awkward_names_stay_text(box):
    tickets(box)
    odd = box.root / "a b'$(touch ran)[*]@MATCHES@\n"
    odd.mkdir()
    guard = Guard(box, RULES)
    guard.line[3] = 'it\'s "$(touch ran)" é'
    env = {"TMPDIR": odd, "HOME": odd, "IDEMRUN_LEDGER": odd / "ledger"}
    guard.run("tickets create a; bash -lc 'tickets create a'; tickets list", env=env).expect(0)
    assert box.effects() == 2
    assert not (box.work / "ran").exists()


@pytest.mark.parametrize("shell", ["bash --posix", "dash", "zsh --emulate sh"])
def test_shims_work_in_any_sh(box, guard, shell):
    need(shell.split()[0])
    calls = ("list", "-v x create a", "-v x create a")
    guard.run("; ".join(f'{shell} -eu "$(command -v tickets)" {call}' for call in calls)).expect(0)
    assert box.lines() == ["call list", "call -v x create a"]


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        (["--", "true"], 125, "no task"),
        (["--task", " ", "--", "true"], 125, "the task is blank"),
        (["--task", "x" * 1000, "--", "true"], 125, "the limit is 900"),
        (["--task", "t"], 125, "no program"),
        (["--task", "t", "--", ""], 125, "name is empty"),
        (["--task", "t", "true"], 125, "-- is missing"),
        (["--list", "--", "true"], 125, "--list runs nothing"),
        (["--task", "t", "--ledger", "here", "--", "true"], 125, "relative path"),
        (["--task", "t", "--rules", "none.yaml", "--", "true"], 125, "cannot read"),
        (["--task", "t", "--once", "gh-pr-craete", "--", "true"], 125, "mean gh-pr-create?"),
        (["--task", "t", "--once", "url", "--", "true"], 125, "give --url too"),
        (["--task", "t", "--url", "", "--", "true"], 125, "blank"),
        (["--task", "t", "--", "no-such-program"], 127, "was not found"),
        (["--task", "t", "--", "/dev/null"], 126, "could not be started"),
    ],
)
def test_refusals(box, arguments, status, said):
    assert said in box.run("guard", *arguments).expect(status).stderr


def test_the_task_from_the_environment_and_a_script_with_no_first_line(box):
    box.script("plain", "").write_text('echo "$IDEMRUN_GUARD" "$@"\n')
    result = box.run("guard", "--", "plain", "a b", env={"IDEMRUN_TASK": "nightly"})
    assert result.expect(0).stdout == "nightly a b\n"

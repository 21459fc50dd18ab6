"""Where the shims are kept, and how they stay first on PATH."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.guarded import Guard, tickets
from support.ledgers import TOKEN, GitHttp
from support.programs import need
from support.sandbox import is_gone, until

RULES = "rules: [{name: open, match: tickets create, check: tickets list | grep -q never}]"
CALLS = "tickets create a; tickets create a"


@pytest.fixture
def guard(box):
    box.script("tickets", '[ "$1" = list ] || echo "call $*" >> "$TARGET"')
    return Guard(box, RULES)


def shims(guard, **options):
    return Path(guard.run('echo "${PATH%%:*}"', **options).expect(0).stdout.strip()).parent


def test_a_descendant_that_hides_and_outlives_the_program_is_still_guarded(box, guard):
    gate = box.gate()
    late = ["sh", "-c", f"read -r PATH < path; export PATH; {gate.shell}; {CALLS}"]
    python = f"""if True:
        import os, subprocess
        print(os.environ["PATH"], file=open("path", "w"), flush=True)
        subprocess.Popen({late!r}, env={{"TARGET": os.environ["TARGET"]}})
    """
    process = box.spawn(*guard.line, "--", sys.executable, "-c", python)
    pid = gate.wait()
    assert process.wait() == 0
    box.ledger.mkdir()
    box.run("prune", "--older-than", "0s", "--apply").expect(0)
    gate.open()
    until(lambda: is_gone(pid))
    assert box.effects() == 1


def test_a_restart_finds_the_same_shims_and_mends_them(box, guard):
    root = shims(guard)
    (root / "bin/tickets").unlink()
    (root / "rules.yaml").write_text("")
    guard.run(CALLS).expect(0)
    assert (box.effects(), list(root.parent.iterdir())) == (1, [root])
    assert shims(Guard(box, RULES, "other")) != root


def test_only_shims_from_before_the_boot_are_swept(box, guard):
    gate = box.gate()
    old, recent, in_use = (shims(Guard(box, RULES, task)) for task in ("old", "recent", "t"))
    guard.start(gate.shell)
    gate.wait()
    for root in (old, in_use):
        os.utime(root, (0, 0))
    box.ledger.mkdir()
    for apply in ([], ["--apply"]):
        assert str(old) in box.run("prune", "--older-than", "1d", *apply).expect(0).stdout
        assert old.exists() != bool(apply)
    assert set(old.parent.iterdir()) == {recent, in_use}


def test_a_ledgers_password_stays_off_the_disk(box, guard):
    ledger = GitHttp(box)
    try:
        url = ledger.place.replace("://", f"://x-access-token:{TOKEN}@")
        outside = {"cwd": box.tmp, "env": {"IDEMRUN_LEDGER": None}}
        guard.line += ["--ledger", url]
        guard.run(CALLS, **outside).expect(0)
        files = [path for path in shims(guard, **outside).rglob("*") if path.is_file()]
    finally:
        ledger.close()
    assert box.effects() == 1
    assert [path.name for path in files if b"git+http" in path.read_bytes()] == ["entry.py"]
    assert not [path for path in files if TOKEN.encode() in path.read_bytes()]


def test_a_place_that_path_cannot_name_is_passed_over(box, guard):
    (odd := box.root / "a:b").mkdir()
    for env in ({"TMPDIR": odd}, {"HOME": odd}):
        guard.run(CALLS, env=env).expect(0)
    assert "set TMPDIR" in guard.run(CALLS, env={"TMPDIR": odd, "HOME": odd}).expect(125).stderr
    assert box.effects() == 1


def test_a_place_that_cannot_run_shims_is_refused(box, guard):
    mount = ["mount", "-t", "tmpfs", "-o", "noexec", "tmpfs", box.tmp]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("a tmpfs cannot be mounted here")
    try:
        assert "noexec" in guard.run(CALLS, env={"HOME": box.tmp}).expect(125).stderr
    finally:
        subprocess.run(["umount", "--lazy", box.tmp], check=True)
    assert box.effects() == 0


BASH = [".bash_profile", "env of mine"]
ZSH = [".zshenv", "zsh/.zprofile", "zsh/.zshrc", "zsh/.zlogin"]


@pytest.mark.parametrize(
    ("shell", "read", "nested"),
    [
        ("bash -lc", BASH, True),
        ("bash -euc", BASH[1:], False),
        ("zsh -euc", ZSH[:1], False),
        ("zsh -lc", [*ZSH[:2], ZSH[3]], False),
        ("zsh -lic", ZSH, True),
    ],
)
def test_start_up_files_are_read_and_cannot_lose_the_shims(box, guard, shell, read, nested):
    need(shell.split()[0])
    (box.home / "zsh").mkdir()
    for name in (*BASH, *ZSH):
        moves = 'ZDOTDIR="$HOME/zsh"' * (name == ".zshenv")
        text = f"echo '{name}' >&3; PATH={box.root}/bin:/usr/bin:/bin; {moves}\n"
        (box.home / name).write_text(text)
    outer = Guard(box, "rules: [{name: close, match: tickets close}]", "outer").line
    line = [*(*outer, "--") * nested, *guard.line, "--", *shell.split()]
    calls = f"exec 3> /dev/null; {CALLS}" + "; tickets close; tickets close" * nested
    env = {"BASH_ENV": "$HOME/env of mine", "HOME": box.home}
    result = box.call("sh", "-c", '"$@" 3>&1', "sh", *line, calls, env=env).expect(0)
    assert result.stdout.splitlines() == read
    assert box.lines() == ["call create a", *["call close"] * nested]


@pytest.mark.parametrize("shell", ["zsh", "bash"])
def test_a_wrapper_before_the_shim_is_called_once(box, guard, shell):
    guard = Guard(box, "rules: [{name: open, match: tickets create}]")
    (box.home / ".zshenv").write_text("PATH=$PATH:/more\n")
    wrapper = f'#!{need(shell)}\n[ -z "$SEEN" ] || exit 9\nSEEN=1 exec "$SHIM" "$@"\n'
    (box.work / "tickets").write_text(wrapper)
    (box.work / "tickets").chmod(0o755)
    text = f'export SHIM="$(command -v tickets)"; PATH=$PWD:$PATH; {CALLS}'
    guard.run(text, env={"BASH_ENV": box.home / ".zshenv"}).expect(0)
    assert box.effects() == 1


@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize("moved", [False, True])
def test_zsh_shows_the_users_directory_and_passes_on_ours(box, guard, moved, nested):
    need("zsh")
    (theirs := box.home / "my zsh é" if moved else box.home).mkdir(exist_ok=True)
    (box.home / ".zshenv").write_text(f"export ZDOTDIR='{theirs}'\n" * moved)
    (theirs / ".zprofile").write_text(f"PATH={box.root}/bin:/usr/bin:/bin\n")
    show = 'echo "${ZDOTDIR:-$HOME}"'
    (box.work / "inner").write_text(f"{show}; {CALLS}")
    outer = (*Guard(box, task="outer").line, "--") * nested
    result = box.call(*outer, *guard.line, "--", "zsh", "-lc", f"{show}; sh -c 'zsh -l inner'")
    assert result.expect(0).stdout.splitlines() == [str(theirs)] * 2
    assert box.effects() == 1


def test_a_login_shell_within_a_guarded_call_sees_no_shims(box):
    tickets(box)
    box.script("outer", f"bash -lc 'PATH=$PATH:{box.root}/bin; tickets create; tickets create'")
    guard = Guard(box, "rules: [{name: a, match: outer}, {name: b, match: tickets}]")
    guard.run("outer; outer").expect(0)
    assert (box.effects(), len(guard.recorded())) == (2, 1)


def test_a_traced_script_shows_only_its_own_lines(guard):
    assert guard.run("bash -xc :").expect(0).stderr == "+ :\n"

"""--tty: a terminal as the command's stdout."""

import sys

import pytest

from support.programs import need
from support.sandbox import IDEMRUN, quote, until
from support.terminal import Terminal


def python(script):
    return ("--", sys.executable, "-Sc", script)


def test_a_python_scripts_lines_arrive_as_it_prints_them(box):
    gate = box.gate()
    script = f"import os; print('first'); os.system({gate.shell!r}); print('id-7')"
    process = box.start("-k", "k", "--tty", *python(script))
    assert process.stdout.readline() == b"first\n"
    gate.open()
    assert process.finish().expect(0).raw == b"id-7\n"
    assert box.record("k")["remoteId"] == "id-7"
    assert box.run("-k", "k", "--tty", *python(script)).expect(0).raw == b"first\nid-7\n"


def test_a_prompt(box):
    script = "import os; name = input('Name? '); print(); print(name, *os.get_terminal_size())"
    terminal = Terminal(box, IDEMRUN, "-k", "k", "--tty", *python(script), columns=91, rows=17)
    terminal.expect("Name? ")
    terminal.send("ann\n")
    assert terminal.finish() == 0
    assert terminal.lines() == ["Name? ann", "", "ann 91 17"]
    assert box.record("k")["remoteId"] == "ann 91 17"


@pytest.mark.parametrize(
    ("printed", "options"),
    [
        (r"made\n\033[1;32mid-7\033[0m\n\033[?25h\033(B", ()),
        (r"\033]8;;https://example.org\033\\id-7\033]8;;\007\n", ()),
        (r"10%%\r\033[Kid-7\n", ()),
        (r'{\033[34m"id"\033[0m: \033[32m"id-7"\033[0m}\n', ("--id-json", "id", "--need-id")),
        (r"as \033[1mid-7\033[m\nbye\n", ("--id-regex", r"as (\S+)$")),
    ],
)
def test_the_id_has_no_colours_and_the_replay_has(box, printed, options):
    line = ("-k", "k", "--tty", *options, "--", "printf", printed)
    direct = box.call("printf", printed).raw
    assert box.run(*line).expect(0).raw == box.run(*line).expect(0).raw == direct
    assert box.record("k")["remoteId"] == "id-7"


def test_every_byte_passes_unchanged_however_quickly_it_ends(box):
    script = "import sys; sys.stdout.buffer.write(bytes(range(256)) * 4000 + b'\\nid-7\\n')"
    line = ("-k", "k", "--tty", "--keep-output", "1M", *python(script))
    for _ in range(2):
        assert box.run(*line).expect(0).raw == bytes(range(256)) * 4000 + b"\nid-7\n"
    assert box.record("k")["remoteId"] == "id-7"


def test_a_daemon_goes_on_printing(box):
    gate, out = box.gate(), box.work / "out"
    script = f"echo id-7; ({gate.shell}; echo later) 2>&- &"
    box.sh(f"idemrun -k k --tty -- sh -c {quote(script)} > out").expect(0)
    gate.open()
    until(lambda: out.read_text() == "id-7\nlater\n")


def test_ctrl_c_reaches_the_command(box):
    terminal = Terminal(box, IDEMRUN, "-k", "k", "--tty", "--", "sh", "-c", "echo ready; read x")
    terminal.expect("ready")
    terminal.send("\x03")
    assert terminal.finish() == -2
    assert box.record("k")["ending"] == "was killed by SIGINT"


def test_no_pager_is_started(box):
    need("git")
    box.script("swallow", "cat > /dev/null")
    script = "git -c core.pager=swallow -c a.b=id-7 -p config a.b; echo id-8 | $MANPAGER"
    ran = box.run("-k", "k", "--tty", "--", "sh", "-c", script, env={"MANPAGER": "swallow"})
    assert ran.expect(0).stdout == "id-7\nid-8\n"

"""The warnings about a psql or an ssh that runs with no witness. No server is needed."""

import pytest


@pytest.mark.parametrize(
    ("arguments", "warns"),
    [
        ("-Xf plain.sql db", True),
        ("db", True),
        ("-c one -c two", True),
        ("-1 -v ON_ERROR_STOP=0 -f plain.sql", True),
        ("-c one", False),
        ("--set ON_ERROR_STOP=on -f plain.sql", False),
        ("-f careful.sql", False),
        ("--list", False),
    ],
)
def test_a_psql_that_would_hide_an_error(box, arguments, warns):
    box.script("psql", ":")
    (box.work / "plain.sql").write_text("-- \\set ON_ERROR_STOP on\nselect 1;\n")
    (box.work / "careful.sql").write_text("-- first\r\n\\set ON_ERROR_STOP on\r\n")
    said = box.run("--key", "k", "--", "psql", *arguments.split()).expect(0).stderr
    assert ("ON_ERROR_STOP" in said) == warns


def test_psqlrc_counts_unless_it_is_skipped_and_a_batch_warns_once(box):
    box.script("psql", ":")
    (box.home / ".psqlrc").write_text("\\set ON_ERROR_STOP\n")
    for option, count in (("-q", 0), ("-X", 1)):
        line = ("batch", "--key", f"k{option}{{item}}", "a", "b", "--", "psql", option, "{item}")
        assert box.run(*line).expect(0).stderr.count("ON_ERROR_STOP") == count


@pytest.mark.parametrize(
    ("program", "ending", "options", "warns"),
    [
        ("ssh", "exit 255", (), True),
        ("ssh", "kill -KILL $PPID", (), True),
        ("psql", "kill -KILL $$", (), True),
        ("psql", "exit 2", ("--settle", "5s"), False),
        ("ssh", "exit 1", (), False),
        ("rsync", "exit 255", (), False),
    ],
)
def test_absent_after_a_cut_off(box, program, ending, options, warns):
    box.script(program, ending)
    line = ("--key", "k", "--check", "false", "--wait", "1m", *options, "--", program, "-c", "x")
    box.run(*line)
    assert ("far end" in box.start(*line).hear("for a late effect")) == warns


def test_mark_applied_is_never_ignored(box):
    plan = box.work / "plan.yaml"
    plan.write_text("steps:\n- key: k\n  run: echo effect >> $TARGET\n")
    box.script("curl", box.EFFECT)
    for line in (
        ("--key", "k", *box.effect()),
        ("--auto", "--key", "k", "--", "curl", "-d", "x", "http://127.0.0.1/"),
        ("batch", "--key", "{item}", "a", *box.effect()),
        ("batch", "--plan", plan),
    ):
        at = line[0] == "batch"
        assert "only for a psql" in box.run(*line[:at], "--mark-applied", *line[at:]).stderr
    assert box.effects() == 0


@pytest.mark.parametrize(
    "address",
    [
        "password=hush host=127.0.0.1 port=1",
        "password = 'two \\' hush' host=127.0.0.1 port=1",
        "postgresql://u:hush@127.0.0.1:1/d",
        "postgresql:///d?password=hush&host=127.0.0.1&port=1",
    ],
)
def test_a_dry_run_does_not_show_a_password(box, address):
    box.script("psql", "exit 2")
    for options in (
        ("--key", "k", "--check", f'psql "{address}"'),
        ("--key", "k", "--auto"),
        ("batch", "--key", "{item}", "a"),
        ("batch", "--key", "{item}", "a", "--json"),
    ):
        shown = box.run(*options, "--dry-run", "--", "psql", address, "-c", "SELECT 1")
        assert "***" in shown.stdout and "127.0.0.1" in shown.stdout
        assert "hush" not in shown.stdout + shown.stderr


def test_a_mended_line_is_not_offered_with_its_password(box):
    said = box.run("--key", "k", "psql", "host=127.0.0.1 password=hush").expect(125).stderr
    assert "hush" not in said

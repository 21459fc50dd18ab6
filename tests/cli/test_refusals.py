"""Bad input: exit 125, the cause named, and the command not run."""

import os

import pytest


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ((), "no key"),
        (("--key", " "), "key is blank"),
        (("--key", "a\nb"), "control character"),
        (("--key", b"\xff"), "not valid UTF-8"),
        (("--key", "k" * 1025), "the limit is 1024"),
        (("--key", "--strict"), "--key needs a value"),
        (("--key",), "--key needs a value"),
        (("-k", "a", "-k", "b"), "given twice"),
        (("-k", "k", "--ledger", ""), "--ledger is empty"),
        (("-k", "k", "--ledger", "ftp://x/y"), "ftp://"),
        (("-k", "k", "--ledger", "/dev/null/ledger"), "Not a directory"),
        (("-k", "k", "--check", " "), "--check: it is blank"),
        (("-k", "k", "--check", "true", "--contains", "\u200b"), "blank"),
        (("-k", "k", "--check", "true", "--contains-file", "none"), "No such file"),
        (("-k", "k", "--check", "# to do"), "only a comment"),
        (("-k", "k", "--check", "true", "--contains", "a $IDEMRUN_KEY"), "never be found"),
        (("-k", "k", "--delay", "3"), "an option of `idemrun batch`"),
        (("-k", "k", "--contains", "x"), "--contains needs --check"),
        (("-k", "k", "--check", "true", "--creates", "/x"), "cannot be given together"),
        (("-k", "k", "--verify"), "--verify needs --check"),
        (("-k", "k", "--timeout", "soon"), "expected a duration"),
        (("-k", "k", "--timeout", "0"), "longer than zero"),
        (("-k", "k", "--keep-output", "5M"), "from 0 to 4M"),
        (("-k", "k", "--no-effect-on", "0"), "from 1 to 255"),
        (("-k", "k", "--skip-exit", "256"), "from 0 to 255"),
        (("-k", "k", "--id-regex", "("), "not a regular expression"),
        (("-k", "k", "--id-json", "a["), "not a JMESPath"),
        (("-k", "k", "--json", "--print-id"), "cannot be given together"),
        (("-k", "k", "--strict=yes"), "takes no value"),
        (("-k", "k", "--per", "year"), "expected one of"),
        (("-k", "k", "--per", "day", "--tz", "Mars/Olympus"), "expected a time zone"),
        (("-k", "k", "--task", "t", "--step", "s"), "cannot be given together"),
        (("--step", "s"), "--step needs --task"),
        (("--task", "t"), "--task needs --step"),
        (("--task", "t", "--step", "s", "--content", "c", "--input", "f"), "given together"),
        (("--task", "t", "--step", "s", "--input", "none"), "No such file"),
    ],
)
def test_usage(box, options, cause):
    refused = box.run(*options, *box.effect(), env={"IDEMRUN_KEY": "ignored"}).expect(125)
    assert refused.stderr.startswith("idemrun: ")
    assert cause in refused.stderr
    assert box.effects() == 0
    assert not box.ledger.exists()


def test_a_relative_ledger_is_refused_with_its_absolute_form(box):
    for refused in (
        box.run("-k", "k", "--ledger", "./state", *box.effect()),
        box.run("-k", "k", *box.effect(), env={"IDEMRUN_LEDGER": "state"}),
    ):
        assert str(box.work / "state") in refused.expect(125).stderr
    assert box.effects() == 0
    assert os.listdir(box.work) == []


def test_an_unwritable_ledger(box, disk):
    disk.make_read_only()
    assert disk.refusal in box.run("-k", "k", *box.effect()).expect(125).stderr
    assert box.effects() == 0


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "it is empty"),
        (b"# only a comment\n", "it is empty"),
        (b'state: "done\n', "not valid YAML"),
        (b"\x00\x00\x00\x00", "not valid YAML"),
        (b"\xff\xfe", "not UTF-8"),
        (b"- a list", "not a list of `name: value` fields"),
        (b"remoteId:\n", "no state and no remoteId"),
        (b"state: finished", "its state 'finished'"),
        (b"version: 2\nstate: cleared", "upgrade idemrun"),
        (b"state: done\nstate: cleared", "given twice"),
        (b"state: failed\nattemptId: ../../x", "attemptId is not valid"),
        (b"remoteId: " + b"[" * 100_000, "nested deeper"),
        (b"remoteId: x\n" + b"#" * 32 * 1024 * 1024, "larger than 32 MiB"),
    ],
    ids=lambda value: value[:20],
)
def test_a_damaged_record_is_never_no_record(box, data, cause):
    box.ledger.mkdir()
    box.path("k").write_bytes(data)
    refused = box.run("-k", "k", *box.CHECK, *box.effect()).expect(125)
    assert cause in refused.stderr
    assert str(box.path("k")) in refused.stderr
    assert box.effects() == 0
    box.run("resolve", "k", "--not-done").expect(125)
    box.sh(refused.pastes[1]).expect(0)
    [aside] = box.ledger.glob("*.damaged-*")
    assert aside.read_bytes() == data
    box.run("-k", "k", *box.effect()).expect(0)
    assert box.effects() == 1


@pytest.mark.parametrize("make", [os.mkdir, os.mkfifo, lambda path: os.symlink("/none", path)])
def test_something_else_in_a_records_place(box, make):
    box.ledger.mkdir()
    make(box.path("k"))
    refused = box.run("-k", "k", *box.effect()).expect(125)
    box.sh(refused.pastes[0]).expect(0)
    box.run("-k", "k", *box.effect()).expect(0)
    assert box.effects() == 0


def test_a_file_that_holds_another_key_is_not_trusted(box):
    box.run("-k", "Post", "--", "true").expect(0)
    box.path("Post").rename(box.path("post"))  # as a disk that ignores case would show it
    assert "holds the key 'Post'" in box.run("-k", "post", *box.effect()).expect(125).stderr
    box.run("resolve", "post", "--not-done", "--force").expect(125)
    assert box.effects() == 0


@pytest.mark.parametrize(
    ("arguments", "mend"),
    [
        (("-k", "k", "ls", "-l", "a b"), "idemrun -k k -- ls -l 'a b'"),
        (("-k", "ls", "ls"), "idemrun -k ls -- ls"),
        (("ls", "-l"), "idemrun --key KEY -- ls -l"),
        (("-k", "k", "--chekc", "x", "--", "true"), "did you mean --check?"),
        (("-key", "k", "--", "true"), "did you mean --key?"),
        (("resolve", "k", "--dnoe"), "did you mean --done?"),
        (("stauts",), "did you mean status?"),
        (("--ledger", "/x", "status"), "status must come first"),
        (("-k", "two", "words", "--", "true"), "quote a value that holds spaces"),
        (("-k", "k"), "no command"),
        (("-k", "k", "--", ""), "name is empty"),
        (("status", "--max-age"), "needs a value"),
        ((), "idemrun --help"),
    ],
)
def test_usual_slips_get_their_mend(box, arguments, mend):
    assert mend in box.run(*arguments).expect(125).stderr


def test_a_command_quoted_as_one_word(box):
    assert "-- sh -c 'echo a b'" in box.run("-k", "k", "--", "echo a b").expect(127).stderr


def test_a_variable_that_no_shell_will_expand(box):
    assert "no shell will expand" in box.run("-k", "a", "--", "echo", "$IDEMRUN_KEY").stderr
    assert box.run("-k", "b", "--", "sh", "-c", "echo $IDEMRUN_KEY").stderr == ""

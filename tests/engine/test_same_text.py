"""With --key, an input text that differs only in line ends or byte order mark has not changed."""

from hashlib import sha256

import pytest

from idemrun.core import keys

from support.sheets import save

LF = "one;\ntwo;\n"
FORMS = {
    "LF": LF,
    "CRLF": LF.replace("\n", "\r\n"),
    "mark": "\ufeff" + LF,
    "mark and CRLF": "\ufeff" + LF.replace("\n", "\r\n"),
    "mixed": "one;\r\ntwo;\n",
    "UTF-16": LF.replace("\n", "\r\n").encode("utf-16"),
}
STRICT = ("--key", "k", "--strict", "--input", "m.sql")


def run(box, content, *options):
    save(box, "m.sql", content)
    return box.run(*STRICT, *options, *box.effect())


@pytest.mark.parametrize("first", ["LF", "mixed", "UTF-16"])
def test_only_a_change_to_the_text_is_a_change(box, first):
    run(box, FORMS[first]).expect(0)
    for content in FORMS.values():
        assert "warning" not in run(box, content).expect(0).stderr
    run(box, "one;\r\ntwo;").expect(125)
    run(box, "one;\r\nthree;\n", "--accept-changes").expect(0)
    run(box, "one;\nthree;\n").expect(0)
    run(box, FORMS[first]).expect(125)
    run(box, LF, "--accept-changes").expect(0)
    run(box, "one;\nthree;\n").expect(125)
    assert box.effects() == 1


def test_the_fingerprint_is_that_of_the_bytes_as_in_every_release(box):
    run(box, FORMS["CRLF"]).expect(0)
    digest = sha256(FORMS["CRLF"].encode()).hexdigest()
    assert box.record("k")["fingerprint"] == keys.fingerprint(box.effect()[1:], [digest])


@pytest.mark.parametrize("then", ["LF", "CRLF", "mark", "mark and CRLF"])
def test_a_record_that_has_only_a_fingerprint(box, then):
    digests = [sha256(text.encode()).hexdigest() for text in (FORMS[then], "b\n")]
    fingerprint = keys.fingerprint(box.effect()[1:], digests)
    box.ledger.mkdir()
    box.path("k").write_text(f"state: done\nfingerprint: {fingerprint}\n")
    save(box, "b.sql", "b\r\n")
    run(box, FORMS["mixed"], "--input", "b.sql").expect(0)
    run(box, "other", "--input", "b.sql").expect(125)
    assert box.effects() == 0


def test_stdin_is_compared_as_text_and_reaches_the_command_as_it_is(box):
    line = ("--key", "k", "--strict", "--input", "-", "--", "cat")
    assert box.run(*line, input=FORMS["mixed"]).expect(0).stdout == FORMS["mixed"]
    box.run(*line, input=LF).expect(0)


@pytest.mark.parametrize("start", [b"\0", b"\x89PNG"])
def test_what_is_not_text_is_compared_by_its_bytes(box, start):
    run(box, start + b"\r\n").expect(0)
    run(box, start + b"\n").expect(125)


def test_a_checkout_with_crlf_goes_on_to_the_new_migration(box):
    line = ("batch", "--key", "prod-{item}", "--input", "{item}", "--strict", "1.sql")
    save(box, "1.sql", LF)
    box.run(*line, *box.effect()).expect(0)
    save(box, "1.sql", FORMS["CRLF"])
    save(box, "2.sql", "three;\r\n")
    assert "warning" not in box.run(*line, "2.sql", *box.effect()).expect(0).stderr
    assert box.effects() == 2


def test_after_doubt_a_check_that_reads_the_file_is_not_believed(box):
    """It would look for the new line ends, and miss the effect."""
    post = ("--", "sh", "-c", 'cat m.sql >> "$TARGET"; exit 1')
    save(box, "m.sql", LF)
    box.run(*STRICT, *post).expect(1)
    save(box, "m.sql", FORMS["CRLF"])
    check = ("--settle", "0", "--check", 'cmp -s m.sql "$TARGET"')
    assert "has changed" in box.run(*STRICT, *check, *post).expect(122).stderr
    assert box.lines() == ["one;", "two;"]


def test_after_doubt_a_check_that_does_not_read_it_is_believed(box):
    save(box, "m.sql", LF)
    command = box.effect(first="[ -e go ] || exit 1")
    box.run(*STRICT, *command).expect(1)
    save(box, "m.sql", FORMS["CRLF"])
    save(box, "go", "")
    box.run(*STRICT, "--settle", "0", *box.CHECK, *command).expect(0)
    assert box.effects() == 1

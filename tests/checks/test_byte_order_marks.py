"""Every text that a user gives us is read as its byte order mark says."""

import pytest

from support.sheets import save

ENCODINGS = pytest.mark.parametrize("encoding", ["utf-16le", "utf-16be", "utf-8"])


def marked(text, encoding):
    return ("\ufeff" + text.replace("\n", "\r\n")).encode(encoding)


@ENCODINGS
def test_a_text_to_find_and_what_is_read_back(box, encoding):
    save(box, "text", data := marked("Zoë's order 12 sent\n", encoding))
    box.run("contains", "--file", "text", input="Zoë's order 12 sent").expect(0)
    box.run("contains", "Zoë's order 12 sent", input=data).expect(0)
    box.run("contains", "Anything else at all", input=data).expect(1)
    box.run("contains", "joined on by cat", input=data + b"joined on by cat\n").expect(0)


@ENCODINGS
def test_a_check_that_prints_an_empty_list_has_found_nothing(box, encoding):
    save(box, "reply", marked("[]\n", encoding))
    box.run("--key", "k", "--check", "cat reply", "--any-output", *box.effect()).expect(0)
    assert box.effects() == 1


@ENCODINGS
def test_a_check_that_prints_an_error_cannot_tell(box, encoding):
    save(box, "reply", marked('{"ok": false, "error": "busy"}\n', encoding))
    check = ("--check", "cat reply; echo slow down >&2", "--any-output")
    assert "slow down" in box.run("--key", "k", *check, *box.effect()).expect(121).stderr
    assert box.effects() == 0


@ENCODINGS
def test_a_plan(box, encoding):
    plan = 'steps:\n  - key: a\n    run: |\n      echo Zoë >> "$TARGET"\n'
    save(box, "plan.yaml", marked(plan, encoding))
    box.run("batch", "--plan", "plan.yaml").expect(0)
    assert box.target.read_bytes() == "Zoë\n".encode()

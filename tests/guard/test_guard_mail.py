"""The built-in rules for mail, with real clients against a loopback server."""

from email.message import EmailMessage
from email.utils import formatdate, make_msgid

import pytest

from idemrun.rules import mail_identity

from support import released
from support.guarded import Guard, digest, key
from support.programs import need
from support.terminal import Terminal

pytest_plugins = ["support.outside"]

TO = "team@example.invalid"


def test_a_mail_is_its_recipients_subject_and_body(box, smtp):
    need("mail")
    text = f"""
        echo one | mail -s Hi {TO}
        echo two | mail -s Hi {TO}
        echo one | mail -s Other {TO}
        echo one | mail -s Hi other@example.invalid
        echo one > body; mail -sHi {TO} < body
    """
    for _ in range(2):
        Guard(box).run(text).expect(0)
    assert smtp.bodies == ["one", "two", "one", "one"]


def test_a_mail_that_is_typed_ends_at_the_first_ctrl_d(box, smtp):
    terminal = Terminal(box, *Guard(box).command(f"sendmail {TO}"))
    terminal.send("Subject: Hi\n\ntyped\n\x04")
    assert terminal.finish() == 0
    assert smtp.bodies == ["typed"]


def composed(text, when):
    message = EmailMessage()
    message["To"], message["Subject"] = TO, "Report"
    message["Date"], message["Message-ID"] = formatdate(when), make_msgid(domain="example.invalid")
    message.set_content(text)
    message.add_alternative(f"<p>{text}</p>", subtype="html")
    message.add_attachment(b"\0\1\2", "application", "octet-stream")
    return message.as_bytes()


def test_a_message_that_is_composed_again_is_the_same_mail(box, smtp):
    texts = ["Date: Monday", "Date: Monday", "Date: Tuesday", " boundary=1", " boundary=2"]
    for when, text in enumerate(texts):
        Guard(box).run("sendmail -oi -t", input=composed(text, when)).expect(0)
    plain = [message.get_body(["plain"]).get_content().rstrip() for message in smtp.messages]
    assert plain == texts[1:]
    assert smtp.messages[0]["Date"].datetime.year == 1970  # the filter is only for the key


def illustrated(name, image=b"image", encoding="quoted-printable"):
    message = EmailMessage()
    message["To"], message["Subject"] = TO, "Report"
    page = f'<p>{"é " * 9}<img src="cid:{name.strip("<>")}"></p>'
    message.set_content(page, subtype="html", cte=encoding)
    message.add_related(image, "image", "png", cid=name)
    return message.as_bytes()


@pytest.mark.parametrize("encoding", ["quoted-printable", "base64"])
def test_a_mail_with_an_inline_image_keeps_its_key(box, smtp, encoding):
    for number, image in enumerate([b"one", b"one", b"two"]):
        name = make_msgid("x" * number, "example.invalid")
        Guard(box).run("sendmail -t", input=illustrated(name, image, encoding)).expect(0)
    images = [list(message.walk())[-1].get_content() for message in smtp.messages]
    assert images == [b"one", b"two"]


def test_only_a_generated_content_id_changes_the_released_key():
    chosen = "logo CompanyLogo LOGO_2024 headerImage1.PNG icon-32x32@mail1.example.org logo@2x.png"
    generated = """ii_lxk3j2a0 part1.06090408.01060107@example.org image001.png@01D9ABCD.5E6F7A80
        f81d4fae-7dec-11d0-a765-00a0c91e6bf6 img-1766745600 qZrTbKxWmPaL 4711@example.org"""
    names = f"{chosen} {generated}".split()
    assert [
        name for name in names if mail_identity.digest(illustrated(f"<{name}>"))
    ] == generated.split()


def test_the_released_keys_of_mail_still_count(box, tmp_path_factory):
    old = Guard(box, program=released.install(tmp_path_factory.mktemp("released")))
    box.script("sendmail", box.EFFECT)
    for name, order in (("<CompanyLogo>", (Guard(box), old)), ("<1234@x>", (old, Guard(box)))):
        for guard in order:
            guard.run("sendmail -t", input=illustrated(name)).expect(0)
    assert box.effects() == 2
    box.script("mail", "exit 1")
    (box.work / "text").write_text("one")
    for call in (f"mail -m text {TO}", f"mail -a text=utf-8 {TO}"):
        old.run(call).expect(1)
        Guard(box).run(call).expect(122)


def test_a_body_from_a_file_counts_by_its_bytes(box):
    box.script("mail", 'cat "$2" >> "$TARGET"')
    Guard(box).run(f"for n in 1 2 1; do echo $n > text; mail -m text {TO}; done").expect(0)
    assert box.lines() == ["1", "2"]


@pytest.mark.parametrize("through", ["PATH", "the shim's own path"])
def test_a_mail_program_that_calls_sendmail_sends_once(box, smtp, through):
    box.script("mail", '{ echo "Subject: $2"; echo; cat; } | "${SENDMAIL:-sendmail}" "$3"')
    found = "" if through == "PATH" else 'export SENDMAIL="$(command -v sendmail)";'
    guard = Guard(box)
    for _ in range(2):
        guard.run(f"{found} echo one | mail -s Hi {TO}").expect(0)
    assert smtp.bodies == ["one"]
    assert len(guard.recorded()) == (1 if through == "PATH" else 2)


def test_an_attachment_counts_by_its_bytes(box):
    box.script("mail", 'cat "$4" >> "$TARGET" || echo "$4" >> "$TARGET"')
    text = f"""
        echo one > a; mail -s Hi -a a {TO}
        echo one > b; mail -s Hi -a b {TO}
        echo two > a; mail -s Hi -a a {TO}
        mail -s Hi -a 'X-Run: 1' {TO}; mail -s Hi -a 'X-Run: 2' {TO}
    """
    Guard(box).run(text).expect(0)
    assert box.lines() == ["one", "two", "X-Run: 1", "X-Run: 2"]


def test_calls_that_send_nothing_pass(box):
    calls = ["sendmail -bp", "sendmail -q30m", f"sendmail -bv {TO}", "mail -H", "mail -f mbox"]
    for name in ("sendmail", "mail"):
        box.script(name, f'echo "{name} $*" >> "$TARGET"')
    Guard(box).run("\n".join(calls * 2)).expect(0)
    assert box.lines() == calls * 2
    assert not box.ledger.exists()


def test_keys_are_frozen(box, smtp):
    need("mail")
    guard = Guard(box)
    message = f"Date: now\r\nTo: {TO}\r\nContent-Type: a/b;\r\n boundary=x\r\n\r\n--x\r\nHi\r\n"
    guard.run(f"sendmail -ti; echo one | mail -s Hi {TO}", input=message).expect(0)
    body = digest("one\n")
    filtered = digest(f"To: {TO}\nContent-Type: a/b;\n boundary=\n\n--\nHi\n")
    assert guard.recorded() == [
        key("mail", f"a4:mail,a12:--subject=Hi,a20:{TO},i{body},"),
        key("sendmail", f"a8:sendmail,a19:--read-recipients=1,a4:-i=1,i{filtered},"),
    ]

"""Rich-text trees and mail, read with their parsers."""

import json
import mailbox
from email.message import EmailMessage
from email.policy import SMTP

import pytest
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from idemrun.checks.readback import search
from idemrun.core.decision import Answer

POST = "Backup of **orders** is done.\n\nSee [the log](https://x.test/7) for `details`"
GERMAN = "Schöne Feiertage! Das Büro in Zimmer 77 schließt früh und öffnet erst nächste Woche"


def read(text, readback, **options):
    data = readback if isinstance(readback, bytes) else readback.encode()
    return search(text, iter([data]), **options)


def answer(text, readback, **options):
    return read(text, readback, **options).verdict.answer


def tree(markdown):
    """The tree that markdown-it makes."""

    def node(of):
        parts = {"children": list(map(node, of.children))} if of.children else {"text": of.content}
        return {"type": of.type, **parts, **({} if of.is_root else of.attrs)}

    return node(SyntaxTreeNode(MarkdownIt().parse(markdown)))


def runs(*texts):
    return [{"type": "text", "text": text} for text in texts]


def jira(*parts):
    return {"type": "doc", "content": [{"type": "paragraph", "content": list(parts)}]}


PARTS = ("Backup of ", "orders", " is done")
EDITORS = {
    "Jira": jira(*runs(*PARTS)),
    "Slack": {"blocks": [{"type": "rich_text_section", "block_id": "a", "elements": runs(*PARTS)}]},
    "Notion": {"rich_text": [{"type": "text", "text": {"content": part}} for part in PARTS]},
    "Slate": {"type": "paragraph", "children": [{"text": part} for part in PARTS]},
    "Quill": {"ops": [{"insert": part} for part in PARTS]},
    "Contentful": {"content": [{"nodeType": "text", "value": part} for part in PARTS]},
}


def test_exact_takes_a_line_of_a_tree_but_not_a_piece_of_one():
    notion = [{"type": "text", "text": {"content": part}, "plain_text": part} for part in PARTS]
    for body in (*EDITORS.values(), {"rich_text": notion}):
        assert answer("orders", json.dumps(body), exact=True) is Answer.UNKNOWN
        assert read("orders", json.dumps([body, "orders"]), exact=True).copies == 1
    assert read("orders", json.dumps(tree("Done:\n\norders")), exact=True).copies == 1


@pytest.mark.parametrize("editor", EDITORS)
@pytest.mark.parametrize("exact", [False, True])
def test_a_tree_reads_as_its_prose(editor, exact):
    post = {"id": 1, "body": EDITORS[editor]}
    text = "Backup of **orders** is done"
    for readback in (
        json.dumps({"comments": [post, post]}, indent=2),
        f"{json.dumps(post)}\n{json.dumps(post)}\n",
        f"HTTP/1.1 200 OK\r\n\r\n{json.dumps([post])}{json.dumps([post])}200",
    ):
        assert read(text, readback, exact=exact).copies == 2
        assert answer("Backup of **users** is done", readback, exact=exact) is Answer.ABSENT


def test_blocks_and_links_of_a_tree_count():
    assert read(POST, json.dumps(tree(POST))).copies == 1
    assert answer(POST.replace("/7", "/8"), json.dumps(tree(POST))) is Answer.ABSENT


def test_each_copy_counts_once_whether_or_not_it_is_split():
    posts = [jira(*runs("all ", "green")), jira(*runs("all green", "!")), {"body": "all green"}]
    assert read("all green", json.dumps(posts)).copies == 3


@pytest.mark.parametrize(
    "apart",
    [
        {"title": "Deploy ", "state": "finished"},
        runs("Deploy ", "finished"),
        {"messages": runs("Deploy ", "finished")},
        {"content": [{"text": "Deploy "}, {"text": "finished"}]},
        {"content": [{"id": n, **run} for n, run in enumerate(runs("Deploy ", "finished"))]},
        {"type": "thread", "children": [{"author": "a", **r} for r in runs("Deploy ", "finished")]},
        [jira(*runs("Now: ", "Deploy ")), jira(*runs("finished", " it"))],
        {"summary": jira(*runs("A ", "Deploy ")), "body": jira(*runs("finished", " it"))},
        {"type": "note", "text": "Deploy ", "children": runs("finished", " it")},
        {"content": [jira(*runs("A ", "Deploy ")), jira(*runs("finished", " it"))]},
    ],
)
def test_strings_of_other_posts_or_keys_are_not_joined(apart):
    for exact in False, True:
        assert answer("Deploy finished", json.dumps(apart), exact=exact) is Answer.ABSENT


def test_what_stands_between_two_runs_is_not_dropped():
    before, after = runs("Thanks ", " for it")
    mention = {"type": "mention", "attrs": {"id": "7", "text": "@bob"}}
    assert answer("Thanks @bob for it", json.dumps(jira(before, mention, after))) is Answer.THERE
    picture = json.dumps(jira(before, {"type": "media"}, after))
    assert answer("Thanks for it", picture) is Answer.UNKNOWN


@pytest.mark.parametrize("tail", ["[" * 100_000, "9" * 5000 + "]}", '"cut', "{}, 7, null]}"])
def test_odd_json_is_still_searched_as_text(tail):
    readback = '{"title": "all green", "content": [{"type": "text"}, ' + tail
    assert answer("all green", readback) is Answer.THERE
    assert answer("all red", readback) is answer("all red", readback, exact=True) is Answer.ABSENT


def mail(body, subject="Hello", **encoding):
    message = EmailMessage(SMTP)
    message["To"], message["Subject"] = "ann@example.org", subject
    message.set_content(body, **encoding)
    return message


@pytest.mark.parametrize("cte", ["quoted-printable", "base64", "8bit"])
@pytest.mark.parametrize("charset", ["utf-8", "iso-8859-1"])
def test_a_body_is_decoded(cte, charset):
    readback = bytes(mail(GERMAN, cte=cte, charset=charset))
    assert read(GERMAN, readback).copies == read(GERMAN, readback, exact=True).copies == 1
    assert answer(GERMAN.replace("77", "78"), readback) is Answer.ABSENT


@pytest.mark.parametrize("subject", [GERMAN, "新版本已经发布，请下载。" * 4])
def test_a_folded_header_is_decoded(subject):
    assert read(subject, bytes(mail("hi", subject))).copies == 1


def test_each_message_of_a_mailbox_is_read(tmp_path):
    mixed = mail(GERMAN, cte="base64")
    mixed.add_attachment(bytes(range(256)), "image", "png", filename="chart.png")
    mixed.add_attachment("Zoë;12", cte="quoted-printable")
    messages = [mail(GERMAN, cte="base64"), mail("id=41", cte="7bit"), mixed]
    messages.append(mail(GERMAN, cte="quoted-printable"))
    box = mailbox.mbox(tmp_path / "mbox")
    for message in messages:
        box.add(message)
    box.close()
    for readback in (tmp_path / "mbox").read_bytes(), b"".join(map(bytes, messages)):
        wanted = {GERMAN: 3, "id=41": 1, "Zoë;12": 1, "chart.png": 1, "To: ann@example.org": 4}
        assert {text: read(text, readback).copies for text in wanted} == wanted


@pytest.mark.parametrize(
    ("text", "body"),
    [("invoice 12", "invoice 12=\n3"), ("ann@example.org", "mary.=\nann@example.org")],
)
def test_a_soft_line_break_ends_no_word(text, body):
    assert answer(text, f"Content-Transfer-Encoding: quoted-printable\n\n{body}") is Answer.ABSENT


@pytest.mark.parametrize(
    ("text", "readback"),
    [
        ("f=C3=BCr", "Content-Transfer-Encoding: quoted-printable\n\nf=C3=BCr"),
        ("für", "Content-Type: text/plain; charset=latin1\nContent-Transfer-Encoding: 8bit\n\nfür"),
        ("für", "Content-Type: text/plain; charset=nope\nContent-Transfer-Encoding: 8bit\n\nfür"),
        ("all green", "Content-Transfer-Encoding: base64\n\nall green"),
        ("all green", "Subject: =?utf-8?b?a?= =?nope?q?x?= all green\n\n"),
        ("all green", "Subject: =?utf-8?q??= all green\n\n"),
    ],
)
def test_decoding_hides_nothing(text, readback):
    assert answer(text, readback) is Answer.THERE

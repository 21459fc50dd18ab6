"""The rules of text comparison, by example."""

import json
import re
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from idemrun.checks.text import compare, compare_literally

LONG = "The nightly export finished and every one of the files was copied to the archive"

SAME = [
    ("web — the", "web—the"),
    ("web—the", "web -- the"),
    ("a --- b", "a-b"),
    ("a - b", "a &#8211; b"),
    ("web — 5 things", "web—5 things"),
    ("2020 - 2021", "2020\u20132021"),
    ("down -5 today", "down \u22125 today"),
    ("one\ntwo\n", "one\r\ntwo"),
    ("one two", "one\u00a0two"),
    ("one two", "one&nbsp;\n\t two"),
    ("well-known fact", "well-\nknown fact"),
    ("Straße", "STRASSE"),
    ("file 12", "\ufb01le \uff11\uff12"),
    ("café", "cafe\u0301"),
    ("Việt", "Vie\u0302\u0323t"),
    ("deploy done", "de\u200bploy\u00ad \ufeffdone"),
    ("deploy done", "\x1b[1mdeploy\x1b[0m done"),
    ('it\'s "fine"...', "it\u2019s “fine”…"),
    ("a & b < c", "a &amp;amp; b &#x3C; c"),
    ("one two three", '<p>o<b>ne</b></p><p class="x">two<br/>three</p>'),
    ("one two three", "one <x-tip>two</x-tip> three"),
    ("**bold** and _soft_ `code` ~~gone~~", "bold and soft code gone"),
    ("**bold** and ~~gone~~", "*bold* and ~gone~"),
    ("snake_case 1. [x]", r"snake\_case 1\. \[x\]"),
    ("# Title\n- a\n- b", "<h1>Title</h1><ul><li>a</li><li>b</li></ul>"),
    ("see https://x?a=1&b=2 now", "see <https://x?a=1&amp;b=2> now"),
    ("https://x.test/a", "<https://x.test/a|https://x.test/a>"),
    ("https://x.test/a", '<a href="https://x.test/a">https://x.test/a</a>'),
    ("see https://x.test/12 now", 'see <a href="https://x.test/12">#12</a> now'),
    ("see x.test now", "see <http://x.test|x.test> now"),
    ("fixes #12 now", 'fixes <a class="i" href="https://x.test/12">#12</a> now'),
    ("see [docs](https://x.test) now", "see <https://x.test|docs> now"),
    ("[café](https://x.test/é)", '<a href="https://x.test/%C3%A9">café</a>'),
    ("![chart](a.png) up", '<img src="a.png" alt="chart" /> up'),
    ("[![ci](a.svg)](b)", '<a href="b"><img alt="ci" src="a.svg"></a>'),
    ("ask a@x.test now", "ask <mailto:a@x.test|a@x.test> now"),
    ("in <#C12> now", "in <#C12|general> now"),
    ("done <!-- run:1 -->", "done\n&lt;!-- run:1 --&gt;"),
    ("shipped 🎉", "shipped :tada:"),
    ("shipped :tada:", "shipped🎉"),
    (":+1: ok", ":thumbsup: ok"),
    ("10:30🎉", "10:30:tada:"),
    ("nice 👍🏽", "nice :+1::skin-tone-4:"),
    ("I ❤️ it", "I ❤ it"),
    ("by 👩‍💻", "by :woman_technologist:"),
    ("a/b <c> 🎉", r'"a\/b \u003cc\u003e \ud83c\udf89"'),
    (r"caf\u00e9 \"x\"\nend", 'café "x"\nend'),
    ("second", json.dumps("first\nsecond")),
    (r"saved C:\new\table", r"saved c:\New\Table"),
    ("部署完成", "今天的部署\n完成了"),
    ("v2", "发布v2版本"),
    ("สวัสดี", "พูดสวัสดีครับ"),
    ("invoice 12", "invoice 12."),
    ("invoice 12", "invoice 12, 13"),
    ("12", "INV-12"),
    ("**", "a ** b"),
]

# Literal copies where markup or an escape hides them from a reader.
HIDDEN = [("run-12", '<div id="run-12">'), ("new", r"C:\new"), ("<br>", "a <br> b")]

NEAR = [
    ("hello, world", "hello world"),
    ("hello world", "hello <!-- x --> world"),
    ("5 degrees", json.dumps("low\n-5 degrees")),
    ("it works!", "it works?"),
    ("shipped 🎉", "shipped 🚀"),
    ("shipped 🎉 now", "shipped :our_own_party: now"),
    ("nice 👍", "nice 👍🏽"),
    ("by 👩", "by 👩‍💻"),
    ("down -5", "down 5"),
    ("down -5", "down +5"),
    ("5 degrees", "-5 degrees"),
    ("pay $5", "pay €5"),
    ("2*3", "23"),
    ("2**3", "23"),
    ("rm *.log", "rm .log"),
    ("about ~5", "about 5"),
    ("see https://x.test/abcdef", "see https://x.test/abc\ndef"),
    ("R&D is **done** 🎉", "R&am\np;D is <strong>done</str\nong> :ta\nda:"),
    ("1. one\n2. two", "<ol><li>one</li><li>two</li></ol>"),
    ("run\n```sh\nmake\n```", '<p>run</p><pre><code class="language-sh">make</code></pre>'),
    ("see [docs][1] now\n\n[1]: https://x.test", 'see <a href="https://x.test">docs</a> now'),
    ("see [the docs](https://x.test) now", "see the docs now"),
    ("the deploy is done <!-- run:1 -->", "the deploy is done"),
    (r"in C:\new", "in C:\new"),
    (r"in dir\tx", r"in dir\rx"),
    (r"in C:\new", r"in C:\few"),
    (LONG, LONG[:48]),
    (LONG, f"1. {LONG[:50]}…\n2. Another"),
    (LONG, json.dumps([{"title": LONG[:60], "state": "open"}])),
]

ABSENT = [
    ("anything", ""),
    ("invoice 12", "invoice 123"),
    ("invoice 12", "invoice 12,500"),
    ("invoice 12", "invoice 12\u200b3"),
    ("v1.2", "v1.2.3"),
    ("2.3", "1.2.3"),
    ("cat", "concatenate"),
    ("deploy", "deploy_prod"),
    ("cafe", "cafe\u0301"),
    ("Jos", "Jos&eacute;"),
    ("Jos", json.dumps("José")),
    ("कम", "कमी"),
    ("か", "が"),
    ("the deploy is done <!-- run:1 -->", "the deploy is done <!-- run:2 -->"),
    ('done <span data-run="1"></span>', 'done <span data-run="2"></span>'),
    ("see the [docs](https://x.test/1)", 'see the <a href="https://x.test/2">docs</a>'),
    ("<https://x.test/1|docs>", "<https://x.test/2|docs>"),
    ("![chart](a.png)", '<img alt="chart" src="b.png">'),
    ("Ann <a@x.test>", "Ann <b@x.test>"),
    ("<a@x.test>", "<b.a@x.test>"),
    ("<https://x.test/1>", '<a href="https://x.test/1/2">https://x.test/1/2</a>'),
    ("a List<String> here", "a List<Integer> here"),
    ("if a <b and c> d", "if a <b or c> d"),
    ("https://x?a=1&copy=2", "https://x?a=1©=2"),
    (LONG, LONG[:30] + "…"),
    (LONG, LONG[:60] + " somewhere else..."),
]


def count_literal(text, chunks):
    return compare_literally(text, chunks).count


def in_json(text):
    return json.dumps({"body": text})


@pytest.mark.parametrize(("text", "readback"), SAME + HIDDEN)
def test_a_rewritten_copy_counts_once(text, readback):
    assert compare(text, readback)[:2] == (1, None)


@pytest.mark.parametrize(("text", "readback"), SAME)
def test_json_around_a_copy_changes_nothing(text, readback):
    assert compare(text, in_json(readback)).count == 1
    assert compare(text, in_json(in_json(readback))).count == 1


@pytest.mark.parametrize(("text", "readback"), SAME)
def test_a_literal_and_a_rewritten_copy_are_two(text, readback):
    assert compare(text, f"{text}\n\n{readback}").count == 2


@pytest.mark.parametrize(("text", "readback"), NEAR)
def test_near(text, readback):
    count, near = compare(text, readback)[:2]
    assert count == 0
    assert near


def test_a_longer_target_is_another_link():
    assert compare("[docs](https://x.test/1)", "<https://x.test/1/2|docs>").count == 0


@pytest.mark.parametrize(("text", "readback"), ABSENT)
def test_absent(text, readback):
    assert compare(text, readback)[:2] == (0, None)


def test_copies_do_not_overlap():
    assert compare("ha ha", "ha ha ha ha ha").count == 2
    assert count_literal("ha ha", ["ha ha ha ha ha"]) == 2


@pytest.mark.parametrize("text", ["", " \n", "\u00a0\u3000", "\u200b\u200d\ufeff", "\ufe0f\x00"])
def test_blank_text_is_refused(text):
    with pytest.raises(ValueError, match="blank"):
        compare(text, "anything")
    with pytest.raises(ValueError, match="blank"):
        count_literal(text, ["anything"])


def test_the_excerpt_is_the_read_back_at_the_near_copy():
    filler = "<p>Nothing &amp; no one.</p>\n" * 20_000
    near = compare("hello, world", f"{filler}Hello;\x07 World!\n{filler}").near
    assert "Hello; World!" in near
    assert len(near) <= 200


@pytest.mark.parametrize("gap", [" ", "|"])
def test_a_long_read_back_loses_and_invents_no_copy(gap):
    copy = '<a href="https://x.test">pay</a>&nbsp;<em>invoice</em>&nbsp;12'
    text = "[pay](https://x.test) invoice 12"
    assert compare(text, (copy + gap) * 9000).count == 9000
    for shift in range(5):
        assert compare("12", "x" * shift + f"{gap}1212" * 45_000).count == 0


def test_plain_text_loads_neither_entities_nor_emoji():
    code = (
        "import sys; from idemrun.checks.text import compare;"
        "compare('café at 10:30:00 — ok', 'a :tada: b'); print({'emoji', 'html'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize(
    ("text", "readback", "count"),
    [
        ("invoice 12\n", "invoice 12, invoice 123, Invoice 12, invoice 12.5, invoice 12.", 2),
        ("5", "-5 +5 1.5 a-5 (5) 5_a", 2),
        ("完成", "部署完成了", 1),
        ("👍", "👍👍🏽", 1),
    ],
)
def test_literal_copies_end_at_word_boundaries(text, readback, count):
    assert count_literal(text, [readback]) == count
    assert count_literal(text, iter(readback)) == count


def test_literal_copies_span_chunks():
    stream = "invoice 12 invoice 123 xinvoice 12 invoice 12.5 \n" * 60_000
    assert count_literal("invoice 12", re.findall("(?s).{1,4099}", stream)) == 60_000


PIECES = [*"\\<>&;*_`~[]()|:\"'-+.,%#/ \nanu1é🎉中\u200d\ud800", "<b>", "&amp;", "\\u00", ":tada:"]
noise = st.lists(st.sampled_from(PIECES) | st.characters(), max_size=12).map("".join)


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(noise, noise, noise)
def test_a_literal_copy_always_matches(before, text, after):
    assert compare(f"{text}x", f"{before} {text}x {after}").count > 0

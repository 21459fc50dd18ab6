"""Generated prose through real rewriters, alone and stacked."""

import html
import json
import textwrap

import emoji
import markdown
import smartypants
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from idemrun.checks.text import compare

quick = settings(derandomize=True, deadline=None, max_examples=200, database=None)

# Each pair differs in one word, digit, sign, link, marker or emoji.
PAIRS = [
    ("deploy", "destroy"),
    ("café", "cafe"),
    ("Привет", "Пока"),
    ("部署完成", "部署失败"),
    ("it's", "he's"),
    ("well-known", "well-worn"),
    ("snake_case", "snake_base"),
    ("R&D", "R&B"),
    ("12", "123"),
    ("v1.2", "v1.2.3"),
    ("1,000", "1,001"),
    ("-5", "5"),
    ("+7%", "-7%"),
    ("x < y", "x > y"),
    (r"C:\new\table", r"C:\new\fable"),
    ("https://x.test/a?b=1&c=2", "https://x.test/a?b=1&c=3"),
    ("<https://x.test/a_b>", "<https://x.test/a_c>"),
    ("[the notes](https://x.test/1)", "[the notes](https://x.test/2)"),
    ("<ann@x.test>", "<bob@x.test>"),
    ("<!-- run:41 -->", "<!-- run:42 -->"),
    ("🎉", "🚀"),
    ("👍🏽", "👍"),
]
DRESS = ["{}", "{}", "{}", "*{}*", "**{}**", "_{}_", "`{}`", '"{}"', "'{}'", "({})"]
GAPS = [" ", " ", " ", ", ", ". ", "... ", " - ", " -- ", " --- ", " — ", ": ", "\n", "\n\n"]


@st.composite
def prose(draw):
    """A text, and the same with one thing changed."""
    item = st.tuples(st.sampled_from(PAIRS), st.sampled_from(DRESS), st.sampled_from(GAPS))
    items = draw(st.lists(item, min_size=1, max_size=8))
    changed = draw(st.integers(0, len(items) - 1))

    def write(change):
        body = "".join(
            dress.format(pair[at == change]) + gap for at, (pair, dress, gap) in enumerate(items)
        )
        return f"Note {body}end"

    return write(None), write(changed)


def wrap(text):
    return textwrap.fill(text, 30, break_long_words=False, break_on_hyphens=False)


def wrap_anywhere(text):
    return textwrap.fill(text, 20)


def shortcodes(text):
    return emoji.demojize(text, language="alias")


def commonmark(text):
    return MarkdownIt().render(text)


def in_json(text):
    return json.dumps({"id": 1, "body": text})


def in_cautious_json(text):
    """As PHP and Go write it."""
    escapes = {"/": r"\/", "<": r"\u003c", ">": r"\u003e", "&": r"\u0026"}
    return json.dumps([text], ensure_ascii=False).translate(str.maketrans(escapes))


def stack(*stages):
    return st.tuples(*(st.sampled_from([str, *stage]) for stage in stages))


def rewrite(text, rewriters):
    for rewriter in rewriters:
        text = rewriter(text)
    return text


ENCODERS = [html.escape, in_json, in_cautious_json]
RENDERERS = [markdown.markdown, commonmark]
lossless = stack([shortcodes], RENDERERS, [smartypants.smartypants], [wrap], ENCODERS, ENCODERS)
any_stack = stack(
    [wrap, wrap_anywhere],
    [smartypants.smartypants, html.escape, shortcodes],
    RENDERERS,
    [smartypants.smartypants],
    [wrap],
    ENCODERS,
    ENCODERS,
)


@quick
@given(prose(), any_stack)
def test_the_same_text_is_never_absent(texts, rewriters):
    count, near = compare(texts[0], rewrite(texts[0], rewriters))[:2]
    assert count == 1 or near


@quick
@given(prose(), any_stack)
def test_a_changed_text_is_never_there(texts, rewriters):
    one, other = texts
    assert compare(one, rewrite(other, rewriters)).count == 0
    assert compare(other, rewrite(one, rewriters)).count == 0


@quick
@given(prose(), st.lists(lossless, min_size=1, max_size=3))
def test_each_copy_counts_once_whatever_its_form(texts, stacks):
    copies = [rewrite(text, rewriters) for rewriters in stacks for text in texts]
    assert compare(texts[0], "\n".join([texts[0], *copies])).count == len(stacks) + 1

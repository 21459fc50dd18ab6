"""A page's Markdown as roff, for the part of Markdown that the manual uses.

pandoc, lowdown, go-md2man and docutils do not size a table's columns by their text, so at 80
columns their tables are cramped or run off the page.
"""

import math
import re
import textwrap
from collections.abc import Iterator
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode as Node

WIDTH = 70  # what man leaves of 80 columns, after its margins
GAP = 2  # between a table's columns
LONGEST_INSET = 8  # a longer term gets a line of its own, above its meaning
TALLEST_CELL = 3  # in lines; a table that needs more reads better as a list

# Left alone, roff turns these into typographic marks, which cannot be pasted into a shell.
_ESCAPES = {
    "\\": r"\e",
    "-": r"\-",
    "'": r"\(aq",
    '"': r"\(dq",
    "`": r"\(ga",
    "~": r"\(ti",
    "^": r"\(ha",
}
_FONTS = {"strong": "B", "em": "I"}
_PAGE = re.compile(r"([\w-]+)\((\d)\)")


class Unsupported(ValueError):
    pass


def _escape(text: str) -> str:
    return "".join(
        _ESCAPES.get(char, char) if char.isascii() else rf"\[u{ord(char):04X}]" for char in text
    )


def _line(text: str) -> str:
    """A line that roff will not take for a request, or for the end of a table or a cell."""
    return rf"\&{text}" if text.startswith((".", "T}", "T{", "_", "=")) else text


def _spans(node: Node, font: str) -> Iterator[tuple[str, str]]:
    """The text inside `node`, in pieces that each have one font."""
    for child in node.children:
        if child.type == "text":
            yield font, child.content
        elif child.type == "code_inline":
            yield "B", child.content
        elif child.type == "softbreak":
            yield font, " "
        elif child.type == "link":
            yield from _link(child, font)
        elif child.type in ("inline", *_FONTS):
            yield from _spans(child, _FONTS.get(child.type, font))
        else:
            raise Unsupported(f"{child.type} {child.content!r} has no form in a man page")


def _link(node: Node, font: str) -> Iterator[tuple[str, str]]:
    label, target = _plain(node), str(node.attrs["href"])
    if page := _PAGE.fullmatch(label):
        yield from (("B", page[1]), (font, f"({page[2]})"))
        return
    yield from _spans(node, font)
    if "://" in target and target != label:
        yield font, f" <{target}>"


def _plain(node: Node) -> str:
    return "".join(text for _, text in _spans(node, "R"))


def _inline(node: Node, font: str = "R") -> str:
    pieces = (
        _escape(text) if own == "R" else rf"\f{own}{_escape(text)}\fR"
        for own, text in _spans(node, font)
        if text
    )
    return "".join(pieces).strip()


def _filled(text: str) -> list[str]:
    """Short lines, for readable diffs. roff would widen the space after a closing full stop."""
    lines = textwrap.wrap(text, 76, break_long_words=False, break_on_hyphens=False)
    ends = re.compile(r"[.?!](?:[)\]*]|\\fR)*$")
    return [_line(line) + r"\&" * bool(ends.search(line)) for line in lines]


def _blocks(nodes: list[Node]) -> Iterator[str]:
    at_top = False  # a heading has just left the space that a paragraph would
    for node in nodes:
        if node.type == "html_block" and re.fullmatch(r"<!--.*-->\s*", node.content, re.DOTALL):
            continue
        lines = list(_block(node))
        yield from lines[1:] if at_top and lines[0] == ".PP" else lines
        at_top = lines[0].startswith((".SH", ".SS"))


def _block(node: Node) -> Iterator[str]:
    if node.type == "heading" and node.tag in ("h2", "h3"):
        yield f'{".SH" if node.tag == "h2" else ".SS"} "{_escape(_plain(node))}"'
    elif node.type in ("paragraph", "heading"):
        yield from (".PP", *_filled(_inline(node, "R" if node.type == "paragraph" else "B")))
    elif node.type in ("fence", "code_block"):
        lines = (_line(_escape(line.rstrip())) for line in node.content.splitlines())
        yield from (".PP", ".RS 2", ".nf", *lines, ".fi", ".RE")
    elif node.type in ("bullet_list", "ordered_list"):
        yield from _list(node)
    elif node.type == "table":
        yield from _table([row.children for part in node.children for row in part.children])
    else:
        raise Unsupported(f"line {node.map[0] + 1}: {node.type} has no form in a man page")


def _list(node: Node) -> Iterator[str]:
    for number, item in enumerate(node.children, int(node.attrs.get("start", 1))):
        mark, indent = (r"\(bu", 2) if node.type == "bullet_list" else (f"{number}.", 4)
        first, *rest = item.children
        yield from (f".IP {mark} {indent}", *_filled(_inline(first)))
        if rest:
            yield from (f".RS {indent}", *_blocks(rest), ".RE")


def _table(rows: list[list[Node]]) -> Iterator[str]:
    widths = _widths([[_plain(cell) for cell in row] for row in rows])
    return _grid(rows, widths) if widths else _entries(rows)


def _widths(rows: list[list[str]]) -> list[int] | None:
    """Column widths that fit the page, or None if the table is too wordy for a grid."""
    widths = [max(1, *map(len, column)) for column in zip(*rows, strict=True)]
    while sum(widths) + GAP * (len(widths) - 1) > WIDTH:
        steps = ([*widths[:at], width - 1, *widths[at + 1 :]] for at, width in enumerate(widths))
        # Narrow the column that costs the least height; of equals, the one that evens them out.
        height, _, widths = min((_height(rows, step), sorted(step)[::-1], step) for step in steps)
        if len(widths) == 2 or height == math.inf:  # two columns are a term and its meaning
            return None
    return widths


def _height(rows: list[list[str]], widths: list[int]) -> float:
    """A grid's lines, or infinity if a cell does not fit."""
    return sum(max(map(_cell_height, row, widths)) for row in rows)


@cache
def _cell_height(text: str, width: int) -> float:
    if width < max(map(len, text.split()), default=1):
        return math.inf
    lines = len(textwrap.wrap(text, width, break_on_hyphens=False))
    return lines if lines <= TALLEST_CELL else math.inf


def _grid(rows: list[list[Node]], widths: list[int]) -> Iterator[str]:
    def cells(row: list[Node], font: str) -> Iterator[str]:
        for cell, width in zip(row, widths, strict=True):
            text = _line(_inline(cell, font))
            wraps = len(_plain(cell)) > width
            yield "\n".join(["T{", *_filled(text), "T}"]) if wraps else text or r"\&"

    headings, *body = ("\t".join(cells(row, "R" if at else "B")) for at, row in enumerate(rows))
    # Where cells wrap, only an empty row shows where the next one starts.
    between = "\n\\&\n" if any("\n" in row for row in body) else "\n"
    yield ".PP"
    yield f".ne {(TALLEST_CELL + 1) * len(rows)}"  # or groff may end a page in the table
    yield from (".TS", f"{GAP} ".join(f"lw({width}n)" for width in widths) + ".")
    yield from (headings, "_", between.join(body), ".TE")


def _entries(rows: list[list[Node]]) -> Iterator[str]:
    """Each row as a tagged paragraph. Its cells carry their headings where there are several."""
    headings, *body = rows
    longest = max((len(_plain(row[0])) for row in body), default=0)
    indent = longest + GAP if longest <= LONGEST_INSET else 4
    for term, *cells in body:
        # A short term among long ones is padded, so that it gets a line of its own too.
        padding = r"\ " * (indent - len(_plain(term))) if longest > LONGEST_INSET else ""
        yield from (f".TP {indent}", _line(_inline(term, "B")) + padding + r"\&")
        filled = [pair for pair in zip(headings[1:], cells, strict=True) if _plain(pair[1])]
        for number, (heading, cell) in enumerate(filled):
            label = f"{_inline(heading, 'I')}: " if len(cells) > 1 else ""
            yield from ([".br"] if number else []) + _filled(label + _inline(cell))


def render(markdown: str, source: str, date: str, footer: str) -> str:
    title, *body = Node(MarkdownIt("commonmark").enable("table").parse(markdown)).children
    if title.tag != "h1" or not (page := _PAGE.fullmatch(_plain(title))):
        raise Unsupported("the first line must be a title such as `# idemrun(1)`")
    lines = [
        "'\\\" t",  # tells man to run tbl
        f'.\\" Made from {source} by man/build.py. Edit that file, not this one.',
        f'.TH "{_escape(page[1].upper())}" {page[2]} {date} "{footer}" "idemrun manual"',
        # No hyphenation and no stretched spaces. groff's macros restore both from HY and AD.
        *(".nr HY 0", ".ds AD l", ".nh", ".ad l"),
        *_blocks(body),
    ]
    return "\n".join(lines) + "\n"

"""The manual matches the code, renders cleanly, and its examples do what it shows."""

import re
import shutil
import sys
from itertools import pairwise
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from idemrun.cli.parse.command_table import COMMANDS
from idemrun.core.outcome import Status
from idemrun.core.record import STATES
from idemrun.engine.survey import Condition
from idemrun.ledger import codec

from support.programs import need
from support.transcript import replay

ROOT = Path(__file__).parents[2]
MAN = ROOT / "man"
SOURCES = sorted(MAN.glob("*.[1-9].md"))
COMMAND_PAGE, FORMAT_PAGE = MAN / "idemrun.1.md", MAN / "idemrun-ledger.5.md"
TESTED_ELSEWHERE = ("idemrun-batch.7", "idemrun-operator.7", "idemrun-python.7")
WITH_EXAMPLES = [
    source
    for source in SOURCES
    if "```console" in source.read_text() and source.stem not in TESTED_ELSEWHERE
]
every_page = pytest.mark.parametrize("source", SOURCES, ids=lambda source: source.stem)


def tokens(markdown):
    blocks = MarkdownIt("commonmark").enable("table").parse(markdown)
    return [token for block in blocks for token in block.children or [block]]


def formatted(box, page):
    """As `man` shows it in 80 columns."""
    need("man", "groff")
    result = box.call("man", "--warnings", "-l", page, env={"MANWIDTH": 80}).expect(0)
    assert result.stderr == ""
    return result.stdout


def build(box, markdown):
    source = box.work / "trial.7.md"
    source.write_text(f"# trial(7)\n\n## NAME\n\ntrial - a page\n\n## TEXT\n\n{markdown}\n")
    return box.call(sys.executable, MAN / "build.py", source)


@every_page
def test_the_committed_page_is_what_the_build_makes(box, source):
    copy = Path(shutil.copy(source, box.work))
    box.call(sys.executable, MAN / "build.py", copy).expect(0)
    for name in (source.name, source.stem):
        assert (box.work / name).read_text() == (MAN / name).read_text(), "run: python man/build.py"


def test_no_page_has_lost_its_source():
    assert sorted(MAN.glob("*.[1-9]")) == [source.with_suffix("") for source in SOURCES]


@every_page
def test_mandoc_finds_no_fault(box, source):
    result = box.call(need("mandoc"), "-T", "lint", "-W", "warning", source.with_suffix(""))
    assert result == (0, b"", "")


@every_page
def test_man_shows_every_word_within_80_columns(box, source):
    shown, parts = formatted(box, source.with_suffix("")), tokens(source.read_text())
    # An example's long line is left whole, so that it can be pasted.
    code = {line.strip() for t in parts if t.type == "fence" for line in t.content.splitlines()}
    lines = [line for line in shown.splitlines() if len(line) > 80]
    assert [line for line in lines if line.strip() not in code] == []
    assert code <= {line.strip() for line in shown.splitlines()}
    # A table that is shown as a list may do without its headings, and the title is upper case.
    body = re.sub(r"(?m)^\|.*\n(?=\|[-:| ]+\n)", "", source.read_text().partition("\n")[2])
    texts = [token.content for token in tokens(body) if token.type in ("text", "code_inline")]
    assert set(re.findall(r"\w+", " ".join(texts))) <= set(re.findall(r"\w+", shown))


def anchors(page):
    """As GitHub makes them from the headings. A comment in an example is no heading."""
    blocks = MarkdownIt().parse(page.read_text())
    titles = [text.content for start, text in pairwise(blocks) if start.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def broken_links(source):
    def leads_somewhere(link):
        name, _, anchor = link.partition("#")
        target = source.parent / name if name else source
        return target.exists() and (not anchor or anchor in anchors(target))

    links = [t.attrs["href"] for t in tokens(source.read_text()) if t.type == "link_open"]
    return [link for link in links if "://" not in link and not leads_somewhere(link)]


@pytest.mark.parametrize("source", [ROOT / "README.md", *SOURCES], ids=lambda source: source.stem)
def test_links_lead_somewhere(source):
    assert broken_links(source) == []


def test_a_broken_link_is_noticed(tmp_path):
    (tmp_path / "other.md").write_text("## A `B`, C\n\n```sh\n# comment\n```\n")
    broken = ["gone.md", "#a-b-c", "other.md#comment"]
    page = tmp_path / "page.md"
    page.write_text(" ".join(f"[text]({link})" for link in ["other.md#a-b-c", *broken]))
    assert broken_links(page) == broken


@pytest.mark.parametrize("source", WITH_EXAMPLES, ids=lambda source: source.stem)
def test_the_examples(box, source):
    need("sha256sum")
    text = source.read_text()
    assert replay(box, text) == text.count("\n$ ") > 0


def test_an_example_that_is_wrong_is_noticed(box):
    with pytest.raises(AssertionError, match="is not"):
        replay(box, "```console\n$ echo one; echo two\no...\n```\n")


def test_every_option_status_and_variable_is_described():
    text = COMMAND_PAGE.read_text()
    options = {option.usage for command in COMMANDS.values() for option in command.options}
    code = "".join(path.read_text() for path in (ROOT / "idemrun").rglob("*.py"))
    variables = set(re.findall(r'"(IDEMRUN_[A-Z_]*[A-Z])"', code))
    names = {*options, *Status, *Condition, *variables}
    assert {name for name in names if f"`{name}`" not in text} == set()


def test_no_option_is_described_that_does_not_exist():
    known = {option.name for command in COMMANDS.values() for option in command.options}
    for source in (COMMAND_PAGE, FORMAT_PAGE):
        named = set(re.findall(r"`--([a-z][a-z-]*)", source.read_text()))
        assert named - known <= {"help", "version"}


def test_every_field_and_state_of_a_record_is_described():
    terms = " ".join(re.findall(r"(?m)^\| (.*?) \|", FORMAT_PAGE.read_text()))
    assert {name for name in (*codec._FIELDS, *STATES) if f"`{name}`" not in terms} == set()


def test_every_test_that_the_guarantees_name_exists():
    table = (MAN / "idemrun-guarantees.7.md").read_text().partition("| In tests/ |")[2]
    named = re.findall(r"`(.+?)`", " ".join(re.findall(r"(?m)^\| (.*?) \|", table)))
    assert named
    assert [name for name in named if not (ROOT / "tests" / name).exists()] == []


def test_a_stale_block_is_refreshed(box):
    build(box, "<!-- generated: decisions -->\nout of date\n<!-- end -->").expect(0)
    shown = formatted(box, box.work / "trial.7")
    assert "out of date" not in shown
    assert re.search(r"(?m)^ +done( +skip){4}$", shown), "the table no longer fits a grid"


def test_a_table_is_a_list_only_if_no_grid_fits(box):
    def shown(words):
        cells = " | ".join(["word " * words, "a few short words", "and then some others"])
        build(box, f"| A | B | C |\n|---|---|---|\n| {cells} |").expect(0)
        return formatted(box, box.work / "trial.7")

    # The short cells fit three lines at 5 and 8 columns, which leaves 53, or ten words a line.
    assert re.search(r"(?m)^ +A +B +C$", shown(30))
    assert "B: a few short words" in shown(31)


def test_what_roff_would_act_on_stays_text(box):
    lines = [".SH no", "'br", r"\fB \n \\ -- `x` ~ ^ " + '"é" 🎉']
    table = "| a | b |\n|---|---|\n| _ | = |\n| .x | T{ |"
    build(box, "\n".join(["```", *lines, "```", "", ".PP here", "", table])).expect(0)
    shown = [" ".join(line.split()) for line in formatted(box, box.work / "trial.7").splitlines()]
    assert {*lines, ".PP here", "_ =", ".x T{"} <= set(shown)


@pytest.mark.parametrize(
    "markdown", ["a <remote> name", "![a](b.png)", "<!-- generated: nothing -->\n<!-- end -->"]
)
def test_what_cannot_be_rendered_stops_the_build(box, markdown):
    assert "trial.7.md: " in build(box, markdown).expect(1).stderr
    assert not (box.work / "trial.7").exists()

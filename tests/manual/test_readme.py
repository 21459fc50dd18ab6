"""Every example in the README, as it is written there, run twice."""

import re
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from support.git import make_checkout
from support.github import make_clone
from support.pages import examples
from support.transcript import replay

pytest_plugins = ["support.outside"]

ROOT = Path(__file__).parents[2]
README = (ROOT / "README.md").read_text()
BLOCKS = [block.content for block in MarkdownIt().parse(README) if block.type == "fence"]


def example(words):
    (found,) = (block for block in BLOCKS if words in block)
    return found


def program(box, name, text):
    """An executable script in the working directory, and on PATH."""
    (box.work / name).symlink_to(box.script(name, text))


def twice(box, words, **options):
    return [box.sh(example(words), **options).expect(0) for _ in range(2)]


def test_the_first_line(box):
    program(box, "send-welcome", box.EFFECT)
    assert [run.stdout for run in twice(box, "--key welcome-42")] == ["id-1\n", "id-1\n"]
    assert box.effects() == 1


def test_the_sql_is_the_line_that_its_page_tests():
    assert any(example("psql") in blocks for blocks in examples("idemrun-sql.7").values())


def test_every_file_that_is_named_exists():
    for_contributors = README.partition("## Working on it")[2]
    named = re.findall(r"`([\w./]+(?:/|\.py|\.yaml|\.toml))`", for_contributors)
    linked = re.findall(r"\]\(([^)#]+)", README)
    tops = (ROOT, ROOT / "idemrun")
    assert named and linked
    assert [name for name in named if not any((top / name).exists() for top in tops)] == []
    assert [name for name in linked if not (ROOT / name).exists()] == []


@pytest.mark.parametrize(("refusal", "posts", "status"), [(429, 2, 0), (500, 1, 122)])
def test_the_request(box, api, refusal, posts, status):
    def answer(body, key):
        seen.append(body)
        return (201, api.create(body)) if seen[1:] else (refusal, {}, {"Retry-After": "0"})

    seen, api.on_post = [], answer
    (box.work / "invoice.json").write_text("{}")
    first = box.sh(example("--http"), env={"url": api.url})
    assert (first.status == 0) == (status == 0)
    box.sh(example("--http"), env={"url": api.url}).expect(status)
    assert len(seen) == posts


def test_the_script_finds_its_text_rewritten(box):
    program(
        box,
        "blog",
        """case $1 in
        list) cat "$TARGET" ;;
        post) echo '<h1>Tea &amp; cake</h1>' >> "$TARGET" ;;
        esac""",
    )
    for ledger in ("first", "lost"):
        twice(box, "--contains", env={"IDEMRUN_LEDGER": box.root / ledger})
    assert box.effects() == 1


def test_the_cron_job_catches_up(box):
    program(box, "mail-report", 'echo "$IDEMRUN_PERIOD" >> "$TARGET"')
    earlier = (datetime.now(UTC) - timedelta(days=2)).date()
    line = ("--key", "report", "--per", "day", "--at", earlier, "--", "./mail-report")
    box.run(*line, env={"TZ": "UTC"}).expect(0)
    assert twice(box, "--catch-up", env={"TZ": "UTC"})[1].stderr == ""
    assert box.effects() >= 3  # four across midnight
    assert box.lines() == [str(earlier + timedelta(days=n)) for n in range(box.effects())]


def test_the_ci_job_needs_nothing_of_its_disk(box):
    make_checkout(box)
    program(box, "announce", box.EFFECT)
    for host in (box, box.host("second")):
        assert host.sh(example("git+origin"), cwd=box.work).expect(0).stdout == "id-1\n"
    assert box.effects() == 1


def test_the_spreadsheet(box):
    program(box, "pay", 'echo "$@" >> "$TARGET"')
    (box.work / "pay.csv").write_text("email,amount\na@example.org,5\nb@example.org,7\n")
    twice(box, "--rows")
    assert box.lines() == ["a@example.org 5", "b@example.org 7"]
    assert len((box.work / "out.csv").read_text().splitlines()) == 3


def test_the_function(box):
    billing = "class billing:\n    send = lambda number: print('sent') or number\n"
    source = f"{billing}{example('@ledger.once')}print(send_invoice(12))"
    printed = [box.call(sys.executable, "-c", source).expect(0).stdout for _ in range(2)]
    assert printed == ["sent\n12\n", "12\n"]


def test_the_agent(box, github):
    make_clone(box)
    opens = 'gh pr create --title "Fix $$" --body "Take $$"'
    program(box, "agent.sh", f"git push -q -u origin HEAD > /dev/null; {opens}")
    first, second = twice(box, "idemrun guard")
    (pull,) = github.pulls
    assert first.stdout == second.stdout == f"{pull.url}\n"


def test_the_failure(box):
    lost = "echo 'd-123 created'; echo 'deploy: no reply from the server' >&2; exit 1"
    program(box, "deploy", f'echo effect >> "$TARGET"; {lost}')
    assert replay(box, README) == 2
    assert box.effects() == 1

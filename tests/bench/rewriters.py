"""How well word counts notice a rewritten post, and how often they stop for an unrelated one.

The posts are entries of this machine's Debian changelogs and sentences of Python's docstrings,
some dressed with links, mentions and Markdown. Each goes through a real rewriter into a listing of
0, 20 or 200 others, or into one that keeps only the latest 20. A rewriter that is not installed is
left out and named; for all of them, install lynx, groff and

    pip install bleach docutils html2text marklassian markdown-to-mrkdwn mistune pyphen \
        python-slugify tabulate textile unidecode

Arguments: the number of posts for each rewriter (default 40), and a seed.
"""

import ast
import gzip
import json
import random
import re
import subprocess
import sys
import sysconfig
import textwrap
from collections import Counter
from importlib import import_module as load
from pathlib import Path
from urllib.parse import quote, quote_plus

from idemrun.checks.readback import search
from idemrun.checks.text import arrived

DRESS = (
    "{0}",
    "{0}",
    "{0}",
    "{0} https://example.org/notes/2026/{2}?ref=feed#top",
    "**{0}**\n\n1. {1}\n2. See [the notes](https://example.org/{2} 'Notes')",
    "Thanks @user{2}@social.example: {0} 🎉",
    "# {0}\n\n{1}\n\n```sh\nmake check-{2}\n```",
    "“{0}” — Zoë’s café, 1920x{2} (c) 1/2",
)
LISTINGS = ((0, None), (20, None), (200, None), (20, 20))  # posts before, and the most shown


def sentences():
    found = set()
    for path in sorted(Path("/usr/share/doc").glob("*/changelog.Debian.gz"))[::4]:
        log = gzip.decompress(path.read_bytes())[:20_000].decode(errors="ignore")
        found.update(re.findall(r"(?m)^  \* (.*(?:\n    \w.*)*)", log))
    for path in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.FunctionDef | ast.ClassDef):
                found.add((ast.get_docstring(node) or "").partition("\n\n")[0])
    return sorted({" ".join(each.split()) for each in found if 15 <= len(each) <= 280})


def posts(rng, pool):
    while True:
        yield rng.choice(DRESS).format(*rng.sample(pool, 2), rng.randrange(100, 9999))


def program(*argv):
    return lambda text: subprocess.run(
        argv, input=text.encode(), capture_output=True
    ).stdout.decode()


def html(text):
    return load("mistune").html(text)


def hyphenated(text):
    inserted = load("pyphen").Pyphen(lang="en_US").inserted
    return textwrap.fill(" ".join(map(inserted, text.split())), 30)


def rich_table(text, **column):
    table, console = load("rich.table").Table("id"), load("rich.console").Console(width=50)
    table.add_column("title", **column)
    table.add_column("state", min_width=4)
    table.add_row("7", load("rich.text").Text(text), "open")
    with console.capture() as capture:
        console.print(table)
    return capture.get()


def restructured(text):
    quiet = {"report_level": 5, "halt_level": 5, "smart_quotes": True}
    return load("docutils.core").publish_parts(text, writer="html5", settings_overrides=quiet)[
        "body"
    ]


REWRITERS = {
    "lynx": lambda text: program(
        "lynx", "-dump", "-stdin", "-width=40", "-assume_charset=utf-8", "-display_charset=us-ascii"
    )(html(text)),
    "groff": program("groff", "-k", "-Tutf8", "-P-c"),
    "iconv to ASCII": program("iconv", "-f", "utf-8", "-t", "ascii//TRANSLIT"),
    "html2text": lambda text: load("html2text").html2text(html(text), bodywidth=40),
    "bleach": lambda text: load("bleach").linkify(load("bleach").clean(html(text), strip=True)),
    "textile": lambda text: load("textile").textile(text),
    "docutils": restructured,
    "mistune's tree": lambda text: json.dumps(load("mistune").create_markdown(renderer=None)(text)),
    "marklassian": lambda text: json.dumps(load("marklassian").markdown_to_adf(text)),
    "Slack's mrkdwn": lambda text: (
        load("markdown_to_mrkdwn").SlackMarkdownConverter().convert(text)
    ),
    "slugify": lambda text: load("slugify").slugify(text, max_length=60),
    "unidecode": lambda text: load("unidecode").unidecode(text),
    "pyphen": hyphenated,
    "tabulate": lambda text: load("tabulate").tabulate(
        [[7, text, "open"]], tablefmt="grid", maxcolwidths=[None, 16, None]
    ),
    "Rich, wrapped": rich_table,
    "Rich, cut short": lambda text: rich_table(" ".join(text.split()), no_wrap=True, max_width=28),
    "textwrap.shorten": lambda text: textwrap.shorten(text, 40),
    "ascii()": lambda text: ascii(text.encode()),
    "URL path": quote,
    "URL form": quote_plus,
}


def ask(text, listing, before=()):
    """Whether the text is absent, given the counts from `before` an attempt; and the new counts."""
    counts = search(text, iter(["\n".join(listing).encode()])).counts
    return bool(counts) and not arrived(text, before, counts), counts


def trial(rewrite, stream, rng, count):
    tally = Counter()
    others = [rewrite(next(stream)) for _ in range(230)]
    for n in range(count):
        text = next(stream)
        size, shown = LISTINGS[n % len(LISTINGS)]
        rng.shuffle(others)
        listing, kept = others[:size], others[1 if shown else 0 : size]
        absent, before = ask(text, listing)
        if not absent:
            continue  # the listing holds it already
        assert ask(text, listing, before)[0]
        tally["posts"] += 1
        landed = [*kept, rewrite(text)]
        if ask(text, landed)[0]:
            tally["unmatched"] += 1
            if ask(text, landed, before)[0]:
                tally["duplicates"] += 1
                print(f"  let through: {text!r} as {landed[-1]!r}"[:300], file=sys.stderr)
        for other in others[-3:]:
            tally["unrelated"] += 1
            tally["stops"] += not ask(text, [*kept, other], before)[0]
    return tally


def main(count="40", seed="1"):
    rng, total = random.Random(seed), Counter()
    stream = posts(rng, sentences())
    columns = ("posts", "unmatched", "duplicates", "unrelated", "stops")
    print(f"{'rewriter':18}", *(f"{column:>10}" for column in columns))
    for name, rewrite in REWRITERS.items():
        try:
            tally = trial(rewrite, stream, rng, int(count))
        except (ImportError, FileNotFoundError) as error:
            print(f"{name:18} left out: {error}")
            continue
        total += tally
        print(f"{name:18}", *(f"{tally[column]:10}" for column in columns), flush=True)
    print(f"{'all':18}", *(f"{total[column]:10}" for column in columns))
    stops = total["stops"] / total["unrelated"]
    print(f"duplicates: {total['duplicates']} of {total['unmatched']}; needless stops: {stops:.2%}")
    return total["duplicates"] > 0 or stops >= 0.02


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

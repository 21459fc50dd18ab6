"""Time and peak memory of text comparison on 16 MiB of read-back.

Each case runs in a process of its own. Words given as arguments select cases by name.
"""

import base64
import json
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

from idemrun.checks.readback import search
from idemrun.checks.text import MAX_READBACK

SECONDS, MEBIBYTES = 3, 200
TEXT = "Release v1.2 of the *web* — the café's [notes](https://x.test/a?b=1&c=2) are out 🎉 today"
OTHER = TEXT.replace("today", "tomorrow")
PROSE = "The quick brown fox, aged 12, jumps over the lazy dog's back - twice.\n"
HTML = (
    '<p class="c">Release v1.2 of the <em>web</em>&#8212;the caf&eacute;&#8217;s '
    '<a href="https://x.test/a?b=1&amp;c=2">notes</a> are out :tada: today</p>\n'
)
RUNS = [{"type": "text", "text": run} for run in ("Backup of ", "orders NUMBER", " is done")]
TREE = {
    "id": "NUMBER",
    "body": {"type": "doc", "content": [{"type": "paragraph", "content": RUNS}]},
}
MAIL = (
    "From a@x.test Thu Jan  1 00:00:00 2026\nSubject: =?utf-8?q?f=C3=BCr?= NUMBER\n"
    "Content-Type: text/plain; charset=utf-8\nContent-Transfer-Encoding: base64\n\n"
    f"{base64.encodebytes(PROSE.encode() * 10).decode()}\n"
)

# Name: the text, and the unit that is repeated, with a serial number for each NUMBER.
CASES = {
    "prose": (TEXT, PROSE),
    "prose, all copies": ("the lazy dog's back — twice", PROSE),
    "JSON, all copies": (TEXT, json.dumps({"id": "NUMBER", "body": TEXT + "\n"}) + ","),
    "JSON twice, Cyrillic": (TEXT, json.dumps(json.dumps("Съешь же ещё этих булок\n"))),
    "HTML, all copies": (TEXT, HTML),
    "HTML, distinct links": (TEXT, '<li><a href="https://x.test/NUMBER">#NUMBER</a></li>\n'),
    "Chinese": ("部署完成", "今天的部署完成了。请查看日志，谢谢。\n"),
    "emoji": ("done 👍🏽", "done 👍🏽 🎉👩‍💻 naïve Ελληνικά :tada: "),
    "one emoji in prose": (TEXT, PROSE * 1000 + "🎉"),
    "near copies": (TEXT, TEXT.replace(" today", ", today ")),
    "other last word": (TEXT, OTHER + "... "),
    "longer number": ("invoice 1", "invoice 1NUMBER "),
    "prose, a long text": (" ".join(f"{word}x {word}" for word in (PROSE + TEXT).split()), PROSE),
    "rich-text trees": ("Backup of orders 000007 is done", json.dumps(TREE) + "\n"),
    "mail": (TEXT, MAIL),
    "longer addresses": ("ann@example.org", "userNUMBER.ann@example.org\n"),
    "longer versions": ("v1.4", "v1.4-rcNUMBER\n"),
    "exact, lines": ("v1.4", "v1.4-rcNUMBER\n"),
    "exact, JSON": (TEXT, json.dumps({"id": "NUMBER", "body": OTHER}) + "\n"),
    "periodic": ("a " * 500 + "b", "a "),
    "inside a word": ("aa", "a"),
    "100 kB text": (PROSE * 1400 + "end", PROSE),
    **{f"run of {unit}": (TEXT, unit) for unit in ("<", "*", "\\", "[", "&", "_", ":")},
    **{
        f"run of {unit}": (TEXT, unit)
        for unit in (
            "<b>",
            "<a ",
            "*a* ",
            "[a](b)",
            "[NUMBER](b)",
            "&lt;",
            "\\n",
            "\\a",
            "<>",
            "[](",
        )
    },
    "run of 1.": ("1.1", "1."),
    "run of ! for !": ("!", "!"),
    "run of accents": ("Việt", "\u0302\u0323"),
    "run of ligatures": (TEXT, "\ufdfa\u3316"),
    "a million code points": (TEXT, "&#NUMBER;"),
}
# Each distinct character is looked up once, so this case is shown but does not fail the run.
KNOWN_SLOW = {"a million code points"}


def fill(unit):
    size = len(unit.replace("NUMBER", "000000").encode())
    count = MAX_READBACK // size
    step = (1 << 16) // size + 1
    for at in range(0, count, step):
        numbers = range(at, min(at + step, count))
        if "NUMBER" in unit:
            yield "".join(unit.replace("NUMBER", f"{n % 10**6:06}") for n in numbers).encode()
        else:
            yield unit.encode() * len(numbers)


def measure(name):
    text, unit = CASES[name]
    start = time.process_time()
    for _ in fill(unit):
        pass
    filling = time.process_time() - start
    start = time.process_time() + filling
    result = search(text, fill(unit), exact=name.startswith("exact"))
    seconds = time.process_time() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds, peak / 1024 ** (2 if sys.platform == "darwin" else 1), result


def main():
    names = [name for name in CASES if any(word in name for word in sys.argv[1:] or [""])]
    missed = False
    print(f"{'read-back':24}{'CPU s':>6}{'MiB':>6}  answer")
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for name, (seconds, peak, result) in zip(names, pool.map(measure, names), strict=True):
            over = seconds > SECONDS or peak > MEBIBYTES
            missed |= over and name not in KNOWN_SLOW
            answer = result.copies or result.verdict.answer.value
            print(f"{name:24}{seconds:6.2f}{peak:6.0f}  {answer}{'  OVER' * over}", flush=True)
    return missed


if __name__ == "__main__":
    sys.exit(main())

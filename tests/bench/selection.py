"""What choosing among 100,000 records costs, beside a plain `status`.

python tests/bench/selection.py [COUNT]
"""

import sys
import tempfile
import time
from pathlib import Path

from overhead import Bench

from idemrun.core import keys
from idemrun.core.action import Action
from idemrun.core.record import DONE, Result, Stamp, ended, intended
from idemrun.ledger import codec

RECENT = 100


def fill(ledger, count):
    """Every file is new, so only its contents say that it is old. Half have hashed names."""
    ledger.mkdir()
    for number in range(count):
        key = f"job{number % 10}{'-/'[number // 10 % 2]}{number}"
        stamp = Stamp(time.time() - (60 if number < RECENT else 30 * 86400), "host", "user")
        action = Action(key, "send", keys.fingerprint([key]))
        result = Result(DONE, "exited 0", 0, f"id-{number}", b"id-%d\n" % number)
        record = ended(intended(None, action, f"{number:032x}", stamp), result, stamp)
        (ledger / (record.slug + codec.SUFFIX)).write_bytes(codec.encode(record))


def main(count=100_000):
    with tempfile.TemporaryDirectory() as name:
        bench, ledger = Bench(Path(name), sys.prefix), Path(name, "ledger")
        fill(ledger, int(count))

        def line(text):
            return lambda: [bench.idemrun, *text.split(), "--ledger", str(ledger)]

        assert len(bench.output(*line("log --since 1d")()).stdout.splitlines()) == 2 * RECENT
        texts = ["status", "log --since 1d", "status --match job3*", "status --match *"]
        texts += ["status --failed", "status --prometheus", "log", "prune --older-than 7d"]
        bench.race(f"{count} records, {RECENT} recent", 5, {text: line(text) for text in texts})
        for text in ("log", "log --json", "log --since 1d", "log --match job3*"):
            bench.peak(f"the peak memory of {text}", *line(text)()[1:])


if __name__ == "__main__":
    main(*sys.argv[1:])

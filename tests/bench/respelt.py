"""What the search for respelt keys adds to validating rows.

    .venv-3.11/bin/python tests/bench/respelt.py [ROWS]

ROWS is 100,000 unless given. Each figure is processor time, the least of three turns. It fails if
the search adds over a quarter on a first run or a rerun. Then the ledger gets ten other records for
each row, whose names must be listed, and it fails if one of those records is read.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

from rows import COMMAND, write

from idemrun.batch import rows
from idemrun.batch.validation import validated
from idemrun.cli.commands.batch_respelling import refuse_respelt
from idemrun.core import keys
from idemrun.ledger import codec
from idemrun.options.values import Values

opened = []


def note_opened_records(event, arguments):
    if event == "open" and str(arguments[0]).endswith(codec.SUFFIX):
        opened.append(arguments[0])


def least(work):
    def once():
        started = time.process_time()
        work()
        return time.process_time() - started

    return min(once() for _ in range(3))


def add(ledger, names):
    """The search lists names, and must read none of these, so the files can be empty."""
    for at, key in enumerate(names):
        path = f"{ledger}/{keys.slug(key)}{codec.SUFFIX}"
        if at % 10_000 == 0:
            Path(first := path).touch()
        else:
            os.link(first, path)


def measure(title, values, steps):
    validating = least(lambda: validated(rows.steps(values, COMMAND, print)))
    opened.clear()
    searching = least(lambda: refuse_respelt(steps))
    share = searching / validating
    print(f"{title:44}{validating:6.2f} s +{searching:5.2f} s ({share:4.0%}), {len(opened)} read")
    if opened:
        sys.exit("the record of another key was read")
    return share


def main(count):
    sys.addaudithook(note_opened_records)
    with tempfile.TemporaryDirectory() as directory:
        os.environ["HOME"] = os.environ["XDG_STATE_HOME"] = directory
        path, ledger = Path(directory, "rows.csv"), Path(directory, "ledger")
        write(path, count + 1)
        path.write_text("".join(path.read_text().splitlines(True)[:-1]))  # it repeats a key
        ledger.mkdir()
        values = Values({"rows": str(path), "key": "pay-2026-12-{email}", "ledger": str(ledger)})
        steps = validated(rows.steps(values, COMMAND, print))
        shares = [measure("An empty ledger", values, steps)]
        add(ledger, (step.key for step in steps))
        shares.append(measure("A record for every row", values, steps))
        for year in range(2016, 2026):
            add(ledger, (step.key.replace("2026", str(year), 1) for step in steps))
        measure(f"And {10 * count:,} records of other payouts", values, steps)
        print(f"{'  os.listdir alone takes':52}+{least(lambda: os.listdir(ledger)):5.2f} s")
        add(ledger, (f"pay-2026-12-other{n}@example.org" for n in range(count)))
        measure(f"And {count:,} others of this payout", values, steps)
    if max(shares) > 0.25:
        sys.exit("a target was missed")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100_000)

"""How long 200 small migrations take under --auto, against a loop of plain psql.

    .venv-3.11/bin/python tests/bench/sql_migrations.py [--turns N] [--release newest]

Each turn has new databases and a new ledger, and each figure is a median. psql is started directly,
without the wrapper that Debian puts on PATH, which would slow the plain loop most. It fails if
applying takes over 3 times as long as the loop, or resuming takes over a second.
"""

import shutil
import statistics
import sys
import time
from collections import defaultdict

import sql_rig

from support.databases import Database
from support.pages import examples

COUNT = 200
LOOP = 'for file in migrations/*.sql; do psql -X1 -v ON_ERROR_STOP=1 "$url" -f "$file"; done'
(BATCH,) = examples("idemrun-sql.7")["MIGRATIONS"]


def timed(db, line):
    started = time.perf_counter()
    db.box.sh(line, env={"url": db.url, "stage": "prod"}).expect(0)
    seconds = time.perf_counter() - started
    assert len(db.effects()) == COUNT
    return seconds


def main():
    parser = sql_rig.parser(__doc__)
    parser.add_argument("--turns", type=int, default=5)
    arguments, times = parser.parse_args(), defaultdict(list)
    with sql_rig.database(arguments.release) as first:
        box = first.box
        box.env["PGOPTIONS"] = "-c synchronous_commit=on"  # as on any server but the tests' own
        for number in range(COUNT):
            table = f"CREATE TABLE t{number} (id bigint PRIMARY KEY, name text);"
            text = f"{table}\nINSERT INTO effects VALUES ('{number}');\n"
            first.write(text, f"migrations/{number:03}.sql")
        for _ in range(arguments.turns):
            times["plain psql loop"].append(timed(Database(first.server, box), LOOP))
            db = Database(first.server, box)
            times["applying"].append(timed(db, BATCH))
            times["resuming"].append(timed(db, BATCH))
            shutil.rmtree(box.ledger)
            times["resuming with an empty ledger"].append(timed(db, BATCH))
            shutil.rmtree(box.ledger)
    medians = {name: statistics.median(each) for name, each in times.items()}
    for name, seconds in medians.items():
        print(f"{seconds:6.2f} s  {name}")
    print(f"{(ratio := medians['applying'] / medians['plain psql loop']):6.2f}    ratio")
    if ratio > 3 or medians["resuming"] > 1:
        sys.exit("a target was missed")


if __name__ == "__main__":
    main()

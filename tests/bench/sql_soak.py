"""Kill psql, idemrun or the server at random instants under --auto, and count the rows.

    .venv-3.11/bin/python tests/bench/sql_soak.py [KILLS] [--seed N] [--release newest]

Each round has its own key, whose script inserts two rows with a pause between them. Three kills in
ten are timed from the commit, and the others from the intent or the start. After one kill in four,
the ledger is deleted too. Recovery is the same line again, for as long as it exits 121: there is no
check and no `resolve`. A run that ended before its kill is not counted as one. Exits 1 if any key's
rows are not there exactly once, or if a rerun ends in any other way.
"""

import os
import random
import shutil
import signal
import sys
import time
from collections import Counter
from contextlib import suppress

import psutil
import sql_rig

from support.postgres_servers import USER, connect

VICTIMS = ("psql", "recorder", "first pid", "whole group", "session", "server")
WORK = """INSERT INTO effects VALUES (:'key' || ' begins');
SELECT pg_sleep(0.02);
INSERT INTO effects VALUES (:'key' || ' ends');
"""
SCRIPTS = {"bare.sql": WORK, "own.sql": f"BEGIN;\n{WORK}COMMIT;\n"}


def await_intent(db, process, key):
    """Before its intent, a run has only read. Most kills should come after that."""
    while process.poll() is None and not db.box.path(key).exists():
        time.sleep(0.001)


def await_commit(db, process, key):
    """The time between the commit and its record is so short that chance would seldom find it."""
    with connect(db.server.port, db.name) as watcher:
        query = "SELECT FROM effects WHERE what = %s"
        while process.poll() is None and not watcher.execute(query, [f"{key} ends"]).rowcount:
            time.sleep(0.0005)


def kill(db, process, victim):
    """Whether the victim was there to be killed."""
    if process.poll() is not None:
        return False
    if victim == "server":
        db.server.crash()
        db.server.start()
        return True
    if victim == "session":
        query = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = %s"
        return (True,) in db.sql(query, [USER])
    with suppress(ProcessLookupError, psutil.Error):
        first = psutil.Process(process.pid)
        targets = {
            "psql": lambda: [each.pid for each in first.children(True) if each.name() == "psql"],
            "recorder": lambda: [each.pid for each in first.children()],
            "first pid": lambda: [first.pid],
            "whole group": lambda: [-first.pid],
        }[victim]()
        for pid in targets:
            os.kill(pid, signal.SIGKILL)
        return bool(targets)
    return False


def rows(db, key):
    return db.sql("SELECT what FROM effects WHERE what LIKE %s ORDER BY 1", [f"{key} %"])


def where(db, key):
    path = db.box.path(key)
    if path.exists() and 'state: "done"' in path.read_text():
        return "committed and recorded"
    return "COMMITTED, NOT RECORDED" if rows(db, key) else "not committed"


def recover(db, line):
    for _ in range(100):
        if (result := db.box.run(*line)).status != 121:
            break
    return result


def soak(db, kills, chance):
    landed, faults, span, keys = Counter(), Counter(), 0.15, []
    for name, text in SCRIPTS.items():
        db.write(text, name)
    while landed.total() < kills:
        keys.append(key := f"round-{len(keys)}")
        script = ("-f", chance.choice(list(SCRIPTS)), "-v", f"key={key}")
        line = ("--auto", "--key", key, "--", "psql", db.url, *script)
        process, victim = db.box.start(*line), chance.choice(VICTIMS)
        aim = chance.choices((None, await_intent, await_commit), (1, 6, 3))[0]
        if aim:
            aim(db, process, key)
        time.sleep(chance.uniform(0, 0.001 if aim is await_commit else span))
        was_killed = kill(db, process, victim)
        loses_ledger = was_killed and chance.random() < 0.25
        if loses_ledger or chance.random() < 0.5:  # otherwise the rerun races with any survivor
            process.finish()
        if was_killed:
            landed[victim, where(db, key), loses_ledger] += 1
        if loses_ledger:
            shutil.rmtree(db.box.ledger, ignore_errors=True)
        if (result := recover(db, line)).status:
            faults["reruns that did not exit 0"] += 1
            print(f"{key}, after killing the {victim}:\n{result.stderr}", file=sys.stderr)
        if not process.stderr.closed:
            process.finish()
        # Under any load, one such kill in ten comes too late, so they cover the run to its end.
        if aim is await_intent and victim not in ("psql", "session"):
            span *= 1.02 if was_killed else 0.84
    for key in keys:  # at the end, so that a commit which a later crash has lost is noticed
        found = rows(db, key)
        faults["duplicates"] += len(found) > len(set(found))
        faults["lost or partial effects"] += len(set(found)) < 2
    return landed, faults


def main():
    parser = sql_rig.parser(__doc__)
    parser.add_argument("kills", nargs="?", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    with sql_rig.database(arguments.release) as db:
        landed, faults = soak(db, arguments.kills, random.Random(arguments.seed))
    print(f"{landed.total():6}  kills")
    for (victim, state, lost), count in sorted(landed.items()):
        print(f"{count:6}  killed the {victim}{', and deleted the ledger' * lost}; {state}")
    for name, count in sorted(faults.items()):
        print(f"{count:6}  {name}")
    return 1 if faults.total() else 0


if __name__ == "__main__":
    sys.exit(main())

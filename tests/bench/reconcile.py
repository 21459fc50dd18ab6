"""How long --reconcile takes, against a batch of the same items with the same check.

    .venv-3.11/bin/python tests/bench/reconcile.py [COUNT [TURNS]]

The command is `true`, so that the batch is as cheap as a batch can be. The contenders take turns,
and each figure is a median. It fails if any kind of reconciling takes over 1.5 times as long.
"""

import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from json import loads
from pathlib import Path

IDEMRUN = str(Path(sys.executable).with_name("idemrun"))
BATCH = "A batch that runs every item"


def processor_time():
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def timed(root, count, expected, *options, is_there=False, command=("true",)):
    """Seconds and CPU seconds. Every item must end with the `expected` status."""
    env = {"HOME": str(root), "IDEMRUN_LEDGER": str(root / "ledger"), "PATH": "/usr/bin:/bin"}
    env["FOUND"] = "yes" if is_there else ""
    check = ("--check", 'test -n "${FOUND:+$IDEMRUN_ITEM}"')
    line = [IDEMRUN, "batch", "-q", "--json", "--key", "k-{item}", *check, *options]
    started, used = time.perf_counter(), processor_time()
    ended = subprocess.run(
        [*line, *map(str, range(count)), "--", *command], env=env, capture_output=True, text=True
    )
    took = time.perf_counter() - started, processor_time() - used
    statuses = Counter(loads(each)["status"] for each in ended.stdout.splitlines())
    if statuses != {expected: count}:
        sys.exit(f"expected {count} {expected}, but got {statuses}:\n{ended.stderr[-2000:]}")
    return took


def put_in_doubt(root):
    for path in (root / "ledger").glob("*.yaml"):
        path.write_text(path.read_text().replace('state: "done"', 'state: "failed"'))


def one_turn(root, count):
    def reconcile(expected, *options, is_there=False):
        return timed(root, count, expected, "--reconcile", *options, is_there=is_there)

    yield "None has run", reconcile("not_run")
    yield BATCH, timed(root, count, "created")
    yield "All are done and there", reconcile("skipped", is_there=True)
    yield "All are missing", reconcile("missing")
    put_in_doubt(root)
    yield "All are in doubt, and absent", reconcile("not_run", "--settle", "1s")
    shutil.rmtree(root / "ledger")
    yield "The ledger is lost, and all are there", reconcile("already_existed", is_there=True)


def main(count=1000, turns=3):
    found = defaultdict(list)
    for _ in range(turns):
        with tempfile.TemporaryDirectory(prefix="idemrun-bench-") as directory:
            for title, took in one_turn(Path(directory), count):
                found[title].append(took)
    medians = {}
    for title, turns_taken in found.items():
        medians[title] = [statistics.median(each) for each in zip(*turns_taken, strict=True)]
    batch = medians[BATCH]
    for title, (seconds, used) in medians.items():
        ratios = f"{seconds / batch[0]:5.2f} times ({used / batch[1]:4.2f} by CPU)"
        print(f"{title:40}{seconds:7.2f} s ({used:5.2f} s CPU){ratios}")
    if any(seconds > 1.5 * batch[0] for seconds, _ in medians.values()):
        sys.exit("a target was missed")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

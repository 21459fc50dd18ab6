"""What keeping evidence costs a run, a batch, a stream and the window.

python tests/bench/evidence.py
"""

import statistics
import sys
import tempfile
from functools import partial
from pathlib import Path

from overhead import WINDOW, Bench, listed

WAYS = {"--no-evidence": ["--no-evidence"], "evidence": []}


def main(bench):
    def race(title, turns, *words):
        def line(way):
            return [bench.idemrun, words[0], *way, "--ledger", bench.fresh(), *words[1:]]

        bench.race(title, turns, {name: partial(line, way) for name, way in WAYS.items()})

    race("A first run of true", 30, "run", "-k", "k", "--", "true")
    items = ("--from", listed(bench, 300))
    race("A batch of 300 true", 7, "batch", "-k", "{item}", *items, "--", "true")
    race("1 GiB of stdout", 7, "run", "-k", "k", "--", "head", "-c", str(1 << 30), "/dev/zero")
    ledger, times = bench.fresh(), {name: [] for name in WAYS}
    for number in range(60):
        for name, way in WAYS.items():
            line = ("--ledger", ledger, f"--key=k{number}{name}", *way, "--", "date", "+%s%N")
            ran = bench.output(bench.python, "-c", WINDOW, *line)
            times[name].append((int(ran.stderr.split()[-1]) - int(ran.stdout)) / 1e6)
    print("\nFrom the command's exit to a durable record (median of 60)")
    for name, found in times.items():
        print(f"  {name:44}{statistics.median(found):10.2f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        main(Bench(Path(directory), sys.prefix))

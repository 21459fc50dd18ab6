"""Cut the power at random instants, recover, and count the effects. It needs root.

    python tests/bench/power_cuts.py [CUTS] [--seed N]

The rounds take turns on ext4 and xfs, and at a run, a batch with a report, a catch-up and a Python
call. Recovery is a rerun with no check, which must never duplicate, and then a rerun with a check,
which must leave each effect exactly once. Exits 1 if any effect is duplicated or lost.
"""

import argparse
import itertools
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from support.power import SIZES, Image
from support.power_workloads import WORKLOADS


def one_round(work, image, delay, faults):
    """Cut the power `delay` seconds after the work has opened its ledger. Say where it landed."""
    target, ledger = work.outside / "target", image.path / work.name
    target.write_text("")
    environment = {"PATH": os.environ["PATH"], "HOME": str(image.path), "TMPDIR": str(work.outside)}
    environment |= {"IDEMRUN_LEDGER": str(ledger), "TARGET": str(target)}
    quietly = {"env": environment, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}

    def entries():
        return len(os.listdir(ledger)) if ledger.exists() else 0

    for line in work.before():
        subprocess.run(line, check=True, **quietly)
    before, process = entries(), subprocess.Popen(work.line(), start_new_session=True, **quietly)
    while entries() == before and process.poll() is None:
        time.sleep(0.0005)
    time.sleep(delay)
    was_over = process.poll() is not None
    image.cut_power(None if was_over else process)

    status = subprocess.run(work.line(), **quietly).returncode
    faults["reruns with an unexpected status"] += status not in (0, 122)
    checked = subprocess.run(work.line(with_check=True), **quietly).returncode if status else 0
    faults["reruns with an unexpected status"] += checked != 0
    effects = Counter(target.read_text().split())
    faults["duplicates"] += sum(count > 1 for count in effects.values())
    faults["lost effects"] += len(set(work.wanted) - effects.keys())
    faults["finished work in doubt again"] += was_over and status != 0
    return "after the end" if was_over else "left doubt" if status else "left no doubt"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cuts", nargs="?", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    chance, landed, faults = random.Random(arguments.seed), Counter(), Counter()
    spans = dict.fromkeys(WORKLOADS, 0.02)
    with tempfile.TemporaryDirectory() as root, ExitStack() as stack:
        images = [stack.enter_context(closing(Image(kind, f"{root}/{kind}"))) for kind in SIZES]
        turns = itertools.cycle(itertools.product(images, WORKLOADS))
        for number, (image, kind) in zip(range(arguments.cuts), turns, strict=False):
            work = kind(f"round{number}", image.path, Path(root))
            where = one_round(work, image, chance.uniform(0, spans[kind]), faults)
            landed[image.path.name, kind.__name__, where] += 1
            # About one cut in six comes after the end, so the cuts cover the whole of the work.
            spans[kind] *= 0.8 if where == "after the end" else 1.045
    print(f"{landed.total():6}  power cuts")
    for names, count in sorted(landed.items()):
        print(f"{count:6}  {', '.join(names)}")
    for name, count in sorted(faults.items()):
        print(f"{count:6}  {name}")
    return 1 if faults.total() else 0


if __name__ == "__main__":
    sys.exit(main())

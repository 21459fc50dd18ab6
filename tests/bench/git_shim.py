"""What `guard --once git-new-branch` adds to a git command.

    python tests/bench/git_shim.py

Each command is run through the shim and directly, in turns, in a checkout whose origin is a local
directory. It exits 1 if a command that is no push gains 10 ms.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from support.git import git, make_checkout
from support.guarded import Guard
from support.programs import need
from support.sandbox import Sandbox

# What is run, how often, and whether it is a push.
ROWS = {
    "git status": ("status --short", 100, False),
    "git merge-base": ("-C . merge-base HEAD HEAD", 100, False),
    "an alias": ("st", 100, False),
    "a push that makes no branch": ("push -q origin main", 10, True),
}


def milliseconds(box, program, words):
    began = time.perf_counter()
    command = [program, *words.split()]
    subprocess.run(command, cwd=box.work, env=box.env, stdout=subprocess.DEVNULL, check=True)
    return (time.perf_counter() - began) * 1000


def main():
    missed = False
    with tempfile.TemporaryDirectory() as root, closing(Sandbox(Path(root))) as box:
        make_checkout(box)
        git(box, "config", "alias.st", "status --short")
        guard = Guard(box, options="--once git-new-branch")
        shim, box.env["PATH"] = guard.run('command -v git; echo "$PATH"').stdout.splitlines()
        programs = (need("git"), shim)
        print(f"{'median, in ms':30} {'direct':>8} {'guarded':>8} {'gain':>8}")
        for title, (words, count, is_push) in ROWS.items():
            times = [[milliseconds(box, each, words) for each in programs] for _ in range(count)]
            alone, through = map(statistics.median, zip(*times, strict=True))
            missed |= not is_push and through - alone >= 10
            print(f"{title:30} {alone:8.1f} {through:8.1f} {through - alone:+8.1f}")
    return missed


if __name__ == "__main__":
    sys.exit(main())

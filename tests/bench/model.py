"""The model test at length: python tests/bench/model.py [STEPS]

Half of the steps are on a local ledger and half on a shared one. It stops at the first history that
breaks a promise, and prints it.
"""

import os
import sys
import tempfile
import time
from itertools import count
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from support.world import explore

wanted, began = int(sys.argv[1]) if sys.argv[1:] else 1_000_000, time.process_time()
steps = histories = 0
with tempfile.TemporaryDirectory(dir="/dev/shm" if os.path.isdir("/dev/shm") else None) as root:
    for first in count(0, 100):
        if steps >= wanted:
            break
        for shared in (False, True):
            steps += explore(root, range(first, first + 100), shared, length=30)
            histories += 100
print(f"{steps:,} steps in {histories:,} histories broke no promise")
print(f"{time.process_time() - began:.0f} s of processor time")

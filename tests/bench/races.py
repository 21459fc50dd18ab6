"""The suite's races and random kills at their full size. Arguments go to pytest.

.venv-3.11/bin/python tests/bench/races.py
"""

import sys
from pathlib import Path

import pytest

if __name__ == "__main__":
    tests = str(Path(__file__).parents[1])
    sys.exit(pytest.main([tests, "--full-size", "--durations=0", *sys.argv[1:]]))

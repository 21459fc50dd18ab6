#!/usr/bin/env python3
"""Prints what idemrun depends on, its extras included, as a requirements file.

With --lowest, each requirement is pinned to its lower bound.
"""

import sys
import tomllib
from pathlib import Path

FOR_DEVELOPERS = ("lint", "test")

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
requirements = project["dependencies"]
for extra, more in project["optional-dependencies"].items():
    if extra not in FOR_DEVELOPERS:
        requirements += more

if "--lowest" in sys.argv:
    if unbounded := [line for line in requirements if ">=" not in line.partition(";")[0]]:
        sys.exit(f"pyproject.toml gives no lower bound for {', '.join(unbounded)}")
    requirements = [line.replace(">=", "==", 1) for line in requirements]
print(*requirements, sep="\n")

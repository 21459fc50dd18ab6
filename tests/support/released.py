"""The releases of idemrun: what the first one wrote, and each program from git's history."""

import subprocess
import sys
from pathlib import Path

import pytest

from support.programs import need
from support.sandbox import IDEMRUN

COMMITS = {"0.1.0": "ba2af10", "0.2.0": "16e2c42"}
DATA = Path(__file__).parents[1] / "data/released"

_SCRIPT = """\
#!{python}
import sys
sys.path.insert(1, {source!r})
import idemrun.__main__
assert idemrun.__main__.__file__.startswith({source!r})
idemrun.__main__.main()
"""


def install(directory, version="0.1.0"):
    """Returns the program's path."""
    commit = COMMITS[version]
    archive = subprocess.run(
        [need("git"), "archive", commit, "idemrun"], cwd=DATA.parents[2], capture_output=True
    )
    if archive.returncode:
        pytest.skip(f"git's history here lacks the released commit {commit}")
    subprocess.run(["tar", "-xf", "-"], input=archive.stdout, cwd=directory, check=True)
    program = directory / "bin/idemrun"
    program.parent.mkdir()
    program.write_text(_SCRIPT.format(python=sys.executable, source=str(directory)))
    program.chmod(0o755)
    return program


def importing(program):
    """The environment in which Python imports the package that belongs to `program`."""
    return {} if program == IDEMRUN else {"PYTHONPATH": Path(program).parents[1]}

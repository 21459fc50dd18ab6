"""The first release of idemrun: what it wrote, and the program itself from git's history."""

import subprocess
import sys
from pathlib import Path

import pytest

from support.programs import need

COMMIT = "ba2af10"
DATA = Path(__file__).parents[1] / "data/released"

_SCRIPT = """\
#!{python}
import sys
sys.path.insert(1, {source!r})
import idemrun.__main__
assert idemrun.__main__.__file__.startswith({source!r})
idemrun.__main__.main()
"""


def install(directory):
    """Returns the program's path."""
    archive = subprocess.run(
        [need("git"), "archive", COMMIT, "idemrun"], cwd=DATA.parents[2], capture_output=True
    )
    if archive.returncode:
        pytest.skip(f"git's history here lacks the released commit {COMMIT}")
    subprocess.run(["tar", "-xf", "-"], input=archive.stdout, cwd=directory, check=True)
    program = directory / "bin/idemrun"
    program.parent.mkdir()
    program.write_text(_SCRIPT.format(python=sys.executable, source=str(directory)))
    program.chmod(0o755)
    return program

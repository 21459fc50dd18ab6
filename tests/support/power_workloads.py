"""Four kinds of work to cut the power under. Each has the effects that `wanted` lists.

An effect adds its key as a line to $TARGET, which is not on the disk that loses power, and then
runs the shell text in $AFTER. The check looks for that line.
"""

import sys
from pathlib import Path

IDEMRUN = str(Path(sys.executable).parent / "idemrun")
EFFECT = 'echo "$IDEMRUN_KEY" >> "$TARGET"; eval "${AFTER-}"'
CHECK = ("--settle", "0", "--check", 'grep -qxF "$IDEMRUN_KEY" "$TARGET"')
FUNCTION = f"""
import os, subprocess, sys
import idemrun
key, has_check = sys.argv[1], sys.argv[2:]
def effect():
    subprocess.run(["sh", "-c", {EFFECT!r}], env=os.environ | {{"IDEMRUN_KEY": key}}, check=True)
def check():
    return key in open(os.environ["TARGET"]).read().split()
try:
    idemrun.Ledger().run(key, effect, check=check if has_check else None, settle=0)
except idemrun.InDoubt:
    sys.exit(122)
"""


class Run:
    def __init__(self, name, disk, outside):
        """`disk` loses its power, and `outside` does not."""
        self.name, self.disk, self.outside = name, disk, outside
        self.wanted = [name]

    def before(self):
        """The lines to run first."""
        return []

    def options(self):
        return ("--key", self.name)

    def line(self, with_check=False):
        check = CHECK if with_check else ()
        return (IDEMRUN, *self.options(), *check, "--", "sh", "-c", EFFECT)


class BatchWithReport(Run):
    def __init__(self, *given):
        super().__init__(*given)
        self.wanted = [f"{self.name}-{who}" for who in ("ann", "bob", "cyd")]
        self.report = self.disk / f"{self.name}.csv"
        (self.outside / "rows.csv").write_text("who,amount\nann,1\nbob,2\ncyd,3\n")

    def options(self):
        rows = ("--rows", self.outside / "rows.csv", "--report", self.report)
        return ("batch", *rows, "--key", f"{self.name}-{{who}}")


class CatchUp(Run):
    def __init__(self, *given):
        super().__init__(*given)
        self.wanted = [f"{self.name}-2020-03-0{day}" for day in (1, 2, 3, 4)]

    def _on(self, day):
        return ("--key", self.name, "--per", "day", "--at", f"2020-03-0{day}")

    def before(self):
        return [(IDEMRUN, *self._on(1), "--", "sh", "-c", EFFECT)]

    def options(self):
        return (*self._on(4), "--catch-up", "5")


class PythonCall(Run):
    def line(self, with_check=False):
        return (sys.executable, "-c", FUNCTION, self.name, *["check"] * with_check)


WORKLOADS = (Run, BatchWithReport, CatchUp, PythonCall)

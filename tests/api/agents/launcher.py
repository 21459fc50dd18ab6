"""Run one agent many times, but import its framework only once, since that is most of a run.

Each line of stdin asks for a run. The run is a fork with its own session and environment, and it
imports idemrun and `story` for itself. Its exit status and its output come back as a line.
"""

import ast
import gc
import json
import os
import runpy
import sys
from pathlib import Path

AGENT = sys.argv[1]

for statement in ast.parse(Path(AGENT).read_text()).body:
    is_import = isinstance(statement, ast.Import | ast.ImportFrom)
    if is_import and getattr(statement, "module", None) != "story":
        exec(ast.unparse(statement), {})
assert "idemrun" not in sys.modules
gc.freeze()  # or each run would go through all of the framework's objects as it ends

for line in sys.stdin:
    arguments, environment = json.loads(line)
    outputs = [Path(environment["TMPDIR"], name) for name in ("stdout", "stderr")]
    if (pid := os.fork()) == 0:
        os.setsid()
        for descriptor, path in enumerate(outputs, 1):
            os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), descriptor)
        os.environ.update(environment)
        sys.argv = [AGENT, *arguments]
        runpy.run_path(AGENT, run_name="__main__")
        sys.exit()
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    print(json.dumps([status, *(path.read_text() for path in outputs)]), flush=True)

"""Start-up time is what gets imported, so that is pinned here. Benchmarks do the timing."""

import sys

from support.sandbox import IDEMRUN

# What a skip may import beyond that which its two libraries bring with them.
STANDARD = {
    *("__future__", "_blake2", "_hashlib", "_signal", "_typing", "binascii", "contextlib", "enum"),
    *("fcntl", "gc", "hashlib", "importlib", "math", "signal", "typing"),
    *("annotationlib", "ast", "_ast", "_math_integer"),  # what those bring in newer Pythons
}
SKIP = {
    "": "__main__ cli command core engine ledger options system",
    "cli": "render commands commands.run dispatch parse parse.commands parse.quick",
    "cli.render": "report streams",
    "command": "recorder signals",
    "core": "action decision errors ids keys outcome quoting record units",
    "engine": "inquiry once",
    "ledger": "codec local local.store recall rescue store",
    "options": "build table",
    "system": "durable host lineage stdio yamltext",
}
RUN = {
    "command": "child tap",
    "engine": "attempt",
    "ledger": "local.hold",
    "system": "capture locks",
}


def ours(table):
    paths = (("idemrun", package, name) for package in table for name in table[package].split())
    return {"idemrun", *(".".join(filter(None, path)) for path in paths)}


def imported(box, *arguments):
    log = box.call(sys.executable, "-v", *arguments, env={"IDEMRUN_LEDGER": None}).expect(0).stderr
    return {line.split("'")[1] for line in log.splitlines() if line.startswith("import '")}


def test_what_a_run_and_a_skip_import(box):
    libraries = imported(
        box, "-c", "import platformdirs, ruamel.yaml; platformdirs.user_state_dir()"
    )
    line = (IDEMRUN, "--key", "k", "--", "true")
    run, skip = (imported(box, *line) - libraries - STANDARD for _ in range(2))
    assert skip == ours(SKIP)
    assert run - {"pwd", "select"} == ours(SKIP) | ours(RUN)

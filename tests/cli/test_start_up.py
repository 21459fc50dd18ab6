"""Start-up time is what gets imported, so that is pinned here. Benchmarks do the timing."""

import sys

SHORT = {"binascii", "gc", "_sha256", "_sha2"}  # all that the short way to a skip may add
# What a skip may import beyond that which ruamel.yaml brings with it.
STANDARD = {
    *("__future__", "_blake2", "_hashlib", "_signal", "_typing", "binascii", "contextlib", "enum"),
    *("errno", "fcntl", "gc", "hashlib", "importlib", "math", "signal", "typing"),
    *("annotationlib", "ast", "_ast", "_math_integer"),  # what those bring in newer Pythons
}
SKIP = {
    "": "__main__ checks cli command core engine ledger options skip system usual",
    "checks": "question",
    "cli": "commands commands.ledgers commands.run dispatch parse render",
    "cli.parse": "batching command commands guarding operating quick relaying running spelling",
    "cli.render": "report streams",
    "command": "asking job once recorder signals",
    "core": "action decision errors ids keys notices outcome quoting reconcile record units",
    "engine": "attempt inquiry once",
    "ledger": "codec door local local.directory local.store places rescue store",
    "options": "batch build table values",
    "system": "caller durable home host lineage signal_names stdio yamltext",
}
RUN = {
    "command": "child effect stderr tap",
    "engine": "evidence",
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
    bare = imported(box, "-c", "pass")
    libraries = imported(box, "-c", "import ruamel.yaml")
    # Not through the launcher, since that of an old pip imports `re`.
    main = ("-c", "from idemrun.__main__ import main; main()", "--key", "k")
    run, short = (imported(box, *main, "--", "true") for _ in range(2))
    assert short - bare - SHORT == {
        "idemrun",
        "idemrun.__main__",
        "idemrun.skip",
        "idemrun.environment",
    }
    skip = imported(box, *main, "--json", "--", "true") - libraries - STANDARD - SHORT
    assert {name for name in skip if "json" not in name} == ours(SKIP)
    # From Python 3.15, this imports `inspect`.
    stack = imported(box, "-c", "import contextlib as c; c.ExitStack().enter_context(c.closing(0))")
    assert run - libraries - stack - STANDARD - SHORT - {"pwd", "select"} == ours(SKIP) | ours(RUN)

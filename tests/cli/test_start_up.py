"""Start-up time is mostly imports, so slow ones are forbidden here. Benchmarks do the timing."""

import sys

import pytest

# Each name forbids its submodules too.
SLOW_LIBRARIES = {
    *("typer", "click", "ruamel", "rich", "platformdirs", "jmespath", "webencodings", "pydantic"),
    *("boto3", "botocore", "psycopg", "pg8000", "urllib3"),
}
SLOW_STANDARD_MODULES = {
    *("argparse", "asyncio", "concurrent", "csv", "dataclasses", "decimal", "difflib", "email"),
    *("hashlib", "html", "http", "json", "logging", "pathlib", "random", "shutil", "socket"),
    *("sqlite3", "ssl", "subprocess", "tempfile", "threading", "urllib", "uuid", "zoneinfo"),
    *("datetime", "typing"),
}
OTHER_FEATURES = {
    *("idemrun.api", "idemrun.batch", "idemrun.guard", "idemrun.http", "idemrun.mcp"),
    *("idemrun.rules", "idemrun.checks.text"),
    *("idemrun.ledger.git", "idemrun.ledger.postgres", "idemrun.ledger.s3"),
    "idemrun.ledger.shared",
}
NOT_FOR_A_PLAIN_RUN = SLOW_LIBRARIES | SLOW_STANDARD_MODULES | OTHER_FEATURES
# A plain skip is answered by idemrun/skip.py, before the command line is loaded.
NOT_FOR_A_PLAIN_SKIP = NOT_FOR_A_PLAIN_RUN | {
    *("idemrun.cli", "idemrun.core", "idemrun.ledger", "idemrun.system"),
    *("collections", "contextlib", "enum", "re"),
}


def imports_of(box, *arguments):
    log = box.call(sys.executable, "-v", *arguments, env={"IDEMRUN_LEDGER": None}).expect(0).stderr
    return {line.split("'")[1] for line in log.splitlines() if line.startswith("import '")}


def forbidden_imports(box, forbidden, *arguments):
    # Not through the launcher, since that of an old pip imports `re`.
    loaded = imports_of(box, "-c", "from idemrun.__main__ import main; main()", *arguments)
    assert "idemrun.__main__" in loaded
    ours = loaded - imports_of(box, "-c", "pass")
    return {name for name in forbidden if any(f"{m}.".startswith(f"{name}.") for m in ours)}


def test_a_run_and_a_skip_import_nothing_slow(box):
    assert not forbidden_imports(box, NOT_FOR_A_PLAIN_RUN, "--key", "k", "--", "true")
    assert not forbidden_imports(box, NOT_FOR_A_PLAIN_SKIP, "--key", "k", "--", "true")
    assert not forbidden_imports(box, NOT_FOR_A_PLAIN_SKIP, "--key", "k", "--json", "--", "true")


@pytest.mark.parametrize(
    ("line", "expected"),
    [("status --all", set()), ("show k", set()), ("status --help", {"typer"})],
)
def test_only_help_imports_typer(box, line, expected):
    box.run("--key", "k", "--", "true", env={"IDEMRUN_LEDGER": None}).expect(0)
    assert forbidden_imports(box, {"typer"}, *line.split()) == expected

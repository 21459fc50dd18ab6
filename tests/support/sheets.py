"""Running a batch over a file of rows, and reading its report."""

import csv

from idemrun.batch import rows
from idemrun.batch.validation import validated
from idemrun.options import batch_table, table
from idemrun.options.values import Values

PAY = ("--", "sh", "-c", 'printf "%s\\n" "$*" >> "$TARGET"; echo "id-$1"', "pay")


def save(box, name, content):
    (box.work / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def pay(box, content, *options, name="pay.csv", words=("{email}", "{amount}")):
    """Each row's effect is a line of `words`."""
    save(box, name, content)
    return box.run("batch", "--rows", name, "--key", "dec-{email}", *options, *PAY, *words)


def report(box, name="out.csv"):
    with open(box.work / name, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def statuses(box):
    return [row["idemrun_status"] for row in report(box)]


def jobs(directory, content, /, *words, name="pay.csv", warn=print, **options):
    """What a batch would run, found in this process."""
    (directory / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    given = {batch_table.ROWS.name: str(directory / name), table.KEY.name: "dec-{email}", **options}
    values = Values({name: value for name, value in given.items() if value is not None})
    return [step.job() for step in validated(rows.steps(values, words, warn))]

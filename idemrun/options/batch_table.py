"""The options that only a batch has."""

from idemrun.core import units
from idemrun.options.values import Group, not_blank


def _encoding(label: str) -> str:
    import webencodings

    label = label.lower().replace("latin-", "latin").removesuffix("-sig")  # as Python spells them
    found = webencodings.lookup(label) if label.isascii() else None
    if found is None or found.name == "replacement":  # an encoding that it will not read
        raise ValueError("expected a name such as windows-1252, latin1, shift_jis or utf-16le")
    return label


def _names(text: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in not_blank(text).split(","))


def _assignment(text: str) -> tuple[tuple[str, str]]:
    name, equals, value = text.partition("=")
    if not equals:
        raise ValueError("expected NAME=VALUE")
    return ((name, not_blank(value)),)


OPTIONS = Group()
FROM = OPTIONS.option("from", "FILE", "Read the items, one a line; - is stdin.", not_blank)
NULL = OPTIONS.flag("null", "Items in that file end with NUL.", short="0")
ROWS = OPTIONS.option(
    "rows",
    "FILE",
    "Read CSV, TSV or JSON rows, and fill in {column}; - is stdin.",
    not_blank,
)
FORMAT = OPTIONS.option(
    "format",
    "FORMAT",
    "Read the rows as csv, json or jsonl, whatever the file is called.",
    str,
    choices=("csv", "json", "jsonl"),
)
COLUMNS = OPTIONS.option(
    "columns", "NAMES", "Name the columns of a CSV file that has no header: email,amount.", _names
)
ENCODING = OPTIONS.option(
    "encoding", "NAME", "The encoding of the items or rows. Default: UTF-8.", _encoding
)
PLAN = OPTIONS.option("plan", "FILE", "Run the steps of a YAML plan.", not_blank)
VAR = OPTIONS.option(
    "var", "NAME=VALUE", "Set a variable of the plan. May be repeated.", _assignment, many=True
)
DELAY = OPTIONS.option("delay", "DURATION", "Pause between items that ran.", units.duration)
KEEP_GOING = OPTIONS.flag("keep-going", "Go past items that failed with no effect.")
REPORT = OPTIONS.option(
    "report", "FILE", "Write each item's key, status and id, as CSV or JSON Lines.", not_blank
)

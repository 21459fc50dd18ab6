"""The options that only a batch has."""

from idemrun.core import units
from idemrun.options.values import Option, flag, not_blank


def _encoding(label: str) -> str:
    import webencodings

    label = label.lower().replace("latin-", "latin").removesuffix("-sig")  # as Python spells them
    found = webencodings.lookup(label) if label.isascii() else None
    if found is None or found.name == "replacement":  # which stands for those that it cannot read
        raise ValueError("expected a name such as windows-1252, latin1, shift_jis or utf-16le")
    return label


def _assignment(text: str) -> tuple[tuple[str, str]]:
    name, equals, value = text.partition("=")
    if not equals:
        raise ValueError("expected NAME=VALUE")
    return ((name, not_blank(value)),)


FROM = Option("from", "FILE", "Read the items, one a line; - is stdin.", not_blank)
NULL = flag("null", "Items in that file end with NUL.", short="0")
ROWS = Option(
    "rows", "FILE", "Read CSV, TSV or JSON Lines, and fill in {column}; - is stdin.", not_blank
)
FORMAT = Option(
    "format",
    "FORMAT",
    "Read the rows as csv or jsonl, whatever the file is called.",
    str,
    choices=("csv", "jsonl"),
)
ENCODING = Option(
    "encoding", "NAME", "The encoding of the items or rows. Default: UTF-8.", _encoding
)
PLAN = Option("plan", "FILE", "Run the steps of a YAML plan.", not_blank)
VAR = Option(
    "var", "NAME=VALUE", "Set a variable of the plan. May be repeated.", _assignment, many=True
)
DELAY = Option("delay", "DURATION", "Pause between items that ran.", units.duration)
KEEP_GOING = flag("keep-going", "Go past items that failed with no effect.")
REPORT = Option(
    "report", "FILE", "Write each item's key, status and id, as CSV or JSON Lines.", not_blank
)

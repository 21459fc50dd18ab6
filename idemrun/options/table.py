"""The options that describe an action.

Each is declared once. Both parsers, --help, the manual, the completions, plans and rules are made
from these rows.
"""

from datetime import tzinfo
from typing import TYPE_CHECKING

from idemrun.core import ids, keys, units
from idemrun.core.quoting import unexpanded
from idemrun.options.values import Option, flag, not_blank

if TYPE_CHECKING:
    from idemrun.core.periods import Named


def _shell_text(text: str) -> str:
    if all(line.strip().startswith("#") for line in not_blank(text).splitlines() if line.strip()):
        raise ValueError('it is only a comment, which would always say "there"')
    return text


def _text_to_find(text: str) -> str:
    if unexpanded([text]):
        raise ValueError(
            "no shell expands $IDEMRUN_... here, so the text would never be found; "
            "write the value, or use --contains-file if those very characters are meant"
        )
    return not_blank(text)


def _zone(text: str) -> tzinfo:
    from zoneinfo import ZoneInfo

    try:
        return ZoneInfo(text)
    except (KeyError, ValueError, OSError):
        raise ValueError("expected a time zone such as UTC or Europe/Paris") from None


def _time(text: str) -> "Named":
    from idemrun.core.periods import named

    return named(text)


def _lease(text: str) -> float:
    if (seconds := units.duration(text)) < 1:
        raise ValueError("expected a duration of 1s or more")
    return seconds


KEY = Option("key", "KEY", "The action's identity.", str, short="k")
TASK = Option("task", "TASK", "With --step, derive the key. Default: $IDEMRUN_TASK.", str)
STEP = Option("step", "STEP", "Derive the key from task, step and the command's arguments.", str)
CONTENT = Option("content", "TEXT", "Derive it from TEXT in place of the arguments.", not_blank)
INPUT = Option(
    "input",
    "FILE",
    "This file's bytes count as an argument; - is stdin. May be repeated.",
    lambda text: (not_blank(text),),
    many=True,
)
PER = Option(
    "per",
    "PERIOD",
    "Append the current hour, day, week or month to the key.",
    str,
    choices=tuple(keys.PERIODS),
)
TZ = Option("tz", "ZONE", "The time zone for --per. Default: local time.", _zone)
AT = Option("at", "TIME", "With --per, use the period of this date or time, not of now.", _time)
IDENTITY = (KEY, TASK, STEP, CONTENT, INPUT, PER, TZ, AT)
CATCH_UP = Option(
    "catch-up",
    "N",
    "With --per, first run the missed ones among the N periods before this one.",
    lambda text: units.whole_number(text, 1, 1000),
)

CHECK = Option(
    "check",
    "SHELL",
    "Ask whether the effect exists. Alone, exit 0 means there and a silent exit 1 absent.",
    _shell_text,
)
CONTAINS = Option(
    "contains", "TEXT", "The effect is there if the check prints this text.", _text_to_find
)
CONTAINS_FILE = Option("contains-file", "FILE", "The same, with the text from a file.", not_blank)
EXACT = flag("exact", "The text must be a whole line, tab-separated cell or JSON string.")
ANY_OUTPUT = flag("any-output", "The effect is there if the check prints anything.")
CREATES = Option(
    "creates", "FILE", "The effect is this file, given by its absolute path.", not_blank
)
ABSENT_ON = Option(
    "absent-on",
    "LIST",
    'More exit statuses of the check that mean "absent", as 2 or 1,64-69.',
    units.statuses,
)
CHECK_TIMEOUT = Option(
    "check-timeout",
    "DURATION",
    "Give up on the check after this long. Default: 60s.",
    units.positive_duration,
)
SETTLE = Option(
    "settle",
    "DURATION",
    'Trust "absent" only this long after an attempt in doubt ended. Default: 5s.',
    units.duration,
)
VERIFY = flag("verify", "After a success, warn if the check cannot see the effect.")
CHECKING = (
    *(CHECK, CONTAINS, CONTAINS_FILE, EXACT, ANY_OUTPUT),
    *(CREATES, ABSENT_ON, CHECK_TIMEOUT, SETTLE),
)

HTTP = flag("http", "The command is curl, making one request: judge it by the HTTP status.")
NEED_ID = flag("need-id", "Exit 0 is a success only if --id-json or --id-regex finds an id.")
NO_EFFECT_ON = Option(
    "no-effect-on",
    "LIST",
    "Exit statuses of the command that prove that nothing happened, as 6,7.",
    units.statuses,
)
WAIT = Option("wait", "DURATION", "Wait this long for a busy key.", units.duration)
TIMEOUT = Option(
    "timeout",
    "DURATION",
    "Send TERM to the command and its descendants after this long.",
    units.positive_duration,
)
KILL_AFTER = Option(
    "kill-after", "DURATION", "Send KILL this long after TERM. Default: 10s.", units.duration
)
LEASE = Option(
    "lease",
    "DURATION",
    "On a shared ledger, the silence after which an attempt is in doubt. Default: 60s.",
    _lease,
)
TTY = flag("tty", "Give the command a terminal as its stdout, for colours and unbuffered lines.")
RUNNING = (HTTP, NEED_ID, NO_EFFECT_ON, WAIT, TIMEOUT, KILL_AFTER, LEASE, TTY)
TRIES = Option(
    "tries",
    "N",
    "Decide about an action that is not done up to N times, with back-off.",
    lambda text: units.whole_number(text, 1, 1000),
)

ID_REGEX = Option(
    "id-regex",
    "RE",
    "Take the id from stdout: the first group, else the match. Default: the last line.",
    ids.by_regex,
)
ID_JSON = Option("id-json", "JMESPATH", "Take the id from JSON on stdout.", ids.by_json)
KEEP_OUTPUT = Option(
    "keep-output",
    "SIZE",
    "Keep stdout for replay if it fits: 64K, or up to 4M. Use 0 if it holds secrets.",
    units.output_size,
)
KEEP_COMMAND = flag("keep-command", "Store the arguments, not only their fingerprint.")
NOTE = Option("note", "TEXT", "Stored, and shown to whoever has to recover.", str)
STRICT = flag("strict", "Refuse a key that was done with different arguments.")
NEED_LEDGER = flag("need-ledger", "Refuse a ledger that has no record and no mark from doctor.")
NO_EVIDENCE = flag("no-evidence", "Do not keep a failed attempt's directory and last output.")
RECORD = (NEED_LEDGER, ID_REGEX, ID_JSON, KEEP_OUTPUT, NO_EVIDENCE, KEEP_COMMAND, NOTE, STRICT)

ACTION: tuple[Option[object], ...] = (*IDENTITY, *CHECKING, VERIFY, *RUNNING, *RECORD)

LEDGER = Option(
    "ledger",
    "PLACE",
    "An absolute path, git+REMOTE, s3://BUCKET/PREFIX or postgresql://USER@HOST/DB. "
    "Default: $IDEMRUN_LEDGER, else your state directory.",
    str,
)

QUIET = flag("quiet", "No notices. Warnings and errors are still shown.", short="q")
NO_REPLAY = flag("no-replay", "Print no stdout on a skip.")
PRINT_ID = flag("print-id", "Print the id in place of the command's stdout.")
OUTPUT = (QUIET, NO_REPLAY, PRINT_ID)
JSON = flag("json", "Print one JSON object in place of the command's stdout.")
SKIP_EXIT = Option(
    "skip-exit", "N", "Exit N, not 0, on a skip.", lambda text: units.whole_number(text, 0, 255)
)
GITHUB = flag("github", "Write status and id to $GITHUB_OUTPUT; annotate trouble.")
DRY_RUN = flag("dry-run", "Ask the check and show the decision; run nothing.", short="n")

"""The options that describe an action.

Each is declared once, in a group. Command lines, plans and rules take whole groups.
"""

from idemrun.core import ids, keys, units
from idemrun.core.light_typing import TYPE_CHECKING
from idemrun.core.quoting import unexpanded
from idemrun.options.values import Group, Option, flag, not_blank

if TYPE_CHECKING:
    from datetime import tzinfo

    from idemrun.core.periods import Named


def _check_line(text: str) -> str:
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


def _time_zone(text: str) -> "tzinfo":
    from zoneinfo import ZoneInfo

    try:
        return ZoneInfo(text)
    except (KeyError, ValueError, OSError):
        raise ValueError("expected a time zone such as UTC or Europe/Paris") from None


def _date_or_time(text: str) -> "Named":
    from idemrun.core.periods import named

    return named(text)


def _lease(text: str) -> float:
    if (seconds := units.duration(text)) < 1:
        raise ValueError("expected a duration of 1s or more")
    return seconds


# What names the action.
IDENTITY = Group()
KEY = IDENTITY.option("key", "KEY", "The action's identity.", str, short="k")
TASK = IDENTITY.option("task", "TASK", "With --step, derive the key. Default: $IDEMRUN_TASK.", str)
STEP = IDENTITY.option(
    "step", "STEP", "Derive the key from task, step and the command's arguments.", str
)
CONTENT = IDENTITY.option(
    "content", "TEXT", "Derive it from TEXT in place of the arguments.", not_blank
)
INPUT = IDENTITY.option(
    "input",
    "FILE",
    "This file's bytes count as an argument; - is stdin. May be repeated.",
    lambda text: (not_blank(text),),
    many=True,
)
PER = IDENTITY.option(
    "per",
    "PERIOD",
    "Append the current hour, day, week or month to the key.",
    str,
    choices=tuple(keys.PERIODS),
)
TZ = IDENTITY.option("tz", "ZONE", "The time zone for --per. Default: local time.", _time_zone)
AT = IDENTITY.option(
    "at", "TIME", "With --per, use the period of this date or time, not of now.", _date_or_time
)
GRACE = IDENTITY.option(
    "grace", "DURATION", "With --per, use the period that it was this long ago.", units.duration
)

# What to take from a rule. A rule cannot give these itself.
RULING = Group()
AUTO = RULING.flag(
    "auto", "Take the key, check and id from the command's rule. Implied with no --key or --step."
)
RULES = RULING.option("rules", "FILE", "Extend or override the built-in rules.", not_blank)

# How to ask whether the effect exists. `idemrun resolve` takes these too.
CHECKING = Group()
CHECK = CHECKING.option(
    "check",
    "SHELL",
    "Ask whether the effect exists. Alone, exit 0 means there and a silent exit 1 absent.",
    _check_line,
)
CONTAINS = CHECKING.option(
    "contains", "TEXT", "The effect is there if the check prints this text.", _text_to_find
)
CONTAINS_FILE = CHECKING.option(
    "contains-file", "FILE", "The same, with the text from a file.", not_blank
)
EXACT = CHECKING.flag("exact", "The text must be a whole line, tab-separated cell or JSON string.")
ANY_OUTPUT = CHECKING.flag(
    "any-output",
    "The effect is there if the check prints anything but JSON that is empty or says it failed.",
)
CREATES = CHECKING.option(
    "creates", "FILE", "The effect is this file, given by its absolute path.", not_blank
)
ABSENT_ON = CHECKING.option(
    "absent-on",
    "LIST",
    'More exit statuses of the check that mean "absent", as 2 or 1,64-69.',
    units.statuses,
)
CHECK_TIMEOUT = CHECKING.option(
    "check-timeout",
    "DURATION",
    "Give up on the check after this long. Default: 60s.",
    units.positive_duration,
)
SETTLE = CHECKING.option(
    "settle",
    "DURATION",
    'Trust "absent" only this long after an attempt in doubt ended. Default: 5s.',
    units.duration,
)

# How the check is used around a run, which `idemrun resolve` has no use for.
VERIFYING = Group()
VERIFY = VERIFYING.flag("verify", "After a success, warn if the check cannot see the effect.")

# How the command is run, and how its result is judged.
RUNNING = Group()
HTTP = RUNNING.flag("http", "The command is curl, making one request: judge it by the HTTP status.")
NEED_ID = RUNNING.flag(
    "need-id", "Exit 0 is a success only if --id-json or --id-regex finds an id."
)
NO_EFFECT_ON = RUNNING.option(
    "no-effect-on",
    "LIST",
    "Exit statuses of the command that prove that nothing happened, as 6,7.",
    units.statuses,
)
NO_EFFECT_IF = RUNNING.option(
    "no-effect-if",
    "RE",
    "If stdout or stderr matches, nothing happened, whatever the exit status.",
    ids.matcher,
)
EXISTS_IF = RUNNING.option(
    "exists-if", "RE", "If stdout or stderr matches, the effect was there already.", ids.matcher
)
WAIT = RUNNING.option("wait", "DURATION", "Wait this long for a busy key.", units.duration)
TIMEOUT = RUNNING.option(
    "timeout",
    "DURATION",
    "Send TERM to the command and its descendants after this long.",
    units.positive_duration,
)
KILL_AFTER = RUNNING.option(
    "kill-after", "DURATION", "Send KILL this long after TERM. Default: 10s.", units.duration
)
LEASE = RUNNING.option(
    "lease",
    "DURATION",
    "On a shared ledger, the silence after which an attempt is in doubt. Default: 60s.",
    _lease,
)
TTY = RUNNING.flag(
    "tty", "Give the command a terminal as its stdout, for colours and unbuffered lines."
)

# What is stored in the ledger.
RECORD = Group()
NEED_LEDGER = RECORD.flag(
    "need-ledger", "Refuse a ledger that has no record and no mark from doctor."
)
ID_REGEX = RECORD.option(
    "id-regex",
    "RE",
    "Take the id from stdout: the first group, else the match. Default: the last line.",
    ids.by_regex,
)
ID_JSON = RECORD.option("id-json", "JMESPATH", "Take the id from JSON on stdout.", ids.by_json)
KEEP_OUTPUT = RECORD.option(
    "keep-output",
    "SIZE",
    "Keep stdout for replay if it fits: 64K, or up to 4M. Use 0 if it holds secrets.",
    units.output_size,
)
NO_EVIDENCE = RECORD.flag(
    "no-evidence", "Do not keep a failed attempt's directory and last output."
)
KEEP_COMMAND = RECORD.flag("keep-command", "Store the arguments, not only their fingerprint.")
NOTE = RECORD.option("note", "TEXT", "Stored, and shown to whoever has to recover.", str)
STRICT = RECORD.flag("strict", "Refuse a key that was done with different arguments.")

ACTION = (*IDENTITY, *CHECKING, *VERIFYING, *RUNNING, *RECORD)

# What is printed, in a single run, a batch, a plan or a rule.
OUTPUT = Group()
QUIET = OUTPUT.flag("quiet", "No notices. Warnings and errors are still shown.", short="q")
NO_REPLAY = OUTPUT.flag("no-replay", "Print no stdout on a skip.")
PRINT_ID = OUTPUT.flag("print-id", "Print the id in place of the command's stdout.")

# How a single run reports its outcome. Plans and rules do not take these.
RUN_OUTPUT = Group()
JSON = RUN_OUTPUT.flag("json", "Print one JSON object in place of the command's stdout.")
SKIP_EXIT = RUN_OUTPUT.option(
    "skip-exit", "N", "Exit N, not 0, on a skip.", lambda text: units.whole_number(text, 0, 255)
)
GITHUB = RUN_OUTPUT.flag("github", "Write status and id to $GITHUB_OUTPUT; annotate trouble.")
DRY_RUN = RUN_OUTPUT.flag("dry-run", "Ask the check and show the decision; run nothing.", short="n")

# These belong to no group, because each is taken in different places. Each place names them.
CATCH_UP = Option(
    "catch-up",
    "N",
    "With --per, first run the missed ones among the N periods before this one.",
    lambda text: units.whole_number(text, 1, 1000),
)
TRIES = Option(
    "tries",
    "N",
    "Try up to N times, with back-off, where that cannot make a duplicate.",
    lambda text: units.whole_number(text, 1, 1000),
)
MARK_APPLIED = flag("mark-applied", "For psql under --auto: write the witness, and run no SQL.")
RECONCILE = flag(
    "reconcile", "Start no command: ask the check, even about what is done, and record its answer."
)
ACCEPT_CHANGES = flag(
    "accept-changes", "Let done keys take on their present command, row and input. None runs again."
)
LEDGER = Option(
    "ledger",
    "PLACE",
    "An absolute path, git+REMOTE, s3://BUCKET/PREFIX or postgresql://USER@HOST/DB. "
    "Default: $IDEMRUN_LEDGER, else your state directory.",
    str,
)

"""Which options need which, and which exclude which.

Each relation is one row. The rows are grouped by where they hold, because an option can mean
different things in different places: `--per` needs `--expect` in `status`, but not in a run.
`enforce` reads the rows in order and refuses the first that is broken. No row looks at a file, a
command or a ledger.
"""

from collections.abc import Callable, Collection

from idemrun.options import batch_table, operator_table, rule_table, table
from idemrun.options.values import BadOption, Option, Values


class Relation:
    """Values break it if `is_broken` says so. `sentence` says why, and starts with `option`.

    Values in which `option` is not given never break it.
    """

    def __init__(
        self,
        is_broken: Callable[[Values], bool],
        option: Option[object],
        *sentence: Option[object] | str,
    ) -> None:
        self.is_broken, self.option, self.sentence = is_broken, option, sentence


class Excludes(Relation):
    """Two options that cannot be given together."""

    def __init__(self, option: Option[object], other: Option[object]) -> None:
        sentence = (" and ", other, " cannot be given together")
        super().__init__(lambda values: option in values and other in values, option, *sentence)
        self.other = other


class Needs(Relation):
    """An option that is of use only together with at least one of `needed`."""

    def __init__(self, option: Option[object], *needed: Option[object]) -> None:
        choices: list[Option[object] | str] = [needed[0]]
        for other in needed[1:]:
            choices += [" or ", other]
        super().__init__(
            lambda values: option in values and not any(each in values for each in needed),
            option,
            " needs ",
            *choices,
        )


def _inputs(values: Values) -> tuple[str, ...]:
    return values.get(table.INPUT, ())


def _cannot_tell_periods_apart(option: Option[object]) -> Relation:
    return Relation(
        lambda values: option in values,
        *(option, " cannot tell the periods of ", table.CATCH_UP, " apart; give a "),
        *(table.CHECK, ' that reads "$IDEMRUN_PERIOD"'),
    )


def _needs_stdin_as_input(option: Option[object]) -> Relation:
    return Relation(
        lambda values: option in values and "-" not in _inputs(values), option, ' needs input: "-"'
    )


# How an action is named. These rows hold before a rule has added its options, too.
KEY = (
    Excludes(table.KEY, table.TASK),
    Excludes(table.KEY, table.STEP),
    Excludes(table.KEY, table.CONTENT),
    Excludes(table.CONTENT, table.INPUT),
)

# These hold for every action, whether a command line, a step of a plan or a rule describes it.
# Put a `Needs` row below the rows of the options that it needs: `drop_unfit_defaults` reads the
# rows once, and dropping one option can leave another without a use.
ACTION: tuple[Relation, ...] = (
    *KEY,
    Excludes(table.CONTAINS, table.CONTAINS_FILE),
    Excludes(table.CONTAINS, table.ANY_OUTPUT),
    Excludes(table.CONTAINS_FILE, table.ANY_OUTPUT),
    Excludes(table.CHECK, table.CREATES),
    Excludes(table.ID_REGEX, table.ID_JSON),
    Excludes(table.RECONCILE, table.ACCEPT_CHANGES),
    Needs(table.TZ, table.PER),
    Needs(table.AT, table.PER),
    Needs(table.GRACE, table.PER),
    Needs(table.CATCH_UP, table.PER),
    Needs(table.CONTAINS, table.CHECK),
    Needs(table.CONTAINS_FILE, table.CHECK),
    Needs(table.EXACT, table.CONTAINS, table.CONTAINS_FILE),
    Needs(table.ANY_OUTPUT, table.CHECK),
    Needs(table.ABSENT_ON, table.CHECK),
    Needs(table.CHECK_TIMEOUT, table.CHECK),
    Needs(table.VERIFY, table.CHECK, table.CREATES),
    Needs(table.NEED_ID, table.ID_JSON, table.ID_REGEX),
    Needs(table.KILL_AFTER, table.TIMEOUT),
    Relation(
        lambda values: table.HTTP in values and 22 in values.get(table.NO_EFFECT_ON, ()),
        *(table.NO_EFFECT_ON, " 22 cannot go with ", table.HTTP),
        ": curl also exits 22 for a 500, which may have had its effect",
    ),
    Relation(
        lambda values: [*_inputs(values), values.get(table.CONTAINS_FILE)].count("-") > 1,
        *(table.INPUT, ": stdin can be read only once, but - is given twice"),
    ),
)

MARKING = tuple(
    Excludes(table.MARK_APPLIED, other)
    for other in (table.RECONCILE, table.ACCEPT_CHANGES, table.CHECK, table.CREATES)
)

OUTPUT = (Excludes(table.JSON, table.PRINT_ID),)

CATCH_UP = (
    *ACTION,
    *OUTPUT,
    _cannot_tell_periods_apart(table.CONTAINS),
    _cannot_tell_periods_apart(table.CONTAINS_FILE),
    _cannot_tell_periods_apart(table.CREATES),
    Excludes(table.CATCH_UP, table.SKIP_EXIT),
    Excludes(table.CATCH_UP, table.GITHUB),
    Relation(
        lambda values: table.RECONCILE in values,
        *(table.RECONCILE, " cannot go with ", table.CATCH_UP, "; name each period with "),
        table.AT,
    ),
    Relation(
        lambda values: table.STEP in values and table.CONTENT not in values,
        *(table.CATCH_UP, " needs ", table.KEY, " or ", table.CONTENT),
        ": a key made of the command or its files changes with them, and periods that were "
        "done under another would run again",
    ),
    Relation(
        lambda values: "-" in _inputs(values),
        *(table.CATCH_UP, " cannot give stdin to several runs; name a file"),
    ),
)

# For a batch's command line. ACTION is enforced later, on each item or step, because a plan may
# supply the option that the command line lacks.
BATCH = (
    *OUTPUT,
    Excludes(batch_table.PLAN, batch_table.FROM),
    Excludes(batch_table.PLAN, batch_table.NULL),
    Excludes(batch_table.PLAN, batch_table.ROWS),
    Excludes(batch_table.PLAN, table.KEY),
    Excludes(batch_table.ROWS, batch_table.FROM),
    Needs(batch_table.NULL, batch_table.FROM),
    Needs(batch_table.FORMAT, batch_table.ROWS),
    Needs(batch_table.COLUMNS, batch_table.ROWS),
    Needs(batch_table.VAR, batch_table.PLAN),
    Needs(batch_table.ENCODING, batch_table.ROWS, batch_table.FROM),
)

STATUS = (
    Excludes(table.JSON, operator_table.PROMETHEUS),
    *ACTION,
    Needs(table.PER, operator_table.EXPECT),
)

RESOLVE = (
    Excludes(operator_table.MATCH, operator_table.ID),
    Excludes(operator_table.MATCH, operator_table.FORCE),
    Excludes(operator_table.MATCH, table.CREATES),
    Excludes(operator_table.MATCH, operator_table.ACCEPT_PUBLISHED),
    Needs(operator_table.ID, operator_table.DONE),
    Excludes(operator_table.MATCH, operator_table.ACCEPT_PUBLISHED),
    Needs(operator_table.ACCEPT_PUBLISHED, operator_table.DONE),
    *ACTION,
)

RULE = (
    *ACTION,
    _needs_stdin_as_input(rule_table.FILTER),
    _needs_stdin_as_input(rule_table.MIME),
    Relation(
        lambda values: values.get(table.CONTAINS_FILE) == "-",
        *(table.CONTAINS_FILE, " cannot be stdin in a rule"),
    ),
)

# One step may give both of these, but it never inherits one when it gives the other: a default
# `key` is meant for steps with a named key, and a default `input` for steps with a derived key.
_NOT_INHERITED = Excludes(table.KEY, table.INPUT)


def enforce(values: Values, rows: tuple[Relation, ...]) -> None:
    """Raise BadOption for the first of `rows` that `values` break."""
    given = set(values.names())
    for row in rows:
        if row.option.name in given and row.is_broken(values):
            raise BadOption(row.option, *row.sentence)


def drop_unfit_defaults(values: Values, own: Collection[str]) -> Values:
    """Remove each inherited option that an own option excludes, or that lacks what it needs.

    `own` names the options that a step or a rule gives itself. They always stay, so that `enforce`
    can report a mistake among them.
    """
    for row in (_NOT_INHERITED, *ACTION):
        if isinstance(row, Excludes):
            for given, inherited in ((row.option, row.other), (row.other, row.option)):
                if given.name in own and inherited.name not in own:
                    values = values.without(inherited)
        elif isinstance(row, Needs) and row.option.name not in own and row.is_broken(values):
            values = values.without(row.option)
    return values

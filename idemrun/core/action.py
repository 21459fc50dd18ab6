"""What the caller asked for, whatever kind of effect it is going to make."""

from collections.abc import Callable, Mapping

from idemrun.core.light_typing import NamedTuple

SETTLE = 5.0
LEASE = 60.0
KEEP_OUTPUT = 64 * 1024


class Input(NamedTuple):
    """Something that the fingerprint covers and the key does not, such as a file of --input."""

    name: str  # what messages call it
    digest: str
    is_checked: bool = False  # the check is known to depend on it


class Watched(NamedTuple):
    """What the check's answer may depend on, besides the key. See engine/changed_inputs.py."""

    inputs: tuple[Input, ...] = ()
    values: str | None = None  # what messages call the row or variables in the fingerprint
    texts: Mapping[str, str] = {}  # by name, what the check is given that no fingerprint covers
    unknown: tuple[str, ...] = ()  # the names of more such texts, whose values nobody knows now


class Resaved(NamedTuple):
    """What a fingerprint would be if input texts were saved otherwise. See engine/same_text.py."""

    fingerprint: str  # of the inputs as they are
    forms: Callable[[], tuple[str, ...]]  # the first is for plain text; it reads the inputs again


class Action(NamedTuple):
    key: str
    # What a record says about it.
    program: str | None = None
    fingerprint: str | None = None  # of its arguments
    command: tuple[str, ...] | None = None  # only if they may be stored
    note: str | None = None
    details: Mapping[str, str] = {}  # more facts, for its intent and for a `done` that is found
    # How it is decided.
    is_file: bool = False  # so its effect may be half made, or be in another place
    settle: float | None = None  # None: not given, which matters on a shared ledger
    wait: float = 0.0
    lease: float = LEASE
    strict: bool = False
    accepts_changes: bool = False  # a done key takes on this fingerprint, whatever `strict` says
    audits: bool = False  # the check is asked about any `done` record, as when reconciling
    need_ledger: bool = False
    # Its check reads a witness: a mark that is committed if and only if the effect is, and that no
    # second attempt can write. `plain_fingerprint` is the fingerprint it has when run without one.
    reads_witness: bool = False
    plain_fingerprint: str | None = None
    watched: Watched = Watched()
    resaved: Resaved | None = None
    resumes: str | None = None  # it takes up the attempt that was paused in this state
    # Given the fingerprint and details of a `done` record: whether the check must confirm it.
    distrusts: Callable[[str | None, Mapping[str, str]], bool] | None = None
    # Its fingerprint is of bytes that the target takes only once, but its check sees only a name.
    check_ignores_bytes: bool = False

"""What the operator's commands share: finding the ledger and the key."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from idemrun.cli.parse.parser import Request
from idemrun.cli.render import streams
from idemrun.core import keys
from idemrun.core.errors import Refused
from idemrun.core.quoting import excerpt
from idemrun.core.redact import without_passwords
from idemrun.ledger import places
from idemrun.ledger.ledger import Ledger
from idemrun.options.operator_table import NO_WAIT
from idemrun.options.table import KEY, LEDGER
from idemrun.system.caller import Caller


def ledger_source(request: Request) -> str | None:
    """The option or variable that named the ledger, or None if the default ledger is in use."""
    if LEDGER in request.values:
        return "--ledger"
    return None if places.named(None) is None else places.VARIABLE


@contextmanager
def open_ledger(request: Request, must_exist: bool = False) -> Iterator[Ledger]:
    """With `must_exist`, a ledger that was named but is missing is refused as a likely typo."""
    with closing(places.open_ledger(request.values.get(LEDGER))) as ledger:
        if must_exist and (named_by := ledger_source(request)):
            refuse_if_missing(ledger, named_by)
        yield ledger


def refuse_if_missing(ledger: Ledger, named_by: str) -> None:
    if ledger.store.is_missing() and not ledger.has_vanished():
        raise Refused(f"there is no ledger at {ledger.store.place} (from {named_by})")


def lease_watcher(request: Request, subject: str | None = None) -> Caller | None:
    """The caller who waits to see whether another host is alive, or None under --no-wait."""
    return None if NO_WAIT in request.values else Caller(streams.notifier(subject))


def key(request: Request) -> str | None:
    """The key, given as an argument or with --key, or None if there is none."""
    given = [*request.words, *([request.values[KEY]] if KEY in request.values else [])]
    if len(given) > 1:
        raise Refused(f"give one key, not {len(given)}; quote a key that holds spaces")
    if any("://" in word and without_passwords(word) != word for word in request.words):
        raise Refused("a ledger's URL goes after --ledger; if that is a key, put it after --key")
    return keys.checked(given[0]) if given else None


def refuse_words(request: Request, hint: str = "") -> None:
    """Refuse positional arguments, for a command that takes none."""
    if request.words:
        raise Refused(f"unexpected argument {excerpt(request.words[0], 60)!r}{hint and '; '}{hint}")

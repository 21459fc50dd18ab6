"""An attempt's evidence in words: the directory that it ran in, and the last that it printed.

The lines may hold control characters. Whoever prints them must escape those, as `streams` does.
"""

from idemrun.core.quoting import excerpt
from idemrun.core.record import DONE, Record
from idemrun.engine import evidence
from idemrun.engine.evidence import Evidence, Printed
from idemrun.ledger.ledger import Ledger
from idemrun.wording import paste

_LAST_LINES = 3  # how many lines of each stream a message shows


class _Private(str):
    """A line of evidence. It may hold a token, so it is only for a person on this host."""


def without_evidence(lines: list[str]) -> list[str]:
    """The message without its evidence, for JSON and CI annotations, which others may store."""
    return [line for line in lines if not isinstance(line, _Private)]


def _found(ledger: Ledger, record: Record) -> Evidence | None:
    return None if record.state == DONE else evidence.find(ledger, record)


def _text(printed: Printed) -> str:
    return printed.last.decode(errors="backslashreplace")


def _lines(printed: Printed) -> list[str]:
    text = _text(printed).rstrip()
    return [line.removesuffix("\r").expandtabs() for line in text.split("\n")] if text else []


def _label_first(label: str, lines: list[str], width: int) -> list[str]:
    return [f"{'' if at else f'{label}:':{width}} {line}" for at, line in enumerate(lines)]


def in_full(ledger: Ledger, record: Record) -> list[str]:
    """All that was kept, for `idemrun show`."""
    if not (found := _found(ledger, record)):
        return []
    lines = _label_first("ran in", [found.directory], 9)
    for name, printed in (("stdout", found.stdout), ("stderr", found.stderr)):
        cut = printed.size - len(printed.last)
        lines += _label_first(
            name, [f"({cut} earlier bytes were not kept)"] * (cut > 0) + _lines(printed), 9
        )
    return lines


def where_kept(record: Record) -> list[str]:
    """For an attempt that left no evidence on this host."""
    where = f"evidence: none here; any that was kept is on {record.host}, for {record.user}"
    return [where] if record.host and not record.settled else []


def in_brief(ledger: Ledger, record: Record) -> list[str]:
    """The last few lines of each stream, for a message about an earlier attempt."""
    if not (found := _found(ledger, record)):
        return []
    lines = _label_first("ran in", [found.directory], 8)
    for name, printed in (("stdout", found.stdout), ("stderr", found.stderr)):
        last = [excerpt(line) for line in _lines(printed) if line.strip()][-_LAST_LINES:]
        lines += _label_first(name, last, 8)
    return [_Private(f"  {line}") for line in lines]


def how_to_see_details(ledger: Ledger, key: str) -> str:
    """Plain text and not a `Paste`, since scripts take every `Paste` to be a repair."""
    return f"  details: {paste.idemrun('show', ledger.store.address, key)}"


def json_fields(ledger: Ledger, record: Record) -> dict[str, object]:
    if not (found := _found(ledger, record)):
        return {}
    streams = {"stdout": _text(found.stdout), "stderr": _text(found.stderr)}
    return {"evidence": {"directory": found.directory, **streams}}

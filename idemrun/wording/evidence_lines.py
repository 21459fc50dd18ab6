"""An attempt's evidence in words. `streams` spells out whatever a terminal would act on."""

from idemrun.core.quoting import excerpt
from idemrun.core.record import DONE, Record
from idemrun.engine import evidence
from idemrun.engine.evidence import Evidence, Printed
from idemrun.ledger.ledger import Ledger
from idemrun.wording import paste

_LAST = 3  # lines of each stream in a message


class _Private(str):
    """A line for a person on this host. JSON and annotations get stored, also in ledgers."""


def without(lines: list[str]) -> list[str]:
    """A message with none of its evidence."""
    return [line for line in lines if not isinstance(line, _Private)]


def _found(ledger: Ledger, record: Record) -> Evidence | None:
    return None if record.state == DONE else evidence.find(ledger, record)


def _text(printed: Printed) -> str:
    return printed.last.decode(errors="backslashreplace")


def _lines(printed: Printed) -> list[str]:
    text = _text(printed).rstrip()
    return [line.removesuffix("\r").expandtabs() for line in text.split("\n")] if text else []


def _under(label: str, lines: list[str], width: int) -> list[str]:
    return [f"{'' if at else f'{label}:':{width}} {line}" for at, line in enumerate(lines)]


def in_full(ledger: Ledger, record: Record) -> list[str]:
    if not (found := _found(ledger, record)):
        return []
    lines = _under("ran in", [found.directory], 9)
    for name, printed in (("stdout", found.stdout), ("stderr", found.stderr)):
        cut = printed.size - len(printed.last)
        lines += _under(
            name, [f"({cut} earlier bytes were not kept)"] * (cut > 0) + _lines(printed), 9
        )
    return lines


def lacking(record: Record) -> list[str]:
    where = f"evidence: none here; any that was kept is on {record.host}, for {record.user}"
    return [where] if record.host and not record.settled else []


def in_brief(ledger: Ledger, record: Record) -> list[str]:
    """For a message about an earlier attempt."""
    if not (found := _found(ledger, record)):
        return []
    lines = _under("ran in", [found.directory], 8)
    for name, printed in (("stdout", found.stdout), ("stderr", found.stderr)):
        last = [excerpt(line) for line in _lines(printed) if line.strip()][-_LAST:]
        lines += _under(name, last, 8)
    return [_Private(f"  {line}") for line in lines]


def pointer(ledger: Ledger, key: str) -> str:
    """Not among the lines to paste, each of which is a repair."""
    return f"  details: {paste.idemrun('show', ledger.store.address, key)}"


def fields(ledger: Ledger, record: Record) -> dict[str, object]:
    if not (found := _found(ledger, record)):
        return {}
    streams = {"stdout": _text(found.stdout), "stderr": _text(found.stderr)}
    return {"evidence": {"directory": found.directory, **streams}}

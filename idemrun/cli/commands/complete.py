"""`idemrun __keys [PLACE]`: the ledger's keys, one a line, for the shell completions."""

from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import islice

from idemrun.cli.render import streams
from idemrun.core.errors import Refused
from idemrun.ledger import places
from idemrun.ledger.store import Store

LIMIT = 20_000  # keys, so that pressing Tab on a huge ledger does not hang the shell


def main(arguments: list[str]) -> int:
    with suppress(Refused):
        if places.is_shared(given := arguments[0] if arguments else None):
            return 0  # pressing Tab must not wait for a network
        with closing(places.open_ledger(given)) as ledger:
            names = sorted(filter(str.isprintable, islice(_keys(ledger.store), LIMIT)))
        streams.write("".join(f"{name}\n" for name in names).encode())
    return 0


def _keys(store: Store) -> Iterator[str]:
    for entry in store.scan(parse_settled=False):
        if "@" not in entry.slug:  # a plain key is its own slug
            yield entry.slug
            continue
        # A hashed slug is not a key. If its record is damaged too, there is nothing to offer.
        with suppress(Refused):
            if (record := entry.record or store.read(entry.slug)) and record.key:
                yield record.key

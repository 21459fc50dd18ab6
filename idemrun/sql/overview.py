"""All the witnesses of a database, read with one query and used for a whole batch."""

from collections.abc import Mapping
from functools import cache

from idemrun.sql.database import Database, NoAnswer, Snapshot


class Overview:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.latest: Snapshot | None = None
        self._era = 0
        self._unlisted: str | None = None  # the start of the keys that could not be listed

    def current(self, environment: Mapping[str, str], era: int) -> Snapshot:
        """The witnesses, read again if `era` has changed. See `era` in checks/freshness.py."""
        if self.latest is None or era != self._era:
            snapshot = self._database.look(environment, None)
            if (start := self._unlisted) is not None and _starting(snapshot, start):
                raise NoAnswer(
                    "the database gave no answer when the batch began, so its keys were not "
                    "compared with the witnesses; run the batch again"
                )
            self.latest, self._era, self._unlisted = snapshot, era, None
        return self.latest

    def keys(self, environment: Mapping[str, str], era: int, start: str) -> list[str]:
        """The keys that begin with `start`. If there is no answer, the first item will say so."""
        try:
            return _starting(self.current(environment, era), start)
        except NoAnswer:
            self._unlisted = start
            return []


def _starting(snapshot: Snapshot, start: str) -> list[str]:
    return [key for key in snapshot.rows if key.startswith(start)]


@cache
def of(database: Database) -> Overview:
    return Overview(database)

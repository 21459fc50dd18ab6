"""Opens `postgresql://`. This module imports without psycopg, so it can say that is missing."""

from idemrun.core.errors import Refused
from idemrun.ledger.shared.backend import Backend, need_extra


def backend(place: str) -> Backend:
    need_extra("postgres", "psycopg")
    try:
        from idemrun.ledger.postgres.postgres_backend import PostgresBackend
    except ImportError:
        raise Refused(
            "psycopg cannot load libpq, which comes with the extra idemrun[postgres]"
        ) from None
    return PostgresBackend(place)

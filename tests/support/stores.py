"""Fixtures for a ledger on each kind of store, and for the servers behind them."""

import pytest

from support import ledgers, postgres_servers, s3_servers


def _server(start):
    @pytest.fixture(scope="session", name=start.__name__)
    def port(tmp_path_factory):
        with start(tmp_path_factory.mktemp(start.__name__)) as port:
            yield port

    return port


minio, moto, garage = map(_server, (s3_servers.minio, s3_servers.moto, s3_servers.garage))


@pytest.fixture(scope="session")
def postgres():
    with postgres_servers.server() as server:
        yield server


@pytest.fixture(scope="session")
def pgbouncer(postgres):
    with postgres_servers.pgbouncer(postgres) as port:
        yield port


@pytest.fixture
def make_ledger(request, box):
    """Kinds: local, git, http, s3 for MinIO, moto, garage, postgres behind a proxy, direct for
    PostgreSQL itself, and pgbouncer.

    moto needs no program, but it can let two racing writers both win. So it never stands in for
    MinIO, and only a test with one writer at a time may name it.
    """
    fixture = request.getfixturevalue
    makers = {
        "local": lambda: ledgers.Local(box),
        "git": lambda: ledgers.GitPath(box),
        "http": lambda: ledgers.GitHttp(box),
        "s3": lambda: ledgers.S3(box, fixture("minio")),
        "postgres": lambda: ledgers.Postgres(box, fixture("postgres")),
        "direct": lambda: ledgers.Postgres(box, fixture("postgres"), fixture("postgres").port),
        "pgbouncer": lambda: ledgers.Postgres(box, fixture("postgres"), fixture("pgbouncer")),
    }

    def make(kind):
        made = makers[kind]() if kind in makers else ledgers.S3(box, fixture(kind))
        request.addfinalizer(made.close)
        return made

    return make

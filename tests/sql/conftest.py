import pytest

from support import postgres_servers
from support.databases import Database


@pytest.fixture(scope="session", params=["debian", "newest"])
def postgres(request):
    with postgres_servers.server(release=request.param) as server:
        server.set("fsync", "off")  # making and deleting a database for each test is slow otherwise
        yield server


@pytest.fixture
def db(postgres, box):
    """A new database with the table `effects`, and that release's psql first on the box's PATH."""
    return Database(postgres, box)

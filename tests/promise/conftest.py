"""Each test here states one safety rule, and runs against every front end that it can apply to.

The tests use only what a user has: real processes, the ledger's files, and a target in which
effects are counted. support/front_ends has the drivers.
"""

import pytest


@pytest.fixture
def front(request, box):
    return request.param(box)

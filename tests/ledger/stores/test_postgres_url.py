"""Which ledger a PostgreSQL URL means, and what is repeated of it. Nothing here connects."""

import pytest

from idemrun.core.errors import Refused
from idemrun.core.quoting import Paste
from idemrun.core.redact import without_passwords
from idemrun.ledger import places
from idemrun.ledger.postgres.address import resolve

pytestmark = pytest.mark.usefixtures("inside")
SERVICE = "[pay]\nhost=db.invalid\ndbname=pay\nuser=other\npassword=hush\n"


@pytest.fixture
def address(box, monkeypatch):
    (box.home / ".pg_service.conf").write_text(SERVICE)

    def with_variables(url, variables=None):
        with monkeypatch.context() as patch:
            for name, value in (variables or {}).items():
                patch.setenv(name, value)
            return resolve(url)

    return with_variables


ONE = [
    ("postgresql://jobs@db.invalid/pay", {}),
    ("postgres://other:hush@DB.invalid.:05432/p%61y?sslmode=require", {}),
    ("postgresql://?host=db.invalid&dbname=pay&password=hush", {}),
    ("postgresql://pay@db.invalid", {}),
    ("postgresql://", {"PGHOST": "db.invalid", "PGDATABASE": "pay", "PGPASSWORD": "hush"}),
    ("postgresql://db.invalid:5432/pay", {"PGHOST": "x", "PGPORT": "1", "PGDATABASE": "x"}),
    ("postgresql://?service=pay", {}),
    ("postgresql://", {"PGSERVICE": "pay"}),
]
OTHERS = [
    ("postgresql://jobs@db.invalid/Pay", {}),
    ("postgresql://jobs@db.invalid", {}),
    ("postgresql://jobs@db.invalid/pay#a", {}),
    ("postgresql://jobs@db.invalid/pay#A", {}),
    ("postgresql://jobs@db.invalid/pay%23a", {}),
    ("postgresql://jobs@db.invalid/pay#it's%20%22a%22/%25s;--é", {}),
    ("postgresql://jobs@db.invalid/pay", {"PGPORT": "5433"}),
    ("postgresql:///pay", {"PGHOST": "db.invalid", "PGHOSTADDR": "192.0.2.1"}),
    *((f"postgresql://{host}/pay", {}) for host in ("localhost", "127.0.0.1", "[::1]")),
    ("postgresql:///pay", {"PGHOST": "other.invalid"}),
    ("postgresql:///pay", {"PGHOST": "/srv/a b"}),
    ("postgresql:///pay", {}),
    ("postgresql://db.invalid", {"PGDATABASE": "other"}),
    ("postgresql://db.invalid,[2001:db8::1]:6432/pay", {}),
]


def test_every_spelling_of_a_ledger_has_one_identity_that_no_other_has(address):
    assert len({address(*spelling).identity for spelling in ONE}) == 1
    assert len({address(*other).identity for other in [ONE[0], *OTHERS]}) == len(OTHERS) + 1


@pytest.mark.parametrize("hosts", [("a,b", "b:5432,a"), ("%2Fsrv", "%2Fsrv%2F.")])
def test_so_has_every_spelling_of_its_hosts(hosts):
    assert len({resolve(f"postgresql://{host}/pay").identity for host in hosts}) == 1


@pytest.mark.parametrize("spelling", ONE + OTHERS)
def test_the_pasted_url_leads_to_the_same_ledger_under_other_variables(address, spelling):
    found = address(*spelling)
    elsewhere = {"PGHOST": "x", "PGPORT": "1", "PGDATABASE": "x", "PGUSER": "x"}
    for url in (found.url(), found.url(with_secrets=True)):
        again = address(url, elsewhere)
        assert (again.identity, again.url()) == (found.identity, found.url())
    assert "hush" not in found.url() + found.identity


def test_no_variable_leads_a_url_that_names_its_host_to_another_server(address):
    found, elsewhere = address("postgresql://jobs@db.invalid/pay"), {"PGHOSTADDR": "192.0.2.1"}
    assert address(found.url(with_secrets=True), elsewhere).identity == found.identity
    with pytest.raises(Refused, match="PGHOSTADDR"):
        address(found.url(), elsewhere)


def test_a_line_to_paste_is_left_out_rather_than_changed():
    assert without_passwords(Paste("idemrun -k k -- psql postgres://u:hush@h/d")).startswith("#")


def test_it_keeps_how_to_connect_and_borrows_a_password_only_for_the_same_login(box, address):
    given = "postgresql://jobs:hush@db.invalid/pay?sslmode=verify-full&sslrootcert=ca.pem"
    pasted, variable = address(given).url(), {"IDEMRUN_LEDGER": given}
    assert pasted.endswith(f"?sslmode=verify-full&sslrootcert={box.work.resolve()}/ca.pem")
    assert address(pasted + "#other", variable).secrets == {"password": "hush"}
    assert address(pasted.replace("db.", "stranger."), variable).secrets == {}


@pytest.mark.parametrize(
    ("place", "cause"),
    [
        *((f"postgresql://u:hush{odd}hush@h/d", "ambiguous") for odd in "@/?#"),
        ("postgresql://u:123/hush@h/d", "ambiguous"),
        ("postgresql://u:hush%zz@h/d", "bad %"),
        ("postgresql://u:hush%00@h/d", "bad %"),
        ("postgresql://u:hush%ff@h/d", "bad %"),
        ("postgresql://u:hush\udcff@h/d", "cannot be parsed"),
        ("postgresql://u:hush@[::1/d", "cannot be parsed"),
        ("postgresql://u:hush/d", "port"),
        ("postgresql://u:hush@h:hush/d", "port"),
        ("postgresql://u%3Ahush@h/d", "misplaced"),
        ("postgresql://u%3Ahush%40h/d", "misplaced"),
        *((f"postgresql://h/d{odd}password=hush", "misplaced") for odd in ("&", ";", "%20", "#n?")),
        ("postgresql://h/d?password=hush#hush", "ambiguous"),
        ("postgresql://h/d?password=hush&hush=1", "bad option"),
        ("postgresql://h/d?pwd=hush", "the option pwd"),
        ("postgresql://u:hush@h/d?schema=public", "the option schema"),
        ("postgresql://u:hush@h/d?service=typo", "service"),
        ("postgresql://u:hush@h/d#", "must name a ledger"),
        ("postgresql://u:hush@h/d#%00", "must name a ledger"),
        ("postgresql://u:hush@h/d#" + "n" * 201, "must name a ledger"),
        ("postgresql+psycopg://u:hush@h/d", "postgresql+psycopg:// is no kind"),
        *(
            (mistyped, "no kind of ledger")
            for mistyped in (
                *(" postgresql://u:hush@h/d", "postgresql:/u:hush@h/d", "POSTGRES://u:hush@h/d"),
                *("u:hush@h/d", "u:hush@h/d?x=a://b", "host=h password=hush"),
                "jdbc:postgresql://h/d?password=hush",
            )
        ),
    ],
)
def test_a_malformed_url_is_refused_and_not_repeated(place, cause):
    with pytest.raises(Refused) as refused:
        places.open_ledger(place)
    assert cause in str(refused.value)
    assert tuple(map(without_passwords, refused.value.advice)) == refused.value.advice
    assert "hush" not in f"{refused.value} {refused.value.advice}"


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("'postgres://u:hu@sh@h/d' is odd", "'postgres://u@h/d' is odd"),
        ("postgresql://u:hush… is cut", "postgresql://u is cut"),
        ("postgresql://h/d?password=hush&a=b", "postgresql://h/d?password=***&a=b"),
        ("postgresql://h:5432/d postgresql://u@h:5432/d#/k@1",) * 2,
    ],
)
def test_a_url_in_the_wrong_place_loses_its_password(typed, shown):
    assert without_passwords(typed) == shown

"""From a PostgreSQL URL, and whatever libpq would add to it, to one fixed address.

A URL that is not plainly well formed may have its password anywhere, so no refusal repeats it.
"""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import quote, unquote, urlencode

import psycopg
from psycopg import pq
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from idemrun.core import keys
from idemrun.core.errors import Refused

_FORM = "postgresql://USER@HOST:PORT/DATABASE#LEDGER"
_ESCAPES = "inside a part, write @ as %40, / as %2F, ? as %3F, # as %23 and % as %25"
_WHERE = ("user", "host", "port", "dbname")
_FILES = ("passfile", "sslcert", "sslkey", "sslrootcert", "sslcrl", "sslcrldir")
_LONGEST_NAME = 200
# Each of libpq's options, and whether its value is a secret.
_IS_SECRET = {it.keyword.decode(): bool(it.dispchar) for it in pq.Conninfo.parse(b"")}
_DEFAULTS = {
    "connect_timeout": "5",
    "fallback_application_name": "idemrun",
    "keepalives_idle": "30",  # or a NAT may forget a connection while the command runs
}


class Address(NamedTuple):
    options: Mapping[str, str]  # with all that decides where they lead, and any password
    ledger: str
    defaults: Mapping[str, str]  # ours, for what the user has not set anywhere

    def url(self, with_secrets: bool = False) -> str:
        """A URL that leads to this ledger whatever PGHOST, PGPORT and PGDATABASE say later."""
        user, host, port, database = (self.options[name] for name in _WHERE)
        hosts = (
            f"[{it}]" if ":" in it and "/" not in it else _quoted(it) for it in host.split(",")
        )
        servers = ",".join(map(":".join, zip(hosts, port.split(","), strict=True)))
        rest = {
            name: value
            for name, value in sorted(self.options.items())
            if name not in _WHERE and (with_secrets or (value and not _IS_SECRET[name]))
        }
        login = _quoted(user) + (f":{_quoted(it)}" if (it := rest.pop("password", "")) else "")
        query = f"?{urlencode(rest, safe='/', quote_via=quote)}" if rest else ""
        return f"postgresql://{login}@{servers}/{_quoted(database)}{query}{self._ending}"

    @property
    def _ending(self) -> str:
        return self.ledger and f"#{_quoted(self.ledger)}"

    @property
    def identity(self) -> str:
        """The servers, database and ledger name, without the role or the connection's options.

        It needs no connection, so it is known even in an outage.
        """
        hosts, ports = self.options["host"].split(","), self.options["port"].split(",")
        numbers = self.options["hostaddr"].split(",") + [""] * len(hosts)
        servers = {
            f"{_quoted(_canonical(number or host))}:{port}"
            for host, port, number in zip(hosts, ports, numbers, strict=False)
        }
        database = _quoted(self.options["dbname"])
        return f"postgresql://{','.join(sorted(servers))}/{database}{self._ending}"

    @property
    def secrets(self) -> dict[str, str]:
        return {name: value for name, value in self.options.items() if _IS_SECRET[name]}


def resolve(place: str) -> Address:
    address = _address(place)
    # A pasted line has lost its password, which the variable may still have.
    variable = os.environ.get("IDEMRUN_LEDGER", "")
    if variable != place and variable.startswith(("postgresql://", "postgres://")):
        with suppress(Refused):
            known = _address(variable)
            if all(known.options[it] == address.options[it] for it in (*_WHERE, "hostaddr")):
                return address._replace(options={**known.secrets, **address.options})
    return address


def _malformed(why: str) -> Refused:
    return Refused(f"the PostgreSQL URL {why}", f"The form is {_FORM};", f"{_ESCAPES}.")


def _address(place: str) -> Address:
    url, mark, name = place.partition("#")
    if not re.fullmatch(r"\w+://(?:[^@/?#]*@)?[^@]*", place):
        raise _malformed("is ambiguous: its one @ must come before any /, ? and #")
    query = [part.partition("=")[0] for part in url.partition("?")[2].split("&") if part]
    if mark and query and _IS_SECRET.get(query[-1]):
        raise _malformed("is ambiguous: a # follows a password")
    try:
        given = {option: str(value) for option, value in conninfo_to_dict(url).items()}
        options, defaults = _completed(given)
        name = unquote(name, errors="strict")
    except (psycopg.Error, UnicodeError):
        odd = next((it for it in query if it not in _IS_SECRET), "")
        if re.fullmatch(r"\w+", odd) and not any(map(_IS_SECRET.get, query)):
            raise _malformed(f"has the option {odd}, which libpq does not take") from None
        raise _malformed("cannot be parsed: it has a space, a bad option or a bad %") from None
    shown = (value for it, value in options.items() if not _IS_SECRET[it] and it != "options")
    if "=" in "".join((*shown, name)) or ":" in options["user"] or "@" in options["host"][1:]:
        raise _malformed("has a stray =, : or @, as if a password or an option were misplaced")
    if mark and not (name.strip() and name.isprintable() and len(name) <= _LONGEST_NAME):
        raise Refused(f"what follows # must name a ledger, in 1 to {_LONGEST_NAME} characters")
    return Address(options, name and keys.checked(name), defaults)


def _completed(given: dict[str, str]) -> tuple[dict[str, str], dict[str, str]]:
    """The options as libpq completes them, and the defaults for a connection.

    Only libpq knows its variables, service files and defaults, and it shows them only on a
    connection. So this starts one with an invalid option, which fails after all is filled in and
    before any socket is made.
    """
    doomed = make_conninfo("", **{**given, "password": "-", "target_session_attrs": "-"})
    attempt = pq.PGconn.connect_start(doomed.encode())
    found = {option.keyword.decode(): (option.val or b"").decode() for option in attempt.info}
    if not found["port"] + found["sslmode"]:
        raise Refused("libpq cannot find or read the service that the URL or PGSERVICE names")
    redirected = found["hostaddr"] not in ("", found["host"])
    if redirected and given.get("host") and not given.keys() & {"hostaddr", "service"}:
        raise Refused(
            "the URL names a host, but PGHOSTADDR or PGSERVICE would lead to another address",
            "Unset that, or say which is meant by adding ?hostaddr=ADDRESS to the URL.",
        )
    hosts = (found["host"] or found["hostaddr"] or attempt.host.decode()).split(",")
    ports = [port or "5432" for port in found["port"].split(",")]
    ports *= len(hosts) if len(ports) == 1 else 1
    if len(ports) != len(hosts) or not all(re.fullmatch(r"[0-9]{1,5}", port) for port in ports):
        raise _malformed("or PGPORT must give each host a port that is a number")
    if not (all(hosts) and found["user"] and found["dbname"]):
        raise _malformed("must name its user, and each of its hosts")
    files = {
        it: os.path.abspath(given[it]) for it in _FILES if given.get(it) not in (None, "", "system")
    }
    where = {name: found[name] for name in ("user", "dbname", "hostaddr")}
    where |= {"host": ",".join(hosts), "port": ",".join(str(int(port)) for port in ports)}
    defaults = {name: found[name] or value for name, value in _DEFAULTS.items()}
    return {**given, **files, **where}, defaults


def _canonical(host: str) -> str:
    if host.startswith(("/", "@")):  # a socket
        return os.path.realpath(host) if host.startswith("/") else host
    return host.lower().rstrip(".")


def _quoted(text: str) -> str:
    return quote(text, safe="")

"""Where twine would upload to, and as whom: from its options, its variables and .pypirc."""

import configparser
import os
import shutil
from collections.abc import Callable, Mapping
from typing import NamedTuple
from urllib.parse import urlsplit

from idemrun.checks.shell import ShellRun
from idemrun.core.errors import Refused, reason

_DEFAULT_FILE = "~/.pypirc"
_KNOWN = {"pypi": "https://upload.pypi.org/legacy/", "testpypi": "https://test.pypi.org/legacy/"}


class PackageRepository(NamedTuple):
    url: str  # without credentials
    username: str | None
    password: str | None
    ca_cert: str | None
    client_cert: str | None


def repository(
    option: Callable[[str], str | None], environment: Mapping[str, str]
) -> PackageRepository:
    """`option` gives the value of one of twine's options, such as "--username"."""

    def given(name: str) -> str | None:
        value = option(f"--{name}")
        return (
            environment.get(f"TWINE_{name.upper().replace('-', '_')}") if value is None else value
        )

    if address := given("repository-url"):
        config = {"repository": address}
    else:
        config = _section(option("--config-file") or _DEFAULT_FILE, given("repository") or "pypi")
    try:
        url = urlsplit(config.get("repository", ""))
        is_web = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        is_web = False
    if not is_web:
        raise Refused("the repository's URL is not like https://HOST/PATH")
    return PackageRepository(
        url._replace(netloc=url.netloc.rpartition("@")[2]).geturl(),
        given("username") or config.get("username") or url.username,
        given("password") or config.get("password") or url.password,
        given("cert") or config.get("ca_cert"),
        option("--client-cert") or config.get("client_cert"),
    )


def _section(path: str, name: str) -> dict[str, str]:
    parser = configparser.RawConfigParser()
    try:
        with open(os.path.expanduser(path), encoding="utf-8") as file:
            parser.read_file(file)
    except OSError as error:
        if not (path == _DEFAULT_FILE and isinstance(error, FileNotFoundError)):
            raise Refused(f"cannot read {path}: {reason(error)}") from None
    except (configparser.Error, UnicodeDecodeError):  # its message would quote a password's line
        raise Refused(f"{path} is not an INI file in UTF-8 without a byte order mark") from None
    listed = parser.get("distutils", "index-servers", fallback=" ".join(_KNOWN)).split()
    if name not in (*listed, "pypi"):
        shown = "that name" if "://" in name else repr(name)
        raise Refused(
            f"{path} does not list {shown} under index-servers", "For a URL, give --repository-url."
        )
    config = dict(parser["server-login"]) if "server-login" in parser else {}
    config |= {"repository": _KNOWN.get(name, "")}
    return config | (dict(parser[name]) if name in listed and name in parser else {})


def keyring_password(
    found: PackageRepository, twine: str, environment: dict[str, str], timeout: float
) -> str | None:
    """The password that twine would take from the keyring, by the `keyring` that came with it."""
    beside = os.path.dirname(os.path.realpath(shutil.which(twine) or twine))
    program = shutil.which("keyring", path=beside) or shutil.which("keyring")
    if not (program and found.username):
        return None
    run = ShellRun.of_program(
        [program, "get", "--", found.url, found.username], environment, timeout
    )
    printed = os.fsdecode(b"".join(run.output()))
    return printed.removesuffix("\n") if run.status == 0 else None

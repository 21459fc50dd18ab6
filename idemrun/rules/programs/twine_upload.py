"""The rule twine-upload: one action for each file and repository.

twine stops at the first file that exists, so each file gets a twine command of its own.
"""

import glob
import hashlib
import os
import re
from functools import partial

from idemrun.core.errors import Refused, reason
from idemrun.core.quoting import excerpt
from idemrun.options import table
from idemrun.rules.caught import Caught
from idemrun.rules.registries import line_secrets, twine_settings
from idemrun.rules.registries.upload import CannotAsk, LookUp, Published, Upload, call_for
from idemrun.rules.ruled_call import RuledCall
from idemrun.system import files, host

_DISTRIBUTIONS = (".whl", ".egg", ".tar.gz", ".tar.bz2", ".zip")
_COMPANIONS = (".asc", ".attestation")  # each is uploaded with the file whose name it extends
_READS_FILE = re.compile(r"\$\{?(identity|IDEMRUN_KEY|[@*!])")


def calls(caught: Caught) -> list[RuledCall]:
    options, paths = _options(caught), _paths(caught)
    repository = twine_settings.repository(caught.option, host.environment())

    def look_up_for(name: str, digest: str) -> LookUp:
        return partial(_look_up, caught, repository, name, None, digest)

    found: list[RuledCall] = []
    for path in _distributions(paths):
        name = os.path.basename(path)
        own = [p for p in paths if p.endswith(_COMPANIONS) and os.path.basename(p).startswith(name)]
        command = [caught.command[0], *options, *own, path]
        digest = files.digest(path)
        look_up = partial(_look_up, caught, repository, name, path, digest)
        upload = Upload(repository.url, name, digest, look_up, look_up_for)
        secrets = line_secrets.of(command)
        call = call_for(upload, caught, command, secrets, is_part=True, replays=False)
        found.append(call._replace(follows=found[0].job.key if found else None))
    if len(found) > 1 and not caught.uses_own_check:
        _refuse_one_check_for_all(caught)
    return found


def _refuse_one_check_for_all(caught: Caught) -> None:
    if not _READS_FILE.search(caught.values.get(table.CHECK, "")):
        raise Refused(
            "the check is the same for every file, so one upload would pass for them all",
            'Leave it out, or give a --check that looks for "$identity", the name of the file.',
        )


def _options(caught: Caught) -> list[str]:
    """The arguments without the files, and with each declared option in its long form."""
    words = [word for word in caught.parsed.others if word != "--"]
    for operand in caught.parsed.operands:
        words.remove(operand)
    for name in (word.partition("=")[0] for word in words):
        # twine takes an abbreviation, which could name a repository or a password unseen.
        meant = [full for full in caught.rule.spellings if full.startswith(name)]
        if name.startswith("--") and meant:
            raise Refused(f"write {name} in full, as {' or '.join(meant)}")
    for option in caught.parsed.options:
        is_valued = caught.rule.spellings[option.name].valued
        words.append(f"{option.name}={option.value}" if is_valued else option.name)
    return words


def _paths(caught: Caught) -> list[str]:
    """twine expands a pattern that the shell has left."""
    paths: list[str] = []
    for operand in caught.parsed.operands:
        if not (found := [operand] if os.path.exists(operand) else sorted(glob.glob(operand))):
            raise Refused(f"no file matches {excerpt(operand)}")
        paths += [f"./{path}" if path.startswith("-") else path for path in found]
    return list(dict.fromkeys(paths))


def _distributions(paths: list[str]) -> list[str]:
    """In twine's order, wheels first. All are looked at before the first is uploaded."""
    found = [path for path in paths if not path.endswith(_COMPANIONS)]
    if not found:
        raise Refused("it names no wheel or source distribution")
    by_name: dict[str, str] = {}
    for path in found:
        name = os.path.basename(path)
        if not (os.path.isfile(path) and name.endswith(_DISTRIBUTIONS) and "-" in name):
            raise Refused(f"{excerpt(path)} is not a wheel or a source distribution")
        if not os.path.samefile(first := by_name.setdefault(name, path), path):
            raise Refused(f"{excerpt(first)} and {excerpt(path)} would get one name on the index")
    return sorted(by_name.values(), key=lambda path: not path.endswith(".whl"))


def _look_up(
    caught: Caught,
    repository: twine_settings.PackageRepository,
    name: str,
    path: str | None,  # None for an earlier call's file, of which only the digest is left
    sha256: str,
    environment: dict[str, str],
) -> Published | None:
    from idemrun.rules.registries.simple_index import Index, NeedsLogin

    timeout = caught.check_timeout
    project = name.split("-")[0] if name.endswith((".whl", ".egg")) else name.rpartition("-")[0]
    try:
        listed = Index(repository, environment, timeout).files(project)
    except NeedsLogin:
        if repository.password is not None:
            raise
        twine = caught.real_program
        if not (
            password := twine_settings.keyring_password(repository, twine, environment, timeout)
        ):
            raise
        listed = Index(repository._replace(password=password), environment, timeout).files(project)
    digest = next((digest for file, digest in listed.items() if file.lower() == name.lower()), None)
    if digest is None:
        return None
    algorithm, _, theirs = digest.lower().partition("=")
    if algorithm not in ("md5", "sha1", "sha224", "sha256", "sha384", "sha512"):
        raise CannotAsk(f"the index lists {name}, but gives no digest to compare")
    ours = sha256
    if algorithm != "sha256":
        if path is None:
            raise CannotAsk(f"the index lists {name}, but gives no SHA-256 digest to compare")
        ours = _digest(path, algorithm)
    return Published(f"{algorithm}:{theirs}", f"{algorithm}:{ours}")


def _digest(path: str, algorithm: str) -> str:
    try:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, algorithm).hexdigest()
    except OSError as error:
        raise CannotAsk(f"cannot read {path}: {reason(error)}") from None

"""Asking npm itself what it would publish, where to, and what is there already.

npm is given the options of the publishing command each time. So it finds the same configuration,
registry and credentials as that command does.
"""

import glob
import hashlib
import json
import os
import re
import tarfile
import tempfile
from base64 import b64encode
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from idemrun.checks.shell import ShellRun
from idemrun.core.quoting import excerpt
from idemrun.core.units import span
from idemrun.rules.registries.upload import CannotAsk

_QUIETLY = ("--json", "--loglevel=error", "--color=false", "--update-notifier=false")
_NAMES_REGISTRY = re.compile(r"registry|scope|@[^:=]+:registry")
_LINE_WINS_FROM = (10, 5, 2)  # before this npm, `publishConfig` won over the command line


class Package(NamedTuple):
    manifest: dict[str, Any]
    integrity: str
    shasum: str

    @property
    def name(self) -> str:
        return str(self.manifest.get("name")).strip()

    @property
    def version(self) -> str:
        """As it is published: npm makes 1.0.0 of v1.0.0+b7."""
        return str(self.manifest.get("version")).strip().lstrip("=v").partition("+")[0]

    @property
    def scripts(self) -> set[str]:
        scripts = self.manifest.get("scripts")
        return set(scripts) if isinstance(scripts, dict) else set()


class NotFound(CannotAsk):
    """npm has reported a 404."""


class Npm(NamedTuple):
    program: str
    options: Sequence[str]  # those of the publishing command
    operands: Sequence[str]  # its folder or tarball, if it names one
    environment: dict[str, str]
    timeout: float

    def pack(self, with_scripts: bool = False) -> list[Package]:
        """One package for each that would be published, and none if npm is set to a dry run."""
        with tempfile.TemporaryDirectory() as directory:
            ours = [f"--pack-destination={directory}", "--foreground-scripts=false"]
            ours += [] if with_scripts else ["--ignore-scripts", "--offline"]
            self._succeed(["pack", *self.options, *ours], self.operands)
            return list(map(_package, sorted(glob.glob(f"{glob.escape(directory)}/*.tgz"))))

    def publishing(self, manifest: Mapping[str, Any]) -> "Npm":
        """With the registry of the manifest's `publishConfig`, which only `npm publish` reads."""
        config = manifest.get("publishConfig")
        settings = config.items() if isinstance(config, dict) else ()
        own = {f"--{name}": value for name, value in settings if _NAMES_REGISTRY.fullmatch(name)}
        added = [f"{name}={value}" for name, value in own.items()]
        is_contested = any(word.partition("=")[0] in own for word in self.options)
        if is_contested and self._version() < _LINE_WINS_FROM:
            return self._replace(options=[*self.options, *added])
        return self._replace(options=[*added, *self.options])

    def registry(self, name: str) -> str:
        """The URL of the package's registry, found without a request.

        `npm config` hides any URL that may hold a secret, and refuses to work in a workspace. But
        when npm is offline with an empty cache, its error names the URL that it would have asked.
        """
        _, reply, said = self._view(name, ["name"], "--offline")
        error = _error_in(reply)
        if not (found := re.search(r"(https?://\S+)/[^/\s]+ ", str(error.get("summary")))):
            raise CannotAsk("npm did not say which registry it would use", *said)
        return found[1]

    def view(self, spec: str, *fields: str) -> dict[str, Any]:
        """Two or more fields of a package's version. Empty if the registry has no such tag."""
        online = ("--offline=false", "--prefer-offline=false", "--fetch-retries=0", "--tag=latest")
        status, reply, said = self._view(spec, fields, *online)
        if status == 0:
            return reply if isinstance(reply, dict) else {}
        error = _error_in(reply)
        failure = NotFound if error.get("code") == "E404" else CannotAsk
        summary = [excerpt(str(error["summary"]), 300)] if error.get("summary") else said
        raise failure(f"npm view {spec} failed with {error.get('code', status)}", *summary)

    def _view(self, spec: str, fields: Sequence[str], *ours: str) -> tuple[int, Any, list[str]]:
        # With a warm cache, npm answers for a registry that is down.
        with tempfile.TemporaryDirectory() as cache:
            return self._run(["view", *self.options, *ours, f"--cache={cache}"], [spec, *fields])

    def _version(self) -> tuple[int, ...]:
        printed = b"".join(self._start(["--version"]).output())
        return tuple(map(int, re.findall(rb"\d+", printed)[:3]))

    def _succeed(self, words: Sequence[str], operands: Sequence[str]) -> None:
        status, _, said = self._run(words, operands)
        if status:
            raise CannotAsk(f"npm {words[0]} failed with status {status}", *said)

    def _start(self, words: Sequence[str]) -> ShellRun:
        return ShellRun.of_program([self.program, *words], self.environment, self.timeout)

    def _run(self, words: Sequence[str], operands: Sequence[str]) -> tuple[int, Any, list[str]]:
        """npm's exit status, the JSON that it printed, and the first lines of its stderr."""
        run = self._start([words[0], *operands, *words[1:], *_QUIETLY])
        printed = b"".join(run.output())
        if run.status is None:
            raise CannotAsk(f"npm {words[0]} did not finish within {span(self.timeout)}")
        lines = run.stderr.decode(errors="replace").strip().splitlines()[:4]
        try:
            reply = json.loads(printed)
        except ValueError:
            reply = None
        return run.status, reply, [excerpt(line, 300) for line in lines]


def _error_in(reply: Any) -> dict[str, Any]:
    error = reply.get("error") if isinstance(reply, dict) else None
    return error if isinstance(error, dict) else {}


def _package(path: str) -> Package:
    with open(path, "rb") as file:
        sha512 = hashlib.file_digest(file, "sha512").digest()
        file.seek(0)
        shasum = hashlib.file_digest(file, lambda: hashlib.sha1(usedforsecurity=False)).hexdigest()
    return Package(_manifest_in(path), f"sha512-{b64encode(sha512).decode()}", shasum)


def _manifest_in(tarball: str) -> dict[str, Any]:
    try:
        with tarfile.open(tarball) as archive:
            for member in archive:
                is_manifest = os.path.normpath(member.name).split("/")[1:] == ["package.json"]
                if is_manifest and (file := archive.extractfile(member)):
                    return dict(json.load(file))
    except (tarfile.TarError, EOFError, TypeError, ValueError) as error:
        raise CannotAsk(f"cannot read the package.json that npm packed: {error}") from None
    raise CannotAsk("npm packed no package.json")

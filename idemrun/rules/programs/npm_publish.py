"""The rule npm-publish: one action for a registry, a package and a version."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any

from idemrun.core.errors import Refused, reason
from idemrun.core.quoting import Paste, shell_line
from idemrun.options import table
from idemrun.rules.caught import Caught
from idemrun.rules.programs.git_push import Git
from idemrun.rules.registries import line_secrets
from idemrun.rules.registries.npm_client import NotFound, Npm, Package
from idemrun.rules.registries.upload import CannotAsk, LookUp, Published, Sources, Upload, call_for
from idemrun.rules.ruled_call import RuledCall
from idemrun.system import host
from idemrun.wording import paste, recovery

_WORKSPACE_OPTIONS = ("--workspace", "--workspaces", "--include-workspace-root")
_PACK_SCRIPTS = ("prepack", "prepare")
_SCRIPTS_BEFORE_UPLOAD = {"prepublishOnly", *_PACK_SCRIPTS, "postpack"}


def calls(caught: Caught) -> list[RuledCall]:
    secrets = line_secrets.of(caught.command)
    try:
        npm = _client(caught)
        packages, registry = _packed_with_registry(npm)
        if not packages:
            return []
        if len(packages) > 1 or caught.option("--workspaces"):
            raise _several(caught, packages, secrets)
    except CannotAsk as error:
        cause, *said = map(secrets.hidden_in, error.args)
        raise Refused(cause, *(f"  {line}" for line in said)) from None
    except OSError as error:
        raise Refused(f"cannot pack the package: {reason(error)}") from None
    (package,) = packages
    if package.manifest.get("private"):  # in a workspace, npm would skip it and exit 0
        raise Refused(f"{package.name} is marked as private, so npm would not publish it")
    may_build = table.DRY_RUN not in caught.line and table.RECONCILE not in caught.line
    tag = caught.option("--tag")
    look_up = partial(_look_up, npm, package, tag, may_build)

    def look_up_for(name: str, integrity: str) -> LookUp | None:
        """For another version of this package. Its files are gone, so it is not packed again."""
        other, _, version = name.rpartition("@")
        manifest = package.manifest | {"version": version, "scripts": {}}
        earlier = Package(manifest, integrity, "unknown")
        return partial(_look_up, npm, earlier, tag, False) if other == package.name else None

    name = f"{package.name}@{package.version}"
    upload = Upload(registry, name, package.integrity, look_up, look_up_for)
    may_change = bool(package.scripts & _SCRIPTS_BEFORE_UPLOAD)
    upload = upload._replace(options=(f"--tag={tag}",) if tag else (), may_change=may_change)
    if may_change and (tree := _committed_tree(caught, npm)):
        unbuilt = partial(_look_up, npm, package, tag, False)
        upload = upload._replace(sources=Sources(tree, unbuilt))
    return [call_for(upload, caught, caught.command, secrets)]


def _committed_tree(caught: Caught, npm: Npm) -> str | None:
    """git's digest of the checkout, if the package is committed there and nothing has changed."""
    folder = next(iter(npm.operands), None) or caught.option("--prefix") or "."
    git = Git(("git", "--no-optional-locks", "-C", folder), caught.check_timeout)
    found = git.run("rev-parse", "HEAD^{tree}", "HEAD:./package.json")
    if found.status:
        return None
    changes = git.run("status", "--porcelain", "-unormal", "--ignore-submodules=none")
    if changes.status or changes.stdout or _overlooks_a_file(git, folder):
        return None
    return found.stdout.split()[0]


def _overlooks_a_file(git: Git, folder: str) -> bool:
    """`git status` shows no change to a file that is marked assume-unchanged or skip-worktree."""
    listed = git.run("ls-files", "-z", "-v", ":/")
    marked = (entry[2:] for entry in listed.stdout.split("\0") if entry and entry[0] != "H")
    return bool(listed.status) or any(os.path.lexists(f"{folder}/{path}") for path in marked)


def _client(caught: Caught) -> Npm:
    others, paths = _others(caught), list(filter(_is_package, caught.parsed.operands))[-1:]
    for path in paths:
        others.remove(path)
    options = [*_declared(caught), *others]
    return Npm(caught.real_program, options, paths, host.environment(), caught.check_timeout)


def _is_package(word: str) -> bool:
    """Whether the word is what to publish. It could also be the value of an undeclared option."""
    return word.endswith((".tgz", ".tar.gz", ".tar")) or os.path.exists(f"{word}/package.json")


def _declared(caught: Caught, without: tuple[str, ...] = ()) -> list[str]:
    """The options that the rule declares, each as one word."""
    return [
        f"{option.name}={option.value}"
        if caught.rule.spellings[option.name].valued
        else f"{option.name}={'true' if option.value else 'false'}"
        for option in caught.parsed.options
        if option.name not in without
    ]


def _others(caught: Caught) -> list[str]:
    words = [word for word in caught.parsed.others if word != "--"]
    words.remove("publish")
    return words


def _packed_with_registry(npm: Npm) -> tuple[list[Package], str]:
    """What would be published, and where to if that is one package.

    Each answer costs a start of npm. The package is nearly always the one in this directory, so its
    registry is asked for while npm packs.
    """

    def registry(manifest: dict[str, Any]) -> str:
        return npm.publishing(manifest).registry(str(manifest.get("name")).strip())

    with ThreadPoolExecutor(1) as pool:
        likely = {} if npm.operands else _manifest_here()
        early = pool.submit(registry, likely) if likely.get("name") else None
        packages = npm.pack()
        if len(packages) != 1:
            return packages, ""
        manifest = packages[0].manifest
        return packages, early.result() if early and manifest == likely else registry(manifest)


def _manifest_here() -> dict[str, Any]:
    with suppress(OSError, TypeError, ValueError), open("package.json", "rb") as file:
        return dict(json.load(file))
    return {}


def _several(caught: Caught, packages: list[Package], secrets: line_secrets.Secrets) -> Refused:
    """npm stops at the first package that exists, so running it again would never finish."""
    cause = "it would publish several packages, and could not go on after a crash between them"
    if recovery.is_guarded():
        return Refused(cause, "Publish each with its own `npm publish --workspace NAME`.")
    names = [package.name for package in packages if not package.manifest.get("private")]
    rest = [*_declared(caught, without=_WORKSPACE_OPTIONS), *_others(caught)]
    each = line_secrets.of([caught.command[0], "publish", *rest, "--workspace", "{item}"]).shown
    given = (option for option in (table.TASK, table.LEDGER) if option in caught.line)
    ours = [f"--{option.name}={caught.line[option]}" for option in given]
    words = shell_line([*line_secrets.of(ours).shown, *names, "--", *each])
    secrets_note = ", with your secrets put back" if secrets.values else ""
    line = Paste(f"{paste.program()} batch {words}")
    return Refused(cause, f"Publish them one by one{secrets_note}:", line)


def _look_up(
    npm: Npm, package: Package, tag: str | None, may_build: bool, environment: dict[str, str]
) -> Published | None:
    npm = npm._replace(environment=environment)
    try:
        if (version := _version(npm.publishing(package.manifest), package, tag)) is None:
            return None
        found = _compared(version["dist"], npm, package, may_build)
    except OSError as error:
        raise CannotAsk(f"cannot ask npm: {reason(error)}") from None
    tags = version.get("dist-tags")
    if not (tag and isinstance(tags, dict)) or tags.get(tag) == package.version:
        return found
    move = shell_line(["npm", "dist-tag", "add", f"{package.name}@{package.version}", tag])
    warning = f"this version is published, but does not have the tag {tag}; `{move}` moves the tag"
    return found._replace(warnings=(warning,))


def _version(npm: Npm, package: Package, tag: str | None) -> dict[str, Any] | None:
    """What the registry says of this version, or None if it has no such version.

    Asked for one version, npm reports a 404 for any JSON that lacks it, be it a login page. So
    "absent" needs a true 404 for the package, or a list of its versions.
    """
    name = package.name
    try:
        listing = npm.view(name, "name", "versions")
    except NotFound:
        return None
    if not listing and tag:  # a package that was only ever published under this tag
        with suppress(NotFound):
            listing = npm.view(f"{name}@{tag}", "name", "versions")
    versions = listing.get("versions", ())
    if listing.get("name") == name and package.version not in _as_list(versions):
        return None
    with suppress(NotFound):
        version = npm.view(f"{name}@{package.version}", "name", "dist", "dist-tags")
        if isinstance(version.get("dist"), dict):
            return version
    raise CannotAsk(f"the registry's answer has no versions of {name}; is it a login page?")


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _compared(dist: dict[str, Any], npm: Npm, package: Package, may_build: bool) -> Published:
    """The package's scripts may build files that go into the tarball, so it may be packed again."""
    if (found := _digests(dist, package)).theirs == found.ours:
        return found
    names = package.scripts
    if not names & {*_PACK_SCRIPTS, "prepublishOnly"}:
        return found
    for with_scripts in (False, True) if may_build and names & set(_PACK_SCRIPTS) else (False,):
        for packed in npm.pack(with_scripts):
            if (found := _digests(dist, packed)).theirs == found.ours:
                return found
    unrun = sorted(names & {"prepublishOnly", *(() if may_build else _PACK_SCRIPTS)})
    remarks = (f"the script {name} was not run; if it builds files, run it first" for name in unrun)
    return found._replace(remarks=tuple(remarks))


def _digests(dist: dict[str, Any], package: Package) -> Published:
    for digest in str(dist.get("integrity")).split():
        if digest.startswith("sha512-"):
            return Published(digest, package.integrity)
    if dist.get("shasum"):
        return Published(f"sha1:{dist['shasum']}", f"sha1:{package.shasum}")
    raise CannotAsk("the registry has this version, but gives no digest to compare")

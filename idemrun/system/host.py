"""Facts about this process: its user, its host, its clocks and its environment."""

import os
import time
from functools import cache

from idemrun.core.record import Stamp

SHIM_MARKER = ".idemrun-shims"  # a file in each directory of shims
_CI_RUN = ("CI_JOB_URL", "BUILDKITE_BUILD_URL", "CIRCLE_BUILD_URL", "BUILD_URL")


@cache
def _identity() -> tuple[str, str]:
    import pwd

    try:
        user = pwd.getpwuid(os.getuid()).pw_name
    except KeyError:  # usual in containers
        user = str(os.getuid())
    return os.uname().nodename, user


def _ci_run_url() -> str | None:
    github = [os.environ.get(f"GITHUB_{name}") for name in ("SERVER_URL", "REPOSITORY", "RUN_ID")]
    if all(github):
        return "{}/{}/actions/runs/{}".format(*github)
    return next(filter(None, map(os.environ.get, _CI_RUN)), None)


@cache
def _origin() -> dict[str, str]:
    found = {"sudoUser": os.environ.get("SUDO_USER"), "ciRun": _ci_run_url()}
    return {name: text[:500] for name, text in found.items() if text}


def stamp() -> Stamp:
    return Stamp(time.time(), *_identity(), _origin())


def uptime() -> float:
    """A clock that nobody can set, and that all of this host's processes share."""
    try:
        with open("/proc/uptime", "rb") as file:
            return float(file.read().split()[0])
    except OSError:
        return time.clock_gettime(time.CLOCK_MONOTONIC)


def token() -> str:
    """32 random hexadecimal digits, for a name or an id that must be unique."""
    return os.urandom(16).hex()


@cache
def environment() -> dict[str, str]:
    """The caller's environment, without the LC_CTYPE that Python sets when it finds no locale."""
    given = dict(os.environ)
    if "LC_CTYPE" in given and os.path.exists("/proc/self/environ"):
        with open("/proc/self/environ", "rb") as file:
            original = os.fsdecode(file.read()).split("\0")
        del given["LC_CTYPE"]
        given.update(("LC_CTYPE", line[9:]) for line in original if line.startswith("LC_CTYPE="))
    return given


@cache
def shell() -> str:
    import shutil

    return shutil.which("bash") or "/bin/sh"


def working_directory() -> str:
    try:
        return os.getcwd()
    except OSError:
        return "(a directory that was removed)"


def search_path() -> str:
    return os.environ.get("PATH", os.defpath)


def unshimmed_path() -> str:
    """PATH without the shims of any guard."""
    directories = search_path().split(":")
    return ":".join(name for name in directories if not os.path.exists(f"{name}/{SHIM_MARKER}"))

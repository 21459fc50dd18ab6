"""What the agents share: a tool's work, and the script of a model that calls the tool once.

Each agent is run as `AGENT URL WORDING`, and prints what its model was told by the tool.
$DIE says where the program is killed, and with $BLIND the check cannot tell.
"""

import json
import os
import signal
import sys
import urllib.request
from dataclasses import dataclass, field
from datetime import UTC, datetime

from pydantic import BaseModel

import idemrun

URL, WORDING = sys.argv[1:]
CALL = {"branch": WORDING.replace(" ", "-"), "title": WORDING}
ledger = idemrun.Ledger()


@dataclass
class Job:
    name: str = "fix-login"
    pid: int = field(default_factory=os.getpid)  # so that no two runs have equal contexts


class PullRequest(BaseModel):
    number: int
    title: str
    seen_at: datetime


def die_if_asked(point):
    if os.environ.get("DIE") == point:
        os.killpg(0, signal.SIGKILL)


def create(branch, title):
    die_if_asked("before the effect")
    with urllib.request.urlopen(URL, f"{branch}: {title}".encode()) as reply:
        number = json.load(reply)["id"]
    die_if_asked("after the effect")
    return PullRequest(number=number, title=title, seen_at=datetime.now(UTC))


def find(branch, title):
    if "BLIND" in os.environ:
        raise ConnectionError
    with urllib.request.urlopen(URL) as reply:
        for item in json.load(reply):
            if item["body"] == f"{branch}: {title}":
                return PullRequest(number=item["id"], title=title, seen_at=datetime.now(UTC))
    return None


def answer(told):
    """The model's last words, once the tool has told it this."""
    die_if_asked("after the record")
    return f"I was told: {told}"

"""The rule that `--url` puts in force."""

import sys
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from idemrun.guard.posts import gh_api, gh_api_status, replay
from idemrun.http import curl_posts, posts
from idemrun.http.posts import Shape
from idemrun.options import build
from idemrun.rules import rule_keys, scripts
from idemrun.rules.rulebook import URL
from idemrun.rules.ruled_call import RuledCall
from idemrun.system.rereading import RereadableInputs


class Caught(NamedTuple):
    command: Sequence[str]  # to go on with, now that its streams have been read
    call: RuledCall | None = None
    shape: Shape = Shape()


def catch(task: str, globs: Sequence[str], command: Sequence[str], real: str) -> Caught:
    inputs, found, api = RereadableInputs(), None, None
    if command[0] == "curl":
        command = curl_posts.keep_configs(command, inputs)
        found = curl_posts.read(command, globs, inputs)
    elif command[0] == "gh" and (api := gh_api.parse(command[1:])):
        found = gh_api.read(api, globs, inputs, _ask)
    content = posts.content(found) if found else None
    inputs.rewind()
    if not found or content is None:
        return Caught(command)
    job = build.job(rule_keys.keyed(URL.values, task, URL.name, content), (*command,))
    action = job.action._replace(fingerprint=replay.fingerprint(found.shape))
    job = job._replace(action=action, executable=real, http=api is None)
    options = gh_api.given(api) if api else {}
    if api and not (options.get("--paginate") or options.get("--verbose")):
        at = command.index("api") + 1
        between = (
            sys.executable,
            "-I",
            "-S",
            gh_api_status.__file__,
            options.get("--include", ""),
            real,
        )
        job = job._replace(
            command=(*between, *command[1:at], "--include", *command[at:]),
            executable=None,
            no_effect_on=frozenset({gh_api_status.TOO_MANY_REQUESTS}),
        )
    return Caught(
        command,
        RuledCall(
            URL, job._replace(rule=URL.name, is_keyed_by_rule=True), values=URL.values, task=task
        ),
        found.shape,
    )


@cache
def _ask(line: str) -> str:
    return b"".join(scripts.output(URL, "look-up of a placeholder", line, ())).decode().strip()

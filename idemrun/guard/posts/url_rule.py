"""The rule that `--url` puts in force."""

import os
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import NamedTuple

from idemrun.command.job import Job
from idemrun.core import failure_body, ids, keys
from idemrun.core.errors import Refused
from idemrun.engine.output import Output
from idemrun.engine.replies import Exchange
from idemrun.guard.posts import gh_api, gh_api_status, replay
from idemrun.http import curl_posts, posts
from idemrun.http.posts import Shape
from idemrun.options import build, table
from idemrun.rules import rule_keys, scripts, url_fields
from idemrun.rules.rulebook import URL
from idemrun.rules.ruled_call import RuledCall
from idemrun.system.rereading import RereadableInputs


class CaughtRequest(NamedTuple):
    command: Sequence[str]  # to go on with, now that its streams have been read
    call: RuledCall | None = None
    shape: Shape = Shape()


def catch(
    task: str,
    globs: Sequence[str],
    options: Sequence[tuple[str, str]],
    command: Sequence[str],
    real: str,
) -> CaughtRequest:
    """`options` are those that a rules file gives the rule, from `url_fields.as_words`."""
    inputs, found, api = RereadableInputs(), None, None
    if command[0] == "curl":
        command = curl_posts.keep_configs(command, inputs)
        found = curl_posts.read(command, globs, inputs)
    elif command[0] == "gh" and (api := gh_api.parse(command[1:])):
        found = gh_api.read(api, globs, inputs, _ask)
    values = URL.values | url_fields.from_words(options)
    identity = posts.identity(found, values.get(url_fields.IGNORE_HEADERS, ())) if found else None
    inputs.rewind()
    if not found or identity is None:
        return CaughtRequest(command)
    if table.NEED_ID in values and found.shape.to == os.devnull and not found.shape.write_out:
        raise Refused(
            "this request must show its id, and curl is told to throw the reply away",
            "Drop curl's -o.",
        )
    job = build.job(rule_keys.keyed(values, task, URL.name, identity.content), (*command,))
    action = job.action._replace(fingerprint=replay.fingerprint(found.shape))
    job = job._replace(action=action, executable=real, http=api is None)
    if api:
        job = _judged_as_request(job, gh_api.given(api), real)
    call = RuledCall(
        URL,
        job._replace(rule=URL.name, is_keyed_by_rule=True),
        former=keys.derived(task, URL.name, identity.former) if identity.former else None,
        narrower=tuple(keys.derived(task, URL.name, each) for each in identity.narrower),
        values=values,
        task=task,
    )
    return CaughtRequest(command, call, found.shape)


def _judged_as_request(job: Job, given: Mapping[str, str], real: str) -> Job:
    """Run `gh api` through a relay, which writes to a pipe what gh's exit status does not say."""
    if given.get("--paginate") or given.get("--verbose"):
        return job._replace(exchange=partial(_exchange, None))
    reader, writer = os.pipe()
    os.set_blocking(reader, False)
    os.set_inheritable(writer, True)
    command, at = job.command, job.command.index("api") + 1
    relay = (sys.executable, "-I", "-S", gh_api_status.__file__, given.get("--include", ""))
    return job._replace(
        command=(*relay, str(writer), real, *command[1:at], "--include", *command[at:]),
        executable=None,
        no_effect_on=frozenset({gh_api_status.TOO_MANY_REQUESTS}),
        exchange=partial(_exchange, cache(lambda: os.read(reader, 64))),
    )


def _exchange(account: Callable[[], bytes] | None, stdout: Output) -> Exchange:
    """Without the relay's account, nothing rules out a redirect."""
    says_failed = failure_body.says_failed(stdout.whole(ids.WINDOW) or b"")
    if account:
        with suppress(OSError, ValueError):
            status, redirects = map(int, account().split())
            return Exchange(status or None, redirects > 0, says_failed)
    return Exchange(None, True, says_failed)


@cache
def _ask(line: str) -> str:
    return b"".join(scripts.output(URL, "look-up of a placeholder", line, ())).decode().strip()

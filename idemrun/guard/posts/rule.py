"""The rule that `--url` puts in force."""

import sys
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from idemrun.core import keys
from idemrun.guard import shell
from idemrun.guard.guarded import Guarded
from idemrun.guard.posts import curl, gh, post, relay, replay
from idemrun.guard.posts.post import Shape, Streams
from idemrun.guard.rulebook import URL
from idemrun.options import build, table


class Caught(NamedTuple):
    command: Sequence[str]  # to go on with, now that its streams have been read
    call: Guarded | None = None
    shape: Shape = Shape()


def catch(task: str, globs: Sequence[str], command: Sequence[str], real: str) -> Caught:
    streams, found, api = Streams(), None, None
    if command[0] == "curl":
        command = curl.keep_configs(command, streams)
        found = curl.read(command, globs, streams)
    elif command[0] == "gh" and (api := gh.parse(command[1:])):
        found = gh.read(api, globs, streams, _ask)
    content = post.content(found) if found else None
    streams.rewind()
    if not found or content is None:
        return Caught(command)
    job = build.job(
        URL.values.having(table.KEY, keys.derived(task, URL.name, content)), (*command,)
    )
    action = job.action._replace(fingerprint=replay.fingerprint(found.shape))
    job = job._replace(action=action, executable=real, http=api is None)
    options = gh.given(api) if api else {}
    if api and not (options.get("--paginate") or options.get("--verbose")):
        at = command.index("api") + 1
        between = (sys.executable, "-I", "-S", relay.__file__, options.get("--include", ""), real)
        job = job._replace(
            command=(*between, *command[1:at], "--include", *command[at:]),
            executable=None,
            no_effect_on=frozenset({relay.TOO_MANY_REQUESTS}),
        )
    return Caught(command, Guarded(URL, job), found.shape)


@cache
def _ask(line: str) -> str:
    return b"".join(shell.output(URL, "look-up of a placeholder", line, ())).decode().strip()

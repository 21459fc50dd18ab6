"""One upload to a registry that takes each name only once, as an action.

The action's fingerprint covers the bytes to upload. While a `done` record has that fingerprint, a
skip asks nobody, unless the fingerprint may leave something out. Otherwise the registry says which
bytes it has.
"""

import os
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from idemrun.checks.question import Ask
from idemrun.core import keys
from idemrun.core.decision import Answer, Verdict
from idemrun.core.record import DONE, READING, Record, Result
from idemrun.rules.caught import Caught
from idemrun.rules.rechecking import CodedCheck
from idemrun.rules.registries.line_secrets import HIDDEN, Secrets
from idemrun.rules.ruled_call import RuledCall

_DEFAULT_PORTS = {"http": ":80", "https": ":443"}
# A detail of a record. Only an upload that succeeded, or a comparison of the bytes, may write it.
_SOURCES = "sources"
_DONE_WITH_OTHER_BYTES = "this key is recorded as done, but not with these bytes or options"


class CannotAsk(Exception):
    """The registry gave no answer that can be trusted. The arguments are lines that say why."""


class Published(NamedTuple):
    """The digest of what the registry has under the name, and the same kind of digest of ours."""

    theirs: str
    ours: str
    remarks: tuple[str, ...] = ()  # why the two might differ
    warnings: tuple[str, ...] = ()  # what a skip would leave undone, though the two are the same


LookUp = Callable[[dict[str, str]], Published | None]


class Sources(NamedTuple):
    """If a key was done from the same sources, a rerun need not build them to compare the bytes."""

    digest: str
    look_up: LookUp  # one that builds nothing


class Upload(NamedTuple):
    registry: str  # its URL
    name: str  # what can exist there only once. It is also the action's id.
    digest: str
    # Given the command's environment, it asks the registry. None means that the name is free.
    look_up: LookUp
    # Makes that for another name and digest in the same registry, or gives None if it cannot.
    look_up_for: Callable[[str, str], LookUp | None]
    options: tuple[str, ...] = ()  # those that `look_up` may warn about
    may_change: bool = False  # the command runs scripts, which may change its name or its bytes
    sources: Sources | None = None  # what those scripts build from, if that is known

    @property
    def fingerprint(self) -> str:
        return keys.fingerprint([self.place, self.name, *self.options], [self.digest])

    @property
    def source_details(self) -> dict[str, str]:
        return {_SOURCES: self.sources.digest} if self.sources else {}

    @property
    def place(self) -> str:
        """The registry without its scheme and credentials, in one spelling."""
        url = urlsplit(self.registry)
        host = url.netloc.rpartition("@")[2].lower()
        return host.removesuffix(_DEFAULT_PORTS.get(url.scheme, "")) + url.path.rstrip("/")


def call_for(
    upload: Upload,
    caught: Caught,
    command: Sequence[str],
    secrets: Secrets,
    *,
    is_part: bool = False,
    replays: bool = True,
) -> RuledCall:
    """`is_part`: it is one of the command's uploads. `replays`: its stdout is worth keeping."""
    content = keys.content([upload.place, upload.name])
    upload = upload if caught.uses_own_check else upload._replace(options=())
    fingerprint = upload.fingerprint
    has_query = bool(urlsplit(upload.registry).query)
    # If a part of the URL is hidden or left out, two registries may share this key.
    may_be_elsewhere = HIDDEN in upload.place or has_query
    upload = upload._replace(sources=None) if may_be_elsewhere else upload

    def ask_from(data: Any) -> Ask | None:
        """An earlier upload of this name is left to the present check, for the present bytes."""
        place, name, digest = data
        is_other = place == upload.place and name != upload.name
        if not is_other or (look_up := upload.look_up_for(name, digest)) is None:
            return None
        other = upload._replace(name=name, digest=digest, look_up=look_up, sources=None)
        return _check(other, secrets)

    def rejudge(result: Result) -> Result:
        if job.output.find_id is None:
            result = result._replace(remote_id=upload.name if result.state == DONE else None)
        if result.state == DONE and READING not in result.details:
            result = result._replace(details={**result.details, **upload.source_details})
        if not replays:
            return result._replace(output=None, output_dropped=None)
        if result.output and secrets.values:
            output = secrets.hidden_in(os.fsdecode(result.output))
            return result._replace(output=os.fsencode(output))
        return result

    call = caught.call(
        content,
        name=f"{upload.place} {upload.name}",
        part=upload.name if is_part else "",
        command=command,
        shown=secrets.shown,
        ask=_check(upload, secrets),
    )
    job = call.job
    action = caught.refingerprinted(job.action, fingerprint)
    if caught.task is not None or caught.line_names_key:  # such a key does not show the registry
        action = action._replace(note=action.note or f"{upload.name} on {upload.place}")
    if caught.line_names_key:  # an attempt in doubt may have been about another version or registry
        texts = {**action.watched.texts, "identity": keys.digest(content)}
        action = action._replace(watched=action.watched._replace(texts=texts))
    if caught.uses_own_check:
        is_vague = may_be_elsewhere or upload.may_change
        action = action._replace(distrusts=lambda recorded, _: is_vague or recorded != fingerprint)
    elif not caught.line_names_key:
        action = action._replace(
            distrusts=lambda recorded, _: recorded not in (None, fingerprint),
            check_ignores_bytes=True,
        )
    # Evidence is the client's output as it came, in which it may repeat a secret.
    evidence = job.evidence and not (secrets.values or has_query)
    job = job._replace(action=action, rejudge=rejudge, evidence=evidence)
    coded_check = CodedCheck([upload.place, upload.name, upload.digest], ask_from)
    return call._replace(job=job, variables={"identity": upload.name}, coded_check=coded_check)


def _check(upload: Upload, secrets: Secrets) -> Ask:
    def ask(environment: dict[str, str], earlier: Record | None) -> Verdict:
        verdict = _verdict(upload, upload.fingerprint, environment, earlier)
        return verdict._replace(evidence=tuple(map(secrets.hidden_in, verdict.evidence)))

    return ask


def _verdict(
    upload: Upload, fingerprint: str, environment: dict[str, str], earlier: Record | None
) -> Verdict:
    is_done = earlier is not None and earlier.state == DONE
    has_other_bytes = is_done and earlier and earlier.fingerprint != fingerprint
    why_asked = (_DONE_WITH_OTHER_BYTES,) if has_other_bytes else ()
    built_from = earlier.details.get(_SOURCES) if earlier and is_done and not why_asked else None
    same_sources = (
        upload.sources if upload.sources and upload.sources.digest == built_from else None
    )
    try:
        found = (same_sources or upload).look_up(environment)
    except CannotAsk as error:
        return Verdict(Answer.UNKNOWN, (*error.args, *why_asked))
    if found is None:
        return Verdict(Answer.ABSENT, (f"{upload.place} has no {upload.name}", *why_asked))
    if same_sources or found.theirs == found.ours:
        there = Verdict(Answer.THERE, remote_id=upload.name, fingerprint=fingerprint)
        return there._replace(warnings=found.warnings, details=upload.source_details)
    evidence = (
        f"{upload.place} has {upload.name}",
        f"published: {found.theirs}",
        f"here:      {found.ours}",
        *found.remarks,
    )
    return Verdict(Answer.OTHER, evidence, upload.name)

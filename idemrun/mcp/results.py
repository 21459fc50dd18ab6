"""From a server's reply to a record, and from a record back to a tool's result."""

from contextlib import suppress

from idemrun.command.job import Job
from idemrun.core import ids, keys
from idemrun.core.record import CLEARED, DONE, FAILED, RETURNED, Record, Result
from idemrun.mcp import wire
from idemrun.mcp.wire import Json

# Details of an attempt.
REPLIED = "replied"  # the server has said its last word on the call
PAUSED = "pausedAt"  # the digest of the state with which the call can be taken up again
SCHEMA = "outputSchema"  # the digest of the one that the result was made for

NO_REPLY = Result(FAILED, "got no reply")


def judged(message: Json, tool: Json, job: Job, keep: int) -> Result:
    """What a reply shows. An error's text may hold a secret, and is not recorded."""
    result, replied = wire.part(message, "result"), {REPLIED: "true"}
    if (fault := message.get("error")) is not None:
        if wire.part(fault).get("code") in (wire.UNSUPPORTED_VERSION, wire.VISIT_A_URL_FIRST):
            return Result(CLEARED, "was turned away, to be made again")
        return Result(FAILED, "was answered with a protocol error", details=replied)
    kind = result.get("resultType") or "complete"
    if kind == "input_required":
        # With no state the server will start from the top, so it cannot have done anything yet.
        if (state := pause(result)) is None:
            return Result(CLEARED, "asked for more input")
        return Result(FAILED, "asked for more input", details=replied | {PAUSED: state})
    if kind != "complete" or not isinstance(message.get("result"), dict):
        return Result(FAILED, "was answered with an unknown kind of result")
    if result.get("isError"):
        return Result(FAILED, "was answered with an error", details=replied)
    remote_id = _id(result, job)
    if job.need_id and remote_id is None:
        return Result(FAILED, "was answered with no id", details=replied)
    output = None
    with suppress(RecursionError):
        output = whole if keep and len(whole := wire.encode(result) + b"\n") <= keep else None
    return Result(
        DONE,
        "returned",
        remote_id=remote_id,
        output=output,
        output_dropped=True if keep and output is None else None,
        details={RETURNED: "json"} | _schema(tool),
    )


def is_error(message: Json) -> bool:
    return message.get("error") is not None or bool(wire.part(message, "result").get("isError"))


def pause(fields: Json) -> str | None:
    """Of a result that asks for more input, or of the params that bring it."""
    state = fields.get("requestState")
    return None if state is None else keys.digest(wire.encode(state))[:32]


def _schema(tool: Json) -> dict[str, str]:
    if (schema := tool.get("outputSchema")) is None:
        return {}
    return {SCHEMA: keys.digest(wire.encode(schema, canonical=True))[:32]}


def _id(result: Json, job: Job) -> str | None:
    """A tool's text is taken as a command's stdout is."""
    texts = (wire.part(block).get("text") for block in wire.items(result.get("content")))
    text = "\n".join(each for each in texts if isinstance(each, str)).encode(errors="replace")
    if job.find_id is None:
        line = None if job.keep_output == 0 else ids.last_line(text)
        return (
            line if line and any(map(str.isalnum, line)) else None
        )  # not the brace that ends JSON
    with suppress(Exception):
        if found := job.find_id(text[: ids.WINDOW]):
            return found
    with suppress(Exception):
        return job.find_id(wire.encode(result["structuredContent"]))
    return None


def stored(record: Record) -> Json | None:
    found = wire.read(record.output) if record.output and RETURNED in record.details else None
    return found.value if found and isinstance(found.value, dict) else None


def fits(result: Json | None, record: Record, tool: Json) -> bool:
    """Whether a client that checks it against today's output schema would take it."""
    wanted = _schema(tool)
    return not wanted or (result is not None and wanted[SCHEMA] == record.details.get(SCHEMA))


def annotated(result: Json, text: str, request: Json) -> Json:
    """With one more block of text, and in the version of the protocol that `request` is in."""
    content = [*wire.items(result.get("content")), {"type": "text", "text": text}]
    made = {**result, "content": content, "resultType": "complete"}
    if not wire.envelope(request):
        del made["resultType"]
        if not isinstance(made.get("structuredContent", {}), dict):
            del made["structuredContent"]
    return made


def error(text: str, request: Json, result: Json | None = None) -> Json:
    return annotated({"content": (result or {}).get("content"), "isError": True}, text, request)

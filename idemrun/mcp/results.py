"""From a server's reply to a record, and from a record back to a tool's result."""

from contextlib import suppress

from idemrun.core import ids, keys
from idemrun.core.record import CLEARED, DECLINED, DONE, FAILED, PAUSED, RETURNED, Record, Result
from idemrun.engine import replies
from idemrun.engine.output import OutputRules
from idemrun.mcp import wire
from idemrun.mcp.wire import Json
from idemrun.system.capture import find_in_time, search_in_time

# Details of an attempt.
REPLIED = "replied"  # the server has said its last word on the call
SCHEMA = "outputSchema"  # the digest of the one that the result was made for

NO_REPLY = Result(FAILED, "got no reply")


def judged(
    message: Json, tool: Json, rules: OutputRules, store_default: int, was_declined: bool
) -> Result:
    """What a reply shows. An error's text may hold a secret, and is not recorded.

    `store_default` is how many bytes of output the ledger keeps, unless `rules` say otherwise.
    `was_declined`: the user has said no to a question that the server asked during the call.
    """
    result = wire.part(message, "result")
    replied = {REPLIED: "true"} | ({DECLINED: "true"} if was_declined else {})
    if (fault := message.get("error")) is not None:
        if wire.part(fault).get("code") in wire.BEFORE_THE_TOOL:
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
    if was_declined:
        plain = Result(FAILED, "was declined by the user", details=replied)
    elif result.get("isError"):
        plain = Result(FAILED, "was answered with an error", details=replied)
    else:
        plain = Result(DONE, "returned", details=replied)
    return _judged_result(plain, result, tool, rules, store_default)


def _judged_result(
    plain: Result, result: Json, tool: Json, rules: OutputRules, store_default: int
) -> Result:
    output, is_marked_error = _ToolOutput(result), result.get("isError")
    read = replies.read(plain, replies.Reply(output), rules, search_in_time)
    read = rules.doubted_without_id(read, "was answered with no id")
    if read.state != DONE:
        return read._replace(remote_id=None)
    details = {name: text for name, text in read.details.items() if name != REPLIED}
    if is_marked_error:  # it says that the effect exists, and is no result to replay
        return read._replace(details=details)
    read = read._replace(details=details | {RETURNED: "json"} | _schema(tool))
    return rules.with_kept_output(read, output, store_default)


class _ToolOutput:
    """A tool's result as an `Output`. Its text is read as a command's stdout is."""

    is_intact = True

    def __init__(self, result: Json) -> None:
        self._result = result
        texts = (wire.part(block).get("text") for block in wire.items(result.get("content")))
        text = "\n".join(each for each in texts if isinstance(each, str))
        self._text = text.encode(errors="replace")

    def find(self, finder: ids.Finder) -> str | None:
        """Search the text first, and then the structured content, under one time limit."""

        def find_in_part(part: bytes) -> str | None:
            with suppress(ValueError, TypeError, RecursionError):  # as when the text is not JSON
                return finder(part)
            return None

        return find_in_time(find_in_part, self.texts())

    def fits(self, limit: int) -> bool:
        return len(self._text) <= limit

    def texts(self) -> list[bytes]:
        text, window = self._text, ids.WINDOW
        parts = (
            [text] if self.fits(2 * window) else [text[:window], text[-window:].partition(b"\n")[2]]
        )
        with suppress(KeyError, RecursionError):
            parts.append(wire.encode(self._result["structuredContent"]))
        return parts

    def last_line(self) -> str | None:
        """A line of punctuation alone, such as the brace that ends JSON, is no id."""
        line = ids.last_line(self._text)
        return line if line and any(map(str.isalnum, line)) else None

    def whole(self, limit: int) -> bytes | None:
        with suppress(RecursionError):
            encoded = wire.encode(self._result) + b"\n"
            return encoded if len(encoded) <= limit else None
        return None


def is_error(message: Json) -> bool:
    return message.get("error") is not None or bool(wire.part(message, "result").get("isError"))


def reads_as_success(message: Json) -> bool:
    """Whether a client would take this reply to mean that its call is done."""
    result = message.get("result")
    is_final = isinstance(result, dict) and (result.get("resultType") or "complete") == "complete"
    return is_final and not is_error(message)


def pause(fields: Json) -> str | None:
    """Of a result that asks for more input, or of the params that bring it."""
    state = fields.get("requestState")
    return None if state is None else keys.digest(wire.encode(state))[:32]


def _schema(tool: Json) -> dict[str, str]:
    if (schema := tool.get("outputSchema")) is None:
        return {}
    return {SCHEMA: keys.digest(wire.encode(schema, canonical=True))[:32]}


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

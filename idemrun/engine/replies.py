"""What a reply says about its effect, and what becomes of a key when the signs disagree.

The user may give a pattern that means "nothing happened", and one that means "it was there
already". Only the first can lead to a duplicate, so it must survive every objection. All of this
runs between an effect and its record, so nothing here may import or print.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress

from idemrun.core import ids
from idemrun.core.light_typing import NamedTuple
from idemrun.core.record import CLEARED, DONE, FAILED, READING, Reading, Result
from idemrun.engine.output import Output, OutputRules

# Runs a search through so many bytes. It gives None if the search fails or runs out of time.
TimeLimit = Callable[[Callable[[], str], int], str | None]

_STATES = {Reading.NO_EFFECT: CLEARED, Reading.EXISTS: DONE}  # every other reading is doubt
_WORDS = {
    Reading.NO_EFFECT: "the reply says that nothing happened",
    Reading.EXISTS: "the reply says that the effect was there already",
    Reading.BOTH: "the reply says both that nothing happened and that the effect exists",
    Reading.NO_EFFECT_BUT_ID: "the reply says that nothing happened, but holds an id",
    Reading.NO_EFFECT_REDIRECTED: "after a redirect, the reply says that nothing happened",
    Reading.NO_EFFECT_SERVER_ERROR: "the reply says that nothing happened, but the server failed",
    Reading.MATCH_IN_TRACE: "a pattern matches either the reply or the trace of the request",
    Reading.UNFINISHED: "the reply could not be searched to its end",
    Reading.FAILURE: "the reply says that it failed",
}
# Words by which curl's trace is known. Its options cannot tell us where the trace is, since a
# script around curl, or a log that fails to open, changes that.
_TRACE_MARKS = (
    *(b"*   Trying ", b"> Host: ", b"> User-Agent: ", b" HTTP/1.1\r\n"),  # -v
    *(b"== Info: ", b"=> Send header, ", b"=> Send data, ", b"<= Recv "),  # --trace
    b"curl_easy_setopt(",  # --libcurl
)


class Exchange(NamedTuple):
    """What is known of the HTTP request behind a reply."""

    status: int | None
    redirected: bool = False  # so the reply may be about another request than the first
    says_failed: bool = False  # the body of a POST's reply reports a failure, in a usual form


class Reply(NamedTuple):
    """All that came back from an effect that ended by itself."""

    output: Output  # the id is looked for here
    more: Sequence[Output] = ()  # only the patterns are looked for here, as in stderr
    exchange: Exchange = Exchange(None)


class _Signs(NamedTuple):
    no_effect: bool
    exists: bool
    remote_id: str | None  # only one that the user's own finder found
    may_be_trace: bool = False  # a pattern has matched only where it could be the client's trace


def read(plain: Result, reply: Reply, rules: OutputRules, in_time: TimeLimit) -> Result:
    """Correct the result that a status alone gave, and give it its id.

    The patterns and the id share one time limit, so that the record is not held up.
    """
    if rules.has_patterns:
        signs = _search(reply, rules, in_time)
    else:
        is_wanted = rules.find_id and _may_have_id(plain, reply.exchange)
        signs = _Signs(False, False, rules.id_in(reply.output) if is_wanted else None)
    result = plain
    if reading := _reading(plain, signs, reply, rules):
        how, details = f"{plain.how} ({_WORDS[reading]})", {READING: reading.value}
        state = _STATES.get(reading, FAILED)
        result = plain._replace(state=state, how=how, details={**plain.details, **details})
    if result.state == CLEARED:
        return result
    if rules.find_id:
        is_kept = result.state == DONE or _may_have_id(plain, reply.exchange)
        return result._replace(remote_id=signs.remote_id) if signs and is_kept else result
    # The last line of a complaint, such as "already exists", is no id.
    is_own = reading is None and _may_have_id(plain, reply.exchange)
    return rules.with_id(result, reply.output) if is_own else result


def _may_have_id(plain: Result, exchange: Exchange) -> bool:
    """An HTTP error page has no id."""
    return exchange.status is None or plain.state == DONE


def _reading(
    plain: Result, signs: _Signs | None, reply: Reply, rules: OutputRules
) -> Reading | None:
    """What the reply adds to `plain`, or None if that stands. No `signs`: the search gave up."""
    exchange, succeeded = reply.exchange, plain.state == DONE
    if signs is None:
        # Had "it exists" been found in a success, the key would be done all the same.
        is_harmless = succeeded and not (rules.no_effect_if or exchange.says_failed)
        return None if is_harmless else Reading.UNFINISHED
    if exchange.redirected:
        # The first request may have had the effect, so neither pattern can settle the key.
        if signs.no_effect and succeeded:
            return Reading.NO_EFFECT_REDIRECTED
    elif signs.may_be_trace:
        # The status stands only if it says what the pattern would have said.
        agrees = not signs.exists if plain.state == CLEARED else succeeded and not signs.no_effect
        if not agrees:
            return Reading.MATCH_IN_TRACE
    elif signs.no_effect and signs.exists:
        return Reading.BOTH
    elif signs.exists:
        return Reading.EXISTS
    elif signs.no_effect:
        if signs.remote_id:
            return Reading.NO_EFFECT_BUT_ID
        if _may_hide_objection(reply, rules):
            return Reading.UNFINISHED
        if _server_broke_down(exchange, rules):
            return Reading.NO_EFFECT_SERVER_ERROR
        return Reading.NO_EFFECT
    is_failure = succeeded and exchange.says_failed and not _has_servers_id(reply, signs)
    return Reading.FAILURE if is_failure else None


def _has_servers_id(reply: Reply, signs: _Signs) -> bool:
    """Whether an id was found that cannot have come from the traced request."""
    return bool(signs.remote_id) and not _holds_trace(reply.output.texts())


def _holds_trace(texts: Sequence[bytes]) -> bool:
    """Whether these parts of one output hold a trace, whose words need not be the server's."""
    return any(mark in text for text in texts for mark in _TRACE_MARKS)


def _may_hide_objection(reply: Reply, rules: OutputRules) -> bool:
    """Whether an id, or the other pattern, could be in a part that was too long to search."""
    if rules.find_id and not reply.output.fits(ids.WINDOW):
        return True
    outputs = (reply.output, *reply.more)
    return bool(rules.exists_if) and not all(each.fits(2 * ids.WINDOW) for each in outputs)


def _server_broke_down(exchange: Exchange, rules: OutputRules) -> bool:
    """A 5xx may come after the effect whatever its body says, unless the user names that status."""
    if (exchange.status or 0) < 500:
        return False
    return not (rules.no_effect_if and rules.no_effect_if(_status_line(exchange)))


def _status_line(exchange: Exchange) -> bytes:
    return b"HTTP %d" % exchange.status if exchange.status else b""


def _search(reply: Reply, rules: OutputRules, in_time: TimeLimit) -> _Signs | None:
    """None if the search failed or ran out of time."""
    if not all(each.is_intact for each in (reply.output, *reply.more)):
        return None
    own = reply.output.texts()
    outputs = [[_status_line(reply.exchange)], own, *(each.texts() for each in reply.more)]

    def id_in(text: bytes) -> str | None:
        with suppress(ValueError, TypeError):  # as when the text is not JSON
            return rules.find_id(text) if rules.find_id else None
        return None

    def matched(where: Sequence[Sequence[bytes]]) -> tuple[bool, ...]:
        texts = [text for output in where for text in output if text]
        patterns = (rules.no_effect_if, rules.exists_if)
        return tuple(bool(each and any(map(each, texts))) for each in patterns)

    def search() -> str:
        """One text, since the answer may have to come back from another process."""
        no_effect, exists = found = matched(outputs)
        sure = [output for output in outputs if not _holds_trace(output)]
        may_be_trace = len(sure) < len(outputs) and matched(sure) != found
        return f"{no_effect:d}{exists:d}{may_be_trace:d}{next(filter(None, map(id_in, own)), '')}"

    size = sum(len(text) for output in outputs for text in output)
    if (answer := in_time(search, size)) is None:
        return None
    return _Signs(answer[0] == "1", answer[1] == "1", answer[3:] or None, answer[2] == "1")

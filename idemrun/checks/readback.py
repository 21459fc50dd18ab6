"""Looking for a text in a stream of bytes of any length."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from idemrun.checks import text as comparison
from idemrun.core.decision import Answer, Verdict
from idemrun.core.errors import Refused
from idemrun.core.quoting import excerpt
from idemrun.system import files

_ENCODED_WORD = re.compile(rb"=\?[\w*-]++\?[bqBQ]\?")
_ENCODED_BODY = re.compile(rb"-(?:[Tt]ransfer-[Ee]ncoding|TRANSFER-ENCODING):")
_TRY_EXACT = "if that is something else, add --exact"


class SearchResult(NamedTuple):
    verdict: Verdict
    copies: int = 0
    counts: tuple[int, ...] = ()
    """With "absent", how often the text's words occur."""


def search(text: str, chunks: Iterator[bytes], *, exact: bool = False) -> SearchResult:
    """Reads `chunks` to the end."""
    held = bytearray()
    for chunk in chunks:
        held += chunk
        if len(held) > comparison.MAX_READBACK:
            return _search_long(text, chain([bytes(held)], chunks), exact)
    views = _views(text, held)
    del held
    try:
        found = comparison.compare(text, views[0], exact=exact)
        for view in views[1:]:
            if not found.count:
                as_given = comparison.compare(text, view, exact=exact)
                found = as_given if as_given.count else found
    except ValueError:
        raise Refused("the text to look for has nothing in it that can be seen") from None
    if found.count or found.near is not None:
        return _seen(text, found)
    if "\ufffd" in views[0] and not text.isascii():
        return _unknown("the text was not found, but what was read back is not all UTF-8")
    return SearchResult(Verdict(Answer.ABSENT), counts=found.counts)


def _views(text: str, held: bytearray) -> list[str]:
    """What to search: the read-back, with any mail in it decoded."""
    if held.startswith(files.UTF16_MARKS):
        # The bytes are searched as UTF-8 too: `cat` may have joined files of both kinds.
        as_marked = bytearray(files.decoded(bytes(held), errors="replace").encode())
        return [*_views(text, as_marked), *_views(text, held[2:])]
    if not (_ENCODED_BODY.search(held) or _ENCODED_WORD.search(held)):
        return [held.decode(errors="replace")]
    from idemrun.checks.text import mail

    views: list[bytes | bytearray] = [mail.decoded(bytes(held))]
    # Decoding would hide a text that was given in its encoded form, or is in a mislabelled body.
    if ("=" in text or not text.isascii()) and text.strip().encode(errors="replace") in held:
        views.append(held)
    return [view.decode(errors="replace") for view in views]


def _search_long(text: str, chunks: Iterator[bytes], exact: bool) -> SearchResult:
    import webencodings

    decoded = webencodings.iter_decode(chunks, "utf-8", "replace")[0]
    found = comparison.compare_literally(text, decoded, exact=exact)
    if found.count:
        return _seen(text, found)
    return _unknown("more than 16 MiB was read back, with no literal copy of the text; read less")


def _seen(text: str, found: comparison.Comparison) -> SearchResult:
    if found.near is not None:
        evidence = (
            "the text is nearly there, but not quite",
            f"wanted: {excerpt(text)}",
            f"found:  {excerpt(found.near)}",
        )
        return SearchResult(Verdict(Answer.UNKNOWN, evidence, advice=found.inside and _TRY_EXACT))
    if found.inside is None:
        return SearchResult(Verdict(Answer.THERE), found.count)
    warning = f"the text was found only inside {excerpt(found.inside)}; {_TRY_EXACT}"
    return SearchResult(Verdict(Answer.THERE, warnings=(warning,)), found.count)


def _unknown(evidence: str) -> SearchResult:
    return SearchResult(Verdict(Answer.UNKNOWN, (evidence,)))

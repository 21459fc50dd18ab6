"""`idemrun contains`: looking for a text in stdin, as a check with --contains does."""

from idemrun.checks.readback import search
from idemrun.cli.parse.parser import Request
from idemrun.cli.render import streams
from idemrun.core.decision import Answer
from idemrun.core.errors import IN_DOUBT, Refused
from idemrun.options import build, table
from idemrun.options.contains_table import COUNT, FILE
from idemrun.system import files

_STATUS = {Answer.THERE: 0, Answer.ABSENT: 1, Answer.UNKNOWN: IN_DOUBT}


def main(request: Request) -> int:
    path = request.values.get(FILE)
    if len(request.words) + (path is not None) != 1:
        raise Refused("give one text to look for, quoted as one argument, or --file FILE")
    if path == "-":
        raise Refused("--file cannot be stdin, which is what gets searched")
    text = build.text_to_find(next(iter(request.words), None), path, "--file")
    exact = table.EXACT in request.values
    verdict, count, _ = search(text or "", files.chunks("-", "stdin"), exact=exact)
    for warning in verdict.warnings:
        streams.say(f"warning: {warning}")
    if verdict.evidence:
        first, *rest = filter(None, (*verdict.evidence, verdict.advice))
        streams.say(f"can't tell: {first}", *(f"  {line}" for line in rest))
    if COUNT in request.values and (failed := streams.show(str(count))):
        return failed
    return _STATUS[verdict.answer]

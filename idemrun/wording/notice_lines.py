"""What idemrun says while it waits or tries again, before there is an outcome."""

from idemrun.core import notices
from idemrun.core.units import span

UNTRACKED = (
    "this host can write neither its state directory nor TMPDIR, so it cannot tell whether an "
    "attempt's processes are still at work. After a crash, only a person can free the key."
)


def unsure_locks(file_system: str) -> str:
    return (
        f"the ledger is on a {file_system} file system, whose locks and newest files may not "
        "reach other hosts or mounts, so a run there could repeat this one. To share a ledger, "
        "keep it in PostgreSQL, git or S3; see idemrun-ci(7)."
    )


def describe(notice: notices.Notice) -> str:
    match notice:
        case notices.WaitingForKey(seconds):
            return f"the key is busy; waiting up to {span(seconds)}"
        case notices.Settling(seconds):
            return f'the check says "absent"; waiting {span(seconds)} for a late effect (--settle)'
        case notices.Watching(records):
            longest = span(max(record.lease or 0 for record in records))
            whom = f"the attempt on {records[0].host or 'another host'}"
            whom = whom if len(records) == 1 else f"{len(records)} attempts"
            return f"watching {whom} for a sign of life, for up to {longest} (--lease)"
        case notices.Untracked():
            return f"warning: {UNTRACKED}"
        case notices.UnsureLocks(file_system):
            return f"warning: {unsure_locks(file_system)}"
        case notices.FarWork(program):
            remedy = "use --auto" if program == "psql" else "see `man 7 idemrun-recipes`"
            return (
                f"warning: the earlier {program} was cut off, and its work may be going on at the "
                'far end, but the check\'s "absent" is about to be believed; give a --settle that '
                f"outlasts that work, or {remedy}"
            )
        case notices.Verifying(seconds):
            return f"done; the check cannot see it yet, so asking again in {span(seconds)}"
        case notices.Retrying(outcome, seconds, left):
            status = outcome.status.replace("_", " ")
            why = f"the command {outcome.ending.how}" if outcome.ending else status
            if outcome.ending and outcome.record and outcome.reading:
                why = f"the command {outcome.record.ending}"
            tries = "1 try" if left == 1 else f"{left} tries"
            return f"{why}; deciding again in {span(seconds)} ({tries} left)"

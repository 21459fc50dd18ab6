"""`idemrun resolve KEY`."""

from collections.abc import Callable

from idemrun import paste
from idemrun.cli.commands import console
from idemrun.cli.parse.commands import Request
from idemrun.cli.render import describe, streams, trouble
from idemrun.core import errors, ids
from idemrun.core.action import Action
from idemrun.core.errors import Refused
from idemrun.core.outcome import Outcome, Status
from idemrun.core.record import DONE
from idemrun.engine.resolve import Resolution, Ruling, by_check, declare
from idemrun.ledger.store import Store
from idemrun.options import build


def main(request: Request) -> int:
    values, key = request.values, console.key(request)
    if key is None:
        if extra := [name for name in values if name not in ("ledger", "note")]:
            raise Refused(f"--{extra[0]} needs a key; `idemrun status` lists those in doubt")
        from idemrun.cli.commands.walk import walk

        with console.opened(request, must_exist=True) as store:
            return walk(store, values.get("note"))
    if sum(name in values for name in ("done", "not-done", "check", "creates")) != 1:
        raise Refused("say what happened with one of --done, --not-done and --check")
    if "id" in values and "done" not in values:
        raise Refused("--id needs --done")
    action, force = build.action({**values, "key": key}, ()), "force" in values
    notify = streams.notifier(key)
    with console.opened(request) as store:
        if action.check:
            return settle(action, store, lambda: by_check(store, action, force, notify))
        ruling = Ruling("done" in values, given_id(values.get("id", "")), force)
        return settle(action, store, lambda: declare(store, action, ruling, notify))


def given_id(text: str) -> str | None:
    if text.strip() and ids.usable(text) is None:
        raise Refused(f"an id must be UTF-8 text of at most {ids.MAX_ID} characters")
    return text if text.strip() else None


def settle(action: Action, store: Store, attempt: Callable[[], Resolution | Outcome]) -> int:
    """Try to settle a key, and say how that went. Returns the exit status."""
    try:
        result = attempt()
    except Refused as error:
        result = Outcome(Status.REFUSED, action.key, error=error)
    if isinstance(result, Outcome):
        headline, *rest = trouble.explain(result, action, store)
        streams.say(f"{action.key}: {headline}", *rest)
        return errors.IN_DOUBT if result.status is Status.CANNOT_TELL else result.exit
    record, verb = result.record, "recorded" if result.changed else "already recorded"
    if record is None:
        text = "no record, so its command will run"
    elif record.state == DONE:
        named = f" (id {record.remote_id})" if record.remote_id else ""
        text = f"{verb} as done{named}; its command will be skipped"
    else:
        text = f"{verb} as not done; its command will run when you start it again"
    more = [f"The damaged record is kept as {result.set_aside}"] if result.set_aside else []
    if undone := result.undone:
        more += [
            f"warning: IT WAS RECORDED AS DONE, {describe.when(undone.created_at)}.",
            "If that was true, running the command would repeat its effect. To take this back:",
            paste.done(store, action.key, undone.remote_id),
        ]
    streams.say(f"{action.key}: {text}", *more)
    return 0

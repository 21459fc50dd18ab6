"""Nothing that is read from a ledger is ever executed."""

import json

from support.front_ends import DONE, EVERY, IN_DOUBT, LOOK, through

SHELL = "'\"; touch ran; $(touch ran) `touch ran` #"


def plant(box, key, state):
    """A record in which every field of free text would make the file `ran`, if a shell read it."""
    record = box.record(key)
    record |= dict.fromkeys(("program", "note", "host", "user", "remoteId", "check"), SHELL)
    record |= {"state": state, "command": ["sh", "-c", "touch ran"]}
    box.path(key).write_text(json.dumps(record, default=str))


@through(*EVERY)
def test_a_record_that_is_full_of_shell_text_runs_nothing(box, front):
    front.crash()
    plant(box, front.key(), "attempting")
    offered = front.run().expect(IN_DOUBT).process.pastes
    front.run(check=LOOK).expect(DONE)
    box.sh("\n".join(f"idemrun() {{ :; }}; {line}" for line in offered)).expect(0)
    plant(box, front.key(), "done")
    assert "touch ran" in front.run().expect(DONE).said + box.run("show", front.key()).stdout
    assert box.effects() == 1 and not (box.work / "ran").exists()

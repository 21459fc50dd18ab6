"""What every front end's driver shares: the effect, the checks, and how an ending is judged."""

import json
from typing import NamedTuple

from support.sandbox import IDEMRUN, Result

DONE, UNRECORDED, BUSY, IN_DOUBT, REFUSED = 0, 120, 121, 122, 125
NOT_DONE = "any ending but done"

# A check is shell text. It gets the action's name as $1 and its text as $2.
LOOK = 'grep -qxF "$1 $2" "$TARGET"'
ABSENT = "exit 1"
CANNOT_TELL = "exit 3"


class Ending(NamedTuple):
    """What the caller of a front end is told."""

    done: bool
    status: int | None  # None where the caller learns only whether the action is done
    value: str  # what it gets back: the output, the function's value or the tool's result
    process: Result

    @classmethod
    def of(cls, process):
        return cls(process.status == 0, process.status, process.stdout, process)

    @property
    def said(self):
        return self.value + self.process.stderr

    def expect(self, status):
        assert "Traceback" not in self.said, self.said
        assert self.done == (status == DONE), f"exit {self.status}, not {status}:\n{self.said}"
        if status != NOT_DONE and self.status is not None:
            self.process.expect(status)
        return self


class FrontEnd:
    """An action is the program `post NAME TEXT`, which adds that line to the target.

    Its key depends on the name alone, so the same name with another text is a changed action.
    Options are idemrun's long options, with `_` for `-`. A subclass gives `launch`.
    """

    lacks = frozenset()  # the options that this front end does not have
    takes_a_list = False  # whether `launch` can be given several names

    def __init__(self, box, program=IDEMRUN):
        self.box, self.program = box, program
        self.behave()

    def launch(self, names, text, options):
        """Start a process that makes the actions in order. `options` are spelled with `-`."""
        raise NotImplementedError

    def finish(self, process):
        return Ending.of(process.finish())

    def behave(self, first=":", then='echo "id-$(grep -c . "$TARGET")"'):
        """Say what `post` does before and after its effect. No command line changes by this."""
        (self.box.root / "bin/post").unlink(missing_ok=True)  # a shell may still be reading it
        self.box.script("post", f'{first}\necho "$1 $2" >> "$TARGET"\n{then}')

    def start(self, *names, text="hello", **options):
        spelled = {name.replace("_", "-"): value for name, value in options.items()}
        return self.launch(names or ("ann",), text, spelled)

    def run(self, *names, **options):
        return self.finish(self.start(*names, **options))

    def crash(self, *names, after_effect=True, **options):
        """Leave an attempt in doubt: kill everything just after the effect, or just before it."""
        gate = self.box.gate()
        self.behave(**{"then" if after_effect else "first": gate.shell})
        process = self.start(*names, **options)
        gate.wait()
        process.crash()
        self.behave()

    def keys(self):
        """The keys of the actions in a local ledger."""
        slugs = (path.name.removesuffix(".ledger.yaml") for path in self.box.ledger.glob("*.yaml"))
        return sorted(slug for slug in slugs if not slug.endswith("-roster"))

    def key(self):
        (key,) = self.keys()
        return key

    def state(self):
        return self.box.record(self.key())["state"]

    def spawn(self, *arguments, **options):
        return self.box.spawn(self.program, *arguments, may_fork=True, **options)

    def write(self, name, document):
        """JSON is YAML too."""
        (path := self.box.work / name).write_text(json.dumps(document))
        return path


def with_arguments(options, words):
    """The options, with a check that gets these shell words as $1 and $2."""
    if "check" not in options:
        return options
    return {**options, "check": f"set -- {words}; {options['check']}"}

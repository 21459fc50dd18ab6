"""What a skip by a rule costs, beside a first run of `true` and one start of the wrapped program.

python tests/bench/rule_skip.py [ROUNDS]

It needs gh, npm, twine, verdaccio and pypi-server on PATH. The rounds take turns, so that a busy
machine slows every figure alike.
"""

import itertools
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from support import registries
from support.github import GitHub, make_clone
from support.sandbox import IDEMRUN, Sandbox


def milliseconds(box, *command):
    began = time.perf_counter()
    box.spawn(*command).finish().expect(0)
    return (time.perf_counter() - began) * 1000


def known_commands(box, undo):
    """A command for each rule, with its server running."""
    commands = []
    for serve, kind in (
        (registries.pypiserver, registries.PythonRegistry),
        (registries.verdaccio, registries.NpmRegistry),
    ):
        (directory := box.root / serve.__name__).mkdir()
        registry = undo.enter_context(closing(kind(box, undo.enter_context(serve(directory)))))
        registry.build()
        commands.append(registry.command)
    undo.enter_context(GitHub(box))
    make_clone(box)
    return [*commands, ("gh", "release", "create", "v1", "--notes", "Notes")]


def main(rounds):
    with ExitStack() as undo:
        root = Path(undo.enter_context(tempfile.TemporaryDirectory(prefix="idemrun-bench-")))
        box, numbers = undo.enter_context(closing(Sandbox(root))), itertools.count()
        print(f"{'median ms':20} {'skip':>6} {'true':>6} {'start':>6}  skip / (true + start)")
        for command in known_commands(box, undo):
            milliseconds(box, IDEMRUN, "--", *command)
            samples = [
                (
                    milliseconds(box, IDEMRUN, "--", *command),
                    milliseconds(box, IDEMRUN, "--key", f"k{next(numbers)}", "--", "true"),
                    milliseconds(box, command[0], "--version"),
                )
                for _ in range(rounds)
            ]
            skip, first, start = map(statistics.median, zip(*samples, strict=True))
            name = " ".join(command[:2])
            print(f"{name:20} {skip:6.0f} {first:6.0f} {start:6.0f}  {skip / (first + start):.2f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 20)

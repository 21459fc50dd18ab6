"""What a skip by a rule costs, beside a first run of `true` and one start of the wrapped program.

python tests/bench/rule_skip.py [ROUNDS]

It needs gh, npm, twine, verdaccio and pypi-server on PATH. A start is measured in two ways: as
`--version`, and as the cheapest call that says which package or repository a command means.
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

IDENTIFYING = {
    "twine": ("check", "dist/*.whl"),
    "npm": ("pack", "--dry-run", "--json", "--ignore-scripts", "--offline"),
    "gh": ("repo", "view", "--json", "url"),
}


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
        print(f"{'median ms':20} {'skip':>6} {'true':>6} {'start':>6} {'call':>6}  ratios")
        for command in known_commands(box, undo):
            milliseconds(box, IDEMRUN, "--", *command)
            samples = [
                (
                    milliseconds(box, IDEMRUN, "--", *command),
                    milliseconds(box, IDEMRUN, "--key", f"k{next(numbers)}", "--", "true"),
                    milliseconds(box, command[0], "--version"),
                    milliseconds(box, command[0], *IDENTIFYING[command[0]]),
                )
                for _ in range(rounds)
            ]
            skip, first, *starts = medians = list(
                map(statistics.median, zip(*samples, strict=True))
            )
            ratios = (f" {skip / (first + start):.2f}" for start in starts)
            print(f"{' '.join(command[:2]):20}", *(f"{each:6.0f}" for each in medians), *ratios)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 20)

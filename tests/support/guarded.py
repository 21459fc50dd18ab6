"""Running shell text under `idemrun guard`."""

import textwrap
from hashlib import sha256

from support.sandbox import IDEMRUN


class Guard:
    def __init__(self, box, rules=None, task="t", options="", program=IDEMRUN):
        self.box, self.line = box, [program, "guard", "--task", task, *options.split()]
        if rules:
            self.file = box.root / f"{task}.yaml"
            self.file.write_text(textwrap.dedent(rules).lstrip("\n"))
            self.line += ["--rules", self.file]

    def command(self, text, shell="sh"):
        return (*self.line, "--", shell, "-ec", text)

    def start(self, text, **options):
        return self.box.spawn(*self.command(text), **options)

    def run(self, text, shell="sh", **options):
        return self.box.call(*self.command(text, shell), **options)

    def recorded(self):
        names = (path.name for path in self.box.ledger.glob("*.ledger.yaml"))
        return sorted(name.removesuffix(".ledger.yaml") for name in names if "-roster" not in name)


def tickets(box, then=":"):
    """A program that adds its arguments to the target, and prints that line's number."""
    return box.script("tickets", f'echo "call $*" >> "$TARGET"; grep -c "^call" "$TARGET"; {then}')


def digest(text):
    return sha256(text.encode()).hexdigest()


def key(rule, content):
    """The promised key for the task `t`, worked out with none of idemrun's code."""
    return f"t-{rule}-{digest(f't:{rule}:{content}')[:16]}"

"""Running a manual page's examples, in order, in one shell.

In a `console` block, `$ ` starts a command and `> ` continues it. The other lines are what it
prints to stdout and stderr, where `...` stands for any text, or alone on a line for any lines. A
`yaml` or `python` block whose first line is `# NAME` is saved as that file.
"""

import re
import subprocess

from markdown_it import MarkdownIt

_NEXT = "--- next example ---\n"


def _pattern(shown):
    lines = (
        r"(?:.*\n)*" if line == "..." else ".*".join(map(re.escape, line.split("..."))) + r"\n"
        for line in shown.splitlines()
    )
    return "".join(lines)


def replay(box, markdown):
    """Fail unless every command prints what the page shows. Returns how many there were."""
    examples = []
    for block in MarkdownIt().parse(markdown):
        if block.info in ("yaml", "python") and (named := re.match(r"# (\S+)\n", block.content)):
            (box.work / named[1]).write_text(block.content)
        elif block.info == "console":
            examples += re.findall(r"(?m)^\$ (.*\n(?:> .*\n)*)((?:(?!\$ ).*\n)*)", block.content)
    script = f"printf %s '{_NEXT}'\n".join(command.replace("\n> ", "\n") for command, _ in examples)
    result = box.sh(script, stderr=subprocess.STDOUT)
    for (command, shown), printed in zip(examples, result.stdout.split(_NEXT), strict=True):
        assert re.fullmatch(_pattern(shown), printed), f"$ {command}{printed}is not:\n{shown}"
    return len(examples)

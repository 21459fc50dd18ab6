"""How every kind of rule makes a key: that of a program, of a tool, and of a URL.

These encodings are frozen, as those of core/keys.py are. A change would repeat finished actions.
"""

import os
import re
from collections.abc import Sequence

from idemrun.core import keys
from idemrun.core.errors import Refused
from idemrun.options import table
from idemrun.options.values import Values
from idemrun.rules import scripts
from idemrun.rules.definition import Rule


def printed_identity(rule: Rule, script: str, arguments: Sequence[str]) -> str:
    """Run the rule's `identity` script, and give what it prints."""
    printed = b"".join(scripts.output(rule, "identity", script, arguments))
    if not printed.strip():
        raise Refused("its identity printed nothing")
    return os.fsdecode(printed.rstrip(b"\n"))


def keyed(values: Values, task: str, name: str, call_content: bytes) -> Values:
    """A rule's options, with the key of one call. The content covers the rule's inputs already."""
    return values.without(table.INPUT).having(table.KEY, keys.derived(task, name, call_content))


def unique(rule: str, name: str, call_content: bytes) -> str:
    """The key of a unique rule's call that has no task. It shows `name`, for whoever reads it."""
    readable = re.sub(r"[^!-~]+", ":", re.sub(r"\w+://([^/\s]*@)?", "", name))[:200]
    return f"{rule}:{readable}:{keys.digest(call_content)[:12]}"

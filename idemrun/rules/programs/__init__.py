"""The logic of the built-in rules that is too much for a shell script.

A rule in built_in.yaml names one of these modules in its `code` field. The module is imported only
when the rule has matched a command, and has one function:

    def calls(caught: Caught) -> list[RuledCall]

It gives one call for each effect that the command would have, in order, and makes each with
`Caught.call`. It gives none if the command has no effect, and raises Refused if it cannot be made
safe. It may change anything in a call's job but the key.

If the target keeps keys itself, the module also has `known_keys`. See `auto.known_keys`.
"""

from importlib import import_module
from types import ModuleType


def load(code: str) -> ModuleType:
    """The module that a rule's `code` field names."""
    return import_module(f"{__name__}.{code}")

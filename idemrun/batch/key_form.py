"""How the keys of a batch are made from its items or rows: fixed texts, with cells between them."""

from collections.abc import Mapping
from typing import NamedTuple

from idemrun.batch.placeholders import ITEM, NAMING, Field, encoded
from idemrun.batch.steps import Step
from idemrun.options import build, table


class KeyForm(NamedTuple):
    """The form of a key. For a derived key, it is that of the text from which it is derived."""

    literals: tuple[str, ...]  # one before each field, and one after the last
    fields: tuple[Field, ...]

    def texts(self, cells: Mapping[str, str]) -> list[str]:
        """What is put for each field."""
        return [encoded(cells[name], how) for name, how in self.fields]

    def filled(self, cells: Mapping[str, str]) -> str:
        pairs = zip(self.texts(cells), self.literals[1:], strict=True)
        return self.literals[0] + "".join([text + after for text, after in pairs])


def form_of(step: Step) -> KeyForm | None:
    """The form of the key of an item or a row. None if a rule makes the key."""
    if not build.names_key(step.values):
        return None
    if step.template:
        return KeyForm(*step.template.naming())
    if table.KEY in step.values:
        parts = ITEM.split(step.values[table.KEY])
        return KeyForm(tuple(parts[::2]), tuple(("item", how) for how in parts[1::2]))
    texts = (*step.command, *(step.values.get(option, "") for option in NAMING))
    is_exact = any("exact" in ITEM.findall(text) for text in texts)
    return KeyForm(("", ""), (("item", "exact" if is_exact else None),))


def cells_of(step: Step) -> Mapping[str, str]:
    """The cells that go into the step's key, by name. An item is one cell, named `item`."""
    if step.template and step.row:
        return step.template.cells_of_key(step.row.named())
    return {"item": step.item or ""}

"""A call's arguments, with and without the defaults and secrets that its schema declares."""

from collections.abc import Iterable
from typing import Any

from idemrun.mcp import wire
from idemrun.mcp.wire import Json

_MOST_HOPS = 20  # references may go round in a circle


class Schema:
    def __init__(self, root: Json) -> None:
        self._root = root

    def without_defaults(self, arguments: object) -> bytes:
        """The arguments as canonical JSON, less defaults. Keys use this, so never change it."""
        return wire.encode(self._stripped(arguments, self._root), canonical=True)

    def with_defaults(self, arguments: object) -> bytes:
        stripped = self._stripped(arguments, self._root)
        return wire.encode(self._filled(stripped, self._root), canonical=True)

    def secret_names(self, arguments: Json) -> list[str] | None:
        """The arguments that the schema calls secret. None if a secret lies inside an argument."""
        fields = self._fields(self._root)
        names = [name for name in arguments if _is_secret(fields.get(name, {}))]
        rest = {name: value for name, value in arguments.items() if name not in names}
        return None if self._holds_secret(rest, [self._root]) else names

    def _holds_secret(self, value: Any, schemas: Iterable[object]) -> bool:
        """Where the schemas allow several types, it is enough that one calls a part secret."""
        types = self._all_types(schemas)
        if any(map(_is_secret, types)):
            return True
        is_list = isinstance(value, list)
        parts = ((None, item) for item in value) if is_list else wire.part(value).items()
        return any(
            self._holds_secret(part, [found for each in types for found in _of_part(each, name)])
            for name, part in parts
        )

    def _all_types(self, schemas: Iterable[object]) -> list[Json]:
        """These schemas, and every schema that they refer to or offer as a choice."""
        found: dict[int, Json] = {}
        waiting = list(schemas)
        while waiting:
            if (schema := wire.part(waiting.pop())) and id(schema) not in found:
                found[id(schema)] = schema
                waiting += [self._referred(schema), *_choices(schema)]
        return list(found.values())

    def _referred(self, schema: Json) -> Json | None:
        reference = str(schema.get("$ref"))
        return wire.part(self._root, *reference.split("/")[1:]) if reference[:1] == "#" else None

    def _stripped(self, value: Any, schema: Json) -> Any:
        if isinstance(value, list):
            each = self._item(schema)
            return [self._stripped(item, each) for item in value]
        if not isinstance(value, dict):
            return value
        fields, kept = self._fields(schema), {}
        for name, given in value.items():
            field = fields.get(name, {})
            kept[name] = self._stripped(given, field)
            if "default" in field and _same(kept[name], self._stripped(field["default"], field)):
                del kept[name]
        return kept

    def _filled(self, value: Any, schema: Json) -> Any:
        if isinstance(value, list):
            each = self._item(schema)
            return [self._filled(item, each) for item in value]
        if not isinstance(value, dict):
            return value
        fields = self._fields(schema)
        defaults = {name: field["default"] for name, field in fields.items() if "default" in field}
        return defaults | {name: self._filled(value[name], fields.get(name, {})) for name in value}

    def _fields(self, schema: Json) -> dict[str, Json]:
        declared = wire.part(self._resolved(schema), "properties")
        return {name: self._resolved(wire.part(declared, name)) for name in declared}

    def _item(self, schema: Json) -> Json:
        resolved = self._resolved(schema)
        return {} if "prefixItems" in resolved else wire.part(resolved, "items")

    def _resolved(self, schema: Json) -> Json:
        """Follow `$ref` and "this type or null". Stop where there are several real choices."""
        merged = schema
        for _ in range(_MOST_HOPS):
            choices = [choice for choice in _choices(schema) if choice.get("type") != "null"]
            if (referred := self._referred(schema)) is not None:
                schema = referred
            elif len(choices) == 1:
                schema = choices[0]
            else:
                break
            merged = schema | merged
        return merged


def _choices(schema: Json) -> list[Json]:
    lists = (wire.items(schema.get(word)) for word in ("allOf", "anyOf", "oneOf"))
    return [wire.part(choice) for choices in lists for choice in choices]


def _of_part(schema: Json, name: str | None) -> list[object]:
    """The schemas that may describe the field of this name, or with None, an item of a list."""
    if name is None:
        return [schema.get("items"), *wire.items(schema.get("prefixItems"))]
    declared = wire.part(schema, "properties").get(name, schema.get("additionalProperties"))
    return [declared, *wire.part(schema, "patternProperties").values()]


def _is_secret(schema: Json) -> bool:
    return schema.get("writeOnly") is True or schema.get("format") == "password"


def _same(one: object, other: object) -> bool:
    """Whether two values are the same JSON. `==` will not do, because it takes true for 1."""
    return wire.encode(one, canonical=True) == wire.encode(other, canonical=True)

"""A call's arguments, with and without the defaults and secrets that its schema declares."""

from typing import Any

from idemrun.mcp import wire
from idemrun.mcp.wire import Json

_MOST_HOPS = 20  # references may go round in a circle
_OTHER_FIELDS = "additionalProperties"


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
        return None if self._holds_secret(rest, self._root) else names

    def _holds_secret(self, value: Any, schema: Json) -> bool:
        if _is_secret(self._resolved(schema)):
            return True
        if isinstance(value, list):
            return any(self._holds_secret(item, self._item(schema)) for item in value)
        fields, others = self._fields(schema), wire.part(self._resolved(schema), _OTHER_FIELDS)
        inside = wire.part(value).items()
        return any(self._holds_secret(each, fields.get(name, others)) for name, each in inside)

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
            choices = [
                wire.part(choice)
                for word in ("allOf", "anyOf", "oneOf")
                for choice in wire.items(schema.get(word))
                if wire.part(choice).get("type") != "null"
            ]
            if str(reference := schema.get("$ref")).startswith("#"):
                schema = wire.part(self._root, *str(reference).split("/")[1:])
            elif len(choices) == 1:
                schema = choices[0]
            else:
                break
            merged = schema | merged
        return merged


def _is_secret(schema: Json) -> bool:
    return schema.get("writeOnly") is True or schema.get("format") == "password"


def _same(one: object, other: object) -> bool:
    """Whether two values are the same JSON. `==` will not do, because it takes true for 1."""
    return wire.encode(one, canonical=True) == wire.encode(other, canonical=True)

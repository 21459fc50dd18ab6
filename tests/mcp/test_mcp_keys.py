"""Which calls of a tool are the same."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from idemrun.mcp import wire
from idemrun.mcp.guarded_tools import GuardedTools
from idemrun.mcp.schema_defaults import Schema


def parsed(text):
    return wire.read(text.encode()).value


SCHEMA = parsed("""{
  "properties": {
    "n": {"default": 1},
    "flag": {"default": false},
    "to": {"anyOf": [{"$ref": "#/$defs/To"}, {"type": "null"}], "default": null},
    "cc": {"items": {"$ref": "#/$defs/To"}, "default": []},
    "either": {"oneOf": [{"$ref": "#/$defs/To"}, {"properties": {"kind": {"default": "bot"}}}]},
    "loop": {"$ref": "#/properties/loop"},
    "any": true
  },
  "$defs": {"To": {"properties": {"kind": {"default": "user"}}}}
}""")


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ('{"a": 1, "b": 2}', '{"b": 2, "a": 1}', True),
        ('{"a": 100}', '{"a": 1.000e2}', True),
        ('{"a": 0}', '{"a": -0.0}', True),
        ('{"a": "é😀"}', r'{"a": "\u00e9\ud83d\ude00"}', True),
        ('{"n": 1.0, "flag": false, "to": null, "cc": []}', "{}", True),
        ('{"to": {"kind": "user", "id": 1}}', '{"to": {"id": 1}}', True),
        ('{"cc": [{"kind": "user"}]}', '{"cc": [{}]}', True),
        ('{"loop": {"a": 1}, "any": [1]}', '{"loop": {"a": 1.0}, "any": [1]}', True),
        ('{"n": true}', "{}", False),
        ('{"flag": 0}', "{}", False),
        ('{"n": null}', "{}", False),
        ('{"a": null}', "{}", False),
        ('{"to": {}}', "{}", False),
        ('{"either": {"kind": "user"}}', '{"either": {}}', False),
        ('{"a": 1}', '{"a": "1"}', False),
        ('{"a": [1, 2]}', '{"a": [2, 1]}', False),
        ('{"a": 9007199254740993}', '{"a": 9007199254740992}', False),
        (f'{{"a": 1{"0" * 5000}1}}', f'{{"a": 1{"0" * 5000}2}}', False),
        ('{"a": 1e999999}', '{"a": 2e999999}', False),
        (r'{"a": "\ud800"}', r'{"a": "\\ud800"}', False),
    ],
    ids=lambda value: str(value)[:30],
)
def test_arguments(one, other, same):
    schema = Schema(SCHEMA)
    for form in (schema.without_defaults, schema.with_defaults):
        assert (form(parsed(one)) == form(parsed(other))) is same


def test_the_key_is_frozen():
    arguments = parsed('{"text": "é\\n", "n": 1, "big": 1e100, "price": 2.50}')
    content = '{"big":1e+100,"price":2.5,"text":"é\\n"}'
    assert Schema(SCHEMA).without_defaults(arguments) == content.encode()
    call = GuardedTools("t", ["*"], [], []).action(
        {"name": "post", "inputSchema": SCHEMA}, arguments
    )
    assert call.action.key == "t-post-98cbd86dcd01b35b"


@settings(max_examples=30, deadline=None)
@given(
    st.recursive(
        st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
        lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
        max_leaves=8,
    )
)
def test_a_value_comes_through_unchanged(value):
    assert json.loads(wire.encode(parsed(json.dumps(value)))) == value

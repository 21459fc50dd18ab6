"""A ledger may be shared by hosts with and without ruamel.yaml's C half."""

import importlib.util
import sys
from unittest.mock import patch

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from idemrun.system import plain_yaml
from idemrun.system import yamltext as usual

texts = st.text() | st.text(" \t\r\n\0\x1b\x85\u2028\ufeff\"'\\#:?-{[&*!a0é🎉")


@pytest.fixture(scope="module")
def pure():
    spec = importlib.util.spec_from_file_location("pure_yamltext", usual.__file__)
    module = importlib.util.module_from_spec(spec)
    with patch.dict(sys.modules, {"ruamel.yaml.cyaml": None}):
        spec.loader.exec_module(module)
    assert module.CParser is None
    return module


@settings(derandomize=True, deadline=None, max_examples=100, database=None)
@given(texts, texts)
@example("", "")
@example(":", "?")
@example("🎉 é", "\x85\u2028\ufeff")
def test_each_reads_what_idemrun_writes(pure, one, other):
    fields = {"remoteId": one, "history": [{"note": other}], "command": []}
    for reader in (pure, usual):
        assert reader.load(plain_yaml.dump(fields).decode()) == fields
        assert reader.load(plain_yaml.dump(fields, only_ascii=True).decode("ascii")) == fields


@pytest.mark.skipif(usual.CParser is None, reason="only the C parser objects")
def test_a_bare_url_in_a_list_gets_its_mend():
    with pytest.raises(usual.Malformed, match="put quotes around"):
        usual.load("run: [curl, https://example.invalid]")


@pytest.mark.parametrize(
    "text", [r'a: "\UFFFFFFFF"', r'a: "\U00110000"', r'a: "\ud800"', "%YAML 1.3\n---\na: b", "a: ["]
)
def test_both_call_the_same_text_malformed(pure, text):
    for module in (pure, usual):
        with pytest.raises(module.Malformed):
            module.load(text)

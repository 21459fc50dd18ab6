"""idemrun's own writer and reader of records agree with ruamel.yaml, and with both releases."""

import json
import subprocess
import sys

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

from idemrun.core.record import STATES, Record
from idemrun.ledger import codec
from idemrun.ledger.summary import summary
from idemrun.system import plain_yaml, yamltext

from support import released

seeded = settings(derandomize=True, deadline=None, max_examples=150, database=None)
AWKWARD = " \t\r\n\0\x1b\x7f\x85\xa0\u2028\u2029\ufeff\ufffe\uffff\"'\\#:?-{[&*!%@`a0é🎉"
texts = st.text() | st.text(AWKWARD)
names = texts.filter(lambda name: name != "<<") | st.text("ab", min_size=90, max_size=1100)
documents = st.dictionaries(
    names,
    st.recursive(
        texts, lambda inner: st.lists(inner) | st.dictionaries(names, inner), max_leaves=6
    ),
    min_size=1,
    max_size=3,
)
records = st.builds(
    lambda **fields: Record("k", **fields),
    state=st.sampled_from(STATES),
    remote_id=texts,
    note=texts,
    command=st.lists(texts, max_size=2).map(tuple),
    output=st.binary() | texts.map(str.encode),
    details=st.dictionaries(st.sampled_from(["rule", "httpStatus"]), texts),
    history=st.lists(st.fixed_dictionaries({"what": texts}), max_size=2).map(tuple),
)
# Lines that are right, nearly right, or right in the wrong place.
lines = st.tuples(
    st.sampled_from(["", "", "- ", "  ", " ", "    ", "-"]),
    st.sampled_from(["", "a: ", "b: ", "c: ", "a:", "b:", "1: "]),
    st.sampled_from(["", "", "1", "-2.5", "true", "[]", "{}", "x", '"', "1 # c"])
    | st.text('ab \\"n\t#:\x85\ufeff', max_size=4).map('"{}"'.format),
).map("".join)


@seeded
@given(documents, st.booleans())
def test_ruamel_reads_any_document_as_it_was_written(document, only_ascii):
    data = plain_yaml.dump(document, only_ascii)
    assert YAML(typ="base", pure=True).load(data) == document
    assert yamltext.load(data.decode()) == document
    assert plain_yaml.load(data.decode()) in (None, document)


@settings(seeded, max_examples=600)
@given(st.lists(lines, max_size=4))
@example(["a:", "- b: 1", "  c: 2", '- "x"', "b:", "  a: true"])
@example(["a:", "- b: 1", '- "x"', "  c: 2"])
@example(["a:", "  b: 1", "  b: 2"])
@example(["a:", "b: 1"])
def test_whatever_the_quick_reader_accepts_ruamel_reads_alike(given_lines):
    text = "".join(f"{line}\n" for line in given_lines)
    if (quick := plain_yaml.load(text)) is not None:
        assert yamltext.load(text) == quick


def test_an_ordinary_record_is_read_without_ruamel(monkeypatch):
    history = ({"what": "started"}, {"what": "exited 0", "exit": 0})
    record = Record("k", "done", "k", "7", settle=5.0, output='"é"\n'.encode(), history=history)
    record = record._replace(command=("a", "b"), details={"rule": "r"})
    monkeypatch.delattr(yamltext, "load")
    assert codec.decode(codec.encode(record), "k", "here") == record


# A text may hold what looks like a line of the record.
posing = texts | st.sampled_from(["fingerprint", "output", "key"]).map('\n{}: "x"\n'.format)


@seeded
@given(records, st.tuples(*[posing] * 4), st.dictionaries(names, posing, max_size=2))
def test_the_summary_of_a_record_has_what_ruamel_reads(record, chosen, extra):
    fields = dict(zip(("key", "created_at", "fingerprint", "program"), chosen, strict=True))
    data = codec.encode(record._replace(**fields, extra=extra))
    read, found = YAML(typ="base", pure=True).load(data), summary(data)
    if read["state"] != "done" or "output" not in read:
        assert found is None
    elif found is None:
        assert b"\\x" in data or b"\\u" in data  # such escapes are left to the full reader
    else:
        named = [read[name] for name in ("key", "remoteId", "createdAt", "fingerprint")]
        assert found[:5] == (*named, read["output"].encode())
        assert summary(data.replace(b'"k"', b'"j"')) is None  # it fails the seal


_READER = """
import json, sys
from idemrun.ledger import codec
for line in sys.stdin:
    print(json.dumps(codec.fields(codec.decode(bytes.fromhex(line), "k", "here"))), flush=True)
"""


@pytest.mark.parametrize("version", released.COMMITS)
def test_a_release_reads_any_record_as_this_program_does(tmp_path, version):
    released.install(tmp_path, version)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", _READER], cwd=tmp_path, **pipes) as reader:

        @seeded
        @given(records)
        def compare(record):
            data = codec.encode(record)
            print(data.hex(), file=reader.stdin, flush=True)
            assert codec.decode(data, "k", "here") == record
            assert json.loads(reader.stdout.readline()) == json.loads(
                json.dumps(codec.fields(record))
            )

        compare()

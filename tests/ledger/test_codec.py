"""Properties of the record format and of file names."""

from hypothesis import example, given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

from idemrun.core import keys
from idemrun.core.record import DONE, FAILED, HISTORY, Record, Stamp
from idemrun.ledger import codec

seeded = settings(derandomize=True, deadline=None, max_examples=400, database=None)
AWKWARD = " \t\r\n\0\x1b\x7f\x85\xa0\u2028\u2029\ufeff\ufffe\"'\\#:-{[&*!%@`a0é🎉"
texts = st.text() | st.text(AWKWARD, max_size=300)
visible = st.characters(exclude_categories=("Cc", "Cs"))
valid_keys = (st.text(visible, min_size=1) | st.text("aA./-_ @", min_size=1)).filter(str.strip)


@seeded
@given(st.binary() | texts.map(str.encode), texts, texts)
@example(b"a " * 5000, "12e34567", "no")
def test_any_output_id_and_note_survive(output, remote_id, note):
    record = Record("k", DONE, "k", remote_id, note=note, output=output)
    data = codec.encode(record)
    assert codec.decode(data, "k", "here") == record
    assert YAML(typ="safe", pure=True).load(data)["remoteId"] == remote_id


@seeded
@given(valid_keys, valid_keys)
@example("a/b", "a b")
@example("a" * 100 + "b", "a" * 100 + "c")
def test_different_keys_never_share_a_file(one, other):
    one, other = keys.checked(one), keys.checked(other)
    assert (keys.slug(one) == keys.slug(other)) == (one == other)


@seeded
@given(valid_keys)
def test_a_slug_is_a_safe_name_that_no_other_key_can_claim(key):
    slug = keys.slug(keys.checked(key))
    assert slug.isascii() and slug[0].isalnum() and "/" not in slug and len(slug) <= 100
    assert slug == key or keys.slug(slug) != slug


def test_keys_are_normalised_but_otherwise_exact():
    assert keys.checked("e\u0301") == "é"
    assert keys.checked(" Key ") == " Key "


def test_history_keeps_the_first_and_the_latest():
    record = Record("k", FAILED)
    for number in range(200):
        record = record.logged(str(number), Stamp(0, "host", "user"))
    assert [int(event["what"]) for event in record.history] == [0, *range(200 - HISTORY, 200)]


def test_an_edited_file_loses_its_seal():
    data = codec.encode(Record("k", DONE, "k"))
    assert codec.sealed_state(data) == DONE
    assert codec.sealed_state(data.replace(b'"done"', b'"failed"')) is None
    assert codec.sealed_state(codec.encode(Record("k", FAILED, "k"))) is None

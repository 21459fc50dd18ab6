"""An item or row that is another one, spelt in a new way, is refused before anything runs."""

import pytest

from idemrun.batch import items
from idemrun.batch.validation import validated
from idemrun.cli.commands.batch_respelling import refuse_respelt
from idemrun.core.errors import Refused
from idemrun.options.values import Values

from support import ledgers
from support.sheets import PAY, save

LONG = "a-payout-whose-name-is-so-long-that-a-slug-shows-nothing-else-of-it"


def pay(box, key, *cells, options=None):
    save(box, "pay.csv", "\n".join(("who", *cells)))
    named = options or ("--key", key)
    return box.run("batch", "--rows", "pay.csv", *named, *PAY, "{who}")


def each(box, key, *listed):
    return box.run("batch", "--key", key, *listed, *PAY, "{item}")


@pytest.mark.parametrize(
    ("key", "before", "after", "difference"),
    [
        ("pay-{who}", "ann@example.org", "Ann@Example.org", "letter case"),
        ("{who}", "ZOË@example.org", "zoë@example.org", "letter case"),
        ("pay {who:url}!", "Ann@x.org", "ann@x.org", "letter case"),
        (LONG + "-{who}", "Ann@x.org", "ann@x.org", "letter case"),
        ("pay-{who:lower}", "ann@x.org", None, None),
        ("sms-{who}", "+4477009", "4477009", "a leading + or '"),
        ("sms-{who}", "+44 77009", "'+44 77009", "a leading + or '"),
        ("dm-{who}", "@ann", "'@ann", "a leading + or '"),
        ("pay-{who}", "00123", "123", "leading zeros"),
        ("pay/2026{who}", "100", "00100", "leading zeros"),
        ("pay/{who}/" + LONG, "000", "0", "leading zeros"),
    ],
)
def test_a_row_that_is_respelt_after_it_ran_is_not_run_again(box, key, before, after, difference):
    pay(box, key, before).expect(0)
    if after is None:
        pay(box, key, before.upper()).expect(0)
    else:
        said = pay(box, key, "new", after).expect(125).stderr
        assert "pay.csv:3: the key" in said
        assert f"which has a record, apart from {difference}" in said
    assert box.lines() == [before]


def test_a_shared_ledger_is_searched_too(box):
    ledgers.GitPath(box).use()
    pay(box, "pay-{who}", "Ann@x").expect(0)
    assert "letter case" in pay(box, "pay-{who}", "ann@x").expect(125).stderr
    assert box.effects() == 1


def test_the_records_of_other_keys_are_not_read(box):
    pay(box, "pay-{who}", "b@x").expect(0)
    (record,) = box.ledger.glob("pay-b*.yaml")
    record.write_text("[ not a record")
    pay(box, "pay-{who}", "a@x").expect(0)
    pay(box, "pay-{who}", "B@x").expect(125)
    assert box.lines() == ["b@x", "a@x"]


def test_each_way_on_works(box):
    pay(box, "pay-{who}", "007", "008").expect(0)
    refused = pay(box, "pay-{who}", "7", "8", "9").expect(125)
    assert "the old spelling: '007'" in refused.stderr
    assert "'pay-8' is 'pay-008'" in refused.stderr
    assert "{who:exact}" in refused.stderr
    box.sh(refused.pastes[0]).expect(0)
    pay(box, "pay-{who}", "7", "008", "9").expect(0)
    assert box.lines() == ["007", "008", "9"]
    pay(box, "pay-{who:exact}", "7", "8", "9").expect(0)
    assert box.lines() == ["007", "008", "9", "8"]


def test_folding_case_does_not_hide_a_record_from_before(box):
    pay(box, "pay-{who}", "Ann").expect(0)
    assert "before the key had {who:lower}" in pay(box, "pay-{who:lower}", "Ann").expect(125).stderr
    assert box.effects() == 1


@pytest.mark.parametrize("options", [None, ("--task", "t", "--step", "s", "--content", "{who}")])
def test_two_spellings_of_an_address_in_one_file(box, options):
    said = pay(box, "k-{who}", "b@x", "ann@x", "Ann@x", options=options).expect(125).stderr
    assert "pay.csv:4: 'Ann@x' is 'ann@x' of pay.csv:3, apart from letter case" in said
    assert box.effects() == 0
    pay(box, "k-{who}", "Ann@x", options=options).expect(0)
    pay(box, "k-{who}", "ann@x", "Ann@x", options=options).expect(125)
    assert box.effects() == 1


def test_what_only_resembles_another_runs(box):
    """Ids in which case counts, two numbers that are both listed, and other zeros and periods."""
    pay(box, "k-{who}", "aB1", "7", "10", "a.b@x", "1E5").expect(0)
    pay(box, "k-{who}", "Ab1", "AB1", "7", "007", "100", "a-b@x", "ab@x").expect(0)
    assert box.effects() == 11
    daily = ("--key", "d-{who}", "--per", "day", "--at")
    pay(box, None, "01", options=(*daily, "2026-01-01")).expect(0)
    pay(box, None, "1", options=(*daily, "2026-01-02")).expect(0)
    pay(box, None, "1", options=(*daily, "2026-01-01")).expect(125)
    assert box.effects() == 13


def test_two_spellings_that_both_have_a_record_are_skipped(box):
    pay(box, "k-{who:exact}", "a@x", "A@x").expect(0)
    pay(box, "k-{who}", "a@x", "A@x", "b@x").expect(0)
    assert box.lines() == ["a@x", "A@x", "b@x"]


def test_doubt_counts_as_a_record_and_a_cleared_key_does_not(box):
    box.crash("--key", "k-A@x", after_effect=False)
    assert not pay(box, "k-{who}", "a@x").expect(125).pastes  # nobody knows that it is done
    box.run("resolve", "k-A@x", "--not-done").expect(0)
    pay(box, "k-{who}", "a@x").expect(0)
    pay(box, "k-{who}", "A@x").expect(125)
    assert box.effects() == 1


@pytest.mark.parametrize("key", ["prod-{item}", "{item}", "v1{item}"])
def test_a_path_with_and_without_a_leading_dot(box, key):
    (box.work / "two").touch()
    assert "a leading ./" in each(box, key, "m/1.sql", "./m/1.sql").expect(125).stderr
    each(box, key, "001.sql", "./two").expect(0)
    each(box, key, "./001.sql").expect(125)
    each(box, key, "two").expect(125)
    each(box, key.replace("item", "item:exact"), "001.sql", "two", "../two").expect(0)
    assert box.lines() == ["001.sql", "./two", "two", "../two"]


def test_items_with_derived_keys_are_compared_within_the_list(box):
    line = ("batch", "--task", "t", "--step", "s", "a.sql", "./a.sql", *PAY)
    box.run(*line, "{item}").expect(125)
    box.run(*line[:-6], *PAY, "{item}").expect(0)
    box.run(*line, "{item:exact}").expect(0)
    assert box.lines() == ["a.sql", "./a.sql"]


@pytest.mark.parametrize("cell", ["4.47701E+11", '"4,47701E+11"', "1e+15"])
def test_a_rounded_number_in_a_key_is_refused(box, cell):
    assert "spreadsheet has rounded" in pay(box, "k-{who}", "1", cell).expect(125).stderr
    assert box.effects() == 0
    pay(box, "k-{who:exact}", cell).expect(0)


def test_a_key_that_is_known_elsewhere_counts_as_a_record(tmp_path):
    values = Values({"key": "prod-{item}", "ledger": str(tmp_path)})
    steps = validated(items.steps(values, ["./1.sql"], ("migrate",)))
    refuse_respelt(steps, lambda start: [f"{start}1.sql", f"{start}./1.sql"])
    with pytest.raises(Refused, match=r"is 'prod-1\.sql', which has a record"):
        refuse_respelt(steps, lambda start: [f"{start}1.sql"])

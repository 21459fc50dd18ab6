"""--print-id for a key that is done, but has no id."""

import pytest


@pytest.mark.parametrize("way", [("--key", "k"), ("batch", "--key", "{item}", "k")])
def test_a_needed_id_stops_the_caller_until_it_is_supplied(box, way):
    box.target.write_text("effect\n")
    line = (*way, "--print-id", "--need-id", "--id-regex", "id-.", *box.CHECK, *box.effect())
    for _ in ("found by the check", "skipped"):
        stopped = box.run(*line).expect(120)
        assert stopped.stdout == ""
    box.sh(f"{stopped.pastes[0]} id-9").expect(0)
    assert (box.run(*line).expect(0).stdout, box.effects()) == ("id-9\n", 1)


def test_an_id_that_is_not_needed_gets_a_warning(box):
    for _ in ("made", "skipped"):
        assert "has no id" in box.run("-k", "k", "--print-id", "--", "true").expect(0).stderr

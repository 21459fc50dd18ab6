"""`idemrun copy`."""

import pytest

from support import proxy
from support.ledgers import SUFFIX, on


def copy(box, source, target):
    return box.run("copy", "--from", source, "--to", target)


@pytest.mark.thorough
def test_a_ledger_goes_round_every_store_and_still_knows_what_was_done(box, make_ledger):
    local, git, s3 = map(make_ledger, ("local", "git", "s3"))
    line = ("-k", "a key / é", *box.effect(first="echo private"))
    box.run(*line).expect(0)
    box.crash("-k", "doubt")
    local.plant({f"by-hand{SUFFIX}": b"remoteId: 0089\nticket: [1, {a: b}]\n"})
    assert "in doubt there" in copy(box, local.place, s3.place).expect(0).stdout
    assert box.run("--ledger", s3.place, *line).expect(0).stdout == "private\nid-1\n"
    assert "output was left out" in copy(box, s3.place, "git+origin").expect(0).stdout
    assert b"private" not in b"".join(git.files().values())
    assert git.record("by-hand")["ticket"] == ["1", {"a": "b"}]
    assert "3 copied" in copy(box, "git+origin", box.root / "new").expect(0).stdout
    before = local.files()
    assert "3 already there" in copy(box, "git+origin", local.place).expect(0).stdout
    assert local.files() == before
    for place in ("git+origin", box.root / "new"):
        assert box.run("--ledger", place, *line).expect(0).stdout == "id-1\n"
        assert box.run("--ledger", place, "-k", "by-hand", *box.effect()).stdout == "0089\n"
        box.run("--ledger", place, "-k", "doubt", *box.effect()).expect(122)
    assert box.effects() == 2


@on("local", "git", "s3", "direct")
def test_nothing_is_overwritten_and_what_was_left_is_named(box, ledger):
    source = box.root / "source"
    source.mkdir()
    for name in ("differs", "damaged-there", "new", "stray file"):
        (source / f"{name}{SUFFIX}").write_text("remoteId: ours\n")
    (source / f"damaged-here{SUFFIX}").touch()
    theirs = {f"differs{SUFFIX}": b"remoteId: theirs\n", f"damaged-there{SUFFIX}": b"["}
    ledger.plant(theirs)
    rows = copy(box, source, ledger.given).expect(122).stdout.splitlines()
    assert [row.split("\t")[:2] for row in rows[:4]] == [
        ["not copied", "damaged-here"],
        ["not copied", "damaged-there"],
        ["different", "differs"],
        ["not copied", "stray file"],
    ]
    assert rows[4].endswith("1 copied, 1 different, 3 not copied")
    after = ledger.files()
    assert b"ours" in after.pop(f"new{SUFFIX}")
    assert after == theirs


def test_a_success_that_only_a_rescue_copy_knows_is_copied(box, disk):
    gate = box.gate()
    process = box.start("-k", "k", *box.effect(gate.shell))
    gate.wait()
    disk.make_read_only()
    gate.open()
    process.finish().expect(120)
    copy(box, box.ledger, box.root / "new").expect(0)
    assert box.run("-k", "k", "--ledger", box.root / "new", *box.effect()).stdout == "id-1\n"
    assert box.effects() == 1


@pytest.mark.thorough
@on("http")
def test_a_large_copy_takes_few_pushes_and_can_be_resumed(box, ledger):
    box.ledger.mkdir()
    for n in range(600):
        box.path(f"k{n}").write_text(f"remoteId: {n}\n")
    ledger.proxy.rule = proxy.on_writes(proxy.losing_the_reply, then=proxy.failing)
    assert "so far: 500" in copy(box, box.ledger, "git+origin").expect(125).stderr
    ledger.proxy.rule, ledger.proxy.log = proxy.passing, []
    assert "100 copied, 500 already there" in copy(box, box.ledger, "git+origin").expect(0).stdout
    assert (len(ledger.files()), len(ledger.proxy.writes)) == (600, 1)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--from", "HERE"], "needs both"),
        (["--from", "HERE", "--to", "HERE/."], "same ledger"),
        (["--from", "HERE/typo", "--to", "HERE/new"], "no ledger at"),
        (["--from", "HERE", "--to", "new"], "--to is the relative path"),
        (["--from", "", "--to", "HERE/new"], "--from is empty"),
    ],
)
def test_a_slip_is_refused(box, arguments, cause):
    given = [word.replace("HERE", str(box.work)) for word in arguments]
    assert cause in box.run("copy", *given).expect(125).stderr
    assert not list(box.work.iterdir())

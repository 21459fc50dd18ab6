"""What is on the disk after a power cut, on real file systems in images of our own."""

import csv
import os

import pytest

from support.power import SIZES, CannotMount, Image
from support.power_workloads import WORKLOADS, BatchWithReport, Run
from support.programs import need

pytestmark = pytest.mark.thorough
WITHOUT_SYNCS = ("strace", "-f", "-o", "/dev/null", "-e", "inject=fsync,fdatasync:retval=0")


@pytest.fixture(params=SIZES)
def image(request, box):
    need(f"mkfs.{request.param}")
    if os.geteuid():
        pytest.skip("only root can mount an image")
    try:
        made = Image(request.param, box.root / "disk")
    except CannotMount as error:
        pytest.skip(str(error))
    box.env |= {"HOME": str(made.path), "IDEMRUN_LEDGER": str(made.path / "a" / "new" / "ledger")}
    yield made
    made.close()


def prepared(kind, box, image):
    work = kind("k", image.path, box.work)
    for line in work.before():
        box.call(*line).expect(0)
    return work


def cut_after_the_effect(box, image, line):
    gate = box.gate()
    process = box.spawn(*line, env={"AFTER": gate.shell})
    gate.wait()
    image.cut_power(process)


@pytest.mark.parametrize("kind", WORKLOADS)
def test_the_intent_and_the_result_both_outlast_a_cut(box, image, kind):
    work = prepared(kind, box, image)
    cut_after_the_effect(box, image, work.line())
    made = box.lines()
    box.call(*work.line()).expect(122)
    assert box.lines() == made

    box.call(*work.line(with_check=True)).expect(0)
    image.cut_power()
    if kind is BatchWithReport:
        with work.report.open(encoding="utf-8-sig") as report:
            assert [row["idemrun_key"] for row in csv.DictReader(report)] == work.wanted
    box.call(*work.line()).expect(0)
    assert box.lines() == work.wanted


def test_without_the_syncs_a_cut_does_make_a_duplicate(box, image):
    """This shows that the cuts above lose what is not synced."""
    need("strace")
    work = prepared(Run, box, image)
    cut_after_the_effect(box, image, (*WITHOUT_SYNCS, *work.line()))
    box.call(*work.line()).expect(0)
    assert box.lines() == ["k", "k"]


@pytest.mark.parametrize("made_by", ["the command", "someone else"])
@pytest.mark.parametrize("created", ["new/dump.sql", "new"])
def test_what_creates_names_is_whole_once_it_is_done(box, image, created, made_by):
    script = 'mkdir "$HOME/new" && seq 100000 > "$HOME/new/dump.sql"'
    line = ("--key", "dump", "--creates", image.path / created, "--", "sh", "-c", script)
    if made_by == "someone else":
        box.sh(script).expect(0)
    box.run(*line).expect(0)
    image.cut_power()
    assert "skipped" in box.run("--json", *line).expect(0).json["status"]
    assert (image.path / "new/dump.sql").read_text().split()[-1:] == ["100000"]

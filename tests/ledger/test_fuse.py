"""A ledger on a file system whose locks do not reach its other mounts."""

import os
import subprocess

import pytest

from support.programs import need
from support.sandbox import until

pytestmark = pytest.mark.thorough


@pytest.fixture
def mount(box):
    """`mount(name, *program)` mounts one shared directory, and gives a host that uses it there."""
    if os.geteuid() or not os.path.exists("/dev/fuse"):
        pytest.skip("this needs root and /dev/fuse")
    source, mounted = box.root / "source", []
    source.mkdir()

    def make(name, *program):
        need(program[0])
        host, point = box.host(name), box.root / f"{name} mount"
        point.mkdir()
        server = box.spawn(*program, source, point)
        until(lambda: os.path.ismount(point) or server.poll() is not None)
        if not os.path.ismount(point):
            pytest.skip(f"FUSE cannot mount here: {server.finish().stderr}")
        mounted.append(point)
        host.env["IDEMRUN_LEDGER"] = str(point / "ledger")
        return host

    yield make
    for point in mounted:
        subprocess.run(["umount", "--lazy", point], check=True)


@pytest.fixture
def hosts(mount):
    uncached = ("-o", "attr_timeout=0,entry_timeout=0")
    return [mount(name, "bindfs", "-f", *uncached) for name in ("here", "there")]


@pytest.mark.parametrize(
    "naming",
    [("--key", "k"), ("--key", "k", "--per", "month", "--tz", "UTC", "--catch-up", "1")],
    ids=["run", "catch-up"],
)
def test_an_attempt_through_another_mount_is_silent_and_not_dead(box, hosts, naming):
    here, there = hosts
    gate, line = box.gate(), (*naming, *box.CHECK)
    working = here.start(*line, *box.effect(first=gate.shell))
    gate.wait()

    assert "may still be at work" in there.run(*line, *box.effect()).expect(122).stderr
    (listed,) = there.run("status", "--json").json["records"]
    there.run("resolve", listed["key"], *box.CHECK).expect(122)
    there.run("prune", "--older-than", "1d", "--apply")
    # The other mount has removed the files that hold the first one's locks. The first mount may
    # still have them in its cache, and then finds the key busy.
    assert here.run(*line, *box.effect()).status in (121, 122)

    gate.open()
    assert "idemrun-ci(7)" in working.finish().expect(0).stderr
    there.run(*line, *box.effect()).expect(0)
    assert box.effects() == 1


def test_the_disk_below_the_mount_does_not_see_its_locks_either(box, hosts):
    box.env["IDEMRUN_LEDGER"] = str(box.root / "source" / "ledger")
    for number, (working, other) in enumerate([(box, hosts[0]), (hosts[0], box)]):
        gate, line = box.gate(), ("--key", f"k{number}", "--check", "false")
        process = working.start(*line, *box.effect(first=gate.shell))
        gate.wait()
        other.run(*line, *box.effect()).expect(122)
        assert working.run(*line, *box.effect()).status in (121, 122)
        gate.open()
        process.finish().expect(0)
    assert box.effects() == 2


def test_what_a_failure_left_running_below_the_mount_is_not_taken_for_dead(box, hosts):
    box.env["IDEMRUN_LEDGER"] = str(box.root / "source" / "ledger")
    gate, line = box.gate(), ("--key", "k", "--check", "false")
    leaves_work = ("--", "sh", "-c", f"{gate.shell} >/dev/null 2>&1 & exit 1")
    box.run(*line, "--settle", "0", *leaves_work).expect(1)
    gate.wait()
    for _ in range(2):  # the first look rewrites the record
        hosts[0].run(*line, *box.effect()).expect(122)
    gate.open()
    assert box.effects() == 0


def test_what_a_failure_left_running_is_not_forgotten_after_a_look_from_afar(box, hosts):
    here, there = hosts
    first, left, line = box.gate(), box.gate(), ("--key", "k", "--check", "false")
    script = f"{first.shell}; {left.shell} >/dev/null 2>&1 & exit 1"
    working = here.start(*line, "--settle", "0", "--", "sh", "-c", script)
    first.wait()
    there.run(*line, *box.effect()).expect(122)
    first.open()
    working.finish().expect(1)
    left.wait()
    here.run(*line, *box.effect()).expect(122)
    left.open()
    assert box.effects() == 0


def test_a_crash_on_the_same_mount_is_known_to_be_over(box, hosts):
    here, there = hosts
    here.crash("--key", "k", "--settle", "0", after_effect=False)
    here.run("--key", "k", *box.effect()).expect(122)
    there.run("--key", "k", *box.CHECK, *box.effect()).expect(0)  # it learns that from the record
    assert box.effects() == 1


def test_with_a_time_to_settle_another_mount_may_take_over(box, hosts):
    here, there = hosts
    here.crash("--key", "k", after_effect=False)
    there.run("--key", "k", *box.CHECK, *box.effect()).expect(122)
    there.run("--key", "k", *box.CHECK, "--settle", "0", *box.effect()).expect(0)
    assert box.effects() == 1


def test_a_mount_that_could_not_take_a_result_is_refused_before_the_effect(box, mount):
    host = mount("plain", "rclone", "mount", "--config", "/dev/null")
    assert "cannot write into an existing file" in host.run("doctor").expect(125).stderr
    host.run("--key", "k", *box.effect()).expect(125)
    assert box.effects() == 0
    assert os.listdir(box.root / "source" / "ledger") == []


def test_doctor_passes_a_mount_that_works_and_warns_of_its_locks(hosts):
    assert "fuse" in hosts[0].run("doctor").expect(0).stdout

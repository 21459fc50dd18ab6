"""A ledger's whole life on the servers that the other tests of stores do not use."""

import pytest

from support import ledgers, postgres_servers
from support.git import git
from support.sshd import far_host

pytestmark = pytest.mark.thorough


def race_crash_and_prune(box, ledger):
    ledger.use()
    box.run("doctor").expect(0)
    hosts = [ledger.host(f"host{n}") for n in range(3)]
    racers = [host.start("-k", "raced", "--wait", "5m", *box.effect()) for host in hosts]
    assert [racer.finish().expect(0).stdout for racer in racers] == ["id-1\n"] * len(hosts)
    assert box.effects() == 1

    crashed = ("-k", "crashed", "--lease", "3s")
    box.crash(*crashed)
    stopped = hosts[0].run(*crashed, "--wait", "5m", *box.effect()).expect(122)
    hosts[1].sh(stopped.pastes[0]).expect(0)
    hosts[2].run(*crashed, *box.effect()).expect(0)
    assert (box.effects(), ledger.record("crashed")["state"]) == (2, "done")

    box.run("status").expect(0)
    box.run("prune", "--older-than", "0", "--apply").expect(0)
    assert ledger.record("raced") is None


def test_git_over_ssh(box):
    ledger = ledgers.GitPath(box)
    far_host(box)
    ledger.given = f"git+far:{ledger.origin}"
    git(box, "remote", "remove", "origin")  # leaves ssh as the only way there
    race_crash_and_prune(box, ledger)
    assert "Accepted publickey" in (box.root / "sshd/log").read_text()


def test_the_newest_postgresql(box):
    with postgres_servers.server(release="newest") as server:
        assert int(server.sql("SHOW server_version_num")[0][0]) >= 180000
        race_crash_and_prune(box, ledgers.Postgres(box, server, server.port))

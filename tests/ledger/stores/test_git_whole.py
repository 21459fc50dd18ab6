"""A git ledger is read whole or not at all, and is written where it is read."""

import os
import re
import shutil
import sys

import pytest

from idemrun.ledger.git.local_repository import LocalRepository

from support.git import git
from support.ledgers import SUFFIX, on
from support.programs import need
from support.proxy import Reply
from support.sandbox import IDEMRUN

DONE, DOUBT = b"remoteId: 7\n", b"state: failed\n"
BOTH = {f"k{SUFFIX}": DONE, f"doubt{SUFFIX}": DOUBT}


def configure(ledger, name, value):
    git(ledger.box, "config", "--file", ledger.origin / "config", name, value)


def totals(box, status=122):
    found = box.run("status", "--json").expect(status).json["totals"]
    return {name: count for name, count in found.items() if count}


@on("git", "http")
def test_a_shallow_mirror_is_read_whole(box, ledger):
    ledger.plant(BOTH)
    (ledger.origin / "shallow").write_text(
        git(box, "-C", ledger.origin, "for-each-ref", "--format=%(objectname)") + "\n"
    )
    assert totals(box) == {"done": 1, "in_doubt": 1}
    assert box.run("-k", "k", *box.effect()).expect(0).stdout == "7\n"
    assert box.effects() == 0


@on("git")
@pytest.mark.parametrize("ref", ["", "1" * 40], ids=["emptied", "its commit lost"])
def test_a_ref_that_a_crash_broke_is_not_no_record(box, ledger, ref):
    ledger.plant(BOTH)
    (ledger.origin / f"refs/idemrun/doubt{SUFFIX}").write_text(ref)
    for command in (["status"], ["show", "doubt"]):
        box.run(*command, env={"GIT_REF_PARANOIA": 0}).expect(125)


@on("git")
def test_nor_are_refs_that_this_user_may_not_list(box, ledger):
    ledger.plant(BOTH)
    (ledger.origin / "refs/idemrun").chmod(0)
    plain = [need("setpriv"), "--bounding-set=-all"] if os.geteuid() == 0 else []
    for command in (["status"], ["show", "doubt"]):
        assert "may not read" in box.call(*plain, IDEMRUN, *command).expect(125).stderr
    (ledger.origin / "refs/idemrun").chmod(0o700)


@on("git")
def test_nor_are_refs_that_a_setting_hides(box, ledger):
    ledger.plant(BOTH)
    git(box, "config", "--global", "transfer.hideRefs", "refs/idemrun")
    assert totals(box) == {"done": 1, "in_doubt": 1}


@on("http")
def test_a_plain_web_server_is_refused_as_its_listing_may_be_old(box, ledger):
    ledger.plant({f"k{SUFFIX}": DONE})
    git(box, "-C", ledger.origin, "update-server-info")
    ledger.plant({f"doubt{SUFFIX}": DOUBT})

    def files(request, _):
        path = ledger.origin.parent / request.path.partition("?")[0].lstrip("/")
        return Reply(200, (), path.read_bytes()) if path.is_file() else Reply(404)

    ledger.proxy.rule = files
    assert "dumb http" in box.run("status").expect(125).stderr


@on("http")
def test_a_record_may_change_under_a_listing_from_an_older_server(box, ledger):
    ledger.plant(BOTH)

    def older_and_busy(request, store):
        del request.headers["Git-Protocol"]
        reply = store(request)
        if len(ledger.proxy.log) == 1:
            ledger.plant({f"doubt{SUFFIX}": b"remoteId: 8\n"})
        return reply

    ledger.proxy.rule = older_and_busy
    assert totals(box, 0) == {"done": 2}


@on("http")
@pytest.mark.parametrize("how", ["hides", "drops"])
def test_a_server_that_takes_a_push_and_does_not_show_it_runs_nothing(box, ledger, how):
    if how == "hides":
        configure(ledger, "uploadpack.hideRefs", "refs/idemrun")
    else:
        hook = box.script("post-receive", 'read -r old new ref; git update-ref -d "$ref"')
        shutil.copy(hook, ledger.origin / "hooks")
    box.run("-k", "k", *box.effect()).expect(125)
    assert box.effects() == 0


@on("git")
@pytest.mark.parametrize("scope", ["--global", "--local"])
def test_pushing_to_another_repository_is_refused(box, ledger, scope):
    git(box, "init", "-q", "--bare", other := box.root / "other.git")
    git(box, "config", scope, f"url.{other}.pushInsteadOf", ledger.origin)
    for command in (["doctor"], ["-k", "k", *box.effect()]):
        refused = box.run(*command).expect(125)
        assert f"read file://{ledger.origin} but push to file://{other}" in refused.stderr
    assert box.effects() == 0


@on("http")
@pytest.mark.parametrize("same", [True, False])
def test_fetching_by_http_and_pushing_by_ssh_works_if_they_are_one_repository(box, ledger, same):
    git(box, "init", "-q", "--bare", other := box.root / "other.git")
    ssh = box.script("own-ssh", f"exec git receive-pack {ledger.origin if same else other}")
    git(box, "config", "core.sshCommand", ssh)
    git(box, "config", "ssh.variant", "simple")
    git(box, "config", "url.git@127.0.0.1:.pushInsteadOf", f"http://{ledger.proxy.address}/")
    box.run("-k", "k", *box.effect()).expect(0 if same else 125)
    assert (box.effects(), len(ledger.files()), ledger.proxy.writes) == (same, same, [])


@on("git")
@pytest.mark.parametrize("how", ["a remote named like the URL", "a setting only for TMPDIR"])
def test_no_other_setting_leads_a_push_astray(box, ledger, how):
    git(box, "init", "-q", "--bare", other := box.root / "other.git")
    url, extra = ledger.origin.as_uri(), box.root / "extra"
    if how == "a remote named like the URL":
        git(box, "config", "--global", f"remote.{url}.pushurl", other)
    else:
        git(box, "config", "--file", extra, f"url.{other}.insteadOf", url)
        git(box, "config", "--global", f"includeIf.gitdir:{box.tmp.resolve()}/.path", extra)
    box.run("-k", "k", "--ledger", f"git+{url}", *box.effect()).expect(0)
    assert (ledger.record("k")["state"], git(box, "ls-remote", other)) == ("done", "")


@on("git")
def test_a_url_that_a_pasted_line_would_have_rewritten_again_is_refused(box, ledger):
    git(box, "config", "url.file:///srv/mirror/.insteadOf", "file:///srv/")
    refused = box.run("status", "--ledger", "git+file:///srv/x").expect(125)
    assert "pasted line that to file:///srv/mirror/mirror/x" in refused.stderr


def test_l_and_l_dot_git_share_rescue_copies_only_if_they_are_one_repository(box):
    def identities():
        spellings = ("L", "L/", "L.git", "link", "L.git/.")
        return [LocalRepository(f"file://{box.work}/{name}").identity for name in spellings]

    git(box, "init", "-q", "--bare", "L.git")
    (box.work / "link").symlink_to("L.git")
    (box.work / "L").mkdir()
    assert set(identities()) == {f"{box.work.resolve()}/L"}  # where earlier copies are shelved
    git(box, "init", "-q", "--bare", "L")
    one, also_one, *others = identities()
    assert len({one, also_one}) == len(set(others)) == 1
    assert len({one, others[0], f"{box.work.resolve()}/L"}) == 3


@pytest.mark.skipif(sys.platform != "linux", reason="strace is for Linux")
@on("git")
def test_a_ledger_on_disk_is_synced_before_the_command_whatever_git_does(box, ledger):
    trace = box.root / "trace"
    watch = (need("strace"), "-f", "-y", "-qq", "-o", trace, "-e", "trace=fsync,execve")
    line = (IDEMRUN, "-k", "k", "--", "/bin/echo", "id")
    box.call(*watch, *line, env={"GIT_TEST_FSYNC": 0}).expect(0)  # as before 2.36
    before, after = re.split(r'execve\("/bin/echo"', trace.read_text())
    for calls in (before, after):
        synced = re.findall(rf"fsync\(\d+<{ledger.origin}/([^>]*)>", calls)
        assert {f"refs/idemrun/k{SUFFIX}", "refs/idemrun", "refs", "objects"} <= set(synced)
        assert len([path for path in synced if re.fullmatch(r"objects/../.{38}", path)]) == 3

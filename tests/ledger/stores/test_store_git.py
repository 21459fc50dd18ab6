"""What is particular to git: the checkout, its credentials, and how a remote is named."""

import base64
import os
import shutil

import pytest

from support.git import git
from support.ledgers import SUFFIX, TOKEN, on
from support.proxy import Reply

HOOKS = ("pre-push", "reference-transaction", "pre-auto-gc", "post-index-change")


def snapshot(directory):
    files = (path for path in directory.rglob("*") if path.is_file())
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


def use_everything(box, **options):
    for _ in range(2):
        box.run("-k", "k", *box.effect(), **options).expect(0)
    assert box.effects() == 1
    for command in (["status"], ["doctor"], ["prune", "--older-than", "0", "--apply"]):
        box.run(*command, **options).expect(0)


@on("git", "http")
@pytest.mark.parametrize("shallow", [False, True])
def test_the_checkout_is_untouched(box, ledger, shallow):
    git(box, "commit", "-q", "--allow-empty", "-m", "Second")
    git(box, "push", "-q", "origin", "main")
    git(box, "fetch", "-q", *(["--depth=1"] if shallow else []), "origin")
    git(box, "tag", "-a", "-m", "Unpushed", "v1")
    for name in ("staged", "untracked"):
        (box.work / name).write_text(name)
    git(box, "add", "staged")
    for name in HOOKS:
        shutil.copy(box.script(name, f"echo {name} >> {box.target}"), box.work / ".git/hooks")
    before = snapshot(box.work)
    use_everything(box)
    assert snapshot(box.work) == before
    assert (box.work / ".git/shallow").exists() == shallow
    assert ledger.refs() == ["refs/heads/main", "refs/idemrun/idemrun-ledger.marker"]


@on("git")
def test_nor_is_it_when_idemrun_is_called_from_a_hook(box, ledger):
    own = box.work / ".git"
    variables = {"GIT_DIR": own, "GIT_WORK_TREE": box.work, "GIT_INDEX_FILE": own / "index"}
    before = snapshot(box.work)
    use_everything(box, env={**variables, "GIT_OBJECT_DIRECTORY": own / "objects"})
    assert snapshot(box.work) == before


@on("http")
def test_the_users_own_preferences_do_not_get_in_the_way(box, ledger):
    hooks = box.script("reference-transaction", "exit 1").parent
    preferences = {
        "core.hooksPath": hooks,
        "push.gpgSign": "true",
        "commit.gpgSign": "true",
        "push.pushOption": "ci.skip",
        "user.useConfigOnly": "true",
        "safe.bareRepository": "explicit",
        "fetch.fsckObjects": "true",
        "protocol.version": "0",
    }
    other = ledger.host("other")  # whose home is not the server's
    for name, value in preferences.items():
        git(other, "config", "--global", name, value)
    use_everything(other)


def hold_token(box, ledger, how, token):
    """Replace the checkout's credentials."""
    basic = base64.b64encode(f"x-access-token:{token}".encode()).decode()
    header = (f"http.{ledger.url}.extraheader", f"AUTHORIZATION: basic {basic}")
    with_token = ledger.url.replace("://", f"://x-access-token:{token}@")
    helper = f"!f() {{ echo username=x-access-token; echo password={token}; }}; f"
    (box.root / "git-credentials.config").unlink()
    if how == "included":
        ledger.connect(box, basic)
    elif how == "in the variable":
        box.env["IDEMRUN_LEDGER"] = f"git+{with_token}"
    elif how == "in git's variables":
        box.env |= {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": header[0]}
        box.env["GIT_CONFIG_VALUE_0"] = header[1]
    else:
        ways = {
            "header": header,
            "global header": ("--global", *header),
            "in the remote": ("remote.origin.url", with_token),
            "helper": ("credential.helper", helper),
            "insteadOf": (f"url.{with_token}.insteadOf", ledger.url),
        }
        git(box, "config", *ways[how])
    return basic


WAYS = (
    *("included", "header", "global header", "in the remote", "helper", "insteadOf"),
    *("in the variable", "in git's variables"),
)


@on("http")
@pytest.mark.parametrize("how", WAYS)
def test_a_token_is_used_wherever_the_checkout_holds_it_and_never_shown(box, ledger, how):
    hold_token(box, ledger, how, TOKEN)
    failed = box.run("-k", "k", "--json", *box.effect("exit 3"), env={"GIT_TRACE": 1}).expect(3)
    resolved = box.sh(failed.pastes[0]).expect(0)
    assert ledger.record("k")["state"] == "done"
    seen = failed.stdout + failed.stderr + resolved.stderr + str(ledger.files())
    assert not [secret for secret in ledger.secrets if secret in seen]


@on("http")
@pytest.mark.parametrize("how", ["included", "in the remote", "in the variable", "insteadOf"])
def test_a_wrong_token_is_not_no_record_and_is_not_shown(box, ledger, how):
    basic = hold_token(box, ledger, how, "wrong-token-987")
    tracing = {"GIT_TRACE": 1, "GIT_TRACE_CURL": 1, "GIT_TRACE_REDACT": 0}
    refused = box.run("-k", "k", "--json", *box.effect(), env=tracing).expect(125)
    assert ("refused it" if how == "included" else "Bad credentials") in refused.stderr
    for secret in ("wrong-token-987", basic):
        assert secret not in refused.stdout + refused.stderr
    assert box.effects() == 0


@on("http")
def test_a_token_that_cannot_push_can_still_skip(box, ledger):
    box.run("-k", "k", *box.effect()).expect(0)
    denied = Reply(403, (("Content-Type", "text/plain"),), b"Write access not granted.\n")
    ledger.proxy.rule = lambda r, store: denied if "receive-pack" in r.path else store(r)
    box.run("-k", "k", *box.effect()).expect(0)
    assert "Write access not granted" in box.run("-k", "new", *box.effect()).expect(125).stderr
    assert box.effects() == 1


@on("git")
def test_the_checkouts_own_ssh_command_is_used_and_the_user_stays_in_the_address(box, ledger):
    ssh = box.script("own-ssh", '[ "$1" = git@host.invalid ] && unset GIT_DIR && exec sh -c "$2"')
    git(box, "config", "core.sshCommand", ssh)
    git(box, "config", "ssh.variant", "simple")
    for url in (f"git@host.invalid:{ledger.origin}", f"ssh://git@host.invalid{ledger.origin}"):
        git(box, "remote", "set-url", "origin", url)
        ran = box.run("-k", "k", "--json", *box.effect()).expect(0)
        assert ran.json["record"].startswith(f"git+{url}#")
    assert box.effects() == 1


@on("git")
def test_a_guards_rule_for_git_push_does_not_catch_the_ledgers_own(box, ledger):
    rules = box.root / "rules.yaml"
    rules.write_text("rules:\n  - {name: push, match: git push, identity: echo main}\n")
    guard = ("guard", "--task", "t", "--rules", rules, "--")
    for _ in range(2):
        box.run(*guard, "git", "push", "origin", "main").expect(0)
        box.run(*guard, "idemrun", "-k", "k", *box.effect()).expect(0)
    assert (box.effects(), len(ledger.files())) == (1, 2)


@on("git")
def test_a_servers_hook_that_refuses_is_quoted(box, ledger):
    shutil.copy(box.script("pre-receive", "echo branches only; exit 1"), ledger.origin / "hooks")
    assert "branches only" in box.run("-k", "k", *box.effect()).expect(125).stderr
    assert box.effects() == 0


@on("git")
def test_every_spelling_of_a_path_is_one_ledger(box, ledger):
    odd = box.root / "it's #1 100%.git"
    ledger.origin.rename(odd)
    git(box, "remote", "set-url", "origin", f"../{odd.name}")
    (box.work / "deep").mkdir()
    first = box.run("-k", "k", "--json", *box.effect(), cwd=box.work / "deep").expect(0)
    place = first.json["record"].partition("#")[0]
    assert place == f"git+{odd.as_uri()}"
    box.run("-k", "k", "--ledger", place, *box.effect(), cwd="/").expect(0)
    assert box.effects() == 1


@on("git")
def test_a_prefix_makes_a_ledger_of_its_own(box, ledger):
    for prefix in ("refs/idemrun", "refs/idemrun/inner", "refs/heads/ledger") * 2:
        box.run("-k", "k", "--ledger", f"git+origin#{prefix}", *box.effect()).expect(0)
    assert box.effects() == 3
    assert f"refs/heads/ledger/k{SUFFIX}" in ledger.refs()
    assert box.run("status", "--json").expect(0).json["totals"]["done"] == 1
    failed = box.run("-k", "f", "--ledger", "git+origin#refs/x", "--", "false").expect(1)
    box.sh(failed.pastes[0], cwd="/").expect(0)


@on("git")
def test_a_ref_that_holds_something_else_is_not_no_record(box, ledger):
    ledger.plant({f"k{SUFFIX}": b"remoteId: 1\n"}, path=b"other.txt")
    box.run("-k", "k", *box.effect()).expect(125)
    assert box.effects() == 0


@on("git")
def test_a_command_may_remove_the_checkout_and_empty_tmpdir(box, ledger):
    box.run("-k", "k", *box.effect(f'rm -rf {box.work} "$TMPDIR"/*')).expect(0)
    assert ledger.record("k")["state"] == "done"


@on("git")
@pytest.mark.parametrize(
    ("place", "cause"),
    [
        ("git+", "followed by a remote's name"),
        ("git+--upload-pack=x", "followed by a remote's name"),
        ("git+upstream", "no remote named upstream (it has: origin)"),
        ("git+../origin.git", "git+file:///ABSOLUTE/PATH"),
        ("git+origin#", "prefix for refs"),
        ("git+origin#refs/a b", "prefix for refs"),
        ("git+file:///no/such.git", "does not appear to be a git repository"),
        ("git+http://me:hush#hush@127.0.0.1/r", "%23"),
        ("git+http://me:hush/hush@127.0.0.1/r", "%2F"),
    ],
)
def test_a_bad_place_is_refused_by_name(box, ledger, place, cause):
    refused = box.run("-k", "k", f"--ledger={place}", *box.effect()).expect(125)
    assert cause in refused.stderr
    assert ("hush" in refused.stderr, box.effects()) == (False, 0)


@on("git")
def test_without_a_checkout_or_without_git(box, ledger):
    outside = {"cwd": box.home, "env": {"GIT_CEILING_DIRECTORIES": box.root}}
    assert "needs a checkout" in box.run("status", **outside).expect(125).stderr
    assert "cannot start git" in box.run("status", env={"PATH": os.devnull}).expect(125).stderr

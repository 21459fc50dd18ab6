"""npm-publish and twine-upload, with the real clients against real registries and no check."""

import json
import re
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from support import proxy, registries
from support.ambush import crash_at
from support.git import git, make_checkout
from support.github import HOST, REPO
from support.guarded import Guard
from support.pages import examples
from support.registries import PASSWORD, USER, NpmRegistry, PythonRegistry, everything_written

pytest_plugins = ["support.outside"]
pytestmark = [pytest.mark.thorough, pytest.mark.long]

BOTH_FILES = ("twine", "upload", "dist/*")


@pytest.fixture(scope="module")
def verdaccio(tmp_path_factory):
    with registries.verdaccio(tmp_path_factory.mktemp("verdaccio")) as server:
        yield server


@pytest.fixture(scope="module")
def pypiserver(tmp_path_factory):
    with registries.pypiserver(tmp_path_factory.mktemp("pypiserver")) as server:
        yield server


@pytest.fixture
def npm(box, verdaccio):
    with closing(NpmRegistry(box, verdaccio)) as registry:
        registry.build()
        yield registry


@pytest.fixture
def twine(box, pypiserver):
    with closing(PythonRegistry(box, pypiserver)) as registry:
        registry.build()
        yield registry


@pytest.fixture(params=["npm", "twine"])
def registry(request):
    return request.getfixturevalue(request.param)


def line(registry, *options, command=None):
    return ("--settle", "0", *options, "--", *(command or registry.command))


def publish(registry, *options, command=None, **more):
    return registry.box.run(*line(registry, *options, command=command), **more)


def test_a_repeat_a_lost_ledger_and_other_bytes(box, registry):
    first = publish(registry, "--json").expect(0).json
    assert (first["status"], first["id"]) == ("created", registry.id)
    assert f":{registry.proxy.address}:{registry.id}:" in first["key"]
    registry.proxy.log.clear()
    assert publish(registry, "--print-id").expect(0).stdout == f"{registry.id}\n"
    assert registry.proxy.log == [], "a skip asks nobody"

    shutil.rmtree(box.ledger)
    found = publish(registry, "--json").expect(0).json
    assert (found["status"], found["id"]) == ("already_existed", registry.id)

    registry.build("two")
    for _ in ("the ledger says done", "the ledger is lost"):
        stop = publish(registry).expect(122)
        assert len(set(re.findall(r"(?:published|here): +(sha\S+)", stop.stderr))) == 2
        shutil.rmtree(box.ledger)
    (accept,) = stop.pastes
    box.sh(accept).expect(0)
    assert publish(registry, "--print-id").expect(0).stdout == f"{registry.id}\n"
    assert registry.accepted == 1


@pytest.mark.parametrize("moment", ["before", "after"])
def test_a_kill(box, registry, moment):
    crash_at(registry, moment, "upload", lambda: box.start(*line(registry)))
    assert registry.id in box.run("status").expect(122).stdout
    status = publish(registry, "--json").expect(0).json["status"]
    assert status == {"before": "created", "after": "already_existed"}[moment]
    assert registry.accepted == 1


@pytest.mark.parametrize("fault", [proxy.losing_the_reply, proxy.failing_afterwards])
def test_a_lost_reply(registry, fault):
    def first_upload(request, store):
        registry.upload_rule = proxy.passing
        return fault(request, store)

    registry.upload_rule = first_upload
    result = publish(registry)  # twine prints a traceback of its own, which `expect` would refuse
    assert result.status == 0 and "the check found its effect" in result.stderr
    assert registry.accepted == 1


def test_an_outage_or_a_login_is_never_taken_for_absent(box, registry):
    crash_at(registry, "after", "upload", lambda: box.start(*line(registry)))
    html = proxy.Reply(200, (("Content-Type", "text/html"),), b"<form>Sign in</form>")
    answers = {
        "ECONNRESET|cannot reach": proxy.gone,
        "500": proxy.failing,
        "invalid json|login page": lambda *_: html,
        "login page": lambda *_: proxy.Reply(200, (), b'{"error": "sign in"}'),
    }
    for cause, answer in answers.items():
        registry.proxy.rule = answer
        assert re.search(cause, publish(registry).expect(122).stderr)
    registry.proxy.rule = proxy.passing
    publish(registry).expect(0)
    assert registry.accepted == 1


def test_bad_credentials_and_a_server_that_is_down(registry):
    registry.log_in("wrong")
    assert re.search("40[13]", publish(registry).expect(121).stderr)
    registry.close()
    assert re.search("ECONNREFUSED|Connection refused", publish(registry).expect(121).stderr)
    assert registry.accepted == 0


def test_a_refused_upload_clears_the_key_and_is_tried_again(registry):
    def refusing(request, store):
        registry.upload_rule = proxy.passing
        return proxy.Reply(403)

    registry.upload_rule = refusing
    assert publish(registry, "--tries", "2", "--json").expect(0).json["status"] == "created"
    assert registry.accepted == 1


def test_other_bytes_that_arrive_first_while_the_command_runs(box, twine):
    def overtaken(request, store):
        store(request._replace(body=request.body.replace(b"Summary: one", b"Summary: two")))
        return store(request)

    twine.upload_rule = overtaken
    assert "other bytes; the command exited 1" in publish(twine).expect(122).stderr
    assert twine.accepted == 1


def test_npm_under_guard_once_a_rules_file_enables_it(box, npm):
    guard = Guard(box, "rules: [{name: npm-publish, enabled: true}]")
    assert guard.run("npm publish; npm publish").expect(0).stdout == f"+ {npm.id}\n" * 2


def test_doubt_without_auto_offers_it(box, npm):
    npm.upload_rule = proxy.losing_the_reply
    assert "add --auto" in publish(npm, "--key", "k").expect(1).stderr
    assert "add --auto" in publish(npm, "--key", "k").expect(122).stderr
    publish(npm, "--auto", "--key", "k").expect(0)
    assert (box.record("k")["remoteId"], npm.accepted) == (npm.id, 1)


def test_npm_is_asked_which_registry_it_would_use(box, npm):
    def place(*options, **more):
        key = box.run("key", "--", *npm.command, *options, **more).expect(0).stdout
        return re.match(r"npm-publish:127.0.0.1:9/(\w+):@s/p@1.0.0:", key)[1]

    at = "http://127.0.0.1:9/"
    npm.build(name="@s/p", version="v1.0.0+b7", publishConfig={"registry": f"{at}config"})
    assert place(env={"npm_config_registry": f"{at}variable"}) == "config"
    assert place("--registry", f"{at}line") == "line"
    (box.work / ".npmrc").write_text("@s:registry=http://user:password@127.0.0.1:9/scope/\n")
    assert place("--registry", f"{at}line") == "scope"


def test_two_npm_registries_that_differ_in_a_hidden_uuid_are_not_taken_for_one(box, npm):
    first, second = (f"/{digit * 8}-1111-1111-1111-111111111111" for digit in "12")

    def feeds(request, store):
        if not request.path.startswith(first):
            return proxy.Reply(404)
        return store(request._replace(path=request.path.removeprefix(first)))

    npm.proxy.rule = feeds
    for feed, status in ((first, 0), (second, 122)):
        registry = f"--registry=http://{npm.proxy.address}{feed}/"
        login = "--" + npm.login().replace("/:", f"{feed}/:")
        publish(npm, command=(*npm.command, registry, login)).expect(status)


def test_npm_set_to_a_dry_run_is_not_recorded(box, npm):
    (box.work / ".npmrc").write_text("dry-run=true\n")
    assert "no effect to record" in publish(npm).expect(125).stderr


def test_npm_workspaces_are_published_by_the_line_that_is_offered(box, npm):
    npm.build(name="root", private=True, workspaces=["packages/*"])
    npm.build(directory="packages/a")
    npm.build(directory="packages/b", name=f"@team/{npm.name}")
    npm.build(directory="packages/c", name="own", private=True)
    (each,) = publish(npm, command=("npm", "publish", "-ws")).expect(125).pastes
    box.sh(each).expect(0)
    assert "already done" in publish(npm, cwd=box.work / "packages/a").expect(0).stderr
    assert npm.accepted == 2


def test_npm_scripts_that_build_the_package_are_not_other_bytes(box, npm):
    npm.build(scripts={"prepack": "echo built > index.js"})
    publish(npm).expect(0)
    shutil.rmtree(box.ledger)
    npm.build(scripts={"prepack": "echo built > index.js"})
    assert publish(npm, "--json").expect(0).json["status"] == "already_existed"


def test_npm_a_script_that_builds_or_sets_the_version_does_not_hide_new_work(box, npm):
    for version, status in (("1.0.0", 0), ("1.1.0", 122)):
        npm.build(version="0.0.0", scripts={"prepublishOnly": "npm pkg set version=$NEW"})
        publish(npm, env={"NEW": version}).expect(status)
    for source, status in (("one", 0), ("one", 0), ("two", 122)):
        npm.build(version="2.0.0", scripts={"prepack": "cp source index.js"})
        (box.work / "source").write_text(source)
        publish(npm).expect(status)
    assert npm.accepted == 2


def test_npm_a_private_workspace_is_not_recorded_as_published(box, npm):
    npm.build(name="root", workspaces=["a"])
    npm.build(directory="a", private=True)
    assert "private" in publish(npm, command=(*npm.command, "-w", "a")).expect(125).stderr


def test_npm_a_skip_says_that_it_moves_no_tag(npm):
    publish(npm, command=(*npm.command, "--tag=beta")).expect(0)
    skip = publish(npm, command=(*npm.command, "--tag=stable")).expect(0)
    assert f"npm dist-tag add {npm.id} stable" in skip.stderr


def test_doubt_under_a_named_key_is_not_cleared_by_asking_about_another_version(box, npm):
    named = ("--auto", "--key", "k")
    crash_at(npm, "after", "upload", lambda: box.start(*line(npm, *named)))
    npm.build(version="1.0.1")
    assert "has changed since that attempt" in publish(npm, *named).expect(122).stderr
    npm.build()
    publish(npm, *named).expect(0)
    assert npm.accepted == 1


def test_twine_a_query_is_kept_secret_but_may_name_another_repository(box, twine):
    box.env["TWINE_REPOSITORY_URL"] = f"{twine.url}?t=hush"
    twine.upload_rule = lambda *_: proxy.Reply(400)
    publish(twine).expect(1)
    assert "hush" not in everything_written(box)
    twine.upload_rule = proxy.passing
    publish(twine).expect(0)
    twine.log_in("wrong")
    box.env["TWINE_REPOSITORY_URL"] = f"{twine.url}?t=other"
    publish(twine).expect(121)


def test_twine_other_bytes_stop_also_with_a_check_of_the_users_own(box, twine):
    own = ("--check", "test -e there")
    publish(twine, *own).expect(0)
    (box.work / "there").touch()
    publish(twine, *own).expect(0)
    twine.build("two")
    (accept,) = publish(twine, *own).expect(122).pastes
    box.sh(accept).expect(0)
    publish(twine, *own).expect(0)
    assert twine.accepted == 1


def test_twine_uploads_each_file_as_an_action(box, twine):
    publish(twine).expect(0)
    assert (
        "same for every" in publish(twine, "--check", "true", command=BOTH_FILES).expect(125).stderr
    )
    named = ("--auto", "--key", "rel", "--json")
    printed = publish(twine, *named, command=BOTH_FILES).expect(0).stdout
    assert [(each["key"], each["status"]) for each in map(json.loads, printed.splitlines())] == [
        (f"rel-{twine.id}", "already_existed"),
        (f"rel-{twine.sdist}", "created"),
    ]
    assert twine.accepted == 2


def test_the_readmes_line_with_a_password_from_the_keyring(box, twine):
    (box.work / "ring.py").write_text(
        "import keyring.backends.null\n"
        "class Ring(keyring.backends.null.Keyring):\n"
        f"    get_password = lambda *_: {box.env.pop('TWINE_PASSWORD')!r}\n"
    )
    box.env |= {"PYTHONPATH": str(box.work), "PYTHON_KEYRING_BACKEND": "ring.Ring"}
    readme = (Path(__file__).parents[2] / "README.md").read_text()
    for _ in range(2):
        box.sh(re.search(r"(?m)^idemrun -- twine .*", readme)[0]).expect(0)
    assert twine.accepted == 2


@pytest.mark.parametrize("moment", ["before", "after"])
def test_a_restart_under_guard_that_publishes_another_version(box, registry, moment):
    is_npm = isinstance(registry, NpmRegistry)
    rule = "npm-publish" if is_npm else "twine-upload"
    guard = Guard(box, f"rules: [{{name: {rule}, settle: 0s}}]", options=f"--once {rule}")
    crash_at(registry, moment, "upload", lambda: guard.start(" ".join(registry.command)))
    if is_npm:
        registry.build(version="1.0.1")
    guard.run("npm publish" if is_npm else "twine upload dist/*.gz").expect(0)
    assert registry.accepted == 1
    box.run("status").expect(0)


def test_twine_under_guard(box, twine):
    upload = " ".join(BOTH_FILES)
    once = Guard(box, options="--once twine-upload")
    once.run(f"{upload}; {upload}").expect(0)
    assert twine.accepted == 2
    assert "already done" in publish(twine, "--task", "t").expect(0).stderr
    Guard(box).run(upload).expect(1)  # not guarded, so twine meets its own file


def test_twine_reads_pypirc_and_knows_a_wrong_path_from_an_absent_file(box, twine):
    box.env = {name: value for name, value in box.env.items() if not name.startswith("TWINE_")}
    login = f"username = {USER}\npassword = {PASSWORD}\n"
    (box.home / ".pypirc").write_text(
        f"[distutils]\nindex-servers = team typo\n[team]\nrepository = {twine.url}\n{login}"
        f"[typo]\nrepository = {twine.url}simple/typo/x/\n{login}"
    )
    publish(twine, command=(*twine.command, "-r", "typo")).expect(121)
    publish(twine, command=(*twine.command, "-rteam")).expect(0)
    assert twine.accepted == 1


def test_a_secret_on_the_line_is_in_no_key_record_or_message(box, registry):
    address = registry.proxy.address
    if isinstance(registry, NpmRegistry):
        secrets = (f"--{registry.login()}", "--otp", "987654", "--registry")
    else:
        secrets = ("-p", PASSWORD, "--repository-url")
    command = (*registry.command, *secrets, f"http://{USER}:{PASSWORD}@{address}/")
    hidden = (
        PASSWORD,
        "987654",
        registry.login().split("=", 1)[1] if "npm" in command else PASSWORD,
    )
    options = ("--keep-command", "--json")
    said = [publish(registry, "--dry-run", command=command).expect(0)]
    crash_at(
        registry, "after", "upload", lambda: box.start(*line(registry, *options, command=command))
    )
    written = everything_written(box)
    registry.proxy.rule = proxy.gone
    said.append(publish(registry, *options, command=command).expect(122))
    registry.proxy.rule = proxy.passing
    said.append(publish(registry, *options, command=command).expect(0))
    text = written + everything_written(box) + "".join(each.stdout + each.stderr for each in said)
    assert "***" in written and [secret for secret in hidden if secret in text] == []
    assert "already done" in publish(registry).expect(0).stderr, "the key is the same without them"


def test_the_manuals_release_killed_at_each_step_in_turn(box, npm, twine, github):
    origin = make_checkout(box)
    box.env["GH_REPO"] = f"{HOST}/{REPO}"
    plan, run = examples("idemrun-rules.7")["A release"]
    (box.work / "release.yaml").write_text(plan)
    (box.work / "NOTES.md").write_text("Notes\n")
    run = f"exec {run.strip()} --settle 0"

    gate, hook = box.gate(), origin / "hooks" / "post-receive"
    hook.symlink_to(box.script("hook", gate.shell))
    process = box.spawn("sh", "-c", run)
    gate.wait()
    process.crash()
    hook.unlink()
    uploads = [(twine, moment, "upload") for moment in ("before", "after", "before", "after")]
    uploads += [(npm, moment, "upload") for moment in ("before", "after")]
    for server, moment, kind in [
        *uploads,
        (github, "before", "release"),
        (github, "after", "release"),
    ]:
        crash_at(server, moment, kind, lambda: box.spawn("sh", "-c", run))
    assert "5 of 5 done" in box.sh(run).expect(0).stderr
    assert (twine.accepted, npm.accepted, len(github.releases)) == (2, 1, 1)
    assert git(box, "ls-remote", "--tags", "--refs", "origin").count("refs/tags/") == 1


def test_reconciling_asks_the_registry_and_uploads_nothing(box, registry):
    def reconcile(status):
        return publish(registry, "--reconcile", "--json").expect(status).json["status"]

    assert (reconcile(0), registry.accepted) == ("not_run", 0)
    publish(registry).expect(0)
    registry.proxy.log.clear()
    assert reconcile(0) == "skipped" and registry.proxy.log
    shutil.rmtree(box.ledger)
    assert reconcile(0) == "already_existed"
    registry.build("two")
    assert (reconcile(122), registry.accepted) == ("in_doubt", 1)
    box.sh(*publish(registry, "--reconcile").pastes).expect(0)  # accepts what is published
    registry.proxy.log.clear()
    assert reconcile(0) == "skipped" and registry.proxy.log


COMMIT = "git add . && git -c user.name=a -c user.email=a@example.com commit -qm one"
OTHER_SOURCES = f"echo // two > index.js && rm -f built.js && {COMMIT}"


def commit_built_package(box, npm, script="prepublishOnly"):
    npm.build(files=["built.js"], scripts={script: "cp index.js built.js"})
    (box.work / ".gitignore").write_text("built.js\n")
    box.sh(f"git init -q && {COMMIT}").expect(0)


@pytest.mark.parametrize("rule", [proxy.passing, proxy.failing_afterwards])
def test_npm_a_fresh_checkout_of_what_was_published_is_skipped_with_no_build(box, npm, rule):
    commit_built_package(box, npm)
    npm.upload_rule = rule
    publish(npm).expect(0)
    (box.work / "built.js").unlink()
    assert publish(npm, "--json").expect(0).json["status"] == "skipped"
    box.sh("git update-index --assume-unchanged index.js && echo // two > index.js").expect(0)
    publish(npm).expect(122)
    box.sh("git update-index --no-assume-unchanged index.js").expect(0)
    publish(npm).expect(122)
    box.sh(COMMIT).expect(0)
    publish(npm).expect(122)
    assert npm.accepted == 1


def test_leaving_out_auto_is_no_change_of_arguments(npm):
    publish(npm, "--auto", "--key", "k").expect(0)
    assert "warning" not in publish(npm, "--key", "k", "--strict").expect(0).stderr


def test_npm_a_check_that_compares_no_bytes_does_not_vouch_for_the_sources(box, npm):
    commit_built_package(box, npm)
    box.sh(f"npm publish && {OTHER_SOURCES}").expect(0)
    publish(npm, "--auto", "--check", f"npm view {npm.id} version").expect(0)
    publish(npm).expect(122)


def test_npm_the_sources_of_a_failed_attempt_do_not_pass_for_those_published(box, npm):
    commit_built_package(box, npm, "prepack")
    npm.upload_rule = lambda request, store: proxy.Reply(403)
    lost_once_built = "test -e built.js && exit 7"  # or the check would clear the key
    publish(npm, "--auto", "--check", lost_once_built).expect(1)
    assert box.run("status").status == 122
    npm.upload_rule = proxy.passing
    box.sh(f"{OTHER_SOURCES} && npm publish && rm built.js").expect(0)
    publish(npm).expect(0)
    box.sh("git checkout -q HEAD~ && rm -f built.js").expect(0)
    publish(npm).expect(122)


def test_npm_the_same_sources_say_nothing_of_a_registry_with_another_hidden_uuid(box, npm):
    commit_built_package(box, npm)

    def feeds(request, store):
        feed, _, path = request.path[1:].partition("/")
        reply = store(request._replace(path=f"/{path}"))
        if feed.startswith("1"):
            return reply
        return reply._replace(body=re.sub(rb"sha512-....", b"sha512-else", reply.body))

    npm.proxy.rule = feeds
    for digit, status in (("1", 0), ("2", 122)):
        feed = f"/{digit * 8}-1111-1111-1111-111111111111"
        registry = f"--registry=http://{npm.proxy.address}{feed}/"
        login = "--" + npm.login().replace("/:", f"{feed}/:")
        publish(npm, command=(*npm.command, registry, login)).expect(status)
        (box.work / "built.js").unlink(missing_ok=True)

"""Every recipe in idemrun-recipes(7), taken from the page and run against the real program."""

import os
import shutil
import threading
import time
from urllib.parse import parse_qs

import pytest

from support.ambush import crash_at
from support.git import git, make_checkout
from support.github import ME, REPO
from support.pages import examples
from support.programs import need
from support.sandbox import IDEMRUN
from support.sshd import far_host
from support.web import Reply, Web

pytest_plugins = ["support.outside"]

RECIPES = examples("idemrun-recipes.7")
AWKWARD = '@it\'s "$(done)" — 100% & more'
LOGIN = (302, "Found", {"Location": "/login"})
MOVED = (308, "Moved", {"Location": "/v2/items"})
LIMITED = (429, "Slow down", {"Retry-After": "0"})


class Recipe:
    def __init__(self, box, heading, **variables):
        (self.text,) = RECIPES[heading]
        self.box, self.variables = box, variables

    def start(self, **changes):
        return self.box.spawn("sh", "-c", self.text, env=self.variables | changes)

    def run(self, **changes):
        return self.start(**changes).finish()

    def run_without_ledger(self, **changes):
        shutil.rmtree(self.box.ledger)
        return self.run(**changes)

    def crash_at(self, gate):
        process = self.start()
        gate.wait()
        process.crash()


def test_every_recipe_is_tested():
    with open(__file__) as source:
        text = source.read()
    assert RECIPES
    assert [title for title in RECIPES if f'"{title}"' not in text] == []


def crash_after_post(api, recipe):
    stored, killed, normal = threading.Event(), threading.Event(), api.on_post

    def store_and_hang(body, key):
        reply = normal(body, key)
        stored.set()
        killed.wait()
        return reply

    api.on_post = store_and_hang
    process = recipe.start()
    while not stored.wait(0.05):
        assert process.poll() is None, process.finish()
    process.crash()
    api.on_post = normal
    killed.set()


def answering(api, *replies):
    """The next posts get these replies, and have no effect."""
    waiting, normal = list(replies), api.on_post
    api.on_post = lambda body, key: waiting.pop(0) if waiting else normal(body, key)


def test_a_post(box, api):
    recipe = Recipe(box, "An HTTP POST", invoice=12, body=AWKWARD, url=api.url)
    recipe.run(invoice=1, body="Another").expect(0)
    answering(api, MOVED, LOGIN, (200, {"ok": False}), LIMITED)
    recipe.run().expect(22)
    for status in (22, 120):
        box.sh(recipe.run().expect(status).pastes[1]).expect(0)
    assert recipe.run().expect(0).json == recipe.run().expect(0).json == {"id": 2}
    crash_after_post(api, Recipe(box, "An HTTP POST", **recipe.variables | {"invoice": 13}))
    recipe.run(invoice=13).expect(122)
    assert api.bodies == ["Another", AWKWARD, AWKWARD]


def test_a_post_with_an_idempotency_key(box, api):
    variables = {"invoice": 12, "body": AWKWARD, "url": api.url}
    recipe = Recipe(box, "An HTTP POST with an Idempotency-Key", **variables)
    crash_after_post(api, recipe)
    assert recipe.run().expect(0).json == recipe.run().expect(0).json == {"id": 1}
    assert box.record("charge-12")["remoteId"] == "1"
    answering(api, MOVED, LIMITED)
    assert recipe.run(invoice=1).expect(0).json == {"id": 2}
    assert api.bodies == [AWKWARD, AWKWARD]


def test_doubt_outlasts_a_rate_limit_and_the_server_s_memory_of_the_key(box, api):
    recipe = Recipe(box, "An HTTP POST with an Idempotency-Key", invoice=1, body="x", url=api.url)
    crash_after_post(api, recipe)
    answering(api, LIMITED)
    recipe.text = recipe.text.replace("--tries 5", "")
    recipe.run().expect(22)
    recipe.text = recipe.text.replace("--check false", "")
    recipe.run().expect(122)
    assert api.bodies == ["x"]


def test_a_post_that_the_server_refuses_to_repeat(box, api):
    heading = "An HTTP POST that the server refuses to repeat"
    recipe = Recipe(box, heading, order=7, body=AWKWARD, url=api.url)
    recipe.text = recipe.text.replace("--tries", "--settle 0 --tries")
    api.on_post = lambda body, _: (409, "Exists") if body in api.bodies else (201, api.create(body))
    crash_after_post(api, recipe)
    answering(api, LIMITED)
    recipe.run().expect(0)
    assert box.record("order-7")["state"] == "done"
    answering(api, (500, "Not stored"))
    recipe.run(order=8, body="Another").expect(0)
    assert api.bodies == [AWKWARD, "Another"]


def test_a_post_with_a_read_back(box, api):
    recipe = Recipe(box, "An HTTP POST with a read-back", text=AWKWARD, url=api.url)
    api.on_post = lambda body, _: (201, api.create(parse_qs(body)["text"][0]))
    api.create(f"Draft: {AWKWARD} (do not publish)")
    answering(api, MOVED, LIMITED)
    recipe.run().expect(22)
    recipe.run().expect(0)
    recipe.variables["text"] = "Another notice"
    crash_after_post(api, recipe)
    listing, troubles = api.on_get, [LIMITED, LOGIN]
    api.on_get = lambda path: troubles.pop() if troubles else listing(path)
    assert recipe.run().expect(0).stderr.count("in doubt; deciding again") == 2
    recipe.run_without_ledger().expect(0)
    assert api.bodies[1:] == [AWKWARD, "Another notice"]
    api.items.clear()  # as another channel would be
    recipe.run(url=f"{api.url}/other").expect(0)
    assert api.bodies == ["Another notice"]


@pytest.fixture
def origin(box):
    return make_checkout(box)


def crash_after_push(box, origin, recipe):
    """From here on, the target has a line for each push that changed a ref."""
    gate, hook = box.gate(), origin / "hooks" / "post-receive"
    hook.write_text(f'#!/bin/sh\necho pushed >> "$TARGET"\n{gate.shell}\n')
    hook.chmod(0o755)
    recipe.crash_at(gate)
    hook.write_text('#!/bin/sh\necho pushed >> "$TARGET"\n')
    origin.rename(box.root / "away")
    recipe.run().expect(122)
    (box.root / "away").rename(origin)


def test_a_branch(box, origin):
    for near in ("fix/login-2", "old/refs/heads/fix/login"):
        git(box, "push", "-q", "origin", f"HEAD:refs/heads/{near}")
    recipe = Recipe(box, "A git branch", branch="fix/login")
    crash_after_push(box, origin, recipe)
    assert "the check found the effect" in recipe.run().expect(0).stderr
    git(box, "-C", origin, "branch", "-D", "fix/login")
    recipe.run().expect(0)
    assert box.effects() == 1
    git(box, "commit", "-q", "--allow-empty", "-m", "More")
    recipe.run().expect(0)
    assert git(box, "-C", origin, "rev-parse", "fix/login") == git(box, "rev-parse", "HEAD")


@pytest.mark.parametrize("kind", [(), ("-m", "Annotated")])
def test_a_tag(box, origin, kind):
    git(box, "tag", *kind, "v1.4")
    for near in ("tags/v1.4.1", "tags/v1.4-rc1", "original/refs/tags/v1.4"):
        git(box, "push", "-q", "origin", f"v1.4:refs/{near}")
    recipe = Recipe(box, "A git tag", tag="v1.4")
    crash_after_push(box, origin, recipe)
    assert "the check found the effect" in recipe.run().expect(0).stderr
    git(box, "-C", origin, "tag", "-d", "v1.4")
    recipe.run().expect(0)
    assert box.effects() == 1


@pytest.mark.parametrize("heading", ["A git branch", "A git tag"])
def test_a_push_to_another_remote_is_another_action(box, origin, heading):
    git(box, "tag", "v1.4")
    recipe, mirror = Recipe(box, heading, tag="v1.4", branch="v1.4"), box.root / "mirror"
    recipe.run().expect(0)
    git(box, "init", "-q", "--bare", mirror)
    git(box, "remote", "set-url", "origin", mirror)
    recipe.run().expect(0)
    assert git(box, "-C", mirror, "rev-parse", "v1.4") == git(box, "rev-parse", "HEAD")


def test_a_tag_at_another_commit_or_at_none_is_not_done(box, origin):
    git(box, "tag", "v1.4")
    recipe = Recipe(box, "A git tag", tag="v1.4")
    recipe.run().expect(0)
    git(box, "commit", "-q", "--allow-empty", "-m", "More")
    git(box, "tag", "-f", "v1.4")
    assert "rejected" in recipe.run().expect(1).stderr
    git(box, "tag", "-d", "v1.4")
    recipe.run().expect(128)


@pytest.mark.parametrize("heading", ["A git branch", "A git tag"])
@pytest.mark.parametrize("trouble", [LOGIN, LIMITED])
def test_a_git_server_that_turns_us_away(box, origin, api, heading, trouble):
    git(box, "tag", "v1.4")
    git(box, "remote", "set-url", "origin", api.url)
    api.on_get = lambda path: (200, "Please sign in") if path.startswith("/login") else trouble
    Recipe(box, heading, tag="v1.4", branch="fix").run().expect(121)


def turned_away(github, recipe):
    """A login page and a rate limit, which must each leave the doubt as it is."""
    for github.refusal in (LOGIN, LIMITED):
        recipe.run().expect(122)
    github.refusal = None


def test_a_pull_request(box, github):
    def from_forks(count):
        for _ in range(count):
            github.add("Theirs", head="patch-1", fork="stranger", author="stranger")

    variables = {"repo": REPO, "branch": "patch-1", "base": "main", "title": "Fix", "body": AWKWARD}
    recipe = Recipe(box, "A pull request", **variables)
    github.add("Backport", head="patch-1", base="stable")
    from_forks(1)
    crash_at(github, "after", "pull", recipe.start)
    ours = github.pulls[-1]
    ours.state = "CLOSED"
    from_forks(120)
    github.down = True
    recipe.run().expect(122)
    github.down = False
    turned_away(github, recipe)
    assert recipe.run(title="Reworded").expect(0).stdout == f"{ours.url}\n"
    assert recipe.run_without_ledger().expect(0).stdout == f"{ours.url}\n"
    assert recipe.run(branch="other").expect(0).stdout == f"{github.pulls[-1].url}\n"
    made = [(pull.head, pull.body) for pull in github.pulls[1:] if not pull.fork]
    assert made == [("patch-1", AWKWARD), ("other", AWKWARD)]


def test_pull_requests_whose_names_run_together_are_two(box, github):
    recipe = Recipe(box, "A pull request", repo=REPO, title="Fix", body="x")
    recipe.run(branch="fix-old", base="stable").expect(0)
    recipe.run(branch="fix", base="old-stable").expect(0)
    assert [pull.head for pull in github.pulls] == ["fix-old", "fix"]


def test_a_marked_comment(box, github):
    pull = github.add("Fix", head="fix", state="CLOSED")
    pull.comments += [(ME, f"<!-- review-{REPO}-1{n} -->") for n in range(119)]
    pull.comments.append(("stranger", f"<!-- review-{REPO}-1 -->"))
    recipe = Recipe(box, "A marked comment", repo=REPO, number=pull.number, body=AWKWARD)
    crash_at(github, "after", "comment", recipe.start)
    github.down = True
    recipe.run().expect(122)
    github.down = False
    turned_away(github, recipe)
    recipe.run(body="Reworded").expect(0)
    recipe.run_without_ledger().expect(0)
    assert pull.bodies[120:] == [f"{AWKWARD}\n\n<!-- review-{REPO}-1 -->"]


@pytest.mark.parametrize(("moment", "line"), [("after", 0), ("before", 1)])
def test_a_mail(box, smtp, moment, line):
    message = box.work / "the message"
    message.write_text("To: customer@example.invalid\nSubject: Invoice 12\n\nPlease pay.\n")
    recipe = Recipe(box, "A mail", invoice=12, message=message)
    crash_at(smtp, moment, "mail", recipe.start)
    box.sh(recipe.run().expect(122).pastes[line]).expect(0)
    recipe.run().expect(0)
    recipe.run().expect(0)
    assert smtp.bodies == ["Please pay."]


def test_a_mail_that_the_server_turns_down_is_not_done(box, smtp):
    def refuse(_kind):
        raise ConnectionRefusedError

    message = box.work / "message"
    message.write_text("To: customer@example.invalid\n\nPlease pay.\n")
    recipe = Recipe(box, "A mail", invoice=1, message=message)
    recipe.run(invoice=12).expect(0)
    smtp.before = refuse
    assert recipe.run().status != 0
    recipe.run().expect(122)
    assert len(smtp.messages) == 1


def test_a_mail_to_one_recipient(box, smtp):
    (message := box.work / "message").write_text("Subject: Invoice\n\nPlease pay.\n")
    recipe = Recipe(box, "A mail to one recipient", invoice=1, message=message)
    assert "safe to run again" in recipe.run(to="nobody@example.invalid").expect(65).stderr
    for _ in range(2):
        recipe.run(to="customer@example.invalid").expect(0)
    assert smtp.bodies == ["Please pay."]


def assert_refusal_is_retried_and_doubt_is_not(web, recipe, other, refused, made, unsure):
    """`other` names a second action. The last three are bodies, which all come with a 200."""
    web.script += [Reply(200, body=refused), Reply(200, body=made, commits=True)]
    assert [recipe.run().expect(0).raw for _ in range(2)] == [made, made]
    web.script.append(Reply(200, body=unsure, commits=True))
    recipe.run(**other).expect(120)
    recipe.run(**other).expect(122)
    assert (len(web.requests), len(web.effects)) == (3, 2)


def test_a_slack_message(box):
    need("curl")
    with Web() as web:
        given = {"slack": web.url, "token": "dummy", "channel": "C1", "text": AWKWARD}
        assert_refusal_is_retried_and_doubt_is_not(
            web,
            Recipe(box, "A Slack message", version=1, **given),
            {"version": 2},
            refused=b'{"ok":false,"error":"not_in_channel"}',
            made=b'{"ok":true,"ts":"1.2"}',
            unsure=b'{"ok":false,"error":"internal_error"}',
        )
        assert parse_qs(web.effects[0].decode())["text"] == [AWKWARD]


def test_a_graphql_mutation(box):
    need("curl")
    with Web() as web:
        assert_refusal_is_retried_and_doubt_is_not(
            web,
            Recipe(box, "A GraphQL mutation", order=1, url=web.url, body='{"query": "mutation"}'),
            {"order": 2},
            refused=b'{"errors":[{"extensions":{"code":"THROTTLED"}}]}',
            made=b'{"data":{"createOrder":{"order":{"id":"7"}}},"errors":[{"message":"slow"}]}',
            unsure=b'{"data":null,"errors":[{"extensions":{"code":"INTERNAL_SERVER_ERROR"}}]}',
        )


def test_an_append(box):
    file = box.work / "change log"
    recipe = Recipe(box, "An append", file=file, line=f"- {AWKWARD}")
    recipe.run().expect(0)
    recipe.run().expect(0)
    recipe.run_without_ledger().expect(0)
    recipe.run(line="-").expect(0)
    assert file.read_text() == f"- {AWKWARD}\n-\n"
    file.write_text("- fix a typo")
    recipe.run(line="- fix").expect(0)
    assert file.read_text() == "- fix a typo\n- fix\n"


def test_an_exact_file(box):
    need("cmp")
    source, target, gate = box.work / "the source", box.work / "the target", box.gate()
    source.write_text("first half, second half")
    recipe = Recipe(box, "An exact file", source=source, target=target)
    cut_short = box.script("cp", f'printf "first half" > "$2"; {gate.shell}')
    recipe.crash_at(gate)
    cut_short.unlink()
    recipe.run().expect(0)
    assert target.read_text() == "first half, second half"
    os.utime(target, (0, 0))
    recipe.run_without_ledger().expect(0)
    assert target.stat().st_mtime == 0
    target.unlink()  # as the other system would
    recipe.run().expect(0)
    assert not target.exists()
    source.write_text("new")
    recipe.run().expect(0)
    assert target.read_text() == "new"
    recipe.run_without_ledger(target=box.home).expect(121)  # cmp cannot read a directory


@pytest.mark.parametrize("heading", ["An append", "An exact file"])
def test_a_relative_path_is_another_file_in_another_directory(box, heading):
    (source := box.work / "source").write_text("x\n")
    recipe = Recipe(box, heading, file="out", line="x", source=source, target="out")
    for directory in box.work / "one", box.work / "two":
        directory.mkdir()
        box.call("sh", "-c", recipe.text, env=recipe.variables, cwd=directory).expect(0)
        assert (directory / "out").read_text() == "x\n"


def test_a_nightly_dump(box):
    (dumps := box.work / "dumps").mkdir()
    noon = f"ZONE{time.gmtime().tm_hour - 12:+}"  # a zone in which no day ends during the test
    recipe = Recipe(box, "A nightly dump", dumps=dumps, url="unused", TZ=noon)
    box.script("pg_dump", "echo half; exit 1")
    recipe.run().expect(1)
    assert list(dumps.glob("*.sql")) == []
    box.script("pg_dump", f"echo whole; echo dumped >> '{box.target}'")
    recipe.run().expect(0)
    recipe.run_without_ledger().expect(0)
    assert [path.read_text() for path in dumps.iterdir()] == ["whole\n"]
    assert box.effects() == 1


def test_an_alert_from_cron(box):
    (line,) = RECIPES["An alert from cron"]
    (box.home / ".local/bin").mkdir(parents=True)
    (box.home / ".local/bin/idemrun").symlink_to(IDEMRUN)
    env = {"TZ": f"ZONE{time.gmtime().tm_hour - 12:+}"}  # noon, when today's report is expected

    def mail():
        return box.call("sh", "-c", line.split(maxsplit=5)[5], env=env).expect(0)[1]

    def run(*words):
        return box.call(IDEMRUN, "--ledger", box.home / "ledger", *words, env=env)

    run("--key", "other", "--", "true").expect(0)
    assert b"missing" in mail()
    run("--key", "report", "--per", "day", "--", "true").expect(0)
    assert mail() == b""
    run("--key", "deploy", "--", "false").expect(1)
    assert b"in doubt" in mail()


def test_a_daily_cron_line(box):
    (line,) = RECIPES["A daily cron line"]
    command, _, stdin = line.split(maxsplit=5)[5].partition("%")  # as crontab(5) has it
    for directory in (".local/bin", "bin"):
        (box.home / directory).mkdir(parents=True)
    (box.home / ".local/bin/idemrun").symlink_to(IDEMRUN)
    (box.home / "bin/send-report").symlink_to(box.script("report", f"echo sent >> '{box.target}'"))

    def cron(hours_east):
        given = {"HOME": box.home, "LOGNAME": "robot", "PATH": "/usr/bin:/bin", "SHELL": "/bin/sh"}
        env = dict.fromkeys(box.env) | given | {"TZ": f"ZONE{-hours_east:+}"}
        return box.call("/bin/sh", "-c", command, env=env, cwd=box.home, input=stdin)

    noon = 12 - time.gmtime().tm_hour  # a zone in which no day ends during the test
    assert [cron(noon) for _ in range(3)] == [(0, b"", "")] * 3
    assert box.effects() == 1
    cron(noon - 24 if noon > 0 else noon + 24).expect(0)
    assert box.effects() == 2


def cut_off_far_work(box, recipe):
    """Kill everything on this side while the work goes on. Returns its gate and its log."""
    home, gate = far_host(box), box.gate()
    work = f'#!/bin/sh\necho began >> log; {gate.shell}; touch "index-$1"\n'
    (home / "reindex").write_text(work)
    (home / "reindex").chmod(0o755)
    recipe.crash_at(gate)
    return gate, home / "log"


@pytest.mark.thorough
def test_work_on_another_host(box):
    recipe = Recipe(box, "Work on another host", host="far", day="7")
    gate, log = cut_off_far_work(box, recipe)
    again = recipe.start()
    again.hear("waiting")
    gate.open()
    assert "already done" in again.finish().expect(0).stderr
    assert log.read_text() == "began\n"


@pytest.mark.thorough
def test_work_on_a_host_without_idemrun(box):
    need("flock")
    recipe = Recipe(box, "Work on a host without idemrun", host="far", day="7")
    gate, log = cut_off_far_work(box, recipe)
    again = recipe.start()
    again.hear("in doubt; deciding again")
    gate.open()
    assert "the check found" in again.finish().expect(0).stderr
    assert log.read_text() == "began\n"

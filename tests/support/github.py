"""As much of GitHub as the real gh needs, on a Unix socket.

It refuses no duplicate, not even those that GitHub would, so every repeated effect shows.
"""

import json
import shutil
import socketserver
import subprocess
import tempfile
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qs, urlsplit

from support import graph
from support.git import git, make_checkout
from support.programs import need

HOST = "github.localhost"
ME = "me"
REPO = "acme/site"


class Missing(Exception):
    pass


def now():
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


@dataclass
class Thread:
    """An issue, or with a `head`, a pull request."""

    repo: str
    number: int
    title: str
    body: str = ""
    head: str | None = None
    state: str = "OPEN"
    author: str = ME
    fork: str | None = None  # the owner of the head, if that is in another repository
    comments: list = field(default_factory=list)  # of (author, body)
    base: str = "main"
    commit: str | None = None  # of the head
    created: str = "2020-01-01T00:00:00Z"
    reviews: list = field(default_factory=list)  # as GraphQL gives them

    @property
    def url(self):
        return f"http://{HOST}/{self.repo}/{'pull' if self.head else 'issues'}/{self.number}"

    @property
    def bodies(self):
        return [body for _, body in self.comments]


class GitHub:
    def __init__(self, box):
        need("gh")
        self.threads, self.releases = [], []
        self._origin = box.root / "origin.git"
        self.down = False  # hang up on every request
        self.refusal = None  # or answer each with this status, text and headers
        # Tests replace these. Each gets "pull", "issue", "comment", "review" or "release".
        self.before = self.after = lambda kind: None
        self.on_query = lambda query, variables: None
        self._directory = tempfile.mkdtemp(dir="/tmp")  # a socket's path must be short
        self._server = socketserver.ThreadingUnixStreamServer(f"{self._directory}/s", _Handler)
        self._server.github, self._server.daemon_threads = self, True
        self._server.handle_error = lambda *_: None  # clients get killed
        config = box.root / "gh"
        config.mkdir()
        (config / "config.yml").write_text(f'version: "1"\nhttp_unix_socket: {self._directory}/s\n')
        box.env |= {
            "GH_CONFIG_DIR": str(config),
            "GH_HOST": HOST,
            "GH_TOKEN": "dummy",
            "GH_TELEMETRY": "false",
            "GH_NO_UPDATE_NOTIFIER": "1",
            "GH_PROMPT_DISABLED": "1",
        }

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
        shutil.rmtree(self._directory)

    def add(self, title, repo=REPO, **fields):
        self.threads.append(Thread(repo, len(self.threads) + 1, title, **fields))
        return self.threads[-1]

    @property
    def pulls(self):
        return [thread for thread in self.threads if thread.head]

    def _effect(self, kind, make):
        self.before(kind)
        made = make()
        self.after(kind)
        return made

    def root(self):
        return {
            "viewer": {"login": ME},
            "repository": lambda owner, name: self._repository(f"{owner}/{name}"),
            "resource": lambda url: self._resource(*urlsplit(url).path.strip("/").split("/")),
            "node": lambda id: self._thread(self.threads[int(id) - 1]),
            "createPullRequest": lambda input: {"pullRequest": self._open("pull", input)},
            "createIssue": lambda input: {"issue": self._open("issue", input)},
            "addComment": lambda input: {"commentEdge": {"node": self._say(input)}},
            "addPullRequestReview": self._review,
        }

    def _resource(self, owner, name, _kind=None, number=None):
        repository = self._repository(f"{owner}/{name}")
        return repository["pullRequest"](int(number)) if number else repository

    def _commit(self, branch):
        asked = ["git", f"--git-dir={self._origin}", "rev-parse", "-q", "--verify", branch]
        return subprocess.run(asked, capture_output=True, text=True).stdout.strip() or None

    def _review(self, input):
        thread = self.threads[int(input["pullRequestId"]) - 1]
        states = {"APPROVE": "APPROVED", "COMMENT": "COMMENTED"}
        review = {
            "url": f"{thread.url}#pullrequestreview-{len(thread.reviews) + 1}",
            "state": states.get(input["event"], "CHANGES_REQUESTED"),
            "body": input.get("body", ""),
            "submittedAt": now(),
            "viewerDidAuthor": True,
            "commit": {"oid": thread.commit},
        }
        self._effect("review", lambda: thread.reviews.append(review))
        return {}

    def _open(self, kind, given):
        fork, _, head = given.get("headRefName", "").rpartition(":")
        fields = {"body": given.get("body", ""), "head": head or None, "created": now()}
        fields["commit"] = self._commit(head) if head else None
        fields["fork"] = fork if fork not in ("", given["repositoryId"].split("/")[0]) else None
        title, repo = given["title"], given["repositoryId"]
        return self._thread(self._effect(kind, lambda: self.add(title, repo, **fields)))

    def _say(self, given):
        thread = self.threads[int(given["subjectId"]) - 1]
        self._effect("comment", lambda: thread.comments.append((ME, given["body"])))
        return self._comments(thread)[-1]

    def _repository(self, repo):
        repo = repo.lower()
        owner, name = repo.split("/")
        newest_first = [thread for thread in reversed(self.threads) if thread.repo == repo]

        def listing(pulls):
            def listed(states=None, headRefName=None, baseRefName=None, **paging):
                wanted = [
                    self._thread(thread)
                    for thread in newest_first
                    if bool(thread.head) == pulls
                    and (not states or thread.state in states)
                    and headRefName in (None, thread.head)
                    and baseRefName in (None, thread.base)
                ]
                return graph.page(wanted, **paging)

            return listed

        def numbered(number):
            for thread in newest_first:
                if thread.number == number:
                    return self._thread(thread)
            raise Missing(f"Could not resolve to an issue or pull request numbered {number}.")

        return {
            "__typename": "Repository",
            "id": repo,
            "name": name,
            "owner": {"login": owner},
            "url": f"http://{HOST}/{repo}",
            "hasIssuesEnabled": True,
            "viewerPermission": "WRITE",
            "defaultBranchRef": {"name": "main"},
            "pullRequests": listing(pulls=True),
            "issues": listing(pulls=False),
            "pullRequest": numbered,
            "issueOrPullRequest": numbered,
        }

    def _thread(self, thread):
        return {
            "__typename": "PullRequest" if thread.head else "Issue",
            **{name: getattr(thread, name) for name in ("number", "title", "body", "state", "url")},
            "id": str(thread.number),
            "headRefName": thread.head,
            "headRefOid": thread.commit,
            "createdAt": thread.created,
            "reviews": lambda **paging: graph.page(thread.reviews, **paging),
            "baseRefName": thread.base,
            "isCrossRepository": bool(thread.fork),
            "headRepositoryOwner": {"login": thread.fork or thread.repo.split("/")[0]},
            "viewerDidAuthor": thread.author == ME,
            "comments": lambda **paging: graph.page(self._comments(thread), **paging),
        }

    def _comments(self, thread):
        return [
            {
                "author": {"login": author},
                "body": body,
                "viewerDidAuthor": author == ME,
                "url": f"{thread.url}#issuecomment-{number}",
            }
            for number, (author, body) in enumerate(thread.comments, 1)
        ]

    def release(self, tag, repo=REPO, draft=False):
        url = f"http://{HOST}/{repo}/releases/tag/{tag}"
        self.releases.append({"repo": repo, "tag_name": tag, "draft": draft, "html_url": url})
        return self.releases[-1]

    def rest(self, path, query, given):
        """The reply, and the query of the next page if there is one."""
        match path.strip("/").split("/"):
            case ["repos", _, _, "issues", number, "comments"] if given:
                return self._say({"subjectId": number, **given}), None
            case ["repos", owner, name, "releases"] if given:
                made = (given["tag_name"], f"{owner}/{name}", given["draft"])
                return self._effect("release", lambda: self.release(*made)), None
            case ["repos", owner, name, "releases"]:
                items = [one for one in self.releases[::-1] if one["repo"] == f"{owner}/{name}"]
            case _:
                raise Missing("Not Found")
        number = int(query.get("page", ["1"])[0])
        following = f"page={number + 1}" if len(items) > number * 100 else None
        return items[(number - 1) * 100 : number * 100], following


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        github, url = self.server.github, urlsplit(self.path)
        given = json.loads(self._body() or "{}")
        if github.down:
            return
        if github.refusal:
            return self._refuse(*((200, "Sign in", {}) if url.path == "/login" else github.refusal))
        status, following = 200, None
        try:
            if url.path == "/graphql":
                asked = given["query"], given.get("variables") or {}
                github.on_query(*asked)
                value = {"data": graph.answer(github.root(), *asked)}
            else:
                value, following = github.rest(url.path, parse_qs(url.query), given)
        except Missing as error:
            status = 200 if url.path == "/graphql" else 404
            value = {"errors": [{"type": "NOT_FOUND", "message": str(error)}]}
        data = json.dumps(value, ensure_ascii=False).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json; charset=utf-8")
        self.send_header("Content-Length", str(len(data)))
        if following:
            self.send_header("Link", f'<http://api.{HOST}{url.path}?{following}>; rel="next"')
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST

    def _body(self):
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        while self.headers["Transfer-Encoding"]:
            size = int(self.rfile.readline(), 16)
            body += self.rfile.read(size + 2)[:size]
            if not size:
                break
        return body

    def _refuse(self, status, text, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


def make_clone(box, branch="fix-login"):
    """A checkout on a new branch, which gh takes for a clone of REPO. Returns where it pushes."""
    origin = make_checkout(box)
    git(box, "remote", "set-url", "origin", f"http://{HOST}/{REPO}.git")
    git(box, "remote", "set-url", "--push", "origin", origin)
    git(box, "switch", "-q", "-c", branch)
    git(box, "commit", "-q", "--allow-empty", "-m", "Fix the login")
    return origin

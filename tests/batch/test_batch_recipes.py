"""The examples and recipes of idemrun-batch(7), taken from the page."""

import json
import random
import threading
from collections import Counter
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest

from support.gate import PATIENCE
from support.git import git, make_checkout
from support.pages import examples
from support.programs import need
from support.sheets import report, save
from support.transcript import replay
from support.web import DROP, Reply, Web

RECIPES = examples("idemrun-batch.7")


def start(box, title, **variables):
    line = RECIPES[title][-1].replace("idemrun batch", "idemrun batch --settle 0.2")
    with open(box.root / "log", "a") as log:  # more than a pipe holds
        return box.spawn("sh", "-c", line, env=variables, stdout=log, stderr=log)


def finish(box, process, status):
    assert process.wait(1200) == status, (box.root / "log").read_text()[-3000:]


def test_the_examples(box):
    text = (Path(__file__).parents[2] / "man/idemrun-batch.7.md").read_text()
    assert replay(box, text) == text.count("\n$ ") > 0


class Bank(Web):
    """It has no idempotency keys: every request that it accepts is a payment."""

    def __init__(self, fates):
        super().__init__()
        self.fates, self.paid, self.posts = fates, [], 0
        self.hold_at, self.holding, self.killed = None, threading.Event(), threading.Event()

    def answer(self, request):
        if request.method == "GET":
            (to,) = parse_qs(urlsplit(request.path).query)["to"]
            return self._json(200, [each for each in self.paid if each["to"] == to])
        order, self.posts = json.loads(request.body), self.posts + 1
        if self.hold_at and self.posts >= self.hold_at[0] and order["to"] not in self.fates:
            if self.hold_at[1]:
                self._pay(order)
            self.holding.set()
            self.killed.wait(PATIENCE)
            return Reply(DROP)
        fate = self.fates.get(order["to"])
        if fate in ("reject", "break"):
            return self._json(422 if fate == "reject" else 500, {"error": "no such account"})
        if self.fates.pop(order["to"], None) == "limit":
            return Reply(429, {"Retry-After": 0})
        payment = self._pay(order)
        return {"commit": Reply(502), "drop": Reply(DROP)}.get(fate) or self._json(201, payment)

    def _pay(self, order):
        self.paid.append({"id": f"p{len(self.paid)}", **order})
        return self.paid[-1]

    def _json(self, status, value):
        return Reply(status, body=json.dumps(value).encode())


@pytest.mark.long
@pytest.mark.thorough
@pytest.mark.timeout(1800)
def test_a_payout(box, scale):
    need("curl")
    chance, count = random.Random(1), scale(24, full=2000)
    rows = {f"p{n}+x@example.org": [f"O'Zoë $({n})", f"{n},50"] for n in range(count)}
    troubles = ["reject", "limit", "commit", "drop"] * scale(1, full=10) + scale([], ["break"])
    fates = dict(zip(chance.sample(list(rows), len(troubles)), troubles, strict=True))
    bad = {to for to, fate in fates.items() if fate in ("reject", "break")}

    def save_shuffled():
        lines = [";".join((to, *cells)) for to, cells in rows.items()]
        chance.shuffle(lines)
        save(box, "pay.csv", "\r\n".join(["\ufeffDecember;;", "Email;Name;Amount", *lines]))

    with Bank(fates) as bank:
        for committed in (True, False, True):
            save_shuffled()
            bank.hold_at, bank.killed = (bank.posts + count // 5, committed), threading.Event()
            process = start(box, "A payout", url=bank.url)
            while not bank.holding.wait(0.05):
                assert process.poll() is None, (box.root / "log").read_text()[-3000:]
            process.crash()
            bank.holding.clear()
            bank.killed.set()
            for to in (bank.paid[0]["to"], bank.paid[-1]["to"]):  # the last may be in doubt
                rows[to][0] += " mended"
        bank.hold_at = None
        save_shuffled()
        finish(box, start(box, "A payout", url=bank.url), 22)
    assert Counter(each["to"] for each in bank.paid) == Counter(rows.keys() - bad)
    assert all(each["sum"] == rows[each["to"]][1] for each in bank.paid)
    assert bank.fates.keys() == bad
    ids, lines = {each["to"]: each["id"] for each in bank.paid}, report(box)
    assert {row["Email"]: row["idemrun_id"] for row in lines} == ids | dict.fromkeys(bad, "")
    unpaid = {(row["idemrun_status"], row["idemrun_exit"]) for row in lines if row["Email"] in bad}
    assert (len(lines), unpaid) == (count, {("failed", "22")})
    assert box.run("status", "--json").expect(0).json["totals"]["in_doubt"] == 0


def program(box, name, text):
    save(box, name, f"#!/bin/sh\n{text}\n")
    (box.work / name).chmod(0o755)


def test_a_release(box):
    origin, gate = make_checkout(box), box.gate()
    save(box, "release.yaml", RECIPES["A release"][0])
    note = f'echo "${{0#./}} $*" >> "$TARGET"; [ "$0" != "./$STOP" ] || {gate.shell}'
    program(box, "build", note)
    program(box, "upload", f'{note}; echo "at/$1"')
    program(box, "find-upload", 'if grep -qxF "upload $1" "$TARGET"; then echo "at/$1"; fi')
    program(box, "announce", note)
    for version, stop in (("1.1", "upload"), ("1.2", "build"), ("1.2", "announce")):
        process = start(box, "A release", version=version, STOP=stop)
        gate.wait()
        process.crash()
        if stop == "upload":
            finish(box, start(box, "A release", version=version), 0)
    (line,) = RECIPES["A release"][1:]
    box.sh(box.sh(line, env={"version": "1.2"}).expect(122).pastes[0]).expect(0)
    for version in ("1.2", "1.1"):
        box.sh(line, env={"version": version}).expect(0)
    assert git(box, "-C", origin, "tag").split() == ["v1.1", "v1.2"]
    assert [line for line in box.lines() if not line.startswith("build")] == [
        *("upload app-1.1.tar", "announce stable Get at/app-1.1.tar"),
        *("upload app-1.2.tar", "announce stable Get at/app-1.2.tar"),
    ]
    assert (box.lines().count("build 1.1"), box.lines().count("build 1.2")) == (3, 4)
    git(box, "push", "-q", "origin", "HEAD:refs/tags/v1.3")
    git(box, "commit", "-q", "--allow-empty", "-m", "Later")
    assert "stopped at tag-1.3" in box.sh(line, env={"version": "1.3"}).expect(1).stderr
    assert box.lines()[-1] == "build 1.3"


def test_migrations(box):
    def run(stage):
        return box.sh(RECIPES["Migrations"][0], env={"stage": stage})

    (box.work / "migrations").mkdir()
    program(box, "migrate", 'echo "$1 $(cat "$2")" >> "$TARGET"')
    save(box, "migrations/002 add.sql", "two")
    save(box, "migrations/001.sql", "one")
    run("test").expect(0)
    save(box, "migrations/003.sql", "three")
    for stage in ("test", "live", "live"):
        run(stage).expect(0)
    save(box, "migrations/002 add.sql", "two -- a comment")
    save(box, "migrations/004.sql", "four")
    assert "input (migrations/002 add.sql) has changed" in run("live").expect(125).stderr
    assert box.lines() == [f"{at} {n}" for at in ("test", "live") for n in ("one", "two", "three")]
    lenient = RECIPES["Migrations"][0].replace(" --strict", "")
    assert "warning" in box.sh(lenient, env={"stage": "live"}).expect(0).stderr
    assert box.lines()[6:] == ["live four"]


def test_key_with_input_on_a_single_run(box):
    line = ("--key", "k", "--input", "-", "--strict", "--", "sh", "-c", 'cat >> "$TARGET"')
    for text, status in (("one", 0), ("one", 0), ("two", 125)):
        box.run(*line, input=text).expect(status)
    assert box.lines() == ["one"]


def test_a_release_does_not_ship_another_commit_than_it_tagged(box):
    make_checkout(box)
    save(box, "release.yaml", RECIPES["A release"][0])
    for name in ("build", "find-upload", "announce"):
        program(box, name, ":")
    program(box, "upload", 'test -z "$DOWN" && echo shipped | tee -a "$TARGET"')
    line = RECIPES["A release"][1].replace("idemrun batch", "idemrun batch --settle 0")
    box.sh(line, env={"version": "1", "DOWN": "yes"}).expect(1)
    git(box, "commit", "-q", "--allow-empty", "-m", "A fix")
    assert "stopped at tag-1" in box.sh(line, env={"version": "1"}).expect(125).stderr
    assert box.effects() == 0

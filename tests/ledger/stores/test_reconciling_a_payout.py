"""One story: a payout with lost replies and kills, an old backup, and a target that loses two."""

import threading
from collections import Counter
from urllib.parse import unquote

import pytest

from support.gate import PATIENCE
from support.ledgers import Postgres, on
from support.sheets import report, save

NAMES = [f"p{number:03}@example.org" for number in range(200)]
CHECK = 'curl -fsSG "$url" --data-urlencode "to=$IDEMRUN_ROW_EMAIL"'


class Bank:
    """`fates` says what befalls the first request for a name."""

    def __init__(self, api, fates):
        self.paid, self.requests, self.fates = [], 0, fates
        self.waiting, self.killed = threading.Semaphore(0), threading.Semaphore(0)
        api.on_post, api.on_get = self._pay, self._list

    def _pay(self, name, _):
        self.requests += 1
        fate = self.fates.pop(name, "")
        payment = {"id": f"pay-{self.requests}", "to": name}
        if fate != "killed before":
            self.paid.append(payment)
        if fate.startswith("killed"):
            self.waiting.release()
            self.killed.acquire(timeout=PATIENCE)
        if fate:
            raise ConnectionAbortedError  # the connection closes with no reply
        return 201, payment

    def _list(self, path):
        return 200, [each for each in self.paid if each["to"] == unquote(path.partition("=")[2])]

    def ids(self):
        return {each["to"]: each["id"] for each in self.paid}


def restore(ledger, backup):
    if isinstance(ledger, Postgres):
        ledger.sql("DELETE FROM idemrun.records")
    else:
        ledger.box.ledger.rename(ledger.box.root / "lost")
    ledger.plant(backup)


@pytest.mark.long
@on("local", "direct")
def test_one_reconcile_says_who_was_paid_and_one_run_finishes_the_job(box, ledger, api):
    fates = {10: "lost", 30: "killed after", 60: "killed after", 100: "lost", 150: "killed before"}
    bank = Bank(api, {NAMES[at]: fate for at, fate in fates.items()})
    box.env |= {"url": api.url, "PGPASSWORD": (*ledger.secrets, "")[0]}
    save(box, "pay.csv", "email,amount\n" + "".join(f"{name},60\n" for name in NAMES))
    line = (
        *("batch", "-q", "--no-replay", "--rows", "pay.csv", "--key", "2030-12-{email}"),
        *("--report", "out.csv", "--http", "--keep-going", "--settle", "0", "--lease", "1s"),
        *("--check", CHECK, "--any-output", "--id-json", "id || [0].id"),
    )
    send = ("--", "curl", "-sS", api.url, "--data-raw", "{email}")

    def run_until_killed():
        process = box.start(*line, *send)
        assert bank.waiting.acquire(timeout=4 * PATIENCE)
        process.crash()
        bank.killed.release()

    run_until_killed()
    run_until_killed()
    backup = ledger.files()  # rows 0 to 59 are done in it, and row 60 is in doubt
    run_until_killed()
    assert {row["idemrun_status"] for row in report(box)} == {"unknown"}

    restore(ledger, backup)
    ids, lost = bank.ids(), (NAMES[7], NAMES[42])
    bank.paid = [each for each in bank.paid if each["to"] not in lost]
    requests = bank.requests
    found = box.run(*line, "--reconcile", *send).expect(122)

    assert bank.requests == requests == 151
    expected = ["skipped"] * 60 + ["already_existed"] * 90 + ["not_run"] * 50
    expected[7] = expected[42] = "missing"
    assert [(row["idemrun_status"], row["idemrun_id"]) for row in report(box)] == [
        (status, ids.get(name, "")) for name, status in zip(NAMES, expected, strict=True)
    ]

    assert len(found.pastes) == 2
    for paste in found.pastes:
        box.sh(paste).expect(0)
    box.run(*line, *send).expect(0)
    assert Counter(each["to"] for each in bank.paid) == Counter(NAMES)
    assert {row["email"]: row["idemrun_id"] for row in report(box)} == bank.ids()
    box.run("status").expect(0)

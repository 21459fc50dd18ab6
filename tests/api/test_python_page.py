"""The examples of idemrun-python(7), and what it says about types."""

import re
import sys
from pathlib import Path

import pytest

from support.frameworks import ROOT, frameworks_python
from support.pages import examples
from support.stores import make_ledger, postgres  # noqa: F401
from support.transcript import replay

PAGE = (Path(__file__).parents[2] / "man/idemrun-python.7.md").read_text()


def test_the_examples(box):
    assert replay(box, PAGE) == 4


BILLING_THAT_LOSES_A_REPLY = """
import os
from dataclasses import dataclass
from pathlib import Path

@dataclass
class Invoice:
    number: int

def send(number):
    with open(os.environ["TARGET"], "a") as file:
        print(number, file=file)
    raise TimeoutError

def invoices():
    target = Path(os.environ["TARGET"])
    numbers = target.read_text().split() if target.exists() else []
    return [Invoice(int(number)) for number in numbers]
"""


def test_the_first_example_with_its_check(box):
    blocks = examples("idemrun-python.7")
    (function,), (check,) = blocks["CALL A FUNCTION ONCE"], blocks["CHECKS"]
    (box.work / "billing.py").write_text(BILLING_THAT_LOSES_A_REPLY)
    program = f"import billing\n{check}\n{function}\nprint(send_invoice(12).number)"
    assert box.call(sys.executable, "-c", program).stderr.endswith("TimeoutError\n")
    assert box.call(sys.executable, "-c", program).expect(0).stdout == "12\n"
    assert box.lines() == ["12"]


TYPED = """
from dataclasses import dataclass
from typing import assert_type
import idemrun

ledger = idemrun.Ledger()

@dataclass
class Receipt:
    number: int

@ledger.once(key="pay-{order}")
def pay(order: int, *, note: str = "") -> Receipt:
    return Receipt(order)

@ledger.tool(task=lambda job, **_: job, ignore=["job"], once=True, on_stop=LookupError)
async def refund(job: str) -> list[Receipt]:
    return []

class Shop:
    @ledger.once(task="t", step="buy", ignore=["self"], serial=True, wait="1m")
    def buy(self, sku: str) -> Receipt | None:
        return None

async def main() -> None:
    assert_type(pay(1, note="a"), Receipt)
    assert_type(await refund("j"), list[Receipt])
    assert_type(Shop().buy("a"), Receipt | None)
    assert_type(ledger.run("k", lambda: pay(1)), Receipt)
    assert_type(await ledger.arun("k", lambda: refund("j")), list[Receipt])
    pay("1")  # arg-type
    pay(1).nmber  # attr-defined
    refund("j")  # unused-coroutine
    Shop().buy()  # call-arg
    ledger.tool(setle=1)  # call-arg
"""


@pytest.mark.thorough
def test_mypy_sees_the_types_of_a_decorated_function(box):
    (box.work / "typed.py").write_text(TYPED)
    mypy = frameworks_python(box), "-m", "mypy", "--strict", "--follow-imports=silent", "typed.py"
    said = box.call(*mypy, env={"MYPYPATH": ROOT, "PYTHONPATH": None}).expect(1).stdout
    lines = enumerate(TYPED.splitlines(), 1)
    expected = [(str(number), line.split("# ")[1]) for number, line in lines if "# " in line]
    assert re.findall(r"(?m)^.*:(\d+): error: .*\[(.*)\]$", said) == expected, said


CELERY_CONFIG = """
broker_url, result_backend = "filesystem://", "file://results"
folders = ("data_folder_in", "data_folder_out", "control_folder")
broker_transport_options = {"polling_interval": 0.1, **dict.fromkeys(folders, "queue")}
task_annotations = {"*": {"default_retry_delay": 0}}
worker_lost_wait, worker_enable_remote_control = 0.1, False
"""
BILLING = """
import os, signal
from pathlib import Path

target = Path(os.environ["TARGET"])

def fail_once(point):
    if (plan := Path(point)).exists():
        how = plan.read_text()
        plan.unlink()
        if how == "killed":
            os.kill(os.getpid(), signal.SIGKILL)
        raise TimeoutError

def create_charge(order, cents):
    fail_once(f"before-{order}")
    with target.open("a") as file:
        print(order, cents, file=file)
    fail_once(f"after-{order}")
    return f"charge-{order}"

def find_charge(order, cents):
    return f"charge-{order}" if f"{order} {cents}" in target.read_text().splitlines() else None
"""
CLIENT = """
from tasks import charge_order
sent = [charge_order.delay(order, 500) for order in (1, 2, 3, 4, 5, 5)]
print(*(each.get(timeout=200, interval=0.1) for each in sent))
"""


@pytest.mark.thorough
def test_celery_charges_once_through_kills_and_retries(box, make_ledger):  # noqa: F811
    python, ledger = frameworks_python(box), make_ledger("direct").use()
    files = {
        "tasks.py": re.search(r"(?s)# tasks.py\n.*?(?=```)", PAGE)[0],
        "celeryconfig.py": CELERY_CONFIG,
        "billing.py": BILLING,
        **dict.fromkeys(["before-1", "after-2"], "killed"),
        **dict.fromkeys(["before-3", "after-4"], "timed out"),
    }
    for name, text in files.items():
        (box.work / name).write_text(text)
    for name in ("queue", "results"):
        (box.work / name).mkdir()
    alone = ("--without-gossip", "--without-mingle", "--without-heartbeat", "--logfile", "log")
    box.spawn(python, "-m", "celery", "-A", "tasks", "worker", "--concurrency", 2, *alone)
    charges = box.call(python, "-c", CLIENT).expect(0).stdout.split()
    assert charges == [f"charge-{order}" for order in (1, 2, 3, 4, 5, 5)]
    assert sorted(box.lines()) == [f"{order} 500" for order in range(1, 6)]
    endings = [ledger.record(f"charge-{order}")["history"][1]["what"] for order in range(1, 5)]
    assert endings == ["found dead"] * 2 + ["raised TimeoutError"] * 2

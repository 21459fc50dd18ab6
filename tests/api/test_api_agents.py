"""Python programs that are killed, cancelled and raced. Effects are counted on a server."""

import sys

import pytest

from support.programs import need

PRELUDE = """
import asyncio, json, os, signal, sys, threading, urllib.request
import idemrun

ledger, url = idemrun.Ledger(), sys.argv[1]

def post(text):
    with urllib.request.urlopen(url, text.encode()) as reply:
        made = json.load(reply)
    if os.environ.get("DIE_AFTER") == text:
        os.kill(os.getpid(), signal.SIGKILL)
    return made

def find(text):
    with urllib.request.urlopen(url) as reply:
        return next((item for item in json.load(reply) if item["body"] == text), None)

check = None if os.environ.get("NO_CHECK") else find
once = ledger.once(task="t", step="post", check=check, keep=lambda item: item["id"], wait="5m")
"""
AGENTS = {
    "sync": "send = once(post)\nprint([send(text) for text in 'abc'])",
    "asyncio": """
@once
async def send(text):
    return await asyncio.to_thread(post, text)
async def main():
    print([await send(text) for text in 'abc'])
asyncio.run(main())
""",
}


def line(api, program):
    return sys.executable, "-c", PRELUDE + program, api.url


@pytest.mark.parametrize("kind", AGENTS)
def test_killed_in_the_window_and_restarted_from_the_top(box, api, kind):
    agent = line(api, AGENTS[kind])
    box.call(*agent, env={"DIE_AFTER": "b"}).expect(-9)
    assert "idemrun.api.errors.InDoubt" in box.call(*agent, env={"NO_CHECK": "1"}).stderr
    assert api.bodies == ["a", "b"]
    assert box.call(*agent).expect(0).stdout == "[1, 2, 3]\n"
    assert api.bodies == ["a", "b", "c"]


RACES = {
    "threads": """
start, send, ids = threading.Barrier(32), once(post), []
race = lambda: (start.wait(), ids.append(send("a")))
threads = [threading.Thread(target=race) for _ in range(32)]
[thread.start() for thread in threads], [thread.join() for thread in threads]
print(ids)
""",
    "tasks": """
@once
async def send(text):
    return await asyncio.to_thread(post, text)
async def main():
    print(await asyncio.gather(*(send("a") for _ in range(32))))
asyncio.run(main())
""",
}


@pytest.mark.parametrize("kind", RACES)
@pytest.mark.parametrize("shared", [False, True])
def test_32_racers_in_one_process(box, api, kind, shared):
    if shared:
        box.call(need("git"), "init", "-q", "--bare", box.root / "ledger.git").expect(0)
        box.env["IDEMRUN_LEDGER"] = f"git+file://{box.root}/ledger.git"
    raced = box.call(*line(api, RACES[kind]), env={"NO_CHECK": "1"}).expect(0)
    assert (raced.stdout, raced.stderr, api.bodies) == (f"{[1] * 32}\n", "", ["a"])


def test_a_function_races_the_command_line(box, api):
    keys = [f"k{number}" for number in range(20)]
    start = box.gate()
    program = f"os.system({start.shell!r})\nfor key in {keys}:\n"
    program += "    ledger.run(key, lambda: post(key), wait='5m')"
    batch = 'idemrun batch --wait 5m --key {item} "$@" -- curl -fsS -d {item} ' + api.url
    racers = [
        box.spawn(*line(api, program)),
        box.spawn("sh", "-c", f"{start.shell}; exec {batch}", "-", *keys),
    ]
    for step in (start.wait, start.wait, start.open, start.open):
        step()
    for racer in racers:
        racer.finish().expect(0)
    assert api.bodies == keys


CANCELLED = """
async def main():
    posted = asyncio.Event()
    async def send():
        await asyncio.to_thread(post, "a")
        posted.set()
        await asyncio.Event().wait()
    task = asyncio.create_task(ledger.arun("k", send))
    waiter = asyncio.create_task(posted.wait())
    await asyncio.wait([task, waiter], return_when="FIRST_COMPLETED")
    task.cancel()
    print(repr((await asyncio.gather(task, return_exceptions=True))[0])[:9])
asyncio.run(main())
"""


def test_a_cancelled_task_leaves_doubt_that_resolve_settles(box, api):
    agent = line(api, CANCELLED)
    assert [box.call(*agent).expect(0).stdout for _ in range(2)] == ["Cancelled\n", "InDoubt('\n"]
    assert "raised CancelledError" in box.run("status").expect(122).stdout
    box.run("resolve", "k", "--done", "--id", "1").expect(0)
    assert (box.call(*agent).expect(0).stdout, api.bodies) == ("'1'\n", ["a"])


FORKS = """
def work():
    if os.fork() == 0:
        sys.exit()
    os.wait()
    os.system("idemrun -k k --check false --settle 0 -- true; echo $?")
    return post("a")
print(ledger.run("k", work))
"""
INTERRUPTED = """
async def check():
    os.kill(os.getpid(), signal.SIGINT)
    await asyncio.Event().wait()
asyncio.new_event_loop().run_until_complete(ledger.arun("k", lambda: post("a"), check=check))
"""


def test_a_forked_child_that_exits_leaves_the_attempt_alone(box, api):
    assert box.call(*line(api, FORKS)).expect(0).stdout == "121\n{'id': 1}\n"
    assert [event["what"] for event in box.record("k")["history"]] == ["started", "returned"]


def test_ctrl_c_in_a_check_ends_the_program_and_frees_the_key(box, api):
    assert "KeyboardInterrupt" in box.call(*line(api, INTERRUPTED)).stderr
    box.run("-k", "k", *box.effect()).expect(0)
    assert (api.bodies, box.effects()) == ([], 1)


MANY = """
import resource
resource.setrlimit(resource.RLIMIT_NOFILE, (FILES, FILES))
made = []
async def leaf(number):
    await asyncio.sleep(0.05)
    made.append(number)
    return number
def call(number):
    return ledger.arun(f"leaf-{number}", lambda: leaf(number))
async def main():
"""


def run_many(box, api, files, count, main):
    program = MANY.replace("FILES", str(files)) + main + "\nasyncio.run(main())\n"
    program += f"print(sorted(made) == list(range({count})))"
    assert box.call(*line(api, program)).expect(0).stdout == "True\n"
    assert [path for path in box.ledger.iterdir() if path.suffix != ".yaml"] == []


@pytest.mark.parametrize(
    ("files", "count"), [(64, 100), pytest.param(1024, 1500, marks=pytest.mark.thorough)]
)
def test_more_calls_than_open_files_take_turns(box, api, files, count):
    run_many(box, api, files, count, f"    await asyncio.gather(*map(call, range({count})))")


def test_calls_from_inside_calls_get_turns_though_their_parents_hold_them_all(box, api):
    main = """
    async def parent(number):
        await asyncio.gather(*map(call, range(number * 8, number * 8 + 8)))
    await asyncio.gather(*(ledger.arun(f"p{n}", lambda n=n: parent(n)) for n in range(10)))"""
    run_many(box, api, 64, 80, main)


def test_a_call_that_is_cancelled_while_it_waits_its_turn_leaves_nothing(box, api):
    main = """
    tasks = [asyncio.create_task(call(number)) for number in range(30)]
    await asyncio.sleep(0)
    [task.cancel() for task in tasks[20:]]
    await asyncio.wait(tasks)
    assert not any(ledger.show(f"leaf-{number}") for number in range(20, 30))"""
    run_many(box, api, 64, 20, main)


FORKING = """
import idemrun, os, signal, sys
def work():
    if (child := os.fork()) == 0:
        signal.alarm(60)
        sys.exit()
    return os.waitpid(child, 0)[1]
print(idemrun.Ledger().run("k", work))
"""


def test_a_child_that_is_forked_during_an_attempt_on_a_shared_ledger_can_exit(box):
    box.call(need("git"), "init", "--bare", "ledger.git").expect(0)
    env = {"IDEMRUN_LEDGER": f"git+file://{box.work}/ledger.git"}
    assert box.call(sys.executable, "-c", FORKING, env=env).expect(0).stdout == "0\n"

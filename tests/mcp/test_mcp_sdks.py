"""`idemrun mcp` between the official clients and a server on the official SDK."""

import json
import shlex
import socket
import sys
from pathlib import Path

import psutil
import pytest

from support import programs
from support.pages import examples
from support.sandbox import IDEMRUN, is_gone, until

pytestmark = [pytest.mark.long, pytest.mark.thorough]

SUPPORT = Path(__file__).parents[1] / "support"
SERVER = (sys.executable, SUPPORT / "mcp_server.py")
VERSIONS = ("legacy", "2026-07-28")
VICTIMS = ("client", "proxy", "recorder", "server")


def session(box, sdk, version, rounds, *pause, guarded=True):
    if sdk == "python":
        client = (sys.executable, SUPPORT / "mcp_client.py")
    else:  # node, with @modelcontextprotocol/client on its NODE_PATH: see .ci/run
        client = (programs.need("mcp-node"), SUPPORT / "mcp_client.cjs")
    proxy = (IDEMRUN, "mcp", "--task", version, "--ledger", box.ledger, "--tool", "p*", "--")
    server = (*SERVER, box.target, *pause)
    return box.spawn(*client, version, json.dumps(rounds), *proxy * guarded, *server)


def results(process):
    return [json.loads(line) for line in process.finish().expect(0).stdout.splitlines()]


def kill_between_effect_and_reply(box, sdk, version, victim):
    gate = box.gate()
    client = session(box, sdk, version, [[(f"post_{victim}", {"text": victim})]], gate.shell)
    pause = psutil.Process(gate.wait())
    chain = pause.parents()[:4]
    try:
        assert chain[-1].pid == client.pid
        dict(zip(VICTIMS, reversed(chain), strict=True))[victim].kill()
        gate.open()
        until(lambda: all(is_gone(process.pid) for process in (pause, *chain)))
    finally:  # the Python client gives its server a session, which the sandbox knows nothing of
        for process in (pause, *chain):
            if process.is_running():
                process.kill()


@pytest.mark.parametrize("sdk", ["python", "typescript"])
def test_each_post_is_made_once(box, sdk, scale):
    # In the suite the clients share the versions and the victims between them.
    own = slice(sdk == "python", None, 2)
    victims = scale(VICTIMS[own], full=VICTIMS)
    for version in scale(VERSIONS[own], full=VERSIONS):
        box.target.write_text("")
        for victim in victims:
            kill_between_effect_and_reply(box, sdk, version, victim)
        rounds = [
            [(f"post_{victim}", {"text": victim}) for victim in victims],
            [("post", {"text": "all"}), ("post", {"channel": "general", "text": "all"})] * 4,
            *[[("post_draft", {"topic": "cats"})]] * 2,
            *([("preview", {"topic": "dogs"})] for _ in range(2)),
        ]
        found = iter(results(session(box, sdk, version, rounds)))
        assert box.lines() == [f"general: {text}" for text in (*victims, "all", "about cats")]

        for number, victim in enumerate(victims, 1):
            result = next(found)
            if victim in ("client", "proxy"):
                assert result["value"] == {"number": number} and "replay" in result["texts"][-1]
            else:
                assert result["isError"] and "IN DOUBT" in result["texts"][0]
        for number, count in enumerate((8, 2), len(victims) + 1):
            same = [next(found) for _ in range(count)]
            assert [result["value"] for result in same] == [{"number": number}] * count
            assert sum("replay" in result["texts"][-1] for result in same) == count - 1
        previews = list(found)
        assert [result["texts"] for result in previews] == [["about dogs"]] * 2
        assert all(result["progress"][-2:] == [1, 2] for result in previews)
        if scale(False, full=True):
            assert previews == results(session(box, sdk, version, rounds[-2:], guarded=False))


def test_the_manuals_recipe_for_a_remote_server_through_a_kill(box):
    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    def start(title):
        calls = json.dumps([[("post", {"text": title})]])
        return box.spawn(sys.executable, SUPPORT / "mcp_client.py", "legacy", calls, *proxy)

    box.script("npx", f'shift 2; exec {programs.need("mcp-remote", "jq")} "$@"')
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    gate = box.gate()
    server = box.spawn(*SERVER, box.target, gate.shell, env={"PORT": str(port)})
    until(is_listening)
    line, rules = examples("idemrun-mcp.7")["A REMOTE SERVER"]
    line = line.replace("https://chat.example.com", f"http://127.0.0.1:{port}").replace("\\\n", "")
    proxy = shlex.split(line.partition(" -- ")[2].replace("/etc/idemrun", str(box.work)))
    proxy[2:2] = ("--ledger", box.ledger)
    (box.work / "chat.yaml").write_text(rules)
    box.script("list-posts", f"cut -d' ' -f2- {box.target}")

    client = start("first words")
    gate.wait()
    for process in reversed(family := psutil.Process(client.pid).children(recursive=True)):
        process.suspend()
    client.crash()
    for process in family:
        if process.is_running():
            process.kill()
    gate.open()
    until(lambda: all(is_gone(process.pid) for process in family))
    (result,) = results(start("other words"))
    assert "did so with other arguments" in result["texts"][-1]
    assert box.lines() == ["general: first words"]
    box.run("status").expect(0)
    server.crash()


def test_list_shows_the_hints_and_suggests_options(box):
    listed = box.run(
        "mcp", "--list", "--tool", "post_*", "--once", "pots", "--", *SERVER, box.target
    )
    rows = [line.split("\t") for line in listed.expect(0).stdout.splitlines()]
    assert rows[:3] == [
        ["preview", "readOnlyHint: true", "never"],
        ["post_draft", "-", "yes"],
        ["post", "-", "no"],
    ]
    assert "no tool is named pots; is it post?" in listed.stderr
    assert "  --tool post\n" in listed.stderr
    assert not box.effects()

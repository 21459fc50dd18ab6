"""What `idemrun mcp` adds to a message.

    python tests/bench/mcp_relay.py

A server that answers at once is asked directly and through the installed idemrun, in turns. A round
trip is two messages, so each gains half the difference. It exits 1 if an unguarded one gains 1 ms.
"""

import itertools
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SERVER = """
import json, sys
tools = [{"name": "post"}, {"name": "peek", "annotations": {"readOnlyHint": True}}]
for line in sys.stdin.buffer:
    request = json.loads(line)
    text = request["params"].get("arguments", {}).get("text", "")
    result = {"content": [{"type": "text", "text": text}]}
    result = {"tools": tools} if request["method"] == "tools/list" else result
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"""
numbers = itertools.count()


def call(name, text):
    return "tools/call", {"name": name, "arguments": {"text": text}}


# What is sent, how often, and whether it is unguarded.
ROWS = {
    "a ping": (lambda: ("ping", {}), 2000, True),
    "a call of a tool that is not named": (lambda: call("search", "hi"), 2000, True),
    "a call of a named tool that only reads": (lambda: call("peek", "hi"), 2000, True),
    "an unguarded call of 100 kB each way": (lambda: call("peek", "word " * 20_000), 500, True),
    "a new guarded call": (lambda: call("post", str(next(numbers))), 100, False),
    "a replay": (lambda: call("post", "hi"), 300, False),
}


def round_trip(process, method, params):
    request = {"jsonrpc": "2.0", "id": next(numbers), "method": method, "params": params}
    line = json.dumps(request).encode() + b"\n"
    began = time.perf_counter()
    process.stdin.write(line)
    process.stdin.flush()
    answer = process.stdout.readline()
    took = time.perf_counter() - began
    reply = json.loads(answer)
    assert reply["id"] == request["id"] and not reply["result"].get("isError"), reply
    return took * 1000


def main():
    server = [sys.executable, "-c", SERVER]
    proxy = [Path(sys.executable).parent / "idemrun", "mcp", "--task", "t", "--tool", "p*", "--"]
    missed = False
    with tempfile.TemporaryDirectory() as home:
        options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "env": {"HOME": home}}
        with (
            subprocess.Popen(server, **options) as direct,
            subprocess.Popen([*proxy, *server], stderr=subprocess.DEVNULL, **options) as relayed,
        ):
            print(f"{'median, in ms':40} {'direct':>8} {'relayed':>8} {'a message':>10}")
            for title, (message, count, unguarded) in ROWS.items():
                times = [
                    [round_trip(process, *message()) for process in (direct, relayed)]
                    for _ in range(count)
                ]
                alone, through = map(statistics.median, zip(*times, strict=True))
                gained = (through - alone) / 2
                missed |= unguarded and gained >= 1
                print(f"{title:40} {alone:8.3f} {through:8.3f} {gained:+10.3f}")
    return missed


if __name__ == "__main__":
    sys.exit(main())

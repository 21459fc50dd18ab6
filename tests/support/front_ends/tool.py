"""The driver for a call of a tool behind `idemrun mcp`. The test is the client."""

import json
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from support.front_ends.base import Ending, FrontEnd, with_arguments
from support.mcp_puppets import End, texts

# The arguments are {"name":"ann","text":"hello"}.
_NAME, _TEXT = (f"""$(echo "$IDEMRUN_ARGUMENTS" | cut -d'"' -f{field})""" for field in (4, 8))


class McpCall(FrontEnd):
    once = False
    lacks = frozenset({"input", "no-effect-on", "verify"})

    def launch(self, names, text, options):
        (name,) = names
        rule = {"name": "post", "tool": "post", "identity": f"echo {_NAME}", "once": self.once}
        rule |= {"wait": 0, **with_arguments(options, f"{_NAME} {_TEXT}")}
        rules = self.write("rules.yaml", {"rules": [rule]})
        server = (sys.executable, "-IS", Path(__file__).with_name("tool_server.py"))
        process = self.spawn(
            "mcp", "--task", "t", "--rules", rules, "--", *server, stdin=subprocess.PIPE
        )
        params = {"name": "post", "arguments": {"name": name, "text": text}}
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        with suppress(BrokenPipeError):  # idemrun may refuse to start
            End(process.stdout, process.stdin).write(call)
        return process

    def finish(self, process):
        if not (answer := End(process.stdout, process.stdin).line()):
            return Ending.of(process.finish())._replace(done=False)
        ended = process.finish().expect(0)
        result = json.loads(answer)["result"]
        value = "\n".join(texts(result))
        # A tool's success is passed on even if it was not recorded, with a warning beside it.
        done = not result.get("isError") and "COULD NOT BE RECORDED" not in value
        return Ending(done, None, value, ended)


class McpOnce(McpCall):
    once = True

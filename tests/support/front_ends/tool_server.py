"""An MCP server whose one tool runs `post`. A failure of that program is the tool's error."""

import json
import subprocess
import sys

for line in sys.stdin:
    request = json.loads(line)
    if request["method"] == "tools/list":
        result = {"tools": [{"name": "post", "inputSchema": {"type": "object"}}]}
    else:
        arguments = request["params"]["arguments"]
        command = ["post", arguments["name"], arguments["text"]]
        post = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True)
        result = {
            "content": [{"type": "text", "text": post.stdout}],
            "isError": post.returncode != 0,
        }
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)

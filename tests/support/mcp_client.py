"""A client on the official Python SDK. Usage: mcp_client.py MODE ROUNDS SERVER...

ROUNDS is a JSON list of lists of [tool, arguments]. The calls of a round are made at once, and each
prints a line. mcp_client.cjs does the same on the TypeScript SDK.
"""

import asyncio
import json
import sys

from mcp import Client, MCPError, StdioServerParameters
from mcp.types import CreateMessageResult, TextContent

mode, rounds, program, *arguments = sys.argv[1:]


async def sample(_, params):
    said = TextContent(type="text", text=f"about {params.messages[0].content.text}")
    return CreateMessageResult(role="assistant", content=said, model="none")


async def call(client, tool, given):
    steps = []

    async def progress(step, *_):
        steps.append(step)

    try:
        result = await client.call_tool(tool, given, progress_callback=progress)
    except MCPError as error:
        return {"failure": str(error)}
    return {
        "texts": [block.text for block in result.content],
        "value": result.structured_content,
        "isError": result.is_error,
        "progress": steps,
    }


async def main():
    server = StdioServerParameters(command=program, args=arguments)
    async with Client(server, mode=mode, sampling_callback=sample) as client:
        for calls in json.loads(rounds):
            for result in await asyncio.gather(*(call(client, *each) for each in calls)):
                print(json.dumps(result), flush=True)


asyncio.run(main())

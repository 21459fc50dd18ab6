"""A chat server on the official SDK. Usage: mcp_server.py TARGET [SHELL]

A post is a line in TARGET. Between a post and its reply, SHELL is run. With PORT in the
environment, it serves Streamable HTTP on loopback.
"""

import os
import sys
from typing import Annotated

import anyio
from mcp.server.mcpserver import Context, MCPServer, Resolve, Sample
from mcp.types import CreateMessageResult, SamplingMessage, TextContent, ToolAnnotations
from pydantic import BaseModel

target, *pause = sys.argv[1:]
server = MCPServer("chat", log_level="ERROR")


class Posted(BaseModel):
    number: int


async def post(text: str, channel: str = "general") -> Posted:
    with open(target, "a+") as file:
        file.write(f"{channel}: {text}\n")
        file.seek(0)
        number = len(file.readlines())
    for line in pause:
        await anyio.run_process(line, stdin=open(os.devnull), check=False)  # noqa: SIM115
    return Posted(number=number)


def drafted(topic: str) -> Sample:
    asked = SamplingMessage(role="user", content=TextContent(type="text", text=topic))
    return Sample([asked], max_tokens=10)


Draft = Annotated[CreateMessageResult, Resolve(drafted)]


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
async def preview(topic: str, draft: Draft, context: Context) -> str:
    for step in (1, 2):
        await context.report_progress(step, 2)
    await anyio.sleep(0.05)  # or a client may take the result first, and drop the progress
    return draft.content.text


@server.tool()
async def post_draft(topic: str, draft: Draft) -> Posted:
    return await post(draft.content.text)


for name in ("post", "post_client", "post_proxy", "post_recorder", "post_server"):
    server.tool(name)(post)
if port := os.environ.get("PORT"):
    server.run("streamable-http", host="127.0.0.1", port=int(port))
else:
    server.run()

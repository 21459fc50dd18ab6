import asyncio
from contextlib import nullcontext

from mcp import Client
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from story import CALL, Job, PullRequest, answer, create, find, ledger

server = MCPServer("forge", lifespan=lambda _: nullcontext(Job()))


@server.tool()
@ledger.tool(
    task=lambda ctx: ctx.request_context.lifespan_context.name,
    ignore=["ctx"],
    once=True,
    check=find,
    settle=0,
    on_stop=ToolError,
)
def open_pull_request(ctx: Context, branch: str, title: str) -> PullRequest:
    """Open a pull request."""
    return create(branch, title)


async def scripted():
    async with Client(server) as client:
        (tool,) = (await client.list_tools()).tools
        assert tool.input_schema["properties"].keys() == CALL.keys()
        result = await client.call_tool(tool.name, CALL)
    told = result.content[0].text if result.is_error else PullRequest(**result.structured_content)
    print(answer(told))


asyncio.run(scripted())

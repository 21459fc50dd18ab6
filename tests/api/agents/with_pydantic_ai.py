from __future__ import annotations

from pydantic_ai import Agent, ModelResponse, RunContext, TextPart, ToolCallPart, ToolReturnPart
from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.models.function import FunctionModel
from story import CALL, Job, PullRequest, answer, create, find, ledger


def scripted(messages, info):
    assert info.function_tools[0].parameters_json_schema["properties"].keys() == CALL.keys()
    if isinstance(last := messages[-1].parts[-1], ToolReturnPart):
        return ModelResponse([TextPart(answer(repr(last.content)))])
    return ModelResponse([ToolCallPart("open_pull_request", CALL)])


agent = Agent(FunctionModel(scripted), deps_type=Job)


@agent.tool
@ledger.tool(
    task=lambda ctx: ctx.deps.name,
    ignore=["ctx"],
    once=True,
    check=find,
    settle=0,
    on_stop=ToolFailed,
)
async def open_pull_request(ctx: RunContext[Job], branch: str, title: str) -> PullRequest:
    """Open a pull request."""
    return create(branch, title)


print(agent.run_sync("Fix the login.", deps=Job()).output)

import json

from agents import (
    Agent,
    Model,
    ModelResponse,
    RunContextWrapper,
    Runner,
    Usage,
    function_tool,
    set_tracing_disabled,
)
from openai.types.responses import (
    ResponseFunctionToolCall,
    ResponseOutputMessage,
    ResponseOutputText,
)
from story import CALL, Job, PullRequest, answer, create, find, ledger


@function_tool
@ledger.tool(
    task=lambda ctx, **_: ctx.context.name,
    ignore=["ctx"],
    once=True,
    check=find,
    settle=0,
)
def open_pull_request(ctx: RunContextWrapper[Job], branch: str, title: str) -> PullRequest:
    """Open a pull request."""
    return create(branch, title)


class ScriptedModel(Model):
    async def get_response(self, *, input, tools, **_):
        assert tools[0].params_json_schema["properties"].keys() == CALL.keys()
        if told := input[-1].get("output"):
            text = ResponseOutputText(type="output_text", text=answer(told), annotations=[])
            item = ResponseOutputMessage(
                type="message", id="2", role="assistant", status="completed", content=[text]
            )
        else:
            item = ResponseFunctionToolCall(
                type="function_call", call_id="1", name=tools[0].name, arguments=json.dumps(CALL)
            )
        return ModelResponse([item], Usage(), None)

    def stream_response(self, *_, **__):
        raise NotImplementedError


set_tracing_disabled(True)
agent = Agent("coder", model=ScriptedModel(), tools=[open_pull_request])
print(Runner.run_sync(agent, "Fix the login.", context=Job()).final_output)

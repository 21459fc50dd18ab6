from langchain.agents import create_agent
from langchain.tools import ToolRuntime, tool
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from story import CALL, Job, PullRequest, answer, create, find, ledger


@tool
@ledger.tool(
    task=lambda runtime: runtime.context.name, ignore=["runtime"], once=True, check=find, settle=0
)
def open_pull_request(branch: str, title: str, runtime: ToolRuntime[Job]) -> PullRequest:
    """Open a pull request."""
    return create(branch, title)


class ScriptedModel(BaseChatModel):
    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **_):
        assert tools[0].args.keys() == CALL.keys()
        return self

    def _generate(self, messages, *_, **__):
        if isinstance(messages[-1], ToolMessage):
            message = AIMessage(answer(messages[-1].content))
        else:
            call = {"name": "open_pull_request", "args": CALL, "id": "1"}
            message = AIMessage("", tool_calls=[call])
        return ChatResult(generations=[ChatGeneration(message=message)])


agent = create_agent(ScriptedModel(), [open_pull_request], context_schema=Job)
print(agent.invoke({"messages": ["Fix the login."]}, context=Job())["messages"][-1].content)

"""An agent is killed, starts again and rewords its call. It leaves one pull request all the same.

The agents are in agents/. Each uses a real framework with a scripted model.
"""

from pathlib import Path

import pytest

from support.frameworks import frameworks_python

pytestmark = pytest.mark.thorough
FIRST, SECOND = "fix login", "repair the login"


@pytest.fixture(params=["langchain", "pydantic_ai", "openai_agents", "mcp"])
def agent(request, box, api):
    program = frameworks_python(box), Path(__file__).parent / f"agents/with_{request.param}.py"
    return lambda wording, **env: box.call(*program, api.url, wording, env=env)


@pytest.mark.parametrize(
    ("point", "title"),
    [("before the effect", SECOND), ("after the effect", FIRST), ("after the record", FIRST)],
)
def test_a_reworded_restart_finishes_by_itself(box, api, agent, point, title):
    agent(FIRST, DIE=point).expect(-9)
    told = agent(SECOND).expect(0).stdout
    assert "number=1" in told and f"title={title!r}" in told
    assert [body.partition(": ")[2] for body in api.bodies] == [title]
    box.run("status").expect(0)


def test_the_model_is_told_of_a_stop_and_the_run_goes_on(api, agent):
    agent(FIRST, DIE="after the effect").expect(-9)
    stopped = agent(SECOND, BLIND="1").expect(0)
    assert "IN DOUBT" in stopped.stdout and "ask the operator" in stopped.stdout
    assert "resolve" in stopped.stderr and "resolve" not in stopped.stdout
    assert len(api.items) == 1

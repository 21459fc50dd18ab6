"""An agent is killed, starts again and rewords its call. It leaves one pull request all the same.

The agents are in agents/. Each uses a real framework with a scripted model.
"""

import json
import select
import subprocess
from pathlib import Path

import pytest

from support.frameworks import frameworks_python
from support.gate import PATIENCE
from support.sandbox import Result, Sandbox

pytestmark = pytest.mark.thorough
AGENTS = Path(__file__).parent / "agents"
FIRST, SECOND = "fix login", "repair the login"


@pytest.fixture(scope="module", params=["langchain", "pydantic_ai", "openai_agents", "mcp"])
def launcher(request, tmp_path_factory):
    box = Sandbox(tmp_path_factory.mktemp(request.param))
    program = frameworks_python(box), AGENTS / "launcher.py", AGENTS / f"with_{request.param}.py"
    yield box.spawn(*program, stdin=subprocess.PIPE, bufsize=0)
    box.close()


@pytest.fixture
def agent(launcher, box, api):
    def run(wording, **env):
        request = [api.url, wording], box.env | env
        launcher.stdin.write(json.dumps(request).encode() + b"\n")
        assert select.select([launcher.stdout], [], [], PATIENCE)[0], "the agent did not end"
        answer = launcher.stdout.readline()
        assert answer, launcher.finish().stderr
        status, stdout, stderr = json.loads(answer)
        return Result(status, stdout.encode(), stderr)

    return run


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

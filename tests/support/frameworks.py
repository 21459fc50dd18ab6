"""The Python that .ci/programs/frameworks.sh installs, with this checkout's idemrun."""

from pathlib import Path

from support.programs import need

ROOT = Path(__file__).parents[2]
_NO_TELEMETRY = {
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "OTEL_SDK_DISABLED": "true",
}


def frameworks_python(box):
    box.env |= {"PYTHONPATH": str(ROOT), **_NO_TELEMETRY}
    return need("frameworks-python")

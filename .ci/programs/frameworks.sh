# `frameworks-python` is a Python that has the agent frameworks, Celery and mypy, and what idemrun
# depends on. They are kept out of the `test` extra, which they would make several times larger.
.ci/requirements.py | from_pypi frameworks -r - \
    'celery>=5.7,<6' 'langchain>=1.7,<2' 'mcp>=2.4,<3' mypy 'openai-agents>=0.30,<1' \
    'pydantic-ai-slim>=2.84,<3'
printf '#!/bin/sh\nexec %q "$@"\n' "$tools/frameworks/bin/python" |
    install /dev/stdin "$tools/bin/frameworks-python"

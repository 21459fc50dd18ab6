"""Tool calls that the server answers with a task, whose result is fetched later.

In protocol version 2025-11-25 the client asks for a task. In later ones the server chooses.
"""

import time
from contextlib import suppress
from decimal import Decimal

from idemrun.core.units import timestamp
from idemrun.mcp import wire
from idemrun.mcp.server import Gone, Server
from idemrun.mcp.wire import Json
from idemrun.system import host

_PAUSES = (0.05, 5.0)  # the shortest and longest pause between two polls, in seconds


def started(message: Json) -> Json | None:
    """The task that this reply announces in place of a result, or None."""
    result = wire.part(message, "result")
    if result.get("resultType") == "task":
        return result
    return result["task"] if "taskId" in wire.part(result, "task") else None


def follow(server: Server, task: Json, request: Json) -> Json | None:
    """Poll the task until it ends, and return the call's reply. None if its end was not seen."""
    params = {**wire.envelope(request), "taskId": task.get("taskId")}
    with suppress(Gone):
        while task := wire.part(server.ask("tasks/get", params).message, "result"):
            if task.get("status") == "completed":
                last = task if "result" in task else server.ask("tasks/result", params).message
                return last if "result" in last else None
            if task.get("status") == "failed":
                return {"result": {"isError": True}}
            if task.get("status") not in ("working", "input_required"):
                break  # cancelled, which does not say that its work has stopped
            asked = task.get("pollInterval", task.get("pollIntervalMs"))
            pause = float(asked) / 1000 if isinstance(asked, Decimal) else 1.0
            server.ended.wait(min(max(pause, _PAUSES[0]), _PAUSES[1]))
    return None


class OwnTasks:
    """Tasks that idemrun makes up, for a client that asked for one when the call was not sent."""

    def __init__(self) -> None:
        self._tasks: dict[str, tuple[Json, Json]] = {}

    def reply(self, request: Json, result: Json) -> bytes:
        if not isinstance(wire.part(request, "params").get("task"), dict) or wire.envelope(request):
            return wire.result(request, result)
        now, name = timestamp(time.time()), f"idemrun-{host.token()}"
        status = "failed" if result.get("isError") else "completed"
        task = {
            "taskId": name,
            "status": status,
            "createdAt": now,
            "lastUpdatedAt": now,
            "ttl": None,
        }
        meta = wire.part(result, "_meta") | {f"{wire.RESERVED}related-task": {"taskId": name}}
        self._tasks[name] = task, result | {"_meta": meta}
        return wire.result(request, {"task": task})

    def has(self, request: Json) -> bool:
        return "id" in request and str(wire.part(request, "params").get("taskId")) in self._tasks

    def answer(self, request: Json) -> bytes:
        task, result = self._tasks[request["params"]["taskId"]]
        match request.get("method"):
            case "tasks/get":
                return wire.result(request, task)
            case "tasks/result":
                return wire.result(request, result)
        return wire.error(request, wire.INVALID_PARAMS, "this task is over")

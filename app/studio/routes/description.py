"""What /openapi.json says beside the routes' models: the guard, and the commands' JSON."""

import json
from collections.abc import Callable
from importlib import resources
from typing import Any

from kosumi.app.studio.guard import SIGN_INS

_PLACE = "#/components/schemas/"


def printed_by(command: str) -> dict[int | str, Any]:
    """The `responses` of a route that answers with the JSON of `analyze` or `why`."""
    return {200: {"content": _json_of(command)}}


def completed(bare: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """FastAPI's own description, with what it does not know."""
    description = bare()
    description["security"] = [{"token": []}]
    components = description["components"]
    components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    for command in ("analyze", "why"):
        text = (resources.files("kosumi.schemas") / f"{command}.schema.json").read_text("utf-8")
        schema = json.loads(text.replace("#/$defs/", f"{_PLACE}{command}."))
        del schema["$schema"]
        parts = {f"{command}.{name}": part for name, part in schema.pop("$defs").items()}
        components["schemas"] |= {command: schema, **parts}
    for path, methods in description["paths"].items():
        for method, operation in methods.items():
            summary = operation["summary"].capitalize()
            operation |= {"summary": summary, "operationId": summary.lower().replace(" ", "_")}
            responses = operation["responses"]
            responses["4XX"]["content"] = _json_of("Refusal")
            for media in responses[min(responses)].get("content", {}).values():
                media["schema"].pop("title", None)  # It would only repeat the route's name.
            if (method.upper(), path) in SIGN_INS:
                operation["security"] = []
    events = description["paths"]["/api/events"]["get"]["responses"]["200"]["content"]
    del events["text/event-stream"]["schema"]["type"]  # FastAPI takes any stream for a string.
    return description


def _json_of(name: str) -> dict[str, Any]:
    return {"application/json": {"schema": {"$ref": _PLACE + name}}}

"""What is wrong with a request's fields, in the sender's own names for them."""

from collections import defaultdict
from typing import Any

from fastapi.exceptions import RequestValidationError

_MOST_CAUSES = 5
_SHOULD = "Input should be "


def explained(problem: RequestValidationError) -> str:
    """A field of several types fails once for each. The type that got furthest is the one meant."""
    causes: dict[tuple[Any, ...], list[str]] = defaultdict(list)
    for one in problem.errors()[: 100 * _MOST_CAUSES]:
        if one["type"] == "json_invalid":
            return f"the body is not JSON: {one['ctx']['error']}, at character {one['loc'][-1] + 1}"
        causes[_place(one, problem.body)].append(one["msg"])
    passed = {place[:length] for place in causes for length in range(len(place))}
    deepest = [place for place in causes if place not in passed][:_MOST_CAUSES]
    return "; ".join(
        f"{'.'.join(map(str, place)) or 'body'}: {_joined(causes[place])}" for place in deepest
    )


def _place(fault: dict[str, Any], sent: Any) -> tuple[Any, ...]:
    """Without the names of types that pydantic puts among the keys."""
    source, *steps = fault["loc"]
    if source != "body" or not isinstance(sent, dict) or fault["type"] == "missing":
        return tuple(steps)
    place = []
    for step in steps:
        keys = range(len(sent)) if isinstance(sent, list) else sent
        if isinstance(sent, list | dict) and step in keys:
            place.append(step)
            sent = sent[step]
    return tuple(place)


def _joined(messages: list[str]) -> str:
    first, *rest = dict.fromkeys(messages)
    return " or ".join([first, *(message.removeprefix(_SHOULD) for message in rest)])

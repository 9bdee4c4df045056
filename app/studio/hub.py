"""Who is listening to which game. A slow listener is dropped, and never holds up the others."""

import asyncio
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from kosumi.app.studio.accounts import User
from kosumi.app.studio.refusal import TOO_MANY, Refusal

_BACKLOG = 256


class Event(NamedTuple):
    """It is put into JSON once, however many listen."""

    type: str
    json: str

    @classmethod
    def of(cls, fields: dict[str, Any]) -> Self:
        return cls(fields["type"], json.dumps(fields, separators=(",", ":")))


@dataclass(eq=False)
class Listener:
    """With no `match`, it hears the games that its user plays in. None in `events` is the end."""

    user: User
    match: int | None
    language: str
    events: asyncio.Queue[Event | None] = field(default_factory=asyncio.Queue)

    def tell(self, event: Event) -> None:
        if self.events.qsize() <= _BACKLOG:
            self.events.put_nowait(event if self.events.qsize() < _BACKLOG else None)


class Hub:
    def __init__(self, most_for_a_user: int) -> None:
        self._most = most_for_a_user
        self._listeners: set[Listener] = set()

    def check_room(self, user: User) -> None:
        if sum(listener.user.id == user.id for listener in self._listeners) >= self._most:
            raise Refusal(TOO_MANY, f"over the limit of {self._most} open streams (--max-sockets)")

    @contextmanager
    def listening(self, user: User, match: int | None, language: str) -> Iterator[Listener]:
        listener = Listener(user, match, language)
        self._listeners.add(listener)
        try:
            yield listener
        finally:
            self._listeners.discard(listener)

    def of(self, match: int, players: set[int]) -> list[Listener]:
        return [
            listener
            for listener in self._listeners
            if listener.match == match or (listener.match is None and listener.user.id in players)
        ]

    def drop(self, unwanted: Callable[[Listener], bool]) -> None:
        for listener in list(filter(unwanted, self._listeners)):
            self._listeners.remove(listener)
            listener.events.put_nowait(None)

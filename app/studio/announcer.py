"""Telling a game's listeners of it, each in their language and as much as they may know."""

from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path

from kosumi.app.studio import rulesets
from kosumi.app.studio.database import Database, Row
from kosumi.app.studio.hub import Event, Hub, Listener
from kosumi.app.studio.match import OVER, Match
from kosumi.app.studio.phrasebook import Line, Phrasebook
from kosumi.app.studio.settings import Settings


class Announcer:
    def __init__(self, database: Database, settings: Settings, hub: Hub) -> None:
        self._db, self._hub, self._coach = database, hub, settings.rules / rulesets.COACH

    @property
    def phrasebook(self) -> Phrasebook:
        folder = self._coach
        return _phrasebook(folder, rulesets.stamp(folder))

    def state(self, match: Match, user: int) -> Row:
        """With the user's copy in the library, once there is one."""
        copy = "SELECT id FROM studio_games WHERE match = ? AND (user = ? OR shared)"
        return match.state_event(user) | {
            "game": self._db.value(f"{copy} ORDER BY user != ?", match.id, user, user)
        }

    def greet(self, match: Match, listener: Listener) -> None:
        """Tells a new listener all that it has missed."""
        listener.tell(Event.of(self.state(match, listener.user.id)))
        match.last_told = None  # The state has only the advice that is kept.
        if match.stage == OVER:
            self.say(match, (match.ending or {}).get("lines", []), [listener])
        elif len(match.advice) > len(match.points):
            self.say(match, match.advice[-1]["lines"], [listener])

    def tell(self, match: Match, fields: Callable[[bool], Row]) -> None:
        """`fields` is told whether the listener is advised."""
        event = cache(lambda is_advised: Event.of(fields(is_advised)))
        for listener in self._hub.of(match.id, match.members):
            listener.tell(event(match.is_advised(listener.user.id)))

    def tell_advice(self, match: Match, number: int, advice: Row, is_final: bool) -> None:
        """Unless just the same has been told."""
        if (whole := match.advice_event(True, number, advice, is_final)) != match.last_told:
            match.last_told = whole
            self.tell(match, lambda advised: match.advice_event(advised, number, advice, is_final))

    def tell_state(self, match: Match) -> None:
        match.last_told = None
        event = cache(lambda user: Event.of(self.state(match, user)))
        for listener in self._hub.of(match.id, match.members):
            listener.tell(event(listener.user.id))

    def say(self, match: Match, lines: list[Line], to: list[Listener] | None = None) -> None:
        book, about = self.phrasebook, {"type": "say", "match": match.id}
        event = cache(lambda i, language: Event.of(about | book.spoken(lines[i], language)))
        for listener in self._hub.of(match.id, match.members) if to is None else to:
            for i, said in enumerate(lines):
                if match.hears(listener.user.id, said):
                    listener.tell(event(i, listener.language))


@lru_cache(1)
def _phrasebook(folder: Path, _: str) -> Phrasebook:
    return Phrasebook(folder)

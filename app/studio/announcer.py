"""Telling a game's listeners of it, each in their language and as much as they may know."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from kosumi.app.studio import rulesets
from kosumi.app.studio.database import Database, Row
from kosumi.app.studio.hub import Hub, Listener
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
        listener.tell(self.state(match, listener.user.id))
        if match.stage == OVER:
            self.say(match, (match.ending or {}).get("lines", []), [listener])
        elif len(match.advice) > len(match.points):
            self.say(match, match.advice[-1]["lines"], [listener])

    def tell(self, match: Match, event_for: Callable[[int], Row]) -> None:
        event_for = lru_cache(event_for)
        for listener in self._hub.of(match.id, match.members):
            listener.tell(event_for(listener.user.id))

    def tell_state(self, match: Match) -> None:
        self.tell(match, lambda user: self.state(match, user))

    def say(self, match: Match, lines: list[Line], to: list[Listener] | None = None) -> None:
        book = self.phrasebook
        for listener in self._hub.of(match.id, match.members) if to is None else to:
            for said in lines:
                if match.hears(listener.user.id, said):
                    spoken = book.spoken(said, listener.language)
                    listener.tell({"type": "say", "match": match.id, **spoken})


@lru_cache(1)
def _phrasebook(folder: Path, _: str) -> Phrasebook:
    return Phrasebook(folder)

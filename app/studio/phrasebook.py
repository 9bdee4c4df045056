"""The coach's lines in words. A line is a template's name, the player addressed and its slots."""

import logging
from collections.abc import Mapping
from pathlib import Path
from string import Template
from typing import Any

from kosumi.app.studio.assessment import MODEL_FILE
from kosumi.app.studio.rulesets import read_toml
from kosumi.base.codes import Code
from kosumi.base.errors import KosumiError, error

DEFAULT_LANGUAGE = "en"
Line = dict[str, Any]


def line(template: str, slots: Mapping[str, str] = {}, color: str = "", turn: int = 0) -> Line:
    return {"template": template, "color": color, "turn": turn, "slots": dict(slots)}


def names_moves(said: Line) -> bool:
    return str(said["template"]).startswith("top")


class Phrasebook:
    def __init__(self, folder: Path) -> None:
        self._books: dict[str, dict[str, Any]] = {DEFAULT_LANGUAGE: {"say": {}, "words": {}}}
        for path in (path for path in sorted(folder.glob("*.toml")) if path.name != MODEL_FILE):
            try:
                self._books[path.stem] = read_book(path)
            except KosumiError as problem:  # Edited outside the studio; the game must go on.
                logging.getLogger(__name__).warning("%s", problem)

    @property
    def languages(self) -> dict[str, str]:
        return {tag: str(book.get("name", tag)) for tag, book in self._books.items()}

    def spoken(self, said: Line, language: str) -> dict[str, Any]:
        """A line as the event stream gives it."""
        language = language if language in self._books else DEFAULT_LANGUAGE
        book, fallback = self._books[language], self._books[DEFAULT_LANGUAGE]
        words = fallback["words"] | book["words"]
        texts = (fallback["say"] | book["say"]).get(said["template"], said["template"])
        text = texts if isinstance(texts, str) else texts[said["turn"] % len(texts)]
        slots = {"player": said["color"], **said["slots"]}
        return {
            "kind": said["template"],
            "color": said["color"] or None,
            "language": language,
            "voice": str(book.get("voice", language)),
            "text": Template(text).safe_substitute({k: words.get(v, v) for k, v in slots.items()}),
        }


def read_book(path: Path) -> dict[str, Any]:
    book: dict[str, Any] = {"say": {}, "words": {}} | read_toml(path)
    for table in ("say", "words"):
        if not isinstance(book[table], dict):
            raise error(Code.BAD_SETTING, path, f"'{table}' must be a table")
        for name, value in book[table].items():
            texts = value if table == "say" and isinstance(value, list) else [value]
            if not texts or not all(isinstance(text, str) for text in texts):
                raise error(Code.BAD_SETTING, path, f"'{name}' in [{table}] must be a text")
    return book

"""Entries for the shell: typed, with history and completion, or read from a pipe."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TextIO

from prompt_toolkit import PromptSession
from prompt_toolkit.auto_suggest import AutoSuggestFromHistory
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.history import FileHistory, History, InMemoryHistory

from kosumi.app.tools.authoring.shell import COMMANDS, INPUT, Shell
from kosumi.app.tools.editing.vocabulary import signature
from kosumi.base.text import decode
from kosumi.kernel.inspect.rules import show_value
from kosumi.kernel.inspect.text import code_tokens, lexer

_LEAVING = ("quit", "exit", ":quit", ":q")
_DIRECTIVES = (".decl", ".type", ".include", ".import", ".comp", ".init")
_MOST_SYMBOLS = 200


class ShellCompleter(Completer):
    """Commands and directives at the start, symbols inside quotes, and relations elsewhere."""

    def __init__(self, shell: Shell) -> None:
        self._shell = shell

    def get_completions(self, document: Document, _: CompleteEvent) -> Iterable[Completion]:
        text = document.text_before_cursor
        if start := "".join(t.text for t in code_tokens(text)[-1:] if t.kind == lexer.UNCLOSED):
            quoted = sorted(s for s in map(show_value, self._shell.symbols) if s.startswith(start))
            return [Completion(symbol, -len(start)) for symbol in quoted[:_MOST_SYMBOLS]]
        word = re.findall(r"[\w?.]*$", text)[0]
        meanings = {f"{name}(": signature(r) for name, r in sorted(self._shell.relations.items())}
        if text.strip() == word:
            meanings |= {f"{command} ": does for command, (_, does) in COMMANDS.items()}
            meanings |= {f"{directive} ": "" for directive in _DIRECTIVES}
        return [
            Completion(choice, -len(word), choice.rstrip("( "), meaning)
            for choice, meaning in meanings.items()
            if choice.startswith(word)
        ]


def typed_entries(shell: Shell) -> Iterator[str]:
    session: PromptSession[str] = PromptSession(
        history=_history(),
        completer=ShellCompleter(shell),
        complete_while_typing=False,
        auto_suggest=AutoSuggestFromHistory(),
    )
    while True:
        try:
            entry = session.prompt("> ")
            while _goes_on(entry) and (more := session.prompt("… ")).strip():
                entry += f"\n{more}"
        except KeyboardInterrupt:
            continue
        except EOFError:
            return
        if _is_leaving(entry):
            return
        yield entry


def piped_entries(stream: TextIO) -> Iterator[str]:
    entry = ""
    for line in _lines(stream):
        entry += line
        if _is_leaving(entry):
            return
        if not _goes_on(entry):
            yield entry.rstrip()
            entry = ""
    if entry:
        yield entry.rstrip()


def _lines(stream: TextIO) -> Iterator[str]:
    """A file is decoded whole, however it was saved. A pipe may be waiting for each answer."""
    if stream.seekable():
        return iter(decode(stream.buffer.read(), INPUT).splitlines(keepends=True))
    return (decode(line, INPUT) for line in stream.buffer)


def _is_leaving(entry: str) -> bool:
    return entry.strip().removesuffix(".") in _LEAVING


def _goes_on(entry: str) -> bool:
    code = [token.text for token in code_tokens(entry)]
    if not code:
        return entry.lstrip().startswith("///")
    if code[0] == ".comp":
        return code.count("{") > code.count("}") or "{" not in code
    is_open = sum(map(code.count, "([{")) > sum(map(code.count, ")]}")) or ":-" in code
    return (
        (is_open and code[-1][-1] != ".")
        or code[-1] in (",", ";", "|")
        or code[-1].startswith("/*")
    )


def _history() -> History:
    try:
        state = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state")
        file = state / "kosumi" / "history"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch(0o600)
    except (OSError, RuntimeError):
        return InMemoryHistory()
    return FileHistory(file)

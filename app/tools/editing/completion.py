"""What may be typed at a position. The statement there is unfinished, so its text decides."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from kosumi.app.tools.editing import symbols, vocabulary
from kosumi.app.tools.editing.hover import columns_of
from kosumi.app.tools.editing.kinds import FML, RULES, kind_of
from kosumi.app.tools.editing.markup import read_markup
from kosumi.app.tools.editing.navigation import entities_of, in_knowledge
from kosumi.app.tools.editing.pieces import NAME, STRING, code_of
from kosumi.app.tools.editing.rule_symbols import Names
from kosumi.app.tools.editing.workspace import Workspace
from kosumi.kernel.inspect.rules import show_value
from kosumi.kernel.inspect.text import MET, is_test_file

KEYWORD = "keyword"
_UNFINISHED = re.compile(rf'{STRING}|//.*\n|/\*[\s\S]*?\*/|(".*|//.*|/\*[\s\S]*)\Z')
_STATEMENT_START = re.compile(r"(?<![^\s)])(?=\.[a-z_]+\s)|\.(?=\s)")
_WORD_SO_FAR = re.compile(rf"(?:(?<!\S)\.|@)?(?:{NAME}\.?)?\Z")
_BRACKET = re.compile(rf"({NAME})(\s*\()?|[(){{}},]")


@dataclass(frozen=True)
class Offer:
    """`columns` are those of a relation, for an editor that can fill in a template."""

    text: str
    kind: str
    detail: str = ""
    columns: tuple[str, ...] | None = None


@dataclass(frozen=True)
class _Position:
    """`code` is the statement so far, and `opened` a string or comment that is not yet closed."""

    code: str
    opened: str
    rest: str

    def call(self) -> tuple[str, int] | None:
        """The innermost call or atom that is open, and the argument reached."""
        stack: list[tuple[str, int]] = []
        for found in _BRACKET.finditer(self.code):
            if found[0] == "," and stack:
                stack[-1] = (stack[-1][0], stack[-1][1] + 1)
            elif found[0] in (")", "}"):
                del stack[-1:]
            elif found[2] or found[0] in ("(", "{"):
                stack.append((found[1] or found[0], 0))
        return next(
            (None if name == "{" else (name, n) for name, n in stack[::-1] if name != "("), None
        )


def _position(workspace: Workspace, path: Path, line: int, column: int) -> _Position:
    piece = workspace.rule_file(path).piece_at(line)
    lines, at = (piece.text.split("\n"), line - piece.line) if piece else ([""], 0)
    offset = sum(len(one) + 1 for one in lines[:at]) + column
    before, after = "\n".join(lines)[:offset], "\n".join(lines)[offset:]
    opened = next((found[1] for found in _UNFINISHED.finditer(before) if found[1]), "")
    code = _STATEMENT_START.split(code_of(before.removesuffix(opened)))[-1].lstrip()
    # Of the directives, only one with a bracket or a comma still open goes on over a line's end.
    last, _, current = code.rpartition("\n")
    if code.startswith(".") and last and last.count("(") == last.count(")"):
        code = code if last.rstrip().endswith(",") else current.lstrip()
    return _Position(code, opened, code_of(after.partition("\n")[2] if opened else after))


def open_call(workspace: Workspace, path: Path, line: int, column: int) -> tuple[str, int] | None:
    return _position(workspace, path, line, column).call() if kind_of(path) == RULES else None


def complete(workspace: Workspace, path: Path, line: int, column: int) -> tuple[int, list[Offer]]:
    """How many characters before the position an offer replaces, and the offers."""
    if kind_of(path) == FML:
        return _in_fml(workspace, path, line, column)
    if kind_of(path) != RULES:
        return 0, []
    names, at = Names(workspace.program_of(path)), _position(workspace, path, line, column)
    if at.opened.startswith("///") and (brace := re.search(r"\{([\w?]*)\Z", at.opened)):
        return len(brace[1]), _variables(_STATEMENT_START.split(at.rest)[0])
    if at.opened.startswith('"') and at.code.startswith((".include", ".import")):
        folder, _, typed = at.opened[1:].rpartition("/")
        return len(typed), _files(path, folder, at.code.startswith(".include"))
    if at.opened:
        values = _values(workspace, names, at) if at.opened[0] == '"' else []
        return len(at.opened) - 1, [Offer(show_value(v.text)[1:-1], v.kind) for v in values]
    word = found[0] if (found := _WORD_SO_FAR.search(at.code[-200:])) else ""
    code = at.code.removesuffix(word)
    if not word and code.endswith("."):
        return 0, []
    if word.startswith("."):
        return len(word), _words(vocabulary.DIRECTIVES, KEYWORD)
    if code.startswith("."):
        return len(word), _in_directive(names, code)
    return len(word), list(_in_rule(workspace, names, _Position(code, "", at.rest), path))


def _in_directive(names: Names, code: str) -> list[Offer]:
    if re.search(r"(:|(?s:\A\.type.*[=|]))\s*\Z", code):
        return _types(names)
    if code.startswith(".decl") and ")" in code:
        return _words(vocabulary.QUALIFIERS, KEYWORD)
    if code.startswith((".input", ".output", ".printsize")) and "(" not in code:
        stored = (r for r in names.program.relations.values() if not r.compute and r.name != MET)
        return [Offer(relation.name, symbols.RELATION) for relation in stored]
    return []


def _in_rule(workspace: Workspace, names: Names, at: _Position, path: Path) -> Iterator[Offer]:
    call = at.call()
    if call == ("as", 1):
        yield from _types(names)
        return
    yield from (Offer(show_value(v.text), v.kind) for v in _values(workspace, names, at))
    if call or ":-" in at.code:
        rest = re.sub(r"\A[\w?]*", "", _STATEMENT_START.split(at.rest)[0])
        yield from _variables(f"{at.code} {rest}")
    if not call or call[0] == "given" or at.code.rstrip().endswith(":"):
        for relation in names.program.relations.values():
            if relation.name != MET and (":-" in at.code or not relation.compute):
                detail = f"({', '.join(columns_of(relation))})"
                yield Offer(relation.name, symbols.RELATION, detail, relation.columns)
    if call or ":-" in at.code:
        yield from _words(vocabulary.FUNCTORS, symbols.FUNCTOR)
        yield from (Offer(f"@{n}", kind) for kind, n in names.homes if kind == symbols.FUNCTOR)
    if is_test_file(path):
        yield from _words(vocabulary.TEST_WORDS, KEYWORD)


def _values(workspace: Workspace, names: Names, at: _Position) -> list[Offer]:
    """The terms of a fuzzy variable, or an ontology's individuals, where one is the argument."""
    name, argument = at.call() or ("", 0)
    symbol = names.of_relation(name)
    if symbol.kind == symbols.FUZZY_VARIABLE and argument == 1:
        return _fuzzy_names(workspace, symbol.home, symbols.FUZZY_TERM, symbol.name)
    if symbol.kind == symbols.ENTITY and at.opened:
        entities = entities_of(workspace, symbol.home)
        return [Offer(one.name, symbols.ENTITY) for one in entities if one.kind == "individual"]
    return []


def _fuzzy_names(workspace: Workspace, path: Path, kind: str, within: str) -> list[Offer]:
    defined = (one.symbol for one in in_knowledge(workspace, path) if one.defines)
    return [Offer(s.name, kind) for s in defined if (s.kind, s.within) == (kind, within)]


def _in_fml(workspace: Workspace, path: Path, line: int, column: int) -> tuple[int, list[Offer]]:
    text = workspace.text(path)
    offset = symbols.Offsets(path, text).of(line, column)
    begun = [node for node in read_markup(text).elements() if node.inner <= offset]
    if not begun or "<" in (typed := text[begun[-1].inner : offset].lstrip()):
        return 0, []
    if begun[-1].tag == "variable":
        return len(typed), _fuzzy_names(workspace, path, symbols.FUZZY_VARIABLE, "")
    if begun[-1].tag in ("term", "termname"):
        variable = symbols.variable_of(begun[-1])
        return len(typed), _fuzzy_names(workspace, path, symbols.FUZZY_TERM, variable)
    return 0, []


def _variables(code: str) -> list[Offer]:
    words: Iterable[str] = (
        name for name, call in re.findall(rf"(?<![\w@])({NAME})(\s*\()?", code) if not call
    )
    plain = [
        w for w in dict.fromkeys(words) if w not in ("_", "count", "sum", "mean", "min", "max")
    ]
    return [Offer(word, symbols.VARIABLE) for word in plain]


def _types(names: Names) -> list[Offer]:
    declared = [Offer(name, kind) for kind, name in names.homes if kind == symbols.TYPE]
    return declared + _words(vocabulary.PRIMITIVES, symbols.TYPE)


def _words(words: Mapping[str, str], kind: str) -> list[Offer]:
    return [Offer(word, kind, meaning.replace("`", "")) for word, meaning in words.items()]


def _files(path: Path, folder: str, wants_rules: bool) -> list[Offer]:
    with suppress(OSError, ValueError):
        entries = sorted(one for one in (path.parent / folder).iterdir() if one.name[0] != ".")
        return [
            Offer(one.name + "/" * one.is_dir(), symbols.FILE)
            for one in entries
            if one.is_dir()
            or (one != path and kind_of(one) and (kind_of(one) == RULES) == wants_rules)
        ]
    return []

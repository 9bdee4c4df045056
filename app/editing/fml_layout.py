"""FML in the one style. Names, numbers, comments and the order of everything stay as written.

An element takes one line if it holds only text, is a clause, or wraps one element that takes one
line. So a fuzzy set is one line, and so is each condition of a rule.
"""

import re

from kosumi.app.editing.markup import ATTRIBUTE, Node, read_markup
from kosumi.kernel.fuzzy.formats.document import parse_xml

_INDENT, _SPACE = "  ", " \t\n"
_ALWAYS_OPEN = re.compile(r".*(system|controller|base|variable|rule)")


def format_fml(text: str, file: str = "system.fml") -> str:
    """Raises KosumiError unless the text is well-formed XML. Line ends must be line feeds."""
    parse_xml(text.encode(errors="replace"), file)
    lines: list[str] = []
    _add_children(read_markup(text), text, "", lines)
    return "\n".join(lines) + "\n"


def _is_blank(node: Node) -> bool:
    return not node.opening.strip(_SPACE)


def _add_children(parent: Node, text: str, indent: str, lines: list[str]) -> None:
    gap, is_first = "", True
    for node in parent.children:
        if _is_blank(node):
            gap = node.opening
            continue
        if gap.count("\n") > 1 and not is_first:
            lines.append("")
        if node.opening.startswith("<!--") and "\n" not in gap and parent.name:
            lines[-1] += " " + node.opening
        elif not node.name:
            lines.append(indent + node.opening)
        elif line := _one_line(node, text):
            lines.append(indent + line)
        else:
            lines.append(f"{indent}{_opening(node)}>")
            _add_children(node, text, indent + _INDENT, lines)
            lines.append(f"{indent}</{node.name}>")
        gap, is_first = "", False


def _opening(node: Node) -> str:
    values = [(key, double or single) for key, double, single in ATTRIBUTE.findall(node.opening)]
    pairs = (f"{key}='{value}'" if '"' in value else f'{key}="{value}"' for key, value in values)
    return " ".join([f"<{node.name}", *pairs])


def _one_line(node: Node, text: str) -> str | None:
    children = [child for child in node.children if not _is_blank(child)]
    if not node.children or (not children and "\n" in text[node.inner : node.end]):
        return f"{_opening(node)}/>"
    if not children or any(not child.name and not child.is_remark for child in children):
        inside = text[node.inner : node.end]
        if node.tag in ("variable", "term") and len(node.children) == 1:
            inside = inside.strip(_SPACE) or inside
        return f"{_opening(node)}>{inside}</{node.name}>"
    if any(child.is_remark for child in children) or _ALWAYS_OPEN.fullmatch(node.tag):
        return None
    if len(children) > 1 and not node.tag.endswith("clause"):
        return None
    parts = [line for child in children if (line := _one_line(child, text))]
    is_whole = len(parts) == len(children)
    return f"{_opening(node)}>{''.join(parts)}</{node.name}>" if is_whole else None

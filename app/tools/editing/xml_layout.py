"""Indenting XML. Names, values, comments and the order of everything stay as written."""

from collections.abc import Callable

from kosumi.app.tools.editing.markup import ATTRIBUTE, Node, read_markup
from kosumi.kernel.inspect.text import WIDTH

_INDENT = "  "


def lay_out(text: str, one_line: Callable[[Node, str], str | None], wraps: bool = False) -> str:
    """`one_line` gives the text of an element that is not to be opened.

    With `wraps`, an opened element whose tag is too long has each attribute on a line.
    """
    lines: list[str] = []

    def add_children(parent: Node, indent: str) -> None:
        gap, is_first = "", True
        for node in parent.children:
            if node.is_blank:
                gap = node.opening
                continue
            if gap.count("\n") > 1 and not is_first:
                lines.append("")
            if node.opening.startswith("<!--") and "\n" not in gap and parent.name:
                lines[-1] += " " * (not is_first) + node.opening
            elif not node.name:
                lines.append(indent + node.opening)
            elif line := one_line(node, text):
                lines.append(indent + line)
            else:
                is_long = wraps and len(indent + opening(node)) >= WIDTH
                between = f"\n{indent}{_INDENT * 2}" if is_long else " "
                lines.append(f"{indent}{opening(node, between)}>")
                add_children(node, indent + _INDENT)
                lines.append(f"{indent}</{node.name}>")
            gap, is_first = "", False

    add_children(read_markup(text), "")
    return "\n".join(lines) + "\n"


def opening(node: Node, between: str = " ") -> str:
    """The start tag, without its closing bracket."""
    values = [(key, double or single) for key, double, single in ATTRIBUTE.findall(node.opening)]
    pairs = (f"{key}='{value}'" if '"' in value else f'{key}="{value}"' for key, value in values)
    return f"<{node.name} {between.join(pairs)}".rstrip()

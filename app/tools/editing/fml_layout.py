"""FML in the one style.

An element takes one line if it holds only text, is a clause, or wraps one element that takes one
line. So a fuzzy set is one line, and so is each condition of a rule.
"""

import re

from kosumi.app.tools.editing.markup import SPACE, Node
from kosumi.app.tools.editing.xml_layout import lay_out, opening
from kosumi.kernel.fuzzy.formats.document import parse_xml

_ALWAYS_OPEN = re.compile(r".*(system|controller|base|variable|rule)")


def format_fml(text: str, file: str = "system.fml") -> str:
    """Raises KosumiError unless the text is well-formed XML. Line ends must be line feeds."""
    parse_xml(text.encode(errors="replace"), file)
    return lay_out(text, _one_line)


def _one_line(node: Node, text: str) -> str | None:
    children = [child for child in node.children if not child.is_blank]
    if not node.children or (not children and "\n" in text[node.inner : node.end]):
        return f"{opening(node)}/>"
    if not children or any(not child.name and not child.is_remark for child in children):
        inside = text[node.inner : node.end]
        if node.tag in ("variable", "term") and len(node.children) == 1:
            inside = inside.strip(SPACE) or inside
        return f"{opening(node)}>{inside}</{node.name}>"
    if any(child.is_remark for child in children) or _ALWAYS_OPEN.fullmatch(node.tag):
        return None
    if len(children) > 1 and not node.tag.endswith("clause"):
        return None
    parts = [line for child in children if (line := _one_line(child, text))]
    is_whole = len(parts) == len(children)
    return f"{opening(node)}>{''.join(parts)}</{node.name}>" if is_whole else None

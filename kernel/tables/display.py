"""Rows as a table in a notebook."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

from kosumi.kernel.logic.check.rules import Relation, Row
from kosumi.kernel.logic.check.spelling import spelled

_ROWS_SHOWN, _PARTS_SHOWN = 30, 100


class Rows(list[Row]):
    """A list of a relation's rows."""

    def __init__(self, rows: Iterable[Row], relation: Relation) -> None:
        super().__init__(rows)
        self._relation = relation

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (self[:],)

    def _repr_html_(self) -> str:
        return html_table(self._relation, self, len(self))


def html_table(relation: Relation, rows: Iterable[Row], count: int) -> str:
    from html import escape

    def line(tag: str, cells: Iterable[Any]) -> str:
        texts = ("" if cell is None else spelled(cell, str, _PARTS_SHOWN) for cell in cells)
        return f"<tr>{''.join(f'<{tag}>{escape(text)}</{tag}>' for text in texts)}</tr>"

    size = (
        f"the first {_ROWS_SHOWN} of " * (count > _ROWS_SHOWN)
        + f"{count:,} row{'s' * (count != 1)}"
    )
    return (
        # The classes keep a notebook from setting text between dollar signs as mathematics.
        f'<table class="tex2jax_ignore mathjax_ignore"><caption>{escape(relation.name)}: {size}'
        f"</caption><thead>{line('th', relation.columns)}</thead>"
        f"<tbody>{''.join(line('td', row) for row in islice(rows, _ROWS_SHOWN))}</tbody></table>"
    )

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from kosumi.ontology.games.store.columns import pack, unpack

CELLS = [st.integers(-(2**63), 2**63 - 1), st.floats(allow_nan=False), st.text("a\0é\n\ud800")]
RELATIONS = st.lists(st.sampled_from(CELLS), max_size=4).flatmap(
    lambda cells: st.lists(st.tuples(*cells))
)


def rows(blob):
    return [tuple(row) for row in unpack(blob)]


@given(RELATIONS)
def test_rows_come_back_as_they_were(relation):
    assert rows(pack(relation)) == relation


def test_every_form_of_facts_reaches_a_run(program):
    rules = program(".decl wide(a: number, b: number) .decl mixed(a: symbol, b: float)")
    wide = np.arange(140_000).reshape(-1, 2)
    mixed = np.rec.fromarrays([["x", "y"], [0.5, 1]], names="b,a")
    result = rules.run({"wide": unpack(pack(wide)), "mixed": unpack(pack(mixed))})
    assert result["wide"] == [*map(tuple, wide.tolist())]
    assert result["mixed"] == [("x", 0.5), ("y", 1)]
    assert rows(pack(iter(["ab", "c"]))) == [("ab",), ("c",)]

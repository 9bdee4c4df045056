"""The code that admits new offers to an `eqrel`, whose table gives each member the representative
of its class. `union_find.py` has the instructions that it uses."""

from kosumi.kernel.logic.check.rules import Relation
from kosumi.kernel.logic.vm import executor as x
from kosumi.kernel.logic.vm.assembler import Assembler, TableSpec
from kosumi.kernel.logic.vm.union_find import UNTOUCHED


def add_unions(code: Assembler, relation: Relation, offers: TableSpec) -> None:
    """A member gets a row only once all the offers are in, and if its representative is new."""
    table, round_ = TableSpec.of(relation), code.registers()
    nodes = TableSpec((relation, "nodes"), 2, 1)
    absorbed = TableSpec((relation, "absorbed"), 1, 1)
    member, other, representative = (code.registers() for _ in range(3))

    def find(node: int) -> None:
        code.add(x.REPRESENTATIVE, representative, node, code.link(nodes))

    for column in range(2):
        with code.one_pass(nodes):
            code.loop(offers, {}, {column: member}, x.NEW_ROWS)
            code.require_none(table, {0: member}, x.EARLIER_PASSES_TOO)
            code.add(x.EMIT, code.link(nodes), [member, code.integer(UNTOUCHED)])
    code.add(x.MOVE, round_, x.ROUND)
    with code.block():
        code.add(x.NEXT_ROUND, [code.link(nodes)])
    code.add(x.MOVE, x.ROUND, round_)
    with code.one_pass(nodes):
        offer = code.loop(offers, {}, {}, x.NEW_ROWS)
        code.add(x.UNITE, code.link(nodes), code.link(offers), offer)
    with code.block():
        code.lookup(table, {}, {}, x.UNFINISHED_ROWS_TOO)  # The first round has no older roots.
        for column in range(2):
            with code.one_pass(absorbed):
                code.loop(offers, {}, {column: member}, x.NEW_ROWS)
                code.lookup(table, {0: member}, {1: other}, x.EARLIER_PASSES_TOO)
                find(code.lookup(nodes, {0: other}, {}))
                code.require(representative, "!=", other)
                code.add(x.EMIT, code.link(absorbed), [other])
    with code.one_pass(table):
        find(code.loop(nodes, {}, {0: member}, x.NEW_ROWS))
        code.add(x.EMIT, code.link(table), [member, representative])
    code.add(x.COUNT_MEMBERS, code.link(nodes), code.link(absorbed))
    with code.block():
        code.lookup(absorbed, {}, {}, x.UNFINISHED_ROWS_TOO)  # Only then is an index needed.
        with code.indexing([relation]), code.one_pass(table):
            code.loop(absorbed, {}, {0: other}, x.EARLIER_PASSES_TOO)
            find(code.lookup(nodes, {0: other}, {}))
            code.loop(table, {1: other}, {0: member}, x.EARLIER_PASSES_TOO)
            code.add(x.EMIT, code.link(table), [member, representative])
        code.clear(absorbed)

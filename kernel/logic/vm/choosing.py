"""The code for choice domains. A choice goes to the first rule that offers a row, and there to the
least row."""

from collections.abc import Sequence
from functools import partial

from kosumi.kernel.logic.check.strata import Admission
from kosumi.kernel.logic.vm import executor as x
from kosumi.kernel.logic.vm.arithmetic import SIGNED_KIND
from kosumi.kernel.logic.vm.assembler import Assembler, Site, TableSpec
from kosumi.kernel.logic.vm.database import Database
from kosumi.kernel.logic.vm.sorted_rows import in_order
from kosumi.kernel.logic.vm.vector_sorts import copied

_Targets = Sequence[tuple[TableSpec, int]]  # Tables, and the registers of their rows' rounds.


class Chooser:
    """Writes the code that moves some of the `candidates` to their relation and its offers."""

    def __init__(self, code: Assembler, admission: Admission) -> None:
        self._code, self._rule, self.relation = code, admission.rule, admission.rule.relation
        self._table, self._offered = TableSpec.of(self.relation), TableSpec.of(admission.offers)
        width = len(self.relation.types)
        self.candidates = TableSpec((self.relation, "candidates"), width, width)

    def choose(self, are_checked: bool = False) -> None:
        """Among the candidates, in order. If they `are_checked`, no earlier round has a rival."""
        code = self._code
        code.site = Site(self._rule, {})
        layout = code.unit.layouts.setdefault(self.relation.types, code.registers())
        offered_in, admitted_in = code.registers(), code.registers()
        candidates, chosen = code.link(self.candidates), code.link(self._table)
        listed = self.relation.choice_domains if are_checked else ()
        domains = [word for one in listed for word in (len(one), *one)]
        with code.block():
            code.add(x.MOVE, offered_in, x.ROUND)
            code.add(x.NEXT_ROUND, [candidates])
            code.add(x.MOVE, admitted_in, x.ROUND)
            with code.block():
                code.add(x.SORT, candidates, layout, int(self.relation.graded), domains, chosen)
                code.call(partial(_sort, self.candidates, self.relation.types))
            targets = ((self._offered, offered_in), (self._table, admitted_in))
            if len(self.relation.choice_domains) == 1 and not self.relation.graded:
                self._choose_first_of_each(targets)
            else:
                self._choose_in_turn(targets)
            code.clear(self.candidates)

    def _choose_in_turn(self, targets: _Targets) -> None:
        code, row = self._code, [self._code.registers() for _ in self.relation.types]
        with code.block():
            code.loop(self.candidates, {}, dict(enumerate(row)))
            with code.indexing([self.relation]):
                self.require_no_rival(row, x.UNFINISHED_ROWS_TOO)
            for table, round_ in targets:
                code.add(x.MOVE, x.ROUND, round_)
                code.store(table, row)
            code.jump(code.fail)

    def _choose_first_of_each(self, targets: _Targets) -> None:
        """With one domain, no choice bears on that for another key, so threads can share them."""
        code, row = self._code, [self._code.registers() for _ in self.relation.types]
        [domain] = self.relation.choice_domains
        # A key keeps its least place among the candidates, which stands for None here.
        columns = [*domain, None, *(c for c in range(len(row)) if c not in domain)]
        firsts = TableSpec((self.relation, "firsts"), len(columns), len(domain))
        firsts = firsts._replace(keeps="min", kind=SIGNED_KIND)
        with code.indexing([self.relation]), code.one_pass(firsts):
            place = code.loop(self.candidates, {}, dict(enumerate(row)))
            self.require_no_rival(row, x.EARLIER_PASSES_TOO)
            code.add(x.EMIT, code.link(firsts), [place if c is None else row[c] for c in columns])
        for table, round_ in targets:
            code.add(x.MOVE, x.ROUND, round_)
            with code.one_pass(table):
                loads = {at: row[c] for at, c in enumerate(columns) if c is not None}
                code.loop(firsts, {}, loads, x.EARLIER_PASSES_TOO)
                code.add(x.EMIT, code.link(table), row)
        code.clear(firsts)

    def require_no_rival(self, row: list[int], span: int = x.ALL_ROWS) -> None:
        """Fail if a row that has been chosen agrees with this one on a domain."""
        code, key = self._code, dict(enumerate(row[: self.relation.key_width]))
        with code.block() as refused:
            if self.relation.graded:  # A row that has been chosen may rise in degree.
                code.require_none(self._table, key, span)
            for domain in self.relation.choice_domains:
                with code.block():
                    code.loop(self._table, {c: row[c] for c in domain}, {}, span)
                    code.jump(refused)


def _sort(candidates: TableSpec, types: Sequence[str], _: object, database: Database) -> bool:
    rows = database.stored(candidates).rows
    copied(in_order(database.values, types, rows), into=rows)
    return True

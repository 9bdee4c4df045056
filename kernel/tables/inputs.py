"""Gathering a run's given rows: those written in the rules, those from Python, and `.input`s."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from kosumi.base.codes import Code
from kosumi.base.errors import did_you_mean, error
from kosumi.base.jit import Array
from kosumi.base.limits import Limits
from kosumi.kernel.logic.check.loader import Checked
from kosumi.kernel.logic.check.rules import Relation
from kosumi.kernel.logic.vm.values import Values
from kosumi.kernel.tables.facts_files import read_facts
from kosumi.kernel.tables.given import encode_given

Facts = Mapping[str, Any]


class Inputs:
    def __init__(self, file: str, program: Checked, limits: Limits) -> None:
        self._file, self._program, self._limits = file, program, limits
        self._values = Values()
        self._written = {
            relation: self._values.encode_rows(relation.types, list(rows))
            for relation, rows in program.facts.items()
        }

    def initial(
        self, facts: Facts, folder: str | os.PathLike[str] | None, more: Facts | None = None
    ) -> tuple[Values, dict[Relation, Array]]:
        """`facts` take the place of `.input` files, and `more` come beside them."""
        values, program = self._values.copy(), self._program
        parts = [*self.encode(facts, values).items(), *self.encode(more or {}, values).items()]
        for directive in program.directives if folder is not None else ():
            if directive.kind == "input" and directive.relation not in facts:
                relation = program.relations[directive.relation]
                rows = read_facts(directive, relation, Path(folder or ""), values, self._limits)
                parts.append((program.links.get(relation, relation), rows))
        given = dict(self._written)
        for relation, rows in parts:
            given[relation] = np.concatenate([given[relation], rows]) if relation in given else rows
        return values, given

    def encode(self, facts: Facts, values: Values) -> dict[Relation, Array]:
        program, encoded = self._program, {}
        if not isinstance(facts, Mapping):
            hint = 'write {"edge": [(1, 2)]}'
            raise error(
                Code.BAD_OPTION, self._file, "facts are given by the name of their relation", hint
            )
        for name, rows in facts.items():
            relation = program.relations.get(name)
            if relation is None:
                cause = f"facts were given for '{name}', which is not a declared relation"
                raise error(
                    Code.UNKNOWN_NAME, self._file, cause, did_you_mean(str(name), program.relations)
                )
            if relation.compute or relation in program.inline:
                raise error(
                    Code.NOT_STORED,
                    relation.place,
                    f"facts were given for '{name}', which is not stored",
                )
            encoded[program.links.get(relation, relation)] = encode_given(relation, rows, values)
        return encoded

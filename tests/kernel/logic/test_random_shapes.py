"""Programs of odd shapes give a naive evaluator's rows, in runs, sessions and explanations."""

import random

import pytest
from random_programs import by_relation
from random_shapes import RandomProgram, canonical, spell


def given(facts):
    return by_relation([(name, *row) for name, row in facts])


def rows_of(result, model):
    return {name: {*map(canonical, result[name])} for name in model}


@pytest.mark.parametrize("seed", [*range(8), 61, 82, 91495])
def test_a_run_a_session_and_their_answers_are_the_naive_ones(program, seed):
    choose = random.Random(seed)
    made = RandomProgram(choose)
    facts, loaded = set(made.random_facts(20)), program(made.text)
    model = made.model(facts)
    assert rows_of(loaded.run(given(facts)), model) == model
    session = loaded.session(given(facts))
    for _ in range(2):
        add, retract = made.random_facts(3), choose.sample(sorted(facts, key=repr), 3)
        session.update(add=given(add), retract=given(retract))
        facts = facts - {*retract} | {*add}
        assert rows_of(session, model) == (model := made.model(facts))
    for relation in made.relations[-2:]:
        row = made.random_row(relation)
        if None not in (texts := [*map(spell, relation.types, row)]):
            answer = session.why(f"{relation.name}({', '.join(texts)})")
            assert answer.holds == (row in model[relation.name])

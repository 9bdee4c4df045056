"""Random programs give Soufflé's rows, sessions equal fresh runs, and every row can say why."""

import random
import shutil

import pytest
from random_dialect import FEATURES, check_against_souffle, random_edges, random_program
from random_programs import all_facts, by_relation
from random_records import random_record_rules

from kosumi.kernel.logic.check.column_types import NIL
from kosumi.kernel.logic.check.printing import show_fact


def cases(seeds):
    alone = [
        pytest.param([one], seed, id=f"{one.__name__}-{seed}") for one in FEATURES for seed in seeds
    ]
    return [*alone, *(pytest.param(FEATURES, seed, id=f"all-{seed}") for seed in seeds)]


def made(program, features, seed):
    choose = random.Random(seed)
    text = random_program(choose, choose.sample(features, len(features)))
    return choose, text, program(text), set(random_edges(choose, 18))


@pytest.mark.skipif(not shutil.which("souffle"), reason="needs Soufflé")
@pytest.mark.parametrize(("features", "seed"), cases(range(2)))
def test_the_rows_are_souffles(program, tmp_path, features, seed):
    _, text, loaded, facts = made(program, features, seed)
    check_against_souffle(text, facts, loaded.run(by_relation(facts)), tmp_path)


def ends_in_given_facts(proof, above=()):
    return proof not in above and all(
        ends_in_given_facts(step, (*above, proof)) for step in proof.children
    )


@pytest.mark.parametrize(("features", "seed"), cases(range(2)))
def test_a_session_equals_a_fresh_run_and_explains_itself(program, features, seed):
    choose, _, loaded, given = made(program, features, seed)
    session = loaded.session(by_relation(given))
    before = all_facts(session)
    for step in range(5):
        add, retract = random_edges(choose, 2), choose.sample(sorted(given), step % 3)
        changes = session.update(add=by_relation(add), retract=by_relation(retract))
        given = given - set(retract) | set(add)
        shuffled = choose.sample(sorted(given), len(given))
        after = all_facts(loaded.run(by_relation(shuffled)))
        assert all_facts(session) == after
        assert (all_facts(changes.added), all_facts(changes.removed)) == (
            after - before,
            before - after,
        )
        for name, *row in choose.sample(sorted(after, key=repr), 3):
            fact = show_fact(name, [NIL if value is None else value for value in row])
            assert session.why(fact).proof.fact == fact
            assert ends_in_given_facts(session.why(fact).proof)
        for name, *row in sorted(before - after, key=repr)[:3]:
            assert session.why(show_fact(name, row)).to_json()["failures"]
        before = after


@pytest.mark.parametrize("seed", range(3))
def test_sessions_and_explanations_with_records_of_every_shape(program, seed):
    choose = random.Random(seed)
    loaded = program(".decl e, f(a: number, b: number)\n" + random_record_rules(choose))
    session, given = loaded.session(), set()
    for _ in range(4):
        add = [edge[:3] for edge in random_edges(choose, 5)]
        retract, before = choose.sample(sorted(given), len(given) // 3), all_facts(session)
        session.update(add=by_relation(add), retract=by_relation(retract))
        given = given - set(retract) | set(add)
        after = all_facts(loaded.run(by_relation(given)))
        assert all_facts(session) == after
        changed = sorted(before ^ after, key=repr)
        for name, *row in choose.sample(changed, min(6, len(changed))):
            fact = show_fact(name, [NIL if value is None else value for value in row])
            assert session.why(fact).holds == ((name, *row) in after)

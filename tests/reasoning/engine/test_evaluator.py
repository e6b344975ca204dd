from random import Random
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import generators, oracle, structures
from helpers.structures import ROLES, random_structure, run

from kb.ontology.rule_files import read_rules
from perception.errors import InputError
from reasoning.engine.closed_world import rules_of
from reasoning.engine.structure import Structure
from reasoning.language import concepts as c
from reasoning.language.parser import parse
from reasoning.language.theory import Refusal, Theory
from reasoning.recognition.sub_activities import SubActivity, SubActivityRules

LEAVES = [*structures.LEAVES, c.Some(c.Role("f"), c.Name("Low")), c.Compare(">=", c.Role("f"), 3)]


def world_of(structure, theory, atom=None):
    return SimpleNamespace(
        logic=theory.logic,
        sets=theory.fuzzy_sets,
        atom=atom or (lambda name, x: structure.concepts[name].get(x, 0)),
        named=lambda name, x: structure.names[x] == name,
        value=lambda name, x: structure.values[name].get(x),
        edges=lambda role, x: structure.fillers[role][x].items(),
    )


@pytest.mark.parametrize("logic", ["zadeh", "lukasiewicz"])
@pytest.mark.parametrize("seed", range(20))
def test_random_concepts_equal_the_oracle(seed, logic):
    random = Random(seed)
    theory = generators.theory(logic)
    structure = random_structure(random)
    concepts = [generators.concept(random, 0, [LEAVES], [[(role, 0) for role in ROLES]]) for _ in range(25)]
    expected = [[oracle.degree(concept, x, world_of(structure, theory)) for x in range(6)] for concept in concepts]
    np.testing.assert_allclose(run(theory, concepts, structure), expected, atol=1e-9)


@pytest.mark.parametrize("seed", range(10))
def test_recursion_reaches_the_least_fixpoint_before_it_is_negated(seed):
    structure = random_structure(Random(seed))
    theory = parse("""
        (define-fuzzy-logic zadeh)
        (define-concept P (or A (some R Q)))
        (define-concept Q (w-sum (0.6 (some S P)) (0.3 Q) (0.1 (all R P))))
        (define-concept N (or (not P) (0.9 (some R N))))""")
    degrees = {name: [0] * 6 for name in "PQN"}
    rules = rules_of(theory)
    world = world_of(
        structure, theory, lambda name, x: degrees[name][x] if name in degrees else structure.concepts[name].get(x, 0)
    )
    for stratum in ("PQ", "N"):
        for name in stratum * 400:
            degrees[name] = [oracle.degree(rules[name][0], x, world) for x in range(6)]
    np.testing.assert_allclose(
        run(theory, list(map(c.Name, "NQP")), structure), [degrees[name] for name in "NQP"], atol=1e-9
    )


@pytest.mark.parametrize(
    "rules", ["(implies (not P) P)", "(implies (not Q) P) (implies (not P) Q)", "(implies ([<= 0.5] P) P)"]
)
def test_recursion_through_negation_is_refused(rules):
    with pytest.raises(Refusal, match="depends on its own negation"):
        run(parse(rules), [c.Name("P")], random_structure(Random(0)))


@pytest.mark.parametrize(("kind", "expected"), [("z", 0.8), ("l", 0.1), ("g", 0.3), ("kd", 0.3)])
def test_graded_rules(kind, expected):
    structure = Structure(Theory())
    structure.assign("A", structure.add("a"), 0.8)
    assert run(parse(f"({kind}-implies A P 0.3)"), [c.Name("P")], structure)[0, 0] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("rules", "words"),
    [
        ("(define-concept Pe Pee)(define-concept P Pe2)", "Pe2 is not defined. Did you mean Pe?"),
        ("(define-concept P (some T A))", "T is no role"),
        ("(define-concept P (w-sum (0.7 A) (0.7 B)))", "sum to 1.4"),
        ("(implies A (or P B))", r"cannot conclude \(or P B\)"),
        (
            "(define-concept P P1)" + "".join(f"(define-concept P{n} P{n + 1})" for n in range(1, 500)),
            "chained more than 200",
        ),
    ],
    ids=range(5),
)
def test_rules_that_cannot_run_are_named(rules, words):
    with pytest.raises(InputError, match=words):
        run(parse(rules), [c.Name("P")], random_structure(Random(0)))


def test_the_cad120_rules_by_hand_and_in_bulk(data):
    rules = SubActivityRules(read_rules(data / "cad120/rules/repaired.fdl"))
    steps = [
        SubActivity({"reaching": 0.9}, {"milk": 1}, 0.8),
        SubActivity({"pouring": 0.5}, {"box": 0.6}),
        SubActivity({"null": 1}, {}),
    ]
    degrees = rules.degrees(steps)
    assert degrees["cereal"] == pytest.approx(0.17 * 0.8 + 0.16 * 0.5)
    assert degrees["bending"] == pytest.approx(0.47)
    windows = [steps[: n % 4] for n in range(1300)]
    np.testing.assert_array_equal(
        rules.bulk(rules.batch(windows)), [list(rules.degrees(window).values()) for window in windows]
    )

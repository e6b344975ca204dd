"""Class expression learning, against a naive closed-world checker."""

import operator
from itertools import product
from random import Random

import numpy as np
import pytest

import kb
from reasoning.expressions import budget, learner
from reasoning.expressions.bitsets import unpacked
from reasoning.expressions.enumeration import ExpressionEnumerator
from reasoning.expressions.expression import atom, joined
from reasoning.expressions.facts import Facts
from reasoning.expressions.learner import ALGORITHMS, cross_validate, instances, learn
from reasoning.expressions.refinement import RefinementOperator
from reasoning.expressions.scopes import ExampleScope
from reasoning.expressions.uniformity import uniform
from reasoning.language import concepts as c

R, S, T, U = map(c.Role, "rstu")


def random_facts(seed, size=70):
    """s is in the transitive t, which is in u; r is symmetric for odd seeds."""
    random = np.random.default_rng(seed)

    def some(count):
        return random.integers(0, size, count)

    return Facts(
        size,
        {name: some(25) for name in "ABC"},
        {"r": (some(90), some(90) // 2), "s": (some(40), some(40)), "t": (some(15), some(15)), "u": (some(9), some(9))},
        {"n": (some(60), random.integers(0, 9, 60) / 2)},
        {"x": {"red": some(20), "blue": some(20)}},
        {individual: f"i{individual}" for individual in range(size)},
        [("A", "B"), ("B", "D"), ("C", "D")],
        [(S, T), (T, U), *[(R, R.inverted())] * (seed % 2)],
        ["t"],
    )


def naive_checker(facts):
    """Applies every axiom to sets until nothing changes, then reads a concept by its definition."""
    types = {(name, item) for name, members in facts.classes.items() for item in members.tolist()}
    edges = {(c.Role(name), *map(int, pair)) for name, ends in facts.roles.items() for pair in zip(*ends, strict=True)}
    size = None
    while size != (len(types), len(edges)):
        size = (len(types), len(edges))
        types |= {(wide, item) for (name, item), (narrow, wide) in product(types, facts.subclasses) if name == narrow}
        edges |= {(role.inverted(), b, a) for role, a, b in edges}
        edges |= {(wide, a, b) for (role, a, b), (narrow, wide) in product(edges, facts.subroles) if role == narrow}
        for name in facts.transitive:
            pairs = [(a, b) for role, a, b in edges if role == c.Role(name)]
            edges |= {(c.Role(name), a, d) for (a, b), (middle, d) in product(pairs, pairs) if b == middle}
    fillers = {}
    for role, a, b in edges:
        fillers.setdefault((role, a), []).append(b)

    def holds(concept, x):
        match concept:
            case c.Constant(degree):
                return degree == 1
            case c.Name(name):
                return (name, x) in types
            case c.Nominal(name):
                return facts.names.get(x) == name
            case c.Not(operand):
                return not holds(operand, x)
            case c.Connective(kind, operands):
                return {"g-and": all, "g-or": any}[kind](holds(item, x) for item in operands)
            case c.Compare("=", role, text):
                return x in facts.texts[role.name][text]
            case c.Compare(test, role, bound):
                passes = {">=": operator.ge, "<=": operator.le}[test]
                return any(a == x and passes(value, bound) for a, value in zip(*facts.numbers[role.name], strict=True))
        result = [holds(concept.operand, item) for item in fillers.get((concept.role, x), ())]
        return all(result) if isinstance(concept, c.All) else sum(result) >= getattr(concept, "count", 1)

    return lambda concept, individuals: [holds(concept, item) for item in individuals]


@pytest.mark.parametrize("seed", range(4))
def test_every_stored_extension_is_the_naive_one_and_refinements_narrow(seed):
    facts = random_facts(seed)
    random = Random(seed)
    examples = np.arange(30, 70)
    check = naive_checker(facts)
    scope = ExampleScope(facts, examples)
    enumerator = ExpressionEnumerator(scope, budget.Budget(np.inf, None), seed)
    expressions = [member for n in range(1, 6) for member in enumerator.expressions(scope, n)]
    assert {member.kind for member in expressions} == {"atom", "and", "or", "some", "only", "min", "max"}
    assert len({member.bits for member in expressions}) == len(expressions)
    sample = expressions[:60] + random.sample(expressions, 100)
    for expression, growth in product(sample[::2], range(3)):
        refined = [
            member
            for batch in RefinementOperator(enumerator).refinements(scope, expression, growth)
            for member in batch
        ]
        assert all(
            member.bits & ~expression.bits == 0 and member.length == expression.length + growth for member in refined
        )
        sample += refined[-1:]
    for expression in sample:
        expected = check(expression.concept(), examples)
        assert unpacked(expression.bits, len(examples)).tolist() == expected
        assert instances(facts, expression.concept(), examples[::-1]).tolist() == expected[::-1]


@pytest.mark.parametrize(("algorithm", "seed"), list(product(ALGORITHMS, range(2))))
def test_scores_are_the_naive_ones_and_repeat(algorithm, seed):
    facts = random_facts(seed)
    learned, again = (learn(facts, range(20), range(20, 50), algorithm, 60, seed, 30_000) for _ in range(2))
    assert (learned.best, learned.tested) == (again.best, again.tested)
    for scored in learned.best:
        answers = naive_checker(facts)(scored.concept, range(50))
        true_positives, false_positives = sum(answers[:20]), sum(answers[20:])
        assert (scored.f1, scored.accuracy) == pytest.approx(
            (2 * true_positives / (true_positives + false_positives + 20), (true_positives + 30 - false_positives) / 50)
        )


@pytest.mark.parametrize("algorithm", ["beam", "celoe"])
def test_finds_an_order_of_events(algorithm):
    windows, events = np.repeat(np.arange(300), 6), 300 + np.arange(1800)
    kinds, inside = np.random.default_rng(0).integers(0, 5, 1800), np.flatnonzero(windows[1:] == windows[:-1])
    facts = Facts(
        2100,
        {f"K{kind}": events[kinds == kind] for kind in range(5)},
        {"r": (windows, events), "s": (events[inside], events[inside + 1])},
        subroles=[(S, T)],
        transitive=["t"],
    )
    wanted = np.array([1 in row and 2 in row[row.index(1) :] for row in kinds.reshape(300, 6).tolist()])
    learned = learn(facts, np.flatnonzero(wanted[:200]), np.flatnonzero(~wanted[:200]), algorithm, 60, 0, 10**7)
    assert instances(facts, learned.best[0].concept, range(300)).tolist() == wanted.tolist()


def test_validation_keeps_noise_out_of_the_answer():
    random = np.random.default_rng(0)
    flags = random.random((30, 400)) < 0.5
    wanted = (flags[0] & flags[1]) ^ (random.random(400) < 0.1)
    facts = Facts(400, {f"C{n}": np.flatnonzero(row) for n, row in enumerate(flags)})
    concept = learn(facts, np.flatnonzero(wanted), np.flatnonzero(~wanted), seconds=60).best[0].concept
    assert set(c.conjuncts(concept)) == {c.Name("C0"), c.Name("C1")}


def test_of_equal_expressions_the_one_that_repeats_itself_is_taken():
    edges = (np.array([0, 1, 2]), np.array([3, 4, 5]))
    facts = Facts(6, {"A": np.array([0, 4]), "B": np.array([4])}, {"r": edges})
    scope = ExampleScope(facts, np.arange(3))
    enumerator = ExpressionEnumerator(scope, budget.Budget(np.inf, None), 0)
    [[some]] = enumerator.restricted(scope.link(R), "some", [atom(c.Name("B"), 0b010)])
    result = uniform(enumerator, joined("or", atom(c.Name("A"), 0b001), some)).concept()
    assert result == c.joined("g-or", c.Name("A"), c.Some(R, c.Name("A")))


def test_no_fold_is_seen_by_its_own_search(monkeypatch):
    seen = []

    def observed_learn(facts, positives, negatives, *options):
        seen.append({*positives, *negatives})
        return learn(facts, positives, negatives, *options)

    monkeypatch.setattr(learner, "learn", observed_learn)
    cross_validate(random_facts(0), range(20), range(20, 50), 5, expressions=1000)
    assert [len(training) for training in seen] == [40] * 5
    assert all(sum(example not in training for training in seen) == 1 for example in range(50))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_spent_budget_gives_the_best_so_far(algorithm, monkeypatch):
    problem = (random_facts(0), range(20), range(20, 50), algorithm)
    assert learn(*problem, 1e-9).best[0].concept == c.TOP
    monkeypatch.setattr(budget, "MEMORY", 1_000_000)
    assert learn(*problem, np.inf).best[0].accuracy > 0.6


def test_a_transitive_role_is_not_counted():
    with pytest.raises(kb.InputError, match="transitive"):
        instances(random_facts(0), c.AtLeast(2, U, c.TOP))

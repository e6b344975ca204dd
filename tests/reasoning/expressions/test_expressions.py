"""Class expression learning, against a naive closed-world checker and on ontologies written here."""

import operator
from itertools import product
from random import Random

import numpy as np
import pyhornedowl
import pytest

import kb
from kb.description.assertions import Assertions
from kb.description.rendering import rendered
from kb.ontology.loading import load
from reasoning.expressions import budget, learner
from reasoning.expressions.bitsets import unpacked
from reasoning.expressions.enumeration import ExpressionEnumerator
from reasoning.expressions.expression import atom, joined
from reasoning.expressions.facts import Facts
from reasoning.expressions.learner import ALGORITHMS, cross_validate, instances, learn
from reasoning.expressions.refinement import Operator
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
        {each: f"i{each}" for each in range(size)},
        [("A", "B"), ("B", "D"), ("C", "D")],
        [(S, T), (T, U), *[(R, R.inverted())] * (seed % 2)],
        ["t"],
    )


def naive_checker(facts):
    """Applies every axiom to sets until nothing changes, then reads a concept by its definition."""
    types = {(name, each) for name, members in facts.classes.items() for each in members.tolist()}
    edges = {(c.Role(name), *map(int, pair)) for name, ends in facts.roles.items() for pair in zip(*ends, strict=True)}
    before = None
    while before != (before := (len(types), len(edges))):
        types |= {(wide, each) for (name, each), (narrow, wide) in product(types, facts.subclasses) if name == narrow}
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
                return {"g-and": all, "g-or": any}[kind](holds(each, x) for each in operands)
            case c.Compare("=", role, text):
                return x in facts.texts[role.name][text]
            case c.Compare(test, role, bound):
                passes = {">=": operator.ge, "<=": operator.le}[test]
                return any(a == x and passes(value, bound) for a, value in zip(*facts.numbers[role.name], strict=True))
        found = [holds(concept.operand, each) for each in fillers.get((concept.role, x), ())]
        return all(found) if isinstance(concept, c.All) else sum(found) >= getattr(concept, "count", 1)

    return lambda concept, individuals: [holds(concept, each) for each in individuals]


@pytest.mark.parametrize("seed", range(4))
def test_every_stored_extension_is_the_naive_one_and_refinements_narrow(seed):
    facts, random, examples = random_facts(seed), Random(seed), np.arange(30, 70)
    check, scope = naive_checker(facts), ExampleScope(facts, examples)
    enumerator = ExpressionEnumerator(scope, budget.Budget(np.inf, None), seed)
    expressions = [each for n in range(1, 6) for each in enumerator.expressions(scope, n)]
    assert {each.kind for each in expressions} == {"atom", "and", "or", "some", "only", "min", "max"}
    assert len({each.bits for each in expressions}) == len(expressions)
    sample = expressions[:60] + random.sample(expressions, 100)
    for expression, growth in product(sample[::2], range(3)):
        refined = [each for batch in Operator(enumerator).refinements(scope, expression, growth) for each in batch]
        assert all(each.bits & ~expression.bits == 0 and each.length == expression.length + growth for each in refined)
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
    for each in learned.best:
        answers = naive_checker(facts)(each.concept, range(50))
        hits, slips = sum(answers[:20]), sum(answers[20:])
        assert (each.f1, each.accuracy) == pytest.approx((2 * hits / (hits + slips + 20), (hits + 30 - slips) / 50))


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
    enumerator = ExpressionEnumerator(scope := ExampleScope(facts, np.arange(3)), budget.Budget(np.inf, None), 0)
    [[some]] = enumerator.restricted(scope.link(R), "some", [atom(c.Name("B"), 0b010)])
    found = uniform(enumerator, joined("or", atom(c.Name("A"), 0b001), some)).concept()
    assert found == c.joined("g-or", c.Name("A"), c.Some(R, c.Name("A")))


def test_no_fold_is_seen_by_its_own_search(monkeypatch):
    seen = []
    monkeypatch.setattr(learner, "learn", lambda facts, p, n, *rest: seen.append({*p, *n}) or learn(facts, p, n, *rest))
    cross_validate(random_facts(0), range(20), range(20, 50), 5, expressions=1000)
    assert [len(each) for each in seen] == [40] * 5
    assert all(sum(example not in each for each in seen) == 1 for example in range(50))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_spent_budget_gives_the_best_so_far(algorithm, monkeypatch):
    problem = (random_facts(0), range(20), range(20, 50), algorithm)
    assert learn(*problem, 1e-9).best[0].concept == c.TOP
    monkeypatch.setattr(budget, "MEMORY", 1_000_000)
    assert learn(*problem, np.inf).best[0].accuracy > 0.6


def test_a_transitive_role_is_not_counted():
    with pytest.raises(kb.InputError, match="transitive"):
        instances(random_facts(0), c.AtLeast(2, U, c.TOP))


FAMILY = """@prefix : <http://example.org/family#> .
:Mother rdfs:subClassOf :Female . :hasSon rdfs:subPropertyOf :hasChild . :hasParent owl:inverseOf :hasChild .
:Female a owl:Class . :hasChild a owl:ObjectProperty . :age a owl:DatatypeProperty .
:a a :Mother ; :hasSon :e ; :age 50 . :b a :Female ; :age 40 . :f :hasParent :b . :c a :Female ; :hasChild :d ; :age 70 .
:d a :Female ; :age 45 . :e a :Male ; :hasChild :g ; :age 30 . :f a :Female ; :age 9 . :g a :Male ; :age 3 .
"""


@pytest.fixture
def describe(run, write):
    def describe(*options, pos="a\nb\nc\n", neg="d\ne\nf\ng\n", more=""):
        files = write(FAMILY + more, "family.ttl"), "--pos", write(pos, "pos.txt"), "--neg", write(neg, "neg.txt")
        return run("describe", *files, "--seconds", 60, "--expressions", 20_000, *options)

    return describe


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_describes_mothers(describe, algorithm):
    found = describe(
        "--json", "--algorithm", algorithm, "--exclude", "age", more=":d :hasParent :x . :x a :Male ."
    ).json
    assert (found["f1"], found["accuracy"]) == (1, 1)
    assert found["baseline"] == {"expression": "Thing", "f1": 0.6, "accuracy": 3 / 7, "length": 1}
    assert {"tested", "seconds"} <= found.keys() - {"cv_f1"}


def test_prints_manchester_syntax_beside_thing(describe):
    out = describe("--folds", 2, pos="a\nb\nc\nd", neg="e\nf\ng").out
    assert out.startswith("age some (xsd:integer[>= 40])\n")
    assert "0.727     0.571  Thing\n\nHeld out, over 2 folds" in out


def test_lists_as_people_save_them(describe):
    pos = '\ufeff# mothers\r\n<http://example.org/family#a>\r\n\r\n"b",\r\n:c  # the eldest\r\na\r\n'
    assert describe(pos=pos).out == describe().out


def test_an_excluded_property_takes_its_inverse_and_sub_properties_along(write):
    facts = Assertions(load(write(FAMILY, "family.ttl")).graph, ["http://example.org/family#hasChild"]).facts
    assert (facts.steps, list(facts.numbers)) == ({}, ["age"])


def test_definitions_domains_and_ranges_classify(write):
    more = """:hasSon rdfs:range :Son . :age rdfs:domain :Person .
    :Parent owl:equivalentClass [ owl:onProperty :hasChild ; owl:someValuesFrom :Person ] ; a owl:Class .
    :Elder owl:equivalentClass [ owl:onProperty :hasChild ; owl:someValuesFrom :Parent ] ; a owl:Class .
    :Childless owl:equivalentClass [ owl:complementOf :Parent ] ; a owl:Class .
    :Son a owl:Class . :Person a owl:Class ."""
    assertions = Assertions(load(write(FAMILY + more, "family.ttl")).graph)
    members = {name: "".join("abcdefg"[at] for at in each) for name, each in assertions.facts.members.items()}
    assert (members["Son"], members["Parent"], members["Elder"]) == ("e", "abce", "a")
    assert assertions.unused == ["the definition of Childless"]


def test_every_constructor_is_printed_as_manchester_syntax_has_it(write):
    assertions = Assertions(load(write(FAMILY + ':a :ill true ; :says "a \\"b\\""@en .', "family.ttl")).graph)
    child = c.Role("hasChild")
    for concept, text in {
        c.Not(c.AtLeast(3, child.inverted(), c.Name("Male"))): "(inverse hasChild) max 2 Male",
        c.AtLeast(2, child, c.Not(c.Name("Male"))): "hasChild min 2 (not Male)",
        c.All(child, c.joined("g-or", c.Name("Male"), c.Name("Mother"))): "hasChild only (Male or Mother)",
        c.Some(child, c.Nominal("e")): "hasChild value e",
        c.Compare("=", c.Role("ill"), "true"): "ill value true",
        c.Compare("=", c.Role("says"), 'a "b"'): 'says value "a \\"b\\""@en',
    }.items():
        assert rendered(concept, assertions) == text


@pytest.mark.parametrize("syntax", ["rdf", "owx", "ofn"])
def test_any_syntax_gives_the_same_answer(write, syntax):
    lists = write("a\nb\nc", "pos.txt"), write("d\ne\nf\ng", "neg.txt")
    declared = "".join(f":{each} a owl:ObjectProperty ." for each in ("hasSon", "hasParent"))
    turtle = write(
        f"{FAMILY}{declared} :Male a owl:Class . :Mother a owl:Class . <http://example.org/family> a owl:Ontology .",
        "family.ttl",
    )
    saved = pyhornedowl.open_ontology_from_string(load(turtle).graph.serialize(format="xml"), "rdf")
    first, second = (
        kb.describe(each, *lists, seconds=60, expressions=20_000)
        for each in (turtle, write(saved.save_to_string(syntax), "family.owl"))
    )
    assert (first.expression, first.f1) == (second.expression, 1)


@pytest.mark.parametrize(
    ("options", "files", "message"),
    [
        ((), {"pos": "a\n\nnobody"}, "pos.txt:3: the ontology has no individual nobody"),
        ((), {"pos": "http://example.org/other#a"}, "Did you mean a?"),
        ((), {"neg": "d\na"}, "neg.txt:2: a is also a positive example"),
        ((), {"neg": "# none\n"}, "neg.txt: lists no individual"),
        ((), {"more": "<http://example.org/other#a> a :Male ."}, "2 individuals are called a"),
        (("--exclude", "aeg"), {}, "no property aeg"),
        (("--folds", 4), {}, "the rarer has 3"),
        (("--algorithm", "foil"), {}, "beam, celoe, ocel"),
        (("--seconds", 0), {}, "above 0"),
    ],
)
def test_bad_input_is_named(describe, options, files, message):
    outcome = describe(*options, **files)
    assert outcome.code == 2
    assert message in outcome.err


def test_aunts_of_the_family_benchmark(data):
    folder = data / "sml-bench/family"
    found = kb.describe(
        folder / "family.owl", folder / "lp/Aunt/pos.txt", folder / "lp/Aunt/neg.txt", seconds=60, expressions=5 * 10**7
    )
    assert (found.f1, found.positives, found.negatives) == (1, 41, 41)

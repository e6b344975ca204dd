"""fuzzyDL's queries. An answer is given only when a lower bound and a model agree on it."""

from typing import Literal, NamedTuple

from perception.errors import InputError
from reasoning.language import concepts as c
from reasoning.language import theory as t
from reasoning.language.sexpr import quote
from reasoning.language.writer import concept_text
from reasoning.open_world.chase import TOLERANCE, Chase, Clash
from reasoning.open_world.defuzzify import maxima
from reasoning.open_world.knowledge_base import KnowledgeBase

DIGITS = 6
BISECTIONS = 23  # Enough for DIGITS.
SOMEBODY = "\n"  # A name that no file can spell.


class QueryAnswer(NamedTuple):
    """A query as it was written, and its degree or value."""

    query: str
    answer: float | Literal["inconsistent"]


def answer_queries(theory: t.Theory) -> list[QueryAnswer]:
    """The answers to the theory's queries, in order. Raises `Refusal` where one cannot be exact."""
    queries = theory.of(t.Query)
    goals = [query.concept for query in queries if query.kind != "bnp?"]
    # The parts of a double negation are the goal and its negation, and a query may assert either.
    base = KnowledgeBase(theory, [c.Not(c.Not(goal)) for goal in goals])
    try:
        model = Chase(base)
    except Clash:
        return [QueryAnswer(query.text, "inconsistent") for query in queries]
    single_queries = [single for query in queries for single in _split(query, base)]
    # Adding 0.0 turns -0.0 into 0.0.
    return [QueryAnswer(query.text, round(_answer(query, model), DIGITS) + 0.0) for query in single_queries]


def _split(query: t.Query, base: KnowledgeBase) -> list[t.Query]:
    """The query itself or, for all-instances?, a min-instance? for each individual."""
    if query.kind != "all-instances?":
        return [query]
    texts = {name: f"(min-instance? {quote(name)} {concept_text(query.concept)})" for name in base.individuals}
    return [t.Query("min-instance?", text, query.concept, name, place=query.place) for name, text in texts.items()]


def _answer(query: t.Query, model: Chase) -> float:
    """The answer to one query about a consistent knowledge base. A least degree is 1 minus the negation's greatest."""
    base = model.base
    concept = query.concept
    individual = query.individual or SOMEBODY
    anyone = [SOMEBODY, *base.individuals]
    match query.kind:
        case "sat?":
            return 1.0
        case "min-instance?":
            low, high = model.bounds(individual, concept)
            return low if high - low <= TOLERANCE else 1 - _greatest(base, [individual], c.Not(concept), query)
        case "max-instance?":
            return _greatest(base, [individual], concept, query)
        case "min-sat?":
            return 1 - _greatest(base, anyone, c.Not(concept), query)
        case "max-sat?":
            return _greatest(base, anyone, concept, query)
        case "defuzzify-som?":
            return min(maxima(model, query))
        case "defuzzify-mom?":
            return sum(maxima(model, query)) / 2
        case "defuzzify-lom?":
            return max(maxima(model, query))
        case "bnp?":
            shape = base.theory.fuzzy_sets.get(concept.name) if isinstance(concept, c.Name) else None
            if not isinstance(shape, t.Shape) or shape.kind != "triangular":
                raise InputError("bnp? takes the name of a fuzzy number.", query.place)
            return sum(shape.numbers[2:]) / 3
    raise t.Refusal(f"{query.kind} cannot be answered bottom-up. Use a complete fuzzyDL reasoner.", query.place)


def _greatest(base: KnowledgeBase, individuals: list[str], concept: c.Concept, query: t.Query) -> float:
    """The greatest degree that one of the individuals can consistently be given, by bisection."""

    def consistent(degree: float) -> bool:
        assertions = (t.Assertion(individual, concept, degree, place=query.place) for individual in individuals)
        return any(_has_model(base, assertion, query) for assertion in assertions)

    if consistent(1.0):
        return 1.0
    low, high = 0.0, 1.0
    for _ in range(BISECTIONS):
        middle = (low + high) / 2
        if consistent(middle):
            low = middle
        else:
            high = middle
    return low


def _has_model(base: KnowledgeBase, assertion: t.Assertion, query: t.Query) -> bool:
    """Whether the knowledge base stays consistent with the assertion. Refuses the query if that cannot be told."""
    try:
        Chase(base, [assertion])
    except Clash:
        return False
    except t.Refusal:
        raise t.Refusal(
            f"{query.text} depends on choices that the knowledge base leaves open, so no exact answer can be "
            "derived bottom-up. Use a complete fuzzyDL reasoner.",
            query.place,
        ) from None
    return True

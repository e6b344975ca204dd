"""The output of Mamdani-style rules: the values of one feature at which a concept's degree is greatest."""

from collections.abc import Callable, Iterator, Mapping

import numpy as np

from reasoning.arrays import Floats
from reasoning.engine.compiler import compile_concepts
from reasoning.engine.interpretation import Column, Interpretation, Signature
from reasoning.engine.structure import THING
from reasoning.language import concepts as c
from reasoning.language import theory as t
from reasoning.language.writer import concept_text
from reasoning.open_world.chase import Chase
from reasoning.open_world.knowledge_base import KnowledgeBase

GRID = 2001  # The values that are tried first, spread evenly over the feature's range.
ZOOMS = 4
TIE = 1e-12  # A degree this close to the greatest counts as the greatest.


def maxima(model: Chase, query: t.Query) -> tuple[float, float]:
    """The smallest and the largest value of the query's feature at which its concept's degree is greatest.

    Every other feature that the concept reads must have a known value.
    """
    assert query.feature is not None
    output = query.feature.name
    individual = model.individuals[query.individual or ""]
    known = {name: values[individual] for name, values in model.structure.values.items() if individual in values}
    if output in known:
        return known[output], known[output]
    allowed = model.ranges.get(output)
    if allowed is None or not allowed.bounds:
        raise t.Refusal(f"{output} has no range to search. Add (range {output} *real* low high).", query.place)
    _check_settled(model.base, query, output, known)
    degrees_at = _degree_function(model.base, query.concept, output, known)
    return _search(degrees_at, allowed, _corners(model.base.theory))


def _check_settled(base: KnowledgeBase, query: t.Query, output: str, known: Mapping[str, float]) -> None:
    """Raises `Refusal` if the concept reads more than known values and the output, or an axiom reads the output."""
    constraints = [assertion.concept for assertion in base.theory.of(t.Assertion)]
    for implication in base.implications:
        constraints += [implication.body, implication.head]
    for axiom in base.theory.of(t.Disjoint):
        constraints += axiom.concepts

    unsettled = [leaf for leaf in _leaves(query.concept, base.macros, set()) if _role(leaf) not in (output, *known)]
    for concept in constraints:
        unsettled += [leaf for leaf in _leaves(concept, base.macros, set()) if _role(leaf) == output]
    if unsettled:
        raise t.Refusal(
            f"{concept_text(unsettled[0])} is not settled by known values and {output} alone, so this needs a solver. "
            f"Give each input a value, and use {output} only in the rules.",
            query.place,
        )


def _leaves(concept: c.Concept, macros: Mapping[str, c.Concept], unfolded: set[str]) -> Iterator[c.Concept]:
    """The restrictions, names and nominals that the concept is made of. Each macro is unfolded once."""
    if isinstance(concept, c.Name) and concept.name in macros:
        if concept.name not in unfolded:
            unfolded.add(concept.name)
            yield from _leaves(macros[concept.name], macros, unfolded)
    elif isinstance(concept, c.Restriction | c.Name | c.Nominal):
        yield concept
    else:
        for part in c.parts(concept):
            yield from _leaves(part, macros, unfolded)


def _role(leaf: c.Concept) -> str | None:
    return leaf.role.name if isinstance(leaf, c.Restriction) else None


def _degree_function(
    base: KnowledgeBase, concept: c.Concept, output: str, known: Mapping[str, float]
) -> Callable[[Floats], Floats]:
    """A function from values of the output feature to the concept's degrees. Each value is run as an individual."""
    signature = Signature({}, {}, {THING: {output, *known}})
    rules = {name: [body] for name, body in base.macros.items()}
    program = compile_concepts([(THING, concept)], rules, base.theory, signature)

    def degrees_at(values: Floats) -> Floats:
        columns = {Column(THING, "feature", name): np.full(len(values), value) for name, value in known.items()}
        columns[Column(THING, "feature", output)] = values
        degrees: Floats = program.run(Interpretation({THING: len(values)}, columns, {}))[0]
        return degrees

    return degrees_at


def _corners(theory: t.Theory) -> list[float]:
    """The numbers in the theory's shapes and comparisons, at which a degree may bend or jump."""
    corners = [number for shape in theory.fuzzy_sets.values() if isinstance(shape, t.Shape) for number in shape.numbers]
    for concept in theory.concepts():
        if isinstance(concept, c.Compare) and not isinstance(concept.value, str):
            corners.append(concept.value)
    return corners


def _search(
    degrees_at: Callable[[Floats], Floats], allowed: t.FeatureRange, corners: list[float]
) -> tuple[float, float]:
    """The smallest and the largest allowed value with the greatest degree.

    The degree is linear between the corners and the points where two sides cross. Those are found by zooming in
    wherever the degree changes direction.
    """
    low, high = allowed.bounds
    candidates = np.r_[np.linspace(low, high, GRID), corners]
    for _ in range(ZOOMS + 1):
        if allowed.datatype == "*integer*":
            candidates = np.r_[np.floor(candidates), np.ceil(candidates)]
        values = np.unique(candidates.clip(low, high))
        degrees = degrees_at(values)
        directions = np.sign(np.diff(degrees).round(13))
        bends = np.flatnonzero(np.diff(directions)) + 1
        around_bends = np.linspace(values[bends - 1], values[bends + 1], GRID // 4)
        candidates = np.r_[values, around_bends.ravel()]
    best = values[degrees >= degrees.max() - TIE]
    return float(best[0]), float(best[-1])

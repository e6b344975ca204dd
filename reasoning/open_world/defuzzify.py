"""The output of Mamdani-style rules: the values of one feature at which a concept's degree is greatest."""

from collections.abc import Iterator

import numpy as np

from reasoning.arrays import Floats
from reasoning.engine.compiler import compile_concepts
from reasoning.engine.interpretation import Column, Interpretation, Signature
from reasoning.engine.structure import THING
from reasoning.language import concepts as c
from reasoning.language import theory as t
from reasoning.language.writer import concept_text
from reasoning.open_world.chase import Chase

GRID, ZOOMS, LEVEL = 2001, 4, 1e-12


def maxima(model: Chase, query: t.Query) -> tuple[float, float]:
    """The smallest and the largest of them. Every other feature that the concept reads must have a known value."""
    base, theory = model.base, model.base.theory
    assert query.feature is not None
    output, x = query.feature.name, model.individuals[query.individual or ""]
    known = {name: values[x] for name, values in model.structure.values.items() if x in values}
    if output in known:
        return known[output], known[output]
    allowed = model.ranges.get(output)
    if allowed is None or not allowed.bounds:
        raise t.Refusal(f"{output} has no range to search. Add (range {output} *real* low high).", query.place)

    def leaves(concept: c.Concept, seen: set[str]) -> Iterator[c.Concept]:
        if isinstance(concept, c.Name) and concept.name in base.macros:
            yield from () if concept.name in seen else leaves(base.macros[concept.name], seen)
            seen.add(concept.name)
        elif isinstance(concept, c.Restriction | c.Name | c.Nominal):
            yield concept
        else:
            yield from (leaf for part in c.parts(concept) for leaf in leaves(part, seen))

    def reads(leaf: c.Concept) -> str | None:
        return leaf.role.name if isinstance(leaf, c.Restriction) else None

    constraints = [each.concept for each in theory.of(t.Assertion)] + [
        side for each in base.demands for side in each[:2]
    ]
    constraints += [concept for each in theory.of(t.Disjoint) for concept in each.concepts]
    unknown = [leaf for leaf in leaves(query.concept, set()) if reads(leaf) not in (output, *known)]
    unknown += [leaf for concept in constraints for leaf in leaves(concept, set()) if reads(leaf) == output]
    if unknown:
        message = (
            f"{concept_text(unknown[0])} is not settled by known values and {output} alone, so this needs a solver."
        )
        raise t.Refusal(f"{message} Give each input a value, and use {output} only in the rules.", query.place)

    signature = Signature({}, {}, {THING: {output, *known}})
    program = compile_concepts(
        [(THING, query.concept)], {name: [body] for name, body in base.macros.items()}, theory, signature
    )
    low, high = allowed.bounds

    def degrees(values: Floats) -> Floats:
        columns = {Column(THING, "feature", name): np.full(len(values), value) for name, value in known.items()}
        row: Floats = program.run(
            Interpretation({THING: len(values)}, columns | {Column(THING, "feature", output): values}, {})
        )[0]
        return row

    # The degree is linear between the shapes' points and the crossings of their sides, which zooming in finds.
    points = [n for shape in theory.fuzzy_sets.values() if isinstance(shape, t.Shape) for n in shape.numbers]
    points += [
        each.value for each in theory.concepts() if isinstance(each, c.Compare) and not isinstance(each.value, str)
    ]
    values = np.r_[np.linspace(low, high, GRID), points]
    for _ in range(ZOOMS + 1):
        values = np.unique(
            (np.r_[np.floor(values), np.ceil(values)] if allowed.datatype == "*integer*" else values).clip(low, high)
        )
        seen, found = values, degrees(values)
        bends = np.flatnonzero(np.diff(np.sign(np.diff(found).round(13)))) + 1
        values = np.r_[values, np.linspace(values[bends - 1], values[bends + 1], GRID // 4).ravel()]
    best = seen[found >= found.max() - LEVEL]
    return float(best[0]), float(best[-1])

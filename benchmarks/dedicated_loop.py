"""A numba loop generated for the ten CAD-120 rules alone, which shows what the general evaluator's generality costs."""

import numba
import numpy as np

from reasoning.language import concepts as c
from reasoning.language.theory import Definition, subclasses


def dedicated_loop(theory, rules):
    """A function that does what `rules.bulk` does, in one pass over the steps, with every degree in a local."""
    defined = {definition.name.name: definition.concept for definition in theory.of(Definition)}
    sums = {defined[f"consequent{n}"].operands[1].operand.name: defined[f"antecedent{n}"] for n in range(1, 11)}
    groups = {}  # The number of each set of objects that some term accepts.
    terms = {}
    for name in {operand.name for total in sums.values() for operand in total.operands}:
        kind, *classes = (part.name for part in c.walk(defined[name].operands[1]) if isinstance(part, c.Name))
        degrees = ["certainty[step]", f"kinds[{rules.kinds.index(kind)}, step]"]
        if classes:
            accepted = frozenset(member for root in classes for member in subclasses(theory, root))
            degrees.append(f"used{groups.setdefault(accepted, len(groups))}")
        terms[name] = f"min({', '.join(degrees)})"
    membership = np.array([[float(name in accepted) for accepted in groups] for name in rules.objects])
    totals = [_weighted_sum(sums[activity]) for activity in rules.activities]

    scope = {"np": np}
    exec(_source(terms, len(groups), totals), scope)
    loop = numba.njit(scope["loop"])
    return lambda batch: loop(batch.performs.offsets, batch.performs.degrees, batch.kinds, *batch.uses, membership)


def _weighted_sum(total):
    return " + ".join(f"{weight} * {term.name}" for weight, term in zip(total.weights, total.operands, strict=True))


def _source(terms, group_count, totals):
    """The loop's Python text. Indices are unsigned, so that numba leaves out its test for negative ones."""
    groups = range(group_count)
    lines = [
        "def loop(steps, certainty, kinds, uses, objects, use_degree, membership):",
        f" out = np.empty((len(steps) - 1, {len(totals)}))",
        " for window in range(len(steps) - 1):",
        *(f"  {name} = 0.0" for name in terms),
        "  for step in range(np.uint64(steps[window]), np.uint64(steps[window + 1])):",
        *(f"   used{g} = 0.0" for g in groups),
        "   for use in range(np.uint64(uses[step]), np.uint64(uses[step + np.uint64(1)])):",
        *(
            f"    used{g} = max(used{g}, min(use_degree[use], membership[np.uint64(objects[use]), {g}]))"
            for g in groups
        ),
        *(f"   {name} = max({name}, {degree})" for name, degree in terms.items()),
        *(f"  out[window, {column}] = {total}" for column, total in enumerate(totals)),
        " return out",
    ]
    return "\n".join(lines)

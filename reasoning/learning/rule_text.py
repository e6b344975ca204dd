"""Writes learned sums as a fuzzyDL file for people to read and edit."""

import math
import re
from collections.abc import Iterator, Mapping

from reasoning.homes.domain import ACTIVITY, IDLE
from reasoning.language import concepts as c
from reasoning.language import theory as t
from reasoning.language.english import english
from reasoning.language.sexpr import quote
from reasoning.language.writer import concept_text, statement_text
from reasoning.recognition.recogniser import Term

HEADROOM = 1.25  # So that any weight can be raised somewhat without a sum passing 1.
HEADER = """\
% Learned rules. Each activity's degree is a weighted sum of terms, and the highest degrees compete for each window.
% Edit freely: the next kb recognise uses this file as it stands, and kb learn never overwrites it.
% A weight of {doubling:.4f} doubles the odds. An activity's weights must sum to at most 1.
% "Fired" means turned on, and "stopped" turned off. Times are rough: a degree fades to one half at the time named.
"""


def rule_text(sums: Mapping[str, list[Term]], support: t.Theory) -> tuple[str, float]:
    """The file's text, and the scale by which its degrees become scores again. Each sum starts with its bias.

    All scores are shifted by the least bias and divided by one scale. That keeps their softmax, and makes them degrees.
    """
    least_bias = min(terms[0].weight for terms in sums.values())
    highest_score = max(sum(term.weight for term in terms) - least_bias for terms in sums.values())
    scale = float(math.ceil(HEADROOM * max(1, highest_score)))

    lines = [HEADER.format(doubling=math.log(2) / scale) + statement_text(t.Logic(support.logic))]
    for name, (bias, *terms) in sums.items():
        lines.append("")
        if name != IDLE:
            lines.append(f"(define-primitive-concept {quote(name)} {ACTIVITY})")
        lines.append(f"(define-concept {quote(name)} (w-sum")
        for weight, concept in terms:
            words = re.sub(r"\s+", " ", english(concept))
            lines.append(f"  % {words[:1].upper()}{words[1:]}.")
            lines.append(f"  ({weight / scale:.4f} {concept_text(concept)})")
        lines.append(f"  ({(bias.weight - least_bias) / scale:.4f} *top*)))")
    meanings = needed(support, [term.concept for terms in sums.values() for term in terms])
    lines += ["", "%%% What the names above mean", "", *map(statement_text, meanings), ""]
    return "\n".join(lines), scale


def needed(support: t.Theory, concepts: list[c.Concept]) -> list[t.Statement]:
    """The statements of `support`, in their order, without its logic and the definitions that nothing uses."""
    unused: dict[c.Concept, list[t.Statement]] = {}  # Definitions, by the name that they define.
    kept = set()
    for statement in support.statements:
        if isinstance(statement, t.Definition | t.FuzzySet | t.Feature):
            unused.setdefault(statement.name, []).append(statement)
        elif not isinstance(statement, t.Logic):
            kept.add(statement)
    waiting: list[t.Statement] = [*kept, *(t.Assertion("", concept) for concept in concepts)]
    while waiting:
        for name in _names_in(waiting.pop()):
            definitions = unused.pop(name, [])
            kept.update(definitions)
            waiting += definitions
    return [statement for statement in dict.fromkeys(support.statements) if statement in kept]


def _names_in(statement: t.Statement) -> Iterator[c.Name]:
    """The names of the concepts, modifiers, fuzzy sets and quantifiers that the statement uses."""
    for part in t.Theory((statement,)).concepts():
        attributes = (getattr(part, field, None) for field in ("modifier", "fuzzy_set", "quantifier"))
        yield from (name for name in (part, *attributes) if isinstance(name, c.Name))

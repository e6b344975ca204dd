"""Writes learned sums as a fuzzyDL file for people to read and edit."""

import math
import re
from collections.abc import Mapping

from reasoning.homes.domain import ACTIVITY, IDLE
from reasoning.language import concepts as c
from reasoning.language import theory as t
from reasoning.language.english import english
from reasoning.language.sexpr import quote
from reasoning.language.writer import concept_text, statement_text
from reasoning.recognition.rules import Term

HEADROOM = 1.25  # So that any weight can be raised somewhat without a sum passing 1.
HEADER = """\
% Learned rules. Each activity's degree is a weighted sum of terms, and the highest degrees compete for each window.
% Edit freely: the next kb recognise uses this file as it stands, and kb learn never overwrites it.
% A weight of {doubling:.4f} doubles the odds. An activity's weights must sum to at most 1.
% "Fired" means turned on, and "stopped" turned off. Times are rough: a degree fades to one half at the time named.
"""


def rule_text(sums: Mapping[str, list[Term]], support: t.Theory) -> tuple[str, float]:
    """The file, and the scale by which its degrees become scores again. Each sum starts with its bias."""
    least = min(terms[0].weight for terms in sums.values())
    scale = float(
        math.ceil(HEADROOM * max(1, *(sum(term.weight for term in terms) - least for terms in sums.values())))
    )
    lines = [HEADER.format(doubling=math.log(2) / scale) + statement_text(t.Logic(support.logic))]
    for name, (bias, *terms) in sums.items():
        lines += [
            "",
            *[f"(define-primitive-concept {quote(name)} {ACTIVITY})"] * (name != IDLE),
            f"(define-concept {quote(name)} (w-sum",
        ]
        for weight, concept in terms:
            reading = re.sub(r"\s+", " ", english(concept))
            lines += [f"  % {reading[:1].upper()}{reading[1:]}.", f"  ({weight / scale:.4f} {concept_text(concept)})"]
        lines.append(f"  ({(bias.weight - least) / scale:.4f} *top*)))")
    meanings = needed(support, [term.concept for terms in sums.values() for term in terms])
    return "\n".join([*lines, "", "%%% What the names above mean", "", *map(statement_text, meanings), ""]), scale


def needed(support: t.Theory, concepts: list[c.Concept]) -> list[t.Statement]:
    """The statements on which the concepts rest, in their order."""
    about: dict[c.Concept, list[t.Statement]] = {}
    for each in support.statements:
        if isinstance(each, t.Definition | t.FuzzySet | t.Feature):
            about.setdefault(each.name, []).append(each)
    kept = {
        each for each in support.statements if not isinstance(each, t.Definition | t.FuzzySet | t.Feature | t.Logic)
    }
    waiting: list[t.Statement] = [*kept, *(t.Assertion("", concept) for concept in concepts)]
    for statement in waiting:
        for part in t.Theory((statement,)).concepts():
            for mentioned in (part, *(getattr(part, field, None) for field in ("modifier", "fuzzy_set", "quantifier"))):
                found = about.pop(mentioned, []) if isinstance(mentioned, c.Name) else []
                kept.update(found)
                waiting += found
    return [each for each in dict.fromkeys(support.statements) if each in kept]

"""Concepts in plain words. A name is read as it is spelled, so a well-named literal explains itself."""

import re

from reasoning.language import concepts as c
from reasoning.language.writer import concept_text, number

DENIALS = {
    "is": "is not", "was": "was not", "has been": "has not been",
    "fires": "does not fire", "fired": "did not fire", "stops": "does not stop", "stopped": "did not stop",
}  # fmt: skip
TESTS = {">=": "at least", "<=": "at most", "=": "exactly"}


def spaced(name: str) -> str:
    """The name as words: "just used" for JustUsed and for just_used. Ids such as M008 and TV keep their case."""
    if "_" in name:
        return name.replace("_", " ").strip()
    words = re.sub(r"(?<=[a-z])(?=[A-Z0-9])|(?<=[A-Z0-9])(?=[A-Z][a-z])", " ", name).split()
    return " ".join(word.lower() if word[1:].islower() or word == "A" else word for word in words)


def _denied(words: str) -> str:
    """The words with their verb negated, where it is one that learned literals use."""
    for verb, denial in DENIALS.items():
        if re.search(rf" {verb}\b", words):
            if re.match(r"(a|any) ", words):
                return re.sub(r"\w+", "no", words, count=1)
            return re.sub(rf" {verb}\b", f" {denial}", words, count=1)
    return f"not {words}"


def _nested(part: c.Concept) -> str:
    """The words for a part of a concept, in brackets if it has several operands."""
    return f"({english(part)})" if isinstance(part, c.Connective | c.Aggregate) else english(part)


def english(concept: c.Concept) -> str:
    """The concept in words, or in fuzzyDL where there are no words for its form."""

    match concept:
        case c.TOP:
            return "always"
        case c.Name(name) | c.Nominal(name):
            return spaced(name)
        case c.Not(c.Name(name)):
            return _denied(spaced(name))
        case c.Not(operand):
            return f"not {_nested(operand)}"
        case c.Connective(kind, (premise, conclusion)) if kind in c.IMPLICATIONS:
            return f"if {_nested(premise)} then {_nested(conclusion)}"
        case c.Connective(kind, operands):
            separator = ", and " if kind in c.CONJUNCTIONS else ", or "
            return separator.join(map(_nested, operands))
        case c.Aggregate("w-sum", weights, operands):
            terms = zip(weights, operands, strict=True)
            return " + ".join(f"{number(weight)} × {_nested(part)}" for weight, part in terms)
        case c.Modified(modifier, operand):
            return f"{spaced(modifier.name)} {_nested(operand)}"
        case c.Some(role, operand) if not role.inverse:
            return f"{spaced(role.name)}: {'anything' if operand == c.TOP else _nested(operand)}"
        case c.All(role, operand) if not role.inverse:
            return f"{spaced(role.name)}: only {_nested(operand)}"
        case c.SigmaCount(role, operand, fuzzy_set):
            return f"{spaced(role.name)}: {_nested(operand)}, {spaced(fuzzy_set.name)}"
        case c.AtLeast(count, role, operand):
            return f"{spaced(role.name)}: {_nested(operand)}, at least {number(count)} times"
        case c.Compare(test, role, value):
            return f"{spaced(role.name)} is {TESTS[test]} {value if isinstance(value, str) else number(value)}"
    return concept_text(concept)

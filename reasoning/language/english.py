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
    """JustUsed and just_used as "just used". Ids such as M008 and TV keep their case."""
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


def english(concept: c.Concept) -> str:
    def inner(part: c.Concept) -> str:
        return f"({english(part)})" if isinstance(part, c.Connective | c.Aggregate) else english(part)

    match concept:
        case c.TOP:
            return "always"
        case c.Name(name) | c.Nominal(name):
            return spaced(name)
        case c.Not(c.Name(name)):
            return _denied(spaced(name))
        case c.Not(operand):
            return f"not {inner(operand)}"
        case c.Connective(kind, (premise, conclusion)) if kind in c.IMPLICATIONS:
            return f"if {inner(premise)} then {inner(conclusion)}"
        case c.Connective(kind, operands):
            return (", and " if kind in c.CONJUNCTIONS else ", or ").join(map(inner, operands))
        case c.Aggregate("w-sum", weights, operands):
            return " + ".join(f"{number(w)} × {inner(each)}" for w, each in zip(weights, operands, strict=True))
        case c.Modified(modifier, operand):
            return f"{spaced(modifier.name)} {inner(operand)}"
        case c.Some(role, operand) if not role.inverse:
            return f"{spaced(role.name)}: {'anything' if operand == c.TOP else inner(operand)}"
        case c.All(role, operand) if not role.inverse:
            return f"{spaced(role.name)}: only {inner(operand)}"
        case c.SigmaCount(role, operand, fuzzy_set):
            return f"{spaced(role.name)}: {inner(operand)}, {spaced(fuzzy_set.name)}"
        case c.AtLeast(count, role, operand):
            return f"{spaced(role.name)}: {inner(operand)}, at least {number(count)} times"
        case c.Compare(test, role, value):
            return f"{spaced(role.name)} is {TESTS[test]} {value if isinstance(value, str) else number(value)}"
    return concept_text(concept)

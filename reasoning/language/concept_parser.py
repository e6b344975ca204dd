"""Reads fuzzyDL concepts from S-expressions."""

import math
import re
from itertools import pairwise

from perception.errors import InputError, suggestion
from reasoning.language import concepts as c
from reasoning.language.sexpr import Form
from reasoning.language.theory import Refusal

NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
CONSTANTS = {"*top*": c.TOP, "*bottom*": c.BOTTOM}
CONNECTIVES = c.CONJUNCTIONS + c.DISJUNCTIONS
WEIGHTED = ("w-sum", "w-sum-zero", "w-max", "w-min")
ORDERED = ("owa", "choquet", "sugeno", "q-sugeno")
TESTS = (">=", "<=", "=")
# The rough-set approximations, as chains of restrictions over the similarity relation, outermost first.
ROUGH: dict[str, tuple[type[c.Some | c.All], ...]] = {
    "ua": (c.Some,), "la": (c.All,),
    "lua": (c.Some, c.Some), "tua": (c.All, c.Some), "lla": (c.Some, c.All), "tla": (c.All, c.All),
}  # fmt: skip
USAGE = {
    **{kind: f"({kind} C1 C2 …)" for kind in CONNECTIVES},
    **{kind: f"({kind} C1 C2)" for kind in c.IMPLICATIONS},
    **{kind: f"({kind} (weight C1) (weight C2) …)" for kind in WEIGHTED},
    **{kind: f"({kind} (weight1 weight2 …) (C1 C2 …))" for kind in ORDERED},
    **{kind: f"({kind} role C)" for kind in ("some", "all", *ROUGH)},
    **{kind: f"({kind} feature value)" for kind in TESTS},
    "not": "(not C)",
    "self": "(self role)",
    "b-some": "(b-some role individual)",
    "q-owa": "(q-owa quantifier C1 C2 …)",
    "sigma-count": "(sigma-count role C fuzzy-set)",
    "at-least": "(at-least number role C)",
}


def word(form: Form, what: str = "a name") -> str:
    """The text of an atom. `what` says what was expected, for the error that a list gets."""
    if form.items is not None:
        raise InputError(f"expected {what} here, not a list.", form.place)
    return form.text


def name(form: Form) -> c.Name:
    return c.Name(word(form), form.place)


def role(form: Form) -> c.Role:
    """The role that `R` or `(inverse R)` stands for."""
    match form.items:
        case [keyword, inner] if keyword.text.lower() == "inverse":
            return role(inner).inverted()
    return c.Role(word(form, "a role"), place=form.place)


def is_number(form: Form) -> bool:
    return not form.quoted and NUMBER.fullmatch(form.text) is not None


def check_commas(forms: list[Form]) -> None:
    """Raises `InputError` at what may be a decimal comma. Commas separate items, so 1,5 is two numbers."""
    for first, second in pairwise(forms):
        _, _, column, line = first.place
        if is_number(first) and second.text.isdecimal() and line.startswith(f"{first.text},{second.text}", column - 1):
            raise InputError("this may be one number or two. Write a decimal point, or a space.", first.place)


class ConceptParser:
    """Reads numbers and concepts, given the truth constants and modifiers that the file declares."""

    def __init__(self, constants: dict[str, float], modifiers: set[str]) -> None:
        self.constants = constants
        self.modifiers = modifiers

    def number(self, form: Form) -> float:
        """The value of a number or of a truth constant."""
        if is_number(form) and math.isfinite(value := float(form.text)):
            return value
        if form.text in self.constants:
            return self.constants[form.text]
        raise Refusal(f"expected a number, not {form}. Variables and expressions need a solver.", form.place)

    def degree(self, form: Form) -> float:
        """A number from 0 to 1."""
        value = self.number(form)
        if not 0 <= value <= 1:
            raise InputError(f"{form} is not between 0 and 1.", form.place)
        return value

    def concept(self, form: Form) -> c.Concept:
        """The concept that the form spells. Raises `InputError`, with the right usage, if it spells none."""
        if form.items is None:
            return CONSTANTS.get(form.text.lower()) or name(form)
        if not form.items:
            raise InputError("expected a concept between these brackets.", form.place)
        if form.text == "{":
            return c.joined("g-or", *(c.Nominal(word(item), item.place) for item in form.items))

        first, *rest = form.items
        keyword = first.text.lower()
        if keyword in USAGE:
            if concept := self._keyword(keyword, rest, form):
                return concept
            raise InputError(f"write this as {USAGE[keyword]}.", form.place)
        if len(rest) == 1:
            if first.text == "[":
                return self._threshold(first, rest[0])
            if is_number(first) or first.text in self.constants:
                return self._weighted("w-sum", [form], form)
            if self._may_be_modifier(first):
                return c.Modified(name(first), self.concept(rest[0]))

        if is_number(first):
            raise InputError("write a weighted concept as (0.5 C), with a decimal point.", first.place)
        hint = suggestion(first.text, USAGE) or " Expected a keyword such as and, or, not, some or w-sum."
        raise InputError(f"{first} cannot start a concept.{hint}", first.place)

    def _may_be_modifier(self, form: Form) -> bool:
        """Whether the form can name a modifier. Another file may declare it, so only a misspelt keyword cannot."""
        if form.items is not None:
            return False
        return form.text in self.modifiers or not suggestion(form.text, USAGE)

    def _threshold(self, bracket: Form, operand: Form) -> c.Threshold:
        text = "".join(item.text for item in bracket.items or ())
        match = re.fullmatch(r"([<>]=)(.+)", text)
        if match is None:
            raise InputError("write a threshold as ([>= 0.5] C) or ([<= 0.5] C).", bracket.place)
        test, bound = match.groups()
        return c.Threshold(test, self.degree(Form(bound, bracket.place)), self.concept(operand))

    def _keyword(self, kind: str, arguments: list[Form], form: Form) -> c.Concept | None:
        """The concept that a keyword makes of its arguments, or None if they do not fit it."""
        match kind, arguments:
            case _, [_, *_] if kind in CONNECTIVES:
                return c.joined(kind, *map(self.concept, arguments))
            case _, [_, _] if kind in c.IMPLICATIONS:
                return c.Connective(kind, tuple(map(self.concept, arguments)))
            case _, [_, *_] if kind in WEIGHTED:
                return self._weighted(kind, arguments, form)
            case _, [Form(items=[*weights]), Form(items=[*operands])] if kind in ORDERED:
                if weights and len(weights) == len(operands):
                    degrees = tuple(map(self.degree, weights))
                    concepts = tuple(map(self.concept, operands))
                    return c.Aggregate(kind, degrees, concepts, place=form.place)
            case "q-owa", [quantifier, _, *_]:
                return c.Aggregate(kind, (), tuple(map(self.concept, arguments[1:])), name(quantifier), form.place)
            case "not", [operand]:
                return c.Not(self.concept(operand))
            case "self", [relation]:
                return c.Self(role(relation))
            case "some", [relation, filler]:
                return c.Some(role(relation), self.concept(filler))
            case "all", [relation, filler]:
                return c.All(role(relation), self.concept(filler))
            case "b-some", [relation, individual]:
                return c.Some(role(relation), c.Nominal(word(individual), individual.place))
            case "at-least", [count, relation, filler]:
                return c.AtLeast(self.number(count), role(relation), self.concept(filler))
            case "sigma-count", [relation, _, *_, fuzzy_set] if len(arguments) <= 4:
                counted = c.joined("g-and", *map(self.concept, arguments[1:-1]))
                return c.SigmaCount(role(relation), counted, name(fuzzy_set))
            case _, [relation, filler] if kind in ROUGH:
                concept = self.concept(filler)
                for restriction in reversed(ROUGH[kind]):
                    concept = restriction(role(relation), concept)
                return concept
            case _, [feature, value] if kind in TESTS:
                textual = kind == "=" and value.items is None and not is_number(value)
                if textual and value.text not in self.constants:
                    return c.Compare(kind, role(feature), value.text)
                return c.Compare(kind, role(feature), self.number(value))
        return None

    def _weighted(self, kind: str, pairs: list[Form], form: Form) -> c.Concept:
        weights = []
        operands = []
        for pair in pairs:
            if pair.items is None or len(pair.items) != 2:
                raise InputError("expected a weight and a concept, as in (0.5 C), with a decimal point.", pair.place)
            weights.append(self.degree(pair.items[0]))
            operands.append(self.concept(pair.items[1]))
        return c.Aggregate(kind, tuple(weights), tuple(operands), place=form.place)

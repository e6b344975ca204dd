"""Reads the definitions of fuzzy sets, modifiers and fuzzy numbers."""

import math
import operator
from collections.abc import Iterator

from perception.errors import InputError
from reasoning.language import concepts as c
from reasoning.language import theory as t
from reasoning.language.concept_parser import ConceptParser, is_number, name, word
from reasoning.language.sexpr import Form

SHAPES = {
    "crisp": "low, high, a, b",
    "left-shoulder": "low, high, a, b",
    "right-shoulder": "low, high, a, b",
    "triangular": "low, high, a, b, c",
    "trapezoidal": "low, high, a, b, c, d",
    "linear": "low, high, a, b",
    "linear-modifier": "k",
    "triangular-modifier": "a, b, c",
}
ARITHMETIC = {"f+": operator.add, "f-": operator.sub, "f*": operator.mul, "f/": operator.truediv}

Triangle = tuple[float, ...]  # A fuzzy number: its least value, its peak and its greatest value.


class FuzzySetParser:
    """Reads the fuzzy sets of one file. It remembers fuzzy numbers, since later ones may be computed from them."""

    def __init__(self, reader: ConceptParser) -> None:
        self.number = reader.number
        self.fuzzy_numbers: dict[str, Triangle] = {}

    def statements(self, kind: str, arguments: list[Form]) -> Iterator[t.FuzzySet]:
        """The fuzzy set that the statement defines; nothing if its keyword or arguments are not those of one."""
        match kind, arguments:
            case "define-fuzzy-concept", [defined, how, Form(items=[modifier, base])] if how.text.lower() == "modified":
                yield t.FuzzySet(name(defined), c.Modified(name(modifier), name(base)))
            case "define-fuzzy-concept" | "define-modifier", [defined, shape, Form(items=[*numbers])]:
                yield t.FuzzySet(name(defined), self._shape(shape, numbers))
            case "define-fuzzy-number", [defined, value]:
                triangle = self._fuzzy_number(value)
                self.fuzzy_numbers[word(defined)] = triangle
                low, peak, high = triangle
                yield t.FuzzySet(name(defined), t.Shape("triangular", (low, high, low, peak, high)))

    def _shape(self, form: Form, arguments: list[Form]) -> t.Shape:
        kind = form.text.lower()
        numbers = tuple(map(self.number, arguments))
        if kind not in SHAPES:
            raise InputError(f"{form} is no shape. Use one of {', '.join(SHAPES)}.", form.place)
        if len(numbers) != len(SHAPES[kind].split(",")):
            raise InputError(f"write this as {kind}({SHAPES[kind]}), with decimal points.", form.place)
        return t.Shape(kind, numbers)

    def _fuzzy_number(self, form: Form) -> Triangle:
        """The value of a name, a plain number, a triple, or arithmetic on those."""
        if form.items is None:
            return self.fuzzy_numbers.get(form.text) or (self.number(form),) * 3
        if len(form.items) == 3 and all(map(is_number, form.items)):
            return tuple(map(self.number, form.items))
        if len(form.items) < 3 or form.items[0].text.lower() not in ARITHMETIC:
            raise InputError("write a fuzzy number as (a, b, c) or (f+ N1 N2), with f+, f-, f* or f/.", form.place)
        keyword, first, *others = form.items
        result = self._fuzzy_number(first)
        for operand in others:
            result = _computed(keyword.text.lower(), result, self._fuzzy_number(operand), form)
        return result


def _computed(keyword: str, left: Triangle, right: Triangle, form: Form) -> Triangle:
    """The operation's result: interval arithmetic on the ends, and plain arithmetic on the peaks."""
    if keyword == "f/" and right[0] <= 0 <= right[2]:
        raise InputError("this divides by a fuzzy number that may be zero.", form.place)
    operation = ARITHMETIC[keyword]
    corners = [operation(a, b) for a in (left[0], left[2]) for b in (right[0], right[2])]
    if not all(map(math.isfinite, corners)):
        raise InputError("this gives a number that is too large. Scale it down.", form.place)
    return min(corners), operation(left[1], right[1]), max(corners)

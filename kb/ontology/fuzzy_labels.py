"""Reads the XML in Fuzzy OWL 2's fuzzyLabel annotations: the logic, shapes, weighted concepts and degrees."""

import math
import re
from contextlib import suppress
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError, fromstring
from xml.sax.saxutils import quoteattr

from kb.ontology.terms import local_name
from perception.errors import InputError, Place
from reasoning.language import concepts as c
from reasoning.language import theory as t
from reasoning.language.parser import LOGICS


class ShapeType(NamedTuple):
    kind: str  # As fuzzyDL calls it.
    letters: str  # The attributes that hold its points.


# Each table is by the `type` attribute of a label.
AGGREGATES = {
    "weightedSum": "w-sum", "weightedSumZero": "w-sum-zero", "weightedMaximum": "w-max", "weightedMinimum": "w-min",
    "owa": "owa", "qowa": "q-owa", "choquet": "choquet", "sugeno": "sugeno", "quasisugeno": "q-sugeno",
}  # fmt: skip
SHAPES = {
    "leftshoulder": ShapeType("left-shoulder", "ab"),
    "rightshoulder": ShapeType("right-shoulder", "ab"),
    "crisp": ShapeType("crisp", "ab"),
    "triangular": ShapeType("triangular", "abc"),
    "trapezoidal": ShapeType("trapezoidal", "abcd"),
    "linear": ShapeType("linear", "ab"),
}
MODIFIERS = {"linear": ShapeType("linear-modifier", "c"), "triangular": ShapeType("triangular-modifier", "abc")}


def label_content(text: str) -> Element:
    """The element inside a label's <fuzzyOwl2>."""
    # The Protégé plug-in may write a name as an IRI in brackets, which is not XML.
    text = re.sub(r'"<([^<>"]*)>"', lambda iri: quoteattr(local_name(iri[1])), text)
    if "<!" not in text:  # No label needs entities, which could expand without end.
        with suppress(ParseError):
            root = fromstring(text.strip())
            if len(root):
                return root[0]
    raise InputError('a fuzzyLabel must be XML such as <fuzzyOwl2 fuzzyType="concept"><Concept …/></fuzzyOwl2>.')


def label_value(element: Element) -> float:
    """The element's `value`, which is a degree or a weight."""
    return _numbers([element.get("value", "")], "value", up_to_one=True)[0]


def label_statement(element: Element, name: c.Name, bounds: tuple[float, ...], place: Place) -> t.Statement:
    """What a label states of the term `name`. `bounds` are the limits of a datatype, if its definition has them."""
    kind = element.get("type", "")
    match element.tag.lower(), kind:
        case "fuzzylogic", _ if element.get("logic") in LOGICS:
            return t.Logic(element.get("logic", ""))
        case "modifier", _ if kind in MODIFIERS:
            return t.FuzzySet(name, t.Shape(MODIFIERS[kind].kind, _points(element, MODIFIERS[kind])))
        case "datatype", _ if kind in SHAPES:
            points = _points(element, SHAPES[kind])
            bounds = bounds or (min(points), max(points))
            return t.FuzzySet(name, t.Shape(SHAPES[kind].kind, (*bounds, *points)))
        case "datatype", "modified":
            return t.FuzzySet(name, c.Modified(_name(element, "modifier"), _name(element, "base")))
        case "concept", "modified":
            return t.Definition(name, c.Modified(_name(element, "modifier"), _name(element, "base")))
        case "concept", "weighted" | "nominal":
            operand = _name(element, "base") if kind == "weighted" else c.Nominal(_name(element, "individual").name)
            return t.Definition(name, c.Aggregate("w-sum", (label_value(element),), (operand,), place=place))
        case "concept", _ if kind in AGGREGATES:
            return t.Definition(name, _aggregate(element, name, place))
    described = f"a {element.tag} of type {kind or element.get('logic')}"
    raise t.Refusal(f"the fuzzyLabel of {name.name}, {described}, is not supported.")


def _aggregate(element: Element, name: c.Name, place: Place) -> c.Aggregate:
    """An aggregate, whose label has either a weighted <Concept> for each operand, or lists of weights and names."""
    kind = element.get("type", "")
    if terms := element.findall("Concept"):
        weights = tuple(map(label_value, terms))
        operands = tuple(_name(term, "base") for term in terms)
    else:
        weights = _numbers([weight.text or "" for weight in element.iter("Weight")], "each Weight", up_to_one=True)
        operands = tuple(c.Name((operand.text or "").strip()) for operand in element.iter("Name"))
    if not operands or (kind != "qowa" and len(weights) != len(operands)):
        raise InputError(f"the {kind} of {name.name} needs one weight for each of its concepts.")
    quantifier = _name(element, "quantifier") if kind == "qowa" else None
    return c.Aggregate(AGGREGATES[kind], weights, operands, quantifier, place)


def _name(element: Element, attribute: str) -> c.Name:
    return c.Name(element.get(attribute, "").strip())


def _points(element: Element, shape: ShapeType) -> tuple[float, ...]:
    return _numbers([element.get(letter, "") for letter in shape.letters], ", ".join(shape.letters))


def _numbers(texts: list[str], what: str, up_to_one: bool = False) -> tuple[float, ...]:
    with suppress(ValueError):
        numbers = tuple(map(float, texts))
        if all(0 <= number <= 1 if up_to_one else math.isfinite(number) for number in numbers):
            return numbers
    wanted = "a number from 0 to 1" if up_to_one else "a number"
    raise InputError(f"{what} of a fuzzyLabel must be {wanted}, as in 0.5.")

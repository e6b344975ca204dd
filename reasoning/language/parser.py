"""Reads a fuzzyDL file into a theory."""

import math
import operator
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from typing import Any

from perception.errors import InputError, suggestion
from reasoning.language import concepts as c
from reasoning.language import theory as t
from reasoning.language.concept_parser import ConceptParser, check_commas, is_number, name, role, word
from reasoning.language.pattern_parser import read_pattern
from reasoning.language.sexpr import Form, read_forms

MAX_BYTES = 16 * 2**20
MAX_STEPS = 1000
FEATURE_LIMITS = {"within": (1, 86400), "decay": (0, 1000), "full": (0.001, 10_000), "equation": (2, 3)}
LOGICS = ("lukasiewicz", "zadeh", "classical")
DATATYPES = ("*real*", "*integer*", "*string*", "*boolean*")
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
SUBSUMPTIONS = {f"{end}-{kind}subs?": f"{kind}implies" for end in ("min", "max") for kind in ("", "g-", "l-", "kd-")}
USAGE = {
    "define-fuzzy-logic": "|".join(LOGICS),
    "define-truth-constant": "name number",
    "define-concept": "name C",
    "define-primitive-concept": "name C",
    "equivalent-concepts": "C1 C2",
    **dict.fromkeys(c.IMPLICATIONS, "C1 C2 [degree]"),
    "disjoint": "C1 C2 …",
    "disjoint-union": "C C1 C2 …",
    "instance": "individual C [degree]",
    "related": "individual individual role [degree]",
    "implies-role": "role role [degree]",
    "inverse": "role role",
    **dict.fromkeys(("domain", "range"), "role C"),
    **dict.fromkeys(("functional", "inverse-functional", "transitive", "symmetric", "reflexive"), "role"),
    **dict.fromkeys(("define-fuzzy-similarity", "define-fuzzy-equivalence"), "role"),
    **dict.fromkeys(("crisp-concept", "crisp-role"), "name …"),
    **dict.fromkeys(("define-fuzzy-concept", "define-modifier"), "name shape(numbers)"),
    "define-fuzzy-number": "name (a, b, c)",
    "define-fuzzy-number-range": "low high",
    "define-subsequences": "activity (pair, …, true|false, repetitions) … [(position concept)]",
    **dict.fromkeys(("define-event", "define-action"), "name (and event (after seconds event) …)"),
    "define-feature": "name (fires C) (stops C) (within seconds) (decay χ) (full weight) (equation 2|3)",
    "supports": "C (activity …) [reliability]",
    "sat?": "",
    "bnp?": "fuzzy-number",
    "all-instances?": "C",
    **dict.fromkeys(("min-instance?", "max-instance?"), "individual C"),
    **dict.fromkeys(("min-related?", "max-related?"), "individual individual role"),
    **dict.fromkeys(("min-sat?", "max-sat?"), "C [individual]"),
    **dict.fromkeys(SUBSUMPTIONS, "C1 C2"),
    **dict.fromkeys(("defuzzify-som?", "defuzzify-mom?", "defuzzify-lom?"), "C individual feature"),
}
NEED_A_SOLVER = ("constraints", "binary", "free", "min-var?", "max-var?")


def parse(text: str, file: str = "<text>") -> t.Theory:
    """The theory in a fuzzyDL text. Raises `InputError`, with a caret, at the first mistake."""
    forms = read_forms(text, file)
    parser = _Parser(forms)
    return t.Theory(tuple(replace(each, place=form.place) for form in forms for each in parser.statements(form)))


class _Parser(ConceptParser):
    def __init__(self, forms: list[Form]) -> None:
        super().__init__({}, set())
        self.fuzzy_numbers: dict[str, tuple[float, ...]] = {}
        for form in forms:
            match [item.text.lower() for item in form.items or ()][:1], form.items:
                case ["define-truth-constant"], [_, constant, value]:
                    self.constants[word(constant)] = self.number(value)
                case ["define-modifier"], [_, modifier, *_]:
                    self.modifiers.add(word(modifier))

    def statements(self, form: Form) -> list[t.Statement]:
        if form.text != "(" or not form.items:
            raise InputError("expected a statement such as (define-concept …). A comment starts with %.", form.place)
        first, *arguments = form.items
        kind = first.text.lower()
        if kind.startswith("show-"):
            return []
        if kind in NEED_A_SOLVER:
            raise t.Refusal(f"{kind} needs a solver for linear constraints. Write numbers for variables.", first.place)
        if kind not in USAGE:
            raise InputError(f"{first} is no fuzzyDL statement.{suggestion(kind, USAGE)}", first.place)
        if kind in ("define-truth-constant", "define-fuzzy-number-range") and len(arguments) == 2:
            return []
        readers = [self._query(kind, arguments, str(form))] if kind.endswith("?") else [
            self._concept_axiom(kind, arguments), self._role_axiom(kind, arguments), self._fuzzy_set(kind, arguments)
        ]  # fmt: skip
        if found := [statement for reader in readers for statement in reader]:
            return found
        check_commas(arguments)
        raise InputError(f"write this as ({f'{kind} {USAGE[kind]}'.strip()}), and check its brackets.", form.place)

    def _optional_degree(self, forms: list[Form]) -> float:
        return self.degree(forms[0]) if forms else 1.0

    def _concept_axiom(self, kind: str, arguments: list[Form]) -> Iterator[t.Statement]:
        match kind, arguments:
            case "define-fuzzy-logic", [logic] if logic.text.lower() in LOGICS:
                yield t.Logic(logic.text.lower())
            case "define-concept", [defined, concept]:
                yield t.Definition(name(defined), self.concept(concept))
            case "define-primitive-concept", [defined, concept]:
                yield t.Inclusion(name(defined), self.concept(concept))
            case "equivalent-concepts", [first, second]:
                yield from _equivalence(self.concept(first), self.concept(second))
            case _, [body, head, *degree] if kind in c.IMPLICATIONS and len(degree) <= 1:
                yield t.Inclusion(self.concept(body), self.concept(head), kind, self._optional_degree(degree))
            case "disjoint", [_, _, *_]:
                yield t.Disjoint(tuple(map(self.concept, arguments)))
            case "disjoint-union", [whole, _, *_]:
                pieces = tuple(map(self.concept, arguments[1:]))
                yield t.Disjoint(pieces)
                yield from _equivalence(self.concept(whole), c.joined("or", *pieces))
            case "define-subsequences", [activity, _, *_]:
                yield _subsequences(name(activity), arguments[1:])
            case "define-event" | "define-action", [defined, pattern]:
                yield t.EventRule(name(defined), read_pattern(self, pattern), kind.removeprefix("define-"))
            case "define-feature", [defined, _, *_]:
                yield self._feature(name(defined), arguments[1:])
            case "supports", [concept, Form(items=[_, *_]) as kinds, *degree] if len(degree) <= 1:
                yield t.Support(
                    self.concept(concept), tuple(map(name, kinds.items or ())), self._optional_degree(degree)
                )
            case "crisp-concept", _:
                yield from (t.Crisp(name(each)) for each in arguments)
            case "instance", [individual, concept, *degree] if len(degree) <= 1:
                yield t.Assertion(word(individual), self.concept(concept), self._optional_degree(degree))
            case "related", [source, target, relation, *degree] if len(degree) <= 1:
                yield t.Assertion(word(source), _edge(relation, target), self._optional_degree(degree))

    def _feature(self, defined: c.Name, forms: list[Form]) -> t.Feature:
        given: dict[str, Any] = {}
        for form in forms:
            key, value = (
                (form.items[0].text.lower(), form.items[1]) if form.items and len(form.items) == 2 else ("", form)
            )
            if key not in (*FEATURE_LIMITS, "fires", "stops") or key in given:
                raise InputError(f"write this as (define-feature {USAGE['define-feature']}).", form.place)
            given[key] = self.number(value) if key in FEATURE_LIMITS else self.concept(value)
            if key in FEATURE_LIMITS and not FEATURE_LIMITS[key][0] <= given[key] <= FEATURE_LIMITS[key][1]:
                raise InputError("{} must be from {:g} to {:g}.".format(key, *FEATURE_LIMITS[key]), value.place)
        return t.Feature(defined, **given)

    def _role_axiom(self, kind: str, arguments: list[Form]) -> Iterator[t.Statement]:
        match kind, arguments:
            case "range", [feature, datatype, *bounds] if datatype.text.lower() in DATATYPES and len(bounds) in (0, 2):
                yield t.FeatureRange(role(feature), datatype.text.lower(), tuple(map(self.number, bounds)))
            case "domain", [relation, concept]:
                yield t.Inclusion(c.Some(role(relation), c.TOP), self.concept(concept))
            case "range", [relation, concept]:
                yield t.Inclusion(c.Some(role(relation).inverted(), c.TOP), self.concept(concept))
            case "implies-role", [sub, relation, *degree] if len(degree) <= 1:
                yield t.RoleInclusion(role(sub), role(relation), self._optional_degree(degree))
            case "inverse", [first, second]:
                yield t.RoleInclusion(role(first).inverted(), role(second))
                yield t.RoleInclusion(role(second).inverted(), role(first))
            case "functional" | "transitive" | "reflexive", [relation]:
                yield t.RoleTrait(kind, role(relation))
            case "crisp-role", _:
                yield from (t.RoleTrait(kind, role(each)) for each in arguments)
            case "inverse-functional", [relation]:
                yield t.RoleTrait("functional", role(relation).inverted())
            case "symmetric" | "define-fuzzy-similarity" | "define-fuzzy-equivalence", [relation]:
                yield t.RoleInclusion(role(relation).inverted(), role(relation))
                if kind != "symmetric":
                    yield t.RoleTrait("reflexive", role(relation))
                if kind == "define-fuzzy-equivalence":
                    yield t.RoleTrait("transitive", role(relation))

    def _fuzzy_set(self, kind: str, arguments: list[Form]) -> Iterator[t.Statement]:
        match kind, arguments:
            case "define-fuzzy-concept", [defined, how, Form(items=[modifier, base])] if how.text.lower() == "modified":
                yield t.FuzzySet(name(defined), c.Modified(name(modifier), name(base)))
            case "define-fuzzy-concept" | "define-modifier", [defined, shape, Form(items=[*numbers])]:
                yield t.FuzzySet(name(defined), self._shape(shape, numbers))
            case "define-fuzzy-number", [defined, value]:
                a, b, top = self.fuzzy_numbers[word(defined)] = self._fuzzy_number(value)
                yield t.FuzzySet(name(defined), t.Shape("triangular", (a, top, a, b, top)))

    def _shape(self, form: Form, arguments: list[Form]) -> t.Shape:
        kind, numbers = form.text.lower(), tuple(map(self.number, arguments))
        if kind not in SHAPES:
            raise InputError(f"{form} is no shape. Use one of {', '.join(SHAPES)}.", form.place)
        if len(numbers) != SHAPES[kind].count(",") + 1:
            raise InputError(f"write this as {kind}({SHAPES[kind]}), with decimal points.", form.place)
        return t.Shape(kind, numbers)

    def _fuzzy_number(self, form: Form) -> tuple[float, ...]:
        if form.items is None:
            return self.fuzzy_numbers.get(form.text) or (self.number(form),) * 3
        if len(form.items) == 3 and all(map(is_number, form.items)):
            return tuple(map(self.number, form.items))
        if len(form.items) < 3 or form.items[0].text.lower() not in ARITHMETIC:
            raise InputError("write a fuzzy number as (a, b, c) or (f+ N1 N2), with f+, f-, f* or f/.", form.place)
        apply = ARITHMETIC[form.items[0].text.lower()]

        def combine(x: tuple[float, ...], y: tuple[float, ...]) -> tuple[float, ...]:
            if apply is operator.truediv and y[0] <= 0 <= y[2]:
                raise InputError("this divides by a fuzzy number that may be zero.", form.place)
            corners = [apply(a, b) for a in x[::2] for b in y[::2]]
            if not all(map(math.isfinite, corners)):
                raise InputError("this gives a number that is too large. Scale it down.", form.place)
            return min(corners), apply(x[1], y[1]), max(corners)

        return reduce(combine, map(self._fuzzy_number, form.items[1:]))

    def _query(self, kind: str, arguments: list[Form], text: str) -> Iterator[t.Statement]:
        match kind, arguments:
            case "sat?", []:
                yield t.Query(kind, text, c.TOP)
            case "min-instance?" | "max-instance?", [individual, concept]:
                yield t.Query(kind, text, self.concept(concept), word(individual))
            case "min-sat?" | "max-sat?", [concept, individual]:
                yield t.Query(f"{kind[:3]}-instance?", text, self.concept(concept), word(individual))
            case "min-sat?" | "max-sat?" | "all-instances?" | "bnp?", [concept]:
                yield t.Query(kind, text, self.concept(concept))
            case "min-related?" | "max-related?", [source, target, relation]:
                yield t.Query(f"{kind[:3]}-instance?", text, _edge(relation, target), word(source))
            case _, [outer, inner] if kind in SUBSUMPTIONS:
                implication = c.Connective(SUBSUMPTIONS[kind], (self.concept(inner), self.concept(outer)))
                yield t.Query(f"{kind[:3]}-sat?" if kind.startswith("min") else "max-subs?", text, implication)
            case _, [concept, individual, feature] if kind.startswith("defuzzify"):
                yield t.Query(kind, text, self.concept(concept), word(individual), role(feature))


def _subsequences(activity: c.Name, forms: list[Form]) -> t.Subsequences:
    found, position = [], None
    for form in forms:
        match form.items:
            case [keyword, concept] if keyword.text.lower() == "position" and position is None:
                position = name(concept)
            case [first, *more, optional, count] if optional.text.lower() in ("true", "false"):
                if not re.fullmatch("[1-9][0-9]?", count.text):
                    raise InputError("the least repetitions must be a whole number from 1 to 99.", count.place)
                pairs = tuple(map(name, (first, *more)))
                found.append(t.Subsequence(pairs, optional.text.lower() == "true", int(count.text)))
            case _:
                message = "write a subsequence as (pair, pair, false, 1): its pairs, whether it is optional, and how"
                raise InputError(f"{message} often it is repeated at least.", form.place)
    if all(each.optional for each in found):
        raise InputError(f"{activity.name} needs a subsequence that is not optional. Mark one false.", activity.place)
    if sum(len(each.pairs) * each.repetitions for each in found) > MAX_STEPS:
        raise InputError(f"{activity.name} has over {MAX_STEPS:,} steps. Split it into activities.", activity.place)
    return t.Subsequences(activity, tuple(found), position)


def _edge(relation: Form, target: Form) -> c.Concept:
    return c.Some(role(relation), c.Nominal(word(target), target.place))


def _equivalence(first: c.Concept, second: c.Concept) -> list[t.Statement]:
    if isinstance(first, c.Name):
        return [t.Definition(first, second)]
    return [t.Inclusion(first, second), t.Inclusion(second, first)]

"""Reads a fuzzyDL file into a theory."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from perception.errors import InputError, suggestion
from reasoning.language import concepts as c
from reasoning.language import theory as t
from reasoning.language.concept_parser import ConceptParser, check_commas, name, role, word
from reasoning.language.fuzzy_set_parser import FuzzySetParser
from reasoning.language.pattern_parser import read_pattern
from reasoning.language.sexpr import Form, read_forms

MAX_BYTES = 16 * 2**20
MAX_STEPS = 1000
FEATURE_LIMITS = {"within": (1, 86400), "decay": (0, 1000), "full": (0.001, 10_000), "equation": (2, 3)}
FEATURE_KEYS = {*FEATURE_LIMITS, "fires", "stops"}
LOGICS = ("lukasiewicz", "zadeh", "classical")
DATATYPES = ("*real*", "*integer*", "*string*", "*boolean*")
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
    """The theory in a fuzzyDL text.

    Args:
        text: The statements, as a `.fdl` file holds them.
        file: The name that error messages give the text.

    Raises:
        InputError: At the first mistake, with its line and column.

    >>> from reasoning import parse
    >>> theory = parse("(define-fuzzy-logic zadeh) (define-concept Cooking (and InKitchen StoveOn))")
    >>> theory.logic, theory.defined
    ('zadeh', {'Cooking'})
    """
    forms = read_forms(text, file)
    parser = _Parser(forms)
    statements = [replace(statement, place=form.place) for form in forms for statement in parser.statements(form)]
    return t.Theory(tuple(statements))


class _Parser(ConceptParser):
    """Reads statements. Each reader of a group of them yields nothing unless keyword and arguments fit."""

    def __init__(self, forms: list[Form]) -> None:
        super().__init__({}, set())
        self.fuzzy_sets = FuzzySetParser(self)
        # Constants and modifiers may be used above the line that declares them.
        for form in forms:
            keyword = form.items[0].text.lower() if form.items else ""
            match keyword, form.items:
                case "define-truth-constant", [_, constant, value]:
                    self.constants[word(constant)] = self.number(value)
                case "define-modifier", [_, modifier, *_]:
                    self.modifiers.add(word(modifier))

    def statements(self, form: Form) -> list[t.Statement]:
        """The statements that one top-level form stands for: none, one or several."""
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

        if kind.endswith("?"):
            statements = list(self._query(kind, arguments, str(form)))
        else:
            statements = [
                *self._concept_axiom(kind, arguments),
                *self._role_axiom(kind, arguments),
                *self.fuzzy_sets.statements(kind, arguments),
            ]
        if not statements:
            check_commas(arguments)
            usage = f"{kind} {USAGE[kind]}".strip()
            raise InputError(f"write this as ({usage}), and check its brackets.", form.place)
        return statements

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
            case "supports", [concept, Form(items=[_, *_] as activities), *degree] if len(degree) <= 1:
                yield t.Support(self.concept(concept), tuple(map(name, activities)), self._optional_degree(degree))
            case "crisp-concept", _:
                yield from (t.Crisp(name(argument)) for argument in arguments)
            case "instance", [individual, concept, *degree] if len(degree) <= 1:
                yield t.Assertion(word(individual), self.concept(concept), self._optional_degree(degree))
            case "related", [source, target, relation, *degree] if len(degree) <= 1:
                yield t.Assertion(word(source), _edge(relation, target), self._optional_degree(degree))

    def _feature(self, defined: c.Name, forms: list[Form]) -> t.Feature:
        settings: dict[str, Any] = {}
        for form in forms:
            match form.items:
                case [keyword, value] if keyword.text.lower() in FEATURE_KEYS - settings.keys():
                    key = keyword.text.lower()
                    settings[key] = self._limited(key, value) if key in FEATURE_LIMITS else self.concept(value)
                case _:
                    raise InputError(f"write this as (define-feature {USAGE['define-feature']}).", form.place)
        return t.Feature(defined, **settings)

    def _limited(self, key: str, form: Form) -> float:
        """The value of a feature's numeric setting, which must be within its limits."""
        value = self.number(form)
        low, high = FEATURE_LIMITS[key]
        if not low <= value <= high:
            raise InputError(f"{key} must be from {low:g} to {high:g}.", form.place)
        return value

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
                yield from (t.RoleTrait(kind, role(argument)) for argument in arguments)
            case "inverse-functional", [relation]:
                yield t.RoleTrait("functional", role(relation).inverted())
            case "symmetric" | "define-fuzzy-similarity" | "define-fuzzy-equivalence", [relation]:
                yield t.RoleInclusion(role(relation).inverted(), role(relation))
                if kind != "symmetric":
                    yield t.RoleTrait("reflexive", role(relation))
                if kind == "define-fuzzy-equivalence":
                    yield t.RoleTrait("transitive", role(relation))

    def _query(self, kind: str, arguments: list[Form], text: str) -> Iterator[t.Statement]:
        """The query, reduced where it can be to one about an instance or about satisfiability."""
        extreme = kind[:3]  # min or max
        match kind, arguments:
            case "sat?", []:
                yield t.Query(kind, text, c.TOP)
            case "min-instance?" | "max-instance?", [individual, concept]:
                yield t.Query(kind, text, self.concept(concept), word(individual))
            case "min-sat?" | "max-sat?", [concept, individual]:
                yield t.Query(f"{extreme}-instance?", text, self.concept(concept), word(individual))
            case "min-sat?" | "max-sat?" | "all-instances?" | "bnp?", [concept]:
                yield t.Query(kind, text, self.concept(concept))
            case "min-related?" | "max-related?", [source, target, relation]:
                yield t.Query(f"{extreme}-instance?", text, _edge(relation, target), word(source))
            case _, [outer, inner] if kind in SUBSUMPTIONS:
                implication = c.Connective(SUBSUMPTIONS[kind], (self.concept(inner), self.concept(outer)))
                yield t.Query("min-sat?" if extreme == "min" else "max-subs?", text, implication)
            case _, [concept, individual, feature] if kind.startswith("defuzzify"):
                yield t.Query(kind, text, self.concept(concept), word(individual), role(feature))


def _subsequences(activity: c.Name, forms: list[Form]) -> t.Subsequences:
    subsequences = []
    position = None
    for form in forms:
        match form.items:
            case [keyword, concept] if keyword.text.lower() == "position" and position is None:
                position = name(concept)
            case [first, *more, optional, count] if optional.text.lower() in ("true", "false"):
                if not re.fullmatch("[1-9][0-9]?", count.text):
                    raise InputError("the least repetitions must be a whole number from 1 to 99.", count.place)
                pairs = tuple(map(name, (first, *more)))
                subsequences.append(t.Subsequence(pairs, optional.text.lower() == "true", int(count.text)))
            case _:
                message = "write a subsequence as (pair, pair, false, 1): its pairs, whether it is optional, and how"
                raise InputError(f"{message} often it is repeated at least.", form.place)
    if all(subsequence.optional for subsequence in subsequences):
        raise InputError(f"{activity.name} needs a subsequence that is not optional. Mark one false.", activity.place)
    if sum(len(subsequence.pairs) * subsequence.repetitions for subsequence in subsequences) > MAX_STEPS:
        raise InputError(f"{activity.name} has over {MAX_STEPS:,} steps. Split it into activities.", activity.place)
    return t.Subsequences(activity, tuple(subsequences), position)


def _edge(relation: Form, target: Form) -> c.Concept:
    """The concept of being related to the target, which is how an edge is asserted or asked about."""
    return c.Some(role(relation), c.Nominal(word(target), target.place))


def _equivalence(first: c.Concept, second: c.Concept) -> list[t.Statement]:
    if isinstance(first, c.Name):
        return [t.Definition(first, second)]
    return [t.Inclusion(first, second), t.Inclusion(second, first)]

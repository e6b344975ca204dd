"""Writes concepts and statements as fuzzyDL that reads back as the same tree."""

from dataclasses import replace
from typing import assert_never

from reasoning.language import concepts as c
from reasoning.language import patterns as p
from reasoning.language import theory as t
from reasoning.language.concept_parser import NUMBER, WEIGHTED
from reasoning.language.renaming import T, transformed
from reasoning.language.sexpr import quote


def number(value: float) -> str:
    """The shortest text that reads back as this number, without a trailing ".0"."""
    return repr(float(value)).removesuffix(".0")


def _role(role: c.Role) -> str:
    return f"(inverse {quote(role.name)})" if role.inverse else quote(role.name)


def _list(*items: str) -> str:
    """The items in round brackets. Empty ones are left out."""
    return f"({' '.join(filter(None, items))})"


def concept_text(concept: c.Concept) -> str:
    """The concept in fuzzyDL, on one line."""
    inner = [concept_text(part) for part in c.parts(concept)]
    match concept:
        case c.Name(name):
            return quote(name)
        case c.Nominal(name):
            return f"{{{quote(name)}}}"
        case c.Constant(degree):
            return {1.0: "*top*", 0.0: "*bottom*"}.get(degree) or _list(number(degree), "*top*")
        case c.Not():
            return _list("not", *inner)
        case c.Connective(kind):
            return _list(kind, *inner)
        case c.Aggregate(kind, quantifier=c.Name(quantifier)):
            return _list(kind, quote(quantifier), *inner)
        case c.Aggregate("w-sum", (weight,)):
            return _list(number(weight), *inner)
        case c.Aggregate(kind, weights):
            if kind in WEIGHTED:
                return _list(kind, *map(_list, map(number, weights), inner))
            return _list(kind, _list(*map(number, weights)), _list(*inner))
        case c.Threshold(test, bound):
            return _list(f"[{test} {number(bound)}]", *inner)
        case c.Modified(modifier):
            return _list(quote(modifier.name), *inner)
        case c.Some(role, filler):
            if isinstance(filler, c.Nominal):
                return _list("b-some", _role(role), quote(filler.name))
            return _list("some", _role(role), *inner)
        case c.All(role):
            return _list("all", _role(role), *inner)
        case c.SigmaCount(role, _, fuzzy_set):
            return _list("sigma-count", _role(role), *inner, quote(fuzzy_set.name))
        case c.AtLeast(count, role):
            return _list("at-least", number(count), _role(role), *inner)
        case c.Self(role):
            return _list("self", _role(role))
        case c.Compare(test, role, value):
            if isinstance(value, str):
                return _list(test, _role(role), f'"{value}"' if NUMBER.fullmatch(value) else quote(value))
            return _list(test, _role(role), number(value))
    assert_never(concept)


def pattern_text(node: p.Pattern | p.Condition) -> str:
    """The pattern or condition as it stands in a define-event."""
    inner = map(pattern_text, p.parts(node))
    match node:
        case p.Fires(c.Name() | c.Nominal() as sources, False):
            return concept_text(sources)
        case p.Fires(sources, stops):
            return _list("stops" if stops else "fires", concept_text(sources))
        case p.Near(low, high) if low > 0 or high < 0:
            keyword = "after" if low > 0 else "before"
            nearest, farthest = sorted((abs(low), abs(high)))
            if nearest == p.TICK:  # The default.
                return _list(keyword, number(farthest), *inner)
            return _list(keyword, number(nearest), number(farthest), *inner)
        case p.Near(low, high):
            return _list("within", number(low), number(high), *inner)
        case p.Combined(kind):
            return _list(kind, *inner)
    return _list("or" if isinstance(node, p.Either) else "and", *inner)


def statement_text(statement: t.Statement) -> str:
    """The statement in fuzzyDL. An OWL axiom that has no such form becomes a comment."""
    value = getattr(statement, "degree", 1)
    degree = "" if value == 1 else number(value)
    match statement:
        case t.Logic(name):
            return _list("define-fuzzy-logic", name)
        case t.Inclusion(c.Some(role, c.TOP), head, "z-implies", 1):
            return _list("range" if role.inverse else "domain", quote(role.name), concept_text(head))
        case t.Inclusion(c.Name(name), head, "z-implies", 1):
            return _list("define-primitive-concept", quote(name), concept_text(head))
        case t.Inclusion(body, head, kind):
            return _list(kind, concept_text(body), concept_text(head), degree)
        case t.Definition(name, concept):
            return _list("define-concept", quote(name.name), concept_text(concept))
        case t.Disjoint(concepts):
            return _list("disjoint", *map(concept_text, concepts))
        case t.Crisp(name):
            return _list("crisp-concept", quote(name.name))
        case t.Assertion(individual, c.Some(role, c.Nominal(target))):
            return _list("related", quote(individual), quote(target), _role(role), degree)
        case t.Assertion(individual, concept):
            return _list("instance", quote(individual), concept_text(concept), degree)
        case t.RoleInclusion(sub, role):
            return _list("implies-role", _role(sub), _role(role), degree)
        case t.RoleTrait("functional", c.Role(name, True)):
            return _list("inverse-functional", quote(name))
        case t.RoleTrait(trait, role):
            return _list(trait, _role(role))
        case t.FeatureRange(role, datatype, bounds):
            return _list("range", _role(role), datatype, *map(number, bounds))
        case t.FuzzySet(name, c.Modified(modifier, base)):
            shape = f"modified({quote(modifier.name)}, {concept_text(base)})"
            return _list("define-fuzzy-concept", quote(name.name), shape)
        case t.FuzzySet(name, t.Shape(kind, numbers)):
            keyword = "define-modifier" if kind.endswith("modifier") else "define-fuzzy-concept"
            return _list(keyword, quote(name.name), f"{kind}({', '.join(map(number, numbers))})")
        case t.Subsequences():
            return _subsequences_text(statement)
        case t.EventRule(name, pattern, level):
            return _list(f"define-{level}", quote(name.name), pattern_text(pattern))
        case t.Feature():
            return _feature_text(statement)
        case t.Support(concept, activities, reliability):
            return _list("supports", concept_text(concept), _list(*map(concept_text, activities)), number(reliability))
        case t.Foreign(text):
            return f"% Not converted: {' '.join(text.split())}"
        case t.Query(text=text):
            return text
    raise TypeError(statement)


def _subsequences_text(statement: t.Subsequences) -> str:
    lines = [f"(define-subsequences {quote(statement.activity.name)}"]
    for subsequence in statement.subsequences:
        optional = "true" if subsequence.optional else "false"
        items = [*map(concept_text, subsequence.pairs), optional, str(subsequence.repetitions)]
        lines.append(f"({', '.join(items)})")
    if statement.position:
        lines.append(_list("position", quote(statement.position.name)))
    return "\n  ".join(lines) + ")"


def _feature_text(feature: t.Feature) -> str:
    items = ["define-feature", quote(feature.name.name)]
    if feature.fires != c.BOTTOM:
        items.append(_list("fires", concept_text(feature.fires)))
    if feature.stops != c.BOTTOM:
        items.append(_list("stops", concept_text(feature.stops)))
    items.append(_list("within", number(feature.within)))
    items.append(_list("decay", number(feature.decay)))
    items.append(_list("full", number(feature.full)))
    if feature.equation != t.Feature.equation:
        items.append(_list("equation", number(feature.equation)))
    return _list(*items)


def canonical(tree: T, logic: str) -> T:
    """A statement or concept in a form that is the same whatever the order and spelling of its connectives."""

    def ordered(node: object) -> object:
        match node:
            case c.Connective(kind, operands) if kind not in c.IMPLICATIONS:
                return c.Connective(c.in_logic(kind, logic), tuple(sorted(operands, key=concept_text)))
            case c.Aggregate(kind, weights, operands) if kind in WEIGHTED:
                pairs = sorted(zip(weights, operands, strict=True), key=lambda pair: (concept_text(pair[1]), pair[0]))
                return c.Aggregate(kind, tuple(weight for weight, _ in pairs), tuple(operand for _, operand in pairs))
            case p.Provided(conditions=conditions) | p.Combined(conditions=conditions):
                return replace(node, conditions=tuple(sorted(conditions, key=pattern_text)))
            case p.Either(patterns):
                return p.Either(tuple(sorted(patterns, key=pattern_text)))
            case t.Inclusion(body, head, "implies" | "l-implies" | "g-implies", 1):
                return t.Inclusion(body, head)
        return node

    return transformed(tree, ordered)


def theory_text(theory: t.Theory) -> str:
    """The theory as the text of a `.fdl` file."""
    return "".join(f"{statement_text(statement)}\n" for statement in theory.statements)

"""Reads the premises of event and action rules."""

from perception.errors import InputError
from reasoning.language import patterns as p
from reasoning.language.concept_parser import ConceptParser, check_commas
from reasoning.language.sexpr import Form

MAX_PREMISES = 64
PATTERNS = "a name, (fires C), (stops C), (or event …) or (and event condition …)"
CONDITIONS = (
    "(after seconds event), (before seconds event), (within from to event), or and, or, not or implies of those"
)


def read_pattern(reader: ConceptParser, form: Form) -> p.Pattern:
    """The pattern that the form spells: the body of a define-event or define-action."""
    pattern = _pattern(reader, form)
    if len(list(p.premises(pattern))) > MAX_PREMISES:
        raise InputError(f"this rule has over {MAX_PREMISES} premises. Make a part of it an event.", form.place)
    return pattern


def _split(form: Form) -> tuple[str, list[Form]]:
    """The keyword and arguments of a list in round brackets. Any other form has the empty keyword."""
    if form.items and form.text == "(":
        return form.items[0].text.lower(), form.items[1:]
    return "", []


def _pattern(reader: ConceptParser, form: Form) -> p.Pattern:
    match _split(form):
        case "", _:
            return p.Fires(reader.concept(form))
        case "fires" | "stops" as kind, [sources]:
            return p.Fires(reader.concept(sources), kind == "stops")
        case "and" | "or", [only]:
            return _pattern(reader, only)
        case "or", [_, *_] as options:
            return p.Either(tuple(_pattern(reader, option) for option in options))
        case "and", [trigger, *conditions]:
            return p.Provided(_pattern(reader, trigger), tuple(_condition(reader, part) for part in conditions))
    raise InputError(f"expected an event here, which gives the time: {PATTERNS}.", form.place)


def _condition(reader: ConceptParser, form: Form) -> p.Condition:
    check_commas(form.items or [])
    match _split(form):
        case "not", [operand]:
            return p.Combined("not", (_condition(reader, operand),))
        case "and" | "or" as kind, [_, *_] as operands:
            return p.Combined(kind, tuple(_condition(reader, part) for part in operands))
        case "implies", [premise, conclusion]:
            denied = p.Combined("not", (_condition(reader, premise),))
            return p.Combined("or", (denied, _condition(reader, conclusion)))
        case "after" | "before" | "within" as kind, [low, high, event]:
            return _near(reader, kind, reader.number(low), reader.number(high), event, form)
        case "after" | "before" as kind, [high, event]:
            return _near(reader, kind, p.TICK, reader.number(high), event, form)
    raise InputError(f"expected a condition here: {CONDITIONS}.", form.place)


def _near(reader: ConceptParser, kind: str, low: float, high: float, event: Form, form: Form) -> p.Near:
    least = -p.FARTHEST if kind == "within" else 0
    if not least <= low <= high <= p.FARTHEST:
        raise InputError(f"give seconds from {least} to {p.FARTHEST}, the lesser first.", form.place)
    if kind == "before":
        return p.Near(-high, -low, _pattern(reader, event))
    return p.Near(low, high, _pattern(reader, event))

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
    pattern = _pattern(reader, form)
    if len(list(p.premises(pattern))) > MAX_PREMISES:
        raise InputError(f"this rule has over {MAX_PREMISES} premises. Make a part of it an event.", form.place)
    return pattern


def _split(form: Form) -> tuple[str, list[Form]]:
    return (form.items[0].text.lower(), form.items[1:]) if form.items and form.text == "(" else ("", [])


def _pattern(reader: ConceptParser, form: Form) -> p.Pattern:
    match _split(form):
        case "", _:
            return p.Fires(reader.concept(form))
        case "fires" | "stops" as kind, [sources]:
            return p.Fires(reader.concept(sources), kind == "stops")
        case "and" | "or", [only]:
            return _pattern(reader, only)
        case "or", [_, *_] as options:
            return p.Either(tuple(_pattern(reader, each) for each in options))
        case "and", [trigger, *conditions]:
            return p.Provided(_pattern(reader, trigger), tuple(_condition(reader, each) for each in conditions))
    raise InputError(f"expected an event here, which gives the time: {PATTERNS}.", form.place)


def _condition(reader: ConceptParser, form: Form) -> p.Condition:
    check_commas(form.items or [])
    match _split(form):
        case "not", [operand]:
            return p.Combined("not", (_condition(reader, operand),))
        case "and" | "or" as kind, [_, *_] as operands:
            return p.Combined(kind, tuple(_condition(reader, each) for each in operands))
        case "implies", [premise, conclusion]:
            return p.Combined("or", (p.Combined("not", (_condition(reader, premise),)), _condition(reader, conclusion)))
        case "after" | "before" | "within" as kind, [*bounds, event] if len(bounds) in (2, 1 + (kind == "within")):
            low, high = [p.TICK, *map(reader.number, bounds)][-2:]
            least = -p.FARTHEST if kind == "within" else 0
            if not least <= low <= high <= p.FARTHEST:
                raise InputError(f"give seconds from {least} to {p.FARTHEST}, the lesser first.", form.place)
            return p.Near(*((-high, -low) if kind == "before" else (low, high)), _pattern(reader, event))
    raise InputError(f"expected a condition here: {CONDITIONS}.", form.place)

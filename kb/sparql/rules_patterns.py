"""The graph patterns by which a rule query reads windows, events and the roles between them."""

from collections.abc import Sequence

from kb.ontology.terms import PREFIXES
from kb.sparql.rules_arithmetic import bind, double, lesser, trapezoid
from kb.sparql.rules_facts import WINDOWS
from reasoning.engine.interpretation import Range
from reasoning.homes.domain import ACTIVATED, DEACTIVATED, EVENT, WINDOW, Domain
from reasoning.language.concepts import Role
from reasoning.spans import SECOND

HEADER = "".join(
    f"PREFIX {prefix}: <{PREFIXES.get(prefix, WINDOWS)}>\n" for prefix in ("sensor", "time", "values", "windows")
)
INDIVIDUALS = {
    WINDOW: "{x} windows:length {length} .",
    EVENT: "{x} windows:event ?event . ?event sensor:producedBySensor ?sensor .",
}
CONCEPTS = {
    name: f"OPTIONAL {{{{ ?event a {{kind}} FILTER({{kind}} = values:{name}) }}}}" for name in (ACTIVATED, DEACTIVATED)
}
FEATURES = {
    "hourOfDay": "{x} time:hourOfDay {value} .",
    "dayOfWeek": "{x} time:dayOfWeek {value} .",
    "hasValue": "OPTIONAL {{ ?event values:measurement {value} }}",
}
# Each list role, as a test on the positions of its source and its target in their window.
LISTED = {
    Role("hasEvent"): "true",
    Role("startsWithEvent"): "?to = ?first",
    Role("endsWithEvent"): "?to = ?last",
    Role("hasNextEvent"): "?to = ?from + 1",
    Role("isFollowedByEvent"): "?to > ?from",
    Role("hasNextEvent", True): "?to = ?from - 1",
    Role("isFollowedByEvent", True): "?to < ?from",
}


def edges(domain: Domain, sort: str, role: Role, source: str, target: str, length: int, among: list[str]) -> list[str]:
    """A pattern with a row for each edge, and its degree as ?edge. `among` is a pattern that the targets match."""
    meaning = domain.temporal[sort, role]
    if not isinstance(meaning, Range):
        return [
            f"?link windows:{role.name}Of {source} ; windows:target {target} ; windows:degree ?edge .",
            f"{source} windows:length {length} .",
            *among,
        ]
    if role in LISTED:
        return _edges_in_list(sort, role, source, target, length, among)
    return _edges_by_time(meaning.shape, source, target, length, among)


def _edges_in_list(sort: str, role: Role, source: str, target: str, length: int, among: list[str]) -> list[str]:
    """The pattern of a role that goes by the positions of events in their window."""
    window = source if sort == WINDOW else "?window"
    lines = [f"{window} windows:listLength {length} ; windows:first ?first ; windows:last ?last ."]
    if sort == EVENT:
        lines.append(f"{source} windows:listedIn {window} ; windows:position ?from .")
    lines.append(f"{target} windows:listedIn {window} ; windows:position ?to ; windows:event/values:strength ?edge .")
    return [*lines, *among, f"FILTER({LISTED[role]})"]


def _edges_by_time(shape: Sequence[float], source: str, target: str, length: int, among: list[str]) -> list[str]:
    """The pattern of a role that is graded by an event's time from the middle of a window."""
    # Time is cut in slots wider than the role's reach, so a window meets the events of two slots, not of all time.
    earliest, latest = shape[0], shape[3]
    width = double(latest - earliest + SECOND)
    return [
        f"{{ {source} windows:length {length} ; windows:stream ?stream ; windows:middle ?middle .",
        f"  {_slot(f'FLOOR((?middle + {double(earliest)}) / {width})')} }}",
        f"{{ {target} windows:stream ?stream ; windows:microseconds ?time ; windows:event/values:strength ?certainty .",
        *(f"  {line}" for line in among),
        f"  VALUES ?back {{ 0 1 }} {_slot(f'FLOOR(?time / {width}) - ?back')} }}",
        bind("?time - ?middle", "?offset"),
        bind(trapezoid("?offset", shape), "?near"),
        "FILTER(?near > 0)",
        bind(lesser("?near", "?certainty"), "?edge"),
    ]


def _slot(number: str) -> str:
    """The BIND of ?slot.

    Oxigraph joins by hashing only on a variable that it can tell is bound, as it can after COALESCE.
    The number stays a double: Oxigraph's cast of a large one to an integer can lose 1.
    """
    return bind(f"COALESCE({number}, 0e0)", "?slot")

"""The premises of event and action rules. A pattern happens at instants; a condition is tested at such an instant."""

from collections.abc import Iterator
from dataclasses import dataclass

from reasoning.language.concepts import Concept

TICK = 1e-6  # The least difference between two times, in seconds.
FARTHEST = 86400  # The most seconds that a condition may look back or ahead.


@dataclass(frozen=True)
class Fires:
    """Each activation, or with `stops` each deactivation, of a source that the concept describes."""

    sources: Concept
    stops: bool = False


@dataclass(frozen=True)
class Provided:
    """The trigger, with the least of its own certainty and those of the conditions at its time."""

    trigger: "Pattern"
    conditions: "tuple[Condition, ...]"


@dataclass(frozen=True)
class Either:
    """Happens whenever one of the patterns does."""

    patterns: "tuple[Pattern, ...]"


@dataclass(frozen=True)
class Near:
    """The pattern happens from `low` to `high` seconds later, both included. Earlier is negative."""

    low: float
    high: float
    pattern: "Pattern"


@dataclass(frozen=True)
class Combined:
    """`kind` is and, or or not, which Eq. 1 of Sfar et al. reads as minimum, maximum and complement."""

    kind: str
    conditions: "tuple[Condition, ...]"


Pattern = Fires | Provided | Either
Condition = Near | Combined


def parts(node: Pattern | Condition) -> tuple[Pattern | Condition, ...]:
    """The patterns and conditions that the node is directly made of."""
    match node:
        case Provided(trigger, conditions):
            return trigger, *conditions
        case Either(inner) | Combined(_, inner):
            return inner
        case Near(pattern=pattern):
            return (pattern,)
    return ()


def premises(node: Pattern | Condition) -> Iterator[Fires]:
    """Every `Fires` in the node, from left to right."""
    if isinstance(node, Fires):
        yield node
    for part in parts(node):
        yield from premises(part)

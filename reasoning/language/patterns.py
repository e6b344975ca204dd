"""The premises of event and action rules. A pattern happens at instants; a condition is tested at such an instant."""

from collections.abc import Iterator
from dataclasses import dataclass

from reasoning.language.concepts import Concept

TICK = 1e-6  # The least difference between two times, in seconds.
FARTHEST = 86400


@dataclass(frozen=True)
class Fires:
    """Each activation, or with `stops` each deactivation, of a source that the concept describes."""

    sources: Concept
    stops: bool = False


@dataclass(frozen=True)
class Provided:
    """The trigger, as far as the conditions hold at its time."""

    trigger: "Pattern"
    conditions: "tuple[Condition, ...]"


@dataclass(frozen=True)
class Either:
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
    match node:
        case Provided(trigger, conditions):
            return trigger, *conditions
        case Either(inner) | Combined(_, inner):
            return inner
        case Near(pattern=pattern):
            return (pattern,)
    return ()


def premises(node: Pattern | Condition) -> Iterator[Fires]:
    if isinstance(node, Fires):
        yield node
    for part in parts(node):
        yield from premises(part)

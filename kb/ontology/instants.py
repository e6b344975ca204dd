"""Times for HermiT, which takes at most three decimals of a second."""

import re
from collections.abc import Iterable
from datetime import datetime, timedelta
from decimal import Decimal
from typing import NamedTuple

from rdflib import XSD, Literal
from rdflib.term import Node

from kb.support.times import EPOCH

DATE_TIME = re.compile(r"\s*(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(\.\d+)?(Z|[+-]\d\d:\d\d)?\s*", re.ASCII)
MILLISECOND = timedelta(milliseconds=1)


class Instant(NamedTuple):
    second: datetime  # Without a zone it is put in UTC, as on HermiT's own time line.
    fraction: Decimal


def in_milliseconds(terms: Iterable[Node]) -> dict[Node, Node]:
    """A stand-in for each time among the terms, with three decimals.

    OWL can only compare times, so stand-ins in the same order entail the same. Cutting digits off would make
    different times equal; instead, those that share a millisecond move on to the next free ones.
    """
    instants: dict[Literal, Instant] = {}
    for term in terms:
        if isinstance(term, Literal) and (instant := _instant(term)):
            instants[term] = instant
    moved: dict[Instant, timedelta] = {}
    free = timedelta.min
    for instant in sorted(set(instants.values())):
        truncated = instant.second - EPOCH + int(instant.fraction * 1000) * MILLISECOND
        moved[instant] = max(free, truncated)
        free = moved[instant] + MILLISECOND
    return {term: _written(term, instant.second, moved[instant]) for term, instant in instants.items()}


def _instant(literal: Literal) -> Instant | None:
    """The literal's instant, or None if it is no time. That is left for HermiT to judge."""
    parts = DATE_TIME.fullmatch(literal) if literal.datatype in (XSD.dateTime, XSD.dateTimeStamp) else None
    if parts is None:
        return None
    try:
        second = datetime.fromisoformat(parts[1] + (parts[3] or "Z"))
    except ValueError:
        return None
    return Instant(second, Decimal(parts[2] or 0))


def _written(original: Literal, second: datetime, since_epoch: timedelta) -> Literal:
    """The moved time in the original's zone, and no later than the calendar's end."""
    clock = second.replace(tzinfo=None)
    clock += min(since_epoch - (second - EPOCH), datetime.max - clock)
    zone = DATE_TIME.sub(r"\3", original)
    return Literal(clock.isoformat(timespec="milliseconds") + zone, datatype=original.datatype, normalize=False)

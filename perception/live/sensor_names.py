"""Names for sensors that share one, and that a room, a device or a unit tells apart.

A file shows at once which names are shared. Live, a sensor keeps the name under which it was first stored.
"""

import json
from collections.abc import Callable, Mapping
from itertools import product

import polars as pl

from perception.logs.fields import AFTER, BEFORE, KINDS, named_apart

TELLING = ("quantity", *BEFORE, *AFTER)
SWITCH = {"gives": "states"}  # Added to the description of a sensor that has been on or off.


class SensorNames:
    """`given` has the name for each description so far, and `save` is called when it grows.

    `is_known` tells whether the home has a sensor of some name.
    """

    def __init__(self, given: dict[str, str], save: Callable[[], None], is_known: Callable[[str], bool]) -> None:
        self._given = given
        self._save = save
        self._is_known = is_known

    def named(self, descriptions: list[Mapping[str, str]]) -> list[str]:
        """A name for each description, which has a `source` and some fields of `TELLING`."""
        keys = [_key(description) for description in descriptions]
        pairs = zip(reversed(keys), reversed(descriptions), strict=True)
        new = {key: description for key, description in pairs if key not in self._given}
        if new:
            everyone = [*new.values(), *map(json.loads, self._given)]
            apart = _apart(everyone)[: len(new)]
            for (key, description), name in zip(new.items(), apart, strict=True):
                self._given[key] = name if self._is_known(name) else self._as_ingested(description) or name
            self._save()
        return [self._given[key] for key in keys]

    def unclear_kind(self, description: Mapping[str, str]) -> str | None:
        """For a sensor that gives a state, the field in which alone it differs from another that does.

        A type such as `cleared` after `activated` is the same sensor's, and `contact` after `motion` another's. Only
        later rows would tell. If there is no such field, the sensor is remembered as one that gives states.
        """
        fields = [field for field in KINDS if field in description]
        key = _key({**description, **SWITCH})
        if not fields or key in self._given:
            return None
        if _key(description) not in self._given and not self._as_ingested(description):
            heard: list[dict[str, str]] = [json.loads(known) for known in self._given]
            for other, field in product(heard, fields):
                is_alike = field in other and _key(other | {field: description[field]}) == key
                if is_alike and len({name.lower() for name in _apart([other, description])}) > 1:
                    return field
        (self._given[key],) = self.named([description])
        self._save()
        return None

    def _as_ingested(self, description: Mapping[str, str]) -> str | None:
        """The name that a file gave this sensor, if it had others of the same name."""
        fields = [field for field in (*BEFORE, *AFTER) if field in description]
        names = (_apart([description, {**description, field: f"not {description[field]}"}])[0] for field in fields)
        return next(filter(self._is_known, names), None)


def _apart(descriptions: list[Mapping[str, str]]) -> list[str]:
    rows = pl.DataFrame(descriptions, dict.fromkeys(("source", *TELLING), pl.String))
    return named_apart(rows)[0]["source"].to_list()


def _key(description: Mapping[str, str]) -> str:
    return json.dumps({field: text.lower() for field, text in description.items()}, sort_keys=True)

"""Which of the readings that arrive are new to the store."""

from collections import Counter

from kb.data.storage.parts import TIME
from kb.data.storage.store import Store
from kb.live.past import between
from kb.live.view import View
from kb.ontology.logged_names import folded
from perception.live.readings import Key, Reading

REMEMBERED = 50_000  # Readings, beyond those that may still come again.


class Intake:
    """Tells new readings from those that are stored or were seen.

    With `repeats`, equal readings of one instant all count, as in a file. From a broker they are one, sent twice.
    """

    def __init__(self, store: Store, home: str, repeats: bool) -> None:
        self._store = store
        self._home = home
        self._repeats = repeats
        self._seen = Counter[Key]()
        self._kept = 0
        self._stamp = 0
        self._heard: set[str] | None = None  # After a gap: the sensors whose state is known again.

    def stored(self, first: int, last: int) -> list[Key]:
        """The store's readings from the first time to the last."""
        with self._store.open() as manifest:
            near = between(self._store, manifest.of(self._home), first, last)
        return near.select(TIME, "source", "word", "number").rows()

    def after_gap(self) -> None:
        """From now on, a sensor's first word counts even if it is the same as its last."""
        self._heard = set()

    def new(self, readings: list[Reading], view: View, now: int) -> list[Reading]:
        """Those that the store does not have yet, each with a time."""
        known_until = max(view.stored, view.complete)
        old = [reading.time for reading in readings if reading.time and reading.time <= known_until]
        stored = Counter(self.stored(min(old), max(old)) if old else ())
        if len(self._seen) > self._kept + REMEMBERED:
            since = min([view.complete, *old])
            self._seen = Counter({key: count for key, count in self._seen.items() if (key[0] or 0) >= since})
            self._kept = len(self._seen)

        new = []
        for reading in readings:
            if reading.restated and self._is_unchanged(reading, view):
                continue
            if reading.time is None:
                self._stamp = max(self._stamp + 1, reading.arrived or now)
                reading = reading._replace(time=self._stamp)
            key = reading.key
            self._seen[key] = count = self._seen[key] + 1
            if stored[key] < count and (self._repeats or count == 1):
                new.append(reading)
                view.values[folded(reading.source)] = reading.value
                if self._heard is not None and not reading.isolated:
                    self._heard.add(folded(reading.source))
        return new

    def _is_unchanged(self, reading: Reading, view: View) -> bool:
        name = folded(reading.source)
        # An old row of a file is not to be compared with the sensor's latest value.
        is_old_row = self._repeats and reading.time is not None and reading.time <= view.stored
        is_known = self._heard is None or name in self._heard
        return is_known and not is_old_row and view.values.get(name) == reading.value

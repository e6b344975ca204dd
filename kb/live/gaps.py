"""The time in which a source's readings may be lost. It stays out of what the store observes, and so is no data."""

import json
from contextlib import suppress

import polars as pl

from kb.data.storage.store import LIVE, Entry, Store
from kb.support.files import inside
from perception.live.readings import Reading
from reasoning import spans

KEPT = 200  # Gaps of a source. They matter only to readings that come late.
NO_END = spans.ALWAYS[1]


def _source(origin: str) -> str:
    """The name under which gaps are kept. All brokers share one, as readings go on from one to the next."""
    return "mqtt" if "://" in origin else origin


class Gaps:
    """A gap lasts from the last reading before it to the first one after, however long that takes to come."""

    def __init__(self, store: Store, home: str, origin: str) -> None:
        self._store = store
        self._home = home
        self._source = _source(origin)
        self._path = inside(store.folder, f"{home}.gaps.json")
        self._by_source: dict[str, list[list[int]]] = {}
        with suppress(OSError, ValueError, TypeError, AttributeError):
            saved = json.loads(self._path.read_bytes())
            self._by_source = {source: spans.united(gaps).tolist() for source, gaps in saved.items()}
        self.spans = self._by_source.setdefault(self._source, [])

    @property
    def open_since(self) -> int | None:
        """The start of the gap that no reading has ended yet."""
        return self.spans[-1][0] if self.spans and self.spans[-1][1] == NO_END else None

    def open(self) -> bool:
        """Ends the observed time at the last reading. Returns whether the source has been watched before."""
        with self._store.open() as manifest:
            entries = [entry for entry in manifest.of(self._home) if "readings" in entry.parts]
            watched = [entry for entry in entries if self._is_own(entry)]
            if entries and self.open_since is None:
                start = max(entry.extent[1] for entry in watched or entries) + 1
                self._begin(start)
                for entry in watched:
                    entry.observes = spans.without(entry.observes, [start, NO_END]).tolist()
                self._store.commit(manifest)
        return bool(watched)

    def meet(self, readings: list[Reading]) -> None:
        """Opens or closes a gap: an isolated reading lies in one, and the first other reading ends it."""
        if self.open_since is None and any(reading.isolated for reading in readings):
            self.open()
            if self.open_since is None:  # These are the home's first readings.
                self._begin(min(reading.time or 0 for reading in readings))
        start = self.open_since
        if start is not None:
            later = [reading.time or 0 for reading in readings if not reading.isolated and (reading.time or 0) >= start]
            if later:
                self._close(start, min(later))

    def _begin(self, start: int) -> None:
        self.spans[:] = spans.united([*self.spans[-KEPT:], [start, NO_END]]).tolist()
        self._save()

    def _close(self, start: int, end: int) -> None:
        """Ends the open gap. A file observes the whole of its last day, but must not bridge the gap with that."""
        with self._store.open() as manifest:
            for entry in manifest.of(self._home):
                bridges = any(first < end <= last for first, last in entry.observes) and entry.extent[1] < end
                if bridges and "readings" in entry.parts:
                    rows = self._store.rows([entry], "readings")
                    heard = rows.select(pl.max_horizontal("time", "end").max().to_physical()).item()
                    entry.observes = spans.without(entry.observes, [max(start, heard + 1), end]).tolist()
            self._store.commit(manifest)
        self.spans[-1][1] = end
        self._save()

    def _is_own(self, entry: Entry) -> bool:
        return entry.format == LIVE and _source(entry.path) == self._source

    def _save(self) -> None:
        self._store.save_json(self._path, self._by_source)

"""A recording seen from its windows, block by block, as the interpretations that a program runs on."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from reasoning.arrays import Floats, Ints
from reasoning.engine.interpretation import Column, Edges, Interpretation
from reasoning.engine.program import Program
from reasoning.engine.structure import THING, Structure
from reasoning.homes.domain import ACTIVATED, ACTIVE, EVENT, ORDER, PERFORMS, PRODUCED_BY, WINDOW, Domain
from reasoning.homes.features import Actions
from reasoning.homes.kernels import active_sensors, counts_up_to, nearest_events
from reasoning.homes.stream import State, Stream
from reasoning.homes.windows import Windows, wall_clock
from reasoning.language.concepts import Role
from reasoning.spans import DAY, HOUR, SECOND, ranges

# A block has about this many windows or events: enough to hide Python, and few enough for the cache.
BLOCK_WINDOWS, BLOCK_EVENTS, BLOCK_DEGREES = 8192, 20_000, 2**20
THURSDAY = 3  # Days from Monday, on the first of 1970.
Degrees = NDArray[np.float32]
# The same for each of a home's recordings, which may be thousands.
_things = lru_cache(2)(Structure.interpretation)


class Block(NamedTuple):
    windows: slice
    events: slice
    interpretation: Interpretation


class WindowInterpreter:
    """No degree depends on where blocks begin: each takes all the events that its windows can reach."""

    def __init__(self, program: Program, domain: Domain, stream: Stream, windows: Windows, zone: str) -> None:
        self.program, self.domain, self.stream, self.windows, self.zone = program, domain, stream, windows, zone
        self.things = _things(domain.things, program)
        self.level, self.news = stream.levels_and_changes
        if domain.derived.any():  # What a rule concludes happens, but never stops.
            self.news = np.where(
                domain.derived[stream.sensor] & (self.news == State.OFF), np.int8(State.NONE), self.news
            )
        self.sensors = np.flatnonzero(np.bincount(stream.sensor))
        self._eligible: dict[bool, tuple[Ints, Ints]] = {}
        for both in {ORDER[role.name][1] for _, role in program.roles if role.name in ORDER}:
            events = np.flatnonzero(self.news <= State.ON if both else self.news == State.ON)
            events = events[~domain.derived[stream.sensor[events]]] if domain.derived.any() else events
            self._eligible[both] = events, stream.time if len(events) == len(stream.time) else stream.time[events]

    def degrees(
        self, combined: Callable[[Floats], Floats] = np.asarray, width: int = 0, block: int = BLOCK_WINDOWS
    ) -> Degrees:
        """A windows × outputs matrix, or windows × `width` of what `combined` makes of each block's outputs."""
        size, block = len(self.windows), self._bounded(block)
        degrees = np.empty((size, width or len(self.program.outputs)), np.float32)

        def fill(first: int, last: int) -> None:
            for each in self.blocks(first, last, block):
                degrees[each.windows] = combined(self.program.run(each.interpretation)).T

        if size < 2 * block:
            fill(0, size)
            return degrees
        threads = min(pl.thread_pool_size(), 1 + size // (2 * block))
        cuts = np.linspace(0, size, threads + 1, dtype=int).tolist()
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(fill, cuts, cuts[1:]))
        return degrees

    def blocks(self, first: int, last: int, block: int = BLOCK_WINDOWS) -> Iterator[Block]:
        stream = self.stream
        block = min(self._bounded(block), 16 + BLOCK_EVENTS * len(self.windows) // (len(stream.time) + 1))
        levels, done = np.zeros(self.things.sizes[THING]), 0
        for start in range(first, last, block):
            chosen = slice(start, min(start + block, last))
            middle = self.windows.middle[chosen]
            edges = dict(self.things.edges)
            if (WINDOW, ACTIVE) in self.program.roles:
                before = counts_up_to(stream.time, middle)
                edges[WINDOW, ACTIVE] = Edges(
                    *active_sensors(before, stream.sensor, self.level, levels, done, self.sensors)
                )
                done = int(before[-1])
            if (WINDOW, PERFORMS) in self.program.roles:
                edges[WINDOW, PERFORMS] = self._fired(chosen)
            order = {key: self._nearest(key[1], middle) for key in self.program.roles if key[1].name in ORDER}
            events = self._reachable(chosen, [each.targets for each in order.values()])
            count = events.stop - events.start
            edges |= {key: each._replace(targets=each.targets - events.start) for key, each in order.items()}
            edges[EVENT, PRODUCED_BY] = Edges(np.arange(count + 1), stream.sensor[events], np.ones(count))
            columns = {
                column: self._column(column, chosen, events) for column in self.program.inputs if column.sort != THING
            }
            sizes = {WINDOW: len(middle), EVENT: count, **self.things.sizes}
            yield Block(chosen, events, Interpretation(sizes, {**self.things.columns, **columns}, edges))

    def _bounded(self, block: int) -> int:
        return min(block, 16 + BLOCK_DEGREES // max(len(self.program.outputs), 1))

    def _fired(self, chosen: slice) -> Edges:
        """Edges to the source of each activation in a window."""
        stream, windows = self.stream, self.windows
        window, event = ranges(*(np.searchsorted(stream.time, edge[chosen]) for edge in (windows.start, windows.end)))
        on = np.isin(self.news[event], (State.ON, State.SUSPECTED))
        return Edges.of(chosen.stop - chosen.start, window[on], stream.sensor[event[on]], stream.certainty[event[on]])

    def _nearest(self, role: Role, middle: Ints) -> Edges:
        step, both = ORDER[role.name]
        events, times = self._eligible[both]
        before, stream = counts_up_to(times, middle), self.stream
        horizon = float(self.domain.horizons[role.name])
        return Edges(*nearest_events(before, middle, events, stream.time, stream.certainty, step, horizon))

    def _reachable(self, chosen: slice, targets: list[Ints]) -> slice:
        """The events that the windows reach, and the others in the same windows, which list roles reach from them."""
        time, windows, (back, ahead) = self.stream.time, self.windows, self.program.reach
        reached = [int(time[end]) for each in targets if len(each) for end in (each.min(), each.max())]
        earliest = min([int(windows.start[chosen.start]) - int(back), *reached])
        latest = max([int(windows.end[chosen.stop - 1]) + int(ahead), *reached])
        first, last = np.clip(np.searchsorted(windows.start, [earliest, latest], "right") - 1, 0, None)
        return slice(*np.searchsorted(time, [min(earliest, windows.start[first]), max(latest + 1, windows.end[last])]))

    @cached_property
    def actions(self) -> dict[str, Actions]:
        """Of each feature that the program reads."""
        stream, found = self.stream, {}
        on = (self.news == State.ON) | (self.news == State.SUSPECTED)
        changes = np.flatnonzero(on | (self.news == State.OFF))
        kinds = on[changes] * self.things.sizes[THING] + stream.sensor[changes]
        for name in (each.name for each in self.program.inputs if each[:2] == (WINDOW, "concept")):
            feature, degrees = self.domain.weighted[name], self.domain.actions[name].ravel()[kinds]
            events = changes[degrees > 0]
            shares = degrees[degrees > 0] * (stream.certainty[events] if feature.equation == 3 else 1)
            found[name] = Actions(feature, events, stream.time[events], shares)
        return found

    def _column(self, column: Column, chosen: slice, events: slice) -> Floats:
        stream = self.stream
        if column.kind == "concept" and column.sort == WINDOW:
            return self.actions[column.name].degrees(self.windows.end[chosen])
        if column.kind == "concept":
            news = self.news[events]
            on = (news == State.ON) | (news == State.SUSPECTED)
            return np.asarray(on if column.name == ACTIVATED else news == State.OFF, np.float64)
        plain: dict[str, Callable[[], NDArray[np.number]]] = {
            "time": lambda: stream.time[events],
            "certainty": lambda: stream.certainty[events],
            "hasValue": lambda: stream.value[events],
            "middle": lambda: self.windows.middle[chosen],
            "duration": lambda: (self.windows.end[chosen] - self.windows.start[chosen]) / SECOND,
            "hourOfDay": lambda: wall_clock(self.windows.middle[chosen], self.zone) % DAY / HOUR,
            "dayOfWeek": lambda: (wall_clock(self.windows.middle[chosen], self.zone) // DAY + THURSDAY) % 7 + 1,
        }
        values = plain[column.name]() if column.name in plain else self._position(column, chosen, events)
        return values.astype(np.float64, copy=False)

    def _position(self, column: Column, chosen: slice, events: slice) -> Ints:
        """The bounds of the list roles. An event outside every window is in no list."""
        time, windows = self.stream.time[events], self.windows
        position = np.arange(len(time))
        if column.name == "position":
            return position
        if column.sort == WINDOW:
            first, last = counts_up_to(time, windows.start[chosen] - 1), counts_up_to(time, windows.end[chosen] - 1) - 1
            bounds = {"first if any": np.minimum(first, last), "last if any": np.maximum(first, last)}
        else:
            own = counts_up_to(windows.start, time) - 1
            listed = (own >= 0) & (time < windows.end[own])
            first = np.where(listed, counts_up_to(time, windows.start[own.clip(0)] - 1), position)
            last = np.where(listed, counts_up_to(time, windows.end[own.clip(0)] - 1) - 1, position)
            bounds = {"next": position + 1, "next if any": np.minimum(position + 1, last)}
            bounds |= {"previous": position - 1, "previous if any": np.maximum(position - 1, first)}
        return {"first": first, "last": last, **bounds}[column.name]

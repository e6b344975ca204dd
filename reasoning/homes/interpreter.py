"""A recording seen from its windows, block by block, as the interpretations that a program runs on."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from reasoning.arrays import Floats, Ints, Singles
from reasoning.engine.interpretation import Column, Edges, Interpretation
from reasoning.engine.program import Program
from reasoning.engine.structure import THING, Structure
from reasoning.homes.domain import ACTIVATED, ACTIVE, EVENT, ORDER, PERFORMS, PRODUCED_BY, WINDOW, Domain
from reasoning.homes.event_state import State
from reasoning.homes.features import Actions
from reasoning.homes.kernels import active_sensors, counts_up_to, nearest_events
from reasoning.homes.stream import Stream
from reasoning.homes.windows import Windows, wall_clock
from reasoning.language.concepts import Role
from reasoning.spans import DAY, HOUR, SECOND, ranges

# A block has about this many at most: enough to hide Python's overhead, and few enough for the cache.
BLOCK_WINDOWS = 8192
BLOCK_EVENTS = 20_000
BLOCK_DEGREES = 2**20
SMALLEST_BLOCK = 16  # Windows.
THURSDAY = 3  # Days from Monday, on the first of 1970.
# The same for each of a home's recordings, which may be thousands.
_interpretation_of_things = lru_cache(2)(Structure.interpretation)


class Block(NamedTuple):
    """Consecutive windows, the events that they reach, and the interpretation that has both."""

    windows: slice
    events: slice
    interpretation: Interpretation


class WindowInterpreter:
    """Gives a program the columns and edges that it reads, for the windows of one stream.

    No degree depends on where blocks begin: each takes all the events that its windows can reach.
    """

    def __init__(self, program: Program, domain: Domain, stream: Stream, windows: Windows, zone: str) -> None:
        self.program = program
        self.domain = domain
        self.stream = stream
        self.windows = windows
        self.zone = zone
        self.things = _interpretation_of_things(domain.things, program)
        self.sensors = np.flatnonzero(np.bincount(stream.sensor))
        self.news = stream.changes  # The change that each event makes, as rules see it.
        if domain.derived.any():  # What a rule concludes happens, but never stops.
            is_derived_off = domain.derived[stream.sensor] & (self.news == State.OFF)
            self.news = np.where(is_derived_off, np.int8(State.NONE), self.news)
        self._order_roles = [role for _, role in program.roles if role.name in ORDER]
        kinds = {ORDER[role.name].counts_deactivations for role in self._order_roles}
        self._eligible = {
            counts_deactivations: self._eligible_events(counts_deactivations) for counts_deactivations in kinds
        }

    def degrees(
        self, combined: Callable[[Floats], Floats] = np.asarray, width: int = 0, block: int = BLOCK_WINDOWS
    ) -> Singles:
        """A windows × outputs matrix, or windows × `width` of what `combined` makes of each block's outputs."""
        window_count = len(self.windows)
        block_size = self._bounded(block)
        degrees = np.empty((window_count, width or len(self.program.outputs)), np.float32)

        def fill(first: int, last: int) -> None:
            for windows, _, interpretation in self.blocks(first, last, block_size):
                degrees[windows] = combined(self.program.run(interpretation)).T

        if window_count < 2 * block_size:
            fill(0, window_count)
            return degrees
        threads = min(pl.thread_pool_size(), 1 + window_count // (2 * block_size))
        cuts = np.linspace(0, window_count, threads + 1, dtype=int).tolist()
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(fill, cuts, cuts[1:]))
        return degrees

    def blocks(self, first: int, last: int, block: int = BLOCK_WINDOWS) -> Iterator[Block]:
        """The windows from `first` up to `last`, at most `block` at a time."""
        stream = self.stream
        size_by_events = SMALLEST_BLOCK + BLOCK_EVENTS * len(self.windows) // (len(stream.time) + 1)
        block_size = min(self._bounded(block), size_by_events)
        # Each sensor's level after the first `done` events, carried from block to block.
        levels = np.zeros(self.things.sizes[THING])
        done = 0
        for start in range(first, last, block_size):
            chosen = slice(start, min(start + block_size, last))
            edges = dict(self.things.edges)
            if (WINDOW, ACTIVE) in self.program.roles:
                before = counts_up_to(stream.time, self.windows.middle[chosen])
                active = active_sensors(before, stream.sensor, stream.levels, levels, done, self.sensors)
                edges[WINDOW, ACTIVE] = Edges(*active)
                done = int(before[-1])
            yield self._block(chosen, edges)

    def _block(self, chosen: slice, edges: dict[tuple[str, Role], Edges]) -> Block:
        """The block of the chosen windows. It adds to `edges` the roles that carry nothing from earlier blocks."""
        middle = self.windows.middle[chosen]
        if (WINDOW, PERFORMS) in self.program.roles:
            edges[WINDOW, PERFORMS] = self._fired(chosen)
        nearest = {role: self._nearest(role, middle) for role in self._order_roles}
        events = self._reachable(chosen, [role_edges.targets for role_edges in nearest.values()])
        for role, role_edges in nearest.items():  # A block numbers its events from 0.
            edges[WINDOW, role] = role_edges._replace(targets=role_edges.targets - events.start)
        event_count = events.stop - events.start
        edges[EVENT, PRODUCED_BY] = Edges(np.arange(event_count + 1), self.stream.sensor[events], np.ones(event_count))
        columns = dict(self.things.columns)
        for column in self.program.inputs:
            if column.sort != THING:
                columns[column] = self._column(column, chosen, events).astype(np.float64, copy=False)
        sizes = {WINDOW: len(middle), EVENT: event_count, **self.things.sizes}
        return Block(chosen, events, Interpretation(sizes, columns, edges))

    def _bounded(self, block_size: int) -> int:
        """The size, lowered if the block's degrees would be too many."""
        return min(block_size, SMALLEST_BLOCK + BLOCK_DEGREES // max(len(self.program.outputs), 1))

    def _fired(self, chosen: slice) -> Edges:
        """Edges from each window to the source of each activation in it."""
        stream = self.stream
        first = np.searchsorted(stream.time, self.windows.start[chosen])
        last = np.searchsorted(stream.time, self.windows.end[chosen])
        window, event = ranges(first, last)
        fires = _is_activation(self.news[event])
        fired = event[fires]
        return Edges.of(chosen.stop - chosen.start, window[fires], stream.sensor[fired], stream.certainty[fired])

    def _eligible_events(self, counts_deactivations: bool) -> tuple[Ints, Ints]:
        """The events that an order role can reach, and their times. It reaches no derived event."""
        stream = self.stream
        events = np.flatnonzero(self.news <= State.ON if counts_deactivations else self.news == State.ON)
        if self.domain.derived.any():
            events = events[~self.domain.derived[stream.sensor[events]]]
        if len(events) == len(stream.time):
            return events, stream.time  # Which saves a copy.
        return events, stream.time[events]

    def _nearest(self, role: Role, middle: Ints) -> Edges:
        """The edges of an order role, to positions in the whole stream."""
        step, counts_deactivations = ORDER[role.name]
        events, times = self._eligible[counts_deactivations]
        before = counts_up_to(times, middle)
        horizon = float(self.domain.horizons[role.name])
        return Edges(*nearest_events(before, middle, events, self.stream.time, self.stream.certainty, step, horizon))

    def _reachable(self, chosen: slice, order_targets: list[Ints]) -> slice:
        """The events that the chosen windows reach by time or by an order role.

        The slice is widened to whole windows, since a list role leads from an event to any other in its window.
        """
        time = self.stream.time
        windows = self.windows
        back, ahead = self.program.reach
        earliest = int(windows.start[chosen.start]) - int(back)
        latest = int(windows.end[chosen.stop - 1]) + int(ahead)
        for targets in order_targets:
            if len(targets):
                earliest = min(earliest, int(time[targets.min()]))
                latest = max(latest, int(time[targets.max()]))
        first, last = np.maximum(np.searchsorted(windows.start, [earliest, latest], "right") - 1, 0)
        start = min(earliest, windows.start[first])
        end = max(latest + 1, windows.end[last])
        return slice(*np.searchsorted(time, [start, end]))

    @cached_property
    def actions(self) -> dict[str, Actions]:
        """For each feature that the program reads, the events that take part in it."""
        stream = self.stream
        fires = _is_activation(self.news)
        changing = np.flatnonzero(fires | (self.news == State.OFF))
        # Indices into `Domain.actions` when flattened: a row for deactivations, and then one for activations.
        cells = fires[changing] * self.things.sizes[THING] + stream.sensor[changing]
        names = [column.name for column in self.program.inputs if column.sort == WINDOW and column.kind == "concept"]
        actions = {}
        for name in names:
            feature = self.domain.weighted_features[name]
            degrees = self.domain.actions[name].ravel()[cells]
            events = changing[degrees > 0]
            shares = degrees[degrees > 0]
            if feature.equation == 3:
                shares = shares * stream.certainty[events]
            actions[name] = Actions(feature, events, stream.time[events], shares)
        return actions

    def _column(self, column: Column, chosen: slice, events: slice) -> NDArray[np.number | np.bool_]:
        """The values of one of the program's inputs, for a block's windows or for its events."""
        windows = self.windows
        if column.kind == "concept":
            if column.sort == WINDOW:
                return self.actions[column.name].degrees(windows.end[chosen])
            if column.name == ACTIVATED:
                return _is_activation(self.news[events])
            return np.equal(self.news[events], State.OFF)
        match column.name:
            case "time":
                return self.stream.time[events]
            case "certainty":
                return self.stream.certainty[events]
            case "hasValue":
                return self.stream.value[events]
            case "position":
                return np.arange(events.stop - events.start)
            case "middle":
                return windows.middle[chosen]
            case "duration":
                return (windows.end[chosen] - windows.start[chosen]) / SECOND
            case "hourOfDay":
                return wall_clock(windows.middle[chosen], self.zone) % DAY / HOUR
            case "dayOfWeek":
                return (wall_clock(windows.middle[chosen], self.zone) // DAY + THURSDAY) % 7 + 1
        if column.sort == WINDOW:
            return self._list_bounds_of_windows(chosen, events)[column.name]
        return self._list_bounds_of_events(events)[column.name]

    def _list_bounds_of_windows(self, chosen: slice, events: slice) -> dict[str, Ints]:
        """The positions that `LIST` names for windows. Where a window has no event, each of its ranges is empty."""
        time = self.stream.time[events]
        first = counts_up_to(time, self.windows.start[chosen] - 1)
        last = counts_up_to(time, self.windows.end[chosen] - 1) - 1
        return {
            "first": first,
            "last": last,
            "first if any": np.minimum(first, last),
            "last if any": np.maximum(first, last),
        }

    def _list_bounds_of_events(self, events: slice) -> dict[str, Ints]:
        """The positions that `LIST` names for events. An event outside every window is in no list."""
        time = self.stream.time[events]
        position = np.arange(len(time))
        window = counts_up_to(self.windows.start, time) - 1
        is_listed = (window >= 0) & (time < self.windows.end[window])
        window = window.clip(0)
        first = np.where(is_listed, counts_up_to(time, self.windows.start[window] - 1), position)
        last = np.where(is_listed, counts_up_to(time, self.windows.end[window] - 1) - 1, position)
        return {
            "first": first,
            "last": last,
            "next": position + 1,
            "next if any": np.minimum(position + 1, last),
            "previous": position - 1,
            "previous if any": np.maximum(position - 1, first),
        }


def _is_activation(changes: NDArray[np.int8]) -> NDArray[np.bool_]:
    fires: NDArray[np.bool_] = (changes == State.ON) | (changes == State.SUSPECTED)
    return fires

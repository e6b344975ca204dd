"""From degrees to activity instances: the likeliest path through the activities, decided after a fixed lag.

A path has one activity for each window, as an index in which 0 is Idle. A run is a stretch of one activity in it.
"""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from perception.errors import InputError
from reasoning.arrays import Floats, Ints, Singles
from reasoning.homes.windows import Windows
from reasoning.recognition.aggregation import by_certainty, by_conditions
from reasoning.recognition.recogniser import WindowDegrees
from reasoning.spans import SECOND

KINDS = ("viterbi", "plain", "conditions", "agacy")
NO_DATA = -1
BLOCK = 2048  # Windows, so that intermediate results stay in the cache.
GREATEST_EXPONENT = 60  # Sums of such powers of e still fit in single precision.


@dataclass(frozen=True)
class ActivityDecoding:
    """How one activity is decoded. Costs and bonuses are in the units of scale × degree."""

    start_cost: float | None = None  # In place of the decoder's.
    bonus: float = 0.0  # For each window; it moves the activity's threshold.
    gap_seconds: float = 0.0  # Two instances are one if no more than this lies between them, idle or `inside`.
    inside: list[str] = field(default_factory=list)  # The activities that may interrupt it.
    least_seconds: float = 0.0  # Of an instance, for the decoder by conditions.

    def __post_init__(self) -> None:
        _check_start_cost(self.start_cost)


@dataclass(frozen=True)
class Agacy:
    """The paper's minCert, tolCert, maxDelay and β. An activity's `gap_seconds` can lengthen its delay."""

    least_certainty: float = 0.5
    tolerated: float = 1.0
    delay_seconds: float = 30.0
    slack_seconds: float = 10.0


class Instances(NamedTuple):
    """Stretches of windows, from `first` up to `last`, in order of their start. They may nest."""

    activity: Ints
    first: Ints
    last: Ints
    degree: Floats  # The mean over its own windows, as is the confidence.
    confidence: Floats
    clearest: Ints  # The window of greatest confidence.


class Decoded(NamedTuple):
    path: Ints  # For each window, the innermost activity, or NO_DATA.
    instances: Instances


class Runs(NamedTuple):
    """The runs of a path, each from window `first` up to `last`."""

    first: Ints
    last: Ints
    activity: Ints


@dataclass(frozen=True)
class Decoder:
    """Confidence is the softmax of scale × degree. A window is decided once `lag` later ones have been seen."""

    scale: float = 10.0
    lag: int = 30
    start_cost: float = 1.0
    activities: dict[str, ActivityDecoding] = field(default_factory=dict)
    kind: str = "viterbi"
    agacy: Agacy = field(default_factory=Agacy)

    def __post_init__(self) -> None:
        if not 0 < self.scale <= 1e6:
            raise InputError("scale must be above 0 and at most a million.")
        _check_start_cost(self.start_cost)
        if self.kind not in KINDS:
            raise InputError(f"kind {self.kind} is no decoder. Choose from {', '.join(KINDS)}.")
        if not 0 <= self.lag <= 1440:
            raise InputError("lag must be from 0 to 1440 windows.")

    def of_kind(self, kind: str | None) -> "Decoder":
        """A decoder of that kind with the same settings. None keeps the kind."""
        return replace(self, kind=kind or self.kind)

    def decode(
        self, evidence: WindowDegrees, windows: Windows, activities: list[str], scores: Floats | None = None
    ) -> Decoded:
        """Each window's activity, and the instances. The first of the `activities` is Idle, which has no instances.

        With `scores` from `scores_after`, it goes on from earlier windows.
        """
        path, decodings = self._path(evidence.degrees, windows, activities, scores)
        path[evidence.blind & (path == 0)] = NO_DATA
        path_runs = runs(path)
        leaders = _joined(path_runs, windows, activities, decodings)
        instances = self._instances(evidence.degrees, path, path_runs, leaders)
        return Decoded(_bridged(path, instances), instances)

    def scores_after(self, degrees: Singles, activities: list[str], scores: Floats) -> Floats:
        """The Viterbi scores after these windows, from those before them."""
        return self._viterbi(degrees, self._decodings(activities), scores)[1]

    def _decodings(self, activities: list[str]) -> list[ActivityDecoding]:
        default = ActivityDecoding()
        return [self.activities.get(name, default) for name in activities]

    def _path(
        self, degrees: Singles, windows: Windows, activities: list[str], scores: Floats | None
    ) -> tuple[Ints, list[ActivityDecoding]]:
        """Each window's activity, and for each activity the settings by which its runs are then joined."""
        decodings = self._decodings(activities)
        if self.kind == "viterbi":
            path, _ = self._viterbi(degrees, decodings, scores)
            return path, decodings
        bonus = np.array([decoding.bonus for decoding in decodings], float)
        degrees = degrees + (bonus / self.scale).astype(np.float32)
        path = degrees.argmax(axis=1)
        if self.kind == "plain":
            return path, [ActivityDecoding()] * len(activities)
        agacy = self.agacy
        delay = np.maximum([decoding.gap_seconds for decoding in decodings], agacy.delay_seconds)
        if self.kind == "conditions":
            least_length = np.array([decoding.least_seconds for decoding in decodings]) * SECOND
            path = by_conditions(path, windows, delay * SECOND, least_length)
        else:
            certain = confidence(degrees, self.scale, path) >= agacy.least_certainty
            path = by_certainty(path, certain, windows, delay * SECOND, agacy.tolerated, agacy.slack_seconds * SECOND)
            delay += agacy.slack_seconds
        return path, [ActivityDecoding(gap_seconds=gap, inside=activities) for gap in delay.tolist()]

    def _viterbi(
        self, degrees: Singles, decodings: list[ActivityDecoding], scores: Floats | None
    ) -> tuple[Ints, Floats]:
        """The best path, and the scores after its last window."""
        from reasoning.recognition.kernels import best_path

        bonus = np.array([decoding.bonus for decoding in decodings], float)
        costs = [self.start_cost if decoding.start_cost is None else decoding.start_cost for decoding in decodings]
        carried = np.zeros(len(decodings) + 1) if scores is None else scores.copy()
        path = best_path(degrees, float(self.scale), bonus, np.array(costs, float), self.lag, carried)
        return path, carried

    def _instances(self, degrees: Singles, path: Ints, path_runs: Runs, leaders: Ints) -> Instances:
        """One instance for each set of runs that have the same leader, except for idle time and no data."""
        first, last, activity = path_runs
        is_instance = (leaders == np.arange(len(leaders))) & (activity > 0)
        window_counts = np.bincount(leaders, last - first, len(leaders))[is_instance]

        def means(by_window: Floats) -> Floats:
            by_run = np.add.reduceat(by_window, first)
            by_instance: Floats = np.bincount(leaders, by_run, len(leaders))[is_instance] / window_counts
            return by_instance

        path_degrees = degrees[np.arange(len(path)), path].astype(np.float64)
        confidences = confidence(degrees, self.scale, path)
        ends = last.copy()
        np.maximum.at(ends, leaders, last)
        return Instances(
            activity=activity[is_instance],
            first=first[is_instance],
            last=ends[is_instance],
            degree=means(path_degrees),
            confidence=means(confidences),
            clearest=_clearest(confidences, path_runs, leaders)[is_instance],
        )


def runs(path: Ints) -> Runs:
    """The stretches in which the path keeps one activity."""
    first = np.flatnonzero(np.r_[True, path[1:] != path[:-1]])
    return Runs(first, np.r_[first[1:], len(path)], path[first])


def interruptions(kinds: Ints, host: int, inside: list[str], activities: list[str]) -> Ints:
    """Pairs of the host's runs that have only idle time, or activities that may be `inside` it, between them.

    `kinds` has each run's activity.
    """
    may_interrupt = [index == 0 or name in inside for index, name in enumerate(activities)]
    allowed = np.array([*may_interrupt, False])  # NO_DATA indexes the last.
    barriers_so_far = np.cumsum(~allowed[kinds])
    host_runs = np.flatnonzero(kinds == host)
    earlier, later = host_runs[:-1], host_runs[1:]
    pairs: Ints = np.column_stack([earlier, later])[barriers_so_far[later - 1] == barriers_so_far[earlier]]
    return pairs


def confidence(degrees: Singles, scale: float, activity: Ints) -> Floats:
    """For each window, its given activity's share in the softmax of scale × degree."""
    totals = np.empty(len(degrees))
    for start in range(0, len(degrees), BLOCK):
        windows = slice(start, start + BLOCK)
        block = degrees[windows]
        chosen = block[np.arange(len(block)), activity[windows], None]
        exponents = (block - chosen) * np.float32(scale)
        exponents.clip(-GREATEST_EXPONENT, GREATEST_EXPONENT, out=exponents)
        totals[windows] = np.einsum("wk->w", np.exp(exponents, out=exponents))  # Faster than sum on short rows.
    return np.reciprocal(totals, out=totals)


def _check_start_cost(start_cost: float | None) -> None:
    if start_cost is not None and start_cost < 0:
        raise InputError("start_cost must not be negative.")


def _joined(path_runs: Runs, windows: Windows, activities: list[str], decodings: list[ActivityDecoding]) -> Ints:
    """For each run its leader: the first run of its instance. Activities with longer gaps are joined first."""
    first, last, activity = path_runs
    leaders = np.arange(len(activity))
    is_nested = np.zeros(len(activity), bool)  # Such a run is joined to no other, or two instances could cross.
    hosts = [host for host in range(1, len(decodings)) if decodings[host].gap_seconds > 0]
    for host in sorted(hosts, key=lambda host: -decodings[host].gap_seconds):
        pairs = interruptions(activity, host, decodings[host].inside, activities)
        gaps = windows.start[first[pairs[:, 1]]] - windows.end[last[pairs[:, 0]] - 1]
        joinable = (gaps <= decodings[host].gap_seconds * SECOND) & ~is_nested[pairs].any(axis=1)
        for earlier, later in pairs[joinable].tolist():
            leaders[later] = leaders[earlier]
            is_nested[earlier + 1 : later] = True
    return leaders


def _clearest(confidences: Floats, path_runs: Runs, leaders: Ints) -> Ints:
    """For each run that is a leader, the window in which its instance has the greatest confidence."""
    first, last, _ = path_runs
    peaks = np.maximum.reduceat(confidences, first)
    at_a_peak = np.flatnonzero(confidences == np.repeat(peaks, last - first))
    clearest = at_a_peak[np.searchsorted(at_a_peak, first)]
    rising = np.argsort(peaks, kind="stable")
    clearest[leaders[rising]] = clearest[rising]  # Of an instance's runs, the highest is assigned last.
    return clearest


def _bridged(path: Ints, instances: Instances) -> Ints:
    """The path with the idle windows inside an instance given to that instance."""
    if not len(instances.first):
        return path
    idle = np.flatnonzero(path == 0)
    is_outermost = instances.last > np.maximum.accumulate(np.r_[0, instances.last[:-1]])
    host = np.searchsorted(instances.first[is_outermost], idle, side="right") - 1
    inside = (host >= 0) & (idle < instances.last[is_outermost][host])
    path[idle[inside]] = instances.activity[is_outermost][host[inside]]
    return path

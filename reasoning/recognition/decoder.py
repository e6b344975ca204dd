"""From degrees to activity instances: the likeliest path through the activities, decided after a fixed lag."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from perception.errors import InputError
from reasoning.arrays import Floats, Ints
from reasoning.homes.windows import Windows
from reasoning.recognition.aggregation import by_certainty, by_conditions
from reasoning.recognition.rules import WindowDegrees
from reasoning.spans import SECOND

KINDS = ("viterbi", "plain", "conditions", "agacy")
NO_DATA = -1
BLOCK = 2048  # Windows, so that intermediate results stay in the cache.


@dataclass(frozen=True)
class ActivityDecoding:
    """How one activity is decoded. Costs and bonuses are in the units of scale × degree."""

    start_cost: float | None = None  # In place of the decoder's.
    bonus: float = 0.0  # For each window; it moves the activity's threshold.
    gap_seconds: float = 0.0  # Two instances are one if no more than this lies between them, idle or `inside`.
    inside: list[str] = field(default_factory=list)
    least_seconds: float = 0.0  # Of an instance, for the decoder by conditions.

    def __post_init__(self) -> None:
        if self.start_cost is not None and self.start_cost < 0:
            raise InputError("start_cost must not be negative.")


@dataclass(frozen=True)
class Agacy:
    """The paper's minCert, tolCert, maxDelay and β. An activity's `gap_seconds` can lengthen its delay."""

    least_certainty: float = 0.5
    tolerated: float = 1.0
    delay_seconds: float = 30.0
    slack_seconds: float = 10.0


class Instances(NamedTuple):
    """Runs of windows, from `first` up to `last`, in order of their start. They may nest."""

    activity: Ints
    first: Ints
    last: Ints
    degree: Floats
    confidence: Floats
    clearest: Ints  # The window of greatest confidence.


class Decoded(NamedTuple):
    path: Ints  # For each window, the innermost activity, or NO_DATA.
    instances: Instances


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
        ActivityDecoding(self.start_cost)
        if self.kind not in KINDS:
            raise InputError(f"kind {self.kind} is no decoder. Choose from {', '.join(KINDS)}.")
        if not 0 <= self.lag <= 1440:
            raise InputError("lag must be from 0 to 1440 windows.")

    def of_kind(self, kind: str | None) -> "Decoder":
        return replace(self, kind=kind or self.kind)

    def decode(
        self, evidence: WindowDegrees, windows: Windows, activities: list[str], scores: Floats | None = None
    ) -> Decoded:
        """The first activity is Idle, which has no instances. With `scores`, it goes on from earlier windows."""
        path, habits = self._path(
            evidence,
            windows,
            [self.activities.get(name, ActivityDecoding()) for name in activities],
            activities,
            scores,
        )
        path[evidence.blind & (path == 0)] = NO_DATA
        first, last, kinds = runs(path)
        owners = np.arange(len(kinds))  # For each run, the first run of its instance.
        sheltered = np.zeros(len(kinds), bool)  # Inside an instance; joining across its edge would cross the two.
        for host, habit in sorted(enumerate(habits), key=lambda pair: -pair[1].gap_seconds):
            if host and habit.gap_seconds > 0:
                pairs = interruptions(kinds, host, habit.inside, activities)
                short = (
                    windows.start[first[pairs[:, 1]]] - windows.end[last[pairs[:, 0]] - 1] <= habit.gap_seconds * SECOND
                )
                for earlier, later in pairs[short & ~sheltered[pairs].any(axis=1)].tolist():
                    owners[later] = owners[earlier]
                    sheltered[earlier + 1 : later] = True
        *sums, peaks, clearest = self._of_runs(evidence.degrees, path, first)
        leading = (owners == np.arange(len(owners))) & (kinds > 0)
        size = np.bincount(owners, last - first, len(owners))[leading]
        np.maximum.at(last, owners, last.copy())
        by_peak = np.argsort(peaks, kind="stable")
        clearest[owners[by_peak]] = clearest[by_peak]
        degree, sureness = (np.bincount(owners, total, len(owners))[leading] / size for total in sums)
        instances = Instances(kinds[leading], first[leading], last[leading], degree, sureness, clearest[leading])
        return Decoded(_bridged(path, instances), instances)

    def _of_runs(self, degrees: NDArray[np.float32], path: Ints, first: Ints) -> tuple[Floats, Floats, Floats, Ints]:
        """For each run, the sums of its degrees and its confidences, its greatest confidence, and that window."""
        total = np.add.reduceat(degrees[np.arange(len(path)), path].astype(np.float64), first)
        shares = confidence(degrees, self.scale, path)
        peaks = np.maximum.reduceat(shares, first)
        peaking = np.flatnonzero(shares == np.repeat(peaks, np.diff(first, append=len(path))))
        return total, np.add.reduceat(shares, first), peaks, peaking[np.searchsorted(peaking, first)]

    def scores_after(self, degrees: NDArray[np.float32], activities: list[str], scores: Floats) -> Floats:
        return self._viterbi(degrees, activities, scores)[1]

    def _viterbi(
        self, degrees: NDArray[np.float32], activities: list[str], scores: Floats | None
    ) -> tuple[Ints, Floats]:
        from reasoning.recognition.kernels import best_path

        habits = [self.activities.get(name, ActivityDecoding()) for name in activities]
        bonus = np.array([each.bonus for each in habits], float)
        costs = np.array([self.start_cost if each.start_cost is None else each.start_cost for each in habits], float)
        carried = np.zeros(len(activities) + 1) if scores is None else scores.copy()
        return best_path(degrees, float(self.scale), bonus, costs, self.lag, carried), carried

    def _path(
        self,
        evidence: WindowDegrees,
        windows: Windows,
        habits: list[ActivityDecoding],
        activities: list[str],
        scores: Floats | None,
    ) -> tuple[Ints, list[ActivityDecoding]]:
        """Each window's activity, and the habits by which runs of them are then joined."""
        if self.kind == "viterbi":
            return self._viterbi(evidence.degrees, activities, scores)[0], habits
        bonus = np.array([each.bonus for each in habits], float)
        degrees, agacy = evidence.degrees + (bonus / self.scale).astype(np.float32), self.agacy
        path = degrees.argmax(axis=1)
        if self.kind == "plain":
            return path, [ActivityDecoding()] * len(habits)
        delay = np.maximum([each.gap_seconds for each in habits], agacy.delay_seconds)
        if self.kind == "conditions":
            path = by_conditions(
                path, windows, delay * SECOND, np.array([each.least_seconds for each in habits]) * SECOND
            )
        else:
            certain = confidence(degrees, self.scale, path) >= agacy.least_certainty
            path = by_certainty(path, certain, windows, delay * SECOND, agacy.tolerated, agacy.slack_seconds * SECOND)
            delay += agacy.slack_seconds
        return path, [ActivityDecoding(gap_seconds=each, inside=activities) for each in delay.tolist()]


def runs(path: Ints) -> tuple[Ints, Ints, Ints]:
    """The first window, the window after the last, and the activity of each run."""
    first = np.flatnonzero(np.r_[True, path[1:] != path[:-1]])
    return first, np.r_[first[1:], len(path)], path[first]


def interruptions(kinds: Ints, host: int, inside: list[str], activities: list[str]) -> Ints:
    """Pairs of runs of the host, between which there is only idle time and activities that may be inside it."""
    allowed = np.array([not index or name in inside for index, name in enumerate(activities)] + [False])
    barriers, own = np.cumsum(~allowed[kinds]), np.flatnonzero(kinds == host)
    pairs: Ints = np.column_stack([own[:-1], own[1:]])[barriers[own[1:] - 1] == barriers[own[:-1]]]
    return pairs


def _bridged(path: Ints, instances: Instances) -> Ints:
    """The path with the idle windows inside an instance given to that instance."""
    idle = np.flatnonzero(path == 0)
    if len(instances.first):
        outer = instances.last > np.maximum.accumulate(np.r_[0, instances.last[:-1]])
        host = np.searchsorted(instances.first[outer], idle, side="right") - 1
        inside = (host >= 0) & (idle < instances.last[outer][host])
        path[idle[inside]] = instances.activity[outer][host[inside]]
    return path


def confidence(degrees: NDArray[np.float32], scale: float, activity: Ints) -> Floats:
    """For each window, one activity's share in the softmax of scale × degree."""
    totals = np.empty(len(degrees))
    for start in range(0, len(degrees), BLOCK):
        block, own = degrees[start : start + BLOCK], activity[start : start + BLOCK]
        leads = (block - block[np.arange(len(block)), own, None]) * np.float32(scale)
        totals[start : start + BLOCK] = np.einsum("wk->w", np.exp(leads.clip(-60, 60, out=leads), out=leads))
    return np.reciprocal(totals, out=totals)

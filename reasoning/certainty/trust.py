"""How likely a reading is to be true, from its stated certainty and the readings round it. No label is used."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from perception.errors import InputError
from reasoning.arrays import Floats, Ints
from reasoning.homes.stream import State, Stream
from reasoning.spans import SECOND

DELAYS = np.array([2, 8, 30, 120, 600]) * SECOND  # The last is how far ahead a context looks.
BINS = len(DELAYS) + 1
NEIGHBOURS = (0.9, 0.2)  # Contexts are made of the readings that are sure, and of those that are plausible.
SIZE = len(NEIGHBOURS) * (2 * 4 * BINS + BINS)
LEAST = 40  # Readings at each end of the scale, to learn from.
SURE = 0.7
LOW, STEPS, SNAP = 0.35, 20, 0.12


@dataclass(frozen=True)
class Trust:
    """`points` maps a stated certainty to the share of such readings that are true. `context` moves its log odds."""

    points: list[list[float]]
    context: list[float] = field(default_factory=list)
    causal: bool = False

    def __post_init__(self) -> None:
        if not self.points or any(len(each) != 2 or not 0 <= min(each) <= max(each) <= 1 for each in self.points):
            raise InputError("points must be pairs of numbers from 0 to 1.")
        if (np.diff(self.points, axis=0) < 0).any() or len(self.context) not in (0, SIZE + 1):
            raise InputError(f"points must not fall, and context must have {SIZE + 1} numbers or none.")

    def priors(self, stated: Floats) -> Floats:
        priors: Floats = np.interp(stated, *np.array(self.points).T)
        return priors

    def certainties(self, stream: Stream) -> Floats:
        """Measurements keep theirs, and so does a reading that is stated to be sure."""
        priors = self.priors(stream.certainty)
        if self.context:
            weights = np.array(self.context)
            odds = priors * np.exp(
                (weights[contexts(stream, priors, self.causal)].sum(axis=1) + weights[-1]).clip(-30, 30)
            )
            likely = odds / (odds + 1 - priors)
            # A doubt lingers in a sensor's state for as long as it is silent, so only real doubts are kept.
            priors = np.where(likely < 0.5, 0, np.where(likely > SURE, 1, likely))
        return np.where((stream.state <= State.ON) & (stream.certainty < 1), priors, stream.certainty)


def contexts(stream: Stream, priors: Floats, causal: bool) -> Ints:
    """For each event, indices below SIZE: for what its sensor says before and after it, and how near another fires."""
    time, on, columns = stream.time, stream.state == State.ON, list[Ints]()
    by_sensor, index = np.argsort(stream.sensor, kind="stable"), np.arange(len(time))
    for least in NEIGHBOURS:
        counted, offset = (priors >= least) & (stream.state <= State.ON), len(columns) // 3 * SIZE // len(NEIGHBOURS)
        for side, other in enumerate(_beside(counted, by_sensor)):
            delay = np.searchsorted(DELAYS, np.abs(time[other] - time))
            found = (other != index) & (stream.sensor[other] == stream.sensor)
            found &= (side == 0) | ((delay < BINS - 1) & (not causal))
            columns.append(offset + (4 * side + 2 * on + (found & on[other])) * BINS + np.where(found, delay, BINS - 1))
        nearest = [
            np.where(other != index, np.abs(time[other] - time), DELAYS[-1] + 1) for other in _beside(counted, index)
        ]
        columns.append(offset + 8 * BINS + np.searchsorted(DELAYS, nearest[0] if causal else np.minimum(*nearest)))
    return np.column_stack(columns)


def _beside(counted: np.typing.NDArray[np.bool_], order: Ints) -> list[Ints]:
    """For each event, the counted one before it in this order and the one after; itself, where there is none."""
    places, own = np.flatnonzero(counted[order]), np.argsort(order)
    padded = np.r_[-1, order[places], -1]
    found = padded[np.searchsorted(places, own)], padded[np.searchsorted(places, own, "right") + 1]
    return [np.where(each < 0, np.arange(len(order)), each) for each in found]


def learn_trust(streams: Sequence[Stream], causal: bool) -> Trust | None:
    """None, unless the least certain readings are doubted and fit their contexts clearly worse than the most certain.

    Those two groups then stand for false and true ones, and a step of the scale between them is a mixture of both.
    """
    states = np.concatenate([each.state <= State.ON for each in streams])
    stated = np.concatenate([each.certainty for each in streams])[states]
    low = stated <= min(LOW, np.quantile(stated, 0.1)) if len(stated) else stated > 0
    if low.sum() < LEAST:
        return None

    from scipy.sparse import csr_array
    from sklearn.isotonic import isotonic_regression
    from sklearn.linear_model import LogisticRegression

    trust, high = Trust([[0, 0], [0.5, 0.2], [0.75, 0.9], [1, 1]]), stated >= max(np.quantile(stated, 0.8), 2 * LOW)
    for _ in range(2):  # The second time, contexts are made with the first result.
        if high.sum() < LEAST:
            return None
        columns = np.concatenate([contexts(each, trust.priors(each.certainty), causal) for each in streams])[states]
        rows = csr_array(
            (np.ones(columns.size), columns.ravel(), np.arange(0, columns.size + 1, columns.shape[1])),
            (len(columns), SIZE),
        )
        model = LogisticRegression(class_weight="balanced", max_iter=300).fit(rows[low | high], high[low | high])
        fit = model.predict_proba(rows)[:, 1]
        if fit[high].mean() - fit[low].mean() < 0.25:
            return None
        step = np.minimum(stated * STEPS, STEPS - 1).astype(np.int64)
        used = np.flatnonzero(counts := np.bincount(step))
        shares = (np.bincount(step, fit)[used] / counts[used] - fit[low].mean()) / (fit[high].mean() - fit[low].mean())
        shares = isotonic_regression(shares, sample_weight=counts[used])
        shares = np.where(shares < SNAP, 0, np.where(shares > 1 - SNAP / 2, 1, shares)).round(2)
        edges = [
            [round(edge / STEPS, 3), share]
            for k, share in zip(used.tolist(), shares.tolist(), strict=True)
            for edge in (k + 0.02, k + 0.98)
        ]
        points = [
            each for k, each in enumerate(edges) if not 0 < k < len(edges) - 1 or edges[k - 1][1] != edges[k + 1][1]
        ]
        trust = Trust(points, np.r_[model.coef_[0], model.intercept_].round(2).tolist(), causal)
        mixed = trust.priors(stated)
        low, high = mixed == 0, mixed == 1
        if low.sum() < LEAST:
            return None
    return trust

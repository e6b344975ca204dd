"""How likely a reading is to be true, from its stated certainty and the readings round it. No label is used.

A reading's prior comes from its stated certainty alone. Its context is a few one-hot features of its neighbours.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from perception.errors import InputError
from reasoning.arrays import Floats, Ints
from reasoning.homes.event_state import State
from reasoning.homes.stream import Stream
from reasoning.spans import SECOND

DELAYS = np.array([2, 8, 30, 120, 600]) * SECOND  # The edges of bins. The last is how far ahead a context looks.
BINS = len(DELAYS) + 1
FAR = BINS - 1  # The bin for a longer delay, or for no neighbour.
NEIGHBOURS = (0.9, 0.2)  # The least prior of a neighbour: there are features for sure ones and for plausible ones.
# A bin of delay for each of 4 pairs of states, before and after; and one for the nearest reading of any sensor.
FEATURES_PER_KIND = (4 + 4 + 1) * BINS
SIZE = len(NEIGHBOURS) * FEATURES_PER_KIND
SURE = 0.7  # A reading that its context makes likelier counts as certain.

LEAST = 40  # Readings at each end of the scale, to learn from.
LOW = 0.35  # The greatest stated certainty that can stand for false readings. True ones need twice as much.
LEAST_CONTRAST = 0.25  # By how much the true readings must fit their contexts better than the false ones.
STEPS = 20  # Of the scale of stated certainties.
SNAP = 0.12  # A share of true readings that is this near to 0, or half as near to 1, is rounded there.
FIRST_GUESS = [[0.0, 0.0], [0.5, 0.2], [0.75, 0.9], [1.0, 1.0]]


@dataclass(frozen=True)
class Trust:
    """A model of which readings are true."""

    points: list[list[float]]  # Pairs of a stated certainty and the share of such readings that are true.
    context: list[float] = field(default_factory=list)  # What each feature adds to the log odds, and then a bias.
    causal: bool = False  # Whether a context leaves out later readings.

    def __post_init__(self) -> None:
        if not self.points or any(len(point) != 2 or not 0 <= min(point) <= max(point) <= 1 for point in self.points):
            raise InputError("points must be pairs of numbers from 0 to 1.")
        if (np.diff(self.points, axis=0) < 0).any() or len(self.context) not in (0, SIZE + 1):
            raise InputError(f"points must not fall, and context must have {SIZE + 1} numbers or none.")

    def priors(self, stated: Floats) -> Floats:
        """For each stated certainty, the share of such readings that are true."""
        certainties, shares = np.array(self.points).T
        priors: Floats = np.interp(stated, certainties, shares)
        return priors

    def certainties(self, stream: Stream) -> Floats:
        """Each event's certainty by this model. A measurement keeps its own, and so does a reading stated as sure."""
        judged = self.priors(stream.certainty)
        if self.context:
            judged = self._in_context(stream, judged)
        is_doubtful = (stream.state <= State.ON) & (stream.certainty < 1)
        return np.where(is_doubtful, judged, stream.certainty)

    def _in_context(self, stream: Stream, priors: Floats) -> Floats:
        weights = np.array(self.context)
        log_odds_ratio = weights[contexts(stream, priors, self.causal)].sum(axis=1) + weights[-1]
        for_true = priors * np.exp(log_odds_ratio.clip(-30, 30))
        posteriors: Floats = for_true / (for_true + 1 - priors)
        # A doubt lingers in a sensor's state for as long as it is silent, so only real doubts are kept.
        posteriors[posteriors < 0.5] = 0
        posteriors[posteriors > SURE] = 1
        return posteriors


def contexts(stream: Stream, priors: Floats, causal: bool) -> Ints:
    """For each event, a row with the indices of the features that it has, which are below SIZE.

    They tell what its sensor says before it and after it, and how soon; and how near any other reading is.
    """
    time = stream.time
    is_on = stream.state == State.ON
    events = np.arange(len(time))
    by_sensor = np.argsort(stream.sensor, kind="stable")

    def of_own_sensor(neighbour: Ints, is_later: bool) -> Ints:
        """The feature, from 0 to 4 × BINS, for each event and its neighbour of the same sensor."""
        delay_bin = np.searchsorted(DELAYS, np.abs(time[neighbour] - time))
        counts = (neighbour != events) & (stream.sensor[neighbour] == stream.sensor)
        if is_later:
            counts &= (delay_bin < FAR) & (not causal)
        pair_of_states = 2 * is_on + (counts & is_on[neighbour])
        feature: Ints = pair_of_states * BINS + np.where(counts, delay_bin, FAR)
        return feature

    def distance_to(neighbour: Ints) -> Ints:
        distance: Ints = np.where(neighbour != events, np.abs(time[neighbour] - time), DELAYS[-1] + 1)
        return distance

    columns = []
    for kind, least_prior in enumerate(NEIGHBOURS):
        offset = kind * FEATURES_PER_KIND
        can_be_neighbour = (priors >= least_prior) & (stream.state <= State.ON)
        previous, following = _neighbours(can_be_neighbour, by_sensor)
        columns.append(offset + of_own_sensor(previous, is_later=False))
        columns.append(offset + 4 * BINS + of_own_sensor(following, is_later=True))
        previous, following = _neighbours(can_be_neighbour, events)
        distance = distance_to(previous) if causal else np.minimum(distance_to(previous), distance_to(following))
        columns.append(offset + 8 * BINS + np.searchsorted(DELAYS, distance))
    return np.column_stack(columns)


def _neighbours(can_be_neighbour: NDArray[np.bool_], order: Ints) -> tuple[Ints, Ints]:
    """For each event, its neighbour before it in this order and the one after; itself, where there is none."""
    events = np.arange(len(order))
    place_of_event = np.argsort(order)
    places = np.flatnonzero(can_be_neighbour[order])
    padded = np.r_[-1, order[places], -1]
    previous = padded[np.searchsorted(places, place_of_event)]
    following = padded[np.searchsorted(places, place_of_event, "right") + 1]
    return np.where(previous < 0, events, previous), np.where(following < 0, events, following)


def learn_trust(streams: Sequence[Stream], causal: bool) -> Trust | None:
    """A model of which of the streams' readings are true; None if their stated certainties show no false ones.

    The least certain readings stand for false ones and the most certain for true ones, if their contexts tell the two
    groups apart clearly. Each step of the scale between them is then taken for a mixture of both.
    """
    says_state = np.concatenate([stream.state <= State.ON for stream in streams])
    stated = np.concatenate([stream.certainty for stream in streams])[says_state]
    if not len(stated):
        return None
    is_false = stated <= min(LOW, np.quantile(stated, 0.1))
    if is_false.sum() < LEAST:
        return None
    is_true = stated >= max(np.quantile(stated, 0.8), 2 * LOW)
    trust = Trust(FIRST_GUESS)
    for _ in range(2):  # The second time, neighbours and groups are chosen by the first result.
        if is_true.sum() < LEAST:
            return None
        features = np.concatenate([contexts(stream, trust.priors(stream.certainty), causal) for stream in streams])
        weights, fit = _fitted(features[says_state], is_false, is_true)
        fit_of_false = fit[is_false].mean()
        fit_of_true = fit[is_true].mean()
        if fit_of_true - fit_of_false < LEAST_CONTRAST:
            return None
        trust = Trust(_points(stated, fit, fit_of_false, fit_of_true), weights.round(2).tolist(), causal)
        priors = trust.priors(stated)
        is_false = priors == 0
        is_true = priors == 1
        if is_false.sum() < LEAST:
            return None
    return trust


def _fitted(features: Ints, is_false: NDArray[np.bool_], is_true: NDArray[np.bool_]) -> tuple[Floats, Floats]:
    """The weights and bias of a logistic model of the two groups, and its probability that each reading is true."""
    from scipy.sparse import csr_array
    from sklearn.linear_model import LogisticRegression

    row_offsets = np.arange(0, features.size + 1, features.shape[1])
    one_hot = csr_array((np.ones(features.size), features.ravel(), row_offsets), (len(features), SIZE))
    examples = is_false | is_true
    model = LogisticRegression(class_weight="balanced", max_iter=300).fit(one_hot[examples], is_true[examples])
    return np.r_[model.coef_[0], model.intercept_], model.predict_proba(one_hot)[:, 1]


def _points(stated: Floats, fit: Floats, fit_of_false: float, fit_of_true: float) -> list[list[float]]:
    """A rising staircase from stated certainty to the share of true readings.

    A step's share is how far the mean fit of its readings lies from that of false ones towards that of true ones.
    """
    from sklearn.isotonic import isotonic_regression

    step_of_reading = np.minimum(stated * STEPS, STEPS - 1).astype(np.int64)
    counts = np.bincount(step_of_reading)
    steps = np.flatnonzero(counts)
    mean_fit = np.bincount(step_of_reading, fit)[steps] / counts[steps]
    shares = isotonic_regression((mean_fit - fit_of_false) / (fit_of_true - fit_of_false), sample_weight=counts[steps])
    shares[shares < SNAP] = 0
    shares[shares > 1 - SNAP / 2] = 1
    corners = [
        [round(edge / STEPS, 3), share]
        for step, share in zip(steps.tolist(), shares.round(2).tolist(), strict=True)
        for edge in (step + 0.02, step + 0.98)
    ]
    # A corner inside a level stretch says nothing.
    inner = [corners[index] for index in range(1, len(corners) - 1) if corners[index - 1][1] != corners[index + 1][1]]
    return [corners[0], *inner, corners[-1]]

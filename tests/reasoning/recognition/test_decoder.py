"""The decoder, against trying every path."""

from itertools import pairwise, product

import numpy as np
import pytest

from reasoning.homes.windows import Windows
from reasoning.recognition.decoder import ActivityDecoding, Decoder
from reasoning.recognition.recogniser import WindowDegrees
from reasoning.spans import MINUTE

NAMES = ["Idle", "A", "B"]


def decode(decoder, degrees):
    degrees = np.asarray(degrees, np.float32)
    windows = Windows.by_clock(0, len(degrees) * MINUTE, MINUTE)
    return decoder.decode(WindowDegrees(degrees, np.zeros(len(degrees), bool)), windows, NAMES)


def best_by_trying_all(degrees, costs):
    def score(path):
        return 4 * degrees[range(len(path)), path].sum() - sum(costs[b] for a, b in pairwise(path) if a != b)

    return max(product(range(3), repeat=len(degrees)), key=score)


@pytest.mark.parametrize("lag", [0, 2, 30])
@pytest.mark.parametrize("seed", range(8))
def test_each_window_is_on_the_best_path_up_to_the_lag(seed, lag):
    degrees = np.random.default_rng(seed).random((7, 3)).astype(np.float32)
    decoder = Decoder(4, lag, 1.0, {"B": ActivityDecoding(start_cost=0.3)})
    expected = [best_by_trying_all(degrees[: w + lag + 1], [1, 1, 0.3])[w] for w in range(7)]
    assert decode(decoder, degrees).path.tolist() == expected


def test_an_activity_spans_those_allowed_inside_it():
    degrees = np.eye(3)[[1, 1, 0, 2, 1, 0, 0, 0, 1]]
    path, instances = decode(Decoder(1, 0, 0, {"A": ActivityDecoding(gap_seconds=120, inside=["B"])}), degrees)
    assert list(zip(instances.activity, instances.first, instances.last, strict=True)) == [
        (1, 0, 5),
        (2, 3, 4),
        (1, 8, 9),
    ]
    assert path.tolist() == [1, 1, 1, 2, 1, 0, 0, 0, 1]
    assert instances.confidence == pytest.approx(np.e / (np.e + 2))
    assert len(decode(Decoder(1, 0, 0, {"A": ActivityDecoding(gap_seconds=120)}), degrees).instances.first) == 4

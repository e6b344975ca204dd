import math

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from reasoning import spans
from reasoning.homes.features import Actions
from reasoning.language import concepts as c
from reasoning.language.theory import Feature


@given(
    st.lists(st.tuples(st.integers(0, 4000), st.floats(0, 1)), max_size=20),
    st.sampled_from([(120, 3), (600, 3), (900, 3), (120, 2)]),
)
def test_weights_are_eq_2_and_eq_3(actions, settings):
    (within, equation), actions = settings, sorted(actions)
    time, shares = np.array([t for t, _ in actions], np.int64) * spans.SECOND, np.array([share for _, share in actions])
    ends = np.arange(60, 4200, 60)

    def factor(delay):
        if equation == 2:
            return math.exp(-0.05 * delay)
        return math.exp(-0.05 * delay / 3600) if within > 600 else 1 / (0.05 * delay) if 0.05 * delay > 1 else 1

    expected = [
        min(1, sum(share * factor(end - t) for t, share in actions if 0 < end - t <= within) / 3) for end in ends
    ]
    result = Actions(Feature(c.Name("F"), within=within, full=3, equation=equation), time, time, shares)
    np.testing.assert_allclose(result.degrees(ends * spans.SECOND), expected, atol=1e-9)
    np.testing.assert_allclose(result.degrees(ends[30:] * spans.SECOND), expected[30:], atol=1e-9)

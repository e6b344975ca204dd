import numpy as np
import pytest

from reasoning import spans
from reasoning.homes.windows import Windows
from reasoning.recognition.decoder import ActivityDecoding, Agacy, Decoder
from reasoning.recognition.recogniser import WindowDegrees


@pytest.mark.parametrize(
    ("kind", "windows", "expected"),
    [
        ("plain", "AA.A..B", ["A0-2", "A3-4", "B6-7"]),
        ("conditions", "AA.A..B", ["A0-4"]),
        ("agacy", "AaA....B", ["A0-3", "B7-8"]),  # One uncertain window to two certain ones is tolerated.
        ("agacy", "aaA....B", ["B7-8"]),  # Two to one is not, and nothing is near to replace them.
        ("agacy", "a.aA..AA", ["A2-8"]),  # Here the next group is, and one window given up is beside the instance.
    ],
)
def test_decoders_by_hand(kind, windows, expected):
    """A letter is a window's best activity, in lower case where its confidence is 0.4."""
    shares = {".": [0.8, 0.1, 0.1], "A": [0.1, 0.8, 0.1], "a": [0.3, 0.4, 0.3], "B": [0.1, 0.1, 0.8]}
    degrees = 1 + np.log([shares[letter] for letter in windows], dtype=np.float32) / 10
    decoder = Decoder(kind=kind, agacy=Agacy(0.5, 1, 10, 10), activities={"B": ActivityDecoding(least_seconds=20)})
    cut = Windows.by_clock(0, len(windows) * 10 * spans.SECOND, 10 * spans.SECOND)
    result = decoder.decode(WindowDegrees(degrees, np.zeros(len(windows), bool)), cut, ["Idle", "A", "B"]).instances
    assert [f"{'.AB'[a]}{first}-{last}" for a, first, last in zip(*result[:3], strict=True)] == expected

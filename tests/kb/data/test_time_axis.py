"""Times as a clock and as frames. Frame 30 of the recording in slot 2 is stored on 3 January 2000, 999,990 µs in."""

from types import SimpleNamespace

import polars as pl
import pytest

from kb import InputError
from kb.data.time_axis import Clock, Frames
from kb.support.times import micros

FRAMES = Frames({"Monday": 2, "take:2": 5})
MONDAY = micros("2000-01-03", "UTC")
RECORDINGS = [SimpleNamespace(start=MONDAY, end=MONDAY + 60 * 33_333 + 1)]


def test_a_frame_is_parsed_and_given_back():
    moment = FRAMES.moment("monday:30", RECORDINGS)
    assert moment == MONDAY + 999_990
    assert (FRAMES.recording_at(moment), FRAMES.frame_at(moment)) == ("Monday", 30)
    assert FRAMES.moment("Monday", RECORDINGS) == moment
    table = pl.DataFrame({"start": [moment], "end": [RECORDINGS[0].end]})
    assert FRAMES.tabulated(table).rows() == [("Monday", 30, 59)]


@pytest.mark.parametrize(
    ("text", "message"),
    [("Monday:61", "from frame 0 to 59"), ("Monday:x", "is no recording"), ("take:2", "take:2 has no sub-activities")],
)
def test_a_frame_without_data_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        FRAMES.moment(text, RECORDINGS)


def test_only_frames_refuse_what_needs_a_clock():
    clock = Clock("Europe/Madrid")
    clock.require_clock("needs days")
    assert clock.moment("2000-01-03T01:00", []) == MONDAY
    with pytest.raises(InputError, match="needs days"):
        FRAMES.require_clock("needs days")

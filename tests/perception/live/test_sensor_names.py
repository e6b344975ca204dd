"""A type makes no second sensor of one whose states it may only follow."""

import pytest
from helpers.sources import lines

from perception.live.readings import Reading
from perception.logs.log import Options


def heard(cells, size, columns=None):
    rows = [f"2024-04-01 07:0{minute},hall,{row}" for minute, row in enumerate(cells.split())]
    options = Options(columns=columns, states={"on", "off"})
    items = lines("\n".join(["time,sensor,value,type", *rows]), options, size=size)
    return [item.source if isinstance(item, Reading) else item.reason for item in items]


@pytest.mark.parametrize("size", [5, None])
def test_a_second_type_of_states_is_refused_with_remedies_that_work(size):
    cells = "on,activated off,cleared"
    first, second = heard(cells, size)
    assert first == "hall"
    assert "'ignore=type'" in second
    assert "'sensor=sensor+type'" in second
    assert heard(cells, size, "ignore=type") == ["hall", "hall"]
    assert heard(cells, size, "sensor=sensor+type") == ["hall_activated", "hall_cleared"]


def test_measurements_beside_states_are_sensors_of_their_own():
    assert heard("21.5,heat on,motion 40,damp off,Motion", 5) == ["hall", "hall_motion", "hall_damp", "hall_motion"]

"""A row that is like an earlier one takes the fast path, and means what the reader of tables says."""

import json
import random

import pytest
from helpers.sources import lines

from perception.live.precedents import Precedents
from perception.live.readings import Reading
from perception.live.tables import LiveTables
from perception.logs.log import Options

MADRID = Options("Europe/Madrid", states={"on", "off"})
WIDTH = 200  # Every line is padded to this, so that each arrives alone.
EXTRAS = [
    {"home": ["home", "Home", "other"]},
    {"rssi": ["-70", "-64", "-101"], "note": ["", "PM", "UTC", "ok"]},
    {"room": ["hall", "bath"], "device_class": ["motion"]},
    {"tz": ["UTC", "Europe/Madrid", ""]},
    {"confidence": ["", "0.5", "80%", "2"], "battery": ["90", "85"]},
]


def one_by_one(objects):
    text = "\n".join(json.dumps(content).ljust(WIDTH - 1) for content in objects)
    items = lines(text, MADRID, size=WIDTH)
    return [item._replace(arrived=None) if isinstance(item, Reading) else item for item in items]


@pytest.mark.parametrize("seed", range(len(EXTRAS)))
def test_precedents_change_no_reading(monkeypatch, seed):
    choose = random.Random(seed).choice
    objects = [
        {
            "time": choose([f"2023-10-29 0{row // 15 + 1}:{row % 15 * 4:02}:00"] * 4 + ["2023-10-29T09:00Z", ""]),
            "sensor": choose(["bed", "Küche"]),
            "value": choose(["on", "OFF", "21.5", "21,5", "1.234"]),
        }
        | {key: choose(cells) for key, cells in EXTRAS[seed].items()}
        for row in range(45)
    ]
    fast = one_by_one(objects)
    monkeypatch.setattr(Precedents, "of", lambda self, row: None)
    assert fast == one_by_one(objects)
    assert sum(isinstance(item, Reading) for item in fast) > 10


def test_the_reader_of_tables_is_asked_once_for_each_sensor(monkeypatch):
    asked = []
    read = LiveTables.read
    monkeypatch.setattr(LiveTables, "read", lambda self, rows: asked.append(rows) or read(self, rows))
    objects = [{"home": "home", "sensor": "ab"[row % 2], "value": row, "rssi": -60 - row} for row in range(20)]
    assert [reading.number for reading in one_by_one(objects)] == list(range(20))
    assert len(asked) == 2

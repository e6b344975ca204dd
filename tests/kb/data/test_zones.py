"""A corrected `timezone` gives the workspace that the right zone would have given from the start."""

import pytest

import kb
from kb.data.storage.journal import Page
from kb.data.storage.store import Store
from kb.support.times import micros

# Clocks skip 02:30 on 10 March in New York and on 31 March in Madrid, and repeat 01:30 on 3 November in New York.
READINGS = """time,sensor,value
2024-03-09 23:00,bed,on
2024-03-10 02:30,bed,off
2024-03-10 07:00,kettle,on
2024-03-31 02:30,kettle,off
2024-03-31 23:30,bed,on
2024-04-01T12:00+02:00,bed,off
2024-11-03 00:50,door,on
2024-11-03 01:40,door,off
2024-11-03 01:10,door,on
2024-11-03 23:50,door,off
"""
LABELS = """start,end,activity
2024-03-09 23:00,2024-03-10 06:00,Sleeping
2024-03-31 02:15,2024-03-31 04:00,Cooking
"""


def correct(workspace, zone):
    path = workspace.root / "kb.toml"
    path.write_text(path.read_text().replace(f'"{workspace.settings.timezone}"', f'"{zone}"'))


def state(workspace):
    (home,) = workspace.homes()
    return (
        sorted(home.readings.rows(), key=str),
        sorted(home.labels.rows(), key=str),
        home.refused["line"].to_list(),
        [(entry.observes, entry.covers, entry.extent) for entry in home.entries],
    )


@pytest.mark.parametrize(
    "zones",
    [
        ["UTC", "America/New_York"],
        ["Europe/Madrid", "America/New_York"],
        ["America/New_York", "Asia/Kolkata", "Europe/Madrid", "America/New_York"],
    ],
)
def test_a_corrected_zone_equals_the_right_one(tmp_path, write, zones):
    files = write(READINGS), write(LABELS, "labels.csv")
    corrected = kb.Workspace.create(tmp_path / "corrected", zone=zones[0])
    right = kb.Workspace.create(tmp_path / "right", zone=zones[-1])
    for workspace in (corrected, right):
        workspace.ingest(*files)
        workspace.label("2024-03-10T07:00", "2024-03-10T07:05", "Tea")
        workspace.label("2024-03-31T20:00Z", "2024-03-31T21:00Z", "Reading")
    for zone in zones[1:]:
        correct(corrected, zone)
        corrected.homes()
    assert state(corrected) == state(right)
    assert corrected.ingest(files[0]).files[0].known == 9


def hours(workspace):
    return workspace.homes()[0].readings["time"].sort().dt.strftime("%d %H").to_list()


def test_times_in_a_zone_that_was_given_stay(workspace, write):
    workspace.ingest(write("time,sensor\n2024-05-01 23:00,bed\n"), zone="UTC")
    correct(workspace, "Asia/Tokyo")
    assert hours(workspace) == ["01 23"]
    assert workspace.homes()[0].entries[0].observes == [[micros(f"2024-05-0{day}", "Asia/Tokyo") for day in (2, 3)]]


@pytest.mark.parametrize(("offset", "left"), [("", ["01 14", "02 16"]), ("Z", ["01 23", "03 01"])])
def test_forgotten_time_moves_with_the_rows_that_it_held(workspace, write, offset, left):
    times = ["2024-05-01 23:00", "2024-05-02 01:00", "2024-05-02 23:00", "2024-05-03 01:00"]
    log = write("time,sensor\n" + "".join(f"{time}{offset},bed\n" for time in times))
    workspace.ingest(log)
    workspace.forget(start="2024-05-02", end="2024-05-03")
    correct(workspace, "Asia/Tokyo")
    assert workspace.recognise().gaps.height == 1
    workspace.ingest(log)
    assert hours(workspace) == left
    assert workspace.recognise().gaps.height == 1


def test_live_readings_move_too(workspace):
    noon = micros("2024-05-01T12:00", "UTC")
    rows = [(1, noon, sensor, "on", None, 1.0) for sensor in ("bed", "door")]
    Store(workspace.root).journal(Page("home", "stdin", [noon, noon + 1], rows, wall_clock=[[1, 1]], zone="UTC"))
    correct(workspace, "Asia/Tokyo")
    readings = workspace.homes()[0].readings
    assert dict(zip(readings["source"], readings["time"].dt.hour(), strict=True)) == {"bed": 12, "door": 3}

"""A reading means the same live and in batch."""

import json
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest
from helpers.sources import Running, lines

import kb
from kb.data.storage.store import Store
from kb.live import watcher as watching
from kb.live.watcher import Watcher
from perception.live.readings import Reading, Refused
from perception.logs.formats import read_logs
from perception.logs.log import Options

MADRID = Options("Europe/Madrid", states={"on", "off"})
ZONE = ZoneInfo(MADRID.zone)
STARTS = [datetime(2024, *day, 22, tzinfo=UTC) for day in ((3, 30), (10, 26), (6, 20))]  # Two before clocks change.
CLOCKS = {
    "iso": lambda time: f"{time.astimezone(ZONE):%Y-%m-%d %H:%M:%S}",
    "minutes": lambda time: f"{time.astimezone(ZONE):%Y-%m-%dT%H:%M}",
    "offset": lambda time: time.astimezone(ZONE).isoformat(),
    "zulu": lambda time: f"{time:%Y-%m-%dT%H:%M:%S}.25Z",
    "unix": lambda time: f"{time.timestamp():.3f}",
    "millis": lambda time: f"{time.timestamp() * 1000:.0f}",
    "dotted": lambda time: f"{time.astimezone(ZONE):%d.%m.%Y %H:%M:%S}",
    "american": lambda time: f"{time.astimezone(ZONE):%m/%d/%Y %I:%M:%S %p}",
}
WORDS = ["on", "OFF", "Open", "not home", "ABIERTA", "größer", "inf", "nan", "1e3", "0", "1", "-4", "+7", "007"]
SENSORS = ["bed", "hall  motion", "Ku\u0308che", "binary_sensor.door", "7"]
BAD_TIMES = ["2024-03-31 02:30:00", "2024-02-30 10:00:00", "2024-06-20", "1970-01-01 00:00:00"]


def random_table(random, seed):
    """A header and rows, with the first row showing what commas and dates mean."""
    clock = list(CLOCKS.values())[seed % len(CLOCKS)]
    numbers = ["21,5", "1,234", "-0,5"] if seed % 2 else ["21.5", "1.234", "-0.5"]
    kind = seed % 5
    time = STARTS[seed % 3]
    rows = []
    for index in range(40):
        time += timedelta(minutes=int(random.integers(1, 14)))
        value = random.choice(WORDS + numbers) if index else numbers[0]
        is_bad = random.random() < 0.05 and index > 2
        row = {"time": random.choice(BAD_TIMES) if is_bad else clock(time)}
        if kind == 0:
            row |= {"bed": random.choice(["on", "off", ""], p=[0.8, 0.1, 0.1]), "hall": random.choice(["0", "1"])}
            row |= {"heat": random.choice(numbers) if index else numbers[0]}
        else:
            row |= {"sensor": random.choice(SENSORS), "value": value}
        if kind == 2:
            row |= {"confidence": random.choice(["", "1", "0.5", "0,25", "80%", "80 %", "2"]) if index else "1"}
        if kind == 3:
            row |= {"house": random.choice(["Flat 1", "flat 1", "Flat 2"]) if index else "Flat 1"}
        if kind == 4:
            del row["value"]
        rows.append(row)
    return list(rows[0]), [list(row.values()) for row in rows]


def in_batch(path, options=MADRID):
    """The first home's readings, with an activation as its on and its off."""
    log = next(read_logs(path, options))
    rows = log.readings.with_columns(pl.col("time", "end").to_physical())
    ends = rows.drop_nulls("end").with_columns(time="end", word=pl.lit("off"))
    return pl.concat([rows, ends]).select("line", "time", "source", "word", "number", "certainty").rows()


def taken(items):
    return [item[:6] for item in items if isinstance(item, Reading)]


@pytest.mark.parametrize("seed", range(40))
def test_lines_mean_what_the_file_does(write, seed):
    random = np.random.default_rng(seed)
    header, rows = random_table(random, seed)
    text = "".join(";".join(row) + "\n" for row in [header, *rows])
    expected = sorted(in_batch(write(text)), key=repr)
    objects = "\n" + "".join(json.dumps(dict(zip(header, row, strict=True))) + "\n" for row in rows)
    options = Options(MADRID.zone, "mdy" if "M" in rows[0][0] else "dmy", states=MADRID.states)
    for sent, size in ((text, None), (text, int(random.integers(30, 300))), (objects, 900)):
        assert sorted(taken(lines(sent, options, "Flat_1", size)), key=repr) == expected
    assert len(expected) > 10


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ('2024-04-01 07:00,power,"1,234"', "thousands separator"),
        ("2024-03-31 02:30,bed,on", "skipped"),
        ("bed,occupied", "taken for a header"),
        ("03/04/2024 07:00,bed,on", "--dates"),
        ("Wann,Wert,Gerät\n2024-04-01 07:00,on,bed", "--columns"),
        ("Zeit,sensor,value\n2024-04-01 07:00,bed,on", "time=Zeit"),
        ("subject,time,sensor,value\nS2,2024-04-01 07:00,bed,on", "home=subject"),
        ('{"contact": true, "battery": 90}', "cannot tell"),
        ("start,end,sensor\n2024-04-01 07:00,2024-04-01 08:00,bed", "--replay"),
        ("home,time,sensor,value\nB,2024-04-01 07:00,bed,on\nB,2024-04-01 08:00,bed,off", "--home B"),
        ('{"sensor": "a\\ud800", "value": 1}', "cannot be printed"),
    ],
)
def test_what_could_be_misread_is_refused(text, reason):
    items = lines(text, MADRID)
    assert {type(item) for item in items} == {Refused}
    assert reason in items[-1].reason


def test_a_bad_first_row_is_no_header():
    assert [type(item) for item in lines("soon,bed,on\n2024-04-01 07:00,bed,off", MADRID)] == [Refused, Reading]


def test_an_ambiguous_row_is_refused_alone_and_earlier_rows_settle_later_ones():
    text = "time;sensor;value\n2024-04-01 07:00;a;1,234\n2024-04-01 07:01;Küche;on\n"
    assert [type(item) for item in lines(text)] == [Refused, Reading]
    days = "".join(f"{day}/05/2024 07:00,bed,on\n" for day in (20, 21)) + "01/06/2024 07:00,bed,on"
    assert lines(days, size=24)[-1].time == datetime(2024, 6, 1, 7, tzinfo=UTC).timestamp() * 1e6


def piped(text, *arguments):
    command = [sys.executable, "-m", "kb", "watch", "-", *arguments]
    output = subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout
    return [json.loads(line) for line in output.splitlines()]


def set_zone(workspace, zone):
    settings = workspace.root / "kb.toml"
    settings.write_text(settings.read_text().replace(f'"{workspace.settings.timezone}"', f'"{zone}"'))


def clock_times(workspace):
    return [f"{time:%H:%M}" for time in kb.Workspace(workspace.root).homes()[0].readings["time"].sort()]


def test_the_repeated_hour_is_told_apart_across_a_restart_of_a_pipe(workspace):
    set_zone(workspace, MADRID.zone)
    piped("2024-10-27 02:10,bed,on\n2024-10-27 02:50,bed,off\n")
    piped("2024-10-27 02:10,bed,on\n2024-10-27 03:30,bed,off\n")
    assert clock_times(workspace) == ["00:10", "00:50", "01:10", "02:30"]


def test_a_file_that_begins_in_the_repeated_hour_is_stored_once_when_read_again(workspace, write):
    set_zone(workspace, MADRID.zone)
    text = "2024-10-27 02:10,bed,on\n2024-10-27 02:50,bed,off\n2024-10-27 02:10,bed,on\n"
    for more, last in (("", "02:10:00+01:00"), ("2024-10-27 02:20,bed,off\n", "02:20:00+01:00")):
        with Running(write(text + more)) as watch:
            watch.until(time=f"2024-10-27T{last}")
            with (workspace.root.parent / "log.csv").open("a") as stream:
                stream.write("nonsense\n")
            watch.until(status="refused")
    assert clock_times(workspace) == ["00:10", "00:50", "01:10", "01:20"]


def test_a_wide_table_restates_nothing_after_a_restart(workspace):
    piped("time,bed,fridge\n2024-04-01 07:00,1,0\n2024-04-01 08:00,0,0\n")
    piped("time,bed,fridge\n2024-04-01 09:00,0,0\n2024-04-01 10:00,0,1\n")
    assert clock_times(workspace) == ["07:00", "07:00", "08:00", "10:00"]


def test_the_time_between_two_pipes_of_the_present_is_no_data(workspace):
    first, second = (piped('{"sensor": "bed", "value": "on"}\n') for _ in range(2))
    assert ["gap" in {result["status"] for result in results} for results in (first, second)] == [False, True]
    assert len(workspace.homes()[0].recordings) == 2


def test_old_lines_without_a_time_are_not_stamped_with_the_start(workspace, write):
    with Running(write("sensor,value\nbed,on\nbed,off\nbed,on\n")) as watch:
        assert "without a time" in watch.until(status="gap")["reason"]
        watch.until(activity="Sleeping")
    assert workspace.homes()[0].readings["word"].to_list() == ["on"]


@pytest.mark.parametrize(
    "text",
    [
        "date,time,am/pm,sensor,value\n2024-04-01,07:00,PM,bed,on\n2024-04-02,12:10,AM,bed,off",
        "Time (UTC+05:30),sensor,value\n2024-04-01 07:00,bed,on",
        "Time zone: UTC\ntime,sensor,value\n2024-04-01 07:00,bed,on",
        "time,tz,bed\n2024-11-03 01:40,America/New_York,1\n2024-11-03 01:10,America/New_York,0",
        "time,sensor,field,value\n2024-04-01 07:00,plug,power,3\n2024-04-01 07:00,plug,state,on",
        '{"ts": 1711954800, "payload": {"device": "bed", "state": true}}',
    ],
)
def test_columns_that_bear_on_a_row_do_so_line_by_line(write, text):
    assert taken(lines(text, MADRID, size=5)) == in_batch(write(text))


def test_one_name_in_two_rooms_stays_two_sensors_across_restarts(workspace, write):
    header = "time,room,sensor,value\n"
    workspace.ingest(write(f"{header}2024-04-01 06:00,hall,door,on\n2024-04-01 06:01,bath,door,on\n"))
    piped(f"{header}2024-04-01 07:00,hall,motion,on\n2024-04-01 07:01,bath,door,off\n")
    piped(f"{header}2024-04-01 08:00,bath,motion,on\n2024-04-01 08:01,Hall,motion,off\n")
    sources = workspace.homes()[0].readings.sort("time")["source"].to_list()
    assert sources == ["hall_door", "bath_door", "motion", "bath_door", "bath_motion", "motion"]


def test_a_time_of_an_unset_clock_is_refused(workspace):
    results = list(watcher(workspace).take(lines("2024-04-01 07:00,bed,on\n2000-01-01 00:00,bed,off")))
    assert [result["text"] for result in results if result["status"] == "refused"] == ["2000-01-01T00:00:00+00:00"]


def test_columns_describe_a_live_sensor(workspace):
    piped("time,sensor,value,type,object\n2024-04-01 23:00,S1,on,pressure,bed\n2024-04-02 07:00,S1,off,pressure,bed\n")
    assert "Sleeping" in workspace.recognise().instances["activity"]


def watcher(workspace):
    return Watcher(Store(workspace.root), "home", "rules", None, 60, "test", True)


def test_live_times_without_an_offset_follow_a_corrected_zone(workspace, monkeypatch):
    monkeypatch.setattr(watching, "LOOK", 0)
    running = watcher(workspace)
    list(running.take(lines("2024-04-01 07:00,bed,on\n2024-04-01 08:00Z,bed,off")))
    set_zone(workspace, MADRID.zone)
    list(running.take(lines("2024-04-01 12:00,bed,on")))
    assert clock_times(workspace) == ["05:00", "08:00", "10:00"]


def test_times_in_a_given_zone_stay_when_the_workspace_s_is_corrected(workspace):
    piped("01/04/2024 07:00,bed,on\n", "--tz", "Asia/Tokyo", "--dates", "dmy")
    set_zone(workspace, MADRID.zone)
    assert kb.Workspace(workspace.root).homes()[0].readings["time"].item() == datetime(2024, 3, 31, 22, tzinfo=UTC)


def test_forgotten_time_stays_out_of_a_running_watch_and_of_the_next(workspace):
    nights = [f"2024-04-0{day} 01:00,bed,on\n2024-04-0{day} 07:00,bed,off\n" for day in (1, 2, 3)]
    running = watcher(workspace)
    list(running.take(lines(nights[0] + nights[1])))
    workspace.forget(start="2024-04-02", end="2024-04-03")
    results = [*running.take(lines("2024-04-02 22:00,shower,on\n" + nights[2])), *running.finish()]
    again = watcher(workspace)
    results += [*again.begin(), *again.take(lines("".join(nights))), *again.finish()]
    assert "2024-04-02T" not in json.dumps(results)
    assert [time.day for time in workspace.homes()[0].readings["time"].sort()] == [1, 1, 3, 3]
    assert len(workspace.homes()[0].recordings) == 2


@pytest.mark.parametrize("ending", ["terminate", "kill", "forget"])
def test_no_reading_of_a_replay_outlives_forgetting(workspace, write, ending):
    log = write("time,sensor,value\n2024-04-01 01:00,bed,on\n2024-04-01 07:00,bed,off\n")
    workspace.ingest(log)
    with Running(log, "--replay", "--speed", 1, stderr=subprocess.DEVNULL) as watch:
        watch.until(activity="Sleeping")
        if ending != "forget":
            getattr(watch.process, ending)()
            watch.process.wait(60)
        if ending != "terminate":
            workspace.forget(home="home")
        watch.process.wait(60)
    assert not list((workspace.root / "data").glob(".replay*"))

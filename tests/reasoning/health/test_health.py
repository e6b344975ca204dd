"""Silences and sick sensors, on a made-up home whose every day is the same."""

from datetime import date, timedelta
from operator import itemgetter

import numpy as np
import pytest
from helpers.homes import model, tell
from helpers.manual import blocks, follow
from helpers.routines import every, routine, without

import kb
from kb.data.storage.store import Store
from kb.exports.tables import json_rows
from kb.live import past
from kb.live.watcher import Watcher
from perception.live.readings import Reading
from reasoning.health import outline
from reasoning.homes.stream import Stream


@pytest.fixture
def live_in(workspace, write):
    def live_in(rows):
        workspace.ingest(write("time,sensor,value\n" + "".join(",".join(row) + "\n" for row in sorted(rows))))
        return workspace.recognise()

    return live_in


def troubles(timeline):
    rows = timeline.troubles["kind", "sensor", "start", "end"].rows()
    return [(kind, sensor, f"{start:%d %H:%M}", f"{end:%d %H:%M}") for kind, sensor, start, end in rows]


def measures(timeline, day, activity):
    table = timeline.daily().filter(day=date(2024, 4, day), activity=activity)
    return table["minutes", "episodes", "coverage", "unavailable"].row(0)


def test_the_manual_s_example(live_in, run, monkeypatch):
    live_in(without(without(routine(), "04 03:00", "06 15:00"), "11", "17", "toilet"))
    follow(*blocks("docs/no-data.md", "console"), run, monkeypatch)


def test_a_healthy_home_has_no_trouble(live_in):
    timeline = live_in(routine())
    assert troubles(timeline) == []
    assert measures(timeline, 9, "Sleeping") == (480, 1, 1, None)
    assert measures(timeline, 9, "Snack") == (0, 0, 1, None)
    assert measures(timeline, 9, "Showering") == (None, None, 0, None)  # It has no sensor for that.


@pytest.mark.parametrize(
    ("start", "end", "silence"),
    [
        ("04 03:00", "06 15:00", ("03 23:00", "06 15:10")),  # In bed.
        ("04 10:30", "06 13:00", ("04 10:01", "06 13:10")),  # Left, and never came in.
        ("09 22:30", "12 07:03", ("09 22:03", "12 07:05")),  # In the bathroom.
    ],
)
def test_an_outage_is_no_data(workspace, live_in, start, end, silence):
    timeline = live_in(without(routine(), start, end))
    assert troubles(timeline) == [("silence", None, *silence)]
    assert measures(timeline, int(start[:2]) + 1, "Sleeping") == (None, None, 0, None)
    assert (timeline.instances["end"] - timeline.instances["start"]).max() == timedelta(hours=8)
    assert "UnexplainedSilence" in {finding.component for finding in workspace.validate().lints}


def test_an_activity_that_is_not_found_on_a_day_of_little_data_is_unknown(live_in):
    timeline = live_in(without(routine(), "04 07:30", "06 07:30"))
    assert measures(timeline, 4, "Breakfast")[:2] == (None, None)
    assert measures(timeline, 4, "Toileting")[:2] == (5, 1)
    assert measures(timeline, 6, "Snack")[:2] == (0, 0)


def test_the_home_s_history_and_the_place_set_the_limit(live_in):
    """Its nights are broken every two hours, so 7 hours in the kitchen are too long once that is known."""
    turns = [(f"2024-04-{day:02} 0{hour}:00", "bed", "on") for day in range(2, 17) for hour in (1, 3, 5)]
    rows = without(without(routine() + turns, "02 15:30", "02 22:30"), "12 15:30", "12 22:30")
    assert troubles(live_in(rows)) == [("silence", None, "12 15:11", "12 23:00")]


def test_a_home_whose_long_silences_are_usual_keeps_them(live_in):
    rows = [(f"2024-04-{day:02} 08:0{minute}", "fridge", state) for day in range(1, 17) for minute, state in enumerate(("on", "off"))]  # fmt: skip
    assert troubles(live_in(without(rows, "10", "13"))) == [("silence", None, "09 08:01", "13 08:00")]


def test_a_holiday_stays_an_absence_and_is_listed(workspace, live_in, run):
    timeline = live_in(without(routine(), "08 10:30", "13 11:00"))
    assert troubles(timeline) == [("absence", None, "08 10:01", "13 12:00")]
    assert timeline.gaps.is_empty()
    assert measures(timeline, 12, "Leaving") == (1440, 0, 1, None)
    assert "Nobody is home for 122 hours from 2024-04-08 10:01" in run("recognise").err
    assert [finding.severity for finding in workspace.validate().lints if finding.component == "Absence"] == ["Info"]


def test_a_fixed_longest_silence_replaces_the_judgement(workspace, live_in):
    with (workspace.root / "kb.toml").open("a") as settings:
        settings.write("longest_silence_hours = 30\n")
    timeline = live_in(without(without(routine(), "03 13:30", "04 13:00"), "08 10:30", "10 11:00"))
    assert troubles(timeline) == [("silence", None, "08 10:01", "10 12:00")]


@pytest.mark.parametrize("values", [("21.5", "22"), ("off",)])
def test_measurements_and_repeated_states_give_no_coverage(live_in, values):
    sensor = "hall motion" if values == ("off",) else "bedroom temperature"
    others = every(3600, "01 00:00", "17 00:00", sensor, values)
    timeline = live_in(without(routine(), "01", "11") + others)
    assert timeline.instances["start"].min().day == 11
    assert timeline.daily().filter(activity="Sleeping")["minutes"].drop_nulls().to_list()[-6:] == [60, *[480] * 4, 421]
    assert measures(timeline, 12, "Sleeping")[2] == 1
    assert timeline.daily().filter(day=date(2024, 4, 5))["coverage"].sum() == 0


def test_a_home_of_measurements_alone_is_refused_with_the_cause(live_in):
    with pytest.raises(kb.InputError, match=r"no reading shows anyone's presence.*activeAbove"):
        live_in(every(3600, "01 00:00", "03 00:00", "bedroom temperature", ("21.5", "22")))


@pytest.mark.parametrize(
    "channel",
    ["binary_sensor.bed_sensor_connectivity", "Pressure_Bed.CommFailure", "tamper bed pressure mat", "update.bed_firmware", "Bed.Status", "bed problem"],
)  # fmt: skip
def test_a_health_channel_is_no_use_of_its_object(workspace, live_in, channel):
    timeline = live_in([*routine(3), ("2024-04-01 09:00", channel, "on")])
    assert troubles(timeline) == []
    assert measures(timeline, 2, "Sleeping") == (480, 1, 1, None)


def test_a_device_class_makes_a_health_channel_and_a_list_of_sensors_overrules_a_name(workspace, write):
    log = (
        "time,sensor,value,device_class\n2024-04-01 01:00,bed 2,on,connectivity\n2024-04-01 01:00,battery drawer,on,\n"
    )
    assert workspace.ingest(write(log)).unclassified.ignored == ["battery drawer", "bed 2"]
    workspace.ingest(write("sensor,type\nbattery drawer,contact\n", "sensors.csv"))
    (home,) = workspace.homes()
    assert [home.source_of(sensor) for sensor in home.stream.sensor] == ["battery drawer"]


@pytest.mark.parametrize("repeats", [[], every(600, "08 23:10", "11 06:00", "bed", ("on",))])
def test_a_stuck_sensor_is_unavailable(live_in, repeats):
    timeline = live_in(without(routine(), "09", "11", "bed") + repeats)
    assert troubles(timeline) == [("stuck", "bed", "08 23:00", "11 07:00")]
    assert measures(timeline, 10, "Sleeping") == (None, None, 0, "bed")
    assert measures(timeline, 10, "Toileting") == (10, 2, 1, None)
    assert measures(timeline, 12, "Sleeping") == (480, 1, 1, None)


def test_a_door_left_open_and_a_sensor_without_offs_are_not_stuck(live_in):
    door = [("2024-04-02 09:00", "bedroom door", "on"), ("2024-04-12 09:00", "bedroom door", "off")]
    assert troubles(live_in([row for row in routine() if row[1:] != ("kitchen motion", "off")] + door)) == []


def test_the_ontology_sets_how_long_an_activity_may_last(workspace, live_in):
    tell(workspace, "everyday:Sleeping time:longestHours 40 .")
    assert troubles(live_in(without(routine(3), "02", "03", "bed"))) == []
    tell(workspace, 'everyday:Sleeping time:longestHours "long" .')
    with pytest.raises(kb.InputError, match=r"home.owl:\d+.*longestHours of Sleeping must be a number"):
        workspace.recognise()


@pytest.mark.parametrize(("step", "end"), [(2, "06 16:00"), (90, "06 22:00")])
def test_a_chattering_sensor_is_unavailable(live_in, step, end):
    timeline = live_in(routine() + every(step, "06 14:00", end, "fridge", ("on", "off")))
    assert troubles(timeline) == [("chattering", "fridge", "06 14:00", end)]
    assert [measures(timeline, 6, meal)[0] or 0 for meal in ("Lunch", "Dinner", "Snack")] == [0, 0, 0]
    assert measures(timeline, 6, "Lunch")[3] == "fridge"


@pytest.mark.parametrize(("end", "until"), [("11", "11 07:05"), ("17", "16 23:00")])
def test_a_dead_sensor_gives_no_zero(live_in, end, until):
    """It has only 16 readings before it dies."""
    timeline = live_in(without(routine(), "05", end, "toilet"))
    assert troubles(timeline) == [("dead", "toilet", "04 22:03", until)]
    assert measures(timeline, 4, "Toileting")[:2] == (10, 2)  # Each visit has two minutes of approach.
    assert measures(timeline, 8, "Toileting") == (None, None, 0, "toilet")
    assert measures(timeline, 8, "Sleeping") == (480, 1, 1, None)


def test_a_sensor_that_only_repeats_off_or_dies_on_its_second_day_is_dead(live_in):
    rows = without(without(routine(), "08", "17", "fridge"), "02 08:00", "17", "toilet")
    timeline = live_in(rows + every(3600, "08 00:00", "16 00:00", "fridge", ("off",)))
    assert troubles(timeline) == [
        ("dead", "toilet", "02 07:08", "16 23:00"),
        ("dead", "fridge", "07 08:01", "16 23:00"),
    ]


def test_a_brief_off_frees_no_stuck_sensor(live_in):
    blips = [
        (f"2024-04-{day} 12:00:0{n}", "bed", state) for day in ("09", "10") for n, state in enumerate(("off", "on"))
    ]
    assert troubles(live_in(without(routine(), "09", "11", "bed") + blips)) == [
        ("stuck", "bed", "08 23:00", "11 07:00")
    ]


def test_slow_chatter_by_day_and_night_is_chatter(live_in):
    timeline = live_in(routine() + every(180, "06 00:00", "08 00:00", "front door", ("on", "off")))
    assert troubles(timeline) == [("chattering", "front door", "06 00:00", "08 00:00")]


def test_a_place_that_is_busy_day_and_night_is_not_sick(live_in):
    rows = [
        row
        for room in ("hall", "kitchen", "lounge")
        for row in every(120, "01 00:00", "04 00:00", f"{room} motion", ("on", "off"))
    ]
    assert troubles(live_in(rows + routine(3)[:1])) == []


def test_doubtful_readings_make_no_sensor_sick(workspace, write):
    noise = every(5, "06 14:00", "06 16:00", "fridge", ("on", "off")) + every(
        60, "08 08:00", "08 08:01", "toilet", ("on",)
    )
    rows = sorted([*((*row, "1") for row in routine()), *((*row, "0.2") for row in noise)])
    workspace.ingest(write("time,sensor,value,certainty\n" + "".join(",".join(row) + "\n" for row in rows)))
    assert troubles(workspace.recognise()) == []


def test_a_light_on_a_timer_hides_no_outage(live_in):
    timer = every(12 * 3600, "01 06:00", "16 20:00", "light.porch", ("on", "off"))
    timeline = live_in(without(routine(), "09 03:00", "11 15:00") + timer)
    assert troubles(timeline) == [("silence", None, "08 23:00", "11 15:10")]


def test_two_restless_sensors_in_an_empty_home_kill_no_other(live_in):
    others = [(time, f"{sensor} {copy}", value) for time, sensor, value in routine(20) for copy in "ab"]
    noise = [
        row
        for room in ("hall", "study")
        for row in every(1800, "08 11:00", "16 11:00", f"{room} motion", ("on", "off"))
    ]
    assert troubles(live_in(without(routine(20) + others, "08 10:30", "16 11:00") + noise)) == []


def test_a_dead_way_out_and_the_sensors_of_event_rules_are_needed_too(workspace, live_in):
    assert measures(live_in(without(routine(), "08", "17", "front door")), 12, "Leaving") == (
        None,
        None,
        0,
        "front door",
    )
    rules = "(define-event Knock (fires (some attachedTo FrontDoor))) (define-concept Working (some performsSubActivity Knock))"
    assert measures(workspace.recognise(model=model(workspace, rules)), 12, "Working")[3] == "front door"


def test_an_outage_hides_no_dead_sensor_and_kills_none(live_in):
    timeline = live_in(without(without(routine(24), "08", "25", "fridge"), "10 14:00", "18 14:00"))
    assert troubles(timeline) == [("dead", "fridge", "07 08:01", "24 23:00"), ("silence", None, "10 13:11", "18 14:10")]
    assert measures(timeline, 20, "Breakfast") == (None, None, 0, "fridge")


def test_a_seldom_used_sensor_is_not_dead_and_the_user_s_word_wins(workspace, live_in):
    oven = [(f"2024-04-{day} 18:3{n}", "oven", state) for day in ("01", "04", "07") for n, state in enumerate(("on", "off"))]  # fmt: skip
    assert troubles(live_in(without(routine(20), "08", "21", "fridge") + oven))[0][:2] == ("dead", "fridge")
    tell(workspace, "h:fridge sensor:longestQuietHours 1000 . h:oven sensor:longestQuietHours 100 .")
    assert troubles(workspace.recognise()) == [("dead", "oven", "07 18:31", "20 23:00")]


def test_a_renamed_sensor_is_named_and_can_be_joined_to_its_successor(workspace, live_in):
    rows = [(time, "bed 2" if sensor == "bed" and time > "2024-04-08" else sensor, value) for time, sensor, value in routine()]  # fmt: skip
    timeline = live_in(rows)
    assert troubles(timeline) == [("renamed", "bed", "07 23:00", "16 23:00")]
    assert measures(timeline, 12, "Sleeping") == (480, 1, 0, "bed")
    tell(workspace, 'h:bed kernel:loggedAs "bed 2" .')
    assert measures(workspace.recognise(), 12, "Sleeping") == (480, 1, 1, None)


def test_ontologies_without_durations_get_the_shipped_ones(workspace, live_in):
    for path in (workspace.root / "ontologies").glob("*.owl"):
        text = path.read_text(encoding="utf-8")
        for name in ("longestHours", "takesPlaceAt", "leavesThrough", "onOnlyInUse"):
            text = text.replace(name, f"{name}Unknown")
        path.write_text(text, encoding="utf-8")
    timeline = live_in(without(without(routine(), "09", "11", "bed"), "12 10:30", "14 11:00"))
    assert [kind for kind, *_ in troubles(timeline)] == ["stuck", "absence"]


def test_labels_that_are_almost_alike_are_named(workspace, write):
    names = "Sleeping", "Sleepng", "R1 lunch", "R2 lunch", "Dinner"
    workspace.ingest(write("start,end,activity\n" + "".join(f"2024-04-0{day} 01:00,2024-04-0{day} 02:00,{name}\n" for day, name in enumerate(names, 1))))  # fmt: skip
    (finding,) = [finding for finding in workspace.validate().lints if finding.component == "SimilarLabels"]
    assert (finding.message[:45], finding.source) == ("Sleepng and Sleeping count as two activities.", "log.csv:3")


@pytest.mark.parametrize("seed", range(5))
def test_an_outline_does_not_depend_on_where_the_stream_is_cut(seed, monkeypatch):
    random = np.random.default_rng(seed)
    time = np.cumsum(random.choice([0, 10**7, 10**9], 2000))
    ones = np.ones(2000)
    stream = Stream(time, random.integers(3, size=2000), random.integers(4, size=2000, dtype=np.int8), ones, ones, time)
    whole = outline.outline_of([stream])
    monkeypatch.setattr(outline, "BLOCK", 37)
    cut = outline.outline_of([stream[:500], stream[500:500], stream[500:]])
    assert all(map(np.array_equal, whole, cut))
    for sensor, events in whole.by_sensor():
        gaps = np.diff(time[stream.sensor == sensor])
        assert set(gaps[gaps > 3600 * 10**6]) <= set(np.diff(events.time))


@pytest.mark.parametrize(
    "rows",
    [
        without(without(routine(), "09", "11", "bed"), "12 10:30", "14 11:00"),
        without(without(routine(), "06", "15", "toilet"), "10 03:00", "12 15:00") + every(7200, "01 00:00", "19 00:00", "temperature", ("21.5",)),
        without(without(routine(), "05", "17", "fridge"), "09 03:00", "11 15:00") + every(7200, "05 00:00", "16 00:00", "fridge", ("off",)) + every(43200, "01 06:00", "16 20:00", "light.porch", ("on", "off")),
        routine(8) + every(90, "06 14:00", "06 22:00", "fridge", ("on", "off")) + every(3600, "07 23:10", "10 06:00", "bed", ("on",)),
    ],
    ids=["stuck and away", "dead and outage", "heartbeats and a timer", "chatter"],
)  # fmt: skip
def test_live_results_add_up_to_the_batch_timeline(workspace, rows, monkeypatch):
    monkeypatch.setattr(past, "SLICE", 100)
    watcher = Watcher(Store(workspace.root), "home", "rules", None, 60, "test", True)
    readings = [
        Reading(line, int(np.datetime64(time, "us").astype(int)), sensor, *((None, 21.5) if value == "21.5" else (value, None)))
        for line, (time, sensor, value) in enumerate(sorted(rows))
    ]  # fmt: skip
    results = [result for first in range(0, len(rows), 7) for result in watcher.take(readings[first : first + 7])]
    standing = []
    for result in [*results, *watcher.finish()]:
        if result["status"] == "final":
            standing.append({key: result[key] for key in ("start", "end", "activity", "degree", "confidence")})
        elif result["status"] == "revision":
            standing = [row for row in standing if row not in result["withdrawn"]] + result["added"]
    timeline = workspace.recognise()
    assert timeline.troubles.height >= 2
    order = itemgetter("start", "end")
    expected = sorted(json_rows(timeline.instances), key=order)
    assert sorted(standing, key=order) == [pytest.approx(row, abs=2e-4) for row in expected]

"""How a log finds its home, and is brought to agree with the logs that are there."""

import json
from datetime import datetime, timedelta

import pytest

from kb import InputError


def log(day, sensors=("kettle",), days=1, fraction="", **constants):
    """A reading every half hour from that day of May 2024 on, by the sensors in turn."""
    times = [datetime(2024, 5, day) + timedelta(minutes=30 * step) for step in range(48 * days)]
    rows = [
        [f"{time}{fraction}", sensors[step // 2 % len(sensors)], "off" if time.minute else "on", *constants.values()]
        for step, time in enumerate(times)
    ]
    return "".join(",".join(row) + "\n" for row in [["time", "sensor", "value", *constants], *rows])


def counts(workspace):
    return {home.name: home.readings.height for home in workspace.homes()}


def as_first_release(workspace, **cleared):
    path = workspace.root / "data/manifest.json"
    manifest = json.loads(path.read_bytes())
    manifest["files"] = [entry | cleared for entry in manifest["files"]]
    path.write_text(json.dumps(manifest), encoding="utf-8")


@pytest.mark.parametrize("home", [None, "flat1"])
def test_labels_of_one_participant_join_the_only_home(workspace, write, home):
    labels = "start,end,activity,participant\n2024-05-01 08:00,2024-05-01 09:00,Breakfast,P01\n"
    workspace.ingest(write(log(1)), home=home)
    workspace.ingest(write(labels, "labels.csv"))
    assert [(one.name, one.labels.height) for one in workspace.homes()] == [(home or "home", 1)]
    workspace.ingest(write(log(2, participant="P02"), "b.csv"), write(log(2, participant="P01"), "a.csv"))
    assert counts(workspace) == {home or "home": 96, "P02": 48}


@pytest.mark.parametrize(
    ("people", "remedy", "labelled"),
    [
        (["P1"], {"home": "H1"}, {"H1": 1}),
        (["P1", "P2"], {"home": "H1", "columns": "actor=participant"}, {"H1": 2}),
        (["P1"], {"columns": "home=participant"}, {"H1": 0, "P1": 1}),
    ],
)
def test_labels_do_not_part_from_their_readings_unasked(workspace, write, people, remedy, labelled):
    rows = "".join(f"2024-05-01 08:00,2024-05-01 09:00,Breakfast,{person}\n" for person in people)
    labels = write(f"start,end,activity,participant\n{rows}", "labels.csv")
    workspace.ingest(write(log(1, house="H1")))
    with pytest.raises(InputError, match="labels of P1, which has no readings"):
        workspace.ingest(labels)
    workspace.ingest(labels, **remedy)
    assert {home.name: home.labels.height for home in workspace.homes()} == labelled


@pytest.mark.parametrize(
    ("column", "homes"), [("patient_id", {"a": 48, "b": 48}), ("apartment", {"Oak_a": 48, "Oak_b": 48})]
)
def test_the_homes_of_one_site_stay_apart(workspace, write, column, homes):
    for name in "ab":
        workspace.ingest(write(log(1, facility="Oak", **{column: name}), f"{name}.csv"))
    assert counts(workspace) == homes


@pytest.mark.parametrize("column", ["device_id", "type", "unit"])
@pytest.mark.parametrize("step", [1, -1])
def test_a_sensor_keeps_its_name_on_a_day_without_its_namesake(workspace, write, column, step):
    header = f"time,sensor,value,{column}\n"
    both = write(f"{header}2024-05-01 08:00,plug,5,x\n2024-05-01 08:01,plug,6,y\n", "both.csv")
    alone = write(f"{header}2024-05-02 08:00,plug,7,y\n", "alone.csv")
    workspace.ingest(*[both, alone][::step])
    first, second, third = workspace.homes()[0].readings.sort("time")["source"]
    assert first != second == third


@pytest.mark.parametrize(("date", "home"), [("01/06/2024", "uk"), ("01.06.2024", "us")])
def test_the_order_of_dates_is_not_taken_from_elsewhere(workspace, write, date, home):
    workspace.ingest(write("time,sensor,value\n05/13/2024 08:00,bed,on\n"), home="us")
    unclear = write(f"time,sensor,value\n{date} 08:00,bed,on\n", "unclear.csv")
    with pytest.raises(InputError, match="--dates dmy"):
        workspace.ingest(unclear, home=home)


def test_a_room_may_be_spelled_otherwise_in_a_later_export(workspace, write):
    workspace.ingest(write(log(1, room="Living room")))
    workspace.ingest(write(log(2, room="living_room"), "later.csv"))
    assert counts(workspace) == {"home": 96}


def test_sibling_folders_are_asked_about_once(workspace, write, tmp_path):
    for day, home in [(1, None), (2, "home"), (3, None)]:
        (tmp_path / f"card{day}").mkdir()
        workspace.ingest(write(log(day), f"card{day}/log.csv"), home=home)
    assert counts(workspace) == {"home": 144}


def test_readings_of_another_name_do_not_join_a_home_that_the_user_named(workspace, write):
    workspace.ingest(write(log(1)), home="north")
    workspace.ingest(write(log(2, house="south"), "south.csv"))
    assert counts(workspace) == {"north": 48, "south": 48}


@pytest.mark.parametrize("replace", [False, True])
def test_a_path_keeps_its_home_once_its_column_of_homes_is_read(workspace, write, replace):
    workspace.ingest(write(log(1, patient_id="P1")), home="flat1")
    as_first_release(workspace, named_home=None)
    workspace.ingest(write(log(1, days=2, patient_id="P1")), replace=replace)
    assert counts(workspace) == {"flat1": 96}


def test_a_log_that_was_stored_as_one_home_is_split_only_by_replacing_it(workspace, write):
    workspace.ingest(write(log(1, days=2)))
    split = write(log(1, patient_id="P1") + log(2, patient_id="P2").partition("\n")[2])
    with pytest.raises(InputError, match=r"was ingested into home before.*--replace"):
        workspace.ingest(split)
    workspace.ingest(split, replace=True)
    assert counts(workspace) == {"P1": 48, "P2": 48}


def test_replacing_spares_another_homes_export_from_the_same_path(workspace, write):
    workspace.ingest(write(log(1, fraction=".5")), home="north")
    workspace.ingest(write(log(1)), home="south", replace=True)
    assert counts(workspace) == {"north": 48, "south": 48}


def test_a_log_whose_sensors_are_now_named_otherwise_is_not_stored_twice(workspace, write):
    workspace.ingest(write(log(1, ["motion"])))
    renamed = write(log(1, ["hall_motion"], days=2))
    with pytest.raises(InputError, match=r"motion, which is now read as hall_motion.*--replace"):
        workspace.ingest(renamed)
    workspace.ingest(renamed, replace=True)
    assert counts(workspace) == {"home": 96}


@pytest.mark.parametrize(
    ("folders", "one_home"),
    [
        (("P01", "P02"), False),
        (("Anna", "Mary"), False),
        (("2024-05-01", "2024-05-09"), True),
        (("week1", "week2"), True),
        (("baseline", "follow-up"), True),
    ],
)
def test_files_of_one_name_in_sibling_folders_are_one_home_only_if_those_are_periods(workspace, write, tmp_path, folders, one_home):  # fmt: skip
    for day, folder in zip((1, 9), folders, strict=True):
        (tmp_path / "study" / folder).mkdir(parents=True)
        write(log(day), f"study/{folder}/log.csv")
    if not one_home:
        with pytest.raises(InputError, match="another home's log"):
            workspace.ingest(tmp_path / "study")
    workspace.ingest(tmp_path / "study", home=None if one_home else "home")
    assert counts(workspace) == {"home": 96}


def test_logs_of_other_dates_and_largely_other_sensors_are_not_merged_unasked(workspace, write):
    def sensors(first, last):
        return [f"M{number:03}" for number in range(first, last)]

    workspace.ingest(write(log(1, sensors(0, 12), days=2)))
    with pytest.raises(InputError, match="12 sensors, and only 6 of them"):
        workspace.ingest(write(log(9, sensors(6, 18), days=2), "other.csv"))
    workspace.ingest(write(log(9, sensors(1, 20), days=2), "more.csv"))
    assert counts(workspace) == {"home": 192}


KITCHEN = "time,room,sensor,value\n2024-05-13 07:00,kitchen,motion,on\n"
BOTH = "time,room,sensor,value\n2024-05-15 07:00,hall,motion,on\n2024-05-15 07:05,kitchen,motion,on\n"


@pytest.mark.parametrize(("files", "kitchen"), [((KITCHEN, BOTH), "motion"), ((BOTH, KITCHEN), "kitchen_motion")])
def test_a_sensor_keeps_its_first_name_whichever_rooms_a_file_has(workspace, write, files, kitchen):
    paths = [write(text, f"{number}.csv") for number, text in enumerate(files)]
    for _ in range(2):
        workspace.ingest(*paths)
        assert workspace.homes()[0].readings.sort("time")["source"].to_list() == [kitchen, "hall_motion", kitchen]


def test_a_sensor_in_another_room_on_another_day_is_asked_about(workspace, write):
    workspace.ingest(write(KITCHEN))
    hall = write(KITCHEN.replace("13", "14").replace("kitchen", "hall"), "hall.csv")
    with pytest.raises(InputError, match="in hall, while an earlier file has it in kitchen"):
        workspace.ingest(hall)
    workspace.ingest(hall, home="home")
    workspace.ingest(write(KITCHEN.replace("13", "15").replace("kitchen", "hall"), "next.csv"))
    assert counts(workspace) == {"home": 3}


@pytest.mark.parametrize(("first", "second"), [(".250", ""), ("", ".250"), (".750", "")])
def test_exports_with_and_without_fractions_of_a_second_overlap_once(workspace, write, first, second):
    workspace.ingest(write(log(1, days=2, fraction=first)))
    for days in (2, 3):
        workspace.ingest(write(log(2, days=days, fraction=second), "second.csv"))
        assert counts(workspace) == {"home": 48 * (days + 1)}


def test_an_export_that_rounds_its_times_overlaps_once(workspace, write):
    workspace.ingest(write(log(1, days=2, fraction=".750")))
    workspace.ingest(write(log(2, days=2).replace(":00,", ":01,"), "rounded.csv"))
    assert counts(workspace) == {"home": 144}


def test_labels_that_are_spelled_almost_alike_are_pointed_out(workspace, write):
    labels = "start,end,activity\n2024-05-01 08:00,2024-05-01 09:00,Gardening\n2024-05-01 10:00,2024-05-01 11:00,Gardenning\n"
    (sentence,) = workspace.ingest(write(labels)).similar_labels
    assert sentence.startswith("Gardenning and Gardening count as two activities.")


def test_daily_files_take_the_order_of_dates_from_one_another(workspace, write):
    def daily(date):
        return write(f"time;sensor;value\n{date}.2024 07:00;bed;on\n", f"{date}.csv")

    with pytest.raises(InputError, match="--dates"):
        workspace.ingest(daily("01.05"))
    workspace.ingest(daily("01.05"), daily("30.04"))
    workspace.ingest(daily("02.05"))
    assert workspace.homes()[0].readings["time"].sort().dt.strftime("%m-%d").to_list() == ["04-30", "05-01", "05-02"]
    workspace.ingest(daily("05.13"))
    with pytest.raises(InputError, match="--dates"):
        workspace.ingest(daily("03.05"))

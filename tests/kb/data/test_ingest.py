import subprocess
import sys
from datetime import datetime, timedelta
from random import Random

import pytest
from helpers.homes import NIGHT, rows, tell

from kb import InputError

LINES = NIGHT.splitlines(keepends=True)


def count(workspace):
    return sum(home.readings.height for home in workspace.homes())


def files(workspace):
    return {
        path: path.read_bytes() for path in workspace.root.rglob("*") if path.is_file() and "build" not in path.parts
    }


def test_overlapping_exports_add_nothing_twice_and_real_repeats_survive(workspace, write):
    workspace.ingest(write("".join(LINES[:6] + LINES[5:6]), "monday.csv"))
    (taken,) = workspace.ingest(write("".join(LINES[:1] + LINES[4:]), "tuesday.csv")).files
    assert (taken.known, count(workspace)) == (2, 12)
    assert workspace.forget(file="monday.csv") == {"readings": 4, "labels": 0}
    assert count(workspace) == 8


def test_a_grown_file_supersedes_itself_and_a_changed_one_needs_replace(workspace, write):
    workspace.ingest(write("".join(LINES[:5])))
    workspace.ingest(write(NIGHT))
    assert (len(workspace.homes()[0].entries), count(workspace)) == (1, 11)
    corrected = write(NIGHT.replace("03:01", "03:02"))
    with pytest.raises(InputError, match="--replace"):
        workspace.ingest(corrected)
    workspace.ingest(corrected, replace=True)
    assert count(workspace) == 11


def test_an_unusable_file_changes_nothing(workspace, write, run):
    workspace.ingest(write("".join(LINES[:3]), "first.csv"))
    before = files(workspace)
    outcome = run("ingest", write(NIGHT), write("time,sensor,value\nsoon,a,on\n", "bad.csv"))
    assert (outcome.code, files(workspace)) == (2, before)
    assert "bad.csv:2: no date and time" in outcome.err


def test_columns_are_remembered(workspace, write):
    workspace.ingest(write(NIGHT.replace("time,sensor,value", "a,b,c")), columns="time=a,sensor=b,value=c")
    workspace.ingest(write("a,b,c\n2024-03-02 09:00,bed,on\n", "next.csv"))
    assert count(workspace) == 12


def test_forgetting_leaves_no_trace(workspace, write):
    workspace.ingest(
        write(NIGHT + "secret row\n"), write("start,end,activity\n2024-03-02 01:00,2024-03-02 02:00,Knit", "l.csv")
    )
    report = workspace.report()
    workspace.forget(home="home")
    assert not report.exists()
    assert not list(workspace.root.rglob("*.parquet"))
    draft = (workspace.root / "ontologies/ingested.owl").read_text()
    assert "shower" not in draft
    assert "Knit" not in draft


def test_forgotten_time_is_a_gap(workspace, write):
    workspace.ingest(write(NIGHT))
    assert workspace.forget(start="2024-03-02T03:00:30", end="2024-03-02T07:10")["readings"] == 6
    timeline = workspace.recognise()
    assert [f"{time:%H:%M}" for time in timeline.gaps.row(0)] == ["03:01", "07:30"]
    assert "Toileting" not in timeline.instances["activity"]


def test_typing_errors_in_a_list_of_sensors_are_told(workspace, write):
    workspace.ingest(write("time,sensor\n2024-03-01 10:00,hall motion\n2024-03-01 10:00,front door"))
    (taken,) = workspace.ingest(
        write("sensor,type,room\nhall moton,motion,hall\nfront door,presure,kitchn", "s.csv")
    ).files
    assert [note.rpartition(" ")[2] for note in taken.notes] == ["motion?", "pressure?", "kitchen?"]


def test_a_list_of_sensors_classifies_those_that_names_do_not(workspace, write):
    assert workspace.ingest(write(NIGHT.replace("shower", "x17"))).unclassified.sensors == ["x17"]
    assert "Showering" not in workspace.recognise().instances["activity"]
    assert not workspace.ingest(
        write("sensor,type,object,room\nX17,flow,shower,Bathroom\n", "sensors.csv")
    ).unclassified.sensors
    assert ("02 07:30", "02 07:40", "Showering") in rows(workspace.recognise())


@pytest.mark.parametrize("file", ["home.owl", "ingested.owl"])
def test_edits_survive_later_ingests(workspace, write, file):
    workspace.ingest(write(NIGHT.replace("shower", "x17")))
    tell(workspace, "h:x17 sensor:attachedTo :mine . :mine a everyday:Shower .", file)
    workspace.forget(home="home")
    workspace.ingest(write(NIGHT.replace("shower", "x17")), unforget=True)
    assert "Showering" in workspace.recognise().instances["activity"]


def test_the_users_assertion_wins_over_the_draft(workspace, write):
    workspace.ingest(write(NIGHT))
    tell(
        workspace,
        "h:shower sensor:attachedTo :mine ; location:locatedAt :en . :mine a everyday:Basin . :en a location:Bathroom .",
    )
    assert rows(workspace.recognise())[-1][2] == "Grooming"
    assert workspace.validate().conforms


def test_words_and_thresholds_come_from_the_ontology(workspace, write):
    text = NIGHT.replace("shower,on", "shower,7.5").replace("shower,off", "shower,1").replace("bed,on", "bed,belegt")
    assert workspace.ingest(write(text)).unclassified.values == {"bed": ["belegt"], "shower": ["numbers"]}
    assert {"Sleeping", "Showering"}.isdisjoint(workspace.recognise().instances["activity"])
    tell(workspace, 'h:shower values:activeAbove 2 . kernel:Sensor values:onWord "Belegt" .')
    assert {"Sleeping", "Showering"} <= set(workspace.recognise().instances["activity"])


def test_labels_bind_by_synonym_but_never_merge_unasked(workspace, write):
    names = ["sleep", "SLEEP", "Cook_Breakfast", "Eat_Breakfast", "Window", "Other_Activity"]
    workspace.ingest(
        write(
            "start,end,activity\n"
            + "".join(f"2024-03-02 0{n}:00,2024-03-02 0{n}:30,{name}\n" for n, name in enumerate(names))
        )
    )
    bound = ["Sleeping", "Sleeping", "Cook_Breakfast", "Eat_Breakfast", "Window_activity", "Idle"]
    assert workspace.homes()[0].bound_labels["activity"].to_list() == bound
    tell(
        workspace,
        "labels:Eat_Breakfast_label kernel:denotes everyday:Sleeping . labels:Window_label kernel:denotes owl:Nothing .",
    )
    (home,) = workspace.homes()
    assert home.bound_labels["activity"].to_list()[3:5] == ["Sleeping", None]
    assert (home.covered[:, 1] - home.covered[:, 0]).sum() == 23.5 * 3600e6


def test_two_writers_at_once_lose_nothing(workspace, write):
    logs = [write(NIGHT.replace("2024-03", f"2024-0{month}"), f"{month}.csv") for month in (4, 5, 6)]
    writers = [subprocess.Popen([sys.executable, "-m", "kb", "ingest", log], stdout=subprocess.DEVNULL) for log in logs]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    assert count(workspace) == 33


@pytest.mark.parametrize(
    ("folder", "readings", "actors"), [("casas_adlmr", 17234, 2), ("casas_adlnormal", 6425, 25), ("kasteren", 1319, 1)]
)
def test_real_folders(workspace, data, folder, readings, actors):
    workspace.ingest(data / folder)
    (home,) = workspace.homes()
    assert (home.readings.height, home.labels["actor"].n_unique()) == (readings, actors)
    assert workspace.validate().conforms


def test_aras_houses_become_two_homes_of_two_residents(workspace, data):
    workspace.ingest(*(data / f"aras/{house}/days/DAY_{day}.csv.xz" for house in "ab" for day in (2, 3)))
    assert [(home.name, len(home.sources), len(home.recordings)) for home in workspace.homes()] == [
        ("a", 20, 1),
        ("b", 20, 1),
    ]
    labelled = workspace.homes("a")[0].labels
    assert (labelled["end"] - labelled["time"]).sum().total_seconds() == 2 * 2 * 86400
    assert workspace.recognise().instances.columns[-1] == "home"


@pytest.mark.parametrize("step", [1, 4])
def test_an_ingest_killed_before_any_write_leaves_the_workspace_whole(workspace, write, step):
    workspace.ingest(write(NIGHT))
    log = write("time,sensor,value\n2024-04-30 23:00,new,on\n2024-05-01 01:00,new,off\n", "two-months.csv")
    dying = f"""
import itertools, os, sys, kb
writes = itertools.count(1)
sys.addaudithook(lambda event, paths: event == "os.rename" and ".partial" in str(paths) and next(writes) == {step} and os._exit(9))
kb.Workspace().ingest({str(log)!r})"""
    assert subprocess.run([sys.executable, "-c", dying], check=False).returncode == 9
    assert (count(workspace), workspace.validate().conforms) == (11, True)
    workspace.ingest(log)
    assert (count(workspace), len(list(workspace.root.rglob("*.parquet")))) == (13, 3)


@pytest.mark.parametrize("link", ["build", "data", "ontologies/everyday.owl", "rules/home/everyday.fdl"])
def test_a_link_cannot_lead_out_of_the_workspace(workspace, write, tmp_path, link):
    workspace.ingest(write(NIGHT))
    workspace.compile()
    (workspace.root / link).symlink_to((workspace.root / link).rename(tmp_path / "elsewhere"))
    with pytest.raises(InputError, match="leads outside"):
        workspace.recognise()


def a_life(seed, days=(1, 2), extra=""):
    """Simulated rows of three sensors, at random seconds of these days of May 2024."""
    chance = Random(seed)
    times = [datetime(2024, 5, day) + timedelta(seconds=chance.randrange(86400)) for day in days for _ in range(60)]
    return [
        f"{time},{chance.choice(['bed', 'door', 'tap'])},{chance.choice(['on', 'off'])}{extra}\n"
        for time in sorted(times)
    ]


def table(lines, header="time,sensor,value"):
    return f"{header}\n{''.join(lines)}"


@pytest.mark.parametrize("together", [False, True])
@pytest.mark.parametrize("second", [a_life(2), a_life(2, [2, 3]), a_life(2)[40:46]])
@pytest.mark.parametrize("order", [1, -1])
def test_two_homes_are_not_merged_unasked(workspace, write, together, second, order):
    logs = [write(table(a_life(1)), "north.csv"), write(table(second), "south.csv")][::order]
    if not together:
        workspace.ingest(logs.pop(0))
    with pytest.raises(InputError, match=r"another home's log.*--home NAME.*--homes"):
        workspace.ingest(*logs)
    workspace.ingest(*logs, home="home")
    assert count(workspace) == 120 + len(second)


LIFE = a_life(1, range(1, 10))
ONE_HOME = {
    "overlapping": [LIFE[:300], LIFE[200:], LIFE[250:260]],
    "by sensor": [[row for row in LIFE if sensor in row] for sensor in ("bed", "door", "tap")],
    "by day": [LIFE[first : first + 60] for first in range(0, len(LIFE), 60)],
    "weekdays and weekend": [LIFE[:180] + LIFE[300:], LIFE[180:300]],
    "restating": [LIFE[:300], [f"{LIFE[199][:19]},{sensor},idle\n" for sensor in ("bed", "tap")] + LIFE[200:]],
}


@pytest.mark.parametrize("cut", ONE_HOME)
def test_the_files_of_one_home_go_in(workspace, write, cut):
    workspace.ingest(*(write(table(lines), f"{number}.csv") for number, lines in enumerate(ONE_HOME[cut])))
    assert count(workspace) == len({row for lines in ONE_HOME[cut] for row in lines})


def test_one_name_in_two_rooms_is_not_one_sensor(workspace, write):
    header = "time,sensor,value,room"
    logs = [write(table(a_life(len(room), extra=f",{room}"), header), f"{room}.csv") for room in ("hall", "kitchen")]
    with pytest.raises(InputError, match=r"in kitchen while hall\.csv has it in hall"):
        workspace.ingest(*logs, home="home")
    workspace.ingest(*logs, columns="time=time,sensor=room+sensor,value=value")
    assert len(workspace.homes()[0].sources) == 6


def test_one_file_a_resident_goes_in(workspace, write):
    header = "time,sensor,value,actor"
    workspace.ingest(*(write(table(a_life(seed, extra=f",r{seed}"), header), f"{seed}.csv") for seed in (1, 2)))
    assert count(workspace) == 240


@pytest.mark.parametrize("seed", range(6))
def test_overlapping_wide_exports_equal_the_whole(workspace, write, seed):
    chance = Random(seed)
    cells = ["0", "1", "0", "Sleeping"]
    lines = []
    for hour in range(200):
        for column, values in enumerate(["01", "01", "01", ["Sleeping", "Cooking"]]):
            if chance.random() < (0.01 if seed % 2 else 0.2):
                cells[column] = chance.choice(values)
        lines.append(f"{datetime(2024, 5, 1) + timedelta(hours=hour)},{','.join(cells)}\n")

    def export(first, last):
        return write(table(lines[first:last], "time,bed,door,tap,activity"), f"{first}-{last}.csv")

    def held(home):
        (stored,) = workspace.homes(home)
        return sorted(stored.readings["time", "source", "number"].rows()), sorted(stored.bound_labels.rows())

    middle = chance.randrange(60, 140)
    extra = export(chance.randrange(50), chance.randrange(150, 200))
    exports = [export(0, middle + chance.randrange(1, 40)), export(middle, 200), extra]
    chance.shuffle(exports)
    workspace.ingest(*exports)
    workspace.ingest(export(0, 200), home="whole")
    assert held("home") == held("whole")
    workspace.forget(file=extra)
    assert held("home") == held("whole")
    workspace.forget(file=next(path for path in exports if path.name.startswith("0-") and path != extra), home="home")
    workspace.ingest(export(middle, 200), home="rest")
    assert held("home") == held("rest")


def test_a_label_runs_on_as_its_table_grows(workspace, write):
    lines = [f"2024-05-01 0{hour}:00,{hour % 2},1,Sleeping\n" for hour in range(8)]
    for length in (4, 8):
        workspace.ingest(write(table(lines[:length], "time,bed,door,activity")))
    assert workspace.homes()[0].labels["end"].dt.hour().to_list() == [8]


def test_two_homes_are_told_apart_by_their_nights(workspace, write):
    nights = [
        [f"2024-05-0{day} 22:{minute},2024-05-0{day + 1} 07:00,bed\n" for day in (1, 2, 3)] for minute in (10, 40)
    ]
    with pytest.raises(InputError, match="another home's log"):
        workspace.ingest(*(write(table(lines, "start,end,sensor"), f"{lines[0][14]}.csv") for lines in nights))


@pytest.mark.parametrize("folder", [".", "..", "data"])
def test_a_workspaces_own_files_are_passed_over(workspace, write, folder):
    workspace.ingest(write(NIGHT, "home/first.csv"))
    (workspace.root / "first.csv").rename(workspace.root / "data/night.csv")
    workspace.report()
    result = workspace.ingest(folder)
    assert ([taken.file.rpartition("/")[2] for taken in result.files], result.skipped) == (["night.csv"], [])


def test_learning_counts_only_days_with_readings(workspace, write):
    labels = [f"2024-05-0{day} 01:00,2024-05-0{day} 07:00,Sleeping\n" for day in range(1, 10)]
    readings = ["2024-05-01 00:00:00,tap,on\n", *a_life(1), "2024-05-03 00:00:00,tap,on\n"]
    workspace.ingest(write(table(readings)), write(table(labels, "start,end,activity"), "labels.csv"))
    assert workspace.learn()[0].days == pytest.approx(2)


def test_ingest_names_the_health_channels_that_it_leaves_out(workspace, write, run):
    outcome = run("ingest", write(NIGHT + "2024-03-02 08:00,bed battery,on\n"))
    assert "as health channels or the like: bed battery." in outcome.out


def test_ingest_says_which_columns_it_took(workspace, write, run):
    header = "timestamp,entity_id,state,remark"
    logs = [write(table(a_life(day, [day], ",x"), header), f"{day}.csv") for day in range(1, 9)]
    (line,) = (line for line in run("ingest", *logs).out.splitlines() if line.startswith("Columns"))
    assert line.endswith("1.csv and 7 more: time=timestamp, sensor=entity_id, value=state; left out remark")
    (taken,) = run("ingest", logs[0], "--json").json["files"]
    assert (taken["columns"]["sensor"], taken["left_out"]) == (["entity_id"], ["remark"])

import subprocess
import sys

import pytest
from homes import NIGHT, rows, tell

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
    workspace.ingest(write(NIGHT.replace("shower", "x17")))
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
@pytest.mark.slow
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

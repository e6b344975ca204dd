"""Forgotten rows stay forgotten, and a workspace that moves keeps track of its files."""

import json
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

import kb
import kb.report.page
import kb.sparql.snapshots
from kb import InputError
from kb.data.storage.journal import Page
from kb.data.storage.store import Store
from kb.support.times import micros

HEADER = "time,sensor,value\n"
SECOND_DAY = {"start": "2024-05-02", "end": "2024-05-03"}


def log(first, last, sensor="kettle"):
    """A reading every half hour, from one day of May 2024 up to another: 48 a day."""
    start = datetime(2024, 5, first)
    times = (start + timedelta(minutes=30 * step) for step in range(48 * (last - first)))
    return HEADER + "".join(f"{time},{sensor},{'off' if time.minute else 'on'}\n" for time in times)


def days(workspace, home=None):
    """How many readings each day of the month has."""
    times = [time for one in workspace.homes(home) for time in one.readings["time"]]
    return {day: sum(time.day == day for time in times) for day in sorted({time.day for time in times})}


def traces(workspace, text):
    return [path for path in workspace.root.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]


@pytest.mark.parametrize("name", ["log.csv", "renamed.csv"])
@pytest.mark.parametrize("replace", [False, True])
def test_forgotten_time_stays_out_of_a_grown_log(workspace, write, name, replace):
    workspace.ingest(write(log(1, 4)))
    workspace.forget(**SECOND_DAY)
    (taken,) = workspace.ingest(write(log(1, 5), name), replace=replace).files
    assert (taken.readings, taken.forgotten) == (144, 48)
    assert days(workspace) == {1: 48, 3: 48, 4: 48}
    assert workspace.recognise().gaps.height == 1


def test_one_option_lets_it_back_in_until_it_is_forgotten_again(workspace, write, run):
    workspace.ingest(write(log(1, 4)))
    workspace.forget(**SECOND_DAY)
    assert "left out 48 forgotten rows, which --unforget" in run("ingest", write(log(1, 4))).out
    assert run("ingest", write(log(1, 4)), "--unforget").code == 0
    workspace.ingest(write(log(1, 5)))
    assert days(workspace) == {1: 48, 2: 48, 3: 48, 4: 48}
    workspace.forget(**SECOND_DAY)
    workspace.ingest(write(log(1, 5)))
    assert days(workspace) == {1: 48, 3: 48, 4: 48}


def test_labels_stay_cut_and_come_back_whole(workspace, write):
    labels = write("start,end,activity\n2024-05-01 22:00,2024-05-03 06:00,Away\n", "labels.csv")
    workspace.ingest(write(log(1, 4)), labels)
    workspace.forget(**SECOND_DAY)
    workspace.ingest(labels)
    assert workspace.homes()[0].labels["time"].dt.strftime("%d %H").to_list() == ["01 22", "03 00"]
    workspace.ingest(labels, unforget=True)
    assert workspace.homes()[0].labels["end"].dt.strftime("%d %H").to_list() == ["03 06"]
    workspace.ingest(write(log(1, 4)))
    assert 2 not in days(workspace)


def test_an_open_end_does_not_bar_later_readings(workspace, write):
    workspace.ingest(write(log(1, 4)))
    workspace.forget(start="2024-05-03")
    workspace.ingest(write(log(1, 5)))
    assert days(workspace) == {1: 48, 2: 48, 4: 48}


def test_the_future_is_not_forgotten(workspace, write):
    workspace.ingest(write(log(1, 4)))
    workspace.forget(start="2024-05-03", end="2199-01-01")
    workspace.ingest(write(log(1, 5)), write(f"{HEADER}{datetime.now(UTC)},kettle,on\n", "now.csv"))
    assert sum(days(workspace).values()) == 96 + 1


def test_an_only_home_does_not_return_under_the_default_name(workspace, write):
    workspace.ingest(write(log(1, 3)), home="north")
    workspace.forget(home="north")
    assert workspace.ingest(write(log(1, 3))).files[0].forgotten == 96


def test_a_forgotten_home_stays_out_of_a_table_of_several(workspace, write):
    rows = log(1, 3).splitlines()[1:]
    table = write(
        "time,sensor,value,home\n" + "".join(f"{row},{home}\n" for row in rows for home in ("north", "south"))
    )
    workspace.ingest(table)
    workspace.forget(home="north")
    workspace.ingest(table)
    assert [(home.name, home.readings.height) for home in workspace.homes()] == [("south", 96)]


def test_a_forgotten_file_returns_only_when_it_alone_is_named(workspace, write, tmp_path):
    (tmp_path / "logs").mkdir()
    kettle = write(log(1, 3), "logs/kettle.csv")
    safe = write(log(1, 3, "wall safe"), "logs/wall safe.csv")
    workspace.ingest(tmp_path / "logs")
    workspace.forget(file="wall safe.csv")
    workspace.ingest(tmp_path / "logs")
    workspace.ingest(kettle, safe)
    assert days(workspace) == {1: 48, 2: 48}
    assert not traces(workspace, "wall safe")
    workspace.ingest(safe)
    workspace.ingest(tmp_path / "logs")
    assert days(workspace) == {1: 96, 2: 96}


@pytest.mark.parametrize(("first", "last", "left"), [(1, 4, {}), (1, 5, {4: 48}), (3, 6, {4: 48, 5: 48})])
def test_a_copy_of_a_forgotten_file_stays_out(workspace, write, first, last, left):
    workspace.ingest(write(log(1, 4)))
    workspace.forget(file="log.csv")
    workspace.ingest(write(log(first, last), "copy.csv"))
    assert days(workspace) == left


def test_a_short_copy_is_known_after_a_span_and_then_the_file_were_forgotten(workspace, write):
    text = HEADER + "".join(f"2024-05-0{day} 12:00,kettle,on\n" for day in (1, 2, 3))
    workspace.ingest(write(text))
    workspace.forget(**SECOND_DAY)
    workspace.forget(file="log.csv")
    assert workspace.ingest(write(text, "copy.csv")).files[0].forgotten == 3


def test_forgotten_recordings_that_count_frames_stay_out(tmp_path):
    workspace = kb.Workspace(kb.demo(tmp_path / "lab", tracks=True).parents[1])
    (home,) = workspace.homes()
    file = Path(next(entry.path for entry in home.entries if "tracks" in entry.parts))
    frames = workspace.forget(file=file)["frames"]
    (taken,) = workspace.ingest(shutil.copy(file, tmp_path / f"copy{file.suffix}")).files
    assert (taken.frames, workspace.homes()[0].positions) == (0, None)
    assert workspace.ingest(file).files[0].frames == frames


def test_forgetting_a_file_bars_no_other(workspace, write):
    workspace.ingest(write(log(1, 4)), write(log(3, 5), "later.csv"))
    workspace.forget(file="log.csv")
    workspace.ingest(write(log(3, 6), "later.csv"), write(log(1, 2, "fridge"), "fridge.csv"))
    assert days(workspace) == {1: 48, 3: 48, 4: 48, 5: 48}


def test_an_ingest_shows_nothing_that_was_forgotten(workspace, write, run):
    text = log(1, 3) + "2024-05-02 23:45,secret drawer,ajar\nsecret,row,on\n" + log(3, 4).removeprefix(HEADER)
    workspace.ingest(write(text))
    workspace.forget(**SECOND_DAY)
    assert "secret" not in run("ingest", write(text), "--json").out
    assert not traces(workspace, "secret")


def test_a_running_watch_cannot_bring_it_back(workspace, write):
    workspace.ingest(write(log(1, 4)))
    workspace.forget(**SECOND_DAY)
    times = [micros(f"2024-05-0{day}T12:10", "UTC") for day in (2, 3)]
    rows = [(1, time, "kettle", "on", None, 1.0) for time in times]
    Store(workspace.root).journal(Page("home", "stdin", [times[0], times[1] + 1], rows))
    assert days(workspace) == {1: 48, 3: 49}


def test_what_a_killed_replay_left_goes_too(workspace, write):
    workspace.ingest(write(log(1, 4)))
    shutil.copytree(workspace.root / "data/home", workspace.root / "data/.replay-1/data/home")
    workspace.forget(home="home")
    assert not list(workspace.root.rglob("*.parquet"))


def forgetting_after(monkeypatch, workspace, module, name):
    """Has the second day forgotten as soon as the function has first returned."""
    function = getattr(module, name)

    def overtaken(*arguments):
        monkeypatch.setattr(module, name, function)
        result = function(*arguments)
        workspace.forget(**SECOND_DAY)
        return result

    monkeypatch.setattr(module, name, overtaken)


def test_a_report_under_way_is_not_written(workspace, write, monkeypatch):
    workspace.ingest(write(log(1, 4) + "2024-05-02 12:10,secret drawer,on\n"))
    forgetting_after(monkeypatch, workspace, kb.report.page, "page")
    with pytest.raises(InputError, match="kb forget ran meanwhile"):
        workspace.report()
    assert not traces(workspace, "secret")


def test_a_query_under_way_starts_again(workspace, write, monkeypatch):
    workspace.ingest(write(log(1, 4) + "2024-05-02 12:10,secret drawer,on\n"))
    forgetting_after(monkeypatch, workspace, kb.sparql.snapshots, "_write")
    assert not workspace.query('ASK { ?s ?p "secret drawer" }').boolean
    assert not traces(workspace, "secret")


def as_first_released(root):
    """Takes from the manifest what the first release did not write."""
    path = root / "data/manifest.json"
    manifest = json.loads(path.read_text())
    later = {"zone", "part", "sampled", "scripted", "partial", "rooms", "other_paths"}
    files = [{key: entry[key] for key in entry.keys() - later} for entry in manifest["files"]]
    path.write_text(json.dumps({key: manifest[key] for key in ("columns", "drafted", "imputed")} | {"files": files}))


def test_time_forgotten_by_the_first_release_stays_out(workspace, write):
    workspace.ingest(write(log(1, 4)))
    workspace.forget(**SECOND_DAY)
    as_first_released(workspace.root)
    workspace.ingest(write(log(1, 5)))
    assert days(workspace) == {1: 48, 3: 48, 4: 48}


@pytest.mark.parametrize("released", [False, True])
@pytest.mark.parametrize("carry", [shutil.move, shutil.copytree])
@pytest.mark.parametrize("place", ["study/log.csv", "study/logs/log.csv", "log.csv", "logs/log.csv"])
def test_a_moved_workspace_knows_its_files(tmp_path, place, carry, released):
    old = kb.Workspace.create(tmp_path / "old/study", zone="UTC")
    (tmp_path / "old" / place).parent.mkdir(exist_ok=True)
    (tmp_path / "old" / place).write_text(log(1, 3))
    old.ingest(tmp_path / "old" / place)
    if released:
        as_first_released(old.root)
    carry(tmp_path / "old", tmp_path / "new")
    workspace = kb.Workspace(tmp_path / "new/study")
    file = tmp_path / "new" / place
    with pytest.raises(InputError, match="holds your data"):
        workspace.output(file)
    file.write_text(log(2, 4))
    workspace.ingest(file, replace=True)
    assert days(workspace) == {2: 48, 3: 48}
    assert workspace.forget(file=file)["readings"] == 96


def test_a_workspace_that_moves_alone_knows_its_files_and_what_it_forgot(workspace, write, tmp_path):
    inner = write(log(1, 2, "fridge"), "home/fridge.csv")
    outer = write(log(1, 3))
    workspace.ingest(inner, outer)
    workspace.forget(file=inner)
    (tmp_path / "far").mkdir()
    moved = kb.Workspace(shutil.move(workspace.root, tmp_path / "far/away"))
    write(log(1, 3, "oven"), "far/away/fridge.csv")
    moved.ingest(moved.root)
    assert days(moved) == {1: 48, 2: 96}
    with pytest.raises(InputError, match="holds your data"):
        moved.output(outer)
    assert moved.forget(file=outer)["readings"] == 96


def test_a_forgotten_file_that_has_grown_does_not_return_by_being_named(workspace, write):
    workspace.ingest(write(log(1, 3)))
    workspace.forget(file="log.csv")
    workspace.ingest(write(log(1, 4)))
    assert days(workspace) == {3: 48}


def test_a_forgotten_file_that_returns_says_so(workspace, write):
    workspace.ingest(write(log(1, 3)))
    workspace.forget(file="log.csv")
    (taken,) = workspace.ingest(write(log(1, 3))).files
    assert any("had been forgotten" in note for note in taken.notes)


@pytest.mark.parametrize("time", ["2024-05-02 10:00", "02/05/2024 10:00", "5/2/24 10:00", "1714644000"])
def test_a_row_that_was_kept_aside_goes_with_the_day_that_it_names(workspace, write, time):
    text = log(1, 5) + f"noon {time},secret,on\nnoon 2024-05-04,harmless,on\n"
    workspace.ingest(write(text))
    workspace.forget(**SECOND_DAY)
    for _ in range(2):
        assert workspace.homes()[0].refused["text"].to_list() == ["noon 2024-05-04,harmless,on"]
        workspace.ingest(write(text))


@pytest.mark.parametrize("name", ["log.csv", "copy.csv"])
def test_forgotten_time_stays_out_of_the_same_log_under_another_home(workspace, write, name):
    workspace.ingest(write(log(1, 4)))
    workspace.forget(**SECOND_DAY)
    workspace.ingest(write(log(1, 4), name), home="flat1")
    assert days(workspace, "flat1") == {1: 48, 3: 48}
    workspace.ingest(write(log(1, 4, "fridge"), name), home="flat2")
    assert days(workspace, "flat2") == {1: 48, 2: 48, 3: 48}


@pytest.mark.parametrize(
    ("before", "hour", "after"), [(None, "07", "America/New_York"), ("America/New_York", "11", None)]
)
def test_forgotten_rows_stay_out_when_their_file_is_read_in_another_zone(workspace, write, before, hour, after):
    path = write(log(1, 4).replace("05-02 07:00:00,kettle", "05-02 07:00:00,secret"))
    workspace.ingest(path, zone=before)
    workspace.forget(start=f"2024-05-02T{hour}:00", end=f"2024-05-02T{hour}:10")
    workspace.ingest(path, zone=after, replace=True)
    assert workspace.homes()[0].sources == ["kettle"]

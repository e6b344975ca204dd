"""Readings that are lost from a small, regular log are put back."""

from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
from helpers.homes import tell
from helpers.manual import blocks, follow
from helpers.streams import stream_of

from kb.data.imputed import imputer
from reasoning import spans
from reasoning.homes.event_state import State
from reasoning.imputation.contexts import Contexts, tanimoto
from reasoning.imputation.measurements import means, strongest

DAY = [("00:00:00", "bed", "on"), ("07:00:00", "bed", "off"), ("07:05:00", "fridge", "on"), ("07:05:20", "fridge", "off"),
       ("12:00:00", "toaster", "on"), ("12:02:00", "toaster", "off"), ("22:00:00", "cupboard", "on"), ("22:00:10", "cupboard", "off")]  # fmt: skip


def log(without=(), days=6, day=DAY):
    lines = (f"2024-03-{n:02} {time},{sensor},{value}" for n in range(1, days + 1) for time, sensor, value in day)
    return "time,sensor,value\n" + "".join(f"{line}\n" for line in lines if not line.startswith(tuple(without)))


def imputed(workspace, write, text):
    workspace.ingest(write("sensor,type\nbed,pressure\n", "sensors.csv"), write(text))
    workspace.impute()
    return [
        (f"{t:%d %H:%M:%S}", *rest)
        for t, *rest in workspace.homes()[0].imputed["time", "source", "word", "method"].rows()
    ]


@pytest.mark.parametrize(
    ("lost", "expected"),
    [
        ((), []),
        (["2024-03-03 07:05:20"], [("03 07:05:20", "fridge", "off", "instance")]),
        (["2024-03-03 07:05:00"], [("03 07:05:00", "fridge", "on", "instance")]),
        (["2024-03-03 07:00:00"], [("03 07:00:00", "bed", "off", "locf")]),
        (["2024-03-03 00:00:00"], [("03 00:00:00", "bed", "on", "nocb")]),
    ],
)
def test_a_missing_open_or_close_is_put_back(workspace, write, lost, expected):
    assert imputed(workspace, write, log(lost)) == expected


def test_a_state_is_carried_only_until_the_resident_shows_elsewhere(workspace, write):
    text = log(["2024-03-03 07:00:00"]) + "2024-03-03 05:00:00,toaster,on\n2024-03-03 05:01:00,toaster,off\n"
    assert imputed(workspace, write, text) == [("03 04:59:59", "bed", "off", "locf")]


def test_a_sensor_that_repeats_its_state_is_left_alone(workspace, write):
    hours = [(f"{hour:02}:00:00", "fridge", "on" if 8 <= hour < 13 else "off") for hour in range(24)]
    assert imputed(workspace, write, log(day=hours)) == []


def test_nothing_is_imputed_for_an_unavailable_sensor(workspace, write):
    assert imputed(workspace, write, log(["2024-03-03 07:05:20"]) + "2024-03-03 07:05:10,fridge,unavailable\n") == []


def test_a_defined_activity_suggests_the_sensor_that_a_window_lacks(workspace, write):
    uses = " ".join(
        f"[owl:onProperty kernel:hasEvent; owl:someValuesFrom [owl:onProperty sensor:producedBySensor; owl:someValuesFrom [owl:onProperty sensor:attachedTo; owl:someValuesFrom everyday:{name}]]]"
        for name in ("Fridge", "Toaster", "Cupboard", "Kettle")
    )
    tell(
        workspace,
        f":Toast a owl:Class; rdfs:subClassOf kernel:Activity; owl:equivalentClass [owl:intersectionOf ({uses})] .",
    )
    day = [
        (f"07:00:{10 * i + 5 * k:02}", name, value)
        for i, name in enumerate(("fridge", "toaster", "cupboard", "kettle"))
        for k, value in enumerate(("on", "off"))
    ]
    # The kettle loses many readings, and on the 2nd both.
    lost = [f"2024-03-{n:02} 07:00:35" for n in range(4, 31, 4)] + ["2024-03-02 07:00:3"]
    lost += [f"2024-03-{n:02} 07:00:30" for n in range(6, 31, 4)]
    structural = [row for row in imputed(workspace, write, log(lost, 31, day)) if row[3] == "structural"]
    assert structural == [("02 07:01:30", "kettle", "on", "structural"), ("02 07:01:35", "kettle", "off", "structural")]
    assert 0.25 <= workspace.homes()[0].imputed.filter(method="structural", word="on")["certainty"].item() < 0.9


def test_sparse_contexts_are_as_alike_as_their_matrices():
    random = np.random.default_rng(0)
    matrix = (random.random((40, 30)) < 0.1).astype(np.float32)
    chosen = random.integers(0, 40, 9)
    window, sensor = (np.tile(indices, 2) for indices in np.nonzero(matrix))
    contexts = Contexts.of(40, window, sensor)
    listed = Contexts.listing(list(map(contexts.heard_in, chosen)))
    assert (contexts[chosen[::-1]].likeness(listed) == tanimoto(matrix[chosen[::-1]], matrix[chosen])).all()
    assert (contexts.vectors(np.array([3, 29])) == matrix[:, [3, 29]]).all()


def test_tanimoto_is_the_overlap_over_the_union():
    assert tanimoto(np.array([[1, 1, 0, 1]]), np.array([[1, 0, 1, 1], [0, 0, 1, 0]])).tolist() == [[2 / 4, 0]]


def test_the_strongest_beacon_is_held_until_a_stronger_is_heard():
    off, on = strongest(stream_of((1, 0, State.NONE, -80), (4, 1, State.NONE, -90), (7, 1, State.NONE, -60)))
    assert (on.time // spans.SECOND).tolist() == [3, 9]
    assert (off.time // spans.SECOND).tolist() == [9, 24]
    assert on.sensor.tolist() == off.sensor.tolist() == [0, 1]


def test_short_gaps_get_the_mean_of_the_last_ten_readings():
    (facts,) = means(stream_of(*((t, 0, State.NONE, t) for t in (*range(12), 20, 200))))
    assert (facts.time // spans.SECOND).tolist() == [14, 17]
    assert facts.value.tolist() == [6.5, 6.5]


@pytest.mark.parametrize("seed", range(8))
def test_any_stream_stays_in_order_and_keeps_its_real_readings(workspace, write, seed):
    random = np.random.default_rng(seed)
    start = datetime(2024, 3, 1)
    times = np.cumsum(random.choice([0, 1, 30, 4000], random.integers(1, 300)))
    lines = [
        f"{start + timedelta(seconds=int(t))},{random.choice(['bed', 'fridge', 'plug'])},{random.choice(['on', 'off', 'off', 'on', 'unavailable'])}\n"
        for t in times
    ]
    imputed(workspace, write, "time,sensor,value\n" + "".join(lines))
    (home,) = workspace.homes()
    assert (np.diff(home.stream.time) >= 0).all()
    assert home.stream.row[home.stream.row < len(times)].tolist() == home.real.stream.row.tolist()
    assert [(r.start, r.end) for r in home.recordings] == [(r.start, r.end) for r in home.real.recordings]


def test_an_imputer_knows_nothing_of_time_that_it_is_not_fitted_on(workspace, write):
    workspace.ingest(
        write(log(["2024-03-03 07:05:20"], 20).replace("07:05:20", "07:50:00").replace("07:50:00", "07:05:20", 4))
    )
    (home,) = workspace.homes()
    (whole,) = home.recordings
    early = spans.united([whole.start, whole.start + 5 * spans.DAY])
    lengths = [
        (imputer(home, time).facts(whole).time[0] - whole.start) % spans.DAY // spans.SECOND - 25500
        for time in (early, None)
    ]
    assert lengths == [20, 2700]


def test_imputed_readings_change_the_timeline_stay_valid_and_can_be_removed(workspace, write, run):
    workspace.ingest(write("sensor,type\nbed,pressure\n", "sensors.csv"), write(log(["2024-03-03 00:00:00"])))
    before = run("recognise").out
    assert run("impute", "--json").json == [{"home": "home", "readings": 47, "imputed": {"nocb": 1}}]
    assert "00:00:00 bed on (certainty 0.90)  [imputed: nocb]" in run("explain", "2024-03-03T03:00").out
    assert run("validate").code == 0
    workspace.ingest(write("time,sensor,value\n2024-03-03 00:10:00,bed,on\n", "late.csv"))
    assert workspace.homes()[0].imputed.is_empty()
    workspace.forget(file="late.csv")
    assert run("recognise").out != before
    assert run("impute", "--remove").code == 0
    assert run("recognise").out == before
    assert not list((workspace.root / "build" / "imputed").rglob("*.parquet"))


def test_the_manuals_example(workspace, run, monkeypatch):
    Path("nights.csv").write_text(blocks("docs/imputation.md", "csv")[0], encoding="utf-8")
    follow(blocks("docs/imputation.md", "console")[0], run, monkeypatch)

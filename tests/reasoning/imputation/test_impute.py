from datetime import datetime, timedelta

import numpy as np
import pytest
from helpers.homes import tell
from hypothesis import given
from hypothesis import strategies as st

import kb
from kb.data.imputed import imputer
from reasoning import spans
from reasoning.homes.states import MISSING, States
from reasoning.homes.stream import State, Stream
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


def stream(*events):
    time, sensor, state, value = map(np.array, zip(*events, strict=True))
    return Stream(
        time * spans.SECOND,
        sensor,
        state.astype(np.int8),
        np.ones(len(time)),
        value.astype(float),
        np.arange(len(time)),
    )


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
    found = [row for row in imputed(workspace, write, log(lost, 31, day)) if row[3] == "structural"]
    assert found == [("02 07:01:30", "kettle", "on", "structural"), ("02 07:01:35", "kettle", "off", "structural")]
    assert 0.25 <= workspace.homes()[0].imputed.filter(method="structural", word="on")["certainty"].item() < 0.9


def test_sparse_contexts_are_as_alike_as_their_matrices():
    random = np.random.default_rng(0)
    matrix, chosen = (random.random((40, 30)) < 0.1).astype(np.float32), random.integers(0, 40, 9)
    window, sensor = (np.tile(each, 2) for each in np.nonzero(matrix))
    contexts = Contexts.of(40, window, sensor)
    listed = Contexts.listing(list(map(contexts.heard_in, chosen)))
    assert (contexts[chosen[::-1]].likeness(listed) == tanimoto(matrix[chosen[::-1]], matrix[chosen])).all()
    assert (contexts.vectors(np.array([3, 29])) == matrix[:, [3, 29]]).all()


def test_tanimoto_is_the_overlap_over_the_union():
    assert tanimoto(np.array([[1, 1, 0, 1]]), np.array([[1, 0, 1, 1], [0, 0, 1, 0]])).tolist() == [[2 / 4, 0]]


def test_the_strongest_beacon_is_held_until_a_stronger_is_heard():
    off, on = strongest(stream((1, 0, State.NONE, -80), (4, 1, State.NONE, -90), (7, 1, State.NONE, -60)))
    assert (on.time // spans.SECOND).tolist() == [3, 9]
    assert (off.time // spans.SECOND).tolist() == [9, 24]
    assert on.sensor.tolist() == off.sensor.tolist() == [0, 1]


def test_short_gaps_get_the_mean_of_the_last_ten_readings():
    (facts,) = means(stream(*((t, 0, State.NONE, t) for t in (*range(12), 20, 200))))
    assert (facts.time // spans.SECOND).tolist() == [14, 17]
    assert facts.value.tolist() == [6.5, 6.5]


@given(st.lists(st.tuples(st.integers(0, 2), st.booleans()), min_size=1, max_size=30))
def test_states_pair_each_on_with_the_off_that_follows(readings):
    expected, last = [], {}
    for index, (sensor, on) in enumerate(readings):
        before = last.get(sensor)
        if on:
            expected.append([sensor, index, MISSING])
        elif before and before[2] == MISSING:
            before[2] = index
        elif sensor in last:
            expected.append([sensor, MISSING, index])
        last[sensor] = expected[-1] if on else None
    states = States.of(stream(*((t, s, on, np.nan) for t, (s, on) in enumerate(readings))), 99 * spans.SECOND)
    assert np.column_stack(states[:3]).tolist() == sorted(expected, key=lambda row: row[0])


@pytest.mark.parametrize("seed", range(8))
def test_any_stream_stays_in_order_and_keeps_its_real_readings(workspace, write, seed):
    random, start = np.random.default_rng(seed), datetime(2024, 3, 1)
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


def test_the_network_is_learned_saved_explained_and_reported(tmp_path, monkeypatch, run):
    kb.demo(tmp_path / "demo", days=6)
    monkeypatch.chdir(tmp_path / "demo")
    assert "kb learn --method ann" in run("recognise", "--method", "ann").err
    found = run("evaluate", "--method", "ann", "--json").json
    assert found["accuracy"] > found["majority"]["accuracy"] + 0.3
    assert run("learn", "--method", "ann").code == 0
    assert run("recognise", "--json").json["models"][0]["name"] == "home"
    timeline = run("recognise", "--method", "ann", "--json").json
    night = max(
        timeline["instances"],
        key=lambda each: datetime.fromisoformat(each["end"]) - datetime.fromisoformat(each["start"]),
    )
    result = run("explain", night["start"], "--method", "ann", "--json").json["result"]
    assert (result["activity"], result["kind"], len(result["terms"])) == (night["activity"], "led by", 8)
    assert [run(*command).code for command in (["report", "--method", "ann"], ["validate"], ["compile"])] == [0, 0, 0]
    (tmp_path / "demo/rules/learned-1/network.npz").write_bytes(b"PK")
    assert "network.npz: is damaged" in run("recognise", "--method", "ann").err


FILES = {
    "activity": "DATE BEGIN;DATE END;ACTIVITY;HABITANT\n2017/11/10 12:00:00.0;2017/11/10 12:01:00.0;Act01;A \n",
    "sensors": "DATE;OBJECT;STATE;HABITANT\n2017/11/10 12:00:10.0;C01;Open;A\n2017/11/10 12:00:50.0;M01;Close;A\n",
    "proximity": "TIMESTAMP;ID;OBJECT;RSSI\n2017/11/10 12:00:11.873;47;BED;-85\n;;;\n",
    "floor": "TIMESTAMP;DEVICE;CAPACITANCE\n2017/11/10 12:00:12 ;01,0A;-2.00,9.00,-1.00,10.00,0.00,1.00,0.00,-2.00 \n",
    "acceleration": "TIMESTAMP;X;Y;Z\n2017/11/10 12:00:13.1;1;0;9\n2017/11/10 12:00:13.6;3;0;9\n;1;1;1\n",
    "slots": "a.csv;;\nTimestamp;Act01;Act02\n2017/11/10 12:00:00;TRUE;FALSE\n",
}


def test_a_simulated_ucami_session_is_read_and_classified(tmp_path):
    for kind, text in FILES.items():
        (tmp_path / "session").mkdir(exist_ok=True)
        (tmp_path / "session" / f"{kind}.csv").write_text(text)
    workspace = kb.Workspace.create(tmp_path / "lab", starter="ucami", zone="UTC")
    assert "answers by slot" in workspace.ingest(tmp_path / "session").skipped[0]
    (home,) = workspace.homes()
    assert {source: word or number for source, word, number in home.readings["source", "word", "number"].rows()} == {
        "C01": "open", "M01": "close", "BED beacon": -85, "floor 01,0A": 10,
        "acceleration x": 2, "acceleration y": 0, "acceleration z": 9, "acceleration shake": 1,
    }  # fmt: skip
    assert home.refused["line"].to_list() == [4]
    assert workspace.recognise().instances["activity"].to_list() == ["Act01"]
    assert len(workspace.compile()[0]["activities"]) == 25


def test_the_cups_unlabelled_days_are_recognised(tmp_path, data):
    workspace = kb.Workspace.create(tmp_path, starter="ucami", zone="Europe/Madrid")
    files = [file for file in (data / "ucami/Data").rglob("*.csv") if "acceleration" not in file.name]
    assert sum(each.labels for each in workspace.ingest(*files).files) == 169
    assert workspace.impute()[0].imputed["strongest"] > 1000
    workspace.learn(method="ann")
    morning = (
        workspace.recognise(method="ann", start="2017-11-09", end="2017-11-09T13:00").instances["activity"].to_list()
    )
    assert [name for name in dict.fromkeys(morning) if name in ("Act24", "Act02", "Act05", "Act22")] == [
        "Act24",
        "Act02",
        "Act05",
        "Act22",
    ]

import json
import os
import queue
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from helpers.homes import NIGHT, model, tell
from helpers.sources import Mosquitto, Running, brokered, lines

from kb.data.storage.store import Store
from kb.exports.tables import json_rows
from kb.live import past
from kb.live import watcher as watching
from kb.live.events import events_of
from kb.live.watcher import Watcher
from perception.live.readings import Reading

START = 1_709_251_200_000_000
SENSORS = "bed", "toilet", "fridge", "front door", "hall motion", "shower"
RULES = """(define-fuzzy-logic zadeh)
(define-event Raid (and (fires (some attachedTo Fridge)) (before 90 (fires (some attachedTo Toilet)))))
(define-feature Busy (fires *top*) (within 3600) (decay 2) (full 5))
(define-concept Idle (0.3 *top*))
(define-concept Snack (some performsSubActivity Raid))
(define-concept Housework (0.6 Busy))
(define-concept Sleeping (0.8 (some hasActiveSensor (some attachedTo Bed))))
(define-concept Toileting (some lastActivation (some hasNextEvent (some producedBySensor (some attachedTo Toilet)))))
(define-concept Leaving (0.7 (some nextChange (some producedBySensor (some attachedTo FrontDoor)))))
"""
DECODER = """[decoder]\nlag = 3\n[decoder.activities.Sleeping]\ngap_seconds = 300\ninside = ["Snack"]
[decoder.activities.Housework]\ngap_seconds = 600\ninside = ["Sleeping"]\n"""


def watcher(workspace, name=None, repeats=True):
    return Watcher(Store(workspace.root), "home", "rules", name, 60, "test", repeats)


def told(results):
    """The instances that stand, after all finals and revisions."""
    standing = []
    for result in results:
        if result["status"] == "final":
            standing.append({key: result[key] for key in ("start", "end", "activity", "degree", "confidence")})
        elif result["status"] == "revision":
            standing = [row for row in standing if row not in result["withdrawn"]] + result["added"]
    return sorted(standing, key=lambda row: (row["start"], row["end"]))


def assert_as_in_batch(results, workspace, name=None):
    expected, standing = (
        sorted(json_rows(workspace.recognise(model=name).instances), key=lambda row: (row["start"], row["end"])),
        told(results),
    )
    assert standing == [pytest.approx(row, abs=2e-4) for row in expected]
    assert standing


@pytest.mark.parametrize("seed", range(12))
def test_finals_and_revisions_add_up_to_the_batch_timeline(workspace, seed, monkeypatch):
    monkeypatch.setattr(past, "SLICE", 60)
    random, doubtful, late = np.random.default_rng(seed), seed % 3 > 0, seed % 4 == 3
    trust = f"[trust]\npoints = [[0.3, 0], [0.8, 1]]\ncontext = {random.normal(0, 0.5, 109).round(2).tolist()}\n" * (
        seed % 3 == 2
    )
    name = model(workspace, RULES, DECODER + trust) if seed % 2 else None
    gaps = random.choice([0, 7, 45, 400, 5000, 50_000, 300_000], 400, p=[0.05, 0.4, 0.3, 0.2, 0.04, 0.008, 0.002])
    readings = [
        Reading(
            n,
            START + int(t) * 10**6,
            str(random.choice(SENSORS)),
            str(random.choice(["on", "off", "unavailable"], p=[0.45, 0.53, 0.02])),
            None,
            float(random.choice([1, 0.9, 0.5])) if doubtful and 0 < n < 399 else 1.0,
        )
        for n, t in enumerate(np.cumsum(gaps))
    ]
    arrival = (
        np.array([reading.time for reading in readings])
        + random.choice([0, 50, 9000 * late], 400, p=[0.8, 0.19, 0.01]) * 10**6
    )
    readings, watching_home, results = (
        [readings[n] for n in np.argsort(arrival, kind="stable")],
        watcher(workspace, name),
        [],
    )
    for group in np.array_split(np.arange(400), 100):
        results += watching_home.take([readings[n] for n in group])
    assert "final" in {result["status"] for result in results}
    assert_as_in_batch([*results, *watching_home.finish()], workspace, name)
    assert workspace.homes()[0].readings.height == 400


@pytest.mark.parametrize("seed", [0, 1, 2, 3, 5, 24])
def test_stored_readings_in_slices_give_the_batch_timeline(workspace, write, seed, monkeypatch):
    """With overlapping files, intervals, outages, excluded time, silences and the end of a month."""
    random, name = np.random.default_rng(seed), model(workspace, RULES, DECODER) if seed % 2 else None
    monkeypatch.setattr(past, "SLICE", int(random.choice([3, 20])))
    gaps = random.choice([0, 7, 45, 400, 5000, 300_000], 300, p=[0.05, 0.4, 0.3, 0.2, 0.045, 0.005])
    times = np.datetime64("2024-02-29T12:00:00") + np.cumsum(gaps)
    rows = [
        f"{time},{random.choice(SENSORS)},{random.choice(['on', 'off', 'unavailable'], p=[0.45, 0.45, 0.1])}\n"
        for time in times
    ]
    intervals = [f"{time},{time + random.integers(1, 900)},{random.choice(SENSORS)}\n" for time in times[::15]]
    workspace.ingest(
        write("".join(["time,sensor,value\n", *rows[:200]]), "a.csv"),
        write("".join(["time,sensor,value\n", *rows[150:]]), "b.csv"),
        write("".join(["start,end,sensor\n", *intervals]), "c.csv"),
        home="home",
    )
    with (workspace.root / "kb.toml").open("a") as settings:
        for start in random.choice(times, 4) + random.integers(-2, 3, 4):
            settings.write(f'[[exclude]]\nstart = "{start}"\nend = "{start + random.choice([20, 3000])}"\n')
    (workspace.root / "data/home.spoken.json").write_text('{"": 0}')
    watching_home = watcher(workspace, name)
    assert_as_in_batch([*watching_home.begin(), *watching_home.finish()], workspace, name)


def test_single_readings_mean_what_columns_of_them_do(workspace, write):
    tell(workspace, "h:plug values:activeAbove 5 . h:bed uncertainty:reliability 0.5e0 .")
    values = "on", "OFF", "0", "1", "7.5", "odd", "unavailable"
    log = "".join(
        f"2024-03-01 00:00:0{n},{name},{value}\n"
        for n, value in enumerate(values)
        for name in ("plug", "meter", "bed", "sun.sun")
        if (name, value) != ("bed", "7.5")
    )
    workspace.ingest(write(f"time,sensor,value\n{log}"))
    (home,) = workspace.homes()
    for column in ("time", "sensor", "state", "certainty", "value"):
        np.testing.assert_array_equal(
            getattr(events_of(lines(log), home.vocabulary, "home"), column), getattr(home.stream, column)
        )


def test_a_result_is_provisional_at_once_and_a_late_reading_revises_it(workspace):
    watching_home, readings = (
        watcher(workspace),
        lines(NIGHT + "2024-03-02 20:00:00,hall motion,on\n2024-03-02 23:00:00,bed,on\n"),
    )
    assert [(result["status"], result["activity"]) for result in watching_home.take(readings[:1])] == [
        ("provisional", "Sleeping")
    ]
    results = [
        result for reading in readings[1:] if reading.source != "shower" for result in watching_home.take([reading])
    ]
    (revision,) = [
        result
        for result in watching_home.take([reading for reading in readings if reading.source == "shower"])
        if result["status"] == "revision"
    ]
    assert "Showering" in [instance["activity"] for instance in revision["added"]]
    assert_as_in_batch([*results, revision, *watching_home.finish()], workspace)


def test_a_restart_says_no_final_twice_and_stores_no_reading_twice(workspace):
    readings = lines(NIGHT + "2024-03-02 20:00:00,hall motion,on\n" * 2 + "2024-03-03 09:00:00,bed,off\n")
    results = list(watcher(workspace).take(readings[:-2]))
    again = watcher(workspace)
    results += [*again.begin(), *again.take(readings), *again.finish()]
    assert_as_in_batch(results, workspace)
    assert workspace.homes()[0].readings.height == len(readings)


def test_edited_rules_are_reloaded_and_broken_ones_are_not(workspace, monkeypatch):
    monkeypatch.setattr(watching, "LOOK", 0)
    rules = "(define-concept {} (some hasActiveSensor *top*))"
    watching_home, readings = watcher(workspace, model(workspace, rules.format("Sleeping"))), lines(NIGHT)
    assert list(watching_home.take(readings[:1]))[-1]["activity"] == "Sleeping"
    model(workspace, rules.format("Working"))
    assert [result.get("activity") or result["status"] for result in watching_home.take([])] == ["reloaded", "Working"]
    model(workspace, "\n(define-concept")
    error, *_, last = watching_home.take(readings[2:3])
    assert ("rules.fdl:2" in error["reason"], last["activity"]) == (True, "Working")


def test_silence_moves_the_result_on_and_ends_in_no_data(workspace, monkeypatch):
    now = time.time_ns()
    watching_home = watcher(workspace, model(workspace, "(define-concept Snack (some withinAMinute Activated))"))
    assert list(watching_home.take([Reading(1, None, "fridge", "on", None)]))[-1]["activity"] == "Snack"
    said = []
    for hours in (1, 2, 80):
        monkeypatch.setattr(time, "time_ns", lambda hours=hours: now + hours * 3600 * 10**9)
        said.append([(result["status"], result["activity"]) for result in watching_home.take([])])
    assert said == [[("provisional", "Idle")], [], [("final", "Snack"), ("provisional", None)]]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ('{"timestamp": 1709251200.5, "entity_id": "bed", "state": true}', (START + 500_000, "bed", "true", None, 1)),
        ('{"time": 1709251200000, "sensor": "t", "value": 21.5, "certainty": 0.5}', (START, "t", None, 21.5, 0.5)),
        ("1 March 2024 00:00, bed ,ON", (START, "bed", "on", None, 1)),
        ('{"sensor": "bed", "value": null}', "no value is given"),
        ("[" * 5000, "no JSON object"),
        ("2024-03-01,bed,on", "no date and time"),
        ("2024-03-01 00:00,bed,on,2", "from 0 to 1"),
    ],
)
def test_messages(line, expected):
    if isinstance(expected, str):
        (refused,) = lines(line)
        assert expected in refused.reason
    else:
        assert lines(line)[0][1:6] == expected


def test_standard_input_and_replay_give_the_batch_timeline(workspace, write, run):
    replayed = [json.loads(line) for line in run("watch", write(NIGHT), "--replay").out.splitlines()]
    assert not workspace.homes()
    piped = subprocess.run(
        [sys.executable, "-m", "kb", "watch", "-"], input=NIGHT + "nonsense", capture_output=True, text=True, check=True
    )
    results = [json.loads(line) for line in piped.stdout.splitlines()]
    assert [result["origin"] for result in results if result["status"] == "refused"] == ["stdin:13"]
    assert_as_in_batch(results, workspace)
    assert_as_in_batch(replayed, workspace)


def test_a_growing_file_is_followed_through_half_lines_and_rotation(workspace, write, run):
    path = write("Sensor;Time;State\nbed;2024-03-01 22:00;on\nbed;2024-03-02 0")
    with Running(path) as watch:
        watch.until(activity="Sleeping")
        assert "another kb watch" in run("watch", path).err
        with path.open("a") as stream:
            stream.write("7:00;off\n")
        watch.until(time="2024-03-02T07:00:00+00:00")
        write("time,sensor,value\n2024-03-02 08:00,shower,on\n", "new.csv").replace(path)
        watch.until(activity="Showering")
    assert workspace.homes()[0].readings.height == 3


@brokered
def test_no_reading_is_lost_or_doubled_by_kills_and_a_restart_of_the_broker(workspace, tmp_path):
    def batch(k):
        first = datetime(2024, 3, 1, tzinfo=UTC) + timedelta(hours=k)
        timed = [
            (
                "home/readings",
                json.dumps({"time": str(first + timedelta(seconds=n)), "sensor": "meter", "value": 1000 * k + n + 2}),
            )
            for n in range(300)
        ]
        return timed + timed[:5]

    broker = Mosquitto(tmp_path)
    address = f"mqtt://127.0.0.1:{broker.port}/home/#"
    with broker:
        broker.publish(("home/bad", "{"), retain=True)
        for k in range(3):
            with Running(address) as watch:
                watch.until(status="refused")
                broker.publish(*batch(k))
                time.sleep(0.02 * k)
        broker.publish(*batch(3))
    with broker, Running(address) as watch:
        watch.until(status="refused")
        broker.__exit__()
        broker.__enter__().publish(*batch(4), ("home/sensor/count/state", "1"))
        broker.publish(("home/end", "{"))
        watch.until(origin="home/end")
        broker.publish(("home/really", "{"))
        watch.until(origin="home/really")
    assert sorted(workspace.homes()[0].readings.filter(source="meter")["number"]) == [
        1000 * k + n + 2 for k in range(5) for n in range(300)
    ]


@brokered
def test_every_final_is_published_before_the_end(workspace, write, tmp_path):
    from paho.mqtt.client import Client
    from paho.mqtt.enums import CallbackAPIVersion

    log = "".join(f"{START // 10**6 + 1800 * n},shower,{('on', 'off')[n % 2]}\n" for n in range(400))
    heard, client = queue.Queue(), Client(CallbackAPIVersion.VERSION2)
    client.on_subscribe, client.on_message = (lambda *_: heard.put(None)), lambda *given: heard.put(given[2].payload)
    with Mosquitto(tmp_path) as broker:
        client.connect("127.0.0.1", broker.port), client.subscribe("activity-kb/home/final", 1), client.loop_start()
        heard.get(timeout=30)
        address = f"mqtt://127.0.0.1:{broker.port}"
        results = workspace.watch(write(f"time,sensor,value\n{log}"), replay=True, publish=address)
        finals = [result for result in results if result["status"] == "final"]
        assert [json.loads(heard.get(timeout=30)) for _ in range(200)] == finals
        client.disconnect(), client.loop_stop()


def test_a_restart_says_the_present_activity_without_a_new_reading(workspace):
    list(watcher(workspace).take([Reading(1, None, "bed", "on", None)]))
    again = watcher(workspace)
    assert [result["activity"] for result in (*again.begin(), *again.take([]))] == ["Sleeping"]


@brokered
def test_statestream_over_tls_with_a_login_and_discovery(workspace, tmp_path, run):
    from paho.mqtt.subscribe import simple

    key, certificate, passwords = tmp_path / "key", tmp_path / "certificate", tmp_path / "passwords"
    subprocess.run(
        [
            *["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=localhost", "-keyout"],
            key,
            "-out",
            certificate,
        ],
        check=True,
        capture_output=True,
    )
    subprocess.run(["mosquitto_passwd", "-c", "-b", passwords, "user", "secret"], check=True)
    login = {"auth": {"username": "user", "password": "secret"}, "tls": {"ca_certs": str(certificate)}}
    with Mosquitto(tmp_path, f"password_file {passwords}\ncertfile {certificate}\nkeyfile {key}") as broker:
        server, bed = f"mqtts://localhost:{broker.port}", "ha/binary_sensor/bed/state"
        assert "cannot reach" in run("watch", f"{server}/ha/#").err
        refused = run("watch", f"mqtts://user:wrong@localhost:{broker.port}/ha/#", "--ca-file", certificate).err
        assert ("KB_MQTT_USER" in refused, "wrong" in refused) == (True, False)
        broker.publish((bed, "on"), ("ha/binary_sensor/bed/friendly_name", '"Bed"'), retain=True, **login)
        environment = os.environ | {"KB_MQTT_USER": "user", "KB_MQTT_PASSWORD": "secret"}
        with Running(f"{server}/#", "--ca-file", certificate, "--publish", server, env=environment) as watch:
            watch.until(activity="Sleeping")
            config = json.loads(
                simple("homeassistant/sensor/+/config", hostname="localhost", port=broker.port, **login).payload
            )
            assert (
                json.loads(simple(config["state_topic"], hostname="localhost", port=broker.port, **login).payload)[
                    "activity"
                ]
                == "Sleeping"
            )
            broker.publish((bed, '"on"'), (bed, "off"), **login)
            watch.until(activity="Idle")
            broker.publish(("ha/end", "{"), **login)
            watch.until(origin="ha/end")
    assert workspace.homes()[0].readings["source", "word"].rows() == [
        ("binary_sensor.bed", "on"),
        ("binary_sensor.bed", "off"),
    ]

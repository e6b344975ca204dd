"""What a real mosquitto queues, drops and retains while nothing watches."""

import json
import shutil
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from itertools import count

import pytest
from helpers.sources import Mosquitto, brokered

import kb
from perception.live import listener

pytestmark = brokered
BEGAN = datetime.now(UTC).replace(microsecond=0) - timedelta(minutes=50)
NUMBERS = count()


def at(minutes):
    return BEGAN + timedelta(minutes=minutes)


def reading(minutes, sensor, value, topic="home/readings"):
    return topic, json.dumps({"time": at(minutes).isoformat(), "sensor": sensor, "value": value})


def state(name, value, minutes=None):
    """The messages of one change, as Home Assistant's statestream sends them."""
    base = f"home/binary_sensor/{name}"
    stamps = [] if minutes is None else ["last_updated", "last_changed"]
    return [(f"{base}/state", value), *((f"{base}/{stamp}", at(minutes).isoformat()) for stamp in stamps)]


@contextmanager
def watching(workspace, broker, topic="home/#"):
    """Gives a function that publishes, and returns the results until all that was published has been taken."""
    sentinel, first = topic.replace("#", "end"), f"{{{next(NUMBERS)}"
    broker.publish((sentinel, first), retain=True, qos=0)  # Not queued, so it comes once the backlog is over.
    with closing(workspace.watch(f"mqtt://127.0.0.1:{broker.port}/{topic}")) as results:

        def until(text):
            said = []
            while (result := next(results)).get("text") != text:
                said.append(result)
            return said

        def settle(*messages, **options):
            said = []
            if messages:
                broker.publish(*messages, **options)
            for _ in range(2):  # The second comes once the group of the first is stored and acknowledged.
                broker.publish((sentinel, text := f"{{{next(NUMBERS)}"))
                said += until(text)
            return [result for result in said if result.get("origin") != sentinel]

        yield settle, [result for result in until(first) if result.get("origin") != sentinel] + settle()


def session(workspace, broker, *messages, topic="home/#", **options):
    """The results of one watch, during which the messages are published."""
    with watching(workspace, broker, topic) as (settle, said):
        return said + settle(*messages, **options)


def gaps(results):
    return [result["reason"] for result in results if result["status"] == "gap"]


def stored(workspace):
    return workspace.homes()[0].readings.sort("time", maintain_order=True)["time", "source", "word"].rows()


def recordings(workspace):
    """The minutes of each one's first and last reading."""
    began = BEGAN.timestamp() * 1e6
    return [tuple(round((time - began) / 6e7) for time in (r.start, r.end)) for r in workspace.homes()[0].recordings]


def test_a_backlog_keeps_the_times_of_last_changed(workspace, tmp_path):
    with Mosquitto(tmp_path) as broker:
        assert not gaps(session(workspace, broker, *state("bed", "on", 0), retain=True))
        off, on = state("bed", "off", 10), state("bed", "on", 11)
        interleaved = [message for trio in zip(off, on, state("door", "on", 12), strict=True) for message in trio]
        broker.publish(*interleaved, *state("bed", "on", 11), *state("bed", "off", 20), retain=True)
        assert not gaps(session(workspace, broker))
    changes = [(0, "bed", "on"), (10, "bed", "off"), (11, "bed", "on"), (12, "door", "on"), (20, "bed", "off")]
    assert stored(workspace) == [(at(minutes), f"binary_sensor.{name}", word) for minutes, name, word in changes]
    assert recordings(workspace) == [(0, 20)]


def test_a_backlog_without_times_is_no_data_and_leaves_the_last_states(workspace, tmp_path):
    with Mosquitto(tmp_path) as broker:
        session(workspace, broker, reading(0, "binary_sensor.bed", "on"))
        broker.publish(*state("bed", "off"), *state("door", "on"), *state("door", "off"), *state("bed", "on"))
        (reason,) = gaps(session(workspace, broker))
    assert "publish_timestamps" in reason
    assert [row[1:] for row in stored(workspace)[1:]] == [("binary_sensor.bed", "on"), ("binary_sensor.door", "off")]
    first, second = recordings(workspace)
    assert first == (0, 0)
    assert second[0] >= 50


@pytest.mark.parametrize(("sent", "dropped"), [(10, False), (40, True)])
def test_a_full_queue_is_no_data_until_the_next_reading(workspace, tmp_path, sent, dropped):
    with Mosquitto(tmp_path, queued=20) as broker:
        session(workspace, broker, reading(0, "bed", "on"))
        broker.publish(*(reading(1 + n / 60, "meter", n + 2) for n in range(sent)))
        said = gaps(session(workspace, broker))
        assert not gaps(session(workspace, broker, reading(30, "bed", "off"), reading(40, "bed", "on")))
    assert ["max_queued_messages" in reason for reason in said] == [True] * dropped
    assert recordings(workspace) == ([(0, 1), (30, 40)] if dropped else [(0, 40)])


def test_retained_states_hold_again_after_a_full_queue(workspace, tmp_path):
    with Mosquitto(tmp_path, queued=9) as broker:
        session(workspace, broker, *state("bed", "on", 0), retain=True)
        broker.publish(*(m for n in range(1, 21) for m in state("door", ("on", "off")[n % 2], n)), retain=True)
        results = session(workspace, broker, *state("bed", "off", 30), retain=True)
    assert any("dropped" in reason for reason in gaps(results))
    assert (at(20), "binary_sensor.bed", "on") in stored(workspace)
    assert recordings(workspace)[1:] == [(20, 30)]


def test_old_retained_states_make_no_recording(workspace, tmp_path):
    with Mosquitto(tmp_path) as broker:
        broker.publish(*state("door", "off", -600), *state("bed", "on", -300), *state("tap", "off", 5), retain=True)
        assert not gaps(session(workspace, broker, *state("bed", "off", 30), retain=True))
    assert [row[0] for row in stored(workspace)] == [at(-600), at(-300), at(5), at(5), at(30)]
    assert recordings(workspace) == [(5, 30)]


@pytest.mark.parametrize(("cause", "reason"), [("restart", "persist"), ("qos", "QoS 1"), ("access", "allowed")])
def test_time_in_which_the_broker_may_have_kept_nothing_is_no_data(workspace, tmp_path, cause, reason):
    (tmp_path / "acl").write_text("topic readwrite home/#\n")
    settings = f"allow_anonymous true\nacl_file {tmp_path}/acl" if cause == "access" else "allow_anonymous true"
    with Mosquitto(tmp_path, settings, persistent=False) as broker:
        session(workspace, broker, reading(0, "bed", "on"), reading(5, "door", "on"), qos=int(cause != "qos"))
        if cause == "restart":
            broker.__exit__()
            broker.__enter__()
        (said,) = gaps(session(workspace, broker, reading(30, "bed", "off")))
    assert reason in said
    assert recordings(workspace) == [(0, 5), (30, 30)]


def test_an_ingested_log_does_not_bridge_the_time_before_the_first_watch(workspace, write, tmp_path):
    workspace.ingest(write(f"time,sensor,value\n{at(0)},bed,on\n{at(5)},door,on\n"))
    with Mosquitto(tmp_path) as broker:
        session(workspace, broker, reading(30, "bed", "off"))
    assert recordings(workspace) == [(0, 5), (30, 30)]


def test_messages_that_waited_while_the_machine_slept_are_not_stamped_with_its_waking(workspace, tmp_path, monkeypatch):
    with Mosquitto(tmp_path) as broker, watching(workspace, broker) as (settle, _):
        settle(reading(0, "bed", "on"))
        clock, slept = listener.now, []
        original = listener.Broker._on_message

        def asleep(self, message):
            if message.topic.endswith("/state") and not slept:
                slept.append(2 * listener.STALL)
            original(self, message)

        monkeypatch.setattr(listener.Broker, "_on_message", asleep)
        monkeypatch.setattr(listener, "now", lambda: clock() + sum(slept))
        assert ["without a time" in reason for reason in gaps(settle(*state("door", "on")))] == [True]
    assert len(recordings(workspace)) == 2


def test_discovery_births_and_attributes_are_passed_over(workspace, tmp_path):
    noise = [
        ("home/status", "online"),
        ("home/binary_sensor/bed/config", '{"name": "Bed", "device": "x", "state": "y"}'),
        ("home/sensor/node/lamp/config", ""),
        ("home/bridge/state", '{"state": "offline"}'),
        ("home/binary_sensor/bed/device_class", '"occupancy"'),
        ("home/binary_sensor/bed/forecast", '{"rain": 1}'),
    ]
    with Mosquitto(tmp_path) as broker:
        results = session(workspace, broker, *state("bed", "on", 0), *noise)
    assert {result["status"] for result in results} == {"provisional"}
    assert len(stored(workspace)) == 1


def test_equal_keys_of_two_topics_are_two_sensors(workspace, tmp_path):
    def measured(room, minutes, heat):
        return f"home/{room}", json.dumps({"Time": at(minutes).isoformat(), "heat": heat})

    with Mosquitto(tmp_path) as broker:
        session(workspace, broker, measured("hall", 0, 20))
        session(workspace, broker, measured("bath", 1, 20), measured("hall", 2, 20), measured("hall", 3, 21))
    assert stored(workspace) == [(at(0), "heat", None), (at(1), "home/bath_heat", None), (at(3), "heat", None)]


def test_states_hold_again_when_the_broker_is_back_even_after_a_restart(workspace, tmp_path):
    broker = Mosquitto(tmp_path)
    with broker:
        session(workspace, broker, *state("bed", "on", 0), retain=True)
        with closing(workspace.watch(f"mqtt://127.0.0.1:{broker.port}/home/#")) as results:
            next(result for result in results if result["status"] == "refused")
            broker.__exit__()
            assert "until the broker is back" in next(result for result in results if "start" in result)["reason"]
    with broker:
        session(workspace, broker)
    assert [row[1:] for row in stored(workspace)] == [("binary_sensor.bed", "on")] * 2
    assert len(recordings(workspace)) == 2


def test_a_narrower_topic_ends_the_old_subscription_and_its_queue(workspace, tmp_path):
    def both(minutes):
        return reading(minutes, "bed", "on", "home/a/x"), reading(minutes, "neighbour", "on", "home/b/x")

    with Mosquitto(tmp_path, queued=20) as broker:
        session(workspace, broker, reading(0, "bed", "on"))
        broker.publish(*both(1))
        assert not gaps(session(workspace, broker, *both(2), topic="home/a/#"))
        broker.publish(*[both(3)[1]] * 50)  # These would fill the queue.
        assert not gaps(session(workspace, broker, topic="home/a/#"))
        assert ["topic has changed" in reason for reason in gaps(session(workspace, broker))] == [True]
    assert stored(workspace) == [(at(minutes), "bed", "on") for minutes in range(3)]


def test_a_moved_workspace_keeps_its_session_and_a_copy_gets_another(workspace, tmp_path):
    with Mosquitto(tmp_path) as broker:
        session(workspace, broker, reading(0, "bed", "on"))
        broker.publish(reading(1, "bed", "off"))
        copy = kb.Workspace(shutil.copytree(workspace.root, tmp_path / "copy"))
        assert len(gaps(session(copy, broker))) == 1
        moved = kb.Workspace(workspace.root.rename(tmp_path / "moved"))
        assert not gaps(session(moved, broker))
    assert (len(stored(copy)), len(stored(moved))) == (1, 2)

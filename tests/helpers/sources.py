"""Live sources for tests: lines of text, kb watch as a process, and a real broker."""

import json
import os
import queue
import signal
import socket
import subprocess
import sys
import threading
from shutil import which

import pytest

from perception.live.lines import Chunk, Splitter, now
from perception.live.repeated_hour import RepeatedHour
from perception.live.rows import Rows
from perception.live.sensor_names import SensorNames
from perception.live.tables import LiveTables
from perception.logs.log import Options


def lines(text, options=None, home="home", size=None):
    """The readings and refusals of a text that arrives so many bytes at a time."""
    splitter = Splitter(
        Rows(
            LiveTables(options or Options(), home, SensorNames({}, lambda: None, lambda _: False)),
            RepeatedHour(None, lambda *_: ()),
        ),
        "test",
    )
    content = f"{text}\n".encode()
    size = size or len(content)
    chunks = [Chunk(content[start : start + size], now()) for start in range(0, len(content), size)]
    return [item for chunk in chunks for item in splitter.group([chunk])]


class Running:
    """kb watch in a process of its own."""

    def __init__(self, *arguments, **options):
        self.process = subprocess.Popen(
            [sys.executable, "-m", "kb", "watch", *map(str, arguments)], stdout=subprocess.PIPE, text=True, **options
        )
        self.results = queue.Queue()
        threading.Thread(
            target=lambda: [self.results.put(json.loads(line)) for line in self.process.stdout], daemon=True
        ).start()

    def until(self, **wanted):
        while not wanted.items() <= (result := self.results.get(timeout=60)).items():
            pass
        return result

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.send_signal(signal.SIGKILL)
        self.process.wait()


class Mosquitto:
    def __init__(self, folder, settings="allow_anonymous true", queued=0, persistent=True):
        with socket.socket() as free:
            free.bind(("127.0.0.1", 0))
            self.port = free.getsockname()[1]
        self.file, user = folder / "mosquitto.conf", "user root\n" * (os.geteuid() == 0)
        self.file.write_text(
            f"{user}listener {self.port} 127.0.0.1\npersistence {str(persistent).lower()}\npersistence_location {folder}/\nmax_queued_messages {queued}\n{settings}\n"
        )

    def __enter__(self):
        self.process = subprocess.Popen([MOSQUITTO, "-c", self.file], stderr=subprocess.DEVNULL)
        while self.process.poll() is None:
            with socket.socket() as probe:
                if not probe.connect_ex(("127.0.0.1", self.port)):
                    return self
        raise AssertionError("mosquitto did not start")

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait()

    def publish(self, *messages, retain=False, qos=1, **options):
        from paho.mqtt.publish import multiple

        multiple([(topic, payload, qos, retain) for topic, payload in messages], "localhost", self.port, **options)


MOSQUITTO = which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
brokered = pytest.mark.skipif(not MOSQUITTO, reason="install mosquitto to run this")

"""A thread that stays connected to a broker, so that each message has its time of arrival however busy the watcher is.

A broker does not say what it has dropped. So a mark is sent to the end of the session's queue before the session is
resumed: if the mark comes, the queue was not full. A second mark follows the retained messages.
"""

import time
from collections import deque
from collections.abc import Iterable
from contextlib import closing
from queue import Queue
from threading import Event, Thread
from typing import NamedTuple
from uuid import uuid4

from perception.errors import InputError
from perception.live.broker import WINDOW, Address, Broker, Unreachable
from perception.live.lines import PATIENCE, now
from perception.live.readings import Gap
from perception.live.row import Message
from perception.live.topics import Delivery

STALL = 10_000_000  # Microseconds. After a longer pause, as when the machine slept, arrival says nothing of the time.
POLL = 0.02  # Seconds, and so the longest that an acknowledgement waits.


class Connected(NamedTuple):
    time: int
    resumed: bool
    was_unreachable: bool
    queue_mark: str | None  # None if the broker takes no marks.
    last_mark: str
    surely_queued: int  # The number of the last message that came before the broker's answers.


class Listener:
    """`events` has a `Connected` before the messages of each connection, and an error if there can be none."""

    def __init__(self, address: Address, name: str, mark_topic: str, former_topics: list[str]) -> None:
        self.events = Queue[Connected | Delivery | Gap | Exception](2 * WINDOW)
        self.caught_up = Event()
        self._address = address
        self._name = name
        self._mark_topic = mark_topic
        self._former_topics = former_topics
        self._number = 0
        self._connection = 0
        self._taken = deque[Delivery]()
        self._stopped = Event()
        self._thread = Thread(target=self._run, daemon=True)
        self._thread.start()

    def acknowledge(self, deliveries: Iterable[Delivery]) -> None:
        self._taken.extend(deliveries)

    def close(self) -> None:
        """Sends the last acknowledgements, and disconnects."""
        self._stopped.set()
        self._thread.join(1)

    def _run(self) -> None:
        was_unreachable = False
        while not self._stopped.is_set():
            try:
                with closing(self._connect(was_unreachable)) as broker:
                    was_unreachable = False
                    self._listen(broker)
            except Exception as error:
                if not isinstance(error, Unreachable) or not self._connection:
                    self.events.put(error)
                    return
                if not was_unreachable:
                    self.events.put(Gap(f"readings may be lost until the broker is back: {error}"))
                was_unreachable = True
                time.sleep(PATIENCE)

    def _connect(self, was_unreachable: bool) -> Broker:
        queue_mark = uuid4().hex
        last_mark = uuid4().hex
        with closing(Broker(self._address, f"{self._name}-mark", lasting=False)) as courier:
            takes_marks = courier.deliver(self._mark_topic, queue_mark)
        began = now()
        broker = Broker(self._address, self._name)
        if self._former_topics:
            broker.client.unsubscribe(self._former_topics)
        takes_marks = takes_marks and not broker.subscribe(self._mark_topic).is_failure
        if (answer := broker.subscribe(self._address.topic)).is_failure:
            topic = self._address.topic
            raise InputError(f"{broker.origin} answers '{answer}' to the topic {topic}. Check its access list.")
        surely_queued = self._number + len(broker.inbox)
        if takes_marks:
            broker.publish(self._mark_topic, last_mark)
        self._connection += 1
        self.caught_up.clear()
        mark = queue_mark if takes_marks else None
        self.events.put(Connected(began, broker.resumed, was_unreachable, mark, last_mark, surely_queued))
        return broker

    def _listen(self, broker: Broker) -> None:
        """Until the connection ends, or messages have had to wait at the broker. The next treats those as a backlog."""
        unacknowledged = 0
        polled = now()
        while True:
            stopping = self._stopped.is_set()
            while self._taken:
                delivery = self._taken.popleft()
                if delivery.connection == self._connection and delivery.qos:
                    broker.client.ack(delivery.packet, delivery.qos)
                    unacknowledged -= 1
            failed = broker.client.loop(POLL)
            if stopping or now() - polled > STALL:
                return
            polled = now()
            for received in broker.inbox:
                text = received.payload.decode(errors="replace").strip()
                self._number += 1
                message = Message(self._number, received.topic, text, polled, received.dup or received.retain)
                self.events.put(Delivery(message, received.retain, received.mid, received.qos, self._connection))
                unacknowledged += received.qos > 0
            broker.inbox.clear()
            if failed or (unacknowledged >= WINDOW and self.caught_up.is_set()):
                return

"""Groups of readings from a broker. A message is acknowledged only once whoever took its group asks for the next."""

import re
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import lru_cache
from queue import Empty

from perception.errors import InputError
from perception.extras import extra
from perception.live.backlog import Backlog
from perception.live.broker import Address
from perception.live.lines import PATIENCE, now
from perception.live.listener import Connected, Listener
from perception.live.readings import Group, Reading
from perception.live.row import Row
from perception.live.rows import Rows
from perception.live.topics import Delivery, Statestream

with extra("mqtt", "MQTT"):
    from paho.mqtt.client import topic_matches_sub

MAX_UNQUEUED = 100
GROUP = 5000  # Messages.
HELD_POLL = 0.01  # Seconds between looks at a state that waits for its time.
# Without its last mark, a backlog ends after QUIET microseconds of silence, or at the latest after LONGEST_BACKLOG.
QUIET = 3_000_000
LONGEST_BACKLOG = 120_000_000
SHARED = re.compile(r"^\$share/[^/]+/")

TIMES = "Send each reading's time; in Home Assistant's mqtt_statestream, set publish_timestamps: true."
NO_SESSION = "the broker kept no queue for this workspace, so readings are lost. Have it persist its sessions."
INTERRUPTED = "the last watch ended while it took the broker's queue, so readings may be lost."
NOT_QUEUED = "a broker does not queue messages of QoS 0, so those of {} may be lost. Publish them with QoS 1."
OVERFLOWED = "the broker's queue was full, and it dropped later messages. In mosquitto, raise max_queued_messages."
UNCHECKED = "the broker may have dropped messages from its queue. To check, kb must be allowed to read and write {}."
SHARED_SESSION = (
    "a copy of this workspace has taken its session at the broker. "
    "Stop that copy, and delete its data/HOME.session.json so that it gets its own."
)
WIDENED = "the topic has changed, so its earlier readings are not in the broker's queue."


@dataclass
class Session:
    """What must be remembered of a broker's session between watches."""

    name: str
    topics: list[str] = field(default_factory=list)  # All that it may be subscribed to. The last is the latest.
    marked: bool = False  # It is subscribed to its marks.
    behind: bool = False  # Its queue was not taken to the end.
    unqueued: list[str] = field(default_factory=list)  # Topics whose last reading came with QoS 0.


@dataclass
class CatchUp:
    """A connection's first messages: the queue, then the retained messages, among which new ones may come."""

    connected: Connected
    backlog: Backlog
    in_queue: bool
    interrupted: bool  # The one before did not end.
    queue_was_whole: bool = False
    marked: bool = False
    retained: dict[str, Delivery] = field(default_factory=dict)
    new: list[Delivery] = field(default_factory=list)

    def may_be_new(self, reading: Reading) -> bool:
        """Whether a reading that seems to be of the queue may come after what the broker dropped."""
        if self.queue_was_whole:
            return False
        if not self.connected.queue_mark and reading.line > self.connected.surely_queued:
            return True
        return reading.time is not None and reading.time >= self.connected.time


class Subscription:
    """Topics under `prefix` are this program's own. `save` is called when the session has changed."""

    def __init__(self, address: Address, session: Session, save: Callable[[], None], rows: Rows, prefix: str) -> None:
        self._address = address
        self._session = session
        self._save = save
        self._rows = rows
        self._own = f"{prefix}/"
        self._mark_topic = f"{prefix}/session/{session.name}"
        self._filter = SHARED.sub("", address.topic)
        self._statestream = Statestream()
        self._catch_up: CatchUp | None = None
        self._marks: tuple[str | None, ...] = ()
        self._in_gap = False
        self._heard = now()
        self._taken = list[Delivery]()

    def groups(self, in_gap: bool) -> Iterator[Group]:
        """If an earlier watch ended `in_gap`, the sensors' states have yet to be stated again."""
        self._in_gap = in_gap
        former = [topic for topic in self._session.topics if topic != self._address.topic]
        with closing(Listener(self._address, self._session.name, self._mark_topic, former)) as listener:
            while True:
                for group in self._next_groups(listener):
                    yield group
                    listener.acknowledge(self._taken)
                    self._taken.clear()
                    self._heard = now() if group else self._heard

    def _next_groups(self, listener: Listener) -> Iterator[Group]:
        """At least one group, from the events that have come."""
        for count in range(GROUP):
            patience = HELD_POLL if self._statestream else PATIENCE
            try:
                event = listener.events.get(block=not count, timeout=patience)
            except Empty:
                break
            if isinstance(event, Exception):
                raise event
            if not isinstance(event, Delivery):
                yield self._read(self._statestream.released(None))
                yield self._begin(event) if isinstance(event, Connected) else [event]
                self._heard = now()
                continue
            self._heard = now()
            if self._add(event):
                yield from self._caught_up(listener)
        # Messages that wait in the listener may hold the times of these.
        yield self._read(self._statestream.released(now() if listener.events.empty() else 0))
        if self._catch_up and listener.events.empty() and now() - self._heard > QUIET:
            yield from self._caught_up(listener)

    def _begin(self, connected: Connected) -> Group:
        """The gaps that are known as soon as there is a connection."""
        session = self._session
        backlog = Backlog(TIMES)
        backlog.broken = self._in_gap or connected.was_unreachable
        self._in_gap = False
        gaps = Group()
        unqueued = [topic for topic in session.unqueued if self._wants(topic)]
        if not connected.resumed:
            gaps.append(backlog.gap(NO_SESSION, at_start=not session.topics))
        elif unqueued:
            gaps.append(backlog.gap(NOT_QUEUED.format(unqueued[0])))
            backlog.incomplete = True
        self._catch_up = CatchUp(connected, backlog, in_queue=connected.resumed, interrupted=session.behind)
        self._marks = connected.queue_mark, connected.last_mark
        session.behind = True
        self._save()
        return gaps

    def _add(self, delivery: Delivery) -> bool:
        """Holds a message. Returns whether it ends the catching up."""
        self._statestream.add(delivery)
        catch_up = self._catch_up
        is_mark = delivery.message.origin == self._mark_topic
        if is_mark and not catch_up and delivery.message.text not in self._marks:
            raise InputError(SHARED_SESSION)
        if not catch_up:
            return False
        connected = catch_up.connected
        delivery.waited = catch_up.in_queue
        if is_mark and delivery.message.text == connected.queue_mark:
            catch_up.in_queue = False
            catch_up.queue_was_whole = True
        catch_up.marked = is_mark and delivery.message.text == connected.last_mark
        longest = LONGEST_BACKLOG if connected.queue_mark else QUIET
        return catch_up.marked or delivery.message.arrived > connected.time + longest

    def _caught_up(self, listener: Listener) -> Iterator[Group]:
        """The rest of the queue, the gap after it if there is one, the present states, and the new readings."""
        catch_up = self._catch_up
        assert catch_up
        yield self._read(self._statestream.released(None))
        if reason := self._lost_after_queue(catch_up):
            yield [catch_up.backlog.cut_short(reason)]
        self._session.topics = [self._address.topic]
        self._session.marked = catch_up.marked
        self._session.behind = False
        self._save()
        group = Group()
        for item in self._readings(list(catch_up.retained.values())):
            if isinstance(item, Reading):
                catch_up.backlog.retained(item)
            else:
                group.append(item)
        self._catch_up = None
        yield [*group, *catch_up.backlog.present(catch_up.connected.time)]
        listener.caught_up.set()
        yield self._read(catch_up.new)

    def _lost_after_queue(self, catch_up: CatchUp) -> str | None:
        if not catch_up.connected.resumed:
            return None
        if not catch_up.queue_was_whole:
            checked = self._session.marked and catch_up.connected.queue_mark
            return OVERFLOWED if checked else UNCHECKED.format(self._mark_topic)
        if catch_up.interrupted:
            return INTERRUPTED
        return None if any(_covers(topic, self._address.topic) for topic in self._session.topics[-1:]) else WIDENED

    def _read(self, deliveries: list[Delivery]) -> Group:
        """What can be given now of these messages."""
        catch_up = self._catch_up
        if not catch_up:
            self._taken += deliveries
            return self._readings(deliveries)
        waited = []
        for delivery in deliveries:
            if delivery.retained:  # It comes again with each connection, so it need not be on disk first.
                catch_up.retained[delivery.message.origin] = delivery
                self._taken.append(delivery)
            elif delivery.waited:
                waited.append(delivery)
                self._taken.append(delivery)
            else:
                catch_up.new.append(delivery)
        group = Group()
        for item in self._readings(waited):
            if isinstance(item, Reading):
                group += catch_up.backlog.waited(item._replace(isolated=catch_up.may_be_new(item)))
            else:
                group.append(item)
        return group

    def _readings(self, deliveries: list[Delivery]) -> Group:
        wanted = {delivery.message.line: delivery for delivery in deliveries if self._wants(delivery.message.origin)}
        rows = filter(None, map(self._statestream.row, wanted.values()))
        group = self._rows.read([self._with_device(row) if isinstance(row, Row) else row for row in rows])
        for index, item in enumerate(group):
            if isinstance(item, Reading):
                delivery = wanted[item.line]
                self._note_quality(delivery)
                if delivery.is_of("state"):
                    group[index] = item._replace(restated=True, description=self._statestream.description(delivery))
                elif delivery.retained and item.time is None:
                    group[index] = item._replace(restated=True)
        return group

    def _with_device(self, row: Row) -> Row:
        """In an object with a key for each sensor, the keys of one topic are not those of another."""
        shown = self._rows.tables.shown(row.header)
        if "time" not in shown.columns or not shown.columns.keys().isdisjoint(("sensor", "value", "device", "room")):
            return row
        return Row(row.message, (*row.header, "node"), [*row.cells, row.message.origin])

    def _wants(self, topic: str) -> bool:
        """A session's queue may hold messages of a topic that it no longer has."""
        return not topic.startswith(self._own) and _matches(self._filter, topic)

    def _note_quality(self, delivery: Delivery) -> None:
        topic = delivery.message.origin
        unqueued = self._session.unqueued
        if not delivery.qos and topic not in unqueued and len(unqueued) < MAX_UNQUEUED:
            unqueued.append(topic)
            self._save()
        elif delivery.qos and not delivery.retained and topic in unqueued:
            unqueued.remove(topic)
            self._save()


@lru_cache(4096)
def _matches(pattern: str, topic: str) -> bool:
    return bool(topic_matches_sub(pattern, topic))


def _covers(former: str, topic: str) -> bool:
    """Whether the former filter took every topic that this one does."""
    former, topic = SHARED.sub("", former), SHARED.sub("", topic)
    return _matches(former, topic) and (former.endswith("#") or not topic.endswith("#"))

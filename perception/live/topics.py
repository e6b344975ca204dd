"""What MQTT messages mean: JSON readings, and the states and times of Home Assistant's statestream."""

import json
import re
from collections import defaultdict, deque
from dataclasses import dataclass

from perception.live.messages import MAX_MESSAGE, TOO_LONG, json_row
from perception.live.readings import Refused
from perception.live.row import Message, Row, tidied
from perception.logs.values import MAX_NAME

STATE_HEADER = ("time", "sensor", "value")
STAMP_WAIT = 2_000_000  # Microseconds for which a state waits for its last_changed.
BRIEF_WAIT = 50_000  # The same, where times seem not to be published; and for a new entity's attributes.
DESCRIBING = {"device_class": "type", "friendly_name": "title"}  # The attributes that say what a sensor is.
IS_BIRTH = re.compile(r'(?i)"?o(n|ff)line"?|\{\s*"state"\s*:\s*"o(n|ff)line"\s*\}').fullmatch


@dataclass
class Delivery:
    """A message, whose origin is its topic. `stamp` is the last_changed that followed a state."""

    message: Message
    retained: bool
    packet: int
    qos: int
    connection: int
    waited: bool = False  # In the broker's queue.
    stamp: str | None = None  # Empty once it is known that none will come.

    @property
    def entity(self) -> str:
        """The topic without its last level."""
        return self.message.origin.rpartition("/")[0]

    def is_of(self, last_level: str) -> bool:
        """Whether this is statestream's BASE/DOMAIN/OBJECT/`last_level`."""
        topic = self.message.origin
        return topic.endswith(f"/{last_level}") and topic.count("/") > 2 and not self.message.text.startswith("{")


class Statestream:
    """Holds messages back, in order, until each state has its time.

    Home Assistant publishes an entity's state, then last_updated, then last_changed, then its attributes.
    Those of different changes may interleave, and retained ones come in any order.
    """

    def __init__(self) -> None:
        self._held = deque[Delivery]()
        self._states = defaultdict[str, list[Delivery]](list)  # By entity: those without a time yet.
        self._stamps = defaultdict[str, list[str]](list)
        self._retained_stamps: dict[str, str] = {}
        self._entities = set[str]()
        self._first_states: dict[str, Delivery] = {}  # By entity, until they are released.
        self._descriptions = defaultdict[str, dict[str, str]](dict)
        self._stamped = True  # Until a state has waited in vain, and again after a last_changed.

    def __bool__(self) -> bool:
        return bool(self._held)

    def add(self, delivery: Delivery) -> None:
        """Holds the message, and notes what it says of its entity."""
        self._held.append(delivery)
        entity = delivery.entity
        for attribute, field in DESCRIBING.items():
            if delivery.is_of(attribute) and (text := _attribute_text(delivery.message.text)):
                self._descriptions[entity][field] = text
        if delivery.is_of("state"):
            if entity not in self._entities and not delivery.retained:
                self._first_states[entity] = delivery
            self._entities.add(entity)
            if not delivery.retained:
                self._states[entity].append(delivery)
        elif delivery.is_of("last_changed"):
            self._stamped = True
            stamp = delivery.message.text.strip('"')
            if delivery.retained:
                self._retained_stamps[entity] = stamp
            elif entity in self._states:
                self._stamps[entity].append(stamp)
                if len(self._stamps[entity]) == len(self._states[entity]):
                    self._pair(entity)

    def _pair(self, entity: str) -> None:
        """Where times are too few, it is the first states that were published without."""
        stamps = self._stamps.pop(entity, [])
        for state in reversed(self._states.pop(entity)):
            state.stamp = stamps.pop() if stamps else ""

    def released(self, now: int | None) -> list[Delivery]:
        """The messages that need wait no longer, given all that arrived until `now`. With None, all of them."""
        released = []
        while self._held:
            head = self._held[0]
            if head.stamp is None and head.is_of("state") and not head.retained:
                patience = STAMP_WAIT if self._stamped or head.waited else BRIEF_WAIT
                if now is not None and now < head.message.arrived + patience:
                    break
                self._stamped = head.entity in self._stamps
                self._pair(head.entity)
            if self._first_states.get(head.entity) is head:
                if now is not None and now < head.message.arrived + BRIEF_WAIT:
                    break
                del self._first_states[head.entity]
            released.append(self._held.popleft())
        return released

    def description(self, delivery: Delivery) -> dict[str, str] | None:
        """The `type` and `title` of the state's entity, as far as its attributes have given them."""
        return self._descriptions.get(delivery.entity)

    def row(self, delivery: Delivery) -> Row | Refused | None:
        """None for what holds no reading: attributes, times, discovery, births and wills, and cleared topics.

        A retained state is to be asked for only once all retained messages have come.
        """
        message = delivery.message
        *levels, last = message.origin.split("/")
        if delivery.is_of("state"):
            if len(message.text) > MAX_MESSAGE:
                return message.refused(TOO_LONG)
            stamp = self._retained_stamps.pop(delivery.entity, "") if delivery.retained else delivery.stamp
            value = message.text.removeprefix('"').removesuffix('"') or "unavailable"
            return Row(message, STATE_HEADER, [stamp or "", ".".join(levels[-2:]), value])
        if last == "config" or not message.text or IS_BIRTH(message.text) or delivery.entity in self._entities:
            return None
        if len(levels) > 2 and not message.text.startswith("{"):
            return None
        return json_row(message)


def _attribute_text(payload: str) -> str | None:
    """The text of an attribute, which statestream publishes as JSON. None unless it could be a name."""
    if len(payload) > MAX_NAME or payload == "null":
        return None
    try:
        text = tidied(json.loads(payload) if payload.startswith('"') else payload)
    except ValueError:
        return None
    return text if text.isprintable() else None

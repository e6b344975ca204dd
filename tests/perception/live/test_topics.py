"""Home Assistant's statestream says what an entity is only after its state."""

from perception.live.row import Message
from perception.live.topics import BRIEF_WAIT, Delivery, Statestream


def delivery(level, text, arrived=0):
    return Delivery(Message(1, f"ha/binary_sensor/bed/{level}", text, arrived, False), False, 0, 1, 0)


def test_only_the_first_state_waits_for_its_attributes():
    stream = Statestream()
    stream.add(delivery("state", "on"))
    stream.add(delivery("last_changed", "2024-07-02T10:00:00+00:00"))
    assert stream.released(1) == []
    stream.add(delivery("device_class", '"connectivity"'))
    stream.add(delivery("friendly_name", r'"K\u00fcche"'))
    state = stream.released(BRIEF_WAIT)[0]
    assert stream.description(state) == {"type": "connectivity", "title": "Küche"}

    stream.add(delivery("state", "off", BRIEF_WAIT))
    stream.add(delivery("last_changed", "2024-07-02T10:01:00+00:00", BRIEF_WAIT))
    assert len(stream.released(BRIEF_WAIT)) == 2

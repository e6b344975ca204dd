"""Results on MQTT, and a sensor for each resident that Home Assistant discovers."""

import json
from hashlib import sha256
from pathlib import Path

from kb.live.results import Result
from perception.errors import InputError
from perception.live.broker import Address, Broker

PREFIX = "activity-kb"
DISCOVERY = "homeassistant/sensor/activity_kb_"


class Announcer:
    """Publishes one home's results under activity-kb/HOME."""

    def __init__(self, address: str, name: str, home: str, authority: Path | None) -> None:
        self.home = home
        self.base = f"{PREFIX}/{home}"
        will = f"{self.base}/availability", "offline"
        self.broker = Broker(Address.of(address, authority), f"{name}-out", will=will)
        self._connection = -1  # The number of the connection on which `_shown` was published.
        self._latest: dict[str, Result] = {}  # Each resident's last provisional result.
        self._shown: dict[str, str | None] = {}  # Each resident's published activity.

    def announce(self, results: list[Result]) -> None:
        """Publishes the finals and revisions, and each current activity that the broker does not have yet."""
        for result in results:
            if result["status"] == "provisional":
                self._latest[result.get("actor", "")] = result
            elif result["status"] in ("final", "revision"):
                self.broker.publish(f"{self.base}/{result['status']}", json.dumps(result))
        # Until there is a result, the activity that the broker has retained is an old one.
        comes_online = bool(self._latest) and self._connection != self.broker.connections
        if comes_online:
            self._connection = self.broker.connections
            self._shown = {}
        for result in self._latest.values():
            self._publish_state(result)
        if comes_online:
            self.broker.publish(f"{self.base}/availability", "online", retain=True)
        self.broker.flush(0)

    def finish(self) -> None:
        """Waits for the broker to confirm every message. Raises `InputError` if it does not."""
        unconfirmed = self.broker.flush(10)
        if unconfirmed:
            message = f"{self.broker.origin} did not confirm {unconfirmed:,} messages. Check that it is running."
            raise InputError(message)

    def _publish_state(self, result: Result) -> None:
        """Publishes a resident's activity if it has changed, and the first time also its sensor's description."""
        actor = result.get("actor", "")
        # A digest, since neither a topic nor an id may hold every character that a name can.
        key = sha256(f"{self.home}/{actor}".encode()).hexdigest()[:12]
        topic = f"{self.base}/activity/{key}" if actor else f"{self.base}/activity"
        if actor not in self._shown:
            described = {
                "name": f"Activity {actor}".strip(),
                "unique_id": f"activity_kb_{key}",
                "state_topic": topic,
                "value_template": "{{ value_json.activity }}",
                "json_attributes_topic": topic,
                "availability_topic": f"{self.base}/availability",
                "device": {"identifiers": [f"activity_kb_{self.home}"], "name": f"activity-kb {self.home}"},
            }
            self.broker.publish(f"{DISCOVERY}{key}/config", json.dumps(described), retain=True)
        if self._shown.get(actor, "") != result["activity"]:
            self.broker.publish(topic, json.dumps(result), retain=True)
        self._shown[actor] = result["activity"]

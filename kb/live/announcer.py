"""Results on MQTT, and a sensor for each resident that Home Assistant discovers."""

import json
from hashlib import sha256
from pathlib import Path

from kb.live.view import Result
from perception.errors import InputError
from perception.live.broker import Address, Broker

PREFIX, DISCOVERY = "activity-kb", "homeassistant/sensor/activity_kb_"


class Announcer:
    def __init__(self, address: str, name: str, home: str, authority: Path | None) -> None:
        self.home, self.base = home, f"{PREFIX}/{home}"
        self.broker = Broker(
            Address.of(address, authority), f"{name}-out", will=(f"{self.base}/availability", "offline")
        )
        self._connection, self._latest, self._shown = -1, dict[str, Result](), dict[str, object]()

    def announce(self, results: list[Result]) -> None:
        for each in results:
            if each["status"] == "provisional":
                self._latest[each.get("actor", "")] = each
            elif each["status"] in ("final", "revision"):
                self.broker.publish(f"{self.base}/{each['status']}", json.dumps(each))
        # Until there is a result, the activity that the broker has retained is an old one.
        if connected := bool(self._latest) and self._connection != self.broker.connections:
            self._connection, self._shown = self.broker.connections, {}
        for each in self._latest.values():
            self._state(each)
        if connected:
            self.broker.publish(f"{self.base}/availability", "online", retain=True)
        self.broker.flush(0)

    def finish(self) -> None:
        if left := self.broker.flush(10):
            raise InputError(f"{self.broker.origin} did not confirm {left:,} messages. Check that it is running.")

    def _state(self, result: Result) -> None:
        actor = result.get("actor", "")
        # A digest, since neither a topic nor an id may hold every character that a name can.
        key = sha256(f"{self.home}/{actor}".encode()).hexdigest()[:12]
        topic = f"{self.base}/activity" + f"/{key}" * bool(actor)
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

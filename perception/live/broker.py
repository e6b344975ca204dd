"""An MQTT 5 broker. A message is acknowledged only once whoever took its group asks for the next."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

from perception.errors import InputError
from perception.extras import extra
from perception.live.lines import PATIENCE
from perception.live.messages import Group, Messages, Refused

with extra("mqtt", "MQTT"):
    import paho.mqtt.client as mqtt
    from paho.mqtt.enums import CallbackAPIVersion
    from paho.mqtt.packettypes import PacketTypes
    from paho.mqtt.properties import Properties
    from paho.mqtt.reasoncodes import ReasonCode

SESSION = 7 * 86400  # Seconds for which the broker keeps messages while nobody watches.
GROUP = 2000


class Broker:
    """The address is mqtt[s]://[user:password@]host[:port]/topic. `name` identifies the session across restarts."""

    def __init__(self, address: str, name: str, authority: Path | None, will: tuple[str, str] | None = None) -> None:
        try:
            url = urlsplit(address, allow_fragments=False)
            self.host, self.port = url.hostname or "", url.port or (8883 if url.scheme == "mqtts" else 1883)
        except ValueError:
            self.host = ""
        if not self.host or url.scheme not in ("mqtt", "mqtts"):
            raise InputError("write the broker as mqtt://host:1883/topic/#, or mqtts:// for TLS.")
        self.topic, self.origin = unquote(url.path[1:]), f"{url.scheme}://{self.host}:{self.port}"
        self.client = client = mqtt.Client(CallbackAPIVersion.VERSION2, name, protocol=mqtt.MQTTv5, manual_ack=True)
        if user := unquote(url.username or "") or os.environ.get("KB_MQTT_USER"):
            client.username_pw_set(user, unquote(url.password or "") or os.environ.get("KB_MQTT_PASSWORD"))
        if authority and url.scheme != "mqtts":
            raise InputError("a certificate is for TLS. Write the broker as mqtts://.")
        if will:
            client.will_set(*will, qos=1, retain=True)
        self.connections, self._answer, self._inbox = 0, list[ReasonCode](), list[mqtt.MQTTMessage]()
        client.on_connect = lambda _client, _data, _flags, answer, _properties: self._answer.append(answer)
        client.on_subscribe = lambda _client, _data, _mid, answers, _properties: self._answer.extend(answers)
        client.on_message = lambda _client, _data, message: self._inbox.append(message)
        self._unconfirmed = set[int]()
        client.on_publish = lambda _client, _data, mid, _answer, _properties: self._unconfirmed.discard(mid)
        properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
        properties.SessionExpiryInterval, properties.ReceiveMaximum = SESSION, GROUP
        try:
            if url.scheme == "mqtts":
                client.tls_set(str(authority) if authority else None)
            client.connect(self.host, self.port, clean_start=False, properties=properties)
        except OSError as error:
            also = " and --ca-file" * (url.scheme == "mqtts")
            raise InputError(f"cannot reach {self.origin}: {error}. Check the address{also}.") from None
        self._await("the login. Set KB_MQTT_USER and KB_MQTT_PASSWORD")

    def _await(self, what: str) -> None:
        deadline = time.monotonic() + 10
        while not self._answer and time.monotonic() < deadline and not self.client.loop(PATIENCE):
            pass
        if not self._answer:
            raise InputError(
                f"{self.origin} does not answer as an MQTT 5 broker. Check its port, and whether it needs TLS."
            )
        if (answer := self._answer.pop()).is_failure:
            raise InputError(f"{self.origin} answers '{answer}' to {what}.")

    def poll(self, seconds: float) -> None:
        """Sends and receives. A broker that has gone is tried again each time."""
        if self.client.loop(seconds):
            time.sleep(seconds)
            with suppress(OSError):
                self.client.reconnect()
        if self._answer and not self._answer.pop().is_failure and self.client.is_connected():
            self.connections += 1

    def publish(self, topic: str, payload: str, retain: bool = False) -> None:
        self._unconfirmed.add(self.client.publish(topic, payload, qos=1, retain=retain).mid)

    def flush(self, patience: float) -> int:
        """Sends for as long as the broker confirms a message within that many seconds. Returns how many are left."""
        deadline, left = time.monotonic() + patience, len(self._unconfirmed)
        self.poll(0)
        while self._unconfirmed:
            if len(self._unconfirmed) < left:
                deadline, left = time.monotonic() + patience, len(self._unconfirmed)
            elif time.monotonic() >= deadline:
                break
            self.poll(min(patience, PATIENCE))
        return len(self._unconfirmed)

    def groups(self, messages: Messages, ignored: tuple[str, ...]) -> Iterator[Group]:
        subscribed = -1
        while True:
            if subscribed != self.connections:  # A broker that has restarted may have forgotten.
                try:
                    self.client.subscribe(self.topic, qos=1)
                except ValueError:
                    raise InputError(f"give a topic after the broker, as in {self.origin}/homeassistant/#.") from None
                self._await(f"the topic {self.topic}. Check its access list")
                subscribed = self.connections
            self.poll(0 if self._inbox else PATIENCE)
            count = 0
            while count < len(self._inbox) < GROUP:
                count = len(self._inbox)
                self.poll(0)
            taken, self._inbox = self._inbox, []
            yield [found for each in taken if not each.topic.startswith(ignored) for found in _read(each, messages)]
            for each in taken:
                self.client.ack(each.mid, each.qos)


def _read(message: mqtt.MQTTMessage, messages: Messages) -> Group:
    text = message.payload.decode(errors="replace")
    try:
        found = messages.of_topic(message.topic, text, message.mid)
    except InputError as error:
        return [Refused(message.topic, error.message, text[:200])]
    return [found._replace(restated=found.restated or message.retain, resent=message.dup)] if found else []

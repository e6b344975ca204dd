"""A connection to an MQTT 5 broker."""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from perception.errors import InputError
from perception.extras import extra
from perception.live.lines import PATIENCE

with extra("mqtt", "MQTT"):
    import paho.mqtt.client as mqtt
    from paho.mqtt.enums import CallbackAPIVersion
    from paho.mqtt.packettypes import PacketTypes
    from paho.mqtt.properties import Properties
    from paho.mqtt.reasoncodes import ReasonCode

SESSION = 7 * 86400  # Seconds for which the broker keeps messages while nobody watches.
WINDOW = 30_000  # Messages that the broker may send before one is acknowledged.
ANSWER_WITHIN = 10  # Seconds.


class Unreachable(InputError):
    """No connection could be made."""


class Address(NamedTuple):
    scheme: str
    host: str
    port: int
    topic: str
    user: str | None
    password: str | None
    authority: Path | None

    @classmethod
    def of(cls, text: str, authority: Path | None) -> "Address":
        """The parts of mqtt[s]://[user:password@]host[:port]/topic."""
        malformed = InputError("write the broker as mqtt://host:1883/topic/#, or mqtts:// for TLS.")
        try:
            url = urlsplit(text, allow_fragments=False)
            port = url.port or (8883 if url.scheme == "mqtts" else 1883)
        except ValueError:
            raise malformed from None
        if not url.hostname or url.scheme not in ("mqtt", "mqtts"):
            raise malformed
        if authority and url.scheme != "mqtts":
            raise InputError("a certificate is for TLS. Write the broker as mqtts://.")
        user = unquote(url.username or "") or os.environ.get("KB_MQTT_USER")
        password = unquote(url.password or "") or os.environ.get("KB_MQTT_PASSWORD")
        return cls(url.scheme, url.hostname, port, unquote(url.path[1:]), user, password, authority)

    @property
    def origin(self) -> str:
        return f"{self.scheme}://{self.host}:{self.port}"


class Broker:
    """`name` identifies the client. Its session, if `lasting`, outlives the connection."""

    def __init__(self, address: Address, name: str, lasting: bool = True, will: tuple[str, str] | None = None) -> None:
        self.origin = address.origin
        self.client = client = mqtt.Client(CallbackAPIVersion.VERSION2, name, protocol=mqtt.MQTTv5, manual_ack=True)
        if address.user:
            client.username_pw_set(address.user, address.password)
        if will:
            client.will_set(*will, qos=1, retain=True)
        self.connections = 0
        self.resumed = False  # Whether the broker still had the session.
        self.inbox = list[mqtt.MQTTMessage]()
        self._rejected = 0  # Messages that the broker would not take.
        self._answers = list[ReasonCode]()
        self._unconfirmed = set[int]()
        client.on_connect = lambda _client, _data, flags, answer, _properties: self._on_connect(flags, answer)
        client.on_subscribe = lambda _client, _data, _mid, answers, _properties: self._answers.extend(answers)
        client.on_message = lambda _client, _data, message: self._on_message(message)
        client.on_publish = lambda _client, _data, mid, answer, _properties: self._on_publish(mid, answer)
        properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
        properties.SessionExpiryInterval = SESSION if lasting else 0
        properties.ReceiveMaximum = WINDOW
        try:
            if address.scheme == "mqtts":
                client.tls_set(str(address.authority) if address.authority else None)
            client.connect(address.host, address.port, clean_start=not lasting, properties=properties)
        except OSError as error:
            also = " and --ca-file" if address.scheme == "mqtts" else ""
            raise Unreachable(f"cannot reach {self.origin}: {error}. Check the address{also}.") from None
        if (answer := self._answer()).is_failure:
            # A broker that is starting or is busy answers so too, and is worth another try.
            raise Unreachable(f"{self.origin} answers '{answer}' to the login. Set KB_MQTT_USER and KB_MQTT_PASSWORD.")

    def _on_connect(self, flags: mqtt.ConnectFlags, answer: ReasonCode) -> None:
        self.resumed = flags.session_present
        self._answers.append(answer)

    def _on_message(self, message: mqtt.MQTTMessage) -> None:
        self.inbox.append(message)

    def _on_publish(self, mid: int, answer: ReasonCode) -> None:
        self._unconfirmed.discard(mid)
        self._rejected += answer.is_failure

    def _answer(self) -> ReasonCode:
        deadline = time.monotonic() + ANSWER_WITHIN
        while not self._answers and time.monotonic() < deadline:
            waiting = len(self.inbox)
            if self.client.loop(PATIENCE):
                break
            if len(self.inbox) > waiting:  # The answer comes after the messages that were queued.
                deadline = time.monotonic() + ANSWER_WITHIN
        if not self._answers:
            raise Unreachable(
                f"{self.origin} does not answer as an MQTT 5 broker. Check its port, and whether it needs TLS."
            )
        return self._answers.pop()

    def subscribe(self, topic: str) -> ReasonCode:
        """The broker's answer."""
        try:
            self.client.subscribe(topic, qos=1)
        except ValueError:
            raise InputError(f"give a topic after the broker, as in {self.origin}/homeassistant/#.") from None
        return self._answer()

    def poll(self, seconds: float) -> None:
        """Sends and receives. A broker that has gone is tried again each time."""
        if self.client.loop(seconds):
            time.sleep(seconds)
            with suppress(OSError):
                self.client.reconnect()
        if self._answers and not self._answers.pop().is_failure and self.client.is_connected():
            self.connections += 1

    def publish(self, topic: str, payload: str, retain: bool = False) -> None:
        self._unconfirmed.add(self.client.publish(topic, payload, qos=1, retain=retain).mid)

    def deliver(self, topic: str, payload: str) -> bool:
        """Whether the broker takes this message. There is no second try."""
        self.publish(topic, payload)
        deadline = time.monotonic() + ANSWER_WITHIN
        while self._unconfirmed and time.monotonic() < deadline and not self.client.loop(PATIENCE):
            pass
        return not self._unconfirmed and not self._rejected

    def flush(self, patience: float) -> int:
        """Sends for as long as the broker confirms a message within that many seconds. Returns how many are left."""
        deadline = time.monotonic() + patience
        left = len(self._unconfirmed)
        self.poll(0)
        while self._unconfirmed:
            if len(self._unconfirmed) < left:
                deadline = time.monotonic() + patience
                left = len(self._unconfirmed)
            elif time.monotonic() >= deadline:
                break
            self.poll(min(patience, PATIENCE))
        return len(self._unconfirmed)

    def close(self) -> None:
        self.client.disconnect()

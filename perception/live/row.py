"""One message as cells under a header."""

import re
from collections.abc import Sequence
from typing import NamedTuple
from unicodedata import normalize

from perception.live.readings import Refused
from perception.logs.headers import DATED

Header = tuple[str, ...]
HAS_TIME = re.compile(rf"{DATED.pattern}|^\d{{10}}").search


class Message(NamedTuple):
    """`line` counts the messages of a source. If one is `resent`, an earlier watch may have taken it."""

    line: int
    origin: str
    text: str
    arrived: int
    resent: bool

    def refused(self, reason: str) -> Refused:
        return Refused(self.origin, reason, self.text[:200])


class Row(NamedTuple):
    """There are as many cells as the header has."""

    message: Message
    header: Header
    cells: Sequence[str]


def tidied(text: str) -> str:
    """The text with composed accents and single spaces, as the names in a file are stored."""
    return " ".join(normalize("NFC", text).split())

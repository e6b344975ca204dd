"""The one exception that users are meant to see, and the place in a file that it points at."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import NamedTuple

EXCERPT = 100


class Place(NamedTuple):
    """A position in a file. Lines and columns count from 1; 0 means unknown."""

    file: str
    line: int = 0
    column: int = 0
    text: str = ""

    def __str__(self) -> str:
        return ":".join(str(part) for part in self[:3] if part)

    def caret(self) -> str:
        """The line, or the part of it around the column, with a caret underneath."""
        skipped = max(0, self.column - EXCERPT)
        shown = self.text[skipped : skipped + 2 * EXCERPT].replace("\t", " ").rstrip()
        return f"  {shown}\n  {' ' * (self.column - skipped - 1)}^"


class InputError(ValueError):
    """Input that cannot be used. The message says what is wrong and what to do about it.

    Args:
        message: The fault and its remedy.
        place: The file, and the line and column where they are known.

    >>> from perception import InputError, Options, read_log
    >>> try:
    ...     read_log(Path("missing.csv"), Options())
    ... except InputError as error:
    ...     print(error.place.file, "-", error.message)
    missing.csv - no such file. Check the path.
    """

    def __init__(self, message: str, place: Place | None = None) -> None:
        super().__init__(message, place)
        self.message = message
        self.place = place

    def __str__(self) -> str:
        if self.place is None:
            return self.message
        return f"{self.place}: {self.message}" + (f"\n{self.place.caret()}" if self.place.column else "")


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence offering the closest known word, or nothing."""
    spelled = {name.casefold(): name for name in sorted(known)}
    close = get_close_matches(word.casefold(), spelled, n=1, cutoff=0.7)
    return f" Did you mean {spelled[close[0]]}?" if close else ""

"""A file, a member of a zip file or a sheet of a workbook, as readers see it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from perception.errors import Place
from perception.logs.log import Options, UnknownFormat
from perception.text import NotText, decoded, read_bytes


@dataclass
class LogFile:
    """Content that is loaded and decoded when a reader first asks for `raw` or `text`."""

    file: str  # A part's is its file's path and then its name.
    load: Callable[[], bytes]
    encoding: str | None = None  # Known once the text is read.
    part: str | None = None
    beside: Callable[[str], "LogFile | None"] = field(default=lambda name: None)  # By name, in the same folder.

    @classmethod
    def at(cls, path: Path, options: Options) -> "LogFile":
        """The file at this path on disk."""

        def beside(name: str) -> LogFile | None:
            neighbour = path.with_name(name)
            return cls.at(neighbour, options) if neighbour.is_file() else None

        return cls(str(path), lambda: read_bytes(path), options.encoding, beside=beside)

    @cached_property
    def raw(self) -> bytes:
        return self.load()

    @cached_property
    def text(self) -> str:
        try:
            text, self.encoding = decoded(self.raw, self.file, self.encoding)
        except NotText as error:
            raise UnknownFormat(error.message, Place(self.file)) from None
        del self.raw
        return text

    def release(self) -> None:
        """Lets the content go. It is read again only for rows that are refused."""
        vars(self).pop("text", None)
        vars(self).pop("raw", None)

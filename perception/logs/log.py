"""What a reader is told, and what it returns."""

import re
import unicodedata
from collections.abc import Mapping, Set
from dataclasses import dataclass, field

import polars as pl

from perception.errors import InputError

INSTANT = pl.Datetime("us", "UTC")
INSTANT_FORMAT = "%Y-%m-%dT%H:%M:%S%.f%:z"  # ISO 8601 with an offset, for polars' `dt.to_string`.
READINGS = pl.Schema({
    "line": pl.UInt32(), "time": INSTANT, "end": INSTANT, "source": pl.String(),
    "word": pl.String(), "number": pl.Float64(), "certainty": pl.Float64(), "actor": pl.String(),
})  # fmt: skip
LABELS = pl.Schema(
    {"line": pl.UInt32(), "time": INSTANT, "end": INSTANT, "activity": pl.String(), "actor": pl.String()}
)
SENSORS = pl.Schema(dict.fromkeys(("source", "title", "type", "object", "room"), pl.String))
LOG_LEVELS = ("trace", "debug", "info", "notice", "warn", "warning", "error", "severe", "critical", "fatal")
MAX_CELLS = 100_000_000  # In a table that is stored packed.
DATE_ORDERS = ("dmy", "mdy", "ymd")
REFUSED = pl.Schema({"line": pl.UInt32, "reason": pl.String})


class UnknownFormat(InputError):
    """The file is no log of any known kind, as opposed to a damaged one."""


class UnclearDates(InputError):
    """The file does not show the order of day, month and year. Another file with its header may."""


@dataclass(frozen=True)
class Options:
    """What a reader is told about a log, beyond what the file says.

    Args:
        zone: The time zone of times that give none.
        dates: `dmy`, `mdy` or `ymd`, for dates that could be read in several ways.
        columns: Which column holds what, as in `time=When,sensor=Device`.
        remembered: Earlier values of `columns`, by the header that they fitted.
        date_orders: The order of dates in earlier files, by their header. It counts where a file's own are unclear.
        states: The words for on and off, by which a column of states is recognised.
        encoding: The encoding of the text, such as `cp1250`. By default it is detected.
        format: Set by `read_logs` from its own argument, so that it reaches the members of a zip file.

    >>> from perception import Options
    >>> Options(zone="Europe/Madrid", dates="dmy").dates
    'dmy'
    """

    zone: str = "UTC"
    dates: str | None = None
    columns: str | None = None
    remembered: Mapping[str, str] = field(default_factory=dict)
    states: Set[str] = frozenset()
    encoding: str | None = None
    format: str | None = None
    date_orders: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.dates not in (None, *DATE_ORDERS):
            raise InputError(f"{self.dates} is no order of day, month and year. Choose from {', '.join(DATE_ORDERS)}.")


@dataclass
class Log:
    """The content of one file. Every row that is not blank is in `readings`, `labels`, `sensors` or `refused`."""

    format: str
    readings: pl.DataFrame = field(default_factory=READINGS.to_frame)
    labels: pl.DataFrame = field(default_factory=LABELS.to_frame)
    sensors: pl.DataFrame = field(default_factory=SENSORS.to_frame)
    refused: pl.DataFrame = field(default_factory=REFUSED.to_frame)
    notes: list[str] = field(default_factory=list)
    scripted: bool = False  # A staged session: it says nothing of the time before its first row or after its last.
    header: str | None = None  # What `Options.remembered` and `Options.date_orders` know its table by.
    date_order: str | None = None  # Where its dates needed one, and it showed it or `Options.dates` gave it.
    borrows_date_order: bool = False  # From `Options.date_orders`.
    home: str | None = None  # Where the file itself tells homes apart.
    part: str | None = None  # The sheet of a workbook, or the member of a zip file. Lines count within it.
    # The first and last line of each run of rows whose times name no zone, and so were read in `Options.zone`.
    wall_clock: list[tuple[int, int]] = field(default_factory=list)
    sampled: bool = False  # One column a sensor: a sensor's first reading may only restate its state.
    sampled_span: tuple[int, int] | None = None  # Its first and last row, in microseconds; changes may span less.
    columns: dict[str, list[str]] = field(default_factory=dict)  # For each field, the columns that it was taken from.
    long_names: dict[str, list[str]] = field(default_factory=dict)  # See `fields.long_names`.
    left_out: list[str] = field(default_factory=list)  # The other columns.


def home_name(text: str) -> str:
    """The text as a name for folders and IRIs: Flat 3 becomes Flat_3."""
    return re.sub(r"[^\w-]+", "_", unicodedata.normalize("NFC", text)).strip("_-") or "_"


def shaped(frame: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    """The frame with exactly the schema's columns; those that it lacks are null."""
    missing = [pl.lit(None).alias(name) for name in schema if name not in frame]
    return frame.with_columns(missing).select(pl.col(name).cast(dtype) for name, dtype in schema.items())

"""Recognises a log's format from its content, and reads it."""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice
from pathlib import Path

import polars as pl

from perception.errors import InputError, Place
from perception.logs.aras import is_aras, read_aras
from perception.logs.casas import is_casas, read_casas
from perception.logs.log import Log, Options, UnknownFormat
from perception.logs.opportunity import is_opportunity, read_opportunity
from perception.logs.recorder import is_database, read_recorder
from perception.logs.tables import read_table, table_in
from perception.logs.ucami import is_ucami, read_ucami
from perception.logs.xes import is_xes, read_xes
from perception.text import Lines, decoded, read_text

READERS = {
    "casas": read_casas,
    "aras": read_aras,
    "ucami": read_ucami,
    "opportunity": read_opportunity,
    "xes": read_xes,
}
# Other names that people know the formats by.
FORMATS = {name: name for name in ("table", *READERS, "recorder")} | dict.fromkeys(
    ("csv", "tsv", "ordonez", "kasteren"), "table"
)


def read_logs(path: Path, options: Options, format: str | None = None) -> Iterator[Log]:
    """The file's content, home by home; `refused` gains the `text` of each row."""
    place = Place(str(path))
    if format is not None and format not in FORMATS:
        raise InputError(f"{format} is no format. Choose from {', '.join(FORMATS)}.")
    if not path.is_file():
        raise InputError("no such file. Check the path.", place)
    database = format == "recorder" or is_database(path)
    # The text is let go once it is in cells, and read again only for rows that are refused.
    lines = cache(lambda: Lines("" if database else read_text(path)))
    logs, unicode = ([read_recorder(path, options)], True) if database else _read(path, options, format)
    for log in logs:
        taken = max(log.readings.height, log.labels.height, log.sensors.height)
        # A watch can lose its clock in mid-session; under that format's header, the rest is still read rightly.
        if log.refused.height > taken and not (taken and log.format == "ucami"):
            line, reason = log.refused.row(0)
            raise InputError(f"{reason}. Most rows are unusable, so none was taken.", place._replace(line=line))
        if not taken:
            raise InputError("there are no rows under the header. Export the file again.", place)
        log.refused = log.refused.with_columns(
            text=pl.Series([lines().at(n) for n in log.refused["line"]], dtype=pl.String)
        )
        log.readings, log.labels, log.sensors = (_normal(frame) for frame in (log.readings, log.labels, log.sensors))
        if not unicode:
            log.notes.append("it is read as Windows-1252. If names look wrong, save it as UTF-8 and give --replace.")
        yield log


def read_log(path: Path, options: Options, format: str | None = None) -> Log:
    """The content of a file that is of one home."""
    first, *others = islice(read_logs(path, options, format), 2)
    if others:
        message = f"holds several homes, such as {first.home} and {others[0].home}. Give a file of one home."
        raise InputError(message, Place(str(path)))
    return first


def _read(path: Path, options: Options, format: str | None) -> tuple[Iterable[Log], bool]:
    """The logs, and whether their text was Unicode."""
    (text, unicode), file = decoded(path), str(path)
    if (format := FORMATS[format] if format else _evident(text, options)) in READERS:
        return [READERS[format](text, options, file)], unicode
    try:
        table, text = table_in(text, options, file), ""
        return read_table(table, options, file), unicode
    except UnknownFormat:
        # A table whose header is not understood needs --columns; only a file without a header is a CASAS log.
        if format or options.columns or not is_casas(text := text or read_text(path)):
            raise
    return [read_casas(text, options, file)], unicode


def _evident(text: str, options: Options) -> str | None:
    tests = {"xes": is_xes, "aras": is_aras}
    tests |= {} if options.columns else {"opportunity": is_opportunity, "ucami": is_ucami}
    return next((format for format, fits in tests.items() if fits(text)), None)


def _normal(frame: pl.DataFrame) -> pl.DataFrame:
    """Names with composed accents and single spaces, so that they compare as they look."""
    for column in frame.select(pl.col(pl.String)).columns:
        names = frame[column].unique().drop_nulls()
        tidy = names.str.normalize("NFC").str.replace_all(r"[\s\p{Cc}\x{FFFE}\x{FFFF}]+", " ").str.strip_chars()
        if (names != tidy).any():
            frame = frame.with_columns(pl.col(column).replace(names, tidy))
    return frame

"""Recognises a log's format from its content, and reads it."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import islice
from pathlib import Path, PurePath
from typing import NamedTuple

import polars as pl

from perception.errors import InputError, Place
from perception.logs import json_logs
from perception.logs.activity_assistant import is_activity_assistant, read_activity_assistant
from perception.logs.aras import is_aras, read_aras
from perception.logs.archive import is_zip, read_zip
from perception.logs.casas import is_casas, read_casas
from perception.logs.cells import header_lines
from perception.logs.document import LogFile
from perception.logs.headers import named
from perception.logs.log import Log, Options, UnknownFormat
from perception.logs.names import tidy_names
from perception.logs.opportunity import is_opportunity, read_opportunity
from perception.logs.parquet import is_parquet, read_parquet
from perception.logs.recorder import is_database, read_recorder
from perception.logs.series import is_series, read_series
from perception.logs.tables import is_delimited, read_delimited
from perception.logs.ucami import is_ucami, read_ucami
from perception.logs.workbook import is_workbook, read_workbook
from perception.logs.xes import is_xes, read_xes
from perception.text import Lines

PROSE = re.compile(r"(?i)(readme|licen[cs]e).*|.*\.(md|pdf|png|jpe?g|html|docx?)|.*-(wal|shm)")


class Reader(NamedTuple):
    """One format. `read` gives a log for each home or, for a container such as a zip file, the files in it."""

    fits: Callable[[LogFile, Options], bool]
    read: Callable[[LogFile, Options], Iterable[Log | LogFile]]
    binary: bool = False  # Its content alone chooses it, and `--format` is for what it holds.
    fixed: bool = False  # Its columns are fixed, so a file for which the user names columns is not of it.
    on_disk: bool = False  # It is read from its folder, with the files beside it.
    lined: bool = True  # A row's line is one of the file's text.


# In the order in which they are tried. A new format is one module and one row.
READERS = {
    "recorder": Reader(is_database, read_recorder, binary=True, on_disk=True, lined=False),
    "parquet": Reader(is_parquet, read_parquet, binary=True, lined=False),
    "xlsx": Reader(is_workbook, read_workbook, binary=True),
    "zip": Reader(is_zip, read_zip, binary=True),
    "xes": Reader(is_xes, read_xes),
    "json-lists": Reader(json_logs.is_envelope, json_logs.read_envelope),
    "jsonl": Reader(json_logs.is_json_lines, json_logs.read_json_lines),
    "json": Reader(json_logs.is_json, json_logs.read_json, lined=False),
    "aras": Reader(is_aras, read_aras, on_disk=True),
    "opportunity": Reader(is_opportunity, read_opportunity, fixed=True, on_disk=True),
    "ucami": Reader(is_ucami, read_ucami, fixed=True),
    "activity-assistant": Reader(is_activity_assistant, read_activity_assistant, fixed=True),
    "series": Reader(is_series, read_series, fixed=True),
    "casas": Reader(is_casas, read_casas, fixed=True),
    "table": Reader(is_delimited, read_delimited),
}
# With other names that people know the formats by.
FORMATS = {name: name for name in READERS} | dict.fromkeys(("csv", "tsv", "ordonez", "kasteren"), "table")


def read_logs(path: Path, options: Options, format: str | None = None) -> Iterator[Log]:
    """The file's content, part by part and home by home; `refused` gains the `text` of each row."""
    if format is not None and format not in FORMATS:
        raise InputError(f"{format} is no format. Choose from {', '.join(FORMATS)}.")
    if not path.is_file():
        raise InputError("no such file. Check the path.", Place(str(path)))
    return _logs(LogFile.at(path, options), replace(options, format=format and FORMATS[format]))


def read_log(path: Path, options: Options, format: str | None = None) -> Log:
    """The `readings`, `labels`, `sensors` and `refused` rows of a file, each as a polars table.

    Raises InputError if the file is no log, or holds several homes, sheets or members.

    Args:
        path: A log of any format that `kb ingest` reads.
        options: The time zone, and whatever else the file does not say.
        format: The name of a format, such as `casas`. By default the content decides.

    >>> from perception import Options, read_log
    >>> _ = Path("night.csv").write_text("time,sensor,value\\n2024-03-01 23:00,bed,ON", "utf-8")
    >>> read_log(Path("night.csv"), Options()).readings.select("source", "word").rows()
    [('bed', 'on')]
    """
    first, *others = islice(read_logs(path, options, format), 2)
    if not others:
        return first
    if others[0].part != first.part:
        message = f"holds several logs, such as {first.part} and {others[0].part}. Give a file of one."
    else:
        message = f"holds several homes, such as {first.home} and {others[0].home}. Give a file of one home."
    raise InputError(message, Place(str(path)))


def _reader(document: LogFile, options: Options) -> Reader:
    """The binary format that the file has, else the format that the user named, else the first that fits."""
    for reader in READERS.values():
        if reader.binary and reader.fits(document, options):
            return reader
    if options.format == "recorder" or (options.format and not READERS[options.format].binary):
        return READERS[options.format]
    readers = [reader for reader in READERS.values() if not reader.binary]
    if _has_named_columns(document, options):
        readers = [reader for reader in readers if not reader.fixed]
    return next(reader for reader in readers if reader.fits(document, options))


def _has_named_columns(document: LogFile, options: Options) -> bool:
    """Whether the user names the columns, or once did for this header."""
    if options.columns:
        return True
    first = next(header_lines(document.text), None)
    return first is not None and named(first[2], options).told


def _logs(document: LogFile, options: Options) -> Iterator[Log]:
    reader = _reader(document, options)
    if reader.on_disk and document.part:
        message = "this format is read only from a folder. Unpack the file, and give that."
        raise InputError(message, Place(document.file))
    lines = cache(lambda: Lines(document.text if reader.lined else ""))
    parts = []
    is_container = True
    for content in reader.read(document, options):
        if isinstance(content, LogFile):
            parts.append(content)
            continue
        is_container = False
        document.release()
        _check_usable(content, document.file)
        _finish(content, document, lines, options)
        yield content
    if is_container:
        yield from _logs_of_parts(document, parts, options)


def _logs_of_parts(container: LogFile, parts: list[LogFile], options: Options) -> Iterator[Log]:
    """The logs of all parts. As in a folder, parts that are no log are skipped; the last log's notes name them."""
    skipped = []
    last = None
    for part in parts:
        try:
            if PROSE.fullmatch(PurePath(part.file).name):
                raise UnknownFormat("a document.", Place(part.file))
            for log in _logs(part, options):
                if last:
                    yield last
                last = log
        except UnknownFormat as error:
            skipped.append(error)
        part.release()
    if last is None:
        if len(skipped) == 1:
            raise skipped[0]
        raise UnknownFormat("\n".join(["holds no log.", *map(str, skipped[:10])]), Place(container.file))
    last.notes += [f"skipped {error}" for error in skipped]
    yield last


def _check_usable(log: Log, file: str) -> None:
    """Raises if the log has no rows, or most of them were refused."""
    taken = max(log.readings.height, log.labels.height, log.sensors.height)
    # A watch can lose its clock in mid-session; under that format's header, the rest is still read rightly.
    if log.refused.height > taken and not (taken and log.format == "ucami"):
        line, reason = log.refused.row(0)
        raise InputError(f"{reason}. Most rows are unusable, so none was taken.", Place(file, line))
    if not taken:
        raise InputError("there are no rows under the header. Export the file again.", Place(file))


def _finish(log: Log, document: LogFile, lines: Callable[[], Lines], options: Options) -> None:
    """Gives the log what all formats share: its part, the text of refused rows, tidy names and its encoding."""
    log.part = document.part
    texts = pl.Series([lines().at(line) for line in log.refused["line"]], dtype=pl.String)
    log.refused = log.refused.with_columns(text=texts)
    log.readings, log.labels, log.sensors = tidy_names([log.readings, log.labels, log.sensors])
    if not options.encoding and (document.encoding or "").startswith("Windows"):
        log.notes.append(f"it is read as {document.encoding}. If names look wrong, give --encoding and --replace.")

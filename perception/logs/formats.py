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
from perception.logs import archive, json_logs, workbook
from perception.logs.activity_assistant import is_activity_assistant, read_activity_assistant
from perception.logs.aras import is_aras, read_aras
from perception.logs.casas import is_casas, read_casas
from perception.logs.cells import header_lines
from perception.logs.document import LogFile
from perception.logs.headers import named
from perception.logs.log import Log, Options, UnknownFormat
from perception.logs.opportunity import is_opportunity, read_opportunity
from perception.logs.parquet import is_parquet, read_parquet
from perception.logs.recorder import is_database, read_recorder
from perception.logs.series import is_series, read_series
from perception.logs.tables import read_table, table_in
from perception.logs.ucami import is_ucami, read_ucami
from perception.logs.xes import is_xes, read_xes
from perception.text import Lines

Test = Callable[[LogFile, Options], bool]
Read = Callable[[LogFile, Options], Iterable[Log]]
PROSE = re.compile(r"(?i)(readme|licen[cs]e).*|.*\.(md|pdf|png|jpe?g|html|docx?)|.*-(wal|shm)")
# A word of two alphabets, or of accented letters alone.
GARBLED = r"[A-Za-z]\p{Cyrillic}|\p{Cyrillic}[A-Za-z]|[À-ÿ]{4}|(?:^|[^\p{L}])[À-ÿ]{3}(?:$|[^\p{L}])"


class Reader(NamedTuple):
    fits: Test
    read: Read
    binary: bool = False  # Its content alone chooses it, and `--format` is for what it holds.
    fixed: bool = False  # Its columns are fixed, so a file for which the user names columns is not of it.
    on_disk: bool = False  # It is read from its folder, with the files beside it.
    lined: bool = True  # A row's line is one of the file's text.


def _of_text(read: Callable[[str, Options, str], Log]) -> Read:
    return lambda document, options: [read(document.text, options, document.file)]


def _of_parts(parts: Callable[[LogFile, Options], Iterable[LogFile]]) -> Read:
    return lambda document, options: _parts_logs(document, parts(document, options), options)


def _table(document: LogFile, options: Options) -> Iterator[Log]:
    table = table_in(document.text, options, document.file)
    document.release()
    return read_table(table, options, document.file)


# In the order in which they are tried. A new format is one module and one row.
READERS = {
    "recorder": Reader(lambda file, _: is_database(file), read_recorder, binary=True, on_disk=True, lined=False),
    "parquet": Reader(lambda file, _: is_parquet(file), read_parquet, binary=True, lined=False),
    "xlsx": Reader(lambda file, _: workbook.is_workbook(file), _of_parts(workbook.sheets), binary=True),
    "zip": Reader(lambda file, _: archive.is_zip(file), _of_parts(archive.members), binary=True),
    "xes": Reader(lambda file, _: is_xes(file.text), lambda file, options: read_xes(file.text, options, file.file)),
    "json-lists": Reader(lambda file, _: json_logs.is_envelope(file), _of_parts(json_logs.lists)),
    "jsonl": Reader(lambda file, _: json_logs.is_json_lines(file.text), json_logs.read_json_lines),
    "json": Reader(lambda file, _: json_logs.is_json(file), json_logs.read_json, lined=False),
    "aras": Reader(lambda file, _: is_aras(file.text), _of_text(read_aras), on_disk=True),
    "opportunity": Reader(
        lambda file, _: is_opportunity(file.text), _of_text(read_opportunity), fixed=True, on_disk=True
    ),
    "ucami": Reader(lambda file, _: is_ucami(file.text), _of_text(read_ucami), fixed=True),
    "activity-assistant": Reader(lambda file, _: is_activity_assistant(file), read_activity_assistant, fixed=True),
    "series": Reader(is_series, read_series, fixed=True),
    "casas": Reader(lambda file, options: is_casas(file.text, options), _of_text(read_casas), fixed=True),
    "table": Reader(lambda *_: True, _table),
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
    """The content of a file that is of one home, and has one part."""
    first, *others = islice(read_logs(path, options, format), 2)
    if others and others[0].part != first.part:
        message = f"holds several logs, such as {first.part} and {others[0].part}. Give a file of one."
        raise InputError(message, Place(str(path)))
    if others:
        message = f"holds several homes, such as {first.home} and {others[0].home}. Give a file of one home."
        raise InputError(message, Place(str(path)))
    return first


def _reader(document: LogFile, options: Options) -> Reader:
    for reader in READERS.values():
        if reader.binary and reader.fits(document, options):
            return reader
    if options.format == "recorder" or (options.format and not READERS[options.format].binary):
        return READERS[options.format]
    told = options.columns or any(named(cells, options).told for *_, cells in islice(header_lines(document.text), 1))
    readers = (reader for reader in READERS.values() if not reader.binary and not (reader.fixed and told))
    return next(reader for reader in readers if reader.fits(document, options))


def _logs(document: LogFile, options: Options) -> Iterator[Log]:
    reader = _reader(document, options)
    if reader.on_disk and document.part:
        raise InputError(
            "this format is read only from a folder. Unpack the file, and give that.", Place(document.file)
        )
    logs = reader.read(document, options)
    lines = cache(lambda: Lines(document.text if reader.lined else ""))
    for log in logs:
        if log.part is None:  # Otherwise it is finished, as a part's.
            document.release()
            _check(log, document.file)
            _finish(log, document, lines, options)
        yield log


def _parts_logs(whole: LogFile, parts: Iterable[LogFile], options: Options) -> Iterator[Log]:
    """The logs of all parts. As in a folder, those that are no log are skipped by name."""
    skipped, last = [], None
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
    if last is None:
        if len(skipped) == 1:
            raise skipped[0]
        raise UnknownFormat("\n".join(["holds no log.", *map(str, skipped[:10])]), Place(whole.file))
    last.notes += [f"skipped {error}" for error in skipped]
    yield last


def _check(log: Log, file: str) -> None:
    taken = max(log.readings.height, log.labels.height, log.sensors.height)
    # A watch can lose its clock in mid-session; under that format's header, the rest is still read rightly.
    if log.refused.height > taken and not (taken and log.format == "ucami"):
        line, reason = log.refused.row(0)
        raise InputError(f"{reason}. Most rows are unusable, so none was taken.", Place(file, line))
    if not taken:
        raise InputError("there are no rows under the header. Export the file again.", Place(file))


def _finish(log: Log, document: LogFile, lines: Callable[[], Lines], options: Options) -> None:
    log.part = document.part
    texts = pl.Series([lines().at(line) for line in log.refused["line"]], dtype=pl.String)
    log.refused = log.refused.with_columns(text=texts)
    log.readings, log.labels, log.sensors = (_normal(frame) for frame in (log.readings, log.labels, log.sensors))
    if not options.encoding and (document.encoding or "").startswith("Windows"):
        _refuse_garbled(log, document.file)
        remedy = "If names look wrong, give --encoding and --replace."
        log.notes.append(f"it is read as {document.encoding}. {remedy}")


def _refuse_garbled(log: Log, file: str) -> None:
    """Bytes outside Unicode do not say which letters they stand for, and a wrong name would stay in the ontology."""
    names = pl.concat([log.sensors["source"], log.sensors["room"], log.labels["activity"]]).unique(maintain_order=True)
    if len(garbled := names.filter(names.str.contains(GARBLED))):
        message = f"is not UTF-8, and the name {garbled[0]} looks misread. Save it as UTF-8, or give its encoding"
        raise InputError(f"{message}, as in --encoding windows-1252 or windows-1251.", Place(file))


def _normal(frame: pl.DataFrame) -> pl.DataFrame:
    """Names with composed accents and single spaces, so that they compare as they look."""
    for column in frame.select(pl.col(pl.String)).columns:
        names = frame[column].unique().drop_nulls()
        tidy = names.str.normalize("NFC").str.replace_all(r"[\s\p{Cc}\x{FFFE}\x{FFFF}]+", " ").str.strip_chars()
        if (names != tidy).any():
            frame = frame.with_columns(pl.col(column).replace(names, tidy))
    return frame

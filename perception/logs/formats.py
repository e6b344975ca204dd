"""Recognises a log's format from its content, and reads it."""

from pathlib import Path

import polars as pl

from perception.errors import InputError, Place
from perception.logs.aras import is_aras, read_aras
from perception.logs.casas import is_casas, read_casas
from perception.logs.log import Log, Options, UnknownFormat
from perception.logs.opportunity import is_opportunity, read_opportunity
from perception.logs.recorder import is_database, read_recorder
from perception.logs.tables import read_table
from perception.logs.ucami import is_ucami, read_ucami
from perception.logs.xes import is_xes, read_xes
from perception.text import read_text

READERS = {
    "table": read_table,
    "casas": read_casas,
    "aras": read_aras,
    "ucami": read_ucami,
    "opportunity": read_opportunity,
    "xes": read_xes,
}
# Other names that people know the formats by.
FORMATS = {name: name for name in (*READERS, "recorder")} | dict.fromkeys(
    ("csv", "tsv", "ordonez", "kasteren"), "table"
)


def read_log(path: Path, options: Options, format: str | None = None) -> Log:
    """The file's content; `refused` gains the `text` of each row. Raises `InputError` if the file is unusable."""
    place = Place(str(path))
    if format is not None and format not in FORMATS:
        raise InputError(f"{format} is no format. Choose from {', '.join(FORMATS)}.")
    if not path.is_file():
        raise InputError("no such file. Check the path.", place)
    if format == "recorder" or is_database(path):
        log, text = read_recorder(path, options), ""
    else:
        text = read_text(path)
        log = READERS[FORMATS[format]](text, options, str(path)) if format else _recognise(text, options, str(path))
    taken = max(log.readings.height, log.labels.height, log.sensors.height)
    # A watch can lose its clock in mid-session; under that format's header, the rest is still read rightly.
    if log.refused.height > taken and not (taken and log.format == "ucami"):
        line, reason = log.refused.row(0)
        raise InputError(f"{reason}. Most rows are unusable, so none was taken.", place._replace(line=line))
    if not taken:
        raise InputError("there are no rows under the header. Export the file again.", place)
    lines = pl.Series("text", text.split("\n") if log.refused.height else [], pl.String)
    log.refused = log.refused.with_columns(pl.lit(lines).gather(pl.col("line") - 1, null_on_oob=True))
    log.readings, log.labels, log.sensors = (_normal(frame) for frame in (log.readings, log.labels, log.sensors))
    return log


def _recognise(text: str, options: Options, file: str) -> Log:
    if is_xes(text):
        return read_xes(text, options, file)
    if is_aras(text):
        return read_aras(text, options, file)
    if not options.columns and is_opportunity(text):
        return read_opportunity(text, options, file)
    if not options.columns and is_ucami(text):
        return read_ucami(text, options, file)
    try:
        return read_table(text, options, file)
    except UnknownFormat:
        # A table whose header is not understood needs --columns; only a file without a header is a CASAS log.
        if options.columns or not is_casas(text):
            raise
    return read_casas(text, options, file)


def _normal(frame: pl.DataFrame) -> pl.DataFrame:
    """Names with composed accents and single spaces, so that they compare as they look."""
    for column in frame.select(pl.col(pl.String)).columns:
        names = frame[column].unique().drop_nulls()
        tidy = names.str.normalize("NFC").str.replace_all(r"[\s\p{Cc}\x{FFFE}\x{FFFF}]+", " ").str.strip_chars()
        if (names != tidy).any():
            frame = frame.with_columns(pl.col(column).replace(names, tidy))
    return frame

"""ARAS days: a line a second, with the states of 20 sensors and the activity of each of two residents."""

import re
from datetime import datetime, timedelta
from pathlib import Path

import polars as pl

from perception.errors import InputError, Place
from perception.logs.document import LogFile
from perception.logs.headless import GAPS, first_line, lines
from perception.logs.log import Log, Options
from perception.logs.rows import add_labels, add_readings, changes, runs, typed
from perception.text import read_text

SENSORS = 20
RESIDENTS = 2
ROW = rf"^[{GAPS}]*(?:[01][{GAPS}]+){{{SENSORS}}}[0-9]+[{GAPS}]+[0-9]+[{GAPS}]*$"
README = "[Rr][Ee][Aa][Dd][Mm][Ee]"
FIRST_DAY = datetime(2000, 1, 1)  # The files have no dates.


def is_aras(document: LogFile, options: Options) -> bool:
    """Whether the first line is 20 states and two activity numbers."""
    return re.match(ROW, first_line(document.text)) is not None


def read_aras(document: LogFile, options: Options) -> list[Log]:
    """The day's changes of state, and each resident's labels."""
    file = document.file
    day = re.search(r"(?i)day\D?(\d{1,4})", Path(file).name)
    if day is None:
        raise InputError("an ARAS file's name must give its day, as DAY_7.txt does. Rename it.", Place(file))
    log = Log("aras", notes=[f"ARAS has no dates: day 1 is read as {FIRST_DAY:%Y-%m-%d}."])
    legend, log.home = _legend(Path(file))
    entries = [re.split(r"\s*\t\s*|\s{2,}", line.strip()) for line in legend.split("\n")]
    sensors = _sensors(entries, log, file)
    activities = {entry[0]: entry[1] for entry in entries if len(entry) == 2}

    midnight = FIRST_DAY + timedelta(int(day[1]) - 1)
    rows = typed(_seconds(document.text, midnight), log, options, file)
    readings = changes(rows, dict(sensors.select("column", "source").rows()))
    readings = readings.join(sensors.drop("column"), on="source", maintain_order="left")
    add_readings(log, typed(readings, log, options, file))
    for resident in range(1, RESIDENTS + 1):
        activity = pl.col(str(SENSORS + resident)).replace(activities)
        samples = rows.select("line", "time", activity=activity, actor=pl.lit(str(resident)))
        add_labels(log, runs(samples, sampled=True))
    return [log]


def _sensors(entries: list[list[str]], log: Log, file: str) -> pl.DataFrame:
    """The `column`, `source`, `type` and `title` of each sensor, from the cells of the README's lines."""
    described = {entry[0]: entry for entry in entries if len(entry) == 4}
    columns = [str(number) for number in range(1, SENSORS + 1)]
    rows = [described.get(column, [column, f"sensor{column}", None, None]) for column in columns]
    sensors = pl.DataFrame(rows, dict.fromkeys(("column", "source", "type", "title"), pl.String), orient="row")
    if unnamed := len(set(columns) - described.keys()):
        log.notes.append(f"{unnamed} sensors keep their numbers: no README of the house beside the days names them.")
    if sensors["source"].n_unique() < SENSORS:
        raise InputError("the house's README gives two sensors the same ID. Rename one there.", Place(file))
    return sensors


def _seconds(text: str, midnight: datetime) -> pl.DataFrame:
    """A row for each line, with its time and its cells under their numbers, from 1."""
    columns = [str(number) for number in range(1, SENSORS + RESIDENTS + 1)]
    rows = lines(text).select(
        "line",
        time=pl.lit(midnight) + pl.duration(seconds=pl.int_range(pl.len())),
        source=pl.lit(""),
        problem=pl.when(~pl.col("text").str.contains(ROW)).then(pl.lit("expected 20 states and 2 activity numbers")),
        cells=pl.col("text").str.extract_all("[0-9]+").list.to_struct(fields=columns),
    )
    return rows.unnest("cells")


def _legend(day: Path) -> tuple[str, str | None]:
    """The text of the house's README, which names sensors and activities, and the house's name if it gives one."""
    for house in day.resolve().parents[:2]:
        for readme in sorted([*house.glob(f"{README}*"), *house.parent.glob(f"{README}_*")]):
            names_house = readme.stem.casefold() == f"readme_{house.name}".casefold()
            if not names_house and readme.stem.upper() != "README":
                continue
            text = read_text(readme)
            if "SENSOR EXPLANATIONS" in text.upper():
                return text, house.name if names_house else None
    return "", None

"""ARAS days: a line a second, with the states of 20 sensors and the activity of each of two residents."""

import re
from datetime import datetime, timedelta
from pathlib import Path

import polars as pl

from perception.errors import InputError, Place
from perception.logs.headless import GAPS, first_line, lines
from perception.logs.log import Log, Options
from perception.logs.rows import add_labels, add_readings, changes, runs, typed
from perception.text import read_text

SENSORS, RESIDENTS = 20, 2
ROW = rf"^[{GAPS}]*(?:[01][{GAPS}]+){{{SENSORS}}}[0-9]+[{GAPS}]+[0-9]+[{GAPS}]*$"
README = "[Rr][Ee][Aa][Dd][Mm][Ee]"
FIRST_DAY = datetime(2000, 1, 1)  # The files have no dates.


def is_aras(text: str) -> bool:
    return re.match(ROW, first_line(text)) is not None


def read_aras(text: str, options: Options, file: str) -> Log:
    day = re.search(r"(?i)day\D?(\d{1,4})", Path(file).name)
    if day is None:
        raise InputError("an ARAS file's name must give its day, as DAY_7.txt does. Rename it.", Place(file))
    log = Log("aras", notes=[f"ARAS has no dates: day 1 is read as {FIRST_DAY:%Y-%m-%d}."])
    legend, log.home = _legend(Path(file))
    entries = [re.split(r"\s*\t\s*|\s{2,}", line.strip()) for line in legend.split("\n")]
    described = {entry[0]: tuple(entry[1:]) for entry in entries if len(entry) == 4}
    activities = {entry[0]: entry[1] for entry in entries if len(entry) == 2}
    sensors = {str(i): described.get(str(i), (f"sensor{i}", None, None)) for i in range(1, SENSORS + 1)}
    if unnamed := len(sensors.keys() - described.keys()):
        log.notes.append(f"{unnamed} sensors keep their numbers: no README of the house beside the days names them.")
    if len({name for name, *_ in sensors.values()}) < SENSORS:
        raise InputError("the house's README gives two sensors the same ID. Rename one there.", Place(file))

    fields = [str(i) for i in range(1, SENSORS + RESIDENTS + 1)]
    rows = lines(text).select(
        "line",
        time=pl.lit(FIRST_DAY + timedelta(int(day[1]) - 1)) + pl.duration(seconds=pl.int_range(pl.len())),
        source=pl.lit(""),
        problem=pl.when(~pl.col("text").str.contains(ROW)).then(pl.lit("expected 20 states and 2 activity numbers")),
        cells=pl.col("text").str.extract_all("[0-9]+").list.to_struct(fields=fields),
    )
    rows = typed(rows.unnest("cells"), log, options, file)
    details = pl.DataFrame(list(sensors.values()), dict.fromkeys(("source", "type", "title"), pl.String), orient="row")
    readings = changes(rows, {column: name for column, (name, *_) in sensors.items()})
    add_readings(log, typed(readings.join(details, on="source", maintain_order="left"), log, options, file))
    for resident, column in enumerate(fields[SENSORS:], 1):
        own = rows.select("line", "time", activity=pl.col(column).replace(activities), actor=pl.lit(str(resident)))
        add_labels(log, runs(own, sampled=True))
    return log


def _legend(day: Path) -> tuple[str, str | None]:
    """The text of the house's README, which names sensors and activities, and the house's name if it gives one."""
    for house in day.resolve().parents[:2]:
        for readme in sorted([*house.glob(f"{README}*"), *house.parent.glob(f"{README}_*")]):
            named = readme.stem.casefold() == f"readme_{house.name}".casefold()
            if (named or readme.stem.upper() == "README") and "SENSOR EXPLANATIONS" in (
                text := read_text(readme)
            ).upper():
                return text, house.name if named else None
    return "", None

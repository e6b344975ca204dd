"""Dates and times as people and programs write them, read as instants."""

from datetime import timedelta

import polars as pl

from perception.errors import Place
from perception.logs.log import INSTANT, Log, Options, UnclearDates
from perception.logs.values import local_time
from perception.logs.zones import in_stated_zones

YEAR = "january february march april may june july august september october november december"
MONTHS = {name[:size]: number for number, name in enumerate(YEAR.split(), 1) for size in range(3, len(name) + 1)}
SPELLED = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(?P<a>[0-9]{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?(?P<mark>[-/. ]) ?(?P<b>[0-9]{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?"
    r"[-/., ]+(?P<c>[0-9]{1,4})(?:[t_, ]+| at )"
    r"(?P<hour>[0-9]{1,2})(?P<minute>:[0-9]{1,2}|\.[0-9]{2})"
    r"(?:[:.](?P<second>[0-9]{1,2})(?:[.,](?P<fraction>[0-9]+))?)?"
    r"\s?(?P<half>[ap])?\.?m?\.?\s?(?P<utc>z|utc|gmt)?"
    r"(?:(?P<sign>[+-])(?P<offset_hours>[01]?[0-9]):?(?P<offset_minutes>[0-9]{2})?)?$"
)
# Clocks with dashes, as file names need them, and with nothing between their parts.
RESPELLED = {
    r"([0-9][t_ ])([0-9]{1,2})-([0-9]{1,2})-([0-9]{1,2})": "${1}${2}:${3}:${4}",
    r"([0-9][t_ ])([0-9]{1,2})-([0-9]{2})( ?[ap]m)?$": "${1}${2}:${3}${4}",
    r"^((?:19|20)[0-9]{2})([0-9]{2})([0-9]{2})[t_ ]?([0-9]{2}):?([0-9]{2}):?([0-9]{2})($|[^0-9])": (
        "${1}-${2}-${3} ${4}:${5}:${6}${7}"
    ),
}
JITTER = timedelta(minutes=1)  # Rows this far out of order do not mean that clocks went back.
YEARS = (1971, 2200)
SPREADSHEET_EPOCH = 25569  # 1970-01-01 as a spreadsheet's day number.


def instants(
    cells: pl.Series,
    lines: pl.Series,
    options: Options,
    file: str,
    sources: pl.Series | None = None,
    zones: pl.Series | None = None,
    days_later: int = 0,
    log: Log | None = None,
) -> pl.DataFrame:
    """Columns `instant`, in UTC, and `problem`, where that is null.

    A time is in the zone that it gives, else in that of its row in `zones`. Otherwise it is `local`, in the options'.
    In the hour that clocks repeat, `early` and `late` differ, and `guessed` is set unless the rows' order told which.
    The `log` is told in which order of day, month and year its dates were read.
    """
    if cells.dtype == INSTANT:
        return cells.to_frame("instant").with_columns(
            problem=pl.lit(None, pl.String), guessed=False, local=False, early="instant", late="instant"
        )
    frame = (
        _wall_clock(cells, lines, options, log or Log(""), file)
        if cells.dtype == pl.String
        else cells.to_frame("wall").with_columns(zoned=False)
    )
    if days_later:
        frame = frame.with_columns(pl.col("wall") + timedelta(days_later))
    wall = pl.col("wall")
    local = pl.when(~pl.col("zoned")).then("wall")
    frame = frame.with_columns(
        pl.when(wall.is_between(pl.datetime(YEARS[0], 1, 1), pl.datetime(YEARS[1], 1, 1))).then(wall)
    ).with_columns(early=local_time(local, options.zone, "earliest"), late=local_time(local, options.zone, "latest"))
    frame = frame.with_columns(local=pl.when(wall.is_not_null()).then(~pl.col("zoned")))
    if zones is not None:
        frame = in_stated_zones(frame.with_columns(zone=zones, line=lines), file)
    frame = frame.with_columns(
        instant=pl.coalesce("early", wall.dt.replace_time_zone("UTC").cast(INSTANT)), guessed=False
    )
    if (frame["early"] != frame["late"]).any():
        # A row without a time does not interrupt the order of the others.
        twice = pl.when(wall.is_not_null()).then(pl.col("early").ne_missing(pl.col("late")))
        frame = frame.with_columns(
            twice=twice.forward_fill().fill_null(False), order=wall.forward_fill(), list=_lists(sources)
        )
        frame = _repeated_hour(frame.reverse()).reverse() if _is_newest_first(frame) else _repeated_hour(frame)
    return _with_problems(frame, options.zone)


def _with_problems(frame: pl.DataFrame, zone: str) -> pl.DataFrame:
    """The columns that `instants` gives, with a `problem` for each time that was not read or that clocks skipped."""
    wall = pl.col("wall")
    skipped = wall.is_not_null() & ~pl.col("zoned") & pl.col("early").is_null()
    unread = "no date and time such as 2024-03-31 14:05:00"
    absent = f"clocks in {zone} skipped this time; give the logger's zone with --tz"
    misstated = "the zone that the file gives skipped this time"
    kind = pl.Enum([unread, absent, misstated])
    problem = (
        pl.when(wall.is_null()).then(pl.lit(unread, kind))
        .when(skipped & pl.col("local")).then(pl.lit(absent, kind))
        .when(skipped).then(pl.lit(misstated, kind))
    )  # fmt: skip
    frame = frame.with_columns(problem=problem)
    return frame.select(pl.when(~skipped).then("instant"), "problem", "guessed", "local", "early", "late")


def _lists(sources: pl.Series | None) -> pl.Series | int:
    """For each row, the number of its sensor's list if the rows are sorted by sensor, and otherwise 0.

    The time steps back at each new list, whatever the clocks do.
    """
    if sources is None:
        return 0
    lists = sources.rle_id()
    is_sorted_by_sensor = lists[-1] + 1 == sources.n_unique() < len(sources)
    return lists if is_sorted_by_sensor else 0


def _is_newest_first(frame: pl.DataFrame) -> bool:
    """Whether most rows are earlier than the one above. One step back in the repeated hour may be the clocks' own."""
    step = pl.when(pl.col("list") == pl.col("list").shift(1)).then(pl.col("order").diff())
    twice = pl.col("twice")
    back = step < pl.duration()
    forward = step > pl.duration()
    clocks_went_back = (back & twice & twice.shift(1)).any()
    return bool(frame.select(back.sum() - clocks_went_back > forward.sum()).item())


def _repeated_hour(frame: pl.DataFrame) -> pl.DataFrame:
    """The times, with rows in the second pass of a repeated hour once the time has stepped back within it."""
    twice = pl.col("twice")
    run = (pl.col("list").cast(pl.Int64) * 2 + twice).rle_id()  # One list's rows, inside that hour or outside it.
    frame = frame.with_columns(run=run, back=twice & (run.diff() == 0) & (pl.col("order").diff() < -JITTER))
    second = pl.col("back").fill_null(False).cum_sum().over("run") > 0
    return frame.with_columns(
        instant=pl.when(second).then("late").otherwise("instant"),
        guessed=twice & pl.col("wall").is_not_null() & ~pl.col("back").any().over("run"),
    )


def _wall_clock(cells: pl.Series, lines: pl.Series, options: Options, log: Log, file: str) -> pl.DataFrame:
    """Columns `wall` and `zoned`; where the text gives a zone, `wall` is the time in UTC."""
    sample = cells.drop_nulls().head(1)
    separator = "T" if sample.str.contains("T", literal=True).any() else " "
    zoned = bool(sample.str.contains(r":[0-9.]+(Z|[+-][0-9:]+)$").any())
    pattern = f"%Y-%m-%d{separator}%H:%M:%S%.f" + ("%#z" if zoned else "")
    frame = pl.DataFrame({"text": cells, "line": lines})
    text = pl.col("text")
    # Most logs are ISO 8601 throughout, which one pass reads; the rest are taken apart field by field.
    iso = text.str.to_datetime(pattern, time_unit="us", strict=False, cache=False).dt.replace_time_zone(None)
    frame = frame.lazy().with_columns(wall=pl.when(text.str.slice(4, 1) == "-").then(iso), zoned=zoned).collect()
    others = frame.with_row_index().filter(pl.col("wall").is_null() & text.is_not_null())
    if others.is_empty():
        return frame.select("wall", "zoned")
    spelled = _spelled(others, options, log, file)
    counted = _counted(others["text"])
    read = spelled.with_columns(pl.coalesce("wall", counted["wall"]), pl.col("zoned") | counted["zoned"])
    return pl.DataFrame([frame[name].scatter(others["index"], read[name]) for name in ("wall", "zoned")])


def _counted(cells: pl.Series) -> pl.DataFrame:
    """Columns `wall` and `zoned` for Unix times, whose size tells their unit, and spreadsheets' local day numbers."""
    count = pl.col("count")
    micros = pl.coalesce(
        pl.when(count.is_between(30_000, 80_000)).then(((count - SPREADSHEET_EPOCH) * 86_400).round() * 1e6),
        *(pl.when(count.is_between(3e8 * unit, 5e9 * unit)).then(count * (1e6 / unit)) for unit in (1, 1e3, 1e6, 1e9)),
    )
    # A spreadsheet shows 1711893900000 as 1.71189E+12, and saves it so: the time is lost.
    plain = pl.when(pl.first().str.contains(r"^[0-9]+([.,][0-9]*)?$")).then(pl.first().str.replace(",", "."))
    frame = cells.to_frame().select(count=plain.cast(pl.Float64))
    return frame.select(
        wall=micros.round().cast(pl.Int64).cast(pl.Datetime("us")),
        zoned=((count > 1e6) & micros.is_not_null()).fill_null(False),
    )


def _spelled(rows: pl.DataFrame, options: Options, log: Log, file: str) -> pl.DataFrame:
    """Columns `wall` and `zoned` for dates and times that are written out in any way but ISO 8601."""
    text = pl.col("text").str.to_lowercase().str.replace_all(r"\s+", " ")
    if not rows["text"].str.contains(":", literal=True).all() or rows["text"].str.contains("^[0-9]{8}").any():
        for pattern, replacement in RESPELLED.items():
            text = text.str.replace(pattern, replacement)
    frame = rows.lazy().select("line", "text", fields=text.str.extract_groups(SPELLED)).unnest("fields").collect()
    frame = frame.with_columns(micros=_since_midnight(), zoned=pl.coalesce("utc", "sign").is_not_null())
    frame = (
        frame.lazy()
        .with_columns(ymd=_date_time("a", "b", "c"), dmy=_date_time("c", "b", "a"), mdy=_date_time("c", "a", "b"))
        .collect()
    )
    evident = (
        pl.when(pl.col("a").str.contains("^[0-9]{4}$")).then("ymd")
        .when(_number("a").is_null()).then("mdy")
        .when(_number("b").is_null()).then("dmy")
    )  # fmt: skip
    frame = frame.with_columns(wall=evident)
    unclear = frame.filter(pl.col("a").str.contains("^[0-9]{1,2}$") & _number("b").is_not_null())
    if unclear.is_empty():
        return frame.select("wall", "zoned")
    chosen = pl.when(pl.col("a").str.len_chars() <= 2).then(_date_order(unclear, options, log, file))
    return frame.select(pl.coalesce("wall", chosen), "zoned")


def _number(field: str) -> pl.Expr:
    return pl.col(field).cast(pl.Int64, strict=False)


def _since_midnight() -> pl.Expr:
    """The microseconds since midnight, less any offset from UTC, from the fields of SPELLED. Null for no such time."""
    hour = _number("hour")
    minute = pl.col("minute").str.slice(1).cast(pl.Int64)
    second = _number("second").fill_null(0)
    half = pl.col("half")
    last_hour = half.replace_strict({"a": 12, "p": 23}, default=24)
    valid = (hour <= last_hour) & (minute < 60) & (second <= 60)
    hour = pl.when(half.is_null()).then(hour).when(half == "p").then(hour % 12 + 12).otherwise(hour % 12)
    sign = pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    minutes_east = sign * (_number("offset_hours") * 60 + _number("offset_minutes").fill_null(0))
    fraction = pl.col("fraction").str.pad_end(6, "0").str.head(6).cast(pl.Int64).fill_null(0)
    seconds = (hour * 60 + minute - minutes_east.fill_null(0)) * 60 + second
    return pl.when(valid).then(seconds * 1_000_000 + fraction)


def _date_time(year: str, month: str, day: str) -> pl.Expr:
    """The date and time, if the fields of these names are the year, the month and the day."""
    century = pl.when(_number(year) >= 100).then(0).when(_number(year) < 70).then(2000).otherwise(1900)
    month_number = pl.coalesce(_number(month), pl.col(month).replace_strict(MONTHS, default=None))
    date = pl.format("{}-{}-{}", century + _number(year), month_number, day).str.to_date("%Y-%m-%d", strict=False)
    return date.cast(pl.Datetime("us")) + pl.duration(microseconds="micros")


def _date_order(rows: pl.DataFrame, options: Options, log: Log, file: str) -> str:
    """The order of day, month and year that was given, else the only one that fits, else that of earlier files."""
    if options.dates:
        log.date_order = options.dates
        return options.dates
    possible = _possible_orders(rows)
    unreadable = rows.select(pl.coalesce(possible)).null_count().item()
    fitting = [order for order in possible if rows[order].null_count() == unreadable]
    # One mistyped date must not turn every other date round.
    if len(fitting) == 1 and _decisive(rows, fitting[0], possible):
        log.date_order = fitting[0]
        return fitting[0]
    differing = rows.filter(pl.any_horizontal(pl.col(possible).ne_missing(pl.col("dmy"))))
    if differing.is_empty():
        return "dmy"
    earlier = options.date_orders.get(log.header or "", "")
    # Those who write the month first use no points, so such a file comes from elsewhere.
    is_foreign = earlier == "mdy" and differing["text"].str.contains(r"^[0-9]+\.").any()
    if earlier in fitting and not is_foreign:
        log.borrows_date_order = True
        note = f"its dates are read as {earlier}, like those of an earlier file with this header. --dates overrules."
        if note not in log.notes:
            log.notes.append(note)
        return earlier
    readable = [order for order in possible if differing[order].count()]
    choices = " or ".join(f"--dates {order}" for order in readable)
    parts = "the day, the month or the year" if "ymd" in readable else "the day or the month"
    message = f"{differing['text'][0]} does not show whether {parts} comes first. Give {choices}."
    raise UnclearDates(message, Place(file, differing["line"][0]))


def _possible_orders(rows: pl.DataFrame) -> list[str]:
    """The orders that are worth trying. A year of two digits may stand at either end, but changes less than a day."""
    if (rows["c"].str.len_chars() > 2).any() or rows["a"].n_unique() > rows["c"].n_unique():
        return ["dmy", "mdy"]
    if rows["c"].n_unique() > 2 * rows["a"].n_unique() and rows["ymd"].count():
        return ["ymd"]
    return ["dmy", "mdy", "ymd"]


def _decisive(rows: pl.DataFrame, order: str, possible: list[str]) -> bool:
    """Whether enough rows speak against each other order. One does in a short file, unless the order is a rare one."""
    against = (rows[other].null_count() - rows[order].null_count() for other in possible if other != order)
    fewest = min(against, default=rows.height)
    rare = rows["mark"][0] == "." and order != "dmy"
    return fewest > 1 or fewest == rows.height or (rows.height < 20 and not rare)

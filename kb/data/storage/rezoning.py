"""Moves an entry's days, and its times without an offset, to the zone that kb.toml names now."""

from dataclasses import replace
from uuid import uuid4

import polars as pl

from kb.data.storage.corrections import CORRECTIONS
from kb.data.storage.coverage import covered, observed
from kb.data.storage.manifest import LIVE, Entry
from kb.data.storage.parts import SCHEMAS, Content
from kb.data.storage.wall_clock import SKIPPED, WALL_CLOCK, moved
from perception.logs.clock import instants
from perception.logs.log import INSTANT, Options, shaped
from reasoning import spans

TIMES = pl.col("time", "end")
Spans = list[list[int]]


def rezoned(entry: Entry, before: Content, new: str) -> tuple[Entry, Content | None]:
    """The entry as an ingest in the new zone would have made it, and its rows unless the stored ones still hold."""
    old = str(entry.zone)
    flags = pl.concat([before.readings[WALL_CLOCK], before.labels[WALL_CLOCK], before.skipped[WALL_CLOCK]])
    result = replace(entry, id=uuid4().hex, zone=new)
    if not flags.any() and entry.format in (CORRECTIONS, LIVE):
        return replace(entry, zone=new), None
    if entry.format == CORRECTIONS:
        result.covers = [moved(span, old, new) for span in entry.covers]
        return result, _correction(before, result.covers)

    def adjusted(actual: Spans, usual_before: Spans, usual_after: Spans) -> Spans:
        """The usual time of the moved rows, with what the entry had over it and without what it lacked."""
        added = spans.without(actual, usual_before).tolist()
        lacking = spans.without(usual_before, actual).tolist()
        if 2 * flags.sum() >= len(flags):
            added = [moved(span, old, new) for span in added]
            lacking = [moved(span, old, new) for span in lacking]
        time: Spans = spans.without(usual_after + added, lacking).tolist()
        return time

    after = _placed(entry, before, old, new)
    result.observes = adjusted(
        entry.observes, observed(entry, before.readings, old), observed(entry, after.readings, new)
    )
    result.covers = adjusted(
        entry.covers,
        covered(entry, before.readings, before.labels, old),
        covered(entry, after.readings, after.labels, new),
    )
    return result, after


def _correction(content: Content, time: Spans) -> Content:
    """A correction's rows at that time. It is never kept aside: where clocks skipped a bound, it takes in that hour."""
    times = pl.DataFrame(time, ["time", "end"], orient="row").cast(INSTANT)
    label = content.labels.drop("time", "end").head(1)
    return content._replace(labels=times.join(label, how="cross"), skipped=content.skipped.clear())


def _placed(entry: Entry, content: Content, old: str, new: str) -> Content:
    """The rows in the new zone. Those whose time its clocks skip are kept aside, and those kept aside so far return."""
    shown = TIMES.dt.convert_time_zone(old).dt.replace_time_zone("UTC")
    placed = []
    skipped = []
    for rows, name in ((content.readings, "source"), (content.labels, "activity")):
        waiting = content.skipped.drop_nulls(name).select(rows.columns)
        written = pl.concat([rows.filter(WALL_CLOCK).with_columns(shown), waiting])
        if entry.format != LIVE:  # The order of the rows tells the two passes of an hour apart.
            written = written.sort("line", maintain_order=True)
        times = _in_zone(written, new, entry.path)
        absent = times["time"].is_null() | (times["end"].is_null() & written["end"].is_not_null())
        together = pl.concat([rows.filter(~pl.col(WALL_CLOCK)), written.with_columns(times).filter(~absent)])
        placed.append(together if entry.format == LIVE else together.sort("line", maintain_order=True))
        skipped.append(shaped(written.filter(absent), content.skipped.schema))
    aside = pl.concat(skipped)
    return Content(placed[0], placed[1], _refused(content, aside, new), aside)


def _in_zone(rows: pl.DataFrame, zone: str, file: str) -> pl.DataFrame:
    """Columns `time` and `end`, from what the clock showed. Of two possible ends, the first that can be is meant."""
    sources = rows.get_column("source", default=None)
    start, end = (
        instants(rows[name].dt.replace_time_zone(None), rows["line"], Options(zone), file, sources)
        for name in ("time", "end")
    )
    ends = pl.when(pl.col("early") < start["instant"]).then("late").otherwise("early")
    return end.select(time=start["instant"], end=ends)


def _refused(content: Content, skipped: pl.DataFrame, zone: str) -> pl.DataFrame:
    """The refused rows, with those that this zone's clocks skipped in place of those that the old one's did."""
    was_skipped = pl.col("reason").str.starts_with(SKIPPED) & pl.col("line").is_in(content.skipped["line"].implode())
    now = skipped.unique("line", keep="first").select(
        "line",
        reason=pl.lit(f"{SKIPPED}{zone} skipped this time; check the timezone in kb.toml"),
        text=pl.concat_str(
            pl.col("time").dt.strftime("%F %T"),
            "source",
            "word",
            "number",
            "activity",
            separator=",",
            ignore_nulls=True,
        ),
    )
    return pl.concat([content.refused.filter(~was_skipped), shaped(now, SCHEMAS["refused"])]).sort("line")

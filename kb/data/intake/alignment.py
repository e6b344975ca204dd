"""Makes a new entry agree with its home's stored ones, where two exports tell the same thing differently."""

from collections.abc import Sequence

import polars as pl

from kb.data.storage.manifest import Entry
from kb.data.storage.parts import TIME, identity
from perception.logs.names import unspaced
from reasoning.spans import SECOND

FEWEST_MATCHES = 3


def usual_names(entry: Entry, others: Sequence[Entry]) -> dict[str, str]:
    """For each of the entry's sensors that the other entries know by another name, that name.

    A file in which two rooms have a `motion` calls them `kitchen_motion` and `hall_motion`. A file in which only one
    of them reports calls it `motion`. The name that came first stays. So it is with devices, types and units.
    """
    if not any(log.rooms or log.long_names for log in (entry, *others)):
        return {}
    known = {unspaced(source): source for other in others for source in other.sources}
    by_long_name = {name: source for other in others for source, name in _long_names(other)}
    names = {
        source: by_long_name[unspaced(source)]
        for source in entry.sources
        if unspaced(source) in by_long_name and unspaced(source) not in known
    }
    names |= {source: known[name] for source, name in _long_names(entry) if name in known and name not in by_long_name}
    staying = set(entry.sources) - names.keys()
    return {source: name for source, name in names.items() if name not in staying}


def _long_names(entry: Entry) -> list[tuple[str, str]]:
    """Each sensor with each name that it would have beside a namesake, as names are compared."""
    pairs = [(source, room + source) for source, room in entry.rooms.items()]
    pairs += [(source, name) for source, names in entry.long_names.items() for name in names]
    return [(source, unspaced(name)) for source, name in pairs]


def may_differ_in_precision(rows: pl.DataFrame, stored: pl.DataFrame) -> bool:
    """Whether the rows have whole seconds where the stored ones have fractions, or the other way round."""
    ours, theirs = (table["time"].to_physical().to_numpy() % SECOND == 0 for table in (rows, stored))
    return bool((ours.any() and not theirs.all()) or (theirs.any() and not ours.all()))


def with_stored_times(rows: pl.DataFrame, new: pl.DataFrame, stored: pl.DataFrame) -> pl.DataFrame | None:
    """The rows, with the stored time for each that is stored already with more or fewer digits. None if none is.

    `new` are the rows that are not stored as they are, and `stored` those of that time that the file lacks. Most of
    the new rows of that time must match, or they are other readings that happen to share a second.
    """
    said = [name for name in identity(stored) if name not in ("time", "end", "rank")]
    meanwhile = TIME.is_between(stored.select(TIME.min()).item() - SECOND, stored.select(TIME.max()).item() + SECOND)
    new = new.filter(meanwhile)
    if "source" in said:
        new = new.join(stored, on="source", how="semi")

    def matches(rounding: int) -> pl.DataFrame:
        """The pairs of a new and a stored row in one second, once `rounding` is added to both times."""
        second = ((TIME + rounding) // SECOND).alias("second")
        ours, theirs = (
            table.sort("time", maintain_order=True)
            .with_columns(second)
            .with_columns(rank=pl.col("line").cum_count().over("second", *said))
            for table in (new, stored)
        )
        pairs = ours.join(theirs, on=["second", "rank", *said], nulls_equal=True, suffix="_stored")
        return pairs.filter((TIME % SECOND == 0) | (pl.col("time_stored").to_physical() % SECOND == 0))

    pairs = max(matches(0), matches(SECOND // 2), key=len)  # An export cuts the fraction off, or rounds it.
    if pairs.height < FEWEST_MATCHES or 2 * pairs.height <= new.height:
        return None
    keys = ["line", "time", *said]
    times = pairs.select(*keys, "time_stored", "end_stored").unique(keys)
    rows = rows.join(times, on=keys, how="left", nulls_equal=True, maintain_order="left")
    same_end = (pl.col("end") - pl.col("end_stored")).to_physical().abs() < SECOND
    rows = rows.with_columns(
        time=pl.coalesce("time_stored", "time"), end=pl.when(same_end).then("end_stored").otherwise("end")
    )
    return rows.drop("time_stored", "end_stored")

"""The record of what was forgotten, by which it is kept out. It holds spans and digests, and no name or reading."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from hashlib import sha256
from pathlib import Path

import polars as pl

from kb.data.storage.wall_clock import WALL_CLOCK, moved
from perception.logs.log import INSTANT
from reasoning import spans
from reasoning.arrays import Ints

FEWEST_ROWS = 8  # The digest of an hour or a day with fewer could be guessed, and would prove little.


@dataclass
class Forgotten:
    """A span of one home. With `paths` it is forgotten only of that file, and of its copies.

    A copy is a file that has one of the `marks`, which are digests of the forgotten rows.
    """

    home: str
    time: list[int]
    zone: str | None  # The workspace's at that time, if it is known.
    paths: list[str] = field(default_factory=list)
    marks: list[str] = field(default_factory=list)
    whole_file: bool = False
    lifted: list[str] = field(default_factory=list)  # The paths that were let back in.
    # The digest of each path that the rows came from, with the zone that --tz gave for it, if any.
    origins: dict[str, str | None] = field(default_factory=dict)

    def span(self, zone: str, wall_clock: bool) -> list[int]:
        """Where the forgotten rows lie now. Those without an offset move when the workspace's zone is corrected."""
        return moved(self.time, self.zone, zone) if wall_clock and self.zone else self.time

    def as_read_again(self, paths: set[str], given_zone: str | None, zone: str) -> "list[Forgotten]":
        """This record and, if its file is now read with another --tz than before, one for where the rows then lie."""
        earlier_zones = {self.origins[path] for path in paths & self.origins.keys()} - {given_zone}
        shifted = [moved(self.time, earlier or self.zone or zone, given_zone or zone) for earlier in earlier_zones]
        return [self, *(replace(self, time=time, zone=None) for time in shifted)]

    def applies_to(self, paths: set[str]) -> bool:
        """Whether it bars its span for a file with these path digests."""
        return paths.isdisjoint(self.lifted) and (not self.paths or not paths.isdisjoint(self.paths))


@dataclass(frozen=True)
class Barred:
    """The time in which a file's rows stay out."""

    with_offset: Ints
    wall_clock: Ints

    @classmethod
    def by(cls, records: list[Forgotten], zone: str) -> "Barred":
        return cls(
            spans.united([record.span(zone, False) for record in records]),
            spans.united([record.span(zone, True) for record in records]),
        )

    @property
    def every_span(self) -> list[list[int]]:
        """The spans for rows with an offset, and those for rows without. They may overlap."""
        return [*self.with_offset.tolist(), *self.wall_clock.tolist()]

    def holds(self, time: int, wall_clock: bool) -> bool:
        return any(start <= time < end for start, end in (self.wall_clock if wall_clock else self.with_offset))

    def time_of(self, wall_clock: pl.Series) -> Ints:
        """The time that is barred for any of these rows."""
        wall = self.wall_clock.tolist() if wall_clock.any() else []
        with_offset = [] if wall_clock.all() else self.with_offset.tolist()
        return spans.united(wall + with_offset)

    def starts_in(self, rows: pl.DataFrame) -> pl.Series:
        times = rows["time"].to_physical().to_numpy()
        wall = pl.Series(spans.contain(self.wall_clock, times))
        return wall.zip_with(rows[WALL_CLOCK], pl.Series(spans.contain(self.with_offset, times)))

    def outside(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The rows without this time. An interval that reaches into it keeps the parts outside."""
        for wall_clock, time in ((True, self.wall_clock), (False, self.with_offset)):
            if (rows[WALL_CLOCK] == wall_clock).any():
                for start, end in time.tolist():
                    rows = _outside(rows, pl.col(WALL_CLOCK) == wall_clock, start, end)
        return rows


def _outside(rows: pl.DataFrame, concerned: pl.Expr, start: int, stop: int) -> pl.DataFrame:
    first = pl.lit(start).cast(INSTANT)
    last = pl.lit(stop).cast(INSTANT)
    time = pl.col("time")
    end = pl.col("end")
    earlier = rows.filter(~concerned | (time < first)).with_columns(
        end=pl.when(concerned & (end >= first)).then(first - pl.duration(microseconds=1)).otherwise(end)
    )
    later = rows.filter(concerned & ((time >= last) | (end > last))).with_columns(time=pl.max_horizontal(time, last))
    return pl.concat([earlier, later])


def digest(text: str) -> str:
    return sha256(text.encode(errors="backslashreplace")).hexdigest()[:16]


def path_digests(root: Path, paths: Iterable[str]) -> set[str]:
    """Of each path as it is, and as seen from the workspace, which may move with the file."""
    given = list(paths)
    relative = [os.path.relpath(path, root) for path in given if Path(path).is_absolute()]
    return set(map(digest, given + relative))


def marks(readings: pl.DataFrame, labels: pl.DataFrame, zone: str) -> set[str]:
    """Digests of all rows together, and of those of each hour and day. A copy shares some, even if it has rolled on."""
    time = pl.col("time")
    shown = time.dt.convert_time_zone(zone).dt.replace_time_zone(None)
    as_written = pl.when(WALL_CLOCK).then(shown).otherwise(time.dt.replace_time_zone(None)).alias("time")
    said = [
        readings.select(as_written, text=pl.concat_str("source", "word", "number", separator=",", ignore_nulls=True)),
        labels.select(as_written, text=pl.concat_str("activity", (pl.col("end") - time).to_physical(), separator=",")),
    ]
    rows = pl.concat(said).sort("time", "text").with_columns(text=pl.format("{},{}", time.to_physical(), "text"))
    texts = [rows["text"].str.join("\n").item()] if rows.height else []
    for period in ("1h", "1d"):
        groups = rows.group_by(time.dt.truncate(period)).agg(pl.col("text").str.join("\n"), pl.len())
        texts += groups.filter(pl.col("len") >= FEWEST_ROWS)["text"].to_list()
    return set(map(digest, texts))

"""Keeps what was forgotten out of the entries of the store."""

from dataclasses import replace
from functools import cache
from typing import NamedTuple
from uuid import uuid4

import polars as pl

from kb.data.forgotten import Barred, Forgotten, digest, marks, path_digests
from kb.data.store import Entry, Manifest, Store
from kb.data.wall_clock import WALL_CLOCK
from reasoning import spans


class Rest(NamedTuple):
    """What is left of an entry, if anything, and how many readings and labels are gone altogether."""

    entry: Entry | None
    readings: int = 0
    labels: int = 0


def barring(store: Store, manifest: Manifest, entry: Entry, zone: str) -> list[Forgotten]:
    """The records that concern a new entry: those of its home's time, of its path, and of a file that it copies."""
    paths = path_digests(store.root, entry.paths)

    @cache
    def marks_in(start: int, end: int) -> set[str]:
        """The digests of the entry's rows in this span, to compare with those of a forgotten file."""
        if not entry.has_clock:
            return {recordings_mark(entry)}
        content = store.content(entry)
        within = pl.col("time").to_physical().is_between(start, end, closed="left")
        readings = content.readings.filter(within)
        labels = content.labels.filter(within)
        # The file that was forgotten may have lacked a span that was forgotten before.
        barred = Barred.by([record for record in manifest.forgotten_of(entry.home) if not record.whole_file], zone)
        cut = marks(barred.outside(readings), barred.outside(labels), zone) if reaches(entry, barred) else set()
        return marks(readings, labels, zone) | cut

    def is_copy(record: Forgotten) -> bool:
        places = {tuple(record.span(zone, wall_clock)) for wall_clock in (False, True)}
        return bool(record.marks) and any(not marks_in(*span).isdisjoint(record.marks) for span in places)

    return [
        record
        for record in manifest.forgotten_of(entry.home)
        if paths.isdisjoint(record.lifted) and reaches(entry, Barred.by([record], zone))
        if record.applies_to(paths) or is_copy(record)
    ]


def recordings_mark(entry: Entry) -> str:
    """A digest by which a file that counts frames is known under any name."""
    return digest(repr((entry.format, sorted(entry.recordings), sorted(entry.sources), sorted(entry.activities))))


def whole_time(entry: Entry) -> list[int]:
    """The span from the first to the last moment of which the entry says anything."""
    first_row, last_row = entry.extent
    bounds = [bound for span in entry.observes + entry.covers for bound in span]
    return [min([first_row, *bounds]), max([last_row + 1, *bounds])]


def reaches(entry: Entry, barred: Barred) -> bool:
    """Whether any of the barred time lies in the entry's."""
    first, last = whole_time(entry)
    return any(start < last and first < end for start, end in (*barred.with_offset, *barred.wall_clock))


def without(store: Store, entry: Entry, barred: Barred) -> Rest:
    """The entry without that time. Its parts are written, and not yet committed."""
    if not reaches(entry, barred):
        return Rest(entry)
    content = store.content(entry)
    tables = [rows.with_columns(inside=barred.starts_in(rows)) for rows in (content.readings, content.labels)]
    kept = [barred.outside(rows.drop("inside").with_row_index()) for rows in tables]
    counts = [rows.height - rest["index"].n_unique() for rows, rest in zip(tables, kept, strict=True)]
    readings, labels = (rows.drop("index") for rows in kept)
    if readings.is_empty() and labels.is_empty():
        return Rest(None, *counts)
    # An unusable row has no time of its own, so it goes with either of the rows beside it.
    neighbours = pl.concat(rows.select("line", "inside") for rows in tables).sort("line")
    refused = content.refused.sort("line")
    for side in ("backward", "forward"):
        beside = refused.join_asof(neighbours, on="line", strategy=side)
        refused = beside.filter(~pl.col("inside").fill_null(False)).drop("inside")
    time = barred.time_of(pl.concat([rows[WALL_CLOCK] for rows in tables]))
    rest = replace(
        entry,
        id=uuid4().hex,
        observes=spans.without(entry.observes, time).tolist(),
        covers=spans.without(entry.covers, time).tolist(),
    )
    store.write(rest, readings, labels, refused, skipped=content.skipped.join(refused, on="line", how="semi"))
    return Rest(rest, *counts)

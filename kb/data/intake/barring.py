"""Keeps what was forgotten out of the entries of the store."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, timedelta
from functools import cache, lru_cache
from typing import NamedTuple
from uuid import uuid4

import polars as pl

from kb.data.storage.forgotten import Barred, Forgotten, digest, marks, path_digests
from kb.data.storage.parts import TIME, Content
from kb.data.storage.store import Entry, Manifest, Store
from kb.data.storage.wall_clock import WALL_CLOCK
from kb.support.times import micros
from perception.errors import InputError
from reasoning import spans
from reasoning.arrays import Ints

DATE = re.compile(r"(?<!\d)(\d{1,4})[-/.](\d{1,2})[-/.](\d{1,4})(?!\d)")
UNIX_TIME = re.compile(r"(?<![\d.])(1\d{9})(?:\d{3}){0,3}(?!\d)")  # In seconds, ms, µs or ns.


class Rest(NamedTuple):
    """What is left of an entry, if anything, and how many readings and labels are gone altogether."""

    entry: Entry | None
    readings: int = 0
    labels: int = 0


def barring(store: Store, manifest: Manifest, entry: Entry, zone: str, new_to_home: bool) -> list[Forgotten]:
    """The records that concern a new entry: those of its home's time, of its path, and of a file that it copies.

    A file that is `new_to_home` may be one that was forgotten under another home's name.
    """
    if not manifest.forgotten:
        return []
    paths = path_digests(store.root, entry.paths)
    of_its_home = manifest.forgotten_of(entry.home)

    @cache
    def marks_in(start: int, end: int) -> set[str]:
        """The digests of the entry's rows in this span, to compare with those of forgotten rows."""
        if not entry.has_clock:
            return {recordings_mark(entry)}
        readings, labels = rows_within(store.content(entry), (start, end))
        # The file that was forgotten may have lacked a span that was forgotten before.
        barred = Barred.by([record for record in of_its_home if not record.whole_file], zone)
        cut = marks(barred.outside(readings), barred.outside(labels), zone) if reaches(entry, barred) else set()
        return marks(readings, labels, zone) | cut

    def is_copy(record: Forgotten) -> bool:
        places = {tuple(record.span(zone, wall_clock)) for wall_clock in (False, True)}
        return bool(record.marks) and any(not marks_in(*span).isdisjoint(record.marks) for span in places)

    def concerns(record: Forgotten) -> bool:
        """Whether the record bars some of the entry's rows."""
        is_of_its_home = record.home.casefold() == entry.home.casefold()
        if not paths.isdisjoint(record.lifted) or not (is_of_its_home or new_to_home):
            return False
        readings_again = record.as_read_again(paths, entry.given_zone, zone)
        # A row that is kept aside may be of any time.
        if "refused" not in entry.parts and not reaches(entry, Barred.by(readings_again, zone)):
            return False
        if is_of_its_home:
            return record.applies_to(paths) or is_copy(record)
        # One path may serve for the exports of several homes, so it decides only where the marks cannot.
        same_path = not paths.isdisjoint(record.origins)
        return is_copy(record) or (same_path and (not record.marks or len(readings_again) > 1))

    return list(filter(concerns, manifest.forgotten))


def rows_within(content: Content, time: Sequence[int]) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The readings and the labels that start in this span."""
    within = TIME.is_between(time[0], time[1], closed="left")
    return content.readings.filter(within), content.labels.filter(within)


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
    return any(start < last and first < end for start, end in barred.every_span)


def without(store: Store, entry: Entry, barred: Barred) -> Rest:
    """The entry without that time. Its parts are written, and not yet committed."""
    every_span = spans.united(barred.every_span)
    if not len(every_span):
        return Rest(entry)
    unusable = store.rows([entry], "refused").drop("file")
    is_dated = [_names_time_in(text or "", every_span, entry.zone or "UTC") for text in unusable["text"]]
    if not reaches(entry, barred) and not any(is_dated):
        return Rest(entry)
    content = store.content(entry)
    tables = [rows.with_columns(inside=barred.starts_in(rows)) for rows in (content.readings, content.labels)]
    kept = [barred.outside(rows.drop("inside").with_row_index()) for rows in tables]
    counts = [rows.height - rest["index"].n_unique() for rows, rest in zip(tables, kept, strict=True)]
    readings, labels = (rows.drop("index") for rows in kept)
    if readings.is_empty() and labels.is_empty():
        return Rest(None, *counts)
    # An unusable row has no certain time, so it goes if its text may name one in the span, or with a row beside it.
    neighbours = pl.concat(rows.select("line", "inside") for rows in tables).sort("line")
    refused = unusable.filter(~pl.Series(is_dated, dtype=pl.Boolean)).sort("line")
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


def _names_time_in(text: str, time: Ints, zone: str) -> bool:
    """Whether the text has a Unix time in these spans, or a date whose day touches them."""
    named = [(int(seconds) * spans.SECOND, (int(seconds) + 1) * spans.SECOND) for seconds in UNIX_TIME.findall(text)]
    for numbers in DATE.findall(text):
        named += _possible_days(numbers, zone)
    return any(((time[:, 0] < end) & (start < time[:, 1])).any() for start, end in named)


@lru_cache(maxsize=4096)
def _possible_days(numbers: tuple[str, str, str], zone: str) -> list[tuple[int, int]]:
    """The span of each day that three numbers can mean. A year of four digits in front is followed by its month."""
    first, second, third = map(int, numbers)
    orders = [(first, second, third)]
    if len(numbers[0]) < 4:
        orders += [(third, second, first), (third, first, second)]
    days = []
    for year, month, day in orders:
        with suppress(ValueError, OverflowError, InputError):
            meant = date(year + 2000 if year < 100 else year, month, day)
            days.append((micros(meant, zone), micros(meant + timedelta(1), zone)))
    return days

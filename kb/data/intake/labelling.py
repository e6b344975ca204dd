"""Marking a time with an activity, and taking that back."""

from pathlib import Path
from uuid import uuid4

import polars as pl

from kb.data.fleet import Fleet
from kb.data.home import Home
from kb.data.intake.home_choice import chosen_home
from kb.data.intake.ingest import commit_draft
from kb.data.residents import live_together
from kb.data.storage.corrections import CORRECTIONS, Correction, corrections
from kb.data.storage.store import SCHEMAS, Entry, Store
from kb.data.storage.wall_clock import WALL_CLOCK
from kb.ontology.draft import Draft
from kb.ontology.logged_names import folded
from kb.support.settings import read_settings
from kb.support.times import Moment, span
from perception.errors import InputError
from perception.logs.log import LABELS, READINGS, shaped
from reasoning import spans

LONGEST_NAME = 100


def label(
    root: Path, start: Moment, end: Moment, activity: str, *, home: str | None = None,
    actor: str | None = None,
) -> Correction:  # fmt: skip
    """The new correction, which says what happened in this time. It wins over other labels, which are kept."""
    store = Store(root)
    zone = read_settings(root).timezone
    first, last = span(start, end, zone)
    with store.open() as manifest:
        name = chosen_home(home, manifest)
    labelled = Fleet.of(root, name).only()
    labelled.axis.require_clock("recordings that count frames lie in no time. Label them in a file, and ingest that.")
    recordings = labelled.recordings
    if not recordings or last <= recordings[0].start or recordings[-1].end <= first:
        raise InputError(f"{name} has no readings in that time. Choose a time on its timeline.")
    if last - first > 31 * spans.DAY:
        raise InputError("a correction lasts at most 31 days. Check the dates.")
    activity = _spelled(labelled, _name(activity))
    actor = _name(actor) if actor else _actor_at(labelled, first)
    rows = shaped(pl.DataFrame([{"line": 1, "time": first, "end": last, "activity": activity, "actor": actor}]), LABELS)
    entry = Entry(uuid4().hex, CORRECTIONS, CORRECTIONS, name, [], [[first, last]], zone=zone, partial=True)
    has_offset = span(start, end, "UTC") == span(start, end, "Etc/GMT-1")
    rows = rows.with_columns(pl.lit(not has_offset).alias(WALL_CLOCK))
    with store.open() as manifest:
        store.write(entry, READINGS.to_frame(), rows, SCHEMAS["refused"].to_frame())
        manifest.files.append(entry)
        commit_draft(store, manifest, Draft(root, manifest.drafted))
    return corrections([entry])[0]


def unlabel(root: Path, correction: str) -> None:
    """Undoes the correction with this id, so that the labels under it count again."""
    store = Store(root)
    with store.open() as manifest:
        if correction not in (made.id for made in corrections(manifest.files)):
            raise InputError("there is no such correction. It may have been undone or forgotten already.")
        manifest.files = [entry for entry in manifest.files if entry.id != correction]
        commit_draft(store, manifest, Draft(root, manifest.drafted))


def _name(text: str) -> str:
    """The text with single spaces, if it can name an activity or an actor."""
    name = " ".join(text.split())
    if not 0 < len(name) <= LONGEST_NAME or not name.isprintable():
        raise InputError(f"a name has 1 to {LONGEST_NAME} printable characters. Type another.")
    return name


def _spelled(home: Home, activity: str) -> str:
    """The label that the home has for it already, since a second one would become a class of its own."""
    known = [name for entry in home.entries for name in entry.activities]
    same = (name for name in known if folded(name) == folded(activity))
    denoting = (name for name in known if folded(home.vocabulary.activity(name) or "") == folded(activity))
    return next(same, next(denoting, activity))


def _actor_at(home: Home, moment: int) -> str | None:
    """The actor of the last label before this moment. Raises `InputError` if residents live together."""
    rows = home.bound_labels
    if live_together(rows.drop_nulls("actor")):
        names = ", ".join(rows["actor"].drop_nulls().unique().sort())
        raise InputError(f"{home.name} has several residents ({names}). Say whose activity it is.")
    return rows["actor"][max(int((rows["start"] <= moment).sum()) - 1, 0)] if rows.height else None

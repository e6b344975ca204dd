"""Takes rows out of the store again, with all that was derived from them."""

import shutil
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

import polars as pl

from kb.data.ingest import commit_draft
from kb.data.store import Entry, Kind, Store
from kb.files import inside
from kb.ontology.draft import Draft
from perception.errors import InputError, suggestion
from reasoning import spans


def forget(root: Path, file: Path | None, span: tuple[int, int], home: str | None) -> dict[str, int]:
    """Removes the rows in the span, of one file or of all. Returns how many of each kind the workspace lost."""
    store = Store(root)
    with store.open() as manifest:
        draft = Draft(root, manifest.drafted)
        chosen = [entry for entry in manifest.files if home in (None, entry.home)]
        if not chosen:
            raise InputError(f"nothing has been ingested{f' for {home}' if home else ''}.")
        chosen = _from_file(chosen, file) if file else chosen
        homes = {entry.home for entry in chosen}
        if span != spans.ALWAYS and all(entry.recordings for entry in chosen):
            raise InputError("these recordings count frames, and lie in no time. Forget them with --file or --home.")

        def counts() -> dict[str, int]:
            kinds: tuple[Kind, ...] = "readings", "labels"
            tracks = [rows for each in homes if (rows := store.tracks(manifest.of(each))) is not None]
            frames = {"frames": sum(rows.n_unique(["recording", "frame"]) for rows in tracks)} if tracks else {}
            return {kind: sum(store.rows(manifest.of(each), kind).height for each in homes) for kind in kinds} | frames

        before = counts()
        for entry in chosen:
            index = manifest.files.index(entry)
            manifest.files[index : index + 1] = [] if span == spans.ALWAYS else _cut(store, entry, span)
        # First, so that no report outlives the rows that it shows.
        shutil.rmtree(inside(root, "build"), ignore_errors=True)
        commit_draft(store, manifest, draft)
        left = counts()
        return {kind: count - left.get(kind, 0) for kind, count in before.items()}


def _from_file(entries: list[Entry], file: Path) -> list[Entry]:
    named = [entry for entry in entries if entry.path == str(file.resolve()) or Path(entry.path) == file]
    named = named or [entry for entry in entries if Path(entry.path).name == str(file)]
    if len(paths := {entry.path for entry in named}) != 1:
        hint = f" Give one of {', '.join(sorted(paths))}." if paths else ""
        hint = hint or suggestion(file.name, (Path(entry.path).name for entry in entries))
        raise InputError(f"{file} does not name one ingested file.{hint}")
    return named


def _cut(store: Store, entry: Entry, span: tuple[int, int]) -> list[Entry]:
    """The entry without the span. An interval that reaches into it keeps the parts outside."""
    if entry.recordings:  # Frames lie in no span of the clock.
        return [entry]
    first, last = (pl.lit(bound).cast(pl.Datetime("us", "UTC")) for bound in span)
    time, end = pl.col("time"), pl.col("end")
    kept, lines = [], []
    for rows in (store.rows([entry], "readings").drop("file"), store.rows([entry], "labels").drop("file")):
        earlier = rows.filter(time < first).with_columns(
            end=pl.when(end >= first).then(first - pl.duration(microseconds=1)).otherwise(end)
        )
        later = rows.filter((time >= last) | (end > last)).with_columns(time=pl.max_horizontal(time, last))
        kept.append(pl.concat([earlier, later]))
        lines.append(rows.select("line", inside=time.is_between(first, last, closed="left")))
    if not any(rows.height for rows in kept):
        return []
    # An unusable row has no time of its own, so it goes with either of the rows beside it.
    neighbours, refused = pl.concat(lines).sort("line"), store.rows([entry], "refused").drop("file").sort("line")
    for side in ("backward", "forward"):
        beside = refused.join_asof(neighbours, on="line", strategy=side)
        refused = beside.filter(~pl.col("inside").fill_null(False)).drop("inside")
    observes, covers = (spans.without(each, span).tolist() for each in (entry.observes, entry.covers))
    rest = replace(entry, id=uuid4().hex, observes=observes, covers=covers)
    store.write(rest, kept[0], kept[1], refused)
    return [rest]

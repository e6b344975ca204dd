"""One person is one actor, however the files case the name."""

from dataclasses import replace

import polars as pl

from kb.data.storage.store import Entry


def spelled_alike(
    entries: list[Entry], readings: pl.DataFrame, labels: pl.DataFrame
) -> tuple[list[Entry], pl.DataFrame, pl.DataFrame]:
    """The entries, readings and labels, with each actor's name as the labels first spell it."""
    heard = readings["actor"].drop_nulls().unique(maintain_order=True)
    names = [*(name for entry in entries for name in entry.actors), *heard]
    first = {name.casefold(): name for name in reversed(names)}
    spelled = {name: first[name.casefold()] for name in names}
    if len(spelled) == len(first):
        return entries, readings, labels
    entries = [replace(entry, actors=list(dict.fromkeys(spelled[name] for name in entry.actors))) for entry in entries]
    actor = pl.col("actor").replace(spelled)
    return entries, readings.with_columns(actor), labels.with_columns(actor)

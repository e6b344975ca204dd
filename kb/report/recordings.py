"""The report's page for recordings that count frames, where days and hours mean nothing."""

from typing import Any

import polars as pl

from kb.data.frames import frame_of, slot_of
from kb.ontology.steps import step_parts
from kb.recognition.run import Recognition
from kb.report.knowledge import rule_pages


def recordings(recognition: Recognition) -> dict[str, Any]:
    """Each recording with its label, what was recognised, and the likeliest sub-activity of each step."""
    home, slot = recognition.home, slot_of(pl.col("time").to_physical())
    steps = (
        home.readings.drop_nulls("end")
        .sort("time", -pl.col("certainty"))
        .unique("time", keep="first", maintain_order=True)
    )
    kinds = sorted({step_parts(source)[0] for source in steps["source"]})
    rows: dict[int, dict[str, Any]] = {
        own: {"name": name, "actor": "", "labelled": [], "recognised": [], "steps": []}
        for name, own in home.slots.items()
    }
    for own, activity, actor in home.labels.select(slot, "activity", "actor").rows():
        rows[own]["labelled"].append(activity)
        rows[own]["actor"] = actor or ""
    for start, activity, degree in recognition.instances["start", "activity", "degree"].rows():
        rows[slot_of(start)]["recognised"].append((activity, degree))
    frames = frame_of(pl.col("time")).alias("first"), frame_of(pl.col("end")) - 1
    for own, first, last, source, certainty in steps.select(slot, *frames, "source", "certainty").rows():
        hue = 360 * kinds.index(step_parts(source)[0]) // len(kinds)
        rows[own]["steps"].append({"first": first, "last": last, "name": source, "certainty": certainty, "hue": hue})
    return {
        "name": home.name,
        "model": recognition.identity,
        "rules": rule_pages(recognition),
        "whole": recognition.model.description.windows == "recording",
        "kinds": [(kind, 360 * index // len(kinds)) for index, kind in enumerate(kinds)],
        "recordings": sorted(rows.values(), key=lambda row: row["name"]),
    }

"""The report's page for recordings that count frames, where days and hours mean nothing."""

from typing import Any

import polars as pl

from kb.data.frames import frame_of, slot_of
from kb.data.time_axis import slots_of
from kb.ontology.steps import step_parts
from kb.recognition.run import Recognition
from kb.report.knowledge import rule_pages


def recordings(recognition: Recognition) -> dict[str, Any]:
    """Each recording with its label, what was recognised, and the likeliest sub-activity of each step."""
    home = recognition.home
    steps = (
        home.readings.drop_nulls("end")
        .sort("time", -pl.col("certainty"))
        .unique("time", keep="first", maintain_order=True)
    )
    kinds = sorted({step_parts(source)[0] for source in steps["source"]})
    hues = {kind: 360 * index // len(kinds) for index, kind in enumerate(kinds)}
    rows: dict[int, dict[str, Any]] = {
        slot: {"name": name, "actor": "", "labelled": [], "recognised": [], "steps": []}
        for name, slot in slots_of(home.entries).items()
    }
    slots = slot_of(pl.col("time").to_physical())
    for slot, activity, actor in home.labels.select(slots, "activity", "actor").rows():
        rows[slot]["labelled"].append(activity)
        rows[slot]["actor"] = actor or ""
    for start, activity, degree in recognition.instances["start", "activity", "degree"].rows():
        rows[slot_of(start)]["recognised"].append((activity, degree))
    first_frames = frame_of(pl.col("time")).alias("first")
    last_frames = frame_of(pl.col("end")) - 1
    in_frames = steps.select(slots, first_frames, last_frames, "source", "certainty")
    for slot, first, last, source, certainty in in_frames.rows():
        hue = hues[step_parts(source)[0]]
        rows[slot]["steps"].append({"first": first, "last": last, "name": source, "certainty": certainty, "hue": hue})
    return {
        "name": home.name,
        "model": recognition.identity,
        "rules": rule_pages(recognition),
        "whole": recognition.model.description.windows == "recording",
        "kinds": list(hues.items()),
        "recordings": sorted(rows.values(), key=lambda row: row["name"]),
    }

"""The data that the report's script draws. Times are whole seconds; long lists hold differences, which compress."""

from datetime import time
from typing import Any

import numpy as np
import polars as pl

from kb.data.days import days_between
from kb.data.quality import Track
from kb.timeline import Recognition
from reasoning import spans
from reasoning.engine.interpretation import Ints
from reasoning.language.english import english
from reasoning.recognition.reasons import degrees_at

MOST_INTERVALS = 150_000


def lanes(recognition: Recognition, tracks: list[Track], begin: time) -> dict[str, Any]:
    home, known = recognition.home, recognition.known
    first, last = known[0, 0], known[-1, 1]
    dates, bounds = days_between(first, last - 1, home.zone, begin)
    labels = home.bound_labels.filter(
        pl.col("activity").is_not_null(),
        pl.col("activity") != recognition.names[0],
        pl.col("end") >= first,
        pl.col("start") < last,
    )
    if recognition.model.actor is not None:
        labels = labels.filter(pl.col("actor") == recognition.model.actor)
    labels = labels.with_columns(pl.col("activity").replace(home.spellings))
    names = list(dict.fromkeys([*recognition.names, *sorted(labels["activity"].unique())]))
    rules = [recognition.recogniser.rule(name) for name in recognition.recogniser.activities]
    labelled = labels.select(
        pl.col("start", "end") // spans.SECOND, pl.col("activity").cast(pl.Enum(names)).to_physical()
    )
    resolution, sensors = _sensors(tracks, first, last)
    return {
        "zone": home.zone,
        "dates": [str(day) for day in dates],
        "days": (bounds // spans.SECOND).tolist(),
        "names": names,
        "rules": [
            {"kind": rule.kind, "terms": [(each.weight, english(each.concept)) for each in rule.terms]}
            for rule in rules
        ],
        "instances": _instances(recognition),
        "labelled": [
            {"actor": actor, "rows": rows.drop("actor").rows()}
            for (actor,), rows in labelled.with_columns(labels["actor"]).partition_by("actor", as_dict=True).items()
        ]
        if _simultaneous(labels)
        else [{"actor": None, "rows": labelled.rows()}] * (labels.height > 0),
        "gaps": (spans.without(bounds[[0, -1]], known) // spans.SECOND).tolist(),
        "sensors": sensors,
        "resolution": resolution // spans.SECOND,
    }


def _simultaneous(labels: pl.DataFrame) -> bool:
    """Residents get a lane each; many participants who take turns share one."""
    return 1 < labels["actor"].n_unique() <= 6


def _instances(recognition: Recognition) -> list[list[Any]]:
    """Start, end, activity, confidence, its clearest moment, the runner-up there, and the terms of both, in percent."""
    recogniser, rows = recognition.recogniser, []
    rules = [recogniser.rule(name) for name in recogniser.activities]
    concepts = [term.concept for rule in rules for term in rule.terms]
    offsets = np.cumsum([0, *(len(rule.terms) for rule in rules)])
    for recording, windows, (_, found) in recognition.stretches:
        terms = degrees_at(recogniser, concepts, recording, recognition.windows(recording), found.clearest)
        own = np.split(terms, offsets[1:-1], axis=1)
        weighted = [each * [term.weight for term in rule.terms] for each, rule in zip(own, rules, strict=True)]
        degrees = np.array(
            [
                each.max(1, initial=0) if rule.kind == "the best of" else each.sum(1)
                for each, rule in zip(weighted, rules, strict=True)
            ]
        )
        degrees[found.activity, np.arange(len(terms))] = -1
        percent = [np.rint(100 * each).astype(int).tolist() for each in own]
        times = (
            np.array([windows.start[found.first], windows.end[found.last - 1]]).clip(*recognition.span) // spans.SECOND
        )
        columns = (
            *times,
            found.activity,
            np.rint(100 * found.confidence).astype(int),
            windows.middle[found.clearest] // spans.SECOND,
            degrees.argmax(0),
        )
        for index, (start, end, activity, sure, moment, rival) in enumerate(np.array(columns).T.tolist()):
            if start < end:
                rows.append(
                    [
                        start,
                        end - start,
                        activity,
                        sure,
                        moment - start,
                        rival,
                        percent[activity][index],
                        percent[rival][index],
                    ]
                )
    return rows


def _sensors(tracks: list[Track], first: int, last: int) -> tuple[int, list[dict[str, Any]]]:
    """Activations closer than the resolution are drawn as one; it doubles until the page is light."""

    def drawn(intervals: Ints, resolution: int) -> Ints:
        shown = intervals[(intervals[:, 1] >= first) & (intervals[:, 0] < last)].clip(first, last)
        return spans.united(shown + np.array([0, resolution])) - np.array([0, resolution], np.int64)

    resolution, merged = spans.SECOND, [drawn(track.on, spans.SECOND) for track in tracks]
    while sum(map(len, merged)) > MOST_INTERVALS:
        resolution *= 2
        merged = [drawn(each, resolution) for each in merged]
    return resolution, [
        {"name": track.source, "on": _steps(on), "lost": _steps(drawn(track.unavailable, resolution))}
        for track, on in zip(tracks, merged, strict=True)
    ]


def _steps(intervals: Ints) -> list[int]:
    steps: list[int] = np.diff(intervals.ravel() // spans.SECOND, prepend=0).tolist()
    return steps

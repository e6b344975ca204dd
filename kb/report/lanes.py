"""The data that the report's script draws. Times are whole seconds; long lists hold differences, which compress."""

from datetime import time
from typing import Any

import numpy as np
import polars as pl

from kb.data.corrections import CORRECTIONS
from kb.data.days import days_between
from kb.data.quality import SensorHistory
from kb.data.store import LIVE
from kb.recognition.run import Recognition
from reasoning import spans
from reasoning.arrays import Floats, Ints
from reasoning.homes.domain import WINDOW
from reasoning.homes.windows import Windows
from reasoning.language.english import english
from reasoning.recognition.decoder import Instances
from reasoning.recognition.reasons import degrees_at
from reasoning.recognition.rules import Rule

MOST_INTERVALS = 150_000


def lanes(recognition: Recognition, tracks: list[SensorHistory], begin: time) -> dict[str, Any]:
    home, known = recognition.home, recognition.known
    first, last = known[0, 0], known[-1, 1]
    dates, bounds = days_between(first, last - 1, home.zone, begin)
    marked = home.labels.filter(pl.col("file") == CORRECTIONS)["time"].to_physical().to_list()
    labels = home.bound_labels.filter(
        pl.col("activity").is_not_null(),
        (pl.col("activity") != recognition.names[0]) | pl.col("start").is_in(marked),
        pl.col("end") >= first,
        pl.col("start") < last,
    )
    if recognition.model.actor is not None:
        labels = labels.filter(pl.col("actor") == recognition.model.actor)
    idle = recognition.names[0]
    labels = labels.with_columns(pl.col("activity").replace(home.spellings | {idle: idle}))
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
        "latest": int(last // spans.SECOND),
        "live": any(entry.format == LIVE for entry in home.entries),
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


def _instances(recognition: Recognition) -> list[list[int]]:
    """Start, length, activity, confidence in percent, and the time to its clearest moment."""
    rows: list[list[int]] = []
    for _, windows, (_, found) in recognition.stretches:
        start, end = _times(recognition, windows, found)
        clearest, sure = windows.middle[found.clearest] // spans.SECOND, np.rint(100 * found.confidence).astype(int)
        rows += np.column_stack([start, end - start, found.activity, sure, clearest - start])[start < end].tolist()
    return rows


def terms(recognition: Recognition) -> list[list[Any]]:
    """For each instance, the runner-up at its clearest moment, and the terms of both there, in percent."""
    recogniser, rows = recognition.recogniser, list[list[Any]]()
    rules = [recogniser.rule(name) for name in recogniser.activities]
    outputs = [(WINDOW, term.concept) for rule in rules for term in rule.terms]
    domain, program = recogniser.domain, recogniser.domain.compile(outputs, recogniser.rules)
    for recording, windows, (_, found) in recognition.stretches:
        shown, own = np.flatnonzero(np.less(*_times(recognition, windows, found))), dict[int, list[Any]]()
        for some, held in degrees_at(program, domain, recording, recognition.windows(recording), found.clearest[shown]):
            own.update(zip(some.tolist(), _contests(rules, found.activity[shown[some]], held), strict=True))
        rows += (own[index] for index in range(len(shown)))
    return rows


def _contests(rules: list[Rule], activity: Ints, held: Floats) -> list[list[Any]]:
    """From a terms × instances matrix."""
    own = np.split(np.ascontiguousarray(held.T), np.cumsum([len(rule.terms) for rule in rules])[:-1], axis=1)
    weighted = [each * [term.weight for term in rule.terms] for each, rule in zip(own, rules, strict=True)]
    degrees = np.array(
        [
            each.max(1, initial=0) if rule.kind == "the best of" else each.sum(1)
            for each, rule in zip(weighted, rules, strict=True)
        ]
    )
    degrees[activity, np.arange(len(activity))] = -1
    percent = [np.rint(100 * each).astype(int) for each in own]
    return [
        [rival, percent[winner][index].tolist(), percent[rival][index].tolist()]
        for index, (winner, rival) in enumerate(zip(activity.tolist(), degrees.argmax(0).tolist(), strict=True))
    ]


def _times(recognition: Recognition, windows: Windows, found: Instances) -> Ints:
    times: Ints = np.array([windows.start[found.first], windows.end[found.last - 1]]).clip(*recognition.span)
    return times // spans.SECOND


def _sensors(tracks: list[SensorHistory], first: int, last: int) -> tuple[int, list[dict[str, Any]]]:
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

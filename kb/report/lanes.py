"""The data that the report's script draws. Times are whole seconds; long lists hold differences, which compress."""

from datetime import time
from typing import Any

import numpy as np
import polars as pl

from kb.data.quality import SensorHistory
from kb.data.storage.corrections import CORRECTIONS
from kb.data.storage.store import LIVE
from kb.recognition.run import Recognition
from kb.support.days import days_between
from reasoning import spans
from reasoning.arrays import Floats, Ints
from reasoning.homes.domain import WINDOW
from reasoning.homes.windows import Windows
from reasoning.language.english import english
from reasoning.recognition.decoder import Instances
from reasoning.recognition.reasons import degrees_at
from reasoning.recognition.recogniser import Rule

MOST_INTERVALS = 150_000
MOST_RESIDENTS = 6


def lanes(recognition: Recognition, tracks: list[SensorHistory], begin: time) -> dict[str, Any]:
    """What timeline.js needs of a home: its days, which start at `begin`, its instances, labels, gaps and sensors."""
    home = recognition.home
    known = recognition.known
    first, last = known[0, 0], known[-1, 1]
    dates, bounds = days_between(first, last - 1, home.zone, begin)
    labels = _labels(recognition, first, last)
    names = list(dict.fromkeys([*recognition.names, *sorted(labels["activity"].unique())]))
    resolution, sensors = _sensors(tracks, first, last)
    return {
        "zone": home.zone,
        "dates": [str(day) for day in dates],
        "days": (bounds // spans.SECOND).tolist(),
        "latest": int(last // spans.SECOND),
        "live": any(entry.format == LIVE for entry in home.entries),
        "names": names,
        "rules": [
            {"kind": rule.kind, "terms": [(term.weight, english(term.concept)) for term in rule.terms]}
            for rule in _rules(recognition)
        ],
        "instances": _instances(recognition),
        "labelled": _label_lanes(labels, names),
        "gaps": (spans.without(bounds[[0, -1]], known) // spans.SECOND).tolist(),
        "sensors": sensors,
        "resolution": resolution // spans.SECOND,
    }


def _rules(recognition: Recognition) -> list[Rule]:
    return [recognition.recogniser.rule(name) for name in recognition.recogniser.activities]


def _labels(recognition: Recognition, first: int, last: int) -> pl.DataFrame:
    """The labels to draw, spelled as they were ingested. Idle is drawn only where a correction says so."""
    home = recognition.home
    idle = recognition.names[0]
    correction_starts = home.labels.filter(pl.col("file") == CORRECTIONS)["time"].to_physical().to_list()
    labels = home.bound_labels.filter(
        pl.col("activity").is_not_null(),
        (pl.col("activity") != idle) | pl.col("start").is_in(correction_starts),
        pl.col("end") >= first,
        pl.col("start") < last,
    )
    if recognition.model.actor is not None:
        labels = labels.filter(pl.col("actor") == recognition.model.actor)
    return labels.with_columns(pl.col("activity").replace(home.spellings | {idle: idle}))


def _label_lanes(labels: pl.DataFrame, names: list[str]) -> list[dict[str, Any]]:
    """Lanes with rows of start, end and activity. Residents get one each; many participants who take turns share."""
    if labels.is_empty():
        return []
    activity_number = pl.col("activity").cast(pl.Enum(names)).to_physical()
    table = labels.select(pl.col("start", "end") // spans.SECOND, activity_number, "actor")
    if not 1 < table["actor"].n_unique() <= MOST_RESIDENTS:
        return [{"actor": None, "rows": table.drop("actor").rows()}]
    by_actor = table.partition_by("actor", as_dict=True, include_key=False)
    return [{"actor": actor, "rows": lane.rows()} for (actor,), lane in by_actor.items()]


def _instances(recognition: Recognition) -> list[list[int]]:
    """For each instance: its start, length, activity, confidence in percent, and the time to its clearest moment."""
    rows: list[list[int]] = []
    for _, windows, (_, instances) in recognition.stretches:
        start, end = _times(recognition, windows, instances)
        clearest = windows.middle[instances.clearest] // spans.SECOND
        confidence = _percent(instances.confidence)
        table = np.column_stack([start, end - start, instances.activity, confidence, clearest - start])
        rows += table[start < end].tolist()
    return rows


def terms(recognition: Recognition) -> list[list[Any]]:
    """For each instance, the runner-up at its clearest moment, and the terms of both there, in percent."""
    domain = recognition.recogniser.domain
    rules = _rules(recognition)
    outputs = [(WINDOW, term.concept) for rule in rules for term in rule.terms]
    program = domain.compile(outputs, recognition.recogniser.rules)
    rows: list[list[Any]] = []
    for recording, windows, (_, instances) in recognition.stretches:
        start, end = _times(recognition, windows, instances)
        clearest = instances.clearest[start < end]
        winners = instances.activity[start < end]
        by_position: dict[int, list[Any]] = {}
        for positions, degrees in degrees_at(program, domain, recording, recognition.windows(recording), clearest):
            by_position.update(zip(positions.tolist(), _runners_up(rules, winners[positions], degrees), strict=True))
        rows += (by_position[position] for position in range(len(clearest)))
    return rows


def _runners_up(rules: list[Rule], winners: Ints, term_degrees: Floats) -> list[list[Any]]:
    """The rows of `terms`, from a matrix of all rules' terms × instances."""
    rule_starts = np.cumsum([len(rule.terms) for rule in rules])[:-1]
    by_rule = np.split(np.ascontiguousarray(term_degrees.T), rule_starts, axis=1)
    degrees = np.array([_rule_degrees(rule, matrix) for rule, matrix in zip(rules, by_rule, strict=True)])
    degrees[winners, np.arange(len(winners))] = -1
    rivals = degrees.argmax(0)
    percent = list(map(_percent, by_rule))
    return [
        [rival, percent[winner][index].tolist(), percent[rival][index].tolist()]
        for index, (winner, rival) in enumerate(zip(winners.tolist(), rivals.tolist(), strict=True))
    ]


def _rule_degrees(rule: Rule, term_degrees: Floats) -> Floats:
    """The rule's degree for each row of a matrix of instances × its terms."""
    weighted = term_degrees * [term.weight for term in rule.terms]
    degrees: Floats = weighted.max(1, initial=0) if rule.kind == "the best of" else weighted.sum(1)
    return degrees


def _percent(shares: Floats) -> Ints:
    return np.rint(100 * shares).astype(int)


def _times(recognition: Recognition, windows: Windows, instances: Instances) -> Ints:
    """A row of starts and a row of ends, clipped to the span. An instance outside it ends where it starts."""
    times: Ints = np.array([windows.start[instances.first], windows.end[instances.last - 1]]).clip(*recognition.span)
    return times // spans.SECOND


def _sensors(tracks: list[SensorHistory], first: int, last: int) -> tuple[int, list[dict[str, Any]]]:
    """The resolution, and a lane for each sensor.

    Activations closer than the resolution are drawn as one. It doubles until the page is light.
    """

    def merged(intervals: Ints, resolution: int) -> Ints:
        shown = intervals[(intervals[:, 1] >= first) & (intervals[:, 0] < last)].clip(first, last)
        padding = np.array([0, resolution], np.int64)
        return spans.united(shown + padding) - padding

    resolution = spans.SECOND
    activations = [merged(track.on, resolution) for track in tracks]
    while sum(map(len, activations)) > MOST_INTERVALS:
        resolution *= 2
        activations = [merged(intervals, resolution) for intervals in activations]
    return resolution, [
        {"name": track.source, "on": _differences(on), "lost": _differences(merged(track.unavailable, resolution))}
        for track, on in zip(tracks, activations, strict=True)
    ]


def _differences(intervals: Ints) -> list[int]:
    """The seconds from each start or end to the next."""
    differences: list[int] = np.diff(intervals.ravel() // spans.SECOND, prepend=0).tolist()
    return differences

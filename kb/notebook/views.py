"""Workspaces, rules, findings and timelines as HTML without scripts. No view grows with the data."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from kb.models.model import all_models
from kb.recognition.run import Recognition
from kb.recognition.timeline import Timeline
from kb.report.knowledge import rule_pages
from kb.support.days import days_between
from kb.support.times import to_the_minute
from kb.validation.findings import Validation
from kb.workspace import Workspace
from perception.errors import InputError
from reasoning import spans
from reasoning.arrays import Ints
from reasoning.language import concepts as c
from reasoning.language.english import english
from reasoning.language.theory import Definition, Inclusion, Theory

MOST_ROWS = 40
MOST_DAYS = 14
MOST_BARS = 1500
MOST_HOMES = 4


def workspace_view(workspace: Workspace) -> dict[str, Any]:
    """Its homes, each with its counts and period, and its models."""
    homes = []
    for home in workspace.homes():
        times = home.readings["time"].to_physical().to_numpy()
        first = to_the_minute(int(times.min()), home.zone) if len(times) else ""
        last = to_the_minute(int(times.max()), home.zone) if len(times) else ""
        homes.append((home.name, len(home.sources), home.readings.height, home.labels.height, first, last))
    models = [(model.name, model.description) for model in all_models(workspace.root)]
    return {"name": workspace.root.name, "zone": workspace.settings.timezone, "homes": homes, "models": models}


def theory_view(theory: Theory) -> dict[str, Any]:
    """Its definitions and implications in English, and the number of its other statements."""
    definitions = [(rule.name.name, *_lines(rule.concept)) for rule in theory.of(Definition)]
    inclusions = [(english(rule.body), english(rule.head), rule.degree) for rule in theory.of(Inclusion)]
    return {
        "logic": theory.logic,
        "definitions": definitions,
        "inclusions": inclusions,
        "others": len(theory.statements) - len(definitions) - len(inclusions),
    }


def _lines(concept: c.Concept) -> tuple[str, list[str]]:
    """The word that joins a concept's lines, and the lines: one for each operand of a sum or a disjunction."""
    match concept:
        case c.Aggregate("w-sum", weights, operands):
            terms = (c.Aggregate("w-sum", (weight,), (term,)) for weight, term in zip(weights, operands, strict=True))
            return "+", list(map(english, terms))
        case c.Connective(kind, operands) if kind in c.DISJUNCTIONS:
            return "or", list(map(english, operands))
    return "", [english(concept)]


def recognition_view(recognition: Recognition) -> dict[str, Any]:
    return {"model": recognition.identity, "rules": rule_pages(recognition)}


def validation_view(validation: Validation) -> dict[str, Any]:
    """The findings, and how many there are of each severity."""
    counts = Counter[str]()
    for finding in validation.results:
        counts[finding.severity] += 1 + finding.unlisted
    return {"validation": validation, "counts": counts}


def timeline_view(timeline: Timeline) -> dict[str, Any]:
    recognitions = timeline.recognitions
    return {"homes": list(map(_days, recognitions[:MOST_HOMES])), "more_homes": len(recognitions) - MOST_HOMES}


def _days(recognition: Recognition) -> dict[str, Any]:
    """The totals of the whole timeline, and its first days as bars."""
    home = recognition.home
    known = recognition.known
    instances = recognition.instances.with_columns(length=pl.col("end") - pl.col("start"))
    totals = instances.group_by("activity").agg(pl.len(), pl.col("length").sum() / spans.HOUR, pl.col("degree").mean())
    dates, bounds = days_between(known[0, 0], known[-1, 1] - 1, home.zone) if len(known) else ([], np.zeros(1, int))
    bounds = bounds[: MOST_DAYS + 1]
    early_known = known[known[:, 0] < bounds[-1]]
    # The longest first, so that an activity is drawn over the one that it interrupts.
    early = instances.filter(pl.col("start") < bounds[-1]).sort("length", descending=True, maintain_order=True)
    when = partial(to_the_minute, zone=home.zone)
    return {
        "name": home.name + (f", resident {recognition.model.actor}" if recognition.model.actor else ""),
        "zone": home.zone,
        "model": recognition.identity,
        "dates": dates[:MOST_DAYS],
        "days": len(dates),
        "known": [bar for start, end in early_known[:MOST_BARS].tolist() for bar in _bars(start, end, bounds)],
        "bars": [
            (activity, f"{when(start)} to {when(end)}, degree {degree:.2f}", *bar)
            for start, end, activity, degree, *_ in early.head(MOST_BARS).rows()
            for bar in _bars(start, end, bounds)
        ],
        "undrawn": early.height - MOST_BARS,
        "totals": totals.sort("length", "activity", descending=True).rows(),
        "colours": {name: _colour(number) for number, name in enumerate(recognition.names)},
    }


def _bars(start: int, end: int, day_bounds: Ints) -> list[tuple[int, float, float]]:
    """For each day that the time touches: its row, and where the time starts and ends as shares of that day."""
    shares = (np.array([[start], [end]]) - day_bounds[:-1]) / np.diff(day_bounds)
    return [(row, left, right) for row, (left, right) in enumerate(shares.clip(0, 1).T.tolist()) if left < right]


def _colour(number: int) -> str:
    hue = 137.5 * number % 360  # Steps of the golden angle keep any number of hues apart.
    lightness = (35, 52, 70)[number % 3]
    return f"hsl({hue:.0f} 60% {lightness}%)"


VIEWS: dict[type, Callable[[Any], dict[str, Any]]] = {
    Workspace: workspace_view,
    Theory: theory_view,
    Recognition: recognition_view,
    Validation: validation_view,
    Timeline: timeline_view,
}


def html(shown: object) -> str:
    """The display of a value whose type is in `VIEWS`."""
    kind = next(kind for kind in VIEWS if isinstance(shown, kind))
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    try:
        return environment.get_template("views.html").render(VIEWS[kind](shown), view=kind.__name__, rows=MOST_ROWS)
    except InputError as error:  # A view reads files, which may have been edited since.
        return f"<pre>{escape(str(error))}</pre>"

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

from kb.data.days import days_between
from kb.models.model import all_models
from kb.recognition.run import Recognition
from kb.recognition.timeline import Timeline
from kb.report.knowledge import rule_pages
from kb.support.times import to_the_minute
from kb.validation.findings import Validation
from kb.workspace import Workspace
from perception.errors import InputError
from reasoning import spans
from reasoning.language import concepts as c
from reasoning.language.english import english
from reasoning.language.theory import Definition, Inclusion, Theory

ROWS = 40
DAYS, BARS, HOMES = 14, 1500, 4


def workspace_view(workspace: Workspace) -> dict[str, Any]:
    homes = []
    for home in workspace.homes():
        times = home.readings["time"].to_physical().to_numpy()
        period = [to_the_minute(int(end(times)), home.zone) if len(times) else "" for end in (np.min, np.max)]
        homes.append((home.name, len(home.sources), home.readings.height, home.labels.height, *period))
    models = [(each.name, each.description) for each in all_models(workspace.root)]
    return {"name": workspace.root.name, "zone": workspace.settings.timezone, "homes": homes, "models": models}


def theory_view(theory: Theory) -> dict[str, Any]:
    rules = [(each.name.name, each.concept) for each in theory.of(Definition)]
    inclusions = [(english(each.body), english(each.head), each.degree) for each in theory.of(Inclusion)]
    return {
        "logic": theory.logic,
        "definitions": [(name, *_lines(concept)) for name, concept in rules],
        "inclusions": inclusions,
        "others": len(theory.statements) - len(rules) - len(inclusions),
    }


def _lines(concept: c.Concept) -> tuple[str, list[str]]:
    """A sum or a disjunction with a line for each operand, and the word that joins the lines."""
    match concept:
        case c.Aggregate("w-sum", weights, operands):
            terms = (c.Aggregate("w-sum", (w,), (each,)) for w, each in zip(weights, operands, strict=True))
            return "+", list(map(english, terms))
        case c.Connective(kind, operands) if kind in c.DISJUNCTIONS:
            return "or", list(map(english, operands))
    return "", [english(concept)]


def recognition_view(recognition: Recognition) -> dict[str, Any]:
    return {"model": recognition.identity, "rules": rule_pages(recognition)}


def validation_view(validation: Validation) -> dict[str, Any]:
    counts = Counter[str]()
    for each in validation.results:
        counts[each.severity] += 1 + each.unlisted
    return {"validation": validation, "counts": counts}


def timeline_view(timeline: Timeline) -> dict[str, Any]:
    return {"homes": list(map(_days, timeline.recognitions[:HOMES])), "more_homes": len(timeline.recognitions) - HOMES}


def _days(recognition: Recognition) -> dict[str, Any]:
    """The totals of the whole timeline, and its first days as bars."""
    home, known, instances = recognition.home, recognition.known, recognition.instances
    instances = instances.with_columns(length=pl.col("end") - pl.col("start"))
    totals = instances.group_by("activity").agg(pl.len(), pl.col("length").sum() / spans.HOUR, pl.col("degree").mean())
    dates, bounds = days_between(known[0, 0], known[-1, 1] - 1, home.zone) if len(known) else ([], np.zeros(1, int))
    bounds, when = bounds[: DAYS + 1], partial(to_the_minute, zone=home.zone)
    # The longest first, so that an activity is drawn over the one that it interrupts.
    early = instances.filter(pl.col("start") < bounds[-1]).sort("length", descending=True, maintain_order=True)

    def bars(start: int, end: int) -> list[tuple[int, float, float]]:
        """For each day that the time touches: its row, and where the time starts and ends as shares of it."""
        shares = (np.array([[start], [end]]) - bounds[:-1]) / np.diff(bounds)
        return [(row, a, b) for row, (a, b) in enumerate(shares.clip(0, 1).T.tolist()) if a < b]

    return {
        "name": home.name + (f", resident {recognition.model.actor}" if recognition.model.actor else ""),
        "zone": home.zone,
        "model": recognition.identity,
        "dates": dates[:DAYS],
        "days": len(dates),
        "known": [bar for start, end in known[known[:, 0] < bounds[-1]][:BARS].tolist() for bar in bars(start, end)],
        "bars": [
            (activity, f"{when(start)} to {when(end)}, degree {degree:.2f}", *bar)
            for start, end, activity, degree, *_ in early.head(BARS).rows()
            for bar in bars(start, end)
        ],
        "undrawn": early.height - BARS,
        "totals": totals.sort("length", "activity", descending=True).rows(),
        # Steps of the golden angle keep any number of hues apart.
        "colours": {
            name: f"hsl({137.5 * k % 360:.0f} 60% {(35, 52, 70)[k % 3]}%)" for k, name in enumerate(recognition.names)
        },
    }


VIEWS: dict[type, Callable[[Any], dict[str, Any]]] = {
    Workspace: workspace_view,
    Theory: theory_view,
    Recognition: recognition_view,
    Validation: validation_view,
    Timeline: timeline_view,
}


def html(shown: object) -> str:
    kind = next(each for each in VIEWS if isinstance(shown, each))
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    try:
        return environment.get_template("views.html").render(VIEWS[kind](shown), view=kind.__name__, rows=ROWS)
    except InputError as error:  # A view reads files, which may have been edited since.
        return f"<pre>{escape(str(error))}</pre>"

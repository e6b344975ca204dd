"""Fills the report's template."""

import gzip
import json
from base64 import b64encode
from collections.abc import Callable
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from kb.data.outputs import checked_output
from kb.data.quality import tracks
from kb.learning.evaluation import saved
from kb.ontology.loading import Ontology, load_workspace
from kb.recognition.daily import daily, time_of_day
from kb.recognition.run import Recognition
from kb.recognition.timeline import Timeline
from kb.report.knowledge import ontology_page, rule_pages, sensor_classes
from kb.report.lanes import lanes, terms
from kb.report.recordings import recordings
from kb.support.build import Build
from kb.support.times import to_the_minute
from perception.errors import InputError
from reasoning import spans

FOLDER = Path(__file__).parent
SHOWN = 50


def environment(*others: Path) -> Environment:
    loader = FileSystemLoader([FOLDER, *others])
    return Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)


def scripted(*own: Path) -> dict[str, str]:
    """The timeline's script with a page's own, and the hash by which the page allows no other."""
    script = "".join(path.read_text(encoding="utf-8") for path in (FOLDER / "drawing.js", FOLDER / "timeline.js", *own))
    return {"script": script, "script_hash": b64encode(sha256(script.encode()).digest()).decode()}


def with_data(timeline: Timeline) -> list[Recognition]:
    if shown := [each for each in timeline.recognitions if len(each.known)]:
        return shown
    raise InputError("there is no data in that time. Widen --from and --to.")


def page(root: Path, timeline: Timeline, day_start: str) -> str:
    shown, ontology = with_data(timeline), load_workspace(root)
    shared = {
        "title": root.name,
        "ontology": ontology_page(ontology),
        "evaluation": saved(root, [each.home for each in shown]),
    }
    if timeline.counts_frames:
        return environment().get_template("recordings.html").render(shared, homes=list(map(recordings, shown)))
    homes = [home_page(each, day_start, ontology) for each in shown]
    explained = [home.pop("drawn") | {"terms": terms(each)} for home, each in zip(homes, shown, strict=True)]
    drawn = json.dumps(explained, separators=(",", ":"), default=str)
    return (
        environment()
        .get_template("report.html")
        .render(
            shared,
            homes=homes,
            day_start=f"{time_of_day(day_start):%H:%M}",
            data=b64encode(gzip.compress(drawn.encode(), 6, mtime=0)).decode(),
            **scripted(FOLDER / "report.js"),
        )
    )


def home_page(recognition: Recognition, day_start: str, ontology: Ontology) -> dict[str, Any]:
    home, known, begin = recognition.home, recognition.known, time_of_day(day_start)
    history, table = tracks(home), daily(recognition, begin)

    when = partial(to_the_minute, zone=home.zone)

    seconds = pl.col("first_start", "last_end") // spans.SECOND
    days = float(np.diff(known).sum()) / spans.DAY
    # A day on which an activity lacked a sensor would lower its mean.
    complete = pl.col("unavailable").is_null() & (pl.col("coverage") > 0)
    sums = pl.col("minutes", "episodes").filter(complete).sum()
    measured_days = pl.col("coverage").filter(complete).sum()
    totals = table.group_by("activity").agg(sums, days=measured_days)
    means = pl.when(pl.col("days") > 0).then(pl.col("minutes", "episodes") / pl.col("days").clip(1))
    totals = totals.select("activity", means).sort("minutes", "activity", descending=True, nulls_last=True)
    shown = (pl.col("minutes") > 0) | pl.col("unavailable").is_not_null()
    return {
        "drawn": lanes(recognition, history, begin) | {"daily": table.with_columns(seconds).filter(shown).rows()},
        "name": home.name + (f", resident {recognition.model.actor}" if recognition.model.actor else ""),
        "zone": home.zone,
        "rules": rule_pages(recognition),
        "model": recognition.identity,
        "period": (when(known[0, 0]), when(known[-1, 1])),
        "days": days,
        "coverage": days * spans.DAY / (known[-1, 1] - known[0, 0]),
        "instances": recognition.instances.height,
        "totals": totals.rows(),
        "gaps": [(when(start), when(end)) for start, end in recognition.gaps.tolist()],
        "troubles": [trouble.message for trouble in recognition.troubles],
        "sensors": [
            {
                "name": track.source,
                "classes": sensor_classes(ontology, home.vocabulary.sensor(home.name, track.source).iri),
                "events": track.events,
                "longest_on": track.longest_on / spans.HOUR,
                "unavailable": float(np.diff(track.unavailable).sum()) / spans.HOUR,
                "remarks": f"{len(track.undeclared):,} values neither on nor off" if track.undeclared else "",
            }
            for track in history
        ],
        "refused_count": home.refused.height,
        # Not the rows' text: it may be from outside the time that this report shows.
        "refused": [
            (Path(file).name, line, reason)
            for file, line, reason in home.refused.select("file", "line", "reason").head(SHOWN).rows()
        ],
    }


def write_report(root: Path, recognise: Callable[[], Timeline], output: Path | None, day_start: str) -> Path:
    """The path of a new report on the timeline that `recognise` gives; by default build/report.html."""
    build = Build.of(root)
    path = checked_output(output, root=root, endings=(".html", ".htm")) if output else build.path("report.html")
    return build.write(path, page(root, recognise(), day_start))

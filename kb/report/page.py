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

from kb.data.home import Home
from kb.data.outputs import checked_output
from kb.data.quality import SensorHistory, sensor_histories
from kb.learning.evaluation import saved_evaluation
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
TIMELINE_SCRIPTS = "drawing.js", "timeline.js", "reasons.js", "controls.js"  # Joined into one module.
MOST_LISTED = 50  # In each list under "Data quality".


def write_report(root: Path, recognise: Callable[[], Timeline], output: Path | None, day_start: str) -> Path:
    """The path of a new report on the timeline that `recognise` gives; by default build/report.html."""
    build = Build.of(root)
    path = checked_output(output, root=root, endings=(".html", ".htm")) if output else build.path("report.html")
    return build.write(path, page(root, recognise(), day_start))


def environment(*other_folders: Path) -> Environment:
    """The report's templates, and those in other folders. They escape all that they are given."""
    loader = FileSystemLoader([FOLDER, *other_folders])
    return Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)


def scripted(*page_scripts: Path) -> dict[str, str]:
    """The timeline's script followed by a page's own, and the hash by which the page allows no other."""
    paths = [*(FOLDER / name for name in TIMELINE_SCRIPTS), *page_scripts]
    script = "".join(path.read_text(encoding="utf-8") for path in paths)
    return {"script": script, "script_hash": b64encode(sha256(script.encode()).digest()).decode()}


def with_data(timeline: Timeline) -> list[Recognition]:
    """The recognitions that have data in the timeline's span. Raises if there is none."""
    recognitions = [recognition for recognition in timeline.recognitions if len(recognition.known)]
    if not recognitions:
        raise InputError("there is no data in that time. Widen --from and --to.")
    return recognitions


def page(root: Path, timeline: Timeline, day_start: str) -> str:
    """The report's HTML."""
    recognitions = with_data(timeline)
    ontology = load_workspace(root)
    shared = {
        "title": root.name,
        "ontology": ontology_page(ontology),
        "evaluation": saved_evaluation(root, [recognition.home for recognition in recognitions]),
    }
    if not timeline.axis.has_clock:
        return environment().get_template("recordings.html").render(shared, homes=list(map(recordings, recognitions)))
    homes = [home_page(recognition, day_start, ontology) for recognition in recognitions]
    drawn = [
        home.pop("drawn") | {"terms": terms(recognition)} for home, recognition in zip(homes, recognitions, strict=True)
    ]
    template = environment().get_template("report.html")
    script = scripted(FOLDER / "report.js")
    return template.render(
        shared, homes=homes, day_start=f"{time_of_day(day_start):%H:%M}", data=_packed(drawn), **script
    )


def _packed(content: object) -> str:
    """Compressed JSON in Base64, which report.js unpacks. It holds no time, so that equal reports are equal files."""
    text = json.dumps(content, separators=(",", ":"), default=str)
    return b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode()


def home_page(recognition: Recognition, day_start: str, ontology: Ontology) -> dict[str, Any]:
    """What the templates show of a home with a clock. The entry `drawn` is for the script."""
    home = recognition.home
    known = recognition.known
    first, last = known[0, 0], known[-1, 1]
    begin = time_of_day(day_start)
    histories = sensor_histories(home)
    measures = daily(recognition, begin)
    days = float(np.diff(known).sum()) / spans.DAY
    when = partial(to_the_minute, zone=home.zone)
    # Not the rows' text: it may be from outside the time that this report shows.
    refused = home.refused.select("file", "line", "reason").head(MOST_LISTED)
    return {
        "drawn": lanes(recognition, histories, begin) | {"daily": _daily_rows(measures)},
        "name": home.name + (f", resident {recognition.model.actor}" if recognition.model.actor else ""),
        "zone": home.zone,
        "rules": rule_pages(recognition),
        "model": recognition.identity,
        "period": (when(first), when(last)),
        "days": days,
        "coverage": days * spans.DAY / (last - first),
        "instances": recognition.instances.height,
        "totals": _daily_means(measures).rows(),
        "sensors": [_sensor_row(home, history, ontology) for history in histories],
        "trouble_count": len(recognition.troubles),
        "troubles": [trouble.message for trouble in recognition.troubles[:MOST_LISTED]],
        "gap_count": len(recognition.gaps),
        "gaps": [(when(start), when(end)) for start, end in recognition.gaps[:MOST_LISTED].tolist()],
        "refused_count": home.refused.height,
        "refused": [(Path(file).name, line, reason) for file, line, reason in refused.rows()],
    }


def _daily_rows(measures: pl.DataFrame) -> list[tuple[Any, ...]]:
    """The daily measures of the activities that occurred or lacked a sensor, with times in seconds."""
    worth_showing = (pl.col("minutes") > 0) | pl.col("unavailable").is_not_null()
    return measures.with_columns(pl.col("first_start", "last_end") // spans.SECOND).filter(worth_showing).rows()


def _daily_means(measures: pl.DataFrame) -> pl.DataFrame:
    """Each activity's minutes and episodes for 24 hours of data, the longest first. Under a day, its totals."""
    # A day on which an activity lacked a sensor would lower its mean.
    complete = pl.col("unavailable").is_null() & (pl.col("coverage") > 0)
    sums = measures.group_by("activity").agg(
        pl.col("minutes", "episodes").filter(complete).sum(), days=pl.col("coverage").filter(complete).sum()
    )
    means = pl.when(pl.col("days") > 0).then(pl.col("minutes", "episodes") / pl.col("days").clip(1))
    return sums.select("activity", means).sort("minutes", "activity", descending=True, nulls_last=True)


def _sensor_row(home: Home, history: SensorHistory, ontology: Ontology) -> dict[str, Any]:
    return {
        "name": history.source,
        "classes": sensor_classes(ontology, home.vocabulary.sensor(home.name, history.source).iri),
        "events": history.events,
        "longest_on": history.longest_on / spans.HOUR,
        "unavailable": float(np.diff(history.unavailable).sum()) / spans.HOUR,
        "remarks": f"{len(history.undeclared):,} values neither on nor off" if history.undeclared else "",
    }

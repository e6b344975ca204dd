"""Scores, and their plots, against the length of windows and the ratio of noise (Sfar et al., Figs. 4 and 5)."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import polars as pl

from kb.learning.evaluation import Evaluation
from kb.report.page import environment
from kb.support.build import Build

AXES = {"window": "window", "noise": "false readings for each true one"}
MEASURES = {"macro_precision": "Macro precision", "macro_f1": "Macro-F1"}


def sweep(
    root: Path, evaluate: Callable[..., Evaluation], methods: Sequence[str], windows: Sequence[str | int | None],
    noises: Sequence[float],
) -> tuple[pl.DataFrame, Path]:  # fmt: skip
    """The scores of each combination, and the page in build/ that plots them."""
    build = Build.of(root)
    rows = []
    for method, window, noise in product(methods, windows, noises):
        evaluation = evaluate(method=method, window=window, noise=noise)
        scores = {name: round(getattr(evaluation, name), 4) for name in ("accuracy", *MEASURES, "instance_f1")}
        rows.append({"method": method, "window": evaluation.window, "noise": round(float(noise), 4), **scores})
    table = pl.DataFrame(rows)
    plots = [*_plots(table, "window", "noise"), *_plots(table, "noise", "window")]
    page = environment().get_template("sweep.html").render(title=root.name, plots=plots, table=table)
    return table, build.write(build.path("sweep.html"), page)


def _plots(table: pl.DataFrame, axis: str, other: str) -> Iterator[dict[str, Any]]:
    """If the setting `axis` varies, a plot of each measure for each value of the other. Coordinates are from 0 to 1."""
    ticks = table[axis].unique(maintain_order=True).to_list()
    if len(ticks) < 2:
        return
    x_of = {tick: index / (len(ticks) - 1) for index, tick in enumerate(ticks)}
    for (fixed,), rows in table.partition_by(other, as_dict=True).items():
        by_method = rows.partition_by("method", as_dict=True)
        for measure, name in MEASURES.items():
            lines = {
                method: [(x_of[tick], score) for tick, score in scores[axis, measure].rows()]
                for (method,), scores in by_method.items()
            }
            yield {"title": f"{name}; {other} {fixed}", "axis": AXES[axis], "ticks": x_of, "lines": lines}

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


def swept(
    evaluate: Callable[..., Evaluation],
    methods: Sequence[str],
    windows: Sequence[str | int | None],
    noises: Sequence[float],
) -> pl.DataFrame:
    rows = []
    for method, window, noise in product(methods, windows, noises):
        found = evaluate(method=method, window=window, noise=noise)
        scores = {name: round(getattr(found, name), 4) for name in ("accuracy", *MEASURES, "instance_f1")}
        rows.append({"method": method, "window": found.window, "noise": round(float(noise), 4), **scores})
    return pl.DataFrame(rows)


def sweep_page(title: str, table: pl.DataFrame) -> str:
    return environment().get_template("sweep.html").render(title=title, plots=list(_plots(table)), table=table)


def _plots(table: pl.DataFrame) -> Iterator[dict[str, Any]]:
    """For each setting that varies, and each value of the other one. Coordinates are from 0 to 1."""
    for axis, other in zip(AXES, reversed(AXES), strict=True):
        ticks = table[axis].unique(maintain_order=True).to_list()
        across = {tick: index / max(len(ticks) - 1, 1) for index, tick in enumerate(ticks)}
        for (fixed,), rows in table.partition_by(other, as_dict=True).items() if len(ticks) > 1 else ():
            for measure, name in MEASURES.items():
                methods = rows.partition_by("method", as_dict=True)
                lines = {key[0]: [(across[x], y) for x, y in own[axis, measure].rows()] for key, own in methods.items()}
                yield {
                    "title": f"{name}; {other} {fixed}",
                    "axis": AXES[axis],
                    "ticks": across,
                    "lines": lines,
                }


def sweep(
    root: Path, evaluate: Callable[..., Evaluation], methods: Sequence[str], windows: Sequence[str | int | None],
    noises: Sequence[float],
) -> tuple[pl.DataFrame, Path]:  # fmt: skip
    """The scores of each combination, and the page in build/ that plots them."""
    build = Build.of(root)
    table = swept(evaluate, methods, windows, noises)
    return table, build.write(build.path("sweep.html"), sweep_page(root.name, table))

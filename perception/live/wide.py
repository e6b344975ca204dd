"""Rows with one column a sensor, as rows of one reading each."""

from perception.live.row import Row, tidied
from perception.logs.columns import Columns


def narrow_columns(wide: Columns) -> tuple[list[int], str]:
    """The columns of a wide table that hold for all cells of a row, and a map of those with a sensor and a value."""
    shared = {name: at for name, at in wide.items() if name not in ("sensors", "sensor", "quantity", "activity")}
    kept = sorted({index for indices in shared.values() for index in indices})
    pairs = [f"{name}={'+'.join(str(kept.index(index) + 1) for index in at)}" for name, at in shared.items()]
    return kept, ",".join([*pairs, f"sensor={len(kept) + 1}", f"value={len(kept) + 2}"])


def cell_by_cell(rows: list[Row], wide: Columns) -> list[Row]:
    """A row for each filled cell of a wide table.

    What has changed depends on earlier groups, and a row without a change may be the one that shows clocks going back.
    """
    if not rows:
        return []
    kept = narrow_columns(wide)[0]
    names = rows[0].header
    header = (*(names[index] for index in kept), "sensor", "value")
    narrow = []
    for message, _, cells in rows:
        shared = [cells[index] for index in kept]
        owners = [cells[index] for index in (*wide.get("sensor", ()), *wide.get("quantity", ())) if cells[index]]
        narrow += [
            Row(message, header, [*shared, "_".join([*owners, tidied(names[index])]), cells[index]])
            for index in wide["sensors"]
            if cells[index]
        ]
    return narrow

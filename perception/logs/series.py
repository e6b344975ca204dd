"""One sensor's readings without a header: a time and a value on each line. The file is named after the sensor."""

import re
from collections.abc import Iterator

from perception.logs.cells import CellTable, Header, cell_pieces, header_lines
from perception.logs.document import LogFile
from perception.logs.log import Log, Options
from perception.logs.tables import read_table, sensor_named_by
from perception.logs.values import NUMBER

MOMENT = re.compile(r"[0-9]{10}(?:[0-9]{3})*(?:\.[0-9]+)?|[0-9][0-9/.-]{5,9}[ T][0-9]{1,2}:[0-9:.Z+-]+")


def is_series(document: LogFile, options: Options) -> bool:
    """Whether the first lines are each a time and a value, and the file's name could be a sensor's."""
    if not sensor_named_by(document.file) or next(header_lines(document.text), None) is None:
        return False
    return all(_is_time_and_value(cells, options) for _, _, cells in header_lines(document.text))


def _is_time_and_value(cells: list[str], options: Options) -> bool:
    if len(cells) != 2 or not MOMENT.fullmatch(cells[0]):
        return False
    return bool(re.match(NUMBER, cells[1])) or cells[1].lower() in options.states


def read_series(document: LogFile, options: Options) -> Iterator[Log]:
    """The readings of the sensor that the file is named after."""
    line, separator, _ = next(header_lines(document.text), (1, ",", []))
    header = Header(line - 1, separator, ["", ""], {"time": [0], "value": [1]}, False)
    return read_table(CellTable(header, cell_pieces(header, document.text, document.file)), options, document.file)

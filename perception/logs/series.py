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
    rows = [cells for _, _, cells in header_lines(document.text)]
    if not rows or not sensor_named_by(document.file):
        return False
    return all(
        len(cells) == 2
        and MOMENT.fullmatch(cells[0])
        and (re.match(NUMBER, cells[1]) or cells[1].lower() in options.states)
        for cells in rows
    )


def read_series(document: LogFile, options: Options) -> Iterator[Log]:
    line, separator, _ = next(header_lines(document.text), (1, ",", []))
    header = Header(line - 1, separator, ["", ""], {"time": [0], "value": [1]}, False)
    return read_table(CellTable(header, cell_pieces(header, document.text, document.file)), options, document.file)

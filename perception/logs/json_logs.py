"""JSON and JSON lines. An object is a row. Its line is that in the file for JSON lines, and otherwise its number."""

import json
import re
from collections.abc import Iterable, Iterator

import polars as pl

from perception.errors import InputError, Place
from perception.logs.columns import INSIDE, by_name, leaf_names
from perception.logs.document import LogFile
from perception.logs.fields import TIMES
from perception.logs.headers import named
from perception.logs.headless import START
from perception.logs.log import MAX_CELLS, Log, Options, UnknownFormat
from perception.logs.own_outputs import refuse_own_header
from perception.logs.tables import read_table, table_of

KEY = r'"(?:[^"\\]|\\.)*"\s*:'
NESTED = r"^[\[{]"
MAX_WHOLE = 2**28  # Characters. Unlike JSON lines, one list is parsed at once, in many times its size.
MAX_KEYS = 2000
DEPTH = 4  # Of the inner objects whose fields become columns.
BATCH = 20_000  # Objects.
SHAPE = """Give a list of objects such as {"time": …, "sensor": …, "value": …}; in pandas, orient="records"."""
HOME_ASSISTANT = {"entity_id", "state", "last_changed"}


def is_json(document: LogFile, options: Options) -> bool:
    """Whether the text starts as a JSON object, or as a list of objects or of lists."""
    return re.match(r'\s*(\{\s*["}]|\[\s*[\[{\]])', document.text[:START]) is not None


def read_json_lines(document: LogFile, options: Options) -> Iterator[Log]:
    """One log for each home in a file with a JSON object on each line."""
    rows = pl.Series("text", document.text.split("\n")).str.strip_chars().to_frame().with_row_index("line", 1)
    return _logs(rows.filter(pl.col("text") != ""), options, document.file)


def read_json(document: LogFile, options: Options) -> Iterator[Log]:
    """The logs in a list of objects, or in a list of such lists, which Home Assistant gives."""
    file = document.file
    try:
        items = _items([_one_line(document)])
        if re.match(r"\s*\[\s*\[", document.text[:START]):
            items = _items(items.item().drop_nulls())
    except pl.exceptions.PolarsError:
        raise _damaged(document.text, file) from None
    rows = items.to_frame("text").with_row_index("list").filter(pl.col("text").list.len() > 0).explode("text")
    return _logs(rows.with_row_index("line", 1), options, file)


def is_json_lines(document: LogFile, options: Options) -> bool:
    """Whether the first line is an object of its own, and no envelope of lists."""
    text = document.text
    if not re.match(r'\s*\{ *"', text[:START]):
        return False
    first, _, rest = text[: 50 * START].lstrip().partition("\n")
    holds_lists = re.search(r":\s*\[\s*[\[{\]]", first)
    return first.rstrip().endswith("}") and bool(rest.strip() or not holds_lists)


def is_envelope(document: LogFile, options: Options) -> bool:
    """Whether the file is one object, which may hold lists of rows."""
    is_object = is_json(document, options) and document.text[:START].lstrip().startswith("{")
    return is_object and not is_json_lines(document, options)


def read_envelope(document: LogFile, options: Options) -> Iterator[LogFile]:
    """Each list of objects in the file's one object. What else that says, such as a home, holds for each row."""
    try:
        envelope = _fields(pl.Series([_one_line(document)]), document.file)
    except pl.exceptions.PolarsError:
        raise _damaged(document.text, document.file) from None
    refuse_own_header(envelope.columns, Place(document.file))
    fields = _flattened(envelope, document.file).row(0, named=True) if envelope.width else {}
    tables = {key: text for key, text in fields.items() if re.match(r"\[+\{", text)}
    if not tables:
        raise UnknownFormat(f"JSON without rows. {SHAPE}", Place(document.file))
    general = {key: text for key, text in fields.items() if not text.startswith("[")}
    # The time of the export is not that of a row.
    times = [index for field, indices in by_name(leaf_names(general)).items() if field in TIMES for index in indices]
    shared = [item for index, item in enumerate(general.items()) if index not in times]
    opening = "{" + (f'"file": {json.dumps(dict(shared))}, ' if shared else "")
    for path, text in tables.items():
        key = path.replace(INSIDE, "/")
        rows = _items([text]).item()
        content = ",".join(opening + row[1:] if row.startswith('{"') else row for row in rows.drop_nulls())
        part = f"{document.part}/{key}" if document.part else key
        yield LogFile(f"{document.file}/{key}", f"[{content}]".encode, "utf-8", part)


def _one_line(document: LogFile) -> str:
    """The file's text on one line, as polars' reader of JSON lines needs it."""
    if len(document.text) > MAX_WHOLE:
        message = f"JSON over the limit of {MAX_WHOLE >> 20} MiB. Split it, or save it as JSON lines."
        raise InputError(message, Place(document.file))
    return document.text.replace("\n", " ").strip()


def _damaged(text: str, file: str) -> InputError:
    """The error for text that polars does not take for JSON. Only Python's parser tells the line."""
    line = 0
    reason = "it is nested too deep, or holds NaN"
    try:
        json.loads(text)
    except json.JSONDecodeError as error:
        line = error.lineno
        reason = error.msg
    except (RecursionError, ValueError):
        pass
    kind = InputError if "time" in by_name(re.findall(KEY, text[:START])) else UnknownFormat
    return kind(f"JSON: {reason}. Mend it, or export it again.", Place(file, line))


def _items(lists: Iterable[str]) -> pl.Series:
    """For each JSON list, its items as text."""
    lines = "\n".join(f'{{"items": {text}}}' for text in lists)
    return pl.read_ndjson(lines.encode(), schema={"items": pl.List(pl.String)})["items"]


def _fields(objects: pl.Series, file: str) -> pl.DataFrame:
    """A column of text for each key. Types are not inferred, since a sensor's value is now a word and now a number."""
    pieces = []
    for first in range(0, len(objects), BATCH):
        batch = objects.slice(first, BATCH).fill_null("{}")
        quoted = batch.str.extract_all(KEY).explode().drop_nulls().unique(maintain_order=True)
        keys = quoted.str.strip_chars_end(": \t").str.json_path_match("$").drop_nulls().unique(maintain_order=True)
        if len(keys) > MAX_KEYS:
            raise UnknownFormat(f"JSON with over {MAX_KEYS:,} keys. {SHAPE}", Place(file))
        # With a column that is always there, a batch of empty objects keeps its height.
        piece = pl.read_ndjson("\n".join(batch).encode(), schema=dict.fromkeys([INSIDE, *keys], pl.String))
        pieces.append(pl.DataFrame([column for column in piece if column.count() or column.name == INSIDE]))
        if len(objects) * len({name for piece in pieces for name in piece.columns}) > MAX_CELLS:
            raise InputError(f"holds over {MAX_CELLS:,} cells. Split it into smaller files.", Place(file))
    return pl.concat(pieces, how="diagonal").drop(INSIDE)


def _flattened(fields: pl.DataFrame, file: str, depth: int = DEPTH) -> pl.DataFrame:
    """The fields, with those of inner objects under names such as payload › state."""
    columns: dict[str, pl.Series] = {}
    for column in fields:
        if not depth or not (column.str.starts_with("{").all() and _are_objects(column).all()):
            columns[column.name] = column
            continue
        for inner in _flattened(_fields(column, file), file, depth - 1):
            columns[f"{column.name}{INSIDE}{inner.name}"] = inner
    return pl.DataFrame(columns)


def _are_objects(texts: pl.Series) -> pl.Series:
    return texts.is_null() | texts.str.json_path_match("$").str.starts_with("{").fill_null(False)


def _logs(rows: pl.DataFrame, options: Options, file: str) -> Iterator[Log]:
    """One log for each home, from the `line` and JSON `text` of each row."""
    sound = rows["text"].is_not_null() & _are_objects(rows["text"])
    if not sound.any():
        raise UnknownFormat(f"JSON without rows. {SHAPE}", Place(file))
    broken = rows.filter(~sound)
    rows = rows.filter(sound)
    fields = _fields(rows["text"], file)
    if HOME_ASSISTANT.issubset(fields.columns):
        rows, fields = _changes_of_state(rows, fields)
    fields = _flattened(fields, file)
    names = leaf_names(fields.columns)
    single = [name for name, column in zip(names, fields, strict=True) if not column.str.contains(NESTED).all()]
    if "time" not in named(single, options).columns and _holds_tables(fields):
        raise UnknownFormat(f"JSON whose objects hold whole tables or columns. {SHAPE}", Place(file))
    table = table_of(names, fields, rows["line"], options, file)
    if value := table.header.columns.get("value"):
        reason = pl.when(pl.col(str(value[0])).str.contains(NESTED)).then(pl.lit("its value is a list or an object"))
        table.pieces[0] = table.pieces[0].with_columns(problem=reason)
    unread = broken.select("line", problem=pl.lit("it is no whole JSON object"))
    table.pieces[0] = pl.concat([table.pieces[0], unread], how="diagonal").sort("line")
    return read_table(table, options, file)


def _holds_tables(fields: pl.DataFrame) -> bool:
    """Whether a field is a list, or an object whose keys count rows."""
    return any(column.name.endswith(f"{INSIDE}0") or column.str.starts_with("[").any() for column in fields)


def _changes_of_state(rows: pl.DataFrame, fields: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The rows and fields of Home Assistant's history, each change of state once and with its entity.

    It names an entity once in its list, and repeats a state when only attributes change.
    """
    if "list" in rows:
        fields = fields.with_columns(pl.col("entity_id").forward_fill().over(pl.lit(rows["list"])))
    if "attributes" in fields:
        attributes = pl.col("attributes")
        described = {name: attributes.str.json_path_match(f"$.{name}") for name in ("device_class", "friendly_name")}
        fields = fields.with_columns(**described)
    # They are listed as left out, and not searched for fields: a player's source is no sensor.
    fields = fields.with_columns(
        pl.lit(None, pl.String).alias(name) for name in ("attributes", "context") if name in fields
    )
    first = fields.select(pl.struct(*HOME_ASSISTANT).is_first_distinct()).to_series()
    return rows.filter(first), fields.filter(first)

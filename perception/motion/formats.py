"""Recognises motion data from a file's first bytes and name, and reads it."""

import lzma
import re
import zipfile
import zlib
from pathlib import Path

import polars as pl

from perception.errors import InputError, Place
from perception.logs.headless import first_line
from perception.motion import boxes, cad120, plain, utkinect
from perception.motion.cells import separator_in
from perception.motion.log import MotionLog
from perception.text import OPENERS, NotText, decoded, read_text

READERS = {
    "cad120-activities": cad120.read_activities,
    "cad120-steps": cad120.read_steps,
    "cad120-skeleton": cad120.read_skeleton,
    "cad120-object": cad120.read_object,
    "cad120-fold": cad120.read_fold,
    "cad120-boxes": boxes.read_boxes,
    "utkinect-joints": utkinect.read_joints,
    "utkinect-labels": utkinect.read_actions,
    **dict.fromkeys(plain.TABLES, plain.read_plain),
}
FORMATS = tuple(READERS)
NUMBER = r"-?\d+(\.\d+)?(e[-+]?\d+)?"
# What a file's name and its first row look like, with commas and decimal points.
ROWS = {
    "cad120-activities": (r".*", r"\d{9,10},[^\W\d][^,]*,subject\d+(,\d+:[^,]+)*$"),
    "cad120-steps": (r"labeling.*", rf"\d{{9,10}},{NUMBER},{NUMBER},[^\W\d]"),
    "cad120-skeleton": (r"\d{10}\.txt.*", rf"{NUMBER}(,{NUMBER}){{11}}"),
    "cad120-object": (r"\d{10}_obj\d+\.txt.*", rf"({NUMBER},){{2}}"),
    "cad120-fold": (r".*", rf"(\d+,){{2}}\d{{9,10}},([^,]*,){{12}}{NUMBER} {NUMBER} {NUMBER}$"),
    "utkinect-joints": (r"joints_.*", rf"{NUMBER}(,{NUMBER}){{30}}"),
}
STARTS = {
    "cad120-boxes": r'\s*\{[\s\S]*"(loc_list|video_label)"',
    "utkinect-labels": r'(?:.*\n){0,20}?[ "]*s\d+_e\d+[,;|"]*\s[\s,;|"]*\w+ ?:',
}
FIRST_BYTES = 8192


def read_motion(path: Path, format: str | None = None) -> MotionLog | None:
    """The file's content, or None if it or `format` is not motion data. `refused` gains the `text` of each row."""
    format = format or (_recognise(path) if path.is_file() else "")
    if format not in READERS:
        return None
    log, place = READERS[format](path), Place(str(path))
    taken = max(log.tracks.height, log.steps.height, log.activities.height)
    if log.refused.height > taken:
        line, reason = log.refused.row(0)
        raise InputError(f"{reason}. Most rows are unusable, so none was taken.", place._replace(line=line))
    if not taken:
        raise InputError("holds no track, step or activity. Export the file again.", place)
    lines = pl.Series("text", read_text(path).split("\n") if log.refused.height else [], pl.String)
    log.refused = log.refused.with_columns(pl.lit(lines).gather(pl.col("line") - 1, null_on_oob=True))
    return log


def _recognise(path: Path) -> str:
    try:
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as archive:
                return "cad120-boxes" if boxes.videos_in(archive) else ""
        with OPENERS.get(path.suffix.lower(), open)(path, "rb") as stream:
            text, _ = decoded(stream.read(FIRST_BYTES), str(path))
    except (NotText, OSError, EOFError, NotImplementedError, zipfile.BadZipFile, lzma.LZMAError, zlib.error):
        return ""  # The reader of sensor logs says what is wrong with it.
    row = _first_row(text)
    for format, (name, start) in ROWS.items():
        if re.fullmatch(name, path.name, re.I) and re.match(start, row, re.I):
            return format
    for format, start in STARTS.items():
        if re.match(start, text, re.I):
            return format
    return found[0] if (found := plain.table_in(text)) else ""


def _first_row(text: str) -> str:
    separator = separator_in(text)
    cells = first_line(text).split(separator.strip(" ") or None)
    return ",".join(cell.strip(' "').replace(",", ".") for cell in cells).rstrip(",")

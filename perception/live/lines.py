"""Groups of readings from a pipe, a growing file or a recorded log. An empty group says that time has passed."""

import os
import select
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from perception.errors import InputError
from perception.live.messages import MAX_MESSAGE, Group, Messages, Reading, Refused
from perception.logs.log import Log

CHUNK = 2**19  # Bytes in a group.
REPLAYED = 10_000
PATIENCE, POLL = 0.5, 0.002  # Seconds.


def piped(descriptor: int, messages: Messages, origin: str) -> Iterator[Group]:
    def chunks() -> Iterator[bytes]:
        while True:
            if not select.select([descriptor], [], [], PATIENCE)[0]:
                yield b""
            elif chunk := os.read(descriptor, CHUNK):
                yield chunk
            else:
                yield b"\n"
                return

    return _groups(chunks(), messages, origin)


def growing(path: Path, messages: Messages) -> Iterator[Group]:
    """From the start of the file, and of any that replaces it."""

    def chunks() -> Iterator[bytes]:
        with path.open("rb", buffering=0) as stream:
            quiet = 0
            while True:
                if chunk := stream.read(CHUNK):
                    yield chunk
                    continue
                # The writer may be about to make the new file.
                if (now := path.stat() if path.exists() else None) and (
                    now.st_ino != os.fstat(stream.fileno()).st_ino or now.st_size < stream.tell()
                ):
                    return
                time.sleep(POLL)
                if (quiet := quiet + 1) % round(PATIENCE / POLL) == 0:
                    yield b""

    while True:
        yield from _groups(chunks(), messages, str(path))


def _groups(chunks: Iterator[bytes], messages: Messages, origin: str) -> Iterator[Group]:
    rest, number = b"", 0
    for chunk in chunks:
        *lines, rest = (rest + chunk).split(b"\n")
        rest, group = rest[: 8 * MAX_MESSAGE], Group()
        for line in lines:
            number += 1
            try:
                group += filter(None, [messages.of_line(line.decode(), number)])
            except (InputError, UnicodeDecodeError) as error:
                reason = error.message if isinstance(error, InputError) else "it is not UTF-8. Send it as that."
                group.append(Refused(f"{origin}:{number}", reason, line[:200].decode(errors="replace").strip()))
        yield group


def replayed(log: Log, speed: float) -> Iterator[Group]:
    """In order of time, at that multiple of the real pace; with 0, at once."""
    ends = log.readings.drop_nulls("end").with_columns(time="end", word=pl.lit("off"), number=None, certainty=1.0)
    rows = pl.concat([log.readings, ends], how="vertical_relaxed").sort("time", "line", maintain_order=True)
    rows = rows.select("line", pl.col("time").to_physical(), "source", "word", "number", "certainty")
    times, started, done = rows["time"].to_numpy(), time.monotonic(), 0
    while done < len(times):
        reached = times[0] + (time.monotonic() - started) * speed * 1e6 if speed else times[-1]
        due = min(int(np.searchsorted(times, reached, "right")), done + REPLAYED)
        if due == done:
            time.sleep(min(PATIENCE, (times[done] - reached) / speed / 1e6))
        yield [Reading(*row) for row in rows[done:due].iter_rows()]
        done = due

"""Groups of readings from a pipe, a growing file or a recorded log. An empty group says that time has passed."""

import os
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from queue import Empty, Queue
from threading import Thread
from typing import NamedTuple, TypeGuard

import numpy as np
import polars as pl

from perception.live.backlog import Backlog
from perception.live.messages import MAX_MESSAGE, LineMessages
from perception.live.readings import Gap, Group, Reading, Refused
from perception.live.repeated_hour import PROMPT
from perception.live.row import Message, Row
from perception.live.rows import Rows
from perception.logs.log import Log

CHUNK = 2**19  # Bytes in a group.
PIPE_READ = 2**16
PIPE_READS = 256  # Those that may wait for the watcher.
REPLAYED = 10_000
PATIENCE = 0.5  # Seconds for which a quiet source is waited for, before an empty group is given.
POLL = 0.002  # Seconds between looks at a growing file.


class Chunk(NamedTuple):
    content: bytes
    arrived: int
    waited: bool = False  # It was there before the watch began.


def now() -> int:
    return time.time_ns() // 1000


def piped(descriptor: int, rows: Rows, origin: str) -> Iterator[Group]:
    """If the first reading is of the present, the pipe does not go on from where an earlier one ended."""
    begun = False
    for group in map(Splitter(rows, origin).group, _piped_chunks(descriptor)):
        first = None if begun else next((item for item in group if isinstance(item, Reading)), None)
        if first:
            begun = True
            if first.time is None or abs(now() - first.time) < PROMPT:
                reason = "nothing read the pipe, so its readings are lost. Watch a file that the logger writes."
                group.insert(0, Gap(reason, at_start=True))
        yield group


def _piped_chunks(descriptor: int) -> Iterator[list[Chunk]]:
    """A thread reads, so that each line has its time of arrival however busy the watcher is."""
    inbox = Queue[Chunk | OSError](PIPE_READS)

    def read() -> None:
        try:
            while content := os.read(descriptor, PIPE_READ):
                inbox.put(Chunk(content, now()))
            inbox.put(Chunk(b"", now()))
        except OSError as error:
            inbox.put(error)

    Thread(target=read, daemon=True).start()
    while True:
        chunks = list[Chunk]()
        size = 0
        while size < CHUNK and not (chunks and inbox.empty()):
            try:
                chunk = inbox.get(timeout=PATIENCE)
            except Empty:
                break
            if isinstance(chunk, OSError):
                raise chunk
            if not chunk.content:
                yield [*chunks, chunk._replace(content=b"\n")]
                return
            chunks.append(chunk)
            size += len(chunk.content)
        yield chunks


def growing(path: Path, rows: Rows) -> Iterator[Group]:
    """From the start of the file, and of any that replaces it."""
    size = path.stat().st_size
    while True:
        splitter = Splitter(rows, str(path))
        backlog: Backlog | None = Backlog("Have the logger write each reading's time.")
        for chunk in _file_chunks(path, size):
            group = splitter.group([chunk])
            if backlog and chunk.waited:
                # A file loses nothing, so its timed readings stand.
                yield [kept for item in group for kept in (backlog.waited(item) if _is_untimed(item) else [item])]
            elif backlog:
                yield [*backlog.present(chunk.arrived), *group]
                backlog = None
            else:
                yield group
        size = 0


def _is_untimed(item: Reading | Refused | Gap) -> TypeGuard[Reading]:
    return isinstance(item, Reading) and item.time is None


def _file_chunks(path: Path, old: int) -> Iterator[Chunk]:
    """Until the file is replaced or cut short. Its first `old` bytes have waited."""
    with path.open("rb", buffering=0) as stream:
        while content := stream.read(min(CHUNK, old - stream.tell())):
            yield Chunk(content, now(), waited=True)
        quiet = 0
        while True:
            if content := stream.read(CHUNK):
                yield Chunk(content, now())
                continue
            if quiet % round(PATIENCE / POLL) == 0:
                yield Chunk(b"", now())
            elif _is_replaced(path, os.fstat(stream.fileno()).st_ino, stream.tell()):
                return
            quiet += 1
            time.sleep(POLL)


def _is_replaced(path: Path, inode: int, size: int) -> bool:
    try:
        status = path.stat()
    except FileNotFoundError:  # The writer is about to make the new file.
        return False
    return status.st_ino != inode or status.st_size < size


class Splitter:
    """Keeps the end of a chunk until its line is whole."""

    def __init__(self, rows: Rows, origin: str) -> None:
        self._rows = rows
        self._origin = origin
        self._lines = LineMessages(rows.tables)
        self._rest = b""
        self._number = 0

    def group(self, chunks: Iterable[Chunk]) -> Group:
        """The readings and refusals of the lines that these chunks complete."""
        rows = list[Row | Refused]()
        for content, arrived, waited in chunks:
            *lines, rest = (self._rest + content).split(b"\n")
            self._rest = rest[: 8 * MAX_MESSAGE]
            for line in lines:
                self._number += 1
                origin = f"{self._origin}:{self._number}"
                try:
                    text = line.decode().lstrip("\ufeff").rstrip()
                except UnicodeDecodeError:
                    shown = line[:200].decode(errors="replace").strip()
                    rows.append(Refused(origin, "it is not UTF-8. Send it as that.", shown))
                    continue
                if row := self._lines.row(Message(self._number, origin, text, arrived, waited)):
                    rows.append(row)
        return self._rows.read(rows)


def replayed(log: Log, speed: float) -> Iterator[Group]:
    """The log's readings in order of time, at that multiple of the real pace; with 0, at once."""
    ends = log.readings.drop_nulls("end").with_columns(time="end", word=pl.lit("off"), number=None, certainty=1.0)
    rows = pl.concat([log.readings, ends], how="vertical_relaxed").sort("time", "line", maintain_order=True)
    rows = rows.select("line", pl.col("time").to_physical(), "source", "word", "number", "certainty")
    descriptions = {sensor["source"]: sensor for sensor in log.sensors.iter_rows(named=True)}
    times = rows["time"].to_numpy()
    started = time.monotonic()
    done = 0
    while done < len(times):
        reached = times[0] + (time.monotonic() - started) * speed * 1e6 if speed else times[-1]
        due = min(int(np.searchsorted(times, reached, "right")), done + REPLAYED)
        if due == done:
            time.sleep(min(PATIENCE, (times[done] - reached) / speed / 1e6))
        yield [Reading(*row)._replace(description=descriptions.get(row[2])) for row in rows[done:due].iter_rows()]
        done = due

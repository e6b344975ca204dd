"""The query operation of the SPARQL 1.1 Protocol, within limits of time, memory and size."""

import asyncio
import json
import sys
import time
from asyncio.subprocess import DEVNULL, PIPE, Process
from contextlib import suppress
from pathlib import Path
from urllib.parse import parse_qs

import psutil
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from perception.errors import InputError

MOST_BYTES, AT_ONCE = 2**20, 2
FORM, DIRECT = "application/x-www-form-urlencoded", "application/sparql-query"


async def body(request: Request) -> str:
    content = bytearray()
    async for chunk in request.stream():
        content += chunk
        if len(content) > MOST_BYTES:
            raise HTTPException(413, f"a request holds at most {MOST_BYTES >> 20} MiB. Send less.")
    try:
        return content.decode()
    except UnicodeDecodeError:
        raise InputError("the request is not UTF-8. Encode it so.") from None


class Endpoint:
    def __init__(self, root: Path, seconds: float, megabytes: int) -> None:
        self.root, self.seconds, self.megabytes = root, seconds, megabytes
        self._turns, self._spares = asyncio.Semaphore(AT_ONCE), list[Process]()

    async def query(self, request: Request) -> Response:
        given = await _parameters(request)
        asked = {
            "root": str(self.root),
            "seconds": self.seconds,
            "query": given["query"][0],
            "accept": request.headers.get("accept", ""),
            "scope": [given.get(name, [None])[0] for name in ("from", "to", "home", "model")],
            "dataset": [given.get(f"{role}-graph-uri", []) for role in ("default", "named")],
        }
        async with self._turns:
            worker = self._spares.pop() if self._spares else await _started()
            output = asyncio.create_task(worker.communicate(json.dumps(asked).encode()))
            try:
                await self._supervise(worker, output, request)
            finally:
                with suppress(ProcessLookupError):
                    worker.kill()
                head, _, content = (await output)[0].partition(b"\n")
                self._spares.append(await _started())  # It loads its libraries before the next query comes.
        if worker.returncode:
            raise HTTPException(500, "the query crashed the engine. Simplify it.")
        status, kind = head.decode().split()
        return Response(content, int(status), {"Vary": "Accept"}, kind)

    async def _supervise(self, worker: Process, output: asyncio.Task[tuple[bytes, bytes]], request: Request) -> None:
        deadline, remedy = time.monotonic() + self.seconds, "Ask for less, give from and to, or raise"
        while not (await asyncio.wait([output], timeout=0.02))[0]:
            if time.monotonic() > deadline or await request.is_disconnected():
                raise HTTPException(503, f"the query was stopped after {self.seconds:g} s. {remedy} --timeout.")
            with suppress(psutil.NoSuchProcess):
                if psutil.Process(worker.pid).memory_info().rss > self.megabytes << 20:
                    raise HTTPException(503, f"the query was stopped at {self.megabytes:,} MB. {remedy} --memory.")

    async def close(self) -> None:
        for spare in self._spares:
            await spare.communicate(b"")


async def _started() -> Process:
    # With -P, no module is imported from the current folder, which may be a stranger's workspace.
    command = sys.executable, "-P", "-m", "kb.server.worker"
    return await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)


async def _parameters(request: Request) -> dict[str, list[str]]:
    given, kind = parse_qs(request.url.query), request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if request.method == "POST":
        text = await body(request)
        if kind not in (FORM, DIRECT, "application/sparql-update"):
            raise HTTPException(415, f"send the query as {FORM} or {DIRECT}.")
        for name, values in (parse_qs(text) if kind == FORM else {kind.rpartition("-")[2]: [text]}).items():
            given.setdefault(name, []).extend(values)
    if "update" in given:
        raise InputError("an update is refused: queries only read. Edit the files instead.")
    if len(given.get("query", ())) != 1:
        raise InputError("give exactly one query, as ?query=… or in a POST.")
    return given

"""The query operation of the SPARQL 1.1 Protocol, within limits of time, memory and size."""

import asyncio
import json
import sys
import time
from asyncio.subprocess import DEVNULL, PIPE, Process
from contextlib import suppress
from pathlib import Path
from urllib.parse import parse_qs

import psutil  # type: ignore[import-untyped]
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
        self._turns, self._idle = asyncio.Semaphore(AT_ONCE), list[Process]()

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
            self._idle = [each for each in self._idle if each.returncode is None]
            worker = self._idle.pop() if self._idle else await _started()
            reply = asyncio.create_task(_reply(worker, json.dumps(asked)))
            try:
                await self._supervise(worker, reply, request)
                response = reply.result()
            except BaseException:
                reply.cancel()
                await _stop(worker)
                raise
            if _megabytes(worker) > self.megabytes / 2:  # It would leave the next query too little.
                await _stop(worker)
            else:
                self._idle.append(worker)
            return response

    async def _supervise(self, worker: Process, reply: asyncio.Task[Response], request: Request) -> None:
        deadline, remedy = time.monotonic() + self.seconds, "Ask for less, give from and to, or raise"
        while not (await asyncio.wait([reply], timeout=0.02))[0]:
            if time.monotonic() > deadline or await request.is_disconnected():
                raise HTTPException(503, f"the query was stopped after {self.seconds:g} s. {remedy} --timeout.")
            if _megabytes(worker) > self.megabytes:
                raise HTTPException(503, f"the query was stopped at {self.megabytes:,} MB. {remedy} --memory.")

    async def close(self) -> None:
        while self._idle:
            await _stop(self._idle.pop())


async def _reply(worker: Process, request: str) -> Response:
    assert worker.stdin
    assert worker.stdout
    worker.stdin.write(f"{request}\n".encode())
    try:
        status, kind, length = (await worker.stdout.readuntil()).decode().split()
        return Response(await worker.stdout.readexactly(int(length)), int(status), {"Vary": "Accept"}, kind)
    except asyncio.IncompleteReadError:
        raise HTTPException(500, "the query crashed the engine. Simplify it.") from None


def _megabytes(worker: Process) -> float:
    try:
        return float(psutil.Process(worker.pid).memory_info().rss / 2**20)
    except psutil.NoSuchProcess:
        return 0


async def _stop(worker: Process) -> None:
    with suppress(ProcessLookupError):
        worker.kill()
    await asyncio.sleep(0)  # A cancelled reply lets go of the pipe first.
    await worker.communicate()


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

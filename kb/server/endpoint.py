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

MOST_BYTES = 2**20
AT_ONCE = 2
POLL_SECONDS = 0.02
FORM = "application/x-www-form-urlencoded"
QUERY = "application/sparql-query"
UPDATE = "application/sparql-update"


def media_type(request: Request) -> str:
    """The type of the request's body, without parameters such as its charset."""
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


async def body(request: Request) -> str:
    """The request's text. One that is too long is refused before all of it is read."""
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
    """Hands each query to a worker process, and kills a worker that passes a limit. The others are used again."""

    def __init__(self, root: Path, seconds: float, megabytes: int) -> None:
        self.root = root
        self.seconds = seconds
        self.megabytes = megabytes
        self._turns = asyncio.Semaphore(AT_ONCE)
        self._idle: list[Process] = []

    async def query(self, request: Request) -> Response:
        """The answer to a GET or POST of /sparql."""
        parameters = await _parameters(request)
        job = {
            "root": str(self.root),
            "seconds": self.seconds,
            "query": parameters["query"][0],
            "accept": request.headers.get("accept", ""),
            "scope": [parameters.get(name, [None])[0] for name in ("from", "to", "home", "model")],
            "dataset": [parameters.get(f"{role}-graph-uri", []) for role in ("default", "named")],
        }
        async with self._turns:
            self._idle = [worker for worker in self._idle if worker.returncode is None]
            worker = self._idle.pop() if self._idle else await _new_worker()
            reply = asyncio.create_task(_reply(worker, json.dumps(job)))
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
        """Waits for the reply. Raises if the worker passes a limit, or the client leaves."""
        deadline = time.monotonic() + self.seconds
        remedy = "Ask for less, give from and to, or raise"
        while True:
            await asyncio.wait([reply], timeout=POLL_SECONDS)
            if reply.done():
                return
            if time.monotonic() > deadline or await request.is_disconnected():
                raise HTTPException(503, f"the query was stopped after {self.seconds:g} s. {remedy} --timeout.")
            if _megabytes(worker) > self.megabytes:
                raise HTTPException(503, f"the query was stopped at {self.megabytes:,} MB. {remedy} --memory.")

    async def close(self) -> None:
        while self._idle:
            await _stop(self._idle.pop())


async def _reply(worker: Process, job: str) -> Response:
    """The worker's response to a job; see `kb.server.worker` for what they exchange."""
    assert worker.stdin
    assert worker.stdout
    worker.stdin.write(f"{job}\n".encode())
    try:
        header = await worker.stdout.readuntil()
        status, content_type, length = header.decode().split()
        content = await worker.stdout.readexactly(int(length))
    except asyncio.IncompleteReadError:
        raise HTTPException(500, "the query crashed the engine. Simplify it.") from None
    return Response(content, int(status), {"Vary": "Accept"}, content_type)


def _megabytes(worker: Process) -> float:
    """The memory that the worker holds; 0 if it has ended."""
    try:
        processes = [psutil.Process(worker.pid)]
        if sys.platform == "win32":  # A virtual environment's python.exe only starts the real one, as its child.
            processes += processes[0].children()
        return float(sum(process.memory_info().rss for process in processes) / 2**20)
    except psutil.NoSuchProcess:
        return 0


async def _stop(worker: Process) -> None:
    with suppress(ProcessLookupError):
        worker.kill()
    await asyncio.sleep(0)  # A cancelled reply lets go of the pipe first.
    await worker.communicate()


async def _new_worker() -> Process:
    # With -P, no module is imported from the current folder, which may be a stranger's workspace.
    command = sys.executable, "-P", "-m", "kb.server.worker"
    return await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)


async def _parameters(request: Request) -> dict[str, list[str]]:
    """The parameters in the address and the body, among which is exactly one query."""
    parameters = parse_qs(request.url.query)
    if request.method == "POST":
        for name, values in (await _posted(request)).items():
            parameters.setdefault(name, []).extend(values)
    if "update" in parameters:
        raise InputError("an update is refused: queries only read. Edit the files instead.")
    if len(parameters.get("query", ())) != 1:
        raise InputError("give exactly one query, as ?query=… or in a POST.")
    return parameters


async def _posted(request: Request) -> dict[str, list[str]]:
    text = await body(request)
    content_type = media_type(request)
    if content_type == FORM:
        return parse_qs(text)
    if content_type == QUERY:
        return {"query": [text]}
    if content_type == UPDATE:
        return {"update": [text]}
    raise HTTPException(415, f"send the query as {FORM} or {QUERY}.")

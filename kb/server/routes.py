"""The server's addresses."""

import json
import os
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from kb.data.intake.labelling import label, unlabel
from kb.server.endpoint import Endpoint, body, media_type
from kb.server.views import Views
from perception.errors import InputError

POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{}'; connect-src 'self'; img-src data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)


def application(views: Views, endpoint: Endpoint) -> Starlette:
    """The workbench's page, the views that it asks for, corrections, and /sparql."""
    html, script_hash = views.page()

    def page(request: Request) -> Response:
        return HTMLResponse(html, headers={"Content-Security-Policy": POLICY.format(script_hash)})

    def view(path: str, make: Callable[..., str], content_type: str = "application/json") -> Route:
        return Route(path, lambda request: Response(make(**request.path_params), media_type=content_type))

    async def mark(request: Request) -> Response:
        # No form can send this type, and no other site's script without permission.
        if media_type(request) != "application/json":
            raise HTTPException(415, "send the correction as application/json.")
        fields = _correction_fields(await body(request))
        correction = await run_in_threadpool(label, views.root, **fields)
        return JSONResponse(vars(correction), 201)

    def undo(request: Request) -> Response:
        unlabel(views.root, request.path_params["id"])
        return Response(status_code=204)

    def refuse(request: Request, error: Exception) -> Response:
        message = str(error).replace(f"{views.root}{os.sep}", "")
        return PlainTextResponse(message.encode(errors="replace"), 400)

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        yield
        await endpoint.close()

    routes = [
        Route("/", page),
        view("/stamp", views.stamp, "text/plain"),
        view("/timeline", views.timeline),
        view("/timeline/{home}", views.timeline),
        view("/evaluation", views.evaluation),
        view("/knowledge", views.knowledge),
        view("/findings", views.findings),
        view("/explanations/{home}/{index:int}/{time:path}", views.explanation, "text/html"),
        view("/examples/{name}", views.example, "text/plain"),
        view("/examples/{name}/{home}", views.example, "text/plain"),
        Route("/corrections", mark, methods=["POST"]),
        Route("/corrections/{id}", undo, methods=["DELETE"]),
        Route("/sparql", endpoint.query, methods=["GET", "POST"]),
    ]
    return Starlette(routes=routes, exception_handlers={InputError: refuse, OSError: refuse}, lifespan=lifespan)


def _correction_fields(text: str) -> dict[str, str]:
    """The arguments of `label` in a request's JSON."""
    try:
        fields = {name: value for name, value in json.loads(text).items() if value is not None}
    except (ValueError, AttributeError, RecursionError):
        fields = {}
    all_text = all(isinstance(value, str) for value in fields.values())
    if not all_text or set(fields) - {"home", "actor"} != {"start", "end", "activity"}:
        raise InputError("a correction has start, end and activity, and may have home and actor. Send each as text.")
    return fields

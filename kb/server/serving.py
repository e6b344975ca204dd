"""Starts the server."""

import gc
import os
import re
import secrets
import socket
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from ipaddress import ip_address
from threading import Thread
from typing import TYPE_CHECKING

from kb.recognition.timeline import recognise
from kb.support.scheduler import Scheduler
from kb.support.times import Moment, span
from perception.errors import InputError
from perception.extras import extra

if TYPE_CHECKING:
    from kb.validation.findings import Validation

with extra("serve", "kb serve"):
    import uvicorn

    from kb.server.endpoint import MOST_BYTES, Endpoint
    from kb.server.guard import KNOWS_USERS, Guard
    from kb.server.routes import application
    from kb.server.views import Views


def serve(
    scheduler: Scheduler, *, host: str = "127.0.0.1", port: int = 8765, start: Moment | None = None,
    end: Moment | None = None, home: str | None = None, method: str = "rules", model: str | None = None,
    timeout: float = 30, memory: int = 2000, ready: Callable[[str, list[str]], object] = lambda address, notes: None,
) -> None:  # fmt: skip
    """Serves until interrupted. `ready` gets the page's address, and warnings. Port 0 is any free one.

    The token is KB_TOKEN. Where one is needed and that is not set, a new one is in the address.
    """
    if not 0 < timeout <= 86400 or memory <= 0:
        raise InputError("--timeout is above 0 and at most 86400 seconds, and --memory above 0.")
    token = _chosen_token()
    span(start, end, "UTC")  # Raises for a bad time now, and not in the page.
    with _listening(host, port) as listener:
        bound_host, port = listener.getsockname()[:2]
        bound = ip_address(bound_host)
        name = socket.gethostname() if bound.is_unspecified else host
        address = f"http://[{name}]:{port}/" if ":" in name else f"http://{name}:{port}/"
        if not token and not (bound.is_loopback and KNOWS_USERS):
            token = secrets.token_urlsafe(24)
            address += f"#token={token}"  # A browser sends the fragment to nobody.
        notes = []
        if not bound.is_loopback:
            notes.append("Nothing is encrypted: the token and the data can be read on the network.")
        if token:
            notes.append("SPARQL clients send the token as Authorization: Bearer TOKEN.")
        timeline = partial(recognise, scheduler, start=start, end=end, method=method, model=model)
        views = Views(scheduler.root, timeline, partial(_validate, scheduler), home)
        app = Guard(application(views, Endpoint(scheduler.root, timeout, memory)), host, token)
        Thread(target=_prepare, args=[views], daemon=True).start()
        ready(address, notes)
        config = uvicorn.Config(
            app, http="h11", ws="none", log_level="error", access_log=False, proxy_headers=False, server_header=False,
            h11_max_incomplete_event_size=MOST_BYTES, timeout_graceful_shutdown=2,
        )  # fmt: skip
        uvicorn.Server(config).run([listener])


def _chosen_token() -> str | None:
    """KB_TOKEN, if it is set."""
    token = os.environ.get("KB_TOKEN")
    if token and not re.fullmatch(r"[!-~]{16,}", token):
        message = "KB_TOKEN is too easily guessed or has spaces. Use 16 or more ASCII letters, digits and signs."
        raise InputError(message)
    return token or None


def _validate(scheduler: Scheduler) -> "Validation":
    from kb.validation.checks import check_workspace

    return check_workspace(scheduler.root, [], scheduler)


def _listening(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError, TypeError) as error:
        reason = str(getattr(error, "strerror", error)).partition(" (")[0]
        raise InputError(f"cannot listen on {host}, port {port}: {reason}. Choose another --host or --port.") from None


def _prepare(views: Views) -> None:
    """Makes the first timeline while the browser opens. The page reports any fault."""
    gc.disable()  # What is made now lives on, so looking through it for cycles would only delay the page.
    try:
        with suppress(InputError, OSError):
            views.timeline()
    finally:
        gc.enable()

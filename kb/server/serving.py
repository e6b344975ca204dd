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

from kb.recognition.timeline import recognise
from kb.support.scheduler import Scheduler
from kb.support.times import Moment, span
from perception.errors import InputError
from perception.extras import extra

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
    if (given := os.environ.get("KB_TOKEN")) and not re.fullmatch(r"[!-~]{16,}", given):
        raise InputError(
            "KB_TOKEN is too easily guessed or has spaces. Use 16 or more ASCII letters, digits and signs."
        )
    span(start, end, "UTC")
    with _listening(host, port) as listener:
        bound, port = listener.getsockname()[:2]
        local = ip_address(bound).is_loopback
        token = given or (None if local and KNOWS_USERS else secrets.token_urlsafe(24))
        views = Views(scheduler, partial(recognise, scheduler, start=start, end=end, method=method, model=model), home)
        app = Guard(application(views, Endpoint(scheduler.root, timeout, memory)), host, token)
        Thread(target=_prepare, args=[views], daemon=True).start()
        name = socket.gethostname() if ip_address(bound).is_unspecified else f"[{host}]" if ":" in host else host
        notes = ["Nothing is encrypted: the token and the data can be read on the network."] * (not local)
        notes += ["SPARQL clients send the token as Authorization: Bearer TOKEN."] * bool(token)
        # A browser sends the fragment to nobody.
        ready(f"http://{name}:{port}/" + (f"#token={token}" if token and not given else ""), notes)
        config = uvicorn.Config(
            app, http="h11", ws="none", log_level="error", access_log=False, proxy_headers=False, server_header=False,
            h11_max_incomplete_event_size=MOST_BYTES, timeout_graceful_shutdown=2,
        )  # fmt: skip
        uvicorn.Server(config).run([listener])


def _listening(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError, TypeError) as error:
        reason = str(getattr(error, "strerror", error)).partition(" (")[0]
        raise InputError(f"cannot listen on {host}, port {port}: {reason}. Choose another --host or --port.") from None


def _prepare(views: Views) -> None:
    """While the browser opens. The page reports any fault."""
    gc.disable()  # What is made now lives on, so looking through it for cycles would only delay the page.
    try:
        with suppress(InputError, OSError):
            views.timeline()
    finally:
        gc.enable()

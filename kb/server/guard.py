"""Who may ask: this user's own programs or the token's holder, and no other site's page."""

import os
import re
import socket
import sys
from dataclasses import dataclass
from hmac import compare_digest
from ipaddress import ip_address
from pathlib import Path

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

KNOWS_USERS = sys.platform == "linux"  # Elsewhere, only a token tells this user from the machine's others.
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


@dataclass(frozen=True)
class Guard:
    app: ASGIApp
    host: str
    token: str | None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        await (self._refusal(HTTPConnection(scope)) or self.app)(scope, receive, marked)

    def _refusal(self, request: HTTPConnection) -> Response | None:
        headers, host = request.headers, request.headers.get("host", "").lower()
        if not self._is_named(re.sub(r":\d+$", "", host).strip("[]")):
            return PlainTextResponse("that host name is not this server's. Use the address that kb serve gave.", 403)
        if headers.get("origin", f"http://{host}").lower() not in (f"http://{host}", f"https://{host}"):
            return PlainTextResponse("pages of other sites are refused.", 403)
        if request.scope["path"] == "/":  # It holds nothing of the workspace, and asks for the token.
            return None
        if headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
            return PlainTextResponse("pages of other sites are refused.", 403)
        if self.token:
            if compare_digest(headers.get("authorization", "").encode(), f"Bearer {self.token}".encode()):
                return None
            return PlainTextResponse(
                "send the token, as Authorization: Bearer TOKEN.", 401, {"WWW-Authenticate": "Bearer"}
            )
        if _user(request.scope["client"], request.scope["server"]) != os.geteuid():
            return PlainTextResponse("only the user who runs kb serve may ask. To let others in, set KB_TOKEN.", 403)
        return None

    def _is_named(self, name: str) -> bool:
        """A stranger's name that leads here would make the stranger's pages this server's own (DNS rebinding)."""
        try:
            return ip_address(name).is_loopback or bool(self.token)
        except ValueError:
            machine = socket.gethostname().lower()
            return name in ("localhost", self.host.lower(), *[machine, f"{machine}.local"] * bool(self.token))


def _user(client: tuple[str, int], server: tuple[str, int]) -> int | None:
    """The owner of a loopback connection's other end, from the kernel's table of sockets (proc(5))."""

    def written(host: str, port: int) -> str:
        packed = ip_address(host).packed
        words = (int.from_bytes(packed[at : at + 4], sys.byteorder) for at in range(0, len(packed), 4))
        return "".join(f"{word:08X}" for word in words) + f":{port:04X}"

    # A client such as Java's reaches an IPv4 address through an IPv6 socket.
    forms = [("tcp6", "")] if ":" in client[0] else [("tcp", ""), ("tcp6", "::ffff:")]
    for table, prefix in forms:
        ends = [written(prefix + host, port) for host, port in (client, server)]
        for path in Path("/proc/net").glob(table):
            for row in map(str.split, path.read_text().splitlines()):
                if row[1:3] == ends and row[9] != "0":  # A closed socket has no inode, and is listed as root's.
                    return int(row[7])
    return None

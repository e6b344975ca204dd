"""Who may ask: this user's own programs or the token's holder, and no other site's page."""

import os
import re
import socket
import sys
from contextlib import suppress
from dataclasses import dataclass
from hmac import compare_digest
from ipaddress import ip_address
from pathlib import Path

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

Address = tuple[str, int]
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
    """The application behind a check of each request, and with `HEADERS` on each response."""

    app: ASGIApp
    host: str
    token: str | None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        responder = self._refusal(HTTPConnection(scope)) or self.app
        await responder(scope, receive, send_with_headers)

    def _refusal(self, request: HTTPConnection) -> Response | None:
        """The response that refuses the request, or None if it may pass."""
        headers = request.headers
        host = headers.get("host", "").lower()
        if not self._is_own_name(re.sub(r":\d+$", "", host).strip("[]")):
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
            challenge = {"WWW-Authenticate": "Bearer"}
            return PlainTextResponse("send the token, as Authorization: Bearer TOKEN.", 401, challenge)
        if not _is_same_user(request.scope["client"], request.scope["server"]):
            return PlainTextResponse("only the user who runs kb serve may ask. To let others in, set KB_TOKEN.", 403)
        return None

    def _is_own_name(self, name: str) -> bool:
        """Whether the server goes by this name or address.

        A stranger's name that leads here would make the stranger's pages this server's own (DNS rebinding).
        """
        with suppress(ValueError):
            return ip_address(name).is_loopback or bool(self.token)
        names = ["localhost", self.host.lower()]
        if self.token:
            machine = socket.gethostname().lower()
            names += [machine, f"{machine}.local"]
        return name in names


def _is_same_user(client: Address, server: Address) -> bool:
    """Whether the other end of a loopback connection is known to be this user's. Only Linux tells."""
    same = False
    if sys.platform == "linux":
        same = _owner(client, server) == os.geteuid()
    return same


def _owner(client: Address, server: Address) -> int | None:
    """The user who has the client's socket, from Linux's tables of sockets (proc(5))."""
    # A client such as Java's reaches an IPv4 address through an IPv6 socket.
    prefix_by_table = {"tcp6": ""} if ":" in client[0] else {"tcp": "", "tcp6": "::ffff:"}
    for table, prefix in prefix_by_table.items():
        path = Path("/proc/net", table)
        if not path.exists():
            continue
        ends = [_as_in_table(prefix + host, port) for host, port in (client, server)]
        for line in path.read_text(encoding="ascii").splitlines():
            _, local, remote, _, _, _, _, user, _, inode, *_ = line.split()
            if [local, remote] == ends and inode != "0":  # A closed socket has no inode, and is listed as root's.
                return int(user)
    return None


def _as_in_table(host: str, port: int) -> str:
    """The address as hexadecimal words of 32 bits in the machine's byte order, and then the port."""
    packed = ip_address(host).packed
    words = (int.from_bytes(packed[start : start + 4], sys.byteorder) for start in range(0, len(packed), 4))
    return "".join(f"{word:08X}" for word in words) + f":{port:04X}"

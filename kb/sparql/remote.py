"""A SPARQL server that the user names: queries to it, and publishing on it."""

import json
import os
import re
from contextlib import suppress
from http.client import HTTPException, HTTPResponse
from urllib import request
from urllib.error import HTTPError
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

import pyoxigraph as ox
from SPARQLWrapper import POST, SPARQLWrapper

from kb.ontology.terms import BASE, GRAPHS
from kb.sparql.dataset import everything, pieces
from kb.sparql.scope import Scope
from perception.errors import InputError, Place

TIMEOUT_SECONDS = 600
BATCH = 1000  # Triples. Virtuoso compiles an update to SQL, and refuses a long one.
BLANK = re.compile(r"^_:(\w+)|(?<=> )_:(\w+)(?= \.$)", re.MULTILINE)  # A subject or an object in N-Triples.


class Server(SPARQLWrapper):
    """A client for one address.

    The login comes from the address or from KB_SPARQL_USER and KB_SPARQL_PASSWORD, and is never shown.
    """

    def __init__(self, address: str) -> None:
        url = _checked(address)
        host_and_port = url.netloc.rpartition("@")[2]
        super().__init__(f"{url.scheme}://{host_and_port}{url.path}")
        self.options = parse_qsl(url.query)
        user = unquote(url.username or "") or os.environ.get("KB_SPARQL_USER", "")
        password = unquote(url.password or "") or os.environ.get("KB_SPARQL_PASSWORD", "")
        option_values = [value for _, value in self.options]  # One may be a key.
        self.secrets = [secret for secret in (password, *option_values) if secret]
        self.opener = _opener(self.endpoint, user, password)

    def select(self, text: str, graph: bool, has_from: bool) -> ox.QuerySolutions | ox.QueryBoolean | list[ox.Triple]:
        """The result on the published graphs, unless the query or the address names others."""
        dataset = []
        if not has_from and not any(name.endswith("graph-uri") for name, _ in self.options):
            dataset = [(f"{role}-graph-uri", iri) for role in ("default", "named") for iri in GRAPHS]
        content = self._send(text, "SELECT", "text/turtle" if graph else "application/sparql-results+json", dataset)
        try:
            if graph:
                return [quad.triple for quad in ox.parse(content, ox.RdfFormat.TURTLE, lenient=True)]
            return ox.parse_query_results(_with_standard_ask(content), ox.QueryResultsFormat.JSON)
        except SyntaxError:
            raise self._failure("did not answer with SPARQL results. Give its address for queries") from None

    def update(self, text: str) -> None:
        self._send(text, "INSERT", "*/*", [])

    def _send(self, text: str, query_type: str, accept: str, parameters: list[tuple[str, str]]) -> bytes:
        """The body of the server's response."""
        self.resetQuery()
        self.setQuery(text)
        self.queryType = query_type  # SPARQLWrapper's guess is misled by a # in an IRI.
        self.setMethod(POST)
        self.setOnlyConneg(True)
        self.addCustomHttpHeader("Accept", accept)
        for name, value in (*self.options, *parameters):
            self.addParameter(name, value)
        try:
            response: HTTPResponse = self.opener.open(self._createRequest(), timeout=TIMEOUT_SECONDS)
            with response:
                # Virtuoso tells of a limit on rows or time only in these headers.
                if "X-SPARQL-MaxRows" in response.headers or "X-SQL-State" in response.headers:
                    raise self._failure("cut the answer short. Ask for less, or raise the server's limits")
                return response.read()
        except HTTPError as error:
            raise self._refusal(error) from None
        except InputError:
            raise
        except (OSError, HTTPException, ValueError) as error:
            raise self._failure(f"cannot be reached: {getattr(error, 'reason', error)}. Check the address") from None

    def _refusal(self, error: HTTPError) -> InputError:
        """The error for a status that is no success, with the first line of what the server said."""
        if error.code in (401, 403):
            return self._failure("refused the login. Set KB_SPARQL_USER and KB_SPARQL_PASSWORD")
        said = error.read(2000).decode(errors="replace").strip().partition("\n")[0]
        for secret in self.secrets:
            said = said.replace(secret, "…")
        hint = "Check the address: it may be /query for queries and /update for publishing, or /sparql for both"
        return self._failure(f"answered {error.code}: {said[:300].rstrip('.')}. {hint}")

    def _failure(self, message: str) -> InputError:
        return InputError(f"the server {message}.", Place(self.endpoint))


def _checked(address: str) -> SplitResult:
    """The parts of an HTTP address. An @ after the host is refused: it is of a password, which would be shown."""
    with suppress(ValueError):
        url = urlsplit(address.strip())
        is_http = url.scheme in ("http", "https") and url.hostname and url.port != 0
        if is_http and "@" not in url.path + url.fragment + url.query:
            return url
    raise InputError("the endpoint is no address. Write it as http://HOST:PORT/PATH, a login percent-encoded.")


def _opener(endpoint: str, user: str, password: str) -> request.OpenerDirector:
    """An opener that follows no redirect, which would take the data to an address that the user did not give."""
    logins = request.HTTPPasswordMgrWithDefaultRealm()
    if user:
        logins.add_password(None, endpoint, user, password)
    opener = request.OpenerDirector()
    for handler in (
        request.ProxyHandler(), request.HTTPHandler(), request.HTTPSHandler(), request.HTTPErrorProcessor(),
        request.HTTPDigestAuthHandler(logins), request.HTTPBasicAuthHandler(logins), request.HTTPDefaultErrorHandler(),
    ):  # fmt: skip
        opener.add_handler(handler)
    return opener


def _with_standard_ask(content: bytes) -> bytes:
    """The JSON result, in the standard's form if it is the table with which Virtuoso answers ASK."""
    if not re.match(rb'[^\]]*"vars": \["__ASK_RETVAL"\]', content.replace(b'"link": [],', b"")):
        return content
    return json.dumps({"head": {}, "boolean": b'"value": "1"' in content}).encode()


def publish(scope: Scope, server: Server, windows: bool) -> dict[str, int]:
    """Replaces the three graphs on the server, and returns the number of triples in each.

    They are filled under other names, so that a failure on the way leaves the published ones whole.
    """
    counts = dict.fromkeys(GRAPHS, 0)
    staged = {graph: f"{graph}/incoming" for graph in GRAPHS}
    for graph in GRAPHS:
        server.update(f"DROP SILENT GRAPH <{staged[graph]}>")
    for graph, text in pieces(scope, everything(windows)):
        # A blank node cannot be shared between requests, so it gets an IRI (RDF 1.1 Concepts, §3.5).
        named = BLANK.sub(lambda node: f"<{BASE}.well-known/genid/{node[1] or node[2]}>", text.decode())
        lines = named.split("\n")[:-1]
        counts[graph] += len(lines)
        for first in range(0, len(lines), BATCH):
            triples = "\n".join(lines[first : first + BATCH])
            server.update(f"INSERT DATA {{ GRAPH <{staged[graph]}> {{\n{triples}\n}} }}")
    for graph, count in counts.items():
        server.update(f"MOVE <{staged[graph]}> TO <{graph}>" if count else f"DROP SILENT GRAPH <{graph}>")
    return counts

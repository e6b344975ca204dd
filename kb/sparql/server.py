"""A SPARQL server that the user names: queries to it, and publishing on it."""

import os
import re
from http.client import HTTPException, HTTPResponse
from urllib import request
from urllib.error import HTTPError
from urllib.parse import parse_qsl, unquote, urlsplit

import pyoxigraph as ox
from SPARQLWrapper import POST, SPARQLWrapper

from kb.ontology.terms import BASE, GRAPHS
from kb.sparql.dataset import everything, pieces
from kb.sparql.scope import Scope
from perception.errors import InputError, Place

TIMEOUT_SECONDS = 600
BATCH = 1000  # Triples. Virtuoso compiles an update to SQL, and refuses a long one.
BLANK = re.compile(r"^_:(\w+)|(?<=> )_:(\w+)(?= \.$)", re.MULTILINE)


class Server(SPARQLWrapper):
    """The login comes from the address or from KB_SPARQL_USER and KB_SPARQL_PASSWORD, and is never shown."""

    def __init__(self, address: str) -> None:
        try:
            url = urlsplit(address.strip())
            valid = url.scheme in ("http", "https") and url.hostname and url.port != 0
        except ValueError:
            valid = False
        if not valid or "@" in url.path + url.fragment + url.query:
            raise InputError("the endpoint is no address. Write it as http://HOST:PORT/PATH, a login percent-encoded.")
        super().__init__(f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}")
        self.options, logins = parse_qsl(url.query), request.HTTPPasswordMgrWithDefaultRealm()
        user = unquote(url.username or "") or os.environ.get("KB_SPARQL_USER", "")
        password = unquote(url.password or "") or os.environ.get("KB_SPARQL_PASSWORD", "")
        self.secrets = [each for each in (password, *(value for _, value in self.options)) if each]
        if user:
            logins.add_password(None, self.endpoint, user, password)
        # No handler follows a redirect, which would take the data to an address that the user did not give.
        self.opener = request.OpenerDirector()
        for handler in (
            request.ProxyHandler(), request.HTTPHandler(), request.HTTPSHandler(), request.HTTPErrorProcessor(),
            request.HTTPDigestAuthHandler(logins), request.HTTPBasicAuthHandler(logins),
            request.HTTPDefaultErrorHandler(),
        ):  # fmt: skip
            self.opener.add_handler(handler)

    def select(
        self, text: str, graph: bool, own_dataset: bool
    ) -> ox.QuerySolutions | ox.QueryBoolean | list[ox.Triple]:
        """The result on the published graphs, unless the query or the address names others."""
        named = own_dataset or any(name.endswith("graph-uri") for name, _ in self.options)
        dataset = [(f"{role}-graph-uri", each) for role in ("default", "named") for each in GRAPHS if not named]
        content = self._send(text, "text/turtle" if graph else "application/sparql-results+json", dataset)
        try:
            if graph:
                return [each.triple for each in ox.parse(content, ox.RdfFormat.TURTLE, lenient=True)]
            if re.match(rb'[^\]]*"vars": \["__ASK_RETVAL"\]', content.replace(b'"link": [],', b"")):  # Virtuoso's ASK.
                content = b'{"head": {}, "boolean": %b}' % (b"true" if b'"value": "1"' in content else b"false")
            return ox.parse_query_results(content, ox.QueryResultsFormat.JSON)
        except SyntaxError:
            raise self._failure("did not answer with SPARQL results. Give its address for queries") from None

    def update(self, text: str) -> None:
        self._send(text, "*/*", [])

    def _send(self, text: str, accept: str, parameters: list[tuple[str, str]]) -> bytes:
        self.resetQuery()
        self.setQuery(text)
        self.queryType = "INSERT" if accept == "*/*" else "SELECT"  # Its own guess is misled by a # in an IRI.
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
            if error.code in (401, 403):
                raise self._failure("refused the login. Set KB_SPARQL_USER and KB_SPARQL_PASSWORD") from None
            said = error.read(2000).decode(errors="replace").strip().partition("\n")[0]
            for secret in self.secrets:
                said = said.replace(secret, "…")
            hint = "Check the address: it may be /query for queries and /update for publishing, or /sparql for both"
            raise self._failure(f"answered {error.code}: {said[:300].rstrip('.')}. {hint}") from None
        except InputError:
            raise
        except (OSError, HTTPException, ValueError) as error:
            raise self._failure(f"cannot be reached: {getattr(error, 'reason', error)}. Check the address") from None

    def _failure(self, message: str) -> InputError:
        return InputError(f"the server {message}.", Place(self.endpoint))


def publish(scope: Scope, server: Server, windows: bool) -> dict[str, int]:
    """The graphs are filled under other names, so that a failure on the way leaves the published ones whole."""
    counts, staged = dict.fromkeys(GRAPHS, 0), {graph: f"{graph}/incoming" for graph in GRAPHS}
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

"""The work that features.py times, each piece in a process of its own.

A job gets a workspace that lies beside the simulated logs. It prepares, and yields the call that is timed.
"""

import json
import subprocess
import sys
import time
from collections import deque
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlencode, urlsplit

from harness import KB

import kb

MOMENT, HOUR = "2024-01-02T12:30", {"start": "2024-01-02T12:00", "end": "2024-01-02T13:00"}
QUERY = "cq2"
LONG = 5  # Seconds. A run that takes longer is not repeated.


def python(call):
    @contextmanager
    def job(root):
        yield lambda: call(kb.Workspace(root))

    return job


def http(path):
    """The time counts from when the server listens."""

    @contextmanager
    def job(root):
        target = path(root) if callable(path) else path
        serve = [*KB, "serve", "--port", "0"]
        with subprocess.Popen(serve, cwd=root, stdout=subprocess.PIPE, text=True) as server:

            def get():
                connection = HTTPConnection(address)
                connection.request("GET", target)
                response = connection.getresponse()
                assert (response.status, bool(body := response.read())) == (200, True), body

            try:
                address = urlsplit(server.stdout.readline().split()[1]).netloc
                yield get
            finally:
                server.terminate()

    return job


def sparql(root):
    query = (root.parent / "query.rq").read_text()
    return "/sparql?" + urlencode({"query": query, "from": HOUR["start"], "to": HOUR["end"]})


def write_query(root):
    from kb.sparql.queries import query_text
    from kb.sparql.scope import Scope

    (root.parent / "query.rq").write_text(query_text(QUERY, Scope(kb.Workspace(root), **HOUR)).whole)


@contextmanager
def polars(root):
    def convert():
        import polars as pl

        pl.read_csv(root.parent / "log.csv", try_parse_dates=True).write_parquet(root / "log.parquet")

    yield convert


@contextmanager
def pyshacl(root):
    """It reads the observations as triples, and checks them against the same shapes."""
    from pyshacl import validate
    from rdflib import Graph

    from kb.ontology.loading import load_workspace
    from kb.ontology.names import Names
    from kb.rdf_view import tables

    ontology = load_workspace(root).graph
    triples = tables(kb.Workspace(root).homes()[0], Names(ontology))[0][0].triples()

    def check():
        graph = (Graph() + ontology).parse(data=triples, format="nt")
        assert validate(graph, shacl_graph=str(root / "ontologies/shapes/shapes.ttl"))[0]

    yield check


@contextmanager
def rdflib(root):
    """It has loaded only the triples that the query reads, and that is not timed."""
    from rdflib import Graph

    from kb.sparql.dataset import pieces
    from kb.sparql.scope import Scope

    triples = b"".join(text for _, text in pieces(Scope(kb.Workspace(root)), ["states"]))
    graph = Graph().parse(data=triples, format="nt")
    yield lambda: list(graph.query((root.parent / "query.rq").read_text()))


def forest(fitted, predicted):
    """It fits on the first share of all minutes, and predicts the last. With none, it has fitted on one day."""

    @contextmanager
    def job(root):
        import numpy as np
        from accuracy import at, labelled
        from forest import features, fit

        home, labels, minutes = labelled(kb.Workspace(root))
        stream, truth = home.stream, at(minutes, labels, "Idle").astype(str)
        first, last = round(fitted * len(minutes)), round((1 - predicted) * len(minutes))
        ready = None if fitted else fit(features(stream, minutes[:1440]), truth[:1440])

        def work():
            trees = fit(features(stream, minutes[:first]), truth[:first]) if fitted else ready
            return np.mean(trees.predict(features(stream, minutes[last:])) == truth[last:]) if predicted else None

        yield work

    return job


JOBS = {
    "ingest": {"Python": python(lambda own: own.ingest(own.root.parent / "log.csv")), "polars": polars},
    "validate": {"Python": python(kb.Workspace.validate), "HTTP": http("/findings"), "pyshacl": pyshacl},
    "compile": {"Python": python(kb.Workspace.compile)},
    "learn": {"Python": python(kb.Workspace.learn), "forest": forest(1, 0)},
    "recognise": {
        "Python": python(lambda own: own.recognise().instances),
        "HTTP": http("/timeline"),
        "forest": forest(0, 1),
    },
    "explain": {"Python": python(lambda own: own.explain(MOMENT)), "HTTP": http(f"/explanations/home/0/{MOMENT}")},
    "evaluate": {"Python": python(kb.Workspace.evaluate), "forest": forest(0.7, 0.3)},
    "impute": {"Python": python(kb.Workspace.impute)},
    "query": {"Python": python(lambda own: own.query(QUERY, **HOUR).table), "HTTP": http(sparql), "rdflib": rdflib},
    "report": {"Python": python(kb.Workspace.report)},
    "daily": {"Python": python(lambda own: own.recognise().daily())},
    "export": {"Python": python(lambda own: own.export_rdf(own.root / "all.nq"))},
    "watch": {"Python": python(lambda own: deque(own.watch(own.root.parent / "log.csv", replay=True), 0))},
}


def timed(job, roots):
    """Yields the wall and CPU seconds of a run in each workspace. One that comes twice is prepared once."""
    for root in dict.fromkeys(roots):
        with job(Path(root)) as work:
            for _ in range(roots.count(root)):
                wall, cpu = time.perf_counter(), time.process_time()
                work()
                yield (wall := time.perf_counter() - wall), time.process_time() - cpu
                if wall > LONG:
                    return


if __name__ == "__main__":
    feature, interface, output, *roots = sys.argv[1:]
    Path(output).write_text(json.dumps(list(timed(JOBS[feature][interface], roots))))

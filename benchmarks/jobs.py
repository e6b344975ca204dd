"""The work that features.py times, each piece in a process of its own.

A job gets a workspace that lies beside the simulated logs. It prepares, and yields the call that is timed.
"""

import json
import subprocess
import sys
import time
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlencode, urlsplit

from harness import KB, cpu_timed

import kb

MOMENT = "2024-01-02T12:30"
HOUR = {"start": "2024-01-02T12:00", "end": "2024-01-02T13:00"}
QUERY = "cq2"
LONG = 5  # Seconds. A run that takes longer is not repeated.


def python(call):
    """The job of calling that on a workspace, which is opened inside the timed call."""

    @contextmanager
    def job(root):
        yield lambda: call(kb.Workspace(root))

    return job


def http(path):
    """The job of getting a path from kb serve. The time counts from when the server listens."""

    @contextmanager
    def job(root):
        target = path(root) if callable(path) else path
        serve = [*KB, "serve", "--port", "0"]
        with subprocess.Popen(serve, cwd=root, stdout=subprocess.PIPE, text=True) as server:

            def get():
                connection = HTTPConnection(address)
                connection.request("GET", target)
                response = connection.getresponse()
                body = response.read()
                assert response.status == 200, body
                assert body

            try:
                address = urlsplit(server.stdout.readline().split()[1]).netloc
                yield get
            finally:
                server.terminate()

    return job


def sparql(root):
    """The path that asks the server for the query."""
    query = (root.parent / "query.rq").read_text()
    return "/sparql?" + urlencode({"query": query, "from": HOUR["start"], "to": HOUR["end"]})


def write_query(root):
    """Writes the query's text beside the logs, so that kb serve and rdflib get the same."""
    from kb.sparql.queries import query_text
    from kb.sparql.scope import Scope

    (root.parent / "query.rq").write_text(query_text(QUERY, Scope(root, **HOUR)).whole)


@contextmanager
def polars(root):
    def convert():
        import polars as pl

        pl.read_csv(root.parent / "log.csv", try_parse_dates=True).write_parquet(root / "log.parquet")

    yield convert


@contextmanager
def pyshacl(root):
    """The job of checking the observations' triples against the same shapes. Parsing them is not timed."""
    from pyshacl import validate
    from rdflib import Graph

    from kb.data.rdf_view import tables
    from kb.ontology.loading import load_workspace
    from kb.ontology.names import Names

    ontology = load_workspace(root).graph
    triples = tables(kb.Workspace(root).homes()[0], Names(ontology))[0][0].triples()
    graph = (Graph() + ontology).parse(data=triples, format="nt")
    shapes = Graph().parse(root / "ontologies/shapes/shapes.ttl")

    def check():
        conforms, _, _ = validate(graph, shacl_graph=shapes)
        assert conforms

    yield check


@contextmanager
def rdflib(root):
    """The job of running the query on only the triples that it reads. Loading them is not timed."""
    from rdflib import Graph

    from kb.sparql.dataset import pieces
    from kb.sparql.scope import Scope

    triples = b"".join(text for _, text in pieces(Scope(root), ["states"]))
    graph = Graph().parse(data=triples, format="nt")
    yield lambda: list(graph.query((root.parent / "query.rq").read_text()))


def forest(fitted_share, predicted_share):
    """The job of fitting on the first minutes and predicting the last. With none to fit, one day is fitted untimed."""

    @contextmanager
    def job(root):
        from forest import features, fit
        from public_homes import DAY_MINUTES, labelled_minutes

        (home,) = kb.Workspace(root).homes()
        stream = home.stream
        minutes, truth = labelled_minutes(home)
        training_end = round(fitted_share * len(minutes))
        test_start = round((1 - predicted_share) * len(minutes))

        def fit_until(end):
            return fit(features(stream, minutes[:end]), truth[:end])

        ready = None if fitted_share else fit_until(DAY_MINUTES)

        def work():
            trees = fit_until(training_end) if fitted_share else ready
            if predicted_share:
                trees.predict(features(stream, minutes[test_start:]))

        yield work

    return job


def replay(workspace):
    for _ in workspace.watch(workspace.root.parent / "log.csv", replay=True):
        pass


JOBS = {
    "ingest": {
        "Python": python(lambda workspace: workspace.ingest(workspace.root.parent / "log.csv")),
        "polars": polars,
    },
    "validate": {"Python": python(kb.Workspace.validate), "HTTP": http("/findings"), "pyshacl": pyshacl},
    "compile": {"Python": python(kb.Workspace.compile)},
    "learn": {"Python": python(kb.Workspace.learn), "forest": forest(1, 0)},
    "recognise": {
        "Python": python(lambda workspace: workspace.recognise().instances),
        "HTTP": http("/timeline"),
        "forest": forest(0, 1),
    },
    "explain": {
        "Python": python(lambda workspace: workspace.explain(MOMENT)),
        "HTTP": http(f"/explanations/home/0/{MOMENT}"),
    },
    "evaluate": {"Python": python(kb.Workspace.evaluate), "forest": forest(0.7, 0.3)},
    "impute": {"Python": python(kb.Workspace.impute)},
    "query": {
        "Python": python(lambda workspace: workspace.query(QUERY, **HOUR).table),
        "HTTP": http(sparql),
        "rdflib": rdflib,
    },
    "report": {"Python": python(kb.Workspace.report)},
    "daily": {"Python": python(lambda workspace: workspace.recognise().daily())},
    "export": {"Python": python(lambda workspace: workspace.export_rdf(workspace.root / "all.nq"))},
    "watch": {"Python": python(replay)},
}


def timed(job, roots):
    """Yields the wall and CPU seconds of a run in each workspace. One that comes twice is prepared once."""
    for root in dict.fromkeys(roots):
        with job(Path(root)) as work:
            for _ in range(roots.count(root)):
                start = time.perf_counter()
                _, cpu = cpu_timed(work)
                wall = time.perf_counter() - start
                yield wall, cpu
                if wall > LONG:
                    return


if __name__ == "__main__":
    feature, interface, output, *roots = sys.argv[1:]
    Path(output).write_text(json.dumps(list(timed(JOBS[feature][interface], roots))))

"""`Workspace.validate` against pyshacl on the same simulated observations and shapes, in CPU time.

pyshacl is given graphs that are already parsed. kb's time includes reading its workspace from disk, and its lints.
"""

import tempfile
import time
from pathlib import Path

import psutil
import pyshacl
from harness import compare, cpu_timed
from rdflib import Graph
from simulated import Size, write_logs

import kb
from kb.data.rdf_view import tables
from kb.ontology.loading import load_workspace
from kb.ontology.names import Names

SPARQL_SHAPE = """
@prefix sh: <http://www.w3.org/ns/shacl#> .
<urn:shape> sh:targetClass <https://w3id.org/activity-kb/kernel#Event> ; sh:sparql [ sh:select '''
    SELECT $this WHERE { $this <https://w3id.org/activity-kb/time#occurredAt> ?t FILTER (YEAR(?t) < 2000) }''' ] .
"""


def cpu_with_workers():
    """The CPU seconds of this process and its children, ended or not. kb runs its SHACL engine in a child."""
    process = psutil.Process()
    ended = process.cpu_times()
    running = [child.cpu_times() for child in process.children()]
    workers = ended.children_user + ended.children_system + sum(child.user + child.system for child in running)
    return time.process_time() + workers


def mean_cpu(work, repeats):
    """The mean CPU seconds of several runs. Children's times come in coarse ticks, so the least would flatter."""
    start = cpu_with_workers()
    for _ in range(repeats):
        work()
    return (cpu_with_workers() - start) / repeats


def simulated_workspace(folder, observations):
    write_logs(folder, Size(observations, sensors=30))
    workspace = kb.Workspace.create(folder / str(observations), zone="UTC")
    workspace.ingest(folder / "log.csv")
    workspace.validate()  # Fills build/, and starts the worker.
    return workspace


def pyshacl_seconds(workspace):
    """The CPU seconds that rdflib takes to parse the observations' triples, and that pyshacl takes to check them."""
    ontology = load_workspace(workspace.root).graph
    triples = tables(workspace.homes()[0], Names(ontology))[0][0].triples()
    shapes = Graph().parse(workspace.root / "ontologies/shapes/shapes.ttl")
    graph, parsing = cpu_timed(lambda: (Graph() + ontology).parse(data=triples, format="nt"))
    (conforms, _, _), checking = cpu_timed(lambda: pyshacl.validate(graph, shacl_graph=shapes))
    assert conforms
    return parsing, checking


def main(folder):
    small = simulated_workspace(folder, 100_000)
    large = simulated_workspace(folder, 1_000_000)
    ours = mean_cpu(small.validate, 10)
    compare("A million observations", mean_cpu(large.validate, 3), "100,000", ours)

    shape = folder / "sparql.ttl"
    shape.write_text(SPARQL_SHAPE)
    with_sparql = mean_cpu(lambda: small.validate(shapes=[shape]), 1)

    parsing, checking = pyshacl_seconds(small)
    compare("100,000 observations", ours, "pyshacl on parsed graphs", checking)
    print(f"Parsing those graphs takes {parsing:.3g} s more, which is not counted")
    compare("100,000 with a sh:sparql constraint", with_sparql, "pyshacl without that constraint", checking)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))

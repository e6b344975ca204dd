"""`kb validate` against pyshacl on the same observations as triples. Needs no data set."""

import tempfile
from pathlib import Path

import pyshacl
from harness import best, compare
from rdflib import Graph
from simulated import Size, write_logs

import kb
from kb.ontology.loading import load_workspace
from kb.ontology.names import Names
from kb.rdf_view import tables

SPARQL = """
@prefix sh: <http://www.w3.org/ns/shacl#> .
<urn:shape> sh:targetClass <https://w3id.org/activity-kb/kernel#Event> ; sh:sparql [ sh:select '''
    SELECT $this WHERE { $this <https://w3id.org/activity-kb/time#occurredAt> ?t FILTER (YEAR(?t) < 2000) }''' ] .
"""

with tempfile.TemporaryDirectory() as folder:
    workspaces = []
    for rows in (100_000, 1_000_000):
        write_logs(Path(folder), Size(rows, sensors=30))
        workspaces.append(kb.Workspace.create(Path(folder, str(rows)), zone="UTC"))
        workspaces[-1].ingest(Path(folder, "log.csv"))
    small, large = workspaces
    ontology = load_workspace(small.root)
    triples = tables(small.homes()[0], Names(ontology.graph))[0][0].triples()

    def peer():
        graph = (Graph() + ontology.graph).parse(data=triples, format="nt")
        assert pyshacl.validate(graph, shacl_graph=str(small.root / "ontologies/shapes/shapes.ttl"))[0]

    ours, theirs = best(small.validate, 5), best(peer, 1)
    compare("100,000 observations", ours, "pyshacl", theirs)
    compare("A million", best(large.validate), "100,000", ours)
    Path(folder, "sparql.ttl").write_text(SPARQL)
    with_sparql = best(lambda: small.validate(shapes=[Path(folder, "sparql.ttl")]), 1)
    compare("100,000 with a sh:sparql constraint", with_sparql, "pyshacl without it", theirs)

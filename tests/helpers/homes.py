"""Small homes for tests, and edits to their ontology."""

from rdflib import Graph

PREFIXES = """
@prefix : <https://w3id.org/activity-kb/home#> .
@prefix h: <https://w3id.org/activity-kb/homes/home#> .
@prefix labels: <https://w3id.org/activity-kb/labels#> .
@prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix sh: <http://www.w3.org/ns/shacl#> .
@prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
""" + "".join(
    f"@prefix {name}: <https://w3id.org/activity-kb/{name}#> .\n"
    for name in ("kernel", "sensor", "location", "values", "time", "actor", "uncertainty", "everyday")
)

NIGHT = """time,sensor,value
2024-03-01 22:00:00,bed,on
2024-03-02 03:00:00,bed,off
2024-03-02 03:01:00,toilet,on
2024-03-02 03:03:00,toilet,off
2024-03-02 03:05:00,bed,on
2024-03-02 07:00:00,bed,off
2024-03-02 07:00:20,hall motion,on
2024-03-02 07:00:25,hall motion,off
2024-03-02 07:30:00,shower,on
2024-03-02 07:40:00,shower,off
2024-03-02 08:00:00,hall motion,on
"""


def tell(workspace, turtle, file="home.owl"):
    """Adds statements to one of the workspace's ontologies."""
    path = workspace.root / "ontologies" / file
    Graph().parse(path, format="xml").parse(data=PREFIXES + turtle, format="turtle").serialize(path, format="xml")


def rows(timeline):
    return [(f"{start:%d %H:%M}", f"{end:%d %H:%M}", name) for start, end, name, *_ in timeline.instances.rows()]


def model(workspace, rules, settings="[decoder]\nstart_cost = 0\n", name="own"):
    folder = workspace.root / "rules" / name
    folder.mkdir(exist_ok=True)
    (folder / "rules.fdl").write_text(rules, encoding="utf-8")
    (folder / "model.toml").write_text(settings, encoding="utf-8")
    return name

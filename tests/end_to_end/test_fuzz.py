"""Seeded mutations of sound files. A parser may answer with a result, or with an InputError that names the place."""

import re
from contextlib import contextmanager
from random import Random

import pytest
from helpers.homes import PREFIXES
from rdflib import OWL, RDF, XSD, BNode, Graph, Literal

import kb
from kb.ontology.documents import read_document
from kb.ontology.fuzzy_owl_writer import fuzzy_owl
from kb.ontology.loading import CATALOG, load
from kb.ontology.manchester import axioms, manchester
from kb.sparql.sandbox import rendered
from kb.sparql.syntax import SparqlQuery, time_term
from kb.support.starters import artefacts
from reasoning.language.parser import parse
from reasoning.language.writer import theory_text

TOKEN = re.compile(r"\s+|[\w.*?-]+|.", re.DOTALL)
ODD = [
    *"()[]{}<>\"'\\,;:#%&|^=@/ \n\0é²٣“\u00a0\u2028",
    "-1",
    "0",
    "1e308",
    "1e999",
    "nan",
    "9" * 30,
    "\\uD800",
    "&#0;",
    "//[",
]
RULES = """
(define-fuzzy-logic lukasiewicz)
(define-truth-constant half 0.5)
(define-modifier very linear-modifier(0.8))
(define-fuzzy-concept Warm trapezoidal(0, 50, 15, 20, 25, 30))
(define-fuzzy-concept Most right-shoulder(0, 1, 0.3, 0.8))
(define-fuzzy-concept Hot modified(very, Warm))
(define-fuzzy-number Few (f* (1, 2, 3) (f/ 2 (1, 2, 4))))
(range heat *real* 0 50)
(define-concept A (w-sum (0.4 (some r (very B))) (half (g-and ([>= 0.5] C) (not {a b})))))
(define-concept D (owa (0.3 0.7) (B (all (inverse r) (>= heat 20)))))
(define-concept E (q-owa Most B (at-least 2 r C) (sigma-count r C Most) (self r) (some heat Warm)))
(implies (or B (= state "on")) F 0.7)
(disjoint-union G B C)
(related a b r 0.6)
(instance a (and B (b-some r b)) 0.8)
(implies-role r s 0.9)
(transitive s)
(min-instance? a A)
(max-subs? A B)
(define-event Left (and (fires Door) (after 10 (stops Motion)) (not (within -5 5 (or Bed Seat)))))
(define-action Out (and Left (before 30 (fires Door))))
(define-feature Busy (fires Motion) (within 60) (decay 2) (full 3) (equation 2))
(supports Busy (A D) 0.9)
(define-subsequences Meal (reachBowl, moveBowl, false, 1) (pourMilk, true, 2) (position Table))
""".strip().split("\n")
ONTOLOGIES = {
    "omn": """Prefix: : <http://example.org/o#>
Prefix: xsd: <http://www.w3.org/2001/XMLSchema#>
Ontology: <http://example.org/o>
ObjectProperty: r
    Characteristics: Transitive
    InverseOf: s
DataProperty: heat
Class: B
Class: A
    EquivalentTo: B and (r some (not B or {a})) and (heat some xsd:integer[>= 20]) and (inverse r min 2 B)
    DisjointWith: B
Individual: a
    Types: A
    Facts: r a, heat 21
""",
    "ofn": """Prefix(:=<http://example.org/o#>)
Prefix(xsd:=<http://www.w3.org/2001/XMLSchema#>)
Ontology(<http://example.org/o>
Declaration(Class(:A)) Declaration(ObjectProperty(:r)) Declaration(DataProperty(:heat))
EquivalentClasses(:A ObjectIntersectionOf(:B ObjectMinCardinality(2 ObjectInverseOf(:r) ObjectOneOf(:a))))
SubClassOf(Annotation(:note "x"@en) :A DataSomeValuesFrom(:heat DatatypeRestriction(xsd:integer xsd:minInclusive "2"^^xsd:integer)))
DisjointClasses(:A :B :C) HasKey(:A (:r) (:heat)) SubObjectPropertyOf(ObjectPropertyChain(:r :r) :r)
DLSafeRule(Body(ClassAtom(:A Variable(:x))) Head(ClassAtom(:B Variable(:x))))
)""",
    "owx": """<?xml version="1.0"?>
<Ontology xmlns="http://www.w3.org/2002/07/owl#" ontologyIRI="http://example.org/o">
<Prefix name="" IRI="http://example.org/o#"/>
<Declaration><Class IRI="#A"/></Declaration>
<SubClassOf><Class abbreviatedIRI=":A"/>
<ObjectMinCardinality cardinality="2"><ObjectProperty IRI="#r"/><Class IRI="#B"/></ObjectMinCardinality></SubClassOf>
<DataPropertyAssertion><DataProperty IRI="#heat"/><NamedIndividual IRI="#a"/><Literal xml:lang="en">2</Literal></DataPropertyAssertion>
</Ontology>""",
    "ttl": """@prefix : <http://example.org/o#> .
<http://example.org/o> a owl:Ontology ; rdfs:label "o"@en .
:r a owl:ObjectProperty . :heat a owl:DatatypeProperty .
:A owl:equivalentClass [ owl:intersectionOf ( :B [ owl:onProperty :r ; owl:minQualifiedCardinality 2 ; owl:onClass :B ]
    [ owl:onProperty :heat ; owl:someValuesFrom [ a rdfs:Datatype ; owl:onDatatype xsd:double ;
        owl:withRestrictions ( [ xsd:minExclusive "2.5"^^xsd:double ] ) ] ] ) ] .
[] a owl:AllDisjointClasses ; owl:members ( :A :B :C ) .
:G owl:disjointUnionOf ( :A :B ) .
:a a :A ; :r :b ; :heat 1e3 .
""",
}


def mutated(text, random):
    tokens = TOKEN.findall(text)
    for _ in range(random.choice((1, 1, 2, 3))):
        at, other = (random.randrange(len(tokens)) for _ in "ab")
        copied = tokens[other : other + random.choice((1, 1, 8))]
        tokens[at : at + random.choice((0, 1, 1, 1, 4))] = random.choice(([""], [random.choice(ODD)], copied, copied))
    return "".join(tokens)


@contextmanager
def refused_with(*parts):
    try:
        yield
    except kb.InputError as error:
        assert all(getattr(error.place, part, None) for part in parts), error.message  # noqa: PT017


def described(path):
    """All that the commands do with any ontology."""
    graph = read_document(path).graph
    graph.serialize(format="turtle"), graph.serialize(format="nt", encoding="utf-8")
    return [manchester(axiom, graph) for axiom in axioms(graph)], theory_text(kb.read_rules(path))


def rule_text(random, folder):
    lines = list(RULES)
    lines[at] = mutated(lines[at := random.randrange(len(lines))], random)
    with refused_with("file", "line"):
        theory = parse("\n".join(lines), "own.fdl")
        written = theory_text(theory)
        assert theory_text(parse(written)) == written


def rules_as_owl(random, folder):
    (folder / "own.fdl").write_text(mutated("\n".join(random.sample(RULES, 3)), random), "utf-8")
    (folder / "own.owl").unlink(missing_ok=True)
    with refused_with("file"):
        described(kb.convert(folder / "own.fdl", folder / "own.owl"))


def ontology_text(random, folder):
    (path := folder / "own.owl").write_text(mutated(random.choice([*ONTOLOGIES.values(), XML]), random), "utf-8")
    with refused_with("file"):
        described(path)


def ontology_triples(random, folder):
    """Sound RDF that is no sound OWL, with damaged fuzzy labels, SWRL rules and lists."""
    triples = list(random.choice(TRIPLES))
    for _ in range(random.randint(1, 3)):
        subject, predicate, value = triples.pop(random.randrange(len(triples)))
        other = random.choice(triples)
        values = [
            other[0],
            other[2],
            subject,
            RDF.nil,
            Literal(random.choice(ODD[-8:]), datatype=random.choice((XSD.integer, XSD.decimal, XSD.double))),
        ]
        values += [Literal(mutated(value, random))] * 9 if isinstance(value, Literal) and value else []
        triples += random.choice(
            ([], [(subject, other[1], value)], *[[(subject, predicate, random.choice(values))]] * 4)
        )
    (path := folder / "own.ttl").write_text("".join(f"{s.n3()} {p.n3()} {o.n3()} .\n" for s, p, o in triples), "utf-8")
    with refused_with("file"):
        described(path)


def catalog(random, folder):
    (folder / "a.ttl").write_text(
        mutated("<http://example.org/a> owl:imports <http://example.org/b> .", random), "utf-8"
    )
    (folder / "b c.ttl").write_text("<http://example.org/b> a owl:Ontology .")
    text = '<?xml version="1.0" encoding="UTF-8"?>\n<catalog xmlns="urn:x"><uri name="http://example.org/b" uri="file:b%20c.ttl"/></catalog>'
    (folder / CATALOG).write_text(mutated(text, random), "utf-8")
    with refused_with("file"):
        load(folder / "a.ttl", folder).whole()


QUERY = """PREFIX e: <http://example.org/#> # from service
SELECT ?s (COUNT(*) AS ?n) FROM e:g WHERE { VALUES ?windowStart { UNDEF } ?s a e:A ; e:p/^e:q [ e:r ( 1 'x' ) ] .
FILTER (?t < "2024-03-01T10:00:00"^^xsd:dateTime && !REGEX(?s, '''a''')) } GROUP BY ?s"""


def query(random, folder):
    parsed = SparqlQuery(mutated(QUERY, random), {"xsd": str(XSD)}, "own.rq")
    with refused_with("file"):
        assert parsed.makes_graph is False
        assert parsed.terms is None or all(isinstance(term, str) for term in parsed.terms)
        assert parsed.bound({"windowStart": time_term(0)}, "UTC").makes_graph is False
        assert not parsed.uses("service")


def template(random, folder):
    files = {"_states.rq.j2": "", "cq6.rq.j2": ""}
    changed = random.choice(sorted(files))
    for name in files:
        text = (artefacts() / "queries" / name).read_text(encoding="utf-8")
        (folder / name).write_text(mutated(text, random) if name == changed else text, "utf-8")
        files[name] = str(folder / name)
    with refused_with("file", "line"):
        assert isinstance(rendered(files["cq6.rq.j2"], files, {"start": "1", "end": "2", "sensors": ["<a:b>"]}), str)


def _ordered(graph):
    """In an order, and with blank nodes, that are the same in each run."""
    names = {}

    def named(term):
        return names.setdefault(term, BNode(f"n{len(names)}")) if isinstance(term, BNode) else term

    return [tuple(map(named, triple)) for triple in graph]


FUZZY = fuzzy_owl(parse("\n".join(RULES)), "http://example.org/rules", {})
XML = (
    '<?xml version="1.0"?>\n<!DOCTYPE rdf:RDF [<!ENTITY o "http://example.org/o#">]>'
    + f"""
<rdf:RDF xmlns:rdf="{RDF}" xmlns:owl="{OWL}" xml:base="http://example.org/o">
<owl:Class rdf:about="&o;A"><owl:unionOf rdf:parseType="Collection"><owl:Class rdf:ID="B"/><owl:Restriction rdf:nodeID="n">
<owl:onProperty rdf:resource="#r"/><owl:cardinality rdf:datatype="{XSD}integer">2</owl:cardinality></owl:Restriction></owl:unionOf>
<owl:versionInfo xml:lang="en">1</owl:versionInfo><owl:versionInfo rdf:parseType="Literal"><b>1</b></owl:versionInfo></owl:Class></rdf:RDF>"""
)
TRIPLES = [_ordered(FUZZY), _ordered(Graph(store="SimpleMemory").parse(data=PREFIXES + ONTOLOGIES["ttl"]))]


@pytest.mark.filterwarnings("ignore:Serializing weird")
@pytest.mark.parametrize(
    ("attempt", "seeds"),
    [
        (rule_text, 500),
        (rules_as_owl, 100),
        (ontology_text, 40),
        (ontology_triples, 30),
        (catalog, 200),
        (query, 1000),
        (template, 60),
    ],
)
def test_a_mutated_file_gives_a_result_or_a_message(attempt, seeds, tmp_path):
    for seed in range(seeds):
        attempt(Random(seed), tmp_path)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("<a:a> <a:b> ?x .", "incomplete"),
        ("<a:\\uD800> a owl:Class .", "is no character"),
        ("'x' a owl:Class .", "literal is used as a subject"),
        (":A owl:disjointUnionOf _:l . _:l rdf:first :B ; rdf:rest _:l .", "leads back to itself"),
        (
            f'<rdf:RDF xmlns:rdf="{RDF}"><rdf:Description><rdf:value><b/></rdf:value></rdf:Description><c/></rdf:RDF>',
            None,
        ),
        (f":A rdfs:subClassOf [ owl:onProperty :r ; owl:minCardinality 1{'0' * 400} ] .", "restriction on r"),
        (ONTOLOGIES["owx"].replace('ontologyIRI="http', 'ontologyIRI="“'), "OWL/XML: cannot be read"),
    ],
    ids=range(7),
)
def test_ontologies_that_once_gave_a_traceback(write, text, words):
    with pytest.raises(kb.InputError, match=words) if words else refused_with("file"):
        assert described(write(text, "own.owl"))


@pytest.mark.parametrize("address", ["//[x", "a%00b", "file://[/b.ttl"])
def test_an_odd_address_in_a_catalog_is_an_import_that_is_not_found(write, address):
    write(f'<?xml version="1.0" encoding="odd"?><catalog><uri name="a:b" uri="{address}"/></catalog>', CATALOG)
    assert len(load(write("<a:a> owl:imports <a:b>, <http://[x> .", "own.ttl")).missing) == 2


def test_a_role_that_rdf_xml_cannot_name_is_refused_with_another_syntax(write, tmp_path):
    with pytest.raises(kb.InputError, match=r"#0.6. Rename it, or write a .ttl"):
        kb.convert(write("(related a b 0.6)", "own.fdl"), tmp_path / "own.owl")


def test_a_bad_time_in_a_query_has_its_line():
    with pytest.raises(kb.InputError, match=r"own.rq:2: noon is no time"):
        SparqlQuery('ASK {\nFILTER (?t < "noon"^^xsd:dateTime) }', {"xsd": str(XSD)}, "own.rq").bound({}, "UTC")


@pytest.mark.parametrize(
    ("text", "graph"),
    [
        ("# describe\nPREFIX construct: <a:construct> SELECT * { ?s construct:p 'describe' }", False),
        ("BASE <a:> prefix # a: \n : <a:#>\nCONSTRUCT{}{}", True),
        ("DESCRIBE<a:b>", True),
    ],
)
def test_the_form_of_a_query(text, graph):
    assert SparqlQuery(text, {}).makes_graph is graph


@pytest.mark.parametrize(
    ("encoding", "declared"),
    [("utf-8-sig", "UTF-8"), ("utf-16", "UTF-16"), ("cp1252", "ISO-8859-1"), ("utf-8", "ISO-8859-1")],
)
def test_ontologies_as_people_save_them(write, encoding, declared):
    text = f"""<?xml version="1.0" encoding="{declared}"?>\r\n<rdf:RDF xmlns:rdf="{RDF}" xmlns:owl="{OWL}">\r
<owl:Class rdf:about="a:#Café crème"><owl:disjointWith rdf:resource="a:#Thé"/></owl:Class></rdf:RDF>"""
    assert described(write(text, "own.owl", encoding))[1] == '(disjoint "Café crème" Thé)\n'

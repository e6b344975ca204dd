"""What goes into an OWL file comes out again: literals, rules and annotations, in every syntax."""

import time
from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest
import rdflib
from helpers.homes import NIGHT, PREFIXES
from helpers.owl_api import SYNTAXES, needs_java, save_with_owl_api
from pyoxigraph import RdfFormat, parse
from rdflib import OWL, RDF, RDFS, Graph, Literal, Namespace, URIRef

import kb
from kb.ontology.documents import read_document
from kb.ontology.instants import in_milliseconds
from kb.ontology.syntaxes import as_written
from reasoning.language.theory import EventRule

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
XSD = Namespace("http://www.w3.org/2001/XMLSchema#")
FLAT = "http://example.org/flat#"
FORMATS = {".ttl": RdfFormat.TURTLE, ".nt": RdfFormat.N_TRIPLES, ".owl": RdfFormat.RDF_XML}
MANCHESTER = f"Prefix: : <{FLAT}>\nOntology: <http://example.org/flat>\nDataProperty: value\n"
FUNCTIONAL = f"""Prefix(:=<{FLAT}>) Prefix(xsd:=<{XSD}>) Prefix(rdfs:=<{RDFS}>) Prefix(swrlb:=<http://www.w3.org/2003/11/swrlb#>)
Prefix(swrla:=<http://swrl.stanford.edu/ontologies/3.3/swrla.owl#>) Ontology(<http://example.org/flat>
"""


def well_typed(random):
    """Pairs of text and datatype."""
    digits = str(random.randrange(10 ** random.randint(1, 25)))
    sign = random.choice(["", "-", "+"])
    return [
        (sign + digits, "integer"),
        (f"00{digits}", "nonNegativeInteger"),
        (f"{sign}{digits}.{random.randrange(10**12):020}", "decimal"),
        (f"{sign}0.0000000{digits}", "decimal"),
        (random.choice([digits, f".{digits}", f"{digits}."]), "decimal"),
        (repr(random.uniform(-1, 1) * 10 ** random.randint(-30, 30)), "double"),
        (f"{sign}{digits}E-{random.randrange(9)}", "double"),
        (f"{sign}{random.randrange(10**6) / 8}", "float"),
        (f"{random.randrange(1, 99)}e{random.randrange(-20, 20)}", "float"),
        (random.choice(["INF", "-INF", "NaN"]), random.choice(["double", "float"])),
        (random.choice(["true", "false", "1", "0"]), "boolean"),
        (f"2024-03-02T07:00:00.{random.randrange(10**9):09}{random.choice(['Z', '+01:00', ''])}", "dateTime"),
        ("".join(random.choices(['"', "\\", "\n", " ", "é", "<", "&", "#", "1.5f", "true", "?x"], k=6)), "string"),
    ]


def quoted(text):
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def values(path):
    """As an independent parser reads them."""
    triples = parse(path=path, format=FORMATS[path.suffix])
    return {(triple.subject.value, triple.object.value, triple.object.datatype.value) for triple in triples}


@pytest.mark.parametrize("seed", range(10))
def test_each_writer_keeps_the_text_of_each_literal(tmp_path, seed):
    random = Random(seed)
    ill_typed = [("1.5f", "float"), ("TRUE", "boolean"), ("none", "double"), ("inf", "double"), ("1e3", "decimal"), ("NaN", "decimal"), (" 7", "integer"), ("", "integer"), ('a\r\n\\"', "string")]  # fmt: skip
    literals = well_typed(random) + ill_typed
    graph = Graph()
    for text, datatype in literals:
        graph.add((URIRef(f"{FLAT}a"), URIRef(f"{FLAT}value"), Literal(text, datatype=XSD[datatype], normalize=False)))
    path = tmp_path / "start.nt"
    graph.serialize(path, format="nt", encoding="utf-8")
    for step, suffix in enumerate([*random.sample(sorted(FORMATS), 3), ".ttl", ".nt"]):
        path = kb.convert(path, tmp_path / f"{step}{suffix}")
        assert values(path) == {(f"{FLAT}a", text, str(XSD[datatype])) for text, datatype in literals}


def test_bare_numbers_in_turtle_keep_their_text(write, tmp_path):
    source = write(f"<{FLAT}a> <{FLAT}value> 0.00000001, +7, 007, -0.0, .5, 1.50E+3, 12.", "a.ttl")
    assert values(kb.convert(source, tmp_path / "b.nt")) == values(source)


def test_a_fuzzydl_number_survives_turtle(write, tmp_path):
    source = write("(instance oven (= hasWatts 12345.6789012))", "a.fdl")
    assert "12345.6789012" in kb.convert(kb.convert(source, tmp_path / "b.ttl"), tmp_path / "c.fdl").read_text()


def test_a_character_that_xml_lacks_is_refused(write, tmp_path):
    with pytest.raises(kb.InputError, match=r"cannot hold the character U\+0007"):
        kb.convert(write(r'<a:a> rdfs:label "\u0007" .', "a.ttl"), tmp_path / "b.owl")


def test_lists_that_share_a_tail_stay_so(write, tmp_path):
    source = write("<a:a> <a:p> [rdf:first 1; rdf:rest _:tail], [rdf:first 2; rdf:rest _:tail] . _:tail rdf:first 3; rdf:rest () .", "a.ttl")  # fmt: skip
    assert Graph().parse(kb.convert(source, tmp_path / "b.ttl")).isomorphic(read_document(source).graph)


@pytest.mark.parametrize(
    ("written", "text", "datatype"),
    [
        ("1800.5f", "1800.5", "float"), ("-2E-3F", "-2E-3", "float"), ("-INFf", "-INF", "float"), ("NaNf", "NaN", "float"),
        ("Infinityf", "INF", "float"), ("1e3", "1e3", "double"), (".5", ".5", "decimal"), ("2.50", "2.50", "decimal"),
        ("-3", "-3", "integer"), ("TRUE", "true", "boolean"), ('"1.5f"', "1.5f", "string"),
    ],
)  # fmt: skip
def test_short_literals_of_manchester_syntax(write, written, text, datatype):
    graph = read_document(write(f"{MANCHESTER}Individual: a Facts: value {written} # 2f\n", "a.omn")).graph
    (value,) = graph.objects(None, URIRef(f"{FLAT}value"))
    assert (str(value), value.datatype or XSD.string) == (text, XSD[datatype])


def test_a_declared_name_is_no_float(write):
    text = f"{MANCHESTER}ObjectProperty: on\nIndividual: 3F\nIndividual: a Facts: on 3F\n"
    assert (None, URIRef(f"{FLAT}on"), URIRef(f"{FLAT}3F")) in read_document(write(text, "a.omn")).graph


@pytest.mark.parametrize(
    ("before", "after", "differs"),
    [
        ("9007199254740992", "9007199254740993", True),
        ("0.1", "0.10000000000000000001", True),
        ('"1.5"^^xsd:float', '"1.5"^^xsd:double', True),
        ("true", '"true"', True),
        ('"a b"', '"a  b"', True),
        ("true", '"1"^^xsd:boolean', False),
        ("1.50", '"+1.5"^^xsd:decimal', False),
        ("100", '"100"^^xsd:int', False),
        ('"a"@en-GB', '"a"@en-gb', False),
    ],
)
def test_diff_compares_literals_by_their_value_in_owl(write, before, after, differs):
    difference = kb.diff(write(f"<a:a> <a:p> {before} .", "a.ttl"), write(f"<a:a> <a:p> {after} .", "b.ttl"))
    assert [old != new for old, new in difference.changed] == ([True] if differs else [])


AXIOMS = """
Declaration(Class(:Plug)) Declaration(Class(:Door)) Declaration(Class(:Lamp)) Declaration(DataProperty(:value))
Declaration(ObjectProperty(:in)) Declaration(ObjectProperty(:near)) Declaration(NamedIndividual(:a)) Declaration(NamedIndividual(:b)) Declaration(NamedIndividual(:c))
SubClassOf(:Plug DataSomeValuesFrom(:value DatatypeRestriction(xsd:float xsd:minInclusive "1.5"^^xsd:float xsd:maxExclusive "9"^^xsd:float)))
SubObjectPropertyOf(Annotation(rdfs:comment "chain") ObjectPropertyChain(:near :in) :in)
DisjointClasses(Annotation(rdfs:comment "group") :Plug :Door :Lamp)
Declaration(Class(:Socket)) Declaration(Class(:Outlet)) EquivalentClasses(:Plug :Socket :Outlet)
DifferentIndividuals(Annotation(rdfs:comment "three") :a :b :c)
DataPropertyAssertion(:value :b "1"^^xsd:integer) DataPropertyAssertion(Annotation(rdfs:comment "later") :value :b "2"^^xsd:integer)
NegativeDataPropertyAssertion(Annotation(rdfs:comment "no") :value :c "7.5"^^xsd:float)
DLSafeRule(Body(DataPropertyAtom(:value Variable(<urn:swrl#a>) Variable(<urn:swrl#w>)) ObjectPropertyAtom(:near Variable(<urn:swrl#a>) :a)
  BuiltInAtom(swrlb:greaterThan Variable(<urn:swrl#w>) "2.5"^^xsd:float)) Head(ClassAtom(:Lamp Variable(<urn:swrl#a>))))
"""
RULES = """
Declaration(Class(:Kettle)) Declaration(Class(:Boiled)) Declaration(Class(:Heated)) Declaration(AnnotationProperty(swrla:isRuleEnabled))
DLSafeRule(Annotation(swrla:isRuleEnabled "true"^^xsd:boolean) Annotation(rdfs:label "on")
  Body(ClassAtom(:Kettle Variable(<urn:swrl#e>))) Head(ClassAtom(:Boiled Variable(<urn:swrl#e>))))
DLSafeRule(Annotation(swrla:isRuleEnabled "0"^^xsd:boolean) Annotation(Annotation(rdfs:comment "why") rdfs:label "off")
  Body(ClassAtom(:Kettle Variable(<urn:swrl#e>))) Head(ClassAtom(:Heated Variable(<urn:swrl#e>))))
"""


def differences(before, after):
    difference = kb.diff(before, after)
    return difference.added + difference.removed + difference.changed


def test_what_protege_saves_in_any_syntax_is_the_same_ontology(write, tmp_path):
    literals = [pair for seed in range(8) for pair in well_typed(Random(seed))]
    facts = [f"DataPropertyAssertion(:value :a {quoted(text)}^^xsd:{datatype})" for text, datatype in literals]
    sources = [
        write(f"{FUNCTIONAL}{AXIOMS}{' '.join(facts)})", "facts.ofn"),
        write(f"{FUNCTIONAL}{RULES})", "rules.ofn"),
    ]
    jobs = [(syntax, source, tmp_path / f"{source.stem}-{syntax}.owl") for source in sources for syntax in SYNTAXES]
    again = ("functional", kb.convert(sources[1], tmp_path / "rules.ttl"), tmp_path / "again.owl")
    save_with_owl_api(write("<catalog/>", "empty.xml"), [*jobs, again])
    assert 'DLSafeRule(Annotation(swrla:isRuleEnabled "false"' in again[2].read_text()
    for syntax, source, saved in jobs:
        if saved.name == "rules-manchester.owl":
            with pytest.raises(kb.InputError, match=r"manchester.owl:\d+: .* without saying which are switched off"):
                kb.read_rules(saved)
            continue
        assert differences(source, saved) == [], syntax
        for suffix in FORMATS:
            assert differences(source, kb.convert(saved, tmp_path / f"back-{saved.stem}{suffix}")) == [], syntax
        if source.stem == "rules":
            assert [rule.name.name for rule in kb.read_rules(saved).of(EventRule)] == ["Boiled"]


def test_a_switched_off_rule_is_a_comment_in_fuzzydl(write, tmp_path):
    lines = kb.convert(write(f"{FUNCTIONAL}{RULES})", "a.ofn"), tmp_path / "a.fdl").read_text().splitlines()
    assert {"(define-event Boiled Kettle)", "% Switched off: (define-event Heated Kettle)"} <= set(lines)


@needs_java
def test_the_reasoner_leaves_out_a_switched_off_rule(write):
    reasoning = kb.reason(
        write(f"{FUNCTIONAL}{RULES} Declaration(NamedIndividual(:a)) ClassAssertion(:Kettle :a))", "a.ofn")
    )
    assert reasoning.inferred == ["a Type Boiled"]


def test_stand_ins_for_times_keep_their_order():
    random = Random(0)
    micros = [random.randrange(59_990_000, 60_000_000) for _ in range(60)] + [59_995_000, 0]
    times = [
        Literal(f"2024-12-31T{hour}:59:{count / 10**6:09.6f}{zone}", datatype=XSD.dateTime, normalize=False)
        for count in micros
        for hour, zone in (("23", "Z"), ("21", "-02:00"))
    ]
    moved = in_milliseconds(times)
    assert all(moved[time].value.microsecond % 1000 == 0 for time in times)
    assert all(moved[time].value.utcoffset() == time.value.utcoffset() for time in times)
    assert all((a.value < b.value) == (moved[a].value < moved[b].value) for a in times for b in times)


@needs_java
def test_the_reasoner_tells_times_a_microsecond_apart(write):
    text = PREFIXES + """:at a owl:DatatypeProperty, owl:FunctionalProperty . :Late a owl:Class ; owl:equivalentClass
        [a owl:Restriction; owl:onProperty :at; owl:someValuesFrom [a rdfs:Datatype; owl:onDatatype xsd:dateTime;
         owl:withRestrictions ([xsd:minExclusive "2024-03-02T07:00:00.000101Z"^^xsd:dateTime])]] .
        :a a owl:NamedIndividual; :at "2024-03-02T07:00:00.000101Z"^^xsd:dateTime .
        :b a owl:NamedIndividual; :at "2024-03-02T08:00:00.000102+01:00"^^xsd:dateTime ."""  # fmt: skip
    assert kb.reason(write(text, "a.ttl")).inferred == ["b Type Late"]
    clash = kb.reason(write(text + ':a :at "2024-03-02T07:00:00.000100Z"^^xsd:dateTime .', "b.ttl"))
    assert 'a at "2024-03-02T07:00:00.000100Z"' in [cause.axiom for cause in clash.explanation]


def test_an_export_keeps_numbers_and_microseconds(workspace, write, run):
    workspace.ingest(
        write(NIGHT), write("time,sensor,value\n2024-03-02T07:00:01.123456,meter,28477.6125\n", "meter.csv")
    )
    for name in ("day.owl", "day.ttl"):
        assert run("export", "--from", "2024-03-02T06:55", "--to", "2024-03-02T07:35", "-o", name).code == 0
        texts = {str(value) for value in Graph().parse(name).objects()}
        assert {"28477.6125", "2024-03-02T07:00:01.123456+00:00"} <= texts


def test_relative_iris_in_owl_xml_are_protege_s(write, tmp_path):
    classes = "".join(f'<Declaration><Class IRI="{name}"/></Declaration>' for name in ("#A", "/B", "C", "urn:d"))
    source = write(
        f"""<Ontology xmlns="{OWL}" xml:base="http://example.org/base" ontologyIRI="http://example.org/flat">
        <Prefix name="" IRI="http://example.org/other#"/>{classes}<AnnotationAssertion><AnnotationProperty IRI="{RDFS.label}"/>
        <IRI>#A</IRI><Literal>&lt;Class IRI="x"/></Literal></AnnotationAssertion></Ontology>""",
        "a.owx",
    )
    save_with_owl_api(write("<catalog/>", "empty.xml"), [("turtle", source, tmp_path / "a.ttl")])
    assert differences(source, tmp_path / "a.ttl") == []


def test_xml_is_read_in_the_encoding_that_it_declares(write):
    text = f"""<?xml version="1.0" encoding="ISO-8859-2"?><rdf:RDF xmlns:rdf="{RDF}" xmlns:rdfs="{RDFS}">
        <rdf:Description rdf:about="a:a"><rdfs:label>Łóżko</rdfs:label></rdf:Description></rdf:RDF>"""
    assert list(read_document(write(text, "a.owl", "iso-8859-2")).graph.objects()) == [Literal("Łóżko")]


def test_threads_that_parse_at_once_keep_their_literals_and_rdflib_s_setting():
    def spelled(_):
        with as_written():
            time.sleep(0.01)
            return str(Literal("007", datatype=XSD.integer, normalize=None))

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(spelled, range(12))) == {"007"}
    assert rdflib.NORMALIZE_LITERALS

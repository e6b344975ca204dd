"""Writes a theory as Fuzzy OWL 2. What that cannot say stays fuzzyDL, in an annotation, so that no degree changes."""

from collections.abc import Mapping, Sequence
from urllib.parse import quote
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from rdflib import OWL, RDF, RDFS, XSD, BNode, Graph, Literal, Namespace, URIRef
from rdflib.term import Node

from kb.ontology.axioms import TRAITS
from kb.ontology.fuzzy_owl import AGGREGATES, MODIFIERS, SHAPES
from kb.ontology.swrl_writer import fits_swrl, write_swrl
from kb.ontology.terms import RULES
from reasoning.language import concepts as c
from reasoning.language import theory as t
from reasoning.language.concept_parser import WEIGHTED
from reasoning.language.english import english
from reasoning.language.writer import number, statement_text


def fuzzy_owl(theory: t.Theory, iri: str, known: Mapping[tuple[str, str], str], imports: Sequence[str] = ()) -> Graph:
    """`known` gives, by kind and name, the IRIs of terms that other ontologies own."""
    writer = Writer(theory, iri, known)
    writer.say(writer.ontology, {RDF.type: OWL.Ontology, OWL.versionInfo: Literal("1")})
    writer.graph += ((writer.ontology, OWL.imports, URIRef(each)) for each in imports)
    writer.label(writer.ontology, "ontology", Element("FuzzyLogic", logic=theory.logic))
    if unsaid := [statement_text(each) for each in theory.statements if not writer.statement(each)]:
        writer.annotate(writer.ontology, RULES.fuzzyDL, Literal("\n".join(unsaid)))
    for (subject, predicate, value), degree in writer.degrees.items():
        if degree < 1:
            said = {
                RDF.type: OWL.Axiom,
                OWL.annotatedSource: subject,
                OWL.annotatedProperty: predicate,
                OWL.annotatedTarget: value,
            }
            writer.label(writer.say(BNode(), said), "axiom", Element("Degree", value=number(degree)))
    return writer.graph


class Writer:
    def __init__(self, theory: t.Theory, iri: str, known: Mapping[tuple[str, str], str]) -> None:
        self.theory, self.known, self.ontology, self.own = theory, known, URIRef(iri), Namespace(f"{iri}#")
        self.graph = Graph(store="SimpleMemory", bind_namespaces="core")
        self.graph.bind("", self.own)
        self.graph.bind("rules", RULES)
        concepts = list(theory.concepts())
        self.taken = {each.name for each in concepts if isinstance(each, c.Name)}
        self.features = {each.role.name for each in theory.of(t.FeatureRange)} | {
            each.role.name
            for each in concepts
            if isinstance(each, c.Compare)
            or (isinstance(each, c.Some | c.All) and getattr(each.operand, "name", None) in theory.fuzzy_sets)
        }
        self.owner = "rule"
        self.degrees: dict[tuple[Node, Node, Node], float] = {}

    def say(self, subject: Node, said: Mapping[URIRef, Node]) -> Node:
        self.graph += ((subject, *pair) for pair in said.items())
        return subject

    def annotate(self, subject: Node, predicate: URIRef, value: Node) -> None:
        self.graph += [(predicate, RDF.type, OWL.AnnotationProperty), (subject, predicate, value)]

    def label(self, subject: Node, kind: str, content: Element) -> None:
        root = Element("fuzzyOwl2", fuzzyType=kind)
        root.append(content)
        indent(root)
        self.annotate(subject, self.own.fuzzyLabel, Literal(tostring(root, encoding="unicode")))

    def term(self, kind: str, name: str, declaration: URIRef) -> Node:
        return self.say(URIRef(self.known.get((kind, name)) or self.own[quote(name, safe="")]), {RDF.type: declaration})

    def named(self, name: c.Name) -> Node:
        return self.term("concept", name.name, RDFS.Datatype if name.name in self.theory.fuzzy_sets else OWL.Class)

    def individual(self, name: str) -> Node:
        return self.term("individual", name, OWL.NamedIndividual)

    def role(self, role: c.Role) -> Node:
        term = self.term("role", role.name, OWL.DatatypeProperty if role.name in self.features else OWL.ObjectProperty)
        return self.say(BNode(), {OWL.inverseOf: term}) if role.inverse else term

    def items(self, nodes: Sequence[Node]) -> Node:
        rest: Node = RDF.nil
        for node in reversed(nodes):
            rest = self.say(BNode(), {RDF.first: node, RDF.rest: rest})
        return rest

    def statement(self, statement: t.Statement) -> bool:
        """Whether OWL could say it."""
        match statement:
            case t.Logic():
                pass
            case t.Definition(name, concept):
                self.owner = name.name
                self.define(name, concept)
            case t.EventRule(pattern=pattern) if fits_swrl(pattern):
                write_swrl(self, statement)
            case t.Subsequences(activity) | t.EventRule(activity):
                self.annotate(self.named(activity), RULES.fuzzyDL, Literal(statement_text(statement)))
            case t.FuzzySet(name, shape):
                self.fuzzy_set(name, shape)
            case t.Inclusion(c.Some(c.Role(inverse=inverse) as role, c.TOP), head, "z-implies", 1):
                self.say(self.role(c.Role(role.name)), {RDFS.range if inverse else RDFS.domain: self.expression(head)})
            case t.Inclusion(body, head, kind, degree) if kind == "implies" or (kind, degree) == ("z-implies", 1):
                # Manchester syntax loses a subclass axiom whose left side has no name.
                self.graded(self.named(self.name_for(body)), RDFS.subClassOf, self.expression(head), degree)
            case t.Assertion(individual, c.Some(c.Role(inverse=False) as role, c.Nominal(target)), degree):
                self.graded(self.individual(individual), self.role(role), self.individual(target), degree)
            case t.Assertion(individual, concept, degree):
                self.graded(self.individual(individual), RDF.type, self.expression(concept), degree)
            case t.Disjoint(concepts):
                members = [self.named(self.name_for(each)) for each in concepts]
                self.graph += (
                    (a, OWL.disjointWith, b) for index, a in enumerate(members) for b in members[index + 1 :]
                )
            case t.RoleInclusion(c.Role(inverse=False) as sub, c.Role(inverse=False) as role, degree):
                self.graded(self.role(sub), RDFS.subPropertyOf, self.role(role), degree)
            case t.RoleTrait(trait, c.Role(inverse=False) as role) if trait in TRAITS.values():
                self.say(self.role(role), {RDF.type: next(kind for kind, name in TRAITS.items() if name == trait)})
            case _:
                return False
        return True

    def graded(self, subject: Node, predicate: Node, value: Node, degree: float) -> None:
        """An axiom that is stated twice keeps its greater degree."""
        self.graph.add(triple := (subject, predicate, value))
        self.degrees[triple] = max(degree, self.degrees.get(triple, 0))

    def name_for(self, concept: c.Concept) -> c.Name:
        """Fuzzy labels refer to concepts by name, so a part of a rule gets a class, labelled with its reading."""
        if isinstance(concept, c.Name):
            return concept
        part = c.Name(
            next(name for n in range(1, len(self.taken) + 2) if (name := f"{self.owner}_part{n}") not in self.taken)
        )
        self.taken.add(part.name)
        self.annotate(self.named(part), RULES.partOf, Literal(self.owner))
        self.say(self.named(part), {RDFS.label: Literal(english(concept))})
        self.define(part, concept)
        return part

    def define(self, name: c.Name, concept: c.Concept) -> None:
        if isinstance(concept, c.Modified):
            element = Element(
                "Concept", type="modified", modifier=concept.modifier.name, base=self.name_for(concept.operand).name
            )
        elif isinstance(concept, c.Aggregate):
            element = Element("Concept", type=next(kind for kind, own in AGGREGATES.items() if own == concept.kind))
            element.attrib |= {"quantifier": concept.quantifier.name} if concept.quantifier else {}
            bases, weights = [self.name_for(each).name for each in concept.operands], list(map(number, concept.weights))
            if concept.kind in WEIGHTED:
                element.extend(
                    Element("Concept", type="weighted", value=w, base=base)
                    for w, base in zip(weights, bases, strict=True)
                )
            else:
                for tag, texts in filter(lambda pair: pair[1], (("Weight", weights), ("Name", bases))):
                    group = SubElement(element, f"{tag}s")
                    for text in texts:
                        SubElement(group, tag).text = text
        elif not isinstance(concept, c.Name) and (node := self.in_owl(concept)) is not None:
            self.say(self.named(name), {OWL.equivalentClass: node})
            return
        else:  # An equivalence of two names would not say which defines which.
            self.annotate(self.named(name), RULES.fuzzyDL, Literal(statement_text(t.Definition(name, concept))))
            return
        self.label(self.named(name), "concept", element)

    def fuzzy_set(self, name: c.Name, shape: t.Shape | c.Modified) -> None:
        if isinstance(shape, c.Modified):
            element = Element(
                "Datatype", type="modified", modifier=shape.modifier.name, base=self.name_for(shape.operand).name
            )
            return self.label(self.named(name), "datatype", element)
        tag, kinds = ("Modifier", MODIFIERS) if shape.kind.endswith("modifier") else ("Datatype", SHAPES)
        kind, letters = next((kind, letters) for kind, (own, letters) in kinds.items() if own == shape.kind)
        if tag == "Datatype":
            self.say(self.named(name), {OWL.equivalentClass: self.interval(*shape.numbers[:2])})
        points = dict(zip(letters, map(number, shape.numbers[-len(letters) :]), strict=True))
        return self.label(self.named(name), tag.lower(), Element(tag, {"type": kind, **points}))

    def interval(self, low: float | None, high: float | None) -> Node:
        limits = {XSD.minInclusive: low, XSD.maxInclusive: high}
        facets = [
            self.say(BNode(), {facet: Literal(float(limit))}) for facet, limit in limits.items() if limit is not None
        ]
        return self.say(
            BNode(), {RDF.type: RDFS.Datatype, OWL.onDatatype: XSD.double, OWL.withRestrictions: self.items(facets)}
        )

    def expression(self, concept: c.Concept) -> Node:
        node = self.in_owl(concept)
        return self.named(self.name_for(concept)) if node is None else node

    def in_owl(self, concept: c.Concept) -> Node | None:
        def restriction(role: c.Role, said: Mapping[URIRef, Node]) -> Node:
            return self.say(BNode(), {RDF.type: OWL.Restriction, OWL.onProperty: self.role(role), **said})

        def anonymous(predicate: URIRef, value: Node) -> Node:
            return self.say(BNode(), {RDF.type: OWL.Class, predicate: value})

        logic = self.theory.logic
        plain = {c.in_logic("and", logic): OWL.intersectionOf, c.in_logic("or", logic): OWL.unionOf}
        match concept:
            case c.TOP | c.BOTTOM:
                return OWL.Thing if concept == c.TOP else OWL.Nothing
            case c.Name():
                return self.named(concept)
            case c.Nominal(name):
                return anonymous(OWL.oneOf, self.items([self.individual(name)]))
            case c.Not(operand):
                return anonymous(OWL.complementOf, self.expression(operand))
            # OWL's operands are a set, and under Łukasiewicz's logic a repeated one counts twice.
            case c.Connective(kind, operands) if c.in_logic(kind, logic) in plain and len(set(operands)) == len(
                operands
            ):
                return anonymous(plain[c.in_logic(kind, logic)], self.items(list(map(self.expression, operands))))
            case c.Compare(test, role, value):
                if test == "=" or isinstance(value, str):
                    return restriction(role, {OWL.hasValue: Literal(value if isinstance(value, str) else float(value))})
                return restriction(
                    role,
                    {OWL.someValuesFrom: self.interval(value, None) if test == ">=" else self.interval(None, value)},
                )
            case c.Some(role, c.Name(name) as values) if name in self.theory.fuzzy_sets:
                return restriction(role, {OWL.someValuesFrom: self.named(values)})
            case c.Some(role) | c.All(role) if role.name in self.features:
                return None
            case c.Some(role, c.Nominal(name)):
                return restriction(role, {OWL.hasValue: self.individual(name)})
            case c.Some(role, filler) | c.All(role, filler):
                return restriction(
                    role,
                    {OWL.someValuesFrom if isinstance(concept, c.Some) else OWL.allValuesFrom: self.expression(filler)},
                )
            case c.Self(role):
                return restriction(role, {OWL.hasSelf: Literal(True)})
        return None

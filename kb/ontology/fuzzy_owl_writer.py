"""Writes a theory as Fuzzy OWL 2. What that cannot say stays fuzzyDL, in an annotation, so that no degree changes."""

from collections.abc import Sequence
from itertools import combinations, count
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from rdflib import OWL, RDF, RDFS, Graph, Literal, URIRef
from rdflib.term import Node

from kb.ontology.axioms import TRAITS
from kb.ontology.fuzzy_labels import AGGREGATES, MODIFIERS, SHAPES
from kb.ontology.owl_writer import KnownTerms, OwlWriter
from kb.ontology.swrl_writer import fits_swrl, write_swrl
from kb.ontology.terms import RULES
from reasoning.language import concepts as c
from reasoning.language import theory as t
from reasoning.language.concept_parser import WEIGHTED
from reasoning.language.english import english
from reasoning.language.writer import number, statement_text

OWL_TRAITS = {trait: kind for kind, trait in TRAITS.items()}
OWL_AGGREGATES = {kind: label_type for label_type, kind in AGGREGATES.items()}


def fuzzy_owl(theory: t.Theory, iri: str, known: KnownTerms, imports: Sequence[str] = ()) -> Graph:
    """The theory as a Fuzzy OWL 2 ontology. `known` has the IRIs of the terms that other ontologies define."""
    writer = TheoryWriter(theory, iri, known, imports)
    writer.say(writer.ontology, {OWL.versionInfo: Literal("1")})
    writer.fuzzy_label(writer.ontology, "ontology", Element("FuzzyLogic", logic=theory.logic))
    beyond_owl = []
    for statement in theory.statements:
        if not writer.statement(statement):
            beyond_owl.append(statement_text(statement))
    if beyond_owl:
        writer.annotate(writer.ontology, RULES.fuzzyDL, Literal("\n".join(beyond_owl)))
    writer.label_degrees()
    return writer.graph


def crisp_owl(theory: t.Theory, iri: str, known: KnownTerms, imports: Sequence[str] = ()) -> Graph:
    """A theory without degrees as a plain OWL ontology, in which counts are cardinality restrictions."""
    writer = TheoryWriter(theory, iri, known, imports)
    writer.writes_counts = True
    for statement in theory.statements:
        writer.statement(statement)
    return writer.graph


class TheoryWriter(OwlWriter):
    """Writes statements as axioms. A part of a concept that OWL cannot express becomes a class with an annotation."""

    def __init__(self, theory: t.Theory, iri: str, known: KnownTerms, imports: Sequence[str] = ()) -> None:
        super().__init__(iri, known)
        self.theory = theory
        self.features = _features(theory)
        self.writes_counts = False  # A fuzzy count is a sum of degrees, which OWL's cardinality is not.
        self.graph.bind("rules", RULES)
        self.ontology = self.say(URIRef(iri), {RDF.type: OWL.Ontology})
        self.graph += ((self.ontology, OWL.imports, URIRef(imported)) for imported in imports)
        self._taken_names = {concept.name for concept in theory.concepts() if isinstance(concept, c.Name)}
        self._rule_name = "rule"  # Of the definition being written, after which its parts are named.
        self._degrees: dict[tuple[Node, Node, Node], float] = {}

    def annotate(self, subject: Node, predicate: URIRef, value: Node) -> None:
        self.graph += [(predicate, RDF.type, OWL.AnnotationProperty), (subject, predicate, value)]

    def fuzzy_label(self, subject: Node, kind: str, content: Element) -> None:
        root = Element("fuzzyOwl2", fuzzyType=kind)
        root.append(content)
        indent(root)
        self.annotate(subject, self.namespace.fuzzyLabel, Literal(tostring(root, encoding="unicode")))

    def named(self, name: c.Name) -> Node:
        return self.term("concept", name.name, RDFS.Datatype if name.name in self.theory.fuzzy_sets else OWL.Class)

    def expression(self, concept: c.Concept) -> Node:
        node = self.in_owl(concept)
        return self._class_for(concept) if node is None else node

    def in_owl(self, concept: c.Concept) -> Node | None:
        """The concept's class expression, or None if OWL would give it other degrees."""
        match concept:
            case c.Connective(kind, operands):
                logic = self.theory.logic
                is_of_logic = c.in_logic(kind, logic) in (c.in_logic("and", logic), c.in_logic("or", logic))
                # OWL's operands are a set, and under Łukasiewicz's logic a repeated one counts twice.
                if not is_of_logic or len(set(operands)) < len(operands):
                    return None
            case c.Some(_, c.Name(name)) if name in self.theory.fuzzy_sets:
                pass
            case c.Some(role) | c.All(role) if role.name in self.features:
                return None
        return super().in_owl(concept)

    def statement(self, statement: t.Statement) -> bool:
        """Whether the statement could be written, as an axiom or as an annotation of its class."""
        match statement:
            case t.Logic():
                pass
            case t.Definition(name, concept):
                self._rule_name = name.name
                self._define(name, concept)
            case t.EventRule(pattern=pattern) if fits_swrl(pattern):
                write_swrl(self, statement)
            case t.Subsequences(activity) | t.EventRule(activity):
                self._keep_as_text(activity, statement)
            case t.FuzzySet(name, c.Modified() as modified):
                self.fuzzy_label(self.named(name), "datatype", self._modified("Datatype", modified))
            case t.FuzzySet(name, t.Shape() as shape):
                self._shape(name, shape)
            case t.Inclusion(c.Some(c.Role(inverse=inverse) as role, c.TOP), head, "z-implies", 1):
                end = RDFS.range if inverse else RDFS.domain
                self.say(self.role(c.Role(role.name)), {end: self.expression(head)})
            case t.Inclusion(body, head, kind, degree) if kind == "implies" or (kind, degree) == ("z-implies", 1):
                # Manchester syntax loses a subclass axiom whose left side has no name.
                self._graded(self._class_for(body), RDFS.subClassOf, self.expression(head), degree)
            case t.Assertion(individual, c.Some(c.Role(inverse=False) as role, c.Nominal(target)), degree):
                self._graded(self.individual(individual), self.role(role), self.individual(target), degree)
            case t.Assertion(individual, concept, degree):
                self._graded(self.individual(individual), RDF.type, self.expression(concept), degree)
            case t.Disjoint(concepts):
                members = [self._class_for(concept) for concept in concepts]
                self.graph += ((first, OWL.disjointWith, second) for first, second in combinations(members, 2))
            case t.RoleInclusion(c.Role(inverse=False) as sub, c.Role(inverse=False) as role, degree):
                self._graded(self.role(sub), RDFS.subPropertyOf, self.role(role), degree)
            case t.RoleTrait(trait, c.Role(inverse=False) as role) if trait in OWL_TRAITS:
                self.say(self.role(role), {RDF.type: OWL_TRAITS[trait]})
            case _:
                return False
        return True

    def label_degrees(self) -> None:
        """Annotates each axiom written so far whose degree is below 1."""
        for (subject, predicate, value), degree in self._degrees.items():
            if degree < 1:
                triple = {OWL.annotatedSource: subject, OWL.annotatedProperty: predicate, OWL.annotatedTarget: value}
                axiom = self.blank({RDF.type: OWL.Axiom, **triple})
                self.fuzzy_label(axiom, "axiom", Element("Degree", value=number(degree)))

    def _graded(self, subject: Node, predicate: Node, value: Node, degree: float) -> None:
        """Adds an axiom. One that is stated twice keeps its greater degree."""
        triple = (subject, predicate, value)
        self.graph.add(triple)
        self._degrees[triple] = max(degree, self._degrees.get(triple, 0))

    def _keep_as_text(self, name: c.Name, statement: t.Statement) -> None:
        self.annotate(self.named(name), RULES.fuzzyDL, Literal(statement_text(statement)))

    def _class_for(self, concept: c.Concept) -> Node:
        return self.named(self._name_for(concept))

    def _name_for(self, concept: c.Concept) -> c.Name:
        """The concept's name. A part of a rule gets a new class, since fuzzy labels refer to concepts by name."""
        if isinstance(concept, c.Name):
            return concept
        names = (f"{self._rule_name}_part{index}" for index in count(1))
        part = c.Name(next(name for name in names if name not in self._taken_names))
        self._taken_names.add(part.name)
        self.annotate(self.named(part), RULES.partOf, Literal(self._rule_name))
        self.say(self.named(part), {RDFS.label: Literal(english(concept))})
        self._define(part, concept)
        return part

    def _define(self, name: c.Name, concept: c.Concept) -> None:
        if isinstance(concept, c.Modified):
            element = self._modified("Concept", concept)
        elif isinstance(concept, c.Aggregate):
            element = self._aggregate(concept)
        else:
            # An equivalence of two names would not say which defines which.
            node = None if isinstance(concept, c.Name) else self.in_owl(concept)
            if node is None:
                self._keep_as_text(name, t.Definition(name, concept))
            else:
                self.say(self.named(name), {OWL.equivalentClass: node})
            return
        self.fuzzy_label(self.named(name), "concept", element)

    def _modified(self, tag: str, modified: c.Modified) -> Element:
        base = self._name_for(modified.operand)
        return Element(tag, type="modified", modifier=modified.modifier.name, base=base.name)

    def _aggregate(self, aggregate: c.Aggregate) -> Element:
        element = Element("Concept", type=OWL_AGGREGATES[aggregate.kind])
        if aggregate.quantifier:
            element.set("quantifier", aggregate.quantifier.name)
        bases = [self._name_for(operand).name for operand in aggregate.operands]
        weights = [number(weight) for weight in aggregate.weights]
        if aggregate.kind in WEIGHTED:
            for weight, base in zip(weights, bases, strict=True):
                SubElement(element, "Concept", type="weighted", value=weight, base=base)
        else:
            _add_list(element, "Weight", weights)
            _add_list(element, "Name", bases)
        return element

    def _shape(self, name: c.Name, shape: t.Shape) -> None:
        if shape.kind.endswith("modifier"):
            tag, label_types = "Modifier", MODIFIERS
        else:
            tag, label_types = "Datatype", SHAPES
            self.say(self.named(name), {OWL.equivalentClass: self.interval(*shape.numbers[:2])})
        label_type = next(label_type for label_type, (kind, _) in label_types.items() if kind == shape.kind)
        letters = label_types[label_type].letters
        points = dict(zip(letters, map(number, shape.numbers[-len(letters) :]), strict=True))
        self.fuzzy_label(self.named(name), tag.lower(), Element(tag, {"type": label_type, **points}))


def _features(theory: t.Theory) -> set[str]:
    """The roles that have a range of values, are compared with a value, or are restricted to a fuzzy set."""
    features = {declaration.role.name for declaration in theory.of(t.FeatureRange)}
    for concept in theory.concepts():
        match concept:
            case c.Compare(_, role):
                features.add(role.name)
            case c.Some(role, filler) | c.All(role, filler) if getattr(filler, "name", None) in theory.fuzzy_sets:
                features.add(role.name)
    return features


def _add_list(parent: Element, tag: str, texts: list[str]) -> None:
    """Adds a list such as <Names><Name>…</Name></Names>, unless it is empty."""
    if texts:
        group = SubElement(parent, f"{tag}s")
        for text in texts:
            SubElement(group, tag).text = text

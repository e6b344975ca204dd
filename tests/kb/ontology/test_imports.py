"""Imports of ontologies and of shapes, and the catalogs that locate them."""

import pytest
from helpers.homes import NIGHT, PREFIXES, tell

import kb
from kb.ontology.loading import load

IRI = "http://example.org/lib/rooms.ttl"
PLACED = "<urn:placed> a sh:NodeShape ; sh:targetClass :Lamp ; sh:property [ sh:path :room ; sh:minCount 1 ] ."
SHACL = "@prefix sh: <http://www.w3.org/ns/shacl#> .\n" + PREFIXES


def put(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def catalog(path, entries, attributes=""):
    put(path, f'<catalog xmlns="urn:oasis:names:tc:entity:xmlns:xml:catalog" {attributes}>{entries}</catalog>')


def uri(address, attributes=""):
    return f'<uri name="{IRI}" uri="{address}" {attributes}/>'


def rewrite(prefix):
    return f'<rewriteURI uriStartString="http://example.org/lib/" rewritePrefix="{prefix}"/>'


@pytest.mark.parametrize(
    ("entries", "attributes", "expected"),
    [
        (uri("new/rooms.ttl") + uri("old/rooms.ttl"), "", "new"),
        (f"<group>{uri('new/rooms.ttl')}</group>" + uri("old/rooms.ttl"), "", "new"),
        (uri("rooms.ttl"), 'xml:base="new/"', "new"),
        (uri("rooms.ttl", 'xml:base="new/any.xml"'), "", "new"),
        (f'<group xml:base="deep%20down/">{uri("rooms.ttl")}</group>', 'xml:base="new/"', "new/deep down"),
        ('<group xml:base="old/"/><group xml:base="">' + uri("new/rooms.ttl") + "</group>", "", "new"),
        (rewrite("new/") + uri("old/rooms.ttl"), "", "new"),
        (uri("new/rooms.ttl") + rewrite("old/"), "", "new"),
        (f'<group xml:base="new/">{rewrite("./")}</group>', "", "new"),
        (uri("{here}/new/rooms.ttl"), "", "new"),
        (uri("file:/C:/Users/anna/flat/new/deep%20down/rooms.ttl"), "", "new/deep down"),
        (uri("file:///D:/new/rooms.ttl"), "", "new"),
        (uri("C:\\flat\\new\\rooms.ttl"), "", "new"),
        (uri("new/rooms.ttl"), 'xml:base="file:/C:/flat/"', "new"),
        (uri("file:/Users/nobody/flat/new/rooms.ttl"), "", "new"),
        ('<nextCatalog catalog="new/more.xml"/>', "", "new"),
        ('<delegateURI uriStartString="urn:" catalog="new/more.xml"/>' + uri("old/rooms.ttl"), "", "old"),
        ('<nextCatalog catalog="catalog-v001.xml"/>', "", "."),
        (uri("https://example.org/new/rooms.ttl"), "", "."),
    ],
)
def test_the_first_matching_entry_locates_an_import(tmp_path, entries, attributes, expected):
    for folder in (".", "old", "new", "new/deep down"):
        put(tmp_path / folder / "rooms.ttl")
    catalog(tmp_path / "new/more.xml", uri("rooms.ttl"))
    catalog(tmp_path / "catalog-v001.xml", entries.replace("{here}", tmp_path.as_uri()), attributes)
    ontology = load(put(tmp_path / "flat.ttl", f"<urn:flat> owl:imports <{IRI}> .")).whole()
    assert ontology.documents[1].path == tmp_path / expected / "rooms.ttl"


def test_a_missing_file_is_not_replaced_by_a_later_entry(tmp_path):
    put(tmp_path / "rooms.ttl")
    catalog(tmp_path / "catalog-v001.xml", uri("new/rooms.ttl") + uri("rooms.ttl"))
    with pytest.raises(kb.InputError, match="is not found"):
        load(put(tmp_path / "flat.ttl", f"<urn:flat> owl:imports <{IRI}> .")).whole()


@pytest.mark.parametrize(
    "entries",
    [
        rewrite("../../outside/"),
        f'<group xml:base="../../outside/">{uri("rooms.ttl")}</group>',
        uri("%2e%2e/%2e%2e/outside/rooms.ttl"),
        '<nextCatalog catalog="../../outside/more.xml"/>',
    ],
)
def test_no_entry_leads_out_of_a_workspace(workspace, tmp_path, entries):
    put(tmp_path / "outside/rooms.ttl")
    catalog(tmp_path / "outside/more.xml", "")
    path = workspace.root / "ontologies/catalog-v001.xml"
    path.write_text(path.read_text().replace("</catalog>", f"{entries}</catalog>"))
    tell(workspace, f"<https://w3id.org/activity-kb/home> owl:imports <{IRI}> .")
    with pytest.raises(kb.InputError, match="leads outside"):
        workspace.validate()


def test_shapes_apply_through_a_chain_of_imports_once(tmp_path):
    data = put(tmp_path / "data.ttl", f"{PREFIXES} :hall a :Lamp ; :room :Hall . :porch a :Lamp .")
    top = put(
        tmp_path / "shapes/top.ttl",
        "<urn:top> owl:imports <http://example.org/middle>, <http://www.w3.org/ns/shacl#> .",
    )
    put(tmp_path / "shapes/middle.ttl", f"<http://example.org/middle> owl:imports <{IRI}>, <urn:x:/top> .")
    rooms = put(tmp_path / "shapes/lib/rooms.ttl", SHACL + PLACED)
    catalog(tmp_path / "shapes/catalog-v001.xml", rewrite("lib/"))
    for shapes in ([top], [top, rooms]):
        validation = kb.validate(data, shapes=shapes)
        assert ([result.focus[-5:] for result in validation.results], validation.notes) == (["porch"], [])
    rooms.unlink()
    with pytest.raises(kb.InputError, match=f"middle.ttl:1: the import {IRI} is not found"):
        kb.validate(data, shapes=[top])


def test_a_workspaces_shapes_import_through_its_catalog(workspace, write):
    workspace.ingest(write(NIGHT))
    tell(workspace, ":porch a :Lamp .")
    folder = workspace.root / "ontologies"
    put(folder / "shapes/own.ttl", f"<urn:own> owl:imports <{IRI}>, <https://w3id.org/activity-kb/sensor> .")
    put(folder / "lib/rooms.ttl", SHACL + PLACED)
    path = folder / "catalog-v001.xml"
    path.write_text(path.read_text().replace("</catalog>", f"{rewrite('lib/')}</catalog>"))
    assert [result.component for result in workspace.validate().shacl] == ["MinCountConstraintComponent"]


def test_an_absolute_entry_may_reach_the_workspace_through_a_link(workspace, tmp_path):
    (tmp_path / "alias").symlink_to(workspace.root)
    put(workspace.root / "ontologies/lib/rooms.ttl", f"{PREFIXES} :Porch a owl:Class .")
    path = workspace.root / "ontologies/catalog-v001.xml"
    entry = uri((tmp_path / "alias/ontologies/lib/rooms.ttl").as_uri())
    path.write_text(path.read_text().replace("</catalog>", f"{entry}</catalog>"))
    tell(workspace, f"<https://w3id.org/activity-kb/home> owl:imports <{IRI}> .")
    assert workspace.query("ASK { <https://w3id.org/activity-kb/home#Porch> a owl:Class }").boolean

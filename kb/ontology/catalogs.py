"""The XML catalogs by which Protégé finds the file of an import."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urljoin
from xml.etree.ElementTree import Element, fromstring

from kb.ontology.xml_checks import checked_root
from kb.support.files import inside
from perception.errors import InputError, Place
from perception.text import read_text

CATALOG = "catalog-v001.xml"
MOST_BYTES = 4 * 2**20
MOST_CATALOGS = 100
DEEPEST = 32  # Folders below the catalog in which a moved file is looked for.
XML_BASE = "{http://www.w3.org/XML/1998/namespace}base"
# For each kind of entry, the attribute that an IRI must match and the attribute with its address.
ATTRIBUTES = {
    "uri": ("name", "uri"),
    "rewriteURI": ("uriStartString", "rewritePrefix"),
    "delegateURI": ("uriStartString", "catalog"),
    "nextCatalog": ("", "catalog"),
}
WINDOWS_PATH = re.compile(r"/*[A-Za-z]:/")


class CatalogEntry(NamedTuple):
    kind: str
    matched: str
    address: str
    base: str  # What a relative address starts from.


class Catalogs:
    """The catalog of a folder and those that it leads to. With `confine`, none outside that folder is read."""

    def __init__(self, folder: Path, confine: Path | None) -> None:
        self.confine = confine
        self.first = Path(os.path.normpath(folder.absolute() / CATALOG))
        self.entries: dict[Path, list[CatalogEntry]] = {}  # Of each catalog read so far.
        self._read(self.first)

    def locate(self, iri: str) -> Path | None:
        """The file that the first matching entry names, or None if there is no entry or it names no local file."""
        address = next(self._addresses(iri, self.first, set()), None)
        return self._file(address) if address else None

    def _addresses(self, iri: str, catalog: Path, visited: set[Path]) -> Iterator[str]:
        visited.add(catalog)
        for entry in self._read(catalog):
            if entry.kind == "uri":
                if iri == entry.matched:
                    yield _joined(entry.base, entry.address)
            elif not iri.startswith(entry.matched):
                continue
            elif entry.kind == "rewriteURI":
                yield _joined(entry.base, entry.address + iri.removeprefix(entry.matched))
            elif (other := self._file(_joined(entry.base, entry.address))) and other not in visited:
                yield from self._addresses(iri, other, visited)

    def _read(self, path: Path) -> list[CatalogEntry]:
        if path not in self.entries and os.path.isfile(path):  # noqa: PTH113
            if len(self.entries) >= MOST_CATALOGS:
                raise InputError(f"leads to over {MOST_CATALOGS} catalogs. Merge them.", Place(str(self.first)))
            text = read_text(inside(self.confine, path) if self.confine else path, MOST_BYTES)
            checked_root(text, path)
            self.entries[path] = list(_entries(fromstring(text.lstrip()), path.as_uri()))
        return self.entries.get(path, [])

    def _file(self, address: str) -> Path | None:
        """The local file at an address, or None if it is of another scheme or cannot be found."""
        scheme, path = split_address(address)
        if scheme != "file":
            return None
        # Two leading slashes would name a share on the network.
        file = Path(os.path.normpath(path.lstrip("/") if WINDOWS_PATH.match(path) else "/" + path.lstrip("/")))
        if file.is_relative_to(self.first.parent):
            return file
        if file.is_absolute() and os.path.isdir(file.parent):  # noqa: PTH112
            return Path(os.path.realpath(file.parent), file.name)  # It may reach the workspace through a link.
        return self._moved(file)

    def _moved(self, file: Path) -> Path | None:
        """The file under the catalog's folder whose path ends most like this one, which is of another machine."""
        starts = range(1, len(file.parts))[-DEEPEST:]
        tails = (self.first.parent.joinpath(*file.parts[start:]) for start in starts)
        return next(filter(os.path.isfile, tails), None)


def _entries(element: Element, base: str) -> Iterator[CatalogEntry]:
    """The entries in and under an element, in the order of the document."""
    base = _joined(base, element.get(XML_BASE, ""))
    kind = element.tag.rpartition("}")[2]
    if kind in ATTRIBUTES:
        matched, address = ATTRIBUTES[kind]
        yield CatalogEntry(kind, element.get(matched, ""), element.get(address, ""), base)
    for child in element:
        yield from _entries(child, base)


def _joined(base: str, address: str) -> str:
    address = address.replace("\\", "/")
    if WINDOWS_PATH.match(address):
        return f"file:/{address.lstrip('/')}"
    try:
        return urljoin(base, address)
    except ValueError:  # A host that is no host, and so no local file.
        return "unknown:"


def split_address(address: str) -> tuple[str, str]:
    """The scheme and the path, by RFC 3986, appendix B, which takes any text. A drive is no host."""
    scheme, path = re.findall(r"(?:([^:/?#]+):)?(?://(?![A-Za-z]:/)[^/?#]*)?([^?#]*)", address)[0]
    return scheme.lower(), unquote(path)

"""The parts of a Word package, which refer to each other by relationships."""

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import unquote
from xml.etree.ElementTree import Element, fromstring
from zipfile import ZipFile


@dataclass(frozen=True)
class Part:
    archive: ZipFile
    path: str = ""  # The package itself has none.

    def root(self) -> Element:
        return fromstring(self.archive.read(self.path))

    def related(self, kind: str) -> list["Part"]:
        folder = posixpath.join("/", posixpath.dirname(self.path))
        paths = (
            posixpath.normpath(posixpath.join(folder, unquote(link["Target"]))).lstrip("/")
            for link in self._relationships(external=False)
            if link["Type"].endswith(f"/{kind}")
        )
        return [Part(self.archive, path) for path in paths]

    def links(self) -> dict[str, str]:
        return {link["Id"]: link["Target"] for link in self._relationships(external=True)}

    def _relationships(self, *, external: bool) -> Iterator[dict[str, str]]:
        folder, name = posixpath.split(self.path)
        listing = Part(self.archive, posixpath.join(folder, "_rels", f"{name}.rels"))
        for link in listing.root() if listing.path in self.archive.namelist() else []:
            if (link.get("TargetMode") == "External") == external:
                yield link.attrib

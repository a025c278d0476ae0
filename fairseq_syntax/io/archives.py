"""Parsing of untrusted XML, and of the zip archives of XML that Word and Excel write."""

import io
import zipfile
import zlib
from collections.abc import Container, Hashable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from lxml import etree

from fairseq_syntax.errors import InputError

type Element = Any  # lxml has no type annotations

CORE_PROPERTIES_PART = "docProps/core.xml"

_MAX_UNCOMPRESSED_BYTES = 2**29
_MAX_COMPRESSION_RATIO = 100  # real files reach a ratio of about 30
_RATIO_EXEMPT_BYTES = 2**24  # up to this uncompressed size, any ratio is accepted
# Word splits runs on these properties during editing, although the runs look identical.
_IGNORED_RUN_PROPERTIES = frozenset(["lang", "noProof", "rFonts", "cs", "rtl", "webHidden", "kern"])
COMPLEX_SCRIPT_PROPERTIES = {"b": "bCs", "i": "iCs", "sz": "szCs"}
"""The run properties that Word applies to Traditional script instead of bold, italic and size."""


def parse_xml(data: bytes, input_name: str, encoding: str | None = None) -> Element:
    """Parse `data`, rejecting entity declarations. `encoding` overrides the declared encoding."""
    parser = etree.XMLParser(encoding=encoding, resolve_entities=False, no_network=True)
    try:
        root = etree.fromstring(data, parser)
    except etree.XMLSyntaxError as error:
        raise InputError(f"{input_name}:{error.lineno}: not well-formed XML: {error.msg}") from None
    reject_entities(root, input_name)
    return root


def reject_entities(root: Element, input_name: str) -> None:
    internal_dtd = root.getroottree().docinfo.internalDTD
    if internal_dtd is not None and internal_dtd.entities():
        raise InputError(f"{input_name}:1: XML that declares entities is not supported")


def serialize_xml(root: Element, standalone: bool | None = None) -> bytes:
    return etree.tostring(
        root.getroottree(), encoding="UTF-8", xml_declaration=True, standalone=standalone
    )


def get_local_name(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def get_run_style(properties: Element | None, is_complex_script: bool = False) -> Hashable:
    """Return a key that is equal for `<rPr>` elements with the same visible formatting."""
    if properties is None:
        return ()
    attributes = {get_local_name(child): tuple(child.items()) for child in properties}
    for name, complex_name in COMPLEX_SCRIPT_PROPERTIES.items():
        if (value := attributes.pop(complex_name, None)) is not None and is_complex_script:
            attributes[name] = value
    return tuple(sorted(i for i in attributes.items() if i[0] not in _IGNORED_RUN_PROPERTIES))


def get_namespace(element: Element) -> str:
    """Return the "{namespace}" prefix of the tag of `element`."""
    return element.tag[: element.tag.find("}") + 1]


def get_attribute(element: Element, name: str) -> str:
    """Return the attribute `name` in the namespace of `element`, or "" if it is missing."""
    return element.get(get_namespace(element) + name, "")


def set_attribute(element: Element, name: str, value: str | None) -> None:
    """Set the attribute `name` in the namespace of `element`, or remove it if `value` is None."""
    if value is None:
        element.attrib.pop(get_namespace(element) + name, None)
    else:
        element.set(get_namespace(element) + name, value)


def create_sibling(element: Element, name: str) -> Element:
    """Return a detached element `name` in the namespace of `element`."""
    return element.makeelement(get_namespace(element) + name)


def ensure_child(parent: Element, name: str, following_names: Container[str] = ()) -> Element:
    """Return the child `name` of `parent`. A new one goes before any of `following_names`."""
    if (child := next(parent.iterchildren(get_namespace(parent) + name), None)) is None:
        indices = (i for i, other in enumerate(parent) if get_local_name(other) in following_names)
        parent.insert(next(indices, len(parent)), child := create_sibling(parent, name))
    return child


def set_element_text(element: Element, text: str) -> None:
    """Set the text of a `<t>` element, and mark its whitespace as significant."""
    element.text = text
    element.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")


@contextmanager
def open_archive(
    file: Path | bytes, input_name: str, format_name: str
) -> Iterator[zipfile.ZipFile]:
    """Open a zip archive, rejecting a decompression bomb.

    Errors that indicate a corrupt archive become `InputError`, also inside the `with` block.
    """
    try:
        with zipfile.ZipFile(io.BytesIO(file) if isinstance(file, bytes) else file) as archive:
            compressed_bytes = len(file) if isinstance(file, bytes) else file.stat().st_size
            max_bytes = min(
                _MAX_UNCOMPRESSED_BYTES,
                max(_RATIO_EXEMPT_BYTES, _MAX_COMPRESSION_RATIO * compressed_bytes),
            )
            if sum(member.file_size for member in archive.infolist()) > max_bytes:
                raise InputError(f"{input_name} unpacks to over the limit of {max_bytes:,} bytes")
            yield archive
    except InputError:
        raise
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"{input_name}: {error.strerror}") from None
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        OSError,
        RuntimeError,
        SyntaxError,
        LookupError,
        ValueError,
        TypeError,
        AttributeError,
    ) as error:
        raise InputError(
            f"{input_name} is not a valid {format_name} file, or is password-protected: {error}"
        ) from None


class ArchiveParts:
    """The XML parts of the archive `data`, which are parsed on demand."""

    def __init__(self, data: bytes, input_name: str, format_name: str) -> None:
        self._data, self._input_name = data, input_name
        self.open = partial(open_archive, data, input_name, format_name)
        with self.open() as archive:
            self.names = archive.namelist()
        self._roots: dict[str, Element] = {}
        self._edited_names: set[str] = set()

    def parse(self, name: str) -> Element:
        if name not in self._roots:
            with self.open() as archive:
                self._roots[name] = parse_xml(archive.read(name), f"{self._input_name}: {name}")
        return self._roots[name]

    def edit(self, name: str) -> Element:
        """Return the root of the part `name`, which `serialize` then writes from that tree."""
        self._edited_names.add(name)
        return self.parse(name)

    def serialize(self) -> bytes:
        """Return the archive, in which each part that was not edited keeps its bytes."""
        if not self._edited_names:
            return self._data
        buffer = io.BytesIO()
        with self.open() as old_archive, zipfile.ZipFile(buffer, "w") as new_archive:
            for member in old_archive.infolist():
                content = (
                    serialize_xml(self._roots[member.filename], standalone=True)
                    if member.filename in self._edited_names
                    else old_archive.read(member)
                )
                new_archive.writestr(member, content, compresslevel=3)
        return buffer.getvalue()

"""CCMT evaluation sets as documents. A translated srcset becomes a tstset."""

from lxml import etree

from fairseq_syntax.documents.segments import Document, TextRun, iter_changed_runs
from fairseq_syntax.documents.source import SourceDocument, System
from fairseq_syntax.errors import InputError
from fairseq_syntax.io.archives import Element, serialize_xml
from fairseq_syntax.io.ccmt import get_segment_text, parse_evaluation_set


def _convert_to_tstset(root: Element, system: System) -> None:
    """Make `root` a tstset whose `<system>` element and `sysid` attributes identify `system`."""
    root.tag = "tstset"
    etree.strip_elements(root, "system")
    try:
        system_element = etree.Element("system", site=system.site, sysid=system.sysid)
        system_element.text, system_element.tail = system.description, "\n"
    except ValueError:
        raise InputError(
            "the system's site, sysid or description has a character that is invalid in XML"
        ) from None
    root.insert(0, system_element)
    for document in root.iter("DOC", "doc"):
        document.set("sysid", system.sysid)


def read_evaluation_set(source: SourceDocument) -> Document:
    root = parse_evaluation_set(source.decode_text(), source.name)
    segments = [[TextRun(get_segment_text(element), element)] for element in root.iter("seg")]

    def render_document() -> bytes:
        for element, output in iter_changed_runs(segments):
            element[:], element.text = [], output
        if source.system:
            _convert_to_tstset(root, source.system)
        elif not any(iter_changed_runs(segments)):
            return source.data
        # Scripts that validate a submission expect double quotes in the XML declaration.
        declaration, _, body = serialize_xml(root).partition(b"\n")
        return b"%s\n%s\n" % (declaration.replace(b"'", b'"'), body)

    return Document(segments, render_document, [run.location.sourceline for (run,) in segments])

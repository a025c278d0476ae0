"""The parts of a docx archive that have text, and their rewriting."""

import re
from itertools import chain

from fairseq_syntax.documents.layout import detect_script_change
from fairseq_syntax.documents.segments import Document, Segment
from fairseq_syntax.documents.source import SourceDocument
from fairseq_syntax.documents.word.bindings import update_bound_values
from fairseq_syntax.documents.word.extraction import extract_segments
from fairseq_syntax.documents.word.layout import format_runs, set_document_layout
from fairseq_syntax.documents.word.writing import write_segment
from fairseq_syntax.io.archives import ArchiveParts

_TEXT_PART_PATTERN = re.compile(
    r"word/(glossary/)?(document|header|footer|footnotes|endnotes|comments)\d*\.xml"
)


def read_docx(source: SourceDocument) -> Document:
    parts = ArchiveParts(source.data, source.name, "docx")
    part_names = list(filter(_TEXT_PART_PATTERN.fullmatch, parts.names))
    part_names.sort(key=lambda name: "word/document" not in name)  # Its paragraphs count first.
    segments_by_part: dict[str, list[Segment]] = {}
    paragraph_numbers: list[int] = []
    paragraph_count = 0
    # Without a text part, reading the missing main part reports an invalid file.
    for name in part_names or ["word/document.xml"]:
        segments_by_part[name] = []
        for segments in extract_segments(parts.parse(name)):
            paragraph_count += 1
            segments_by_part[name] += segments
            paragraph_numbers += [paragraph_count] * len(segments)
    all_segments = list(chain.from_iterable(segments_by_part.values()))

    def render_document() -> bytes:
        for name, segments in segments_by_part.items():
            changed_segments = [segment for segment in segments if segment[0].output is not None]
            written_runs = [write_segment(segment) for segment in changed_segments]
            for segment, run_elements in zip(changed_segments, written_runs, strict=True):
                if change := detect_script_change(segment):
                    format_runs(run_elements, change, source.keep_layout)
            if changed_segments:
                update_bound_values(parts, parts.edit(name), set(chain(*written_runs)))
        if not source.keep_layout and (change := detect_script_change(chain(*all_segments))):
            set_document_layout(parts, part_names, change)
        return parts.serialize()

    return Document(all_segments, render_document, paragraph_numbers)

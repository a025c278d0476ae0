"""The segments of a WordprocessingML part."""

import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field

from fairseq_syntax.documents.segments import Segment, SegmentCollector
from fairseq_syntax.io.archives import Element, get_attribute, get_local_name, get_run_style
from fairseq_syntax.mongolian.menksoft import has_mongolian
from fairseq_syntax.text.placeholders import format_placeholder
from fairseq_syntax.text.scripts import TRADITIONAL, find_scripts

NON_BREAKING_HYPHEN = "\u2011"

_OBJECT_TAGS = {
    *("drawing", "pict", "object", "AlternateContent", "sym", "oMath", "pgNum"),
    *("footnoteReference", "endnoteReference"),
}
# The result of these fields is part of the document's text. That of the others is a value.
_TEXT_FIELD_NAMES = {"HYPERLINK", "TOC", "TOA", "INDEX", "BIBLIOGRAPHY", "FORMTEXT", "INCLUDETEXT"}
# These fields have no result, and mark a position.
_MARKER_FIELD_NAMES = {"XE", "TC", "TA", "RD", "SET", "ADVANCE"}
_SYMBOL_FONT_PATTERN = re.compile(r"(?i)w(?:ing|eb)dings.*|symbol|mt extra|.*dingbats")
_NUMBER_PATTERN = re.compile(r"[0-9][0-9.,\s]{0,20}")


@dataclass
class Field:
    """A field. `first` and `last` are both its `<fldSimple>`, or its outer `<fldChar>` elements."""

    first: Element
    instruction: str = ""
    last: Element | None = None
    result: SegmentCollector = field(default_factory=SegmentCollector)

    @property
    def name(self) -> str:
        return "".join(self.instruction.split()[:1]).upper()


def _has_symbol_font(run: Element) -> bool:
    """Return whether the characters of `run` are the codes of pictures, such as a check mark."""
    fonts = run.find("{*}rPr/{*}rFonts")
    return (
        fonts is not None
        and bool(_SYMBOL_FONT_PATTERN.fullmatch(get_attribute(fonts, "ascii")))
        and not has_mongolian("".join(run.itertext()))
    )


class _ParagraphReader:
    """A reader of consecutive paragraphs, across which a field may extend."""

    def __init__(self) -> None:
        self._open_fields: list[Field] = []
        self._value_field: Field | None = None
        self._paragraph_collector = SegmentCollector()
        self._separate_segments: list[Segment] = []
        self._is_complex_script = False

    @property
    def _collector(self) -> SegmentCollector:
        return self._value_field.result if self._value_field else self._paragraph_collector

    def read_paragraph(self, paragraph: Element) -> list[Segment]:
        self._paragraph_collector, self._separate_segments = SegmentCollector(), []
        self._is_complex_script = TRADITIONAL in find_scripts("".join(paragraph.itertext("{*}t")))
        self._read_children(paragraph, ())
        if self._value_field:  # A field of several paragraphs cannot move, and is read as text.
            self._separate_segments += self._value_field.result.segments
            self._value_field = None
        return self._paragraph_collector.segments + self._separate_segments

    def _start_result(self) -> None:
        if not self._value_field and self._open_fields[-1].name not in _TEXT_FIELD_NAMES:
            self._value_field = self._open_fields[-1]
        else:
            self._collector.add_anchor()

    def _end_field(self, last: Element) -> None:
        """Add a placeholder for the field. Words in its result are a separate segment."""
        self._start_result()
        ended_field = self._open_fields.pop()
        if ended_field is not self._value_field:
            return
        ended_field.last, self._value_field = last, None
        self._separate_segments += (segments := ended_field.result.segments)
        is_in_one_paragraph = next(ended_field.first.iterancestors("{*}p")) in last.iterancestors()
        if ended_field.name in _MARKER_FIELD_NAMES or not is_in_one_paragraph:
            self._collector.add_anchor()
            return
        # The number in the placeholder selects the form of a suffix, and identifies the field.
        text = "".join(run.text for segment in segments for run in segment)
        number = re.sub(r"[^0-9.]", "", text) if _NUMBER_PATTERN.fullmatch(text) else ""
        name = ended_field.name if ended_field.name.isalpha() else "FIELD"
        self._collector.add_protected(format_placeholder(f"{name} {number}"), ended_field)

    def _read_field_character(self, element: Element) -> None:
        match get_attribute(element, "fldCharType"):
            case "begin":
                self._open_fields.append(Field(element))
            case "separate" if self._open_fields:
                self._start_result()
            case "end" if self._open_fields:
                self._end_field(element)

    def _read_ruby(self, ruby: Element, style: Hashable) -> None:
        """Read the base as part of the sentence, and the annotation as a separate segment."""
        for base in ruby.iterchildren("{*}rubyBase"):
            self._read_children(base, (style, base))
        for annotation in ruby.iterchildren("{*}rt"):
            self._separate_segments += _ParagraphReader().read_paragraph(annotation)

    def _read_children(self, parent: Element, style: Hashable) -> None:
        for element in parent:
            match get_local_name(element):
                case "t":
                    self._collector.add_text(element.text or "", element, style)
                case "noBreakHyphen":
                    self._collector.add_text(NON_BREAKING_HYPHEN, element, style)
                case "rPr" if run_style := get_run_style(element, self._is_complex_script):
                    style = style, run_style
                case "r" if _has_symbol_font(element) and element.find("{*}fldChar") is None:
                    self._collector.add_object()
                case "r" | "smartTag" | "customXml" | "sdt":
                    self._read_children(element, style)
                case "hyperlink" | "ins" | "moveTo" | "dir" | "bdo" | "sdtContent":
                    self._read_children(element, style=element)
                case "ruby":
                    self._read_ruby(element, style)
                case "fldSimple":
                    self._open_fields.append(Field(element, get_attribute(element, "instr")))
                    self._start_result()
                    self._read_children(element, style=element)
                    if self._open_fields:
                        self._end_field(element)
                case "fldChar":
                    self._read_field_character(element)
                case "instrText" if self._open_fields:
                    self._open_fields[-1].instruction += element.text or ""
                case "br" | "cr":
                    self._collector.add_line_break()
                case "tab" | "ptab":
                    self._collector.end_segment()
                case "commentReference":
                    self._collector.add_anchor()
                case tag if tag in _OBJECT_TAGS:
                    self._collector.add_object()


def extract_segments(root: Element) -> Iterator[list[Segment]]:
    """Yield the segments of each paragraph, including those of tables and text boxes."""
    return map(_ParagraphReader().read_paragraph, root.iter("{*}p"))

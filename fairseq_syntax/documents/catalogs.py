"""Translators' files as documents: an empty target is filled, and marked as needing review."""

import io
import logging
import re
from collections.abc import Callable, Iterator
from copy import deepcopy
from functools import partial
from itertools import chain
from typing import NamedTuple

from fairseq_syntax.documents.inline_elements import collect_inline_runs, write_inline_runs
from fairseq_syntax.documents.segments import Document, Segment, SegmentCollector, splice_outputs
from fairseq_syntax.documents.source import SourceDocument
from fairseq_syntax.io.archives import Element, create_sibling, serialize_xml
from fairseq_syntax.tables.catalogs import (
    MACHINE_TRANSLATION_ID,
    XML_LANG,
    Store,
    Unit,
    get_inline_text,
    get_language_script,
    get_line_number,
    get_strings,
    is_unfinished_xliff_target,
    parse_catalog,
    remove_accelerators,
)
from fairseq_syntax.text.scripts import CHINESE, LANGUAGE_TAGS, detect_writing_script

logger = logging.getLogger(__name__)


class _OpenUnit(NamedTuple):
    """A unit without a target. `write_target` stores its outputs, which have a language tag."""

    unit: Unit
    segments: list[Segment]
    write_target: Callable[[str], None]


def _read_string(text: str) -> list[Segment]:
    collector = SegmentCollector()
    for match in re.finditer(r"[^\r\n\t]+|\r?\n|.", text, re.DOTALL):
        if match[0] == "\t":
            collector.end_segment()
        elif match[0][-1] in "\r\n":
            collector.add_line_break()
        else:
            collector.add_text(remove_accelerators(match[0]), match.span())
    return collector.segments


def _open_message(unit: Unit, form_count: int) -> _OpenUnit:
    """Read a PO or Qt message, whose target has `form_count` forms if it is a plural."""
    sources = get_strings(unit.source)
    segment_lists = list(map(_read_string, sources))

    def write_target(_: str) -> None:
        outputs = list(map(splice_outputs, sources, segment_lists, strict=True))
        # The only form of a language without plurals must have the count, as the plural does.
        forms = [*outputs[:1], *outputs[-1:] * (form_count - 1)] if form_count > 1 else outputs[-1:]
        unit.target = forms if unit.hasplural() else outputs[0]
        unit.markfuzzy()

    return _OpenUnit(unit, list(chain(*segment_lists)), write_target)


def _iter_messages(store: Store, source: SourceDocument) -> Iterator[_OpenUnit]:
    header_count = str(store.getheaderplural()[0]) if hasattr(store, "getheaderplural") else ""
    for unit in store.units:
        targets = get_strings(unit.target)
        is_copy = unit.isfuzzy() and targets[0] == get_strings(unit.source)[0]
        if unit.istranslatable() and (is_copy or not any(targets)):
            yield _open_message(
                unit, int(header_count) if header_count in [*"123456"] else len(targets)
            )


def _insert_after(previous: Element, element: Element) -> None:
    """Insert `element` after `previous`, with the same indentation."""
    sibling = previous.getprevious()
    indentation = previous.getparent().text if sibling is None else sibling.tail
    element.tail, previous.tail = previous.tail, indentation
    previous.addnext(element)


def _write_xliff_target(
    unit: Unit, source: Element, target: Element, segments: list[Segment], language_tag: str
) -> None:
    write_inline_runs(segments)
    target.tag = create_sibling(source, "target").tag
    target.attrib.pop(XML_LANG, None)
    if (old_target := unit.target_dom) is None:
        _insert_after(source, target)
    else:
        target.attrib.update(old_target.attrib)
        target.tail = old_target.tail
        unit.xmlelement.replace(old_target, target)
    target.attrib.update({"state": "needs-review-translation", "state-qualifier": "mt-suggestion"})
    unit.markapproved(False)
    for file in target.iterancestors("{*}file"):
        file.set("target-language", file.get("target-language") or language_tag)


def _iter_xliff_units(store: Store, _: SourceDocument) -> Iterator[_OpenUnit]:
    for unit in store.units:
        element, old_target = unit.xmlelement, unit.target_dom
        modes = element.xpath("ancestor-or-self::*/@translate")
        if unit.source_dom is None or modes[-1:] == ["no"] or unit.isapproved():
            continue
        if old_target is not None and (old_text := get_inline_text(old_target).strip()):
            is_copy = old_text == get_inline_text(unit.source_dom).strip()
            if not (is_copy and is_unfinished_xliff_target(old_target)):
                continue
        source = next(element.iterchildren("{*}seg-source"), unit.source_dom)
        segments = collect_inline_runs(target := deepcopy(source))
        yield _OpenUnit(
            unit, segments, partial(_write_xliff_target, unit, source, target, segments)
        )


def _write_tmx_variant(
    unit: Unit, segment: Element, empty_variant: Element | None, segments: list[Segment], tag: str
) -> None:
    write_inline_runs(segments)
    variant, note = create_sibling(segment, "tuv"), create_sibling(segment, "prop")
    variant.attrib.update({XML_LANG: tag, "creationid": MACHINE_TRANSLATION_ID})
    note.set("type", "x-state")
    note.text, segment.tail = "needs-review-translation", None
    variant.extend([note, segment])
    if empty_variant is None:
        _insert_after(unit.getlanguageNodes()[-1], variant)
    else:
        variant.set(XML_LANG, empty_variant.get(XML_LANG, tag))
        variant.tail = empty_variant.tail
        unit.xmlelement.replace(empty_variant, variant)


def _iter_tmx_units(store: Store, source: SourceDocument) -> Iterator[_OpenUnit]:
    """Yield the units without a variant in the target script."""
    is_chinese_source = source.languages[0] == "Chinese"
    target_tag = LANGUAGE_TAGS.get(source.target_script or "", "?").lower()
    for unit in store.units:
        segment_by_script, empty_variant = dict[str | None, Element](), None
        for variant in [unit.source_dom, *unit.getlanguageNodes()]:
            if variant is not None and (segment := variant.find("{*}seg")) is not None:
                if (text := get_inline_text(segment)).strip():
                    segment_by_script.setdefault(get_language_script(variant, text), segment)
                elif variant.get(XML_LANG, "").lower() in (target_tag, target_tag[:2]):
                    empty_variant = variant
        scripts = (s for s in segment_by_script if s and (s == CHINESE) == is_chinese_source)
        is_finished = source.target_script and source.target_script in segment_by_script
        if not is_finished and (script := next(scripts, None)):
            segments = collect_inline_runs(segment := deepcopy(segment_by_script[script]))
            write_target = partial(_write_tmx_variant, unit, segment, empty_variant, segments)
            yield _OpenUnit(unit, segments, write_target)


def _serialize_store(store: Store) -> bytes:
    """Return the file. The library would also change the indentation of XML."""
    if hasattr(store, "document"):
        return serialize_xml(store.document.getroot()) + b"\n"
    store.serialize(stream := io.BytesIO())
    return stream.getvalue()


def _read_catalog(
    source: SourceDocument,
    format_name: str,
    iter_open_units: Callable[[Store, SourceDocument], Iterator[_OpenUnit]],
) -> Document:
    store = parse_catalog(source.data, format_name, source.encoding, source.name)
    open_units = list(iter_open_units(store, source))

    def render_document() -> bytes:
        language_tag = None
        for _, segments, write_target in open_units:
            if outputs := [run.output for run in chain(*segments) if run.output is not None]:
                script = source.target_script or detect_writing_script("".join(outputs))
                write_target(language_tag := LANGUAGE_TAGS.get(script or "", "und"))
        if language_tag is None:
            logger.warning(
                "%s: no unit has an empty target and a source in %s, so nothing was filled",
                *(source.name, source.languages[0]),
            )
            return source.data
        if format_name in ("po", "ts") and not store.gettargetlanguage():
            store.settargetlanguage(language_tag.replace("-", "_"))
        return _serialize_store(store)

    return Document(
        [segment for unit in open_units for segment in unit.segments],
        render_document,
        [get_line_number(unit) for unit, segments, _ in open_units for _ in segments],
    )


read_po = partial(_read_catalog, format_name="po", iter_open_units=_iter_messages)
read_ts = partial(_read_catalog, format_name="ts", iter_open_units=_iter_messages)
read_xliff = partial(_read_catalog, format_name="xliff", iter_open_units=_iter_xliff_units)
read_tmx = partial(_read_catalog, format_name="tmx", iter_open_units=_iter_tmx_units)

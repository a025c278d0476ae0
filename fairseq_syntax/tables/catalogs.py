"""Translators' files: PO, XLIFF 1.2, Qt .ts and TMX, which translate-toolkit parses."""

import codecs
import re
from collections.abc import Iterator
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from lxml import etree

from fairseq_syntax.errors import InputError
from fairseq_syntax.io.archives import Element, get_local_name, parse_xml, reject_entities
from fairseq_syntax.io.file_types import CATALOG_FORMAT_BY_SUFFIX
from fairseq_syntax.io.reading import (
    MAX_DOCUMENT_BYTES,
    UTF_8,
    decode_bytes,
    get_file_suffix,
    read_bytes,
)
from fairseq_syntax.mongolian.menksoft import detect_language_script, menksoft_to_unicode
from fairseq_syntax.text.placeholders import format_placeholder
from fairseq_syntax.text.scripts import CHINESE, OTHER_SCRIPT

type Store = Any  # a translate.storage.base.TranslationStore
type Unit = Any

XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
MACHINE_TRANSLATION_ID = "MT!"
"""The `creationid` by which translation tools recognize machine translation in TMX."""

CONTAINER_TAGS, OBJECT_TAGS = {"g", "mrk", "hi"}, {"x", "ph"}
"""The inline elements that enclose text, and those that represent content such as a variable."""

_LANGUAGE_PREFIXES = "mn", "mo", "mvf", "khk", "zh", "chi", "cmn", "und"
_STORE_CLASSES = {
    "po": ("pypo:pofile", "PO"),
    "xliff": ("xliff:Xliff1File", "XLIFF 1.2"),
    "ts": ("ts2:tsfile", "Qt .ts"),
    "tmx": ("tmx:tmxfile", "TMX"),
}
_DECLARED_ENCODING_PATTERN = re.compile(
    r"""(?:\A\s*<\?xml[^>]*?encoding\s*=\s*["']|^"Content-Type:[^"\n]*?charset=)([\w-]+)""",
    re.MULTILINE,
)
_ACCELERATOR_PATTERN = re.compile(r"&(?=[\u0400-\u04ff\u1820-\u18aa])")


def _transcode_to_utf8(data: bytes, encoding: str | None, input_name: str) -> bytes:
    """Apply `--encoding`, which overrides the encoding that the file declares."""
    if codecs.lookup(encoding or UTF_8).name != "utf-8":
        text = decode_bytes(data, str(encoding), input_name).removeprefix("\ufeff")
        data = _DECLARED_ENCODING_PATTERN.sub(
            lambda match: match[0].removesuffix(match[1]) + UTF_8, text, count=1
        ).encode()
    return data


def parse_catalog(data: bytes, format_name: str, encoding: str | None, input_name: str) -> Store:
    data = _transcode_to_utf8(data, encoding, input_name)
    class_name, title = _STORE_CLASSES[format_name]
    if format_name == "po":  # The library splits at one kind of line ending, and drops the rest.
        data = re.sub(rb"\r\n?", b"\n", data).replace(b"\n", b"\r\n") if b"\r" in data else data
    try:
        store = resolve_name(f"translate.storage.{class_name}").parsestring(data)
    except etree.XMLSyntaxError:
        parse_xml(data, input_name)  # reports the line
        raise
    except UnicodeError as error:
        decode_bytes(data, UTF_8, input_name)  # reports the line
        raise InputError(f"{input_name}:1: not in its declared encoding: {error}") from None
    except Exception as error:  # The library also rejects a file by assertions and StopIteration.
        line_number = getattr(getattr(error, "parse_state", None), "lineno", 1)
        reason = f": {str(error).partition('. ')[0][:120]}" if isinstance(error, ValueError) else ""
        raise InputError(f"{input_name}:{line_number}: not a valid {title} file{reason}") from None
    if format_name != "po":
        reject_entities(store.document.getroot(), input_name)
    return store


def get_line_number(unit: Unit) -> int:
    return unit.xmlelement.sourceline if hasattr(unit, "xmlelement") else unit.line_number or 1


def get_strings(text: Any) -> list[str]:
    """Return the plural forms of a unit's source or target, or else the text alone."""
    return [str(form) for form in getattr(text, "strings", [text or ""])] or [""]


def remove_accelerators(text: str) -> str:
    """Remove the & that marks a Mongolian letter of a menu item as its keyboard shortcut."""
    return _ACCELERATOR_PATTERN.sub("", text) if "&" in text else text


def get_placeholder(element: Element) -> str:
    return format_placeholder(f"x{element.get('id') or element.get('x') or ''}")


def get_language_script(element: Element, text: str) -> str | None:
    """Return the script of `text`, unless `element` declares a language such as Russian."""
    language = (element.get(XML_LANG) or element.get("lang") or "").lower()
    if language and not language.startswith(_LANGUAGE_PREFIXES):
        return None
    return detect_language_script(text)


def get_inline_text(element: Element | None) -> str:
    """Return the text of an XLIFF or TMX segment without formatting, with objects as {x1}."""
    if element is None:
        return ""
    if not len(element):
        return element.text or ""
    parts = [element.text or ""]
    for child in element:
        if (tag := get_local_name(child)) in CONTAINER_TAGS:
            parts.append(get_inline_text(child))
        elif tag in OBJECT_TAGS:
            parts.append(get_placeholder(child))
        parts.append(child.tail or "")
    return "".join(parts)


def is_unfinished_xliff_target(target: Element) -> bool:
    return target.get("state", "").startswith(("new", "needs-"))


def _iter_tmx_texts(unit: Unit) -> Iterator[tuple[str | None, str]]:
    if unit.xmlelement.get("creationid") != MACHINE_TRANSLATION_ID:
        for segment in unit.xmlelement.iter("{*}seg"):
            if (variant := segment.getparent()).get("creationid") != MACHINE_TRANSLATION_ID:
                yield get_language_script(variant, text := get_inline_text(segment)), text


def _list_finished_texts(unit: Unit, format_name: str) -> list[str]:
    """Return the source and the target of `unit`, unless it is obsolete or needs review.

    The elements are read directly, because the library's properties take several times as long.
    """
    if format_name == "po":
        if unit.isobsolete() or (unit.typecomments and unit.isfuzzy()):
            return []
        return [remove_accelerators(str(unit.source)), remove_accelerators(str(unit.target))]
    sides = list(unit.xmlelement.iterchildren("{*}source", "{*}target", "{*}translation"))
    if len(sides) != 2 or sides[1].get("type") or is_unfinished_xliff_target(sides[1]):
        return []
    if format_name == "xliff":
        return list(map(get_inline_text, sides))
    # The children of a Qt translation are its plural forms or its length variants.
    return [
        remove_accelerators(next(filter(str.strip, s.itertext()), "") if len(s) else s.text or "")
        for s in sides
    ]


def read_catalog_pairs(path: Path, encoding: str | None) -> Iterator[tuple[int, str, str]]:
    """Yield (line number, Mongolian, Chinese) for each finished unit, and each of its scripts."""
    format_name = CATALOG_FORMAT_BY_SUFFIX[get_file_suffix(path)]
    data = read_bytes(path, MAX_DOCUMENT_BYTES)
    pair_count = 0
    for unit in parse_catalog(data, format_name, encoding, str(path)).units:
        texts = (
            list(_iter_tmx_texts(unit))
            if format_name == "tmx"
            else [(detect_language_script(t), t) for t in _list_finished_texts(unit, format_name)]
        )
        text_by_script = dict(reversed(texts))
        if chinese_text := text_by_script.get(CHINESE):
            for script in filter(text_by_script.get, OTHER_SCRIPT):
                pair_count += 1
                yield (
                    get_line_number(unit),
                    menksoft_to_unicode(text_by_script[script]),
                    chinese_text,
                )
    if not pair_count:
        raise InputError(f"{path} has no finished unit with a Mongolian and a Chinese text")

"""The fonts and language of a docx document whose script has changed."""

import re
from collections.abc import Iterable

from lxml import etree

from fairseq_syntax.documents.layout import ScriptChange
from fairseq_syntax.documents.word.direction import set_direction
from fairseq_syntax.documents.word.writing import split_run
from fairseq_syntax.io.archives import (
    COMPLEX_SCRIPT_PROPERTIES,
    ArchiveParts,
    Element,
    create_sibling,
    ensure_child,
    get_local_name,
    set_attribute,
)
from fairseq_syntax.text.fonts import FONTS, TRADITIONAL_FONT_PATTERN
from fairseq_syntax.text.scripts import CHINESE, CYRILLIC, LATIN, TRADITIONAL, find_scripts

# The attributes of <lang>. Word identifies a language by its Windows locale name.
_LANGUAGES = {
    TRADITIONAL: {"val": "mn-Mong-CN", "bidi": "mn-Mong-CN"},
    CHINESE: {"val": "zh-CN", "eastAsia": "zh-CN"},
    CYRILLIC: {"val": "mn-MN"},
    LATIN: {"val": "mn-Latn"},
}
_THEME_BY_FONT_ATTRIBUTE = {
    "ascii": "asciiTheme",
    "hAnsi": "hAnsiTheme",
    "eastAsia": "eastAsiaTheme",
    "cs": "cstheme",
}
# Word rejects a file in which these children are not in the order of the schema.
_RUN_PROPERTY_ORDER = re.split(
    " ",
    "ins del moveFrom moveTo rStyle rFonts b bCs i iCs caps smallCaps strike dstrike outline "
    "shadow emboss imprint noProof snapToGrid vanish webHidden color spacing w kern position sz "
    "szCs highlight u effect bdr shd fitText vertAlign rtl cs em lang eastAsianLayout specVanish "
    "oMath glow reflection textOutline textFill scene3d props3d ligatures numForm numSpacing "
    "stylisticSets cntxtAlts rPrChange",
)
_FOREIGN_TEXT_PATTERN = re.compile(r"([!-~]+)")
_STYLE_PARTS = "word/styles.xml", "word/numbering.xml"


def _ensure_property(properties: Element, name: str) -> Element:
    following_names = _RUN_PROPERTY_ORDER[_RUN_PROPERTY_ORDER.index(name) + 1 :]
    return ensure_child(properties, name, following_names)


def _transfer_emphasis(properties: Element, change: ScriptChange) -> None:
    """Copy bold, italic and size to the properties that Word reads for the new script."""
    if (change.source == TRADITIONAL) == (change.target == TRADITIONAL):
        return
    children = {get_local_name(child): child for child in properties}
    for names in COMPLEX_SCRIPT_PROPERTIES.items():
        old_name, new_name = names if change.target == TRADITIONAL else names[::-1]
        if new_name in children and (old_name in children or change.target == TRADITIONAL):
            properties.remove(children[new_name])
        if old_name in children:
            _ensure_property(properties, new_name).attrib.update(children[old_name].attrib)


def _set_language(properties: Element, script: str) -> None:
    language = _ensure_property(properties, "lang")
    language.attrib.clear()
    for name, tag in _LANGUAGES[script].items():
        set_attribute(language, name, tag)


def _set_font(properties: Element, change: ScriptChange) -> None:
    """Set the font of the new script. Latin text in a Chinese run keeps an ordinary font."""
    keeps_latin_font = change.target == CHINESE and not change.leaves_traditional
    fonts = _ensure_property(properties, "rFonts")
    for name in ["eastAsia"] if keeps_latin_font else _THEME_BY_FONT_ATTRIBUTE:
        set_attribute(fonts, name, FONTS[change.target][0])
        set_attribute(fonts, _THEME_BY_FONT_ATTRIBUTE[name], None)
    # The hint selects the font of quotation marks and other characters of no script.
    set_attribute(fonts, "hint", {CHINESE: "eastAsia", TRADITIONAL: "cs"}.get(change.target))


def format_runs(runs: Iterable[Element], change: ScriptChange, keep_layout: bool) -> None:
    """Adapt the properties of the `<r>` elements of one segment to its new script."""
    for run in runs:
        if (properties := run.find("{*}rPr")) is None:
            if keep_layout:
                continue
            run.insert(0, properties := create_sibling(run, "rPr"))
        _transfer_emphasis(properties, change)
        if change.leaves_traditional:  # This flag would apply the complex-script font and size.
            for flag in properties.findall("{*}cs"):
                properties.remove(flag)
        if not keep_layout and change.source != change.target:
            _set_font(properties, change)
            _set_language(properties, change.target)
            if change.target == TRADITIONAL:
                # In vertical text, LibreOffice misplaces the glyphs that it takes from a second
                # font, such as digits, unless their run has other properties.
                for foreign_run in split_run(run, _FOREIGN_TEXT_PATTERN):
                    etree.strip_elements(foreign_run, "{*}lang")


def _remove_traditional_settings(properties: Element, script: str) -> None:
    for element in properties.iterchildren("{*}rFonts", "{*}lang"):
        for name, value in element.items():
            if get_local_name(element) == "lang":
                if value.startswith("mn-Mong"):
                    del element.attrib[name]
            elif TRADITIONAL_FONT_PATTERN.search(value):
                element.set(name, FONTS[script][0])


def set_document_layout(parts: ArchiveParts, text_parts: list[str], change: ScriptChange) -> None:
    """Apply the change of the document's main script to its sections, styles and defaults."""
    style_roots = [parts.edit(name) for name in _STYLE_PARTS if name in parts.names]
    for root in style_roots:
        for properties in root.iter("{*}rPr"):
            _transfer_emphasis(properties, change)
    if change.leaves_traditional:
        for root in [*style_roots, *map(parts.edit, text_parts)]:
            for properties in root.iter("{*}rPr"):
                if TRADITIONAL not in find_scripts("".join(properties.getparent().itertext())):
                    _remove_traditional_settings(properties, change.target)
    for root in style_roots:
        for properties in root.iterfind("{*}docDefaults/{*}rPrDefault/{*}rPr"):
            _set_language(properties, change.target)
    if change.target == TRADITIONAL or change.leaves_traditional:
        set_direction(parts.edit(text_parts[0]), change.target == TRADITIONAL)

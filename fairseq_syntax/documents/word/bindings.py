"""Bound content controls. On opening a file, Word replaces their text with a stored value."""

import re
from collections.abc import Container
from contextlib import suppress

from lxml import etree

from fairseq_syntax.io.archives import (
    CORE_PROPERTIES_PART,
    ArchiveParts,
    Element,
    get_attribute,
)

_PART_BY_STORE_ID = {
    "{6C3C8BC8-F283-45AE-878A-BAB7291924A1}": CORE_PROPERTIES_PART,
    "{6668398D-A668-4E3E-A5EB-62B293D839F1}": "docProps/app.xml",
}
_STORE_PROPERTIES_PATTERN = re.compile(r"customXml/itemProps\d+\.xml")
_PREFIX_MAPPING_PATTERN = re.compile(r"""xmlns:([\w.-]+)=['"]([^'"]+)['"]""")
# Word writes only such paths. Others are not evaluated, because their cost has no bound.
_CHILD_PATH_PATTERN = re.compile(r"(?:/[\w.:-]+(?:\[\d+\])?)+")


def _find_bound_element(
    parts: ArchiveParts, binding: Element, part_by_store_id: dict[str, str]
) -> Element | None:
    part_name = part_by_store_id.get(get_attribute(binding, "storeItemID").upper(), "")
    path = get_attribute(binding, "xpath")
    if part_name in parts.names and _CHILD_PATH_PATTERN.fullmatch(path):
        namespaces = dict(_PREFIX_MAPPING_PATTERN.findall(get_attribute(binding, "prefixMappings")))
        with suppress(etree.XPathError):
            return next(iter(parts.edit(part_name).xpath(path, namespaces=namespaces)), None)
    return None


def update_bound_values(
    parts: ArchiveParts, root: Element, changed_runs: Container[Element]
) -> None:
    """Store the text of each bound control with `changed_runs`, or else remove its binding."""
    if not (bindings := root.findall(".//{*}sdtPr/{*}dataBinding")):
        return
    part_by_store_id = _PART_BY_STORE_ID | {
        get_attribute(parts.parse(name), "itemID").upper(): name.replace("itemProps", "item")
        for name in filter(_STORE_PROPERTIES_PATTERN.fullmatch, parts.names)
    }
    for binding in bindings:
        properties = binding.getparent()
        control = properties.getparent()
        is_changed = any(run in changed_runs for run in control.iter("{*}r"))
        if not is_changed or properties.find("{*}showingPlcHdr") is not None:
            continue
        # The stored value of a list or a date is not its text, and a value has no markup.
        is_plain = properties.find("{*}text") is not None and not any(
            True for _ in control.iter("{*}br", "{*}tab", "{*}noBreakHyphen")
        )
        element = _find_bound_element(parts, binding, part_by_store_id) if is_plain else None
        if element is None:
            properties.remove(binding)
        else:
            element.text = "".join(control.itertext("{*}t", with_tail=False))

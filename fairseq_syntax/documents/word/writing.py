"""Write the outputs of a segment into its WordprocessingML runs."""

import re
from copy import deepcopy
from functools import partial
from itertools import takewhile
from operator import is_not

from fairseq_syntax.documents.segments import Segment, split_protected_outputs
from fairseq_syntax.documents.word.extraction import NON_BREAKING_HYPHEN, Field
from fairseq_syntax.io.archives import Element, create_sibling, get_local_name, set_element_text


def _create_text_elements(template: Element, text: str) -> list[Element]:
    """Return `text` as run content. Word would show a literal U+2011 in a different font."""
    elements = []
    for part in filter(None, re.split(f"({NON_BREAKING_HYPHEN})", text)):
        is_hyphen = part == NON_BREAKING_HYPHEN
        elements.append(create_sibling(template, "noBreakHyphen" if is_hyphen else "t"))
        if not is_hyphen:
            set_element_text(elements[-1], part)
    return elements


def _replace_text(element: Element, text: str) -> None:
    if get_local_name(element) == "t" and NON_BREAKING_HYPHEN not in text:
        set_element_text(element, text)
        return
    for new_element in _create_text_elements(element, text):
        element.addprevious(new_element)
    element.getparent().remove(element)


def _create_run(template_run: Element, content: list[Element]) -> Element:
    run = create_sibling(template_run, "r")
    run.extend([*map(deepcopy, template_run.iterchildren("{*}rPr")), *content])
    return run


def split_run(run: Element, pattern: re.Pattern[str]) -> list[Element]:
    """Move each match of `pattern`, a single group, into a new run, and return those runs."""
    contents, matching_runs = [e for e in run if get_local_name(e) != "rPr"], []
    if not any(get_local_name(e) == "t" and pattern.search(e.text or "") for e in contents):
        return []
    last_run = run
    for element in contents:
        run.remove(element)
    for element in contents:
        is_text = get_local_name(element) == "t"
        for text in filter(None, pattern.split(element.text or "")) if is_text else [""]:
            content = _create_text_elements(run, text) if is_text else [element]
            if last_run is run and len(run) == 1 and not pattern.fullmatch(text):
                run.extend(content)
                continue
            new_run = _create_run(run, content)
            last_run.addnext(new_run)
            last_run = new_run
            if pattern.fullmatch(text):
                matching_runs.append(last_run)
    return matching_runs


def _isolate_field(field: Field) -> tuple[Element, Element]:
    """Return the first and last run of `field`, after moving other content out of them."""
    first, last = field.first, field.last
    if last is None or first is last:
        return first, first
    leading = [e for e in first.itersiblings(preceding=True) if get_local_name(e) != "rPr"]
    if leading:
        first.getparent().addprevious(_create_run(first.getparent(), leading[::-1]))
    if trailing := list(last.itersiblings()):
        last.getparent().addnext(_create_run(last.getparent(), trailing))
    return first.getparent(), last.getparent()


def _write_fields(segment: Segment, template_run: Element) -> list[Element]:
    """Put the fields in the order of the output, and return the new runs of the text next to them.

    A field whose ends have different parents, such as a tracked insertion, cannot be moved.
    """
    outputs = list(split_protected_outputs(segment))
    ends = {id(output.slot): _isolate_field(output.slot.location) for output in outputs}
    new_runs, markers = [], []
    for slot, prefix, _, suffix in outputs:
        first, last = ends[id(slot)]
        for text, add_run in (prefix, first.addprevious), (suffix, last.addnext):
            if text:
                new_runs.append(_create_run(template_run, _create_text_elements(first, text)))
                add_run(new_runs[-1])
    can_move = all(first.getparent() is last.getparent() for first, last in ends.values())
    if can_move and any(output.slot is not output.content for output in outputs):
        elements_by_id = {}
        for slot_id, (first, last) in ends.items():
            markers.append(create_sibling(first, "r"))
            first.addprevious(markers[-1])
            elements = takewhile(partial(is_not, last), markers[-1].itersiblings())
            elements_by_id[slot_id] = [*elements, last]
        for marker, output in zip(markers, outputs, strict=True):
            for element in elements_by_id[id(output.content)]:
                marker.addprevious(element)
            marker.getparent().remove(marker)
    return new_runs


def write_segment(segment: Segment) -> list[Element]:
    """Write the outputs of `segment`, and return the `<r>` elements that have its text."""
    text_runs = [run for run in segment if not run.is_protected]
    new_runs = []
    if len(text_runs) < len(segment):
        longest_run = max(text_runs, key=lambda run: len(run.text))
        new_runs = _write_fields(segment, longest_run.location.getparent())
    run_elements = [run.location.getparent() for run in text_runs]
    for run in text_runs:
        _replace_text(run.location, run.final_text)
    return [*dict.fromkeys(run_elements), *new_runs]

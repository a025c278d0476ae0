"""The inline elements of an XLIFF or TMX segment, which its translation must also have."""

from copy import deepcopy

from fairseq_syntax.documents.segments import (
    Segment,
    SegmentCollector,
    split_protected_outputs,
)
from fairseq_syntax.io.archives import Element, get_local_name
from fairseq_syntax.tables.catalogs import CONTAINER_TAGS, OBJECT_TAGS, get_placeholder


def _collect_runs(parent: Element, collector: SegmentCollector, style: tuple[Element, ...]) -> None:
    if parent.text:
        collector.add_text(parent.text, (parent, "text"), style)
    for child in parent:
        tag, marker_type = get_local_name(child), child.get("mtype")
        if child.get("ctype") == "lb" or child.get("type") == "lb":
            collector.add_line_break()
        elif tag in OBJECT_TAGS or marker_type == "protected" or child.get("translate") == "no":
            collector.add_protected(get_placeholder(child), child)
        elif tag in CONTAINER_TAGS:
            add_boundary = collector.end_segment if marker_type == "seg" else collector.add_anchor
            add_boundary()
            _collect_runs(child, collector, (*style, child))
            add_boundary()
        else:  # A start or end tag of the original file, or a comment.
            collector.add_anchor()
            if tag in ("bpt", "bx"):
                style = (*style[-20:], child)
            elif tag in ("ept", "ex"):
                style = style[:-1]
        if child.tail:
            collector.add_text(child.tail, (child, "tail"), style)


def collect_inline_runs(element: Element) -> list[Segment]:
    _collect_runs(element, collector := SegmentCollector(), ())
    return collector.segments


def write_inline_runs(segments: list[Segment]) -> None:
    """Write the outputs into the element that `collect_inline_runs` read."""
    for segment in segments:
        for run in segment:
            if run.output is not None and not run.is_protected:
                element, attribute_name = run.location
                setattr(element, attribute_name, run.output)
        outputs = [(o, deepcopy(o.content.location)) for o in split_protected_outputs(segment)]
        for (slot, prefix, _, suffix), content in outputs:
            element = slot.location
            parent, previous = element.getparent(), element.getprevious()
            holder, name = (parent, "text") if previous is None else (previous, "tail")
            setattr(holder, name, (getattr(holder, name) or "") + prefix)
            content.tail = suffix + (element.tail or "")
            parent.replace(element, content)

"""The change of script in a document, from which its new direction, fonts and language follow."""

from collections.abc import Iterable
from typing import NamedTuple

from fairseq_syntax.documents.segments import TextRun
from fairseq_syntax.mongolian.menksoft import menksoft_to_unicode
from fairseq_syntax.text.scripts import LATIN, TRADITIONAL, detect_writing_script


class ScriptChange(NamedTuple):
    source: str | None
    target: str

    @property
    def leaves_traditional(self) -> bool:
        return self.source == TRADITIONAL != self.target


def detect_script_change(runs: Iterable[TextRun]) -> ScriptChange | None:
    """Return the main script of `runs` before and after, or None if their layout needs no change.

    A document keeps its layout if only a quotation in another script has changed.
    """
    text_runs = [run for run in runs if not run.is_protected]
    changed_outputs = [run.output for run in text_runs if run.output is not None]
    if not changed_outputs:
        return None
    source = detect_writing_script(menksoft_to_unicode(" ".join(run.text for run in text_runs)))
    target = detect_writing_script(" ".join(run.final_text for run in text_runs))
    if target is None or source == target == LATIN:
        return None
    if source == target != detect_writing_script(" ".join(changed_outputs)):
        return None
    return ScriptChange(source, target)

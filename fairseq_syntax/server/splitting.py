"""The division of a text that exceeds a batch, so that one long paragraph delays no one."""

from collections.abc import Iterator

import regex

from fairseq_syntax.mongolian.menksoft import detect_language_script
from fairseq_syntax.mongolian.words import DETACHED_SUFFIX_PATTERN
from fairseq_syntax.text.scripts import CHINESE, CYRILLIC
from fairseq_syntax.text.sentences import find_sentence_ends
from fairseq_syntax.translation.direction import Direction
from fairseq_syntax.translation.joining import CLAUSE_MARKS
from fairseq_syntax.translation.spans.detection import find_spans, hide_ranges

_LOOKAHEAD_LENGTH = 200
_BOUNDARY_PATTERNS = [
    regex.compile(rf"(?r)[{CLAUSE_MARKS}] ?(?=\w)"),
    regex.compile(rf"(?r)(?<=\w)(?!{DETACHED_SUFFIX_PATTERN}) (?=\w)"),
    regex.compile(r"(?r)\w(?=\w)"),
]


def _find_boundary(window: str, max_length: int) -> int:
    """Return the last end of a sentence, or else of a clause or word outside a protected span."""
    if ends := [end for end in find_sentence_ends(window) if end <= max_length]:
        return ends[-1] + window.startswith(" ", ends[-1])
    script = detect_language_script(window) or CYRILLIC
    spans = find_spans(window, Direction(frozenset([script]), CHINESE))
    visible_text = hide_ranges(window, [(span.start, span.end) for span in spans])
    matches = (p.search(visible_text, max_length // 4, max_length) for p in _BOUNDARY_PATTERNS)
    return next((match.end() for match in matches if match), 0)


def split_text(text: str, max_length: int) -> Iterator[str]:
    """Yield pieces whose concatenation is `text`. Only one without a boundary exceeds the limit."""
    start, length = 0, max_length
    while len(text) - start > length:
        if offset := _find_boundary(text[start : start + length + _LOOKAHEAD_LENGTH], length):
            yield text[start : start + offset]
            start, length = start + offset, max_length
        else:
            length *= 2
    yield text[start:]

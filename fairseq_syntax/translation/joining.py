"""Join pieces of target text, and find where a piece can be inserted."""

from collections.abc import Iterable, Sequence

import regex

from fairseq_syntax.text.scripts import CHINESE, CYRILLIC, TRADITIONAL
from fairseq_syntax.text.sentences import (
    CLOSING_MARKS,
    EXCLAMATION_MARKS,
    OPENING_MARKS,
    QUESTION_MARKS,
    TERMINATORS,
    find_final_terminator,
)

COMMAS, SEMICOLONS, COLONS = "᠂᠈,，︐、︑", ";；︔", "᠄:：︓"
CLAUSE_MARKS = COMMAS + SEMICOLONS + COLONS

# A comma, a semicolon, a colon, a question mark, an exclamation mark and a full stop.
_MARKS_BY_SCRIPT = {CHINESE: "，；：？！。", TRADITIONAL: "᠂︔᠄︖︕᠃", CYRILLIC: ",;:?!."}
_MARK_CLASSES = (COMMAS, SEMICOLONS, COLONS, QUESTION_MARKS, EXCLAMATION_MARKS, TERMINATORS)

# Chinese needs a space only where two numbers or two alphabetic words would become one.
_CHINESE_SPACE_PATTERN = regex.compile(r"(?V1)[[\p{L}\d./]--\p{Han}][[\p{L}\d]--\p{Han}]")
_MONGOLIAN_SPACE_PATTERN = regex.compile(
    rf"""[^\s{OPENING_MARKS}"'/-][^\s{regex.escape(CLOSING_MARKS)}{TERMINATORS}{CLAUSE_MARKS}"'/…᠁-]"""
)
_CHINESE_BOUNDARY_PATTERN = regex.compile(r"(?<=[，；：。！？]|[,;:](?!\d))")
_MONGOLIAN_BOUNDARY_PATTERN = regex.compile("(?<= )")
_FINAL_PUNCTUATION_PATTERN = regex.compile(rf"(?r)[{TERMINATORS}{CLAUSE_MARKS}…᠁ ]*")


def join_texts(texts: Iterable[str], script: str) -> str:
    """Concatenate `texts`, with a space wherever `script` needs one."""
    space_pattern = _CHINESE_SPACE_PATTERN if script == CHINESE else _MONGOLIAN_SPACE_PATTERN
    parts: list[str] = []
    for text in filter(None, texts):
        if parts and space_pattern.match(parts[-1][-1] + text[0]):
            parts.append(" ")
        parts.append(text)
    return "".join(parts)


def find_insertion_offset(
    output: str, position: float, script: str, blocked_ranges: Sequence[tuple[int, int]]
) -> int:
    """Return the boundary nearest to the relative `position`, and inside no blocked range.

    A boundary is that of a clause in Chinese, and that of a word in Mongolian.
    """
    end = _FINAL_PUNCTUATION_PATTERN.match(output).start()
    pattern = _CHINESE_BOUNDARY_PATTERN if script == CHINESE else _MONGOLIAN_BOUNDARY_PATTERN
    boundaries = [0, *(match.start() for match in pattern.finditer(output, endpos=end)), end]
    return min(
        (
            offset
            for offset in boundaries
            if not any(start < offset < stop for start, stop in blocked_ranges)
        ),
        key=lambda offset: abs(offset - position * end),
    )


def restore_final_punctuation(source: str, output: str, script: str, is_last: bool) -> str:
    """End `output` like `source`, which is one of several segments of a line.

    A model may end a clause with a full stop, or run one sentence into the next.
    """
    source_mark = find_final_terminator(source, CLAUSE_MARKS)
    if not output or (is_last and not source_mark):
        return output
    if source_mark and source_mark in TERMINATORS and find_final_terminator(output):
        return output
    output = output[: _FINAL_PUNCTUATION_PATTERN.match(output).start()]
    if not source_mark:
        return output
    index = next(i for i, marks in enumerate(_MARK_CLASSES) if source_mark in marks)
    return output + _MARKS_BY_SCRIPT.get(script, _MARKS_BY_SCRIPT[CYRILLIC])[index]

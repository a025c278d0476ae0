"""Conversion of the gaps between Mongolian words: spaces, punctuation, numbers and foreign text."""

from functools import lru_cache

import regex

from fairseq_syntax.mongolian.joiners import JOINERS
from fairseq_syntax.text.placeholders import PLACEHOLDER_PATTERN
from fairseq_syntax.text.scripts import CYRILLIC, TRADITIONAL
from fairseq_syntax.text.sentences import detect_sentence_start

_MONGOLIAN_PUNCTUATION_TABLE = str.maketrans("᠁᠂᠃᠄᠅᠈᠉", "…,.:.,.")
_PUNCTUATION_TABLES = {
    CYRILLIC: str.maketrans(
        "，。：；？！（）《》〈〉「」『』〔〕【】、…—｛｝［］"
        "︐︒︓︔︖︕︵︶︽︾︿﹀﹁﹂﹃﹄︹︺︻︼︑︙︱︷︸﹇﹈",
        ",.:;?!()«»‹›“”“”[][],…—{}[]" * 2,
    ),
    TRADITIONAL: str.maketrans("…,.:«»", "᠁᠂᠃᠄《》"),
}
# Punctuation within %.2f, 3.5, example.com, U.S. or a foreign phrase is matched outside the group
# `marks`, and is not converted.
_FOREIGN_TEXT_OR_PUNCTUATION_PATTERN = regex.compile(
    rf"(?=[%{{<]){PLACEHOLDER_PATTERN}|"
    r"\b(?:\p{L}\.){2,}|\p{L}[^\p{L}\p{N}]*+(?=\p{L})|[\p{L}\p{N}][^\s\p{L}\p{N}]*+(?=[\p{L}\p{N}])"
    r"|(?<=\s)\.\d|(?P<marks>\.\.\.|\p{P})"
)
_EDGE_JOINERS_PATTERN = regex.compile(rf"^[{JOINERS}]+|(?<![{JOINERS}])[{JOINERS}]++$")
# Traditional text usually has a space on both sides of a punctuation mark. Cyrillic has none before
# a closing mark or after an opening one.
_PUNCTUATION_PADDING_PATTERN = regex.compile(
    r"(?<![ \u00a0])[ \u00a0]++(?=[᠁-᠅᠈᠉，。：；？！）》〉」』〕】、︐-︖︙︶︸︺︼︾﹀﹂﹄﹈]"
    r"|[,.:;?!)»](?!\w))|(?<=[（《〈「『〔【︵︷︹︻︽︿﹁﹃﹇(«])[ \u00a0]++"
)


def convert_mongolian_punctuation(text: str, script: str) -> str:
    """Convert only the Traditional punctuation of `text`, if the target `script` is Cyrillic.

    In a line without Mongolian words, any other punctuation may belong to foreign text.
    """
    return text.translate(_MONGOLIAN_PUNCTUATION_TABLE) if script == CYRILLIC else text


@lru_cache(4096)
def convert_gap(gap: str, script: str, is_line_start: bool) -> tuple[str, bool | None]:
    """Convert `gap` to the target `script`.

    Return the text, and whether a sentence starts after it, or None if `gap` does not decide that.
    """

    def convert_punctuation(match: regex.Match[str]) -> str:
        if not match["marks"]:
            return match[0]
        punctuation_mark = "…" if script == TRADITIONAL and match[0] == "..." else match[0]
        return punctuation_mark.translate(_PUNCTUATION_TABLES[script])

    def replace_joiners(match: regex.Match[str]) -> str:
        adjacent_character = gap[match.end() : match.end() + 1] or gap[: match.start()][-1:]
        return "" if adjacent_character and not adjacent_character.isalnum() else " "

    text = gap
    if script == CYRILLIC:
        text = _EDGE_JOINERS_PATTERN.sub(replace_joiners, gap)
        indent_length = len(text) - len(text.lstrip()) if is_line_start else 0
        text = text[:indent_length] + _PUNCTUATION_PADDING_PATTERN.sub("", text[indent_length:])
    text = _FOREIGN_TEXT_OR_PUNCTUATION_PATTERN.sub(convert_punctuation, text)
    return convert_mongolian_punctuation(text, script), detect_sentence_start(gap)

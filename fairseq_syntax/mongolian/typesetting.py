"""Typesetting: turn normalized Mongolian, as a model writes it, into text as people set it."""

from functools import lru_cache

import regex

from fairseq_syntax.mongolian.joiners import MVS, NNBSP, WORD_CHARACTERS
from fairseq_syntax.mongolian.morphology.inflection import select_allomorph
from fairseq_syntax.mongolian.morphology.suffixes import get_canonical_form, get_suffix_names
from fairseq_syntax.mongolian.romanization import from_latin
from fairseq_syntax.text.scripts import CHINESE, TRADITIONAL_LETTERS
from fairseq_syntax.text.sentences import CLOSING_MARKS, OPENING_MARKS, TERMINATORS

_CLOSING_CLASS, _OPENING_CLASS = (f"[{regex.escape(m)}]" for m in (CLOSING_MARKS, OPENING_MARKS))
_REDUNDANT_SPACE_PATTERN = regex.compile(
    rf"""(?<=\d) [ ] (?: (?P<inner>[.᠃:/~–—-]) [ ] | (?P<inner>,) [ ] (?=\d{{3}}(?!\d)) ) (?=\d)
    | (?<=[\p{{L}}\d%]) [ ] (?P<inner>[-/'’_]) [ ] (?=[\p{{L}}\d])
    | (?<=\p{{Latin}}) [ ] (?P<inner>[.&@]) [ ] (?=[\p{{Latin}}\d])
    | (?P<inner>") [ ] (?P<inner>[^"]+?) [ ] (?P<inner>")
    | [ ] (?= [{TERMINATORS}᠁᠂᠄᠈,:;…，：；、︐︓︔] | {_CLOSING_CLASS} ) | (?<=\d) [ ] (?=[%％‰℃°])
    | (?<={_OPENING_CLASS}) [ ] | (?<=(?<!\d[ ])[$¥€£≥≤±№-]) [ ] (?=\d)
    """,
    regex.VERBOSE,
)
_WORD = f"[{TRADITIONAL_LETTERS}][{WORD_CHARACTERS}{MVS}]*+"
_SPACED_WORD_PATTERN = regex.compile(rf"(?<=[\w%％‰℃{WORD_CHARACTERS}]|{_CLOSING_CLASS}) ({_WORD})")
_HOST_PATTERN = regex.compile(rf"(?r)(?:({_WORD[:-1]}){_CLOSING_CLASS}*)?")
_JOINED_SUFFIX_PATTERN = regex.compile(f"{NNBSP}({_WORD})")
_SENTENCE_START_PATTERN = regex.compile(
    r"(?:^[^\p{L}\d]*(?:\d{1,3}[.)] )?|(?<!\b\p{L})[.?!][^\p{L}\d]+)\K\p{Cyrillic}"
)
_MAX_WORD_LENGTH = 60

# These are more often words than suffixes: "without", "following", "state", "air", "having said".
_WORD_NAMES = {("ugei",), ("hi",), ("hin",), ("gad",)}
_YEAR, *_GENITIVES = from_latin("qn vn un").split()


@lru_cache(2**14)
def _join_word(host_word: str, word: str, follows_year: bool) -> str:
    """Return `word` after NNBSP if it is a suffix of `host_word`, and otherwise after a space.

    `host_word` is "" after a number or a foreign word, whose pronunciation is unknown.
    """
    names = get_suffix_names(word)
    if not names or names in _WORD_NAMES:
        return f" {word}"
    suffix = get_canonical_form(word)
    allomorph = select_allomorph(host_word, suffix) if host_word else suffix
    # "Year" looks like the genitive vn, which follows neither a year nor a vowel nor n.
    if suffix in _GENITIVES and (follows_year or allomorph not in _GENITIVES):
        return f" {_YEAR}"
    return NNBSP + allomorph


def _join_suffixes(text: str) -> str:
    parts, offset, host_word = list[str](), 0, ""
    for match in _SPACED_WORD_PATTERN.finditer(text):
        if not get_suffix_names(match[1]):
            continue
        start = match.start()
        if start > offset:  # Otherwise `host_word` ends with the previous match.
            host_word = _HOST_PATTERN.match(text, max(0, start - _MAX_WORD_LENGTH), start)[1] or ""
        follows_year = start >= 4 and text[start - 4 : start].isdigit()
        joined_word = _join_word(host_word, match[1], follows_year)
        parts += [text[offset:start], joined_word]
        offset, host_word = match.end(), (host_word + joined_word).rpartition(" ")[2]
    return "".join([*parts, text[offset:]])


def typeset_text(text: str, script: str) -> str:
    """Remove the spaces around punctuation in normalized `text`, and join its suffixes by NNBSP.

    A suffix gets the standard spelling for its word. Chinese `text` is returned unchanged.
    """
    if script == CHINESE:
        return text
    text = _REDUNDANT_SPACE_PATTERN.sub(lambda match: "".join(match.captures("inner")), text)
    return _join_suffixes(text)


def harmonize_suffixes(host_text: str, following_text: str) -> str:
    """Respell the suffixes that start `following_text` for the last word of `host_text`."""
    host_word, offset = _HOST_PATTERN.match(host_text)[1], 0
    suffixes = ""
    while host_word and (match := _JOINED_SUFFIX_PATTERN.match(following_text, offset)):
        suffixes += NNBSP + select_allomorph(host_word + suffixes, get_canonical_form(match[1]))
        offset = match.end()
    return suffixes + following_text[offset:]


def capitalize_sentences(text: str) -> str:
    """Capitalize each sentence of `text` that starts with a Cyrillic letter."""
    return _SENTENCE_START_PATTERN.sub(lambda match: match[0].upper(), text)

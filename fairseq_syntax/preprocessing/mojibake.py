"""Detect text that was decoded with the wrong encoding, or lost in a failed conversion.

Valid text also contains runs of symbols, such as ????, ×××× and ····, so a run alone is not enough.
"""

import re

import regex

from fairseq_syntax.text.scripts import detect_language

_CONTINUATION_BYTE = "[\x80-\xbf€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ]"
_UTF8_AS_LATIN1 = f"[Ð-Ó]{_CONTINUATION_BYTE}|[á-é]{_CONTINUATION_BYTE}{{2}}"
_MONGOLIAN_CYRILLIC = "абвгдеёжзийклмноөпрстуүфхцчшщъыьэюя"
_UTF8_AS_CP1251 = "|".join(
    regex.escape(letter.encode().decode("cp1251", "replace"))
    for letter in _MONGOLIAN_CYRILLIC + _MONGOLIAN_CYRILLIC.upper()
)
_ACCENTED_LETTER_PATTERN = regex.compile("[À-ÖØ-öø-ÿ]")

# Most lines do not match this, and skip the slower patterns.
_PREFILTER_PATTERN = re.compile("[\x80-\xff\ufffd锟]|[РСТУ][^а-я]")
_DEFINITE_MOJIBAKE_PATTERN = regex.compile(
    rf"(?:{_UTF8_AS_LATIN1}){{2}}|(?=[РСТУ][^а-я])(?:(?:{_UTF8_AS_CP1251}) ?){{2}}"
    r"|[áб]\xa0\S[áб]\xa0|\ufffd|锟斤拷"
)
# The second alternative matches GBK or cp1251 bytes that were decoded as Latin-1.
_LATIN1_RUN_PATTERN = regex.compile(f"{_UTF8_AS_LATIN1}|[¡-ÿ]{{4,}}")
_QUESTION_RUN = "????"
_FINAL_QUESTION_RUN_PATTERN = regex.compile(r"[^?]*+(?:\?{1,3}+[^?]++)*+\?{4}[^\p{L}\p{N}]*+")
_MIN_RARE_HAN_FRACTION = 0.3


def _is_misdecoded(text: str) -> bool:
    if not _PREFILTER_PATTERN.search(text):
        return False
    if _DEFINITE_MOJIBAKE_PATTERN.search(text):
        return True
    # Valid Mongolian or Chinese text can have one accented letter in a run, as in café……
    max_letter_count = max(
        (len(_ACCENTED_LETTER_PATTERN.findall(run)) for run in _LATIN1_RUN_PATTERN.findall(text)),
        default=0,
    )
    return max_letter_count > 1 or (max_letter_count == 1 and not detect_language(text))


def _has_lost_letters(text: str, translation: str) -> bool:
    """Return whether a run of ? in `text` replaces letters that an encoding could not represent.

    A run that follows some letters counts as punctuation if it ends `text`, or if `translation`
    also contains a question mark.
    """
    if _QUESTION_RUN not in text:
        return False
    if not any(map(str.isalpha, text.partition(_QUESTION_RUN)[0])):
        return True
    is_question = "?" in translation or "？" in translation
    return not (is_question or _FINAL_QUESTION_RUN_PATTERN.fullmatch(text))


def _is_decoded_as_gbk(text: str) -> bool:
    """Return whether `text` is UTF-8 Chinese that was decoded as GBK.

    Such text has many Han characters outside GB 2312, and its GBK bytes decode as UTF-8 Chinese.
    """
    han_characters = "".join(regex.findall(r"\p{Han}", text))
    rare_han_count = len(han_characters) - len(han_characters.encode("gb2312", "ignore")) // 2
    if len(han_characters) < 3 or rare_han_count < _MIN_RARE_HAN_FRACTION * len(han_characters):
        return False
    redecoded_text = text.encode("gb18030", "ignore").decode("utf-8", "ignore")
    return 3 * len(regex.findall(r"\p{Han}", redecoded_text)) > len(han_characters)


def has_mojibake(source: str, target: str) -> bool:
    return (
        _is_misdecoded(source)
        or _is_misdecoded(target)
        or _has_lost_letters(source, target)
        or _has_lost_letters(target, source)
        or _is_decoded_as_gbk(target)
    )

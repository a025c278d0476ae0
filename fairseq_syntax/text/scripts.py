"""Detect the script and the language of text, and report a mismatch with the expected one."""

from collections.abc import Container, Iterable

import regex

from fairseq_syntax.errors import InputError
from fairseq_syntax.text.grouping import sum_by_key

CHINESE, CYRILLIC, TRADITIONAL, LATIN = "chinese", "cyrillic", "traditional", "latin"
LANGUAGE_TAGS = {CHINESE: "zh-CN", CYRILLIC: "mn-Cyrl", TRADITIONAL: "mn-Mong", LATIN: "mn-Latn"}
"""The BCP 47 tag of an output in each script. Latin is romanized Mongolian."""
OTHER_SCRIPT = {CYRILLIC: TRADITIONAL, TRADITIONAL: CYRILLIC}

TRADITIONAL_LETTERS = r"\u1820-\u18aa"
HAN_RUN_PATTERN = regex.compile(r"\p{Han}+")

_SCRIPT_PATTERNS = {
    CYRILLIC: regex.compile(r"\p{Cyrillic}+"),
    TRADITIONAL: regex.compile(f"[{TRADITIONAL_LETTERS}]+"),
}
_ANY_SCRIPT_PATTERN = regex.compile(
    "|".join(f"(?P<{script}>{pattern.pattern})" for script, pattern in _SCRIPT_PATTERNS.items())
)
_WEIGHTED_SCRIPT_PATTERNS = {
    **{script: (pattern, 3) for script, pattern in _SCRIPT_PATTERNS.items()},
    CHINESE: (HAN_RUN_PATTERN, 9),
    LATIN: (regex.compile("[A-Za-z]+"), 1),
}
_MIN_SCRIPT_FRACTION = 0.02

_LANGUAGE_PATTERNS = {
    "Mongolian": regex.compile(rf"[{TRADITIONAL_LETTERS}\p{{Cyrillic}}]+"),
    "Chinese": HAN_RUN_PATTERN,
}
_WRONG_LANGUAGE_MESSAGES = {
    "Mongolian": "this is Mongolian, where Chinese is expected; are the two sides swapped?",
    "Chinese": "this is Chinese, where Mongolian is expected; are the two sides swapped?",
}
_MIN_SAMPLE_LETTERS = 20


def detect_first_script(text: str) -> str | None:
    """Return the script of the first Mongolian letter in `text`, or None if there is none."""
    match = _ANY_SCRIPT_PATTERN.search(text)
    return match.lastgroup if match else None


def find_scripts(text: str) -> set[str]:
    return {script for script, pattern in _SCRIPT_PATTERNS.items() if pattern.search(text)}


def _find_dominant_pattern(
    text: str, patterns: dict[str, regex.Pattern[str]], min_letter_count: int
) -> str | None:
    """Return the key in `patterns` that matches the most letters, if `min_letter_count` or more."""
    letter_counts = {key: sum(map(len, pattern.findall(text))) for key, pattern in patterns.items()}
    dominant_key = max(letter_counts, key=letter_counts.__getitem__)
    return dominant_key if letter_counts[dominant_key] >= min_letter_count else None


def detect_main_script(text: str) -> str | None:
    """Return the script of most Mongolian letters in `text`, or None if there are none."""
    return _find_dominant_pattern(text, _SCRIPT_PATTERNS, min_letter_count=1)


def detect_writing_script(text: str) -> str | None:
    """Return the script of most of `text`: a Mongolian one, Chinese or Latin.

    Latin letters have a low weight, because they occur in the codes and URLs of any text.
    """
    weights = {
        script: weight * sum(map(len, pattern.findall(text)))
        for script, (pattern, weight) in _WEIGHTED_SCRIPT_PATTERNS.items()
    }
    script = max(weights, key=weights.__getitem__)
    return script if weights[script] else None


def find_common_scripts(word_counts: Iterable[tuple[str, int]]) -> set[str]:
    """Return the scripts that exceed `_MIN_SCRIPT_FRACTION` of the Mongolian text.

    `word_counts` has (word, frequency) pairs. A word counts toward its first letter's script.
    """
    character_counts = sum_by_key(
        (script, frequency * len(word))
        for word, frequency in word_counts
        if (script := detect_first_script(word))
    )
    return {
        script
        for script, character_count in character_counts.items()
        if character_count > _MIN_SCRIPT_FRACTION * sum(character_counts.values())
    }


def format_script_mismatch(script: str) -> str:
    return (
        f"the text is in {script.title()} script, and the model is for "
        f"{OTHER_SCRIPT[script].title()}; `prepare` and `translate` convert it if you pass a "
        "conversion model as --converter"
    )


def detect_language(text: str, min_letter_count: int = 1) -> str | None:
    """Return "Mongolian" or "Chinese", whichever has more letters in `text`.

    Return None if both have fewer than `min_letter_count`.
    """
    return _find_dominant_pattern(text, _LANGUAGE_PATTERNS, min_letter_count)


def check_language(
    sample_lines: Iterable[tuple[int, str]], input_name: str, allowed_languages: Container[str]
) -> None:
    """Raise `InputError` if the language of `sample_lines` is not among the `allowed_languages`.

    `sample_lines` has (line number, line) pairs from the file `input_name`.
    """
    lines_by_number = dict(sample_lines)
    language = detect_language("".join(lines_by_number.values()), _MIN_SAMPLE_LETTERS)
    if language and language not in allowed_languages:
        first_line_number = next(
            line_number
            for line_number, line in lines_by_number.items()
            if _LANGUAGE_PATTERNS[language].search(line)
        )
        raise InputError(f"{input_name}:{first_line_number}: {_WRONG_LANGUAGE_MESSAGES[language]}")


def is_swapped_pair(source: str, target: str) -> bool:
    """Return whether `source` is Chinese and `target` is Mongolian."""
    return (
        detect_first_script(target) is not None  # a fast test that excludes most pairs
        and detect_language(source) == "Chinese"
        and detect_language(target) == "Mongolian"
    )

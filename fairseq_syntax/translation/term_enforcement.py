"""Make a translation use the terms of a glossary."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import regex
from rapidfuzz.distance import Indel

from fairseq_syntax.mongolian.numerals import WORD_PATTERN
from fairseq_syntax.mongolian.typesetting import harmonize_suffixes
from fairseq_syntax.text.scripts import CHINESE
from fairseq_syntax.translation.glossary import TermIndex, TermOccurrence, split_key_units
from fairseq_syntax.translation.joining import find_insertion_offset, join_texts
from fairseq_syntax.translation.spans.detection import hide_ranges
from fairseq_syntax.translation.spans.restoration import RestoredOutput

_MIN_SIMILARITY = 0.5
_MIN_MONGOLIAN_SIMILARITY = 0.7  # Unrelated words of an alphabet share more letters.
_CHINESE_UNIT_PATTERN = regex.compile(r"\p{Han}|[\p{Latin}\d]+")
_MONGOLIAN_UNIT_PATTERN = regex.compile(rf"{WORD_PATTERN}|[\p{{Latin}}\d]+")


def _has_term(output: str, target: str, script: str) -> bool:
    if script == CHINESE:
        return target in output
    index = TermIndex([split_key_units(target, is_chinese=False)], is_chinese=False)
    return any(index.iter_matches(output))


def find_missing_terms(
    output: str, terms: Iterable[TermOccurrence], script: str
) -> list[TermOccurrence]:
    return [term for term in terms if not _has_term(output, term.target, script)]


def _iter_windows(text: str, max_unit_count: int, script: str) -> Iterator[tuple[int, int]]:
    """Yield the (start, end) of each run of adjacent characters or words, up to a maximum count."""
    pattern = _CHINESE_UNIT_PATTERN if script == CHINESE else _MONGOLIAN_UNIT_PATTERN
    units = list(pattern.finditer(text))
    for index, first_unit in enumerate(units):
        end = first_unit.start()
        for unit in units[index : index + max_unit_count]:
            if text[end : unit.start()].strip():
                break
            end = unit.end()
            yield first_unit.start(), end


def _find_similar_window(
    text: str, forms: Sequence[str], position: float, script: str
) -> tuple[float, tuple[int, int]]:
    """Return the similarity and the (start, end) of the part of `text` closest to `forms`."""
    is_chinese = script == CHINESE
    ranked_windows = []
    for form_units in filter(None, (split_key_units(form, is_chinese) for form in forms)):
        form = ("" if is_chinese else " ").join(form_units)
        for start, end in _iter_windows(text, len(form_units) + 1, script):
            window = text[start:end]
            if not is_chinese:
                window = " ".join(split_key_units(window, is_chinese))
            similarity = Indel.normalized_similarity(form, window)
            distance = abs(start / len(text) - position)
            ranked_windows.append(
                (similarity, -abs(len(form) - len(window)), -distance, (start, end))
            )
    similarity, _, _, window_range = max(ranked_windows, default=(0.0, 0, 0.0, (0, 0)))
    return similarity, window_range


def _find_ranges(text: str, substrings: Iterable[str]) -> list[tuple[int, int]]:
    return [m.span() for part in substrings for m in regex.finditer(regex.escape(part), text)]


def enforce_terms(
    restored: RestoredOutput,
    terms: Sequence[TermOccurrence],
    term_translations: Mapping[str, str],
    script: str,
) -> str:
    """Write each missing term over the closest fuzzy match in the output, or insert it.

    A match resembles the term, or the model's output for the term alone in `term_translations`.
    """
    output = restored.text
    min_similarity = _MIN_SIMILARITY if script == CHINESE else _MIN_MONGOLIAN_SIMILARITY
    for term in terms:
        if _has_term(output, term.target, script):
            continue
        present_terms = [other for other in terms if _has_term(output, other.target, script)]
        protected_texts = [text for text in restored.span_texts if text not in term.target]
        blocked_ranges = _find_ranges(output, protected_texts + [t.target for t in present_terms])
        for _, target, position in present_terms:  # It may be inflected, or in another encoding.
            blocked_ranges.append(_find_similar_window(output, [target], position, script)[1])
        model_translation = regex.sub(r"[\p{P}\p{S}]", "", term_translations.get(term.source, ""))
        similarity, (start, end) = _find_similar_window(
            hide_ranges(output, blocked_ranges),
            [term.target, model_translation],
            term.position,
            script,
        )
        if similarity < min_similarity:
            start = end = find_insertion_offset(output, term.position, script, blocked_ranges)
        head = join_texts([output[:start], term.target], script)
        output = join_texts([head, harmonize_suffixes(term.target, output[end:])], script)
    return output

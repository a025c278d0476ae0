"""Assemble the translations of a text from its decoded segments, and flag them for a reviser."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from fairseq_syntax.mongolian.typesetting import capitalize_sentences
from fairseq_syntax.search.config import Hypothesis
from fairseq_syntax.text.scripts import CYRILLIC
from fairseq_syntax.translation.candidates import DecodedSegment
from fairseq_syntax.translation.direction import Direction
from fairseq_syntax.translation.joining import join_texts, restore_final_punctuation
from fairseq_syntax.translation.model import SearchResult
from fairseq_syntax.translation.report import Flag, FlaggedSegment, Suggestion
from fairseq_syntax.translation.spans.restoration import restore_spans
from fairseq_syntax.translation.term_enforcement import enforce_terms

# The mean log probability per token below which a translation is flagged. See docs/results.md.
_UNSURE_LOG_PROB_FOR_CHINESE, _UNSURE_LOG_PROB_FOR_MONGOLIAN = -1.0, -0.8


class ScoredTranslation(NamedTuple):
    """`score` is the length-normalized log probability, minus a penalty for each repair."""

    text: str
    score: float


@dataclass(frozen=True, slots=True)
class TextTranslation:
    """The translations of one plain text, best first. The other fields describe the best one."""

    nbest: Sequence[ScoredTranslation]
    flags: frozenset[Flag] = frozenset()
    repaired_spans: Sequence[str] = ()
    search_results: Sequence[SearchResult] = ()
    suggestion: Suggestion | None = None

    def create_report_row(self, line_number: int, source: str) -> FlaggedSegment:
        flags = [flag.value for flag in Flag if flag in self.flags]
        output, spans = self.nbest[0].text, list(self.repaired_spans)
        return FlaggedSegment(line_number, source, output, flags, spans, self.suggestion)


def merge_nbest(
    nbest_lists: Sequence[Sequence[ScoredTranslation]], join_parts: Callable[[list[str]], str]
) -> list[ScoredTranslation]:
    """Join the first translation of each part, then the second, and so on, without duplicates.

    A score is the mean of the parts' scores, or 0 if there are no parts.
    """
    score_by_text: dict[str, float] = {}
    for rank in range(max(map(len, nbest_lists), default=1)):
        parts = [nbest[min(rank, len(nbest) - 1)] for nbest in nbest_lists]
        score = sum(part.score for part in parts) / max(1, len(parts))
        score_by_text.setdefault(join_parts([part.text for part in parts]), score)
    return [ScoredTranslation(*item) for item in score_by_text.items()]


def _restore_segment(
    decoded: DecodedSegment, term_translations: Mapping[str, str], script: str
) -> tuple[list[ScoredTranslation], set[Flag]]:
    """Return the repaired text of each candidate, and the flags of the best one."""
    nbest, flags = list[ScoredTranslation](), set[Flag]()
    for candidate in decoded.candidates:
        alignment = candidate.alignment
        restored = restore_spans(alignment, script)
        text = enforce_terms(restored, decoded.terms, term_translations, script)
        if not nbest:
            conditions = {
                Flag.REPAIRED: decoded.wrong_spans is not None
                or candidate.had_repetition
                or text != restored.text,
                Flag.INSERTED: restored.has_insertion,
                Flag.EXTRA_NUMBER: restored.has_extra_number,
                Flag.CUT: candidate.is_truncated,
            }
            flags = {flag for flag, condition in conditions.items() if condition}
        nbest.append(ScoredTranslation(text, candidate.score))
    return nbest, flags


def is_unsure(hypotheses: Sequence[Hypothesis], direction: Direction) -> bool:
    log_prob = sum(float(hypothesis.cumulative_log_probs[-1]) for hypothesis in hypotheses)
    token_count = sum(len(hypothesis.tokens) for hypothesis in hypotheses)
    if direction.has_chinese_target:
        return log_prob < token_count * _UNSURE_LOG_PROB_FOR_CHINESE
    return log_prob < token_count * _UNSURE_LOG_PROB_FOR_MONGOLIAN


def assemble_translation(
    pieces: Sequence[DecodedSegment], term_translations: Mapping[str, str], direction: Direction
) -> TextTranslation:
    """Repair and join `pieces`. `term_translations` has the model's output for each term."""
    script = direction.target_script
    translated_pieces = [piece for piece in pieces if piece.candidates]
    restored_pieces = [_restore_segment(p, term_translations, script) for p in translated_pieces]

    def iter_parts(outputs: list[str]) -> Iterator[str]:
        remaining_outputs = iter(outputs)
        for piece in pieces:
            if not piece.candidates:
                yield piece.segment.text
            elif (
                len(translated_pieces) == 1 and piece is pieces[-1] and not piece.segment.is_clause
            ):
                yield next(remaining_outputs)
            else:
                yield restore_final_punctuation(
                    piece.segment.text, next(remaining_outputs), script, piece is pieces[-1]
                )

    def join_parts(outputs: list[str]) -> str:
        text = join_texts(iter_parts(outputs), script)
        return capitalize_sentences(text) if script == CYRILLIC and outputs else text

    flags = {flag for _, piece_flags in restored_pieces for flag in piece_flags}
    if any(piece.segment.is_clause for piece in pieces):
        flags.add(Flag.CUT)
    if is_unsure([piece.candidates[0].hypothesis for piece in translated_pieces], direction):
        flags.add(Flag.UNSURE)
    return TextTranslation(
        merge_nbest([nbest for nbest, _ in restored_pieces], join_parts),
        frozenset(flags),
        list(dict.fromkeys(span for piece in pieces for span in piece.wrong_spans or ())),
        [piece.search_result for piece in pieces if piece.search_result],
    )

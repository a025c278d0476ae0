"""Rank the hypotheses for a segment by their probability and by what they lose of the source."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from fairseq_syntax.mongolian.typesetting import typeset_text
from fairseq_syntax.search.config import Hypothesis
from fairseq_syntax.text.repetition import has_repeated_phrase, remove_repeated_phrases
from fairseq_syntax.translation.glossary import TermOccurrence
from fairseq_syntax.translation.model import SearchResult, TranslationModel
from fairseq_syntax.translation.segmentation import Segment
from fairseq_syntax.translation.spans.alignment import Alignment, align_spans
from fairseq_syntax.translation.spans.masking import MaskedText
from fairseq_syntax.translation.term_enforcement import find_missing_terms

# Both are in mean log probability. A changed amount is worse than any loss of fluency.
_SPAN_ERROR_PENALTY = 1.0
_MINOR_ERROR_PENALTY = 0.1


@dataclass(frozen=True, slots=True)
class Candidate:
    """A hypothesis as text. `score` is its mean log probability minus the penalties."""

    hypothesis: Hypothesis
    alignment: Alignment
    score: float
    had_repetition: bool
    is_truncated: bool


@dataclass(frozen=True, slots=True)
class DecodedSegment:
    """A segment with its best candidates. A copied segment has none, and no `search_result`."""

    segment: Segment
    candidates: Sequence[Candidate] = ()
    search_result: SearchResult | None = None
    terms: Sequence[TermOccurrence] = ()
    wrong_spans: Sequence[str] | None = None
    """The spans that the most probable hypothesis lacks, or None if it has no span error."""

    @property
    def error_count(self) -> int:
        return self.candidates[0].alignment.error_count if self.candidates else 0


def _iter_candidates(
    model: TranslationModel,
    source: MaskedText,
    result: SearchResult,
    terms: Sequence[TermOccurrence],
) -> Iterator[Candidate]:
    script = model.direction.target_script

    def align_output(text: str) -> Alignment:
        return align_spans(typeset_text(text, script), source.spans, script)

    for hypothesis in result.hypotheses:
        is_runaway = model.is_runaway(hypothesis, len(result.tokens))
        text = model.detokenize(hypothesis, is_runaway)
        alignment, had_repetition = align_output(text), False
        collapsed_text = remove_repeated_phrases(text, model.direction.has_chinese_target)
        if collapsed_text != text and not has_repeated_phrase(source.text):
            collapsed_alignment = align_output(collapsed_text)
            if len(collapsed_alignment.missing) <= len(alignment.missing):
                alignment, had_repetition = collapsed_alignment, True
        minor_error_count = (
            had_repetition
            + len(alignment.unexplained_numbers)
            + len(find_missing_terms(alignment.output, terms, script))
        )
        penalty = (
            _SPAN_ERROR_PENALTY * alignment.error_count + _MINOR_ERROR_PENALTY * minor_error_count
        )
        yield Candidate(
            hypothesis, alignment, hypothesis.score - penalty, had_repetition, is_runaway
        )


def rank_candidates(
    model: TranslationModel,
    source: MaskedText,
    result: SearchResult,
    terms: Sequence[TermOccurrence],
    candidate_count: int,
) -> tuple[list[Candidate], list[str] | None]:
    """Return the `candidate_count` best candidates, and `DecodedSegment.wrong_spans`."""
    candidates: list[Candidate] = []
    wrong_spans = None
    for index, candidate in enumerate(_iter_candidates(model, source, result, terms), 1):
        if index == 1 and candidate.alignment.error_count:
            wrong_spans = [s.span.text for s in candidate.alignment.missing if not s.is_omitted]
        candidates = sorted([*candidates, candidate], key=lambda c: -c.score)[:candidate_count]
        # Penalties only lower a score, so the remaining hypotheses often need no alignment.
        if len(candidates) == candidate_count and all(
            hypothesis.score <= candidates[-1].score for hypothesis in result.hypotheses[index:]
        ):
            break
    return candidates, wrong_spans

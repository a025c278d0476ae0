"""Search for translations of segments, and search again where a protected span came out wrong.

The model first reads a segment as typed. If a span is wrong in every hypothesis, it reads the
segment with stand-ins, and then each half of the segment, down to single clauses.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice

from fairseq_syntax.search.config import BeamSearchConfig
from fairseq_syntax.text.grouping import concatenate_groups
from fairseq_syntax.text.sentences import count_sentences
from fairseq_syntax.translation.candidates import DecodedSegment, rank_candidates
from fairseq_syntax.translation.glossary import Glossary
from fairseq_syntax.translation.memory import TranslationMemory
from fairseq_syntax.translation.model import TranslationModel
from fairseq_syntax.translation.segmentation import (
    Segment,
    create_segment,
    split_for_retry,
    split_into_sentences,
)
from fairseq_syntax.translation.spans.masking import MaskedText, mask_spans


@dataclass(frozen=True)
class DecodingOptions:
    """`config.nbest` is the number of translations to return for each segment."""

    config: BeamSearchConfig
    glossary: Glossary | None = None
    is_raw: bool = False
    memory: TranslationMemory | None = None
    should_suggest: bool = False
    """Whether to search `memory` for near matches."""


@dataclass(frozen=True, slots=True)
class _Attempt:
    """A segment, and the masked text that the model reads for it."""

    segment: Segment
    source: MaskedText


def mask_segment(
    model: TranslationModel, segment: Segment, wrong_spans: Collection[str] | None = None
) -> MaskedText:
    return mask_spans(
        segment.model_input, segment.spans, model.direction, model.target_characters, wrong_spans
    )


def _run_attempts(
    model: TranslationModel, attempts: Sequence[_Attempt], options: DecodingOptions
) -> list[DecodedSegment]:
    """Search once for each of `attempts`, and rank its hypotheses."""
    decoded_segments = [DecodedSegment(attempt.segment) for attempt in attempts]
    term_lists = {
        index: options.glossary.find_terms(attempt.segment.text) if options.glossary else []
        for index, attempt in enumerate(attempts)
        if not attempt.segment.is_copied
    }
    # The best hypothesis is enough if nothing can be missing from it.
    reranked_indices = {
        index
        for index, terms in term_lists.items()
        if terms or any(span.is_required for span in attempts[index].segment.spans)
    }
    # One search serves both kinds, because each search ends with slow steps of few rows.
    config = options.config
    search_config = replace(config, nbest=config.beam_size) if reranked_indices else config
    token_lists = [model.tokenize_source(attempts[index].source.text) for index in term_lists]
    results = model.search_tokens(token_lists, search_config)
    for (index, terms), result in zip(term_lists.items(), results, strict=True):
        if index not in reranked_indices:
            result = result._replace(hypotheses=result.hypotheses[: config.nbest])
        attempt = attempts[index]
        candidates, wrong_spans = rank_candidates(
            model, attempt.source, result, terms, config.nbest
        )
        decoded_segments[index] = DecodedSegment(
            attempt.segment, candidates, result, terms, wrong_spans
        )
    return decoded_segments


def _has_dropped_sentence(decoded: DecodedSegment) -> bool:
    if not decoded.candidates:
        return False
    sentence_count = len(split_into_sentences(decoded.segment))
    return sentence_count > 1 and (
        count_sentences(decoded.candidates[0].alignment.output) < sentence_count
    )


def _create_retry(
    model: TranslationModel, segment: Segment, wrong_spans: Sequence[str]
) -> _Attempt:
    return _Attempt(segment, mask_segment(model, segment, wrong_spans))


def _retry_in_pieces(
    model: TranslationModel, decoded_segments: Sequence[DecodedSegment], options: DecodingOptions
) -> list[list[DecodedSegment]]:
    """Halve each segment that has an error, recursively, unless that adds errors."""
    attempt_lists = [
        [
            _create_retry(model, piece, decoded.wrong_spans or ())
            for piece in (
                split_for_retry(decoded.segment, model.direction) if decoded.error_count else ()
            )
        ]
        for decoded in decoded_segments
    ]
    if not any(attempt_lists):
        return [[decoded] for decoded in decoded_segments]
    decoded_pieces = _run_attempts(model, list(chain(*attempt_lists)), options)
    piece_lists = concatenate_groups(
        _retry_in_pieces(model, decoded_pieces, options), attempt_lists
    )
    return [
        pieces
        if pieces and sum(piece.error_count for piece in pieces) < decoded.error_count
        else [decoded]
        for decoded, pieces in zip(decoded_segments, piece_lists, strict=True)
    ]


def _retry_with_stand_ins(
    model: TranslationModel, decoded_segments: Sequence[DecodedSegment], options: DecodingOptions
) -> list[DecodedSegment]:
    """Mask the spans of each segment that has an error, and keep the output with fewer errors."""
    attempts = {
        index: attempt
        for index, decoded in enumerate(decoded_segments)
        if decoded.wrong_spans is not None
        and (attempt := _create_retry(model, decoded.segment, decoded.wrong_spans or ())).source
        != mask_segment(model, decoded.segment)
    }
    results = list(decoded_segments)
    retries = _run_attempts(model, list(attempts.values()), options)
    for index, retry in zip(attempts, retries, strict=True):
        if retry.candidates[0].score > results[index].candidates[
            0
        ].score and not _has_dropped_sentence(retry):
            results[index] = retry
    return results


def decode_segments(
    model: TranslationModel, segments: Sequence[Segment], options: DecodingOptions
) -> list[list[DecodedSegment]]:
    """Return the decoded pieces of each of `segments`. Most segments are one piece."""

    def decode_as_typed(segments: Iterable[Segment]) -> list[DecodedSegment]:
        attempts = [_Attempt(segment, mask_segment(model, segment)) for segment in segments]
        return _run_attempts(model, attempts, options)

    decoded_segments = decode_as_typed(segments)
    options = replace(options, config=replace(options.config, on_progress=None))
    sentence_lists = [
        split_into_sentences(decoded.segment) if _has_dropped_sentence(decoded) else []
        for decoded in decoded_segments
    ]
    decoded_sentences = iter(
        decode_as_typed(create_segment(text, model.direction) for text in chain(*sentence_lists))
    )
    first_attempt_lists = [
        list(islice(decoded_sentences, len(sentences))) or [decoded]
        for decoded, sentences in zip(decoded_segments, sentence_lists, strict=True)
    ]
    first_attempts = list(chain(*first_attempt_lists))
    piece_lists = _retry_in_pieces(
        model, _retry_with_stand_ins(model, first_attempts, options), options
    )
    for decoded, pieces in zip(first_attempts, piece_lists, strict=True):
        pieces[0] = replace(pieces[0], wrong_spans=decoded.wrong_spans)
    return concatenate_groups(piece_lists, first_attempt_lists)

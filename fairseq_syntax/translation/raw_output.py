"""The model's own output, without masking or repair."""

from collections.abc import Sequence
from functools import partial
from itertools import chain

from fairseq_syntax.search.config import BeamSearchConfig
from fairseq_syntax.translation.assembly import (
    ScoredTranslation,
    TextTranslation,
    is_unsure,
    merge_nbest,
)
from fairseq_syntax.translation.joining import join_texts
from fairseq_syntax.translation.model import SearchResult, TranslationModel
from fairseq_syntax.translation.report import Flag
from fairseq_syntax.translation.segmentation import Segment


def _join_results(model: TranslationModel, parts: Sequence[str | SearchResult]) -> TextTranslation:
    """Join the hypotheses of each search result and the copied texts between them."""
    nbest_lists = [
        [ScoredTranslation(part, 0.0)]
        if isinstance(part, str)
        else [ScoredTranslation(model.detokenize(item), item.score) for item in part.hypotheses]
        for part in parts
    ]
    results = [part for part in parts if not isinstance(part, str)]
    conditions = {
        Flag.CUT: len(results) > 1,
        Flag.UNSURE: is_unsure([result.hypotheses[0] for result in results], model.direction),
    }
    return TextTranslation(
        merge_nbest(nbest_lists, partial(join_texts, script=model.direction.target_script)),
        frozenset(flag for flag, condition in conditions.items() if condition),
        search_results=results,
    )


def translate_raw(
    model: TranslationModel, segment_lists: Sequence[Sequence[Segment]], config: BeamSearchConfig
) -> list[TextTranslation]:
    """Return the model's hypotheses for each list of segments, joined but not edited."""
    texts = [segment.model_input for segment in chain(*segment_lists) if not segment.is_copied]
    results = iter(model.search_tokens(list(map(model.tokenize_source, texts)), config))
    return [
        _join_results(
            model, [segment.text if segment.is_copied else next(results) for segment in segments]
        )
        for segments in segment_lists
    ]

"""An adapter that gives the fast search the interface of fairseq's generator."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from fairseq_syntax.search.beam import BeamSearch
from fairseq_syntax.search.config import MAX_BEAM_SIZE, BeamSearchConfig, Hypothesis
from fairseq_syntax.text.vocabulary import EOS, PAD

_FAIRSEQ_ONLY_FLAGS = (
    "sampling",
    "constraints",
    "prefix_size",
    "prefix_allowed_tokens_fn",
    "score_reference",
    "match_source_len",
    "no_repeat_ngram_size",
    "print_alignment",
    "replace_unk",
    "retain_dropout",
    "lm_path",
)


def supports_fast_search(models: Sequence[Any], args: Any) -> bool:
    """Return whether the fast search can run `models` with the generation flags in `args`."""
    return (
        all(getattr(model, "can_use_kernels", False) for model in models)
        and not any(getattr(args, flag_name, None) for flag_name in _FAIRSEQ_ONLY_FLAGS)
        and getattr(args, "beam", 1) <= MAX_BEAM_SIZE
        and getattr(args, "diverse_beam_groups", -1) <= 0
        and getattr(args, "diversity_rate", -1) <= -1
    )


def create_search_config(
    fairseq_generator: Any, nbest: int, suppressed_token_ids: Sequence[int]
) -> BeamSearchConfig:
    """Return the config with which the fast search matches `fairseq_generator`."""
    return BeamSearchConfig(
        beam_size=fairseq_generator.beam_size,
        nbest=nbest,
        max_len_a=fairseq_generator.max_len_a,
        max_len_b=fairseq_generator.max_len_b,
        min_len=fairseq_generator.min_len,
        lenpen=fairseq_generator.len_penalty if fairseq_generator.normalize_scores else 0.0,
        temperature=fairseq_generator.temperature,
        suppressed_token_ids=suppressed_token_ids,
    )


def _to_fairseq_hypothesis(hypothesis: Hypothesis) -> dict[str, Any]:
    token_log_probs = np.diff(hypothesis.cumulative_log_probs, prepend=np.float32(0))
    return {
        "tokens": torch.from_numpy(hypothesis.tokens),
        "score": torch.from_numpy(np.array(hypothesis.score, np.float32)),
        "positional_scores": torch.from_numpy(token_log_probs),
        "attention": None,
        "alignment": None,
    }


class FastGenerator:
    """A generator that runs `search`, and `fallback_generator` for calls with extra arguments."""

    eos = EOS

    def __init__(
        self, search: BeamSearch, config: BeamSearchConfig, fallback_generator: Any
    ) -> None:
        self.search, self.config, self.fallback_generator = search, config, fallback_generator

    def generate(
        self, models: Sequence[Any], sample: dict[str, Any], **kwargs: Any
    ) -> list[list[dict[str, Any]]]:
        if any(value is not None for value in kwargs.values()):  # such as `prefix_tokens`
            return self.fallback_generator.generate(models, sample, **kwargs)
        padded_sources = sample["net_input"]["src_tokens"].cpu().numpy()
        nbest_lists = self.search([row[row != PAD] for row in padded_sources], self.config)
        return [list(map(_to_fairseq_hypothesis, hypotheses)) for hypotheses in nbest_lists]

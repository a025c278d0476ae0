"""The configuration, input types and output types of a beam search."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor

from fairseq_syntax.errors import InputError

MAX_BEAM_SIZE = 256
_NON_TOP_K_LOGIT_OFFSET = -1e4

SourceIds = Sequence[Sequence[int] | ndarray]
"""The token ids of each source sentence, including EOS."""


@dataclass(frozen=True)
class BeamSearchConfig:
    """fairseq's generation options, and four extensions.

    A translation has at most `max_len_a` * source length + `max_len_b` tokens.

    `prune_margin` drops a hypothesis whose log probability is more than that below the best.
    `max_length_ratio` also caps a translation at that multiple of its source length.
    `sampling_top_k`, with a beam size of 1, samples each token from that many most likely tokens.
    `on_progress` is called, from any thread, with the number of newly finished sources.
    """

    beam_size: int = 5
    nbest: int = 1
    max_len_a: float = 0.0
    max_len_b: int = 200
    min_len: int = 1
    lenpen: float = 1.0
    temperature: float = 1.0
    suppressed_token_ids: Sequence[int] = ()
    prune_margin: float = math.inf
    sampling_top_k: int = 0
    max_length_ratio: float = math.inf
    on_progress: Callable[[int], None] | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        if not 1 <= self.beam_size <= MAX_BEAM_SIZE:
            raise InputError(
                f"the beam size must be from 1 to {MAX_BEAM_SIZE}, not {self.beam_size}"
            )
        if not (abs(self.lenpen) <= 10 and 0 < self.temperature <= 100):
            raise InputError(
                "the length penalty must be from -10 to 10, and the temperature above 0 and at "
                f"most 100; got lenpen={self.lenpen} and temperature={self.temperature}"
            )

    def report_progress(self, source_count: int) -> None:
        if self.on_progress:
            self.on_progress(source_count)

    def compute_max_lengths(self, source_lengths: ndarray, decoders: Sequence[Any]) -> ndarray:
        """Return the maximum number of output tokens before EOS for each of `source_lengths`."""
        max_lengths = np.minimum(
            self.max_len_a * source_lengths + self.max_len_b, self.max_length_ratio * source_lengths
        )
        return np.minimum(
            max_lengths, min(decoder.position_count for decoder in decoders) - 1
        ).astype(np.int64)

    def compute_logits(self, decoders: Sequence[Any], tokens: Tensor, batch: Any) -> Tensor:
        """Return the next-token logits of the ensemble `decoders`, [rows, vocabulary]."""
        model_logits = [decoder.output_layer(decoder.decode(tokens, batch)) for decoder in decoders]
        if self.temperature != 1:
            model_logits = [logits / self.temperature for logits in model_logits]
        logits = (
            model_logits[0]
            if len(model_logits) == 1
            else torch.stack(model_logits).log_softmax(-1).logsumexp(0)
        )
        if not self.sampling_top_k:
            return logits
        # Gumbel-max trick: the argmax of the noisy top-k logits is a sample. The other logits keep
        # their order, as a fallback in case all top-k tokens are suppressed.
        logits = logits.float()
        top_logits, top_ids = logits.topk(min(self.sampling_top_k, logits.size(-1)))
        top_logits -= torch.empty_like(top_logits).exponential_().log()
        return (logits + _NON_TOP_K_LOGIT_OFFSET).scatter_(-1, top_ids, top_logits)


class Hypothesis(NamedTuple):
    score: float
    tokens: ndarray  # including EOS
    cumulative_log_probs: ndarray  # element i is the log probability of `tokens[: i + 1]`


SearchFunction = Callable[[SourceIds, BeamSearchConfig], list[list[Hypothesis]]]
"""A function that returns the `nbest` hypotheses of each source."""

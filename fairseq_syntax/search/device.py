"""Beam search on a GPU, which synchronizes with the host only every `STEPS_PER_SYNC` steps."""

import math
from collections import OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from fairseq_syntax.runtime.cuda_graphs import CudaGraphCache
from fairseq_syntax.search.config import BeamSearchConfig, Hypothesis, SourceIds
from fairseq_syntax.search.static_batch import StaticStepBatch
from fairseq_syntax.text.vocabulary import EOS, PAD

STEPS_PER_SYNC = 8
_MAX_ROW_COUNT = 2560
_MAX_SOURCE_TOKENS = 32768
_MAX_CACHE_ELEMENTS = 2**29  # Elements in the target keys and values of one `BeamState`.
_MAX_CACHED_STATES = 4
_LENGTH_ALIGNMENT = 16  # The minimum padded length. Fused attention needs masks aligned to it.


def _round_up_to_power_of_two(value: int) -> int:
    return 1 << (int(value) - 1).bit_length()


class BeamState:
    """The search state for a fixed `shape`: (sentence count, source length, step count).

    `begin_search` and `run_step` need no device-to-host synchronization. A step follows the rules
    of `kernels.beam_search.advance_beams`. A finished hypothesis is stored as its last step and
    beam index, from which the host later follows the backpointers.
    """

    def __init__(
        self, search: DeviceSearch, shape: tuple[int, int, int], config: BeamSearchConfig
    ) -> None:
        (sentence_count, source_length, self.step_count), beam_size = shape, config.beam_size
        self.encoders, self.decoders, self.config = search.encoders, search.decoders, config
        self.batch = StaticStepBatch(
            sentence_count,
            beam_size,
            source_length,
            self.step_count,
            search.cache_dtype,
            search.device,
        )
        self.graph_cache = (
            search.graph_cache_type(search.device) if search.graph_cache_type else None
        )

        create_floats = partial(torch.zeros, dtype=torch.float32, device=search.device)
        create_integers = partial(create_floats, dtype=torch.long)
        self.source_tokens = create_integers(sentence_count, source_length)
        self.max_lengths, self.remaining_hypothesis_counts = (
            create_integers(sentence_count, 1) for _ in range(2)
        )
        self.tokens = create_integers(sentence_count, beam_size)
        self.log_probs = create_floats(sentence_count, beam_size)  # cumulative
        self.prune_thresholds = create_floats(sentence_count, 1)
        # Dimension 1 holds the parent's beam index and the token.
        self.backpointers = create_integers(self.step_count, 2, sentence_count, beam_size)
        self.log_prob_history = create_floats(self.step_count, sentence_count, beam_size)
        # Dimension 0 holds the score, the log probability, the last step and the beam index.
        self.nbest_table = create_floats(4, sentence_count, config.nbest)
        self.suppression_bias = create_floats(self.decoders[0].vocabulary_size)
        self.suppression_bias[[*config.suppressed_token_ids, EOS]] = -torch.inf

    def begin_search(self) -> None:
        """Encode `source_tokens` and reset each sentence to one empty hypothesis."""
        self.batch.begin_search(self.source_tokens, self.encoders, self.decoders)
        self.tokens.fill_(EOS)
        self.log_probs.fill_(-torch.inf)[:, 0].zero_()
        self.prune_thresholds.fill_(-torch.inf)
        self.remaining_hypothesis_counts.fill_(self.config.beam_size)
        self.nbest_table.zero_()[0].fill_(-torch.inf)

    def _select_candidates(self) -> tuple[Tensor, Tensor, Tensor]:
        """Return the cumulative log probabilities, beam indices and tokens of the best candidates.

        Each is [sentences, 2 * beam_size], best first. Pruned candidates have -inf.
        """
        config, step = self.config, self.batch.step
        logits = config.compute_logits(self.decoders, self.tokens.flatten(), self.batch)
        token_scores = logits.log_softmax(-1).unflatten(0, self.log_probs.shape)
        top_scores, tokens = (token_scores + self.suppression_bias).topk(
            min(config.beam_size, len(self.suppression_bias))
        )
        is_at_max_length = (step >= self.max_lengths)[..., None]
        eos_scores = token_scores[..., EOS, None].masked_fill(
            ~is_at_max_length & (step < config.min_len), -torch.inf
        )
        scores = torch.cat([top_scores.masked_fill(is_at_max_length, -torch.inf), eos_scores], 2)
        tokens = torch.cat([tokens, torch.full_like(tokens[..., :1], EOS)], 2)
        log_probs, indices = (
            (scores + self.log_probs[..., None]).flatten(1).topk(2 * config.beam_size)
        )
        thresholds = torch.maximum(self.prune_thresholds, log_probs[:, :1] - config.prune_margin)
        log_probs = log_probs.masked_fill(log_probs < thresholds, -torch.inf)
        return log_probs, indices // scores.size(2), tokens.flatten(1).gather(1, indices)

    def _finalize_hypotheses(self, log_probs: Tensor, beam_indices: Tensor, is_eos: Tensor) -> None:
        """Merge the EOS candidates into `nbest_table`. The arguments are [sentences, beam_size]."""
        step, config = self.batch.step, self.config
        is_finished = is_eos & log_probs.gt(-torch.inf)
        is_finished &= is_finished.cumsum(1) <= self.remaining_hypothesis_counts
        self.remaining_hypothesis_counts -= is_finished.sum(1, keepdim=True)
        log_probs = log_probs.masked_fill(~is_finished, -torch.inf)
        self.prune_thresholds.clamp_(min=log_probs.amax(1, keepdim=True) - config.prune_margin)
        scores = log_probs / (step + 1.0) ** config.lenpen
        new_entries = torch.stack(
            [scores, log_probs, step.float().expand_as(scores), beam_indices.float()]
        )
        entries = torch.cat([self.nbest_table, new_entries], 2)
        best_indices = entries[0].argsort(dim=1, descending=True, stable=True)[:, : config.nbest]
        self.nbest_table.copy_(entries.gather(2, best_indices.expand(4, -1, -1)))

    def run_step(self) -> None:
        """Decode one token for each beam. The beams of a finished sentence are set to -inf."""
        beam_size, lenpen, step = self.config.beam_size, self.config.lenpen, self.batch.step
        self.batch.begin_step()
        log_probs, beam_indices, tokens = self._select_candidates()
        is_eos = tokens.eq(EOS)
        self._finalize_hypotheses(
            log_probs[:, :beam_size], beam_indices[:, :beam_size], is_eos[:, :beam_size]
        )
        log_probs, active_indices = log_probs.masked_fill(is_eos, -torch.inf).topk(beam_size)
        parent_beams = beam_indices.gather(1, active_indices)
        # Log probabilities only decrease, so a beam's score has an upper bound: at the maximum
        # length if lenpen > 0, and otherwise at length 1.
        early_stop_bounds = self.nbest_table[0, :, -1:] * (
            (self.max_lengths + 1.0) ** lenpen if lenpen > 0 else 1
        )
        should_stop = self.remaining_hypothesis_counts.eq(0) | (
            log_probs[:, :1] < early_stop_bounds
        )
        self.log_probs.copy_(log_probs.masked_fill(should_stop, -torch.inf))
        self.tokens.copy_(tokens.gather(1, active_indices))
        self.backpointers.index_copy_(0, step, torch.stack([parent_beams, self.tokens])[None])
        self.log_prob_history.index_copy_(0, step, self.log_probs[None])
        self.batch.reorder_cache(parent_beams)

    def _run_function(self, graph_key: object, function: Callable[[], None]) -> None:
        """Run `function`, through the CUDA graph for `graph_key` if graphs are enabled."""
        return self.graph_cache.run(graph_key, function) if self.graph_cache else function()

    def run_search(
        self, source_tokens: np.ndarray, max_lengths: np.ndarray
    ) -> list[list[Hypothesis]]:
        """Return the n-best list of each row of `source_tokens`, [sentences, source length]."""
        self.source_tokens.copy_(torch.from_numpy(source_tokens))
        self.max_lengths.copy_(torch.from_numpy(max_lengths)[:, None])
        self._run_function("start", self.begin_search)
        for length in range(1, max_lengths.max() + 2):
            padded_length = min(
                self.step_count, max(_LENGTH_ALIGNMENT, _round_up_to_power_of_two(length))
            )
            self.batch.visible_slot_count = padded_length * self.config.beam_size
            self._run_function(padded_length, self.run_step)
            if length % STEPS_PER_SYNC == 0 and not self.log_probs.gt(-torch.inf).any():
                break
        return self._backtrack_hypotheses(length)

    def _backtrack_hypotheses(self, step_count: int) -> list[list[Hypothesis]]:
        """Build the n-best lists on the host from the backpointers of `step_count` steps."""
        (scores, final_log_probs, end_steps, beam_indices), backpointers, history = (
            tensor.cpu().numpy()
            for tensor in (
                self.nbest_table,
                self.backpointers[:step_count],
                self.log_prob_history[:step_count],
            )
        )
        end_steps, beam_indices = end_steps.astype(int), beam_indices.astype(int)
        tokens = np.full((*scores.shape, step_count), EOS)
        log_probs = np.repeat(final_log_probs[..., None], step_count, 2)
        for step in reversed(range(end_steps.max())):
            is_before_eos = step < end_steps
            indices = np.arange(len(scores))[:, None], beam_indices
            tokens[..., step] = np.where(is_before_eos, backpointers[step, 1][indices], EOS)
            log_probs[..., step] = np.where(is_before_eos, history[step][indices], final_log_probs)
            beam_indices = np.where(is_before_eos, backpointers[step, 0][indices], beam_indices)
        return [
            [
                Hypothesis(
                    score,
                    tokens[i, j, : end_steps[i, j] + 1],
                    log_probs[i, j, : end_steps[i, j] + 1],
                )
                for j, score in enumerate(sentence_scores)
                if score > -np.inf
            ]
            for i, sentence_scores in enumerate(scores.tolist())
        ]


class DeviceSearch:
    """A search that batches sentences of similar length, with an LRU cache of `BeamState`s."""

    def __init__(
        self,
        encoders: Sequence[Any],
        decoders: Sequence[Any],
        cache_dtype: torch.dtype,
        device: torch.device,
        graph_cache_type: type[CudaGraphCache] | None,
    ) -> None:
        self.encoders, self.decoders = encoders, decoders
        self.cache_dtype, self.device, self.graph_cache_type = cache_dtype, device, graph_cache_type
        self._beam_states: OrderedDict[object, BeamState] = OrderedDict()

    def _compute_batch_shape(
        self, pending_count: int, source_length: int, max_length: int, beam_size: int
    ) -> tuple[int, int, int]:
        """Return the sentence count, padded source length and step count of the next batch."""
        padded_length = min(
            max(_LENGTH_ALIGNMENT, _round_up_to_power_of_two(source_length)),
            *(encoder.position_count for encoder in self.encoders),
        )
        step_count = math.ceil((max_length + 1) / _LENGTH_ALIGNMENT) * _LENGTH_ALIGNMENT
        slot_size = sum(
            2 * decoder.layer_config.embed_dim * (len(decoder.layers) + 1)
            for decoder in self.decoders
        )
        sentence_count = min(
            _round_up_to_power_of_two(pending_count),
            _MAX_ROW_COUNT // beam_size,
            _MAX_SOURCE_TOKENS // padded_length,
            _MAX_CACHE_ELEMENTS // (step_count * beam_size * slot_size),
        )
        return max(1, sentence_count), padded_length, step_count

    def _get_beam_state(self, shape: tuple[int, int, int], config: BeamSearchConfig) -> BeamState:
        """Get or create the state for `shape` and `config`. Eviction precedes allocation."""
        cache_key = shape, replace(config, suppressed_token_ids=tuple(config.suppressed_token_ids))
        beam_state = self._beam_states.pop(cache_key, None)
        while len(self._beam_states) >= _MAX_CACHED_STATES:
            self._beam_states.popitem(last=False)
        return self._beam_states.setdefault(cache_key, beam_state or BeamState(self, shape, config))

    @torch.inference_mode()
    def __call__(self, sources: SourceIds, config: BeamSearchConfig) -> list[list[Hypothesis]]:
        lengths = np.array([len(source) for source in sources], np.int64)
        max_lengths = config.compute_max_lengths(lengths, self.decoders)
        pending_ids = np.argsort(-lengths, kind="stable")
        nbest_by_id: dict[int, list[Hypothesis]] = {}
        while len(pending_ids):
            batch_size, source_length, _ = shape = self._compute_batch_shape(
                len(pending_ids),
                lengths[pending_ids[0]],
                max_lengths[pending_ids].max(),
                config.beam_size,
            )
            batch_ids, pending_ids = pending_ids[:batch_size], pending_ids[batch_size:]
            # A padding row has only EOS and a maximum length of 0, so it finishes in one step.
            source_tokens = np.full((batch_size, source_length), PAD)
            source_tokens[:, 0] = EOS
            for row, sentence_id in enumerate(batch_ids):
                source_tokens[row, : lengths[sentence_id]] = sources[sentence_id]
            nbest_lists = self._get_beam_state(shape, config).run_search(
                source_tokens, np.pad(max_lengths[batch_ids], (0, batch_size - len(batch_ids)))
            )
            nbest_by_id.update(zip(batch_ids.tolist(), nbest_lists, strict=False))
            config.report_progress(len(batch_ids))
        return [nbest_by_id[sentence_id] for sentence_id in range(len(sources))]

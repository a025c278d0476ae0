"""Beam search on a CPU with continuous batching. A row of the batch is one active hypothesis."""

import math
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy import ndarray

from fairseq_syntax.kernels import beam_search
from fairseq_syntax.kernels.compilation import NEGATIVE_INFINITY
from fairseq_syntax.modules.ragged_batch import RaggedBatch
from fairseq_syntax.runtime.threads import get_thread_count, parallel_map
from fairseq_syntax.search.config import BeamSearchConfig, Hypothesis, SourceIds
from fairseq_syntax.search.kv_cache import KVCache, StepBatch
from fairseq_syntax.text.vocabulary import EOS

_ROWS_PER_WORKER = 384
_MAX_SMALL_EMBED_DIM = 128  # Up to this size, twice as many rows fit in the CPU caches.
_INITIAL_SLOTS_PER_ROW = 32
_SOURCE_TOKENS_PER_ROW = 24  # Limits the source tokens of all active sentences.
_ENCODER_TOKENS_PER_ROW = 2  # Limits the source tokens of one encoder pass.


@dataclass(frozen=True)
class CpuSearch:
    """A search that distributes sentences over worker threads.

    The kernels and matrix multiplications release the GIL, so the workers run in parallel.
    """

    encoders: Sequence[Any]
    decoders: Sequence[Any]
    cache_dtype: torch.dtype

    def __call__(self, sources: SourceIds, config: BeamSearchConfig) -> list[list[Hypothesis]]:
        # Sampling uses one worker, so that the seed determines every random draw.
        worker_count = (
            1 if config.sampling_top_k else get_thread_count(len(sources) * config.beam_size // 16)
        )
        job = _SearchJob(self, sources, config, worker_count)
        is_small_model = self.decoders[0].layer_config.embed_dim <= _MAX_SMALL_EMBED_DIM
        max_row_count = min(
            math.ceil(len(sources) / worker_count) * config.beam_size,
            2 * _ROWS_PER_WORKER if is_small_model else _ROWS_PER_WORKER,
        )
        try:
            parallel_map(
                lambda queue: _SearchWorker(job, queue, max_row_count).run(),
                job.queues,
                worker_count,
            )
        finally:
            for queue in job.queues:  # After an interruption, workers must start no new sentences.
                queue.clear()
        return job.nbest_lists


class _SearchJob:
    """The per-sentence state that workers share. Each sentence is accessed by only one worker."""

    def __init__(
        self, search: CpuSearch, sources: SourceIds, config: BeamSearchConfig, worker_count: int
    ) -> None:
        self.search, self.sources, self.config = search, sources, config
        self.source_lengths = np.array([len(source) for source in sources], np.int64)
        # One queue per worker, with equal shares, so that the last batches are of equal size too.
        sorted_ids = np.argsort(-self.source_lengths, kind="stable").tolist()
        self.queues = [deque(sorted_ids[index::worker_count]) for index in range(worker_count)]
        self.max_lengths = config.compute_max_lengths(self.source_lengths, search.decoders)
        self.suppression_mask = np.zeros(search.decoders[0].vocabulary_size, bool)
        self.suppression_mask[[*config.suppressed_token_ids, EOS]] = True
        self.remaining_hypothesis_counts = np.full(len(sources), config.beam_size)
        self.early_stop_bounds = np.full(len(sources), NEGATIVE_INFINITY)
        self.prune_thresholds = self.early_stop_bounds.copy()
        self.nbest_lists: list[list[Hypothesis]] = [[] for _ in sources]

    def steal_work(self, empty_queue: deque[int]) -> None:
        """Move half of the longest queue to `empty_queue`, for a worker that has finished early."""
        longest_queue = max(self.queues, key=len)
        with suppress(IndexError):  # Its own worker may dequeue at the same time.
            for _ in range(math.ceil(len(longest_queue) / 2)):
                empty_queue.appendleft(longest_queue.pop())

    def is_nbest_score(self, sentence_id: int, score: float) -> bool:
        nbest_list = self.nbest_lists[sentence_id]
        return len(nbest_list) < self.config.nbest or score > nbest_list[-1].score

    def add_hypothesis(self, sentence_id: int, hypothesis: Hypothesis) -> None:
        """Insert `hypothesis` into the sentence's n-best list and update its early stop bound."""
        nbest_list, config = self.nbest_lists[sentence_id], self.config
        nbest_list.append(hypothesis)
        nbest_list.sort(key=lambda candidate: -candidate.score)
        del nbest_list[config.nbest :]
        if len(nbest_list) == config.nbest:
            # Log probabilities only decrease, so a row's score has an upper bound: at the maximum
            # length if lenpen > 0, and otherwise at length 1.
            length = self.max_lengths[sentence_id] + 1 if config.lenpen > 0 else 1
            self.early_stop_bounds[sentence_id] = (
                nbest_list[-1].score * float(length) ** config.lenpen
            )


class _SearchWorker:
    """One thread's decoding loop, which adds pending sentences to its batch as others finish."""

    def __init__(self, job: _SearchJob, queue: deque[int], max_row_count: int) -> None:
        self.queue = queue
        self.job, self.config, self.max_row_count = job, job.config, max_row_count
        self._prune_margin = min(self.config.prune_margin, -float(NEGATIVE_INFINITY))
        self.source_cache, self.target_cache = (
            KVCache(job.search.cache_dtype, _INITIAL_SLOTS_PER_ROW * max_row_count)
            for _ in range(2)
        )
        self.batch = StepBatch(self.source_cache, self.target_cache)
        # The decoder's input token and the cumulative log probability, indexed by row or by target
        # slot. The empty arrays can be shared because they are replaced before any write.
        self.sentence_ids = self.tokens = self.slot_tokens = np.zeros(0, np.int64)
        self.log_probs = self.slot_log_probs = np.zeros(0, np.float32)

    @torch.inference_mode()
    def run(self) -> None:
        while self._refill_batch():
            self._run_step()

    def _refill_batch(self) -> bool:
        """Add pending sentences if the batch is at most 7/8 full. Return whether it has rows."""
        job, source_lengths = self.job, self.job.source_lengths
        if not (self.queue or len(self.sentence_ids)):
            job.steal_work(self.queue)
        if self.queue and len(self.sentence_ids) <= self.max_row_count * 7 // 8:
            active_ids = np.unique(self.sentence_ids)
            sentence_budget = max(1, self.max_row_count // self.config.beam_size) - len(active_ids)
            if self.config.prune_margin < math.inf:  # With pruning, few sentences fill their beam.
                sentence_budget = self.max_row_count - len(self.sentence_ids)
            token_budget = (
                self.max_row_count * _SOURCE_TOKENS_PER_ROW - source_lengths[active_ids].sum()
            )
            while (
                sentence_budget > 0
                and token_budget > 0
                and (new_ids := self._pop_pending_ids(sentence_budget))
            ):
                self._add_sentences(np.array(new_ids))
                sentence_budget -= len(new_ids)
                token_budget -= source_lengths[new_ids].sum()
        return len(self.sentence_ids) > 0

    def _pop_pending_ids(self, max_sentence_count: int) -> list[int]:
        """Dequeue the sentences of one encoder pass, at most `max_sentence_count` of them."""
        sentence_ids: list[int] = []
        token_budget = max(self.max_row_count, _ROWS_PER_WORKER) * _ENCODER_TOKENS_PER_ROW
        while len(sentence_ids) < max_sentence_count and token_budget > 0:
            try:
                sentence_ids.append(self.queue.popleft())
            except IndexError:
                break
            token_budget -= self.job.source_lengths[sentence_ids[-1]]
        return sentence_ids

    def _add_sentences(self, new_ids: ndarray) -> None:
        """Encode the sentences `new_ids`, cache their keys and values, and add one row for each."""
        job, lengths = self.job, self.job.source_lengths[new_ids]
        source_tokens = torch.from_numpy(np.concatenate([job.sources[index] for index in new_ids]))
        offsets = np.cumsum(lengths) - lengths
        positions = np.arange(len(source_tokens)) - offsets.repeat(lengths)
        encoder_batch = RaggedBatch(
            torch.from_numpy(np.stack([offsets, lengths], 1)), torch.from_numpy(positions)
        )
        slots = self.source_cache.allocate_slots(lengths.sum())
        for encoder, decoder in zip(job.search.encoders, job.search.decoders, strict=True):
            encoder_states = encoder.encode(source_tokens, encoder_batch)
            for layer in decoder.layers:
                self.source_cache.store_kv(
                    layer.encoder_attn, slots, layer.encoder_attn.kv(encoder_states)
                )
        # [sentences, max_length]; shorter sentences are padded with their last position.
        padded_positions = np.minimum(np.arange(lengths.max()), lengths[:, None] - 1)
        self.source_cache.add_rows(slots[offsets[:, None] + padded_positions], lengths)
        self.target_cache.add_rows(np.zeros((len(new_ids), 1), np.int64), np.zeros_like(new_ids))
        self.sentence_ids = np.append(self.sentence_ids, new_ids)
        self.tokens = np.append(self.tokens, np.full_like(new_ids, EOS))
        self.log_probs = np.append(self.log_probs, np.zeros(len(new_ids), np.float32))

    def _run_step(self) -> None:
        """Decode one token for each row, and replace the rows with their best continuations."""
        job, config, positions = self.job, self.config, self.target_cache.lengths
        slots = self.batch.begin_step()
        if len(self.slot_tokens) < (capacity := self.target_cache.capacity):
            self.slot_tokens = np.append(self.slot_tokens, np.zeros(capacity, np.int64))
            self.slot_log_probs = np.append(self.slot_log_probs, np.zeros(capacity, np.float32))
        self.slot_tokens[slots], self.slot_log_probs[slots] = self.tokens, self.log_probs

        logits = config.compute_logits(
            job.search.decoders, torch.from_numpy(self.tokens), self.batch
        )
        # Both are [rows, beam_size + 1], with EOS in the last column.
        log_probs, tokens = beam_search.select_top_tokens(
            logits.numpy(),
            self.log_probs,
            positions,
            job.max_lengths[self.sentence_ids],
            config.min_len,
            job.suppression_mask,
            config.beam_size,
            EOS,
        )
        parent_rows, self.tokens, self.log_probs, finished_rows = beam_search.advance_beams(
            log_probs,
            tokens,
            self.sentence_ids,
            config.beam_size,
            self._prune_margin,
            job.prune_thresholds,
            job.remaining_hypothesis_counts,
            job.early_stop_bounds,
        )
        if len(finished_rows):
            self._finalize_hypotheses(finished_rows, log_probs[finished_rows, -1])

        if config.on_progress:
            config.on_progress(len(np.setdiff1d(self.sentence_ids, self.sentence_ids[parent_rows])))
        self.sentence_ids = self.sentence_ids[parent_rows]
        self.batch.reorder_cache(parent_rows)

    def _finalize_hypotheses(self, rows: ndarray, final_log_probs: ndarray) -> None:
        """Append EOS to each of `rows`, and add the resulting hypotheses to the n-best lists."""
        lengths = self.target_cache.lengths[rows]
        # The first slot holds the start token, which is not part of the output.
        slots = np.roll(self.target_cache.slot_table[rows], -1, 1)
        tokens, log_probs = self.slot_tokens[slots], self.slot_log_probs[slots]
        eos_indices = np.arange(len(rows)), lengths - 1
        tokens[eos_indices], log_probs[eos_indices] = EOS, final_log_probs
        for index, (sentence_id, length, log_prob) in enumerate(
            zip(
                self.sentence_ids[rows].tolist(),
                lengths.tolist(),
                final_log_probs.tolist(),
                strict=True,
            )
        ):
            score = log_prob / length**self.config.lenpen
            if self.job.is_nbest_score(sentence_id, score):
                self.job.add_hypothesis(
                    sentence_id,
                    Hypothesis(score, tokens[index, :length], log_probs[index, :length]),
                )

"""The decoder's `Batch` on a GPU, with fixed shapes and buffer addresses for CUDA graphs."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from fairseq_syntax.modules.attention import Attention, CrossAttention, SelfAttention
from fairseq_syntax.modules.padded_batch import PaddedBatch, create_attention_bias
from fairseq_syntax.modules.padding import Padding
from fairseq_syntax.text.vocabulary import PAD


def _compute_attention(query: Tensor, kv: Tensor, bias: Tensor) -> Tensor:
    """Attend to `kv`, [2, sentences, heads, key, head_dim], and return [rows, embed_dim]."""
    head_outputs = F.scaled_dot_product_attention(query, kv[0], kv[1], bias)
    return head_outputs.transpose(1, 2).flatten(2).flatten(0, 1)


class StaticStepBatch:
    """A batch with `beam_size` rows per sentence, each of which fills one cache slot per step.

    The rows of a sentence are the queries of one attention over all of its slots. A mask restricts
    each row to its ancestors, so reordering the beams moves no keys, and the source is cached once.
    """

    def __init__(
        self,
        sentence_count: int,
        beam_size: int,
        source_length: int,
        step_count: int,
        dtype: torch.dtype,
        device: torch.device,
    ) -> None:
        self.sentence_count, self.beam_size, self.dtype = sentence_count, beam_size, dtype
        # Attention reads only the visible slots, whose count the host increases during the search.
        self.visible_slot_count = self.slot_count = step_count * beam_size
        self.step = torch.zeros(1, dtype=torch.long, device=device)
        self.positions = self.step.expand(sentence_count * beam_size)
        self._beam_indices = torch.arange(beam_size, device=device)
        self._row_offsets = torch.arange(sentence_count, device=device)[:, None] * beam_size
        diagonal_bias = create_attention_bias(
            self._beam_indices == self._beam_indices[:, None], dtype
        )
        self._diagonal_bias = diagonal_bias.to(dtype).expand(sentence_count, 1, -1, -1)
        self._ancestor_bias = self._diagonal_bias.new_empty(
            sentence_count, 1, beam_size, self.slot_count
        )
        self._source_bias = self._diagonal_bias.new_empty(sentence_count, 1, 1, source_length)
        self._kv_buffers: dict[Attention, Tensor] = {}
        self._previous_inputs: dict[object, Tensor] = {}

    def _split_heads(self, x: Tensor, projection_count: int, layer: Attention) -> Tensor:
        """Split `x`, [sentences * time, projections * embed_dim], into projections and heads.

        The result is [projections, sentences, heads, time, head_dim].
        """
        x = x.to(self.dtype).unflatten(0, (self.sentence_count, -1))
        return x.unflatten(-1, (projection_count, layer.num_heads, -1)).permute(2, 0, 3, 1, 4)

    def _get_kv_buffer(self, layer: Attention, kv: Tensor, key_count: int) -> Tensor:
        """Return the buffer of `layer`, allocating it like `kv` with `key_count` keys at first."""
        if layer not in self._kv_buffers:
            self._kv_buffers[layer] = kv.new_zeros(*kv.shape[:3], key_count, kv.size(4))
        return self._kv_buffers[layer]

    def begin_search(
        self, source_tokens: Tensor, encoders: Sequence[Any], decoders: Sequence[Any]
    ) -> None:
        """Encode the right-padded `source_tokens`, [sentences, time], and reset to step 0."""
        token_mask, source_length = source_tokens.ne(PAD), source_tokens.size(1)
        positions = torch.arange(source_length, device=source_tokens.device).repeat(
            self.sentence_count
        )
        encoder_batch = PaddedBatch(token_mask, static_indices=(Padding(token_mask), positions))
        for encoder, decoder in zip(encoders, decoders, strict=True):
            encoder_states = encoder.encode(source_tokens.flatten(), encoder_batch)
            for attention in (layer.encoder_attn for layer in decoder.layers):
                kv = self._split_heads(attention.kv(encoder_states), 2, attention)
                self._get_kv_buffer(attention, kv, source_length).copy_(kv)
        self._source_bias.copy_(create_attention_bias(token_mask[:, None, None], self.dtype))
        self._ancestor_bias.fill_(-torch.inf)
        self.step.zero_()

    def begin_step(self) -> None:
        """Assign each row a new slot, and unmask that slot for that row only."""
        self._current_slots = self.step * self.beam_size + self._beam_indices
        self._ancestor_bias.index_copy_(3, self._current_slots, self._diagonal_bias)

    def reorder_cache(self, parent_beams: Tensor) -> None:
        """Copy each row's state from `parent_beams`, [sentences, beam], and increment `step`."""
        bias = self._ancestor_bias[..., : self.visible_slot_count]
        bias.copy_(bias.gather(2, parent_beams[:, None, :, None].expand_as(bias)))
        parent_rows = (parent_beams + self._row_offsets).flatten()
        for previous_input in self._previous_inputs.values():
            previous_input.copy_(previous_input.index_select(0, parent_rows))
        self.step += 1

    def attend_to_self(self, layer: SelfAttention, qkv: Tensor, m: None, dp: None) -> Tensor:
        qkv = self._split_heads(qkv, 3, layer)
        kv = self._get_kv_buffer(layer, qkv[1:], self.slot_count).index_copy_(
            3, self._current_slots, qkv[1:]
        )
        return _compute_attention(
            qkv[0],
            kv[..., : self.visible_slot_count, :],
            self._ancestor_bias[..., : self.visible_slot_count],
        )

    def attend_to_source(self, layer: CrossAttention, query: Tensor) -> Tensor:
        return _compute_attention(
            self._split_heads(query, 1, layer)[0], self._kv_buffers[layer], self._source_bias
        )

    def get_previous_rows(self, cache_key: object, x: Tensor) -> Tensor:
        if cache_key not in self._previous_inputs:
            self._previous_inputs[cache_key] = torch.zeros_like(x)
        # The mask zeroes the rows at step 0 without a device-to-host synchronization.
        previous_rows = self._previous_inputs[cache_key] * self.step.gt(0)
        self._previous_inputs[cache_key].copy_(x)
        return previous_rows

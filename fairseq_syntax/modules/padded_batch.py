"""The `Batch` for GPUs and for fairseq's generator, which computes attention on padded tensors."""

from collections.abc import Container

import torch
import torch.nn.functional as F
from torch import Tensor

from fairseq_syntax.modules.attention import Attention, CompactM, CrossAttention, SelfAttention
from fairseq_syntax.modules.padding import Padding

IncrementalState = dict[object, Tensor]
"""The decoder's cache between steps, keyed by layer. Dimension 0 of each tensor is the batch."""


def create_attention_bias(attention_mask: Tensor, dtype: torch.dtype) -> Tensor:
    """Return 0 where `attention_mask` is True and -inf elsewhere, in float32 or a wider `dtype`."""
    bias = torch.zeros_like(attention_mask, dtype=torch.promote_types(dtype, torch.float32))
    return bias.masked_fill_(~attention_mask, -torch.inf)


def _split_heads(x: Tensor, projection_count: int, num_heads: int) -> Tensor:
    """Reshape [batch, time, projections * embed_dim] to [projections, batch, heads, time, d]."""
    return x.unflatten(-1, (projection_count, num_heads, -1)).permute(2, 0, 3, 1, 4).contiguous()


class PaddedBatch:
    """A batch of whole sentences or, with `cache`, of the last token of each sentence."""

    def __init__(
        self,
        token_mask: Tensor,
        source: tuple[Tensor, Padding] | None = None,
        cache: IncrementalState | None = None,
        recorded_layers: Container[object] = (),
        static_indices: tuple[Padding, Tensor] | None = None,
    ) -> None:
        """Compute positions and attention masks from `token_mask`, [batch, time].

        A decoder batch is causal and has `source`: the encoder output, [tokens, embed_dim], and
        its padding. The attention weights of `recorded_layers` are saved in `recorded_weights`.
        `static_indices` is the precomputed padding and positions, which avoids reading the values
        of `token_mask` on the host.
        """
        self.source, self.cache, self.recorded_layers = source, cache, recorded_layers
        self.recorded_weights: dict[Attention, Tensor] = {}
        self.max_key_count = token_mask.size(1)
        # On a CPU, PyTorch's fused attention is no faster.
        self.uses_fused_attention = not token_mask.is_cpu
        time_steps = torch.arange(self.max_key_count, device=token_mask.device)
        if static_indices is not None:
            self.padding, self.positions = static_indices
        elif cache is None:
            # Pad on the right even if the input is left-padded, because M and DP require that a
            # key's column equals its position.
            self.padding = Padding.from_mask(time_steps < token_mask.sum(1, keepdim=True))
            self.positions = self.padding.pack(time_steps.expand_as(token_mask))
        else:
            self.padding = Padding.from_mask(token_mask[:, -1:])
            self.positions = self.padding.pack(token_mask.sum(1, keepdim=True) - 1)
        self.is_causal = source is not None and cache is None
        key_mask = (self.padding.token_mask if cache is None else token_mask)[:, None, None]
        self._self_attention_bias = create_attention_bias(
            time_steps <= time_steps[:, None] if self.is_causal else key_mask, torch.float32
        )
        if source is not None:
            self._cross_attention_bias = create_attention_bias(
                source[1].token_mask[:, None, None], torch.float32
            )

    def attend_to_self(
        self, layer: SelfAttention, qkv: Tensor, m: CompactM | None, dp: Tensor | None
    ) -> Tensor:
        query, key, value = _split_heads(self.padding.unpack(qkv), 3, layer.num_heads)
        if self.cache is not None:
            key_value = torch.stack([key, value], 1)  # [batch, 2, heads, time, head_dim]
            if layer in self.cache:
                key_value = torch.cat([self.cache[layer], key_value], 3)
            self.cache[layer] = key_value
            key, value = key_value.unbind(1)
        full_m = None if m is None else self.padding.unpack(m.expand_to_keys(self)).transpose(1, 2)
        bias = self._self_attention_bias if dp is None else self._self_attention_bias + dp
        return self._compute_attention(layer, query, key, value, full_m, bias)

    def attend_to_source(self, layer: CrossAttention, query: Tensor) -> Tensor:
        assert self.source is not None
        encoder_states, source_padding = self.source
        cache = {} if self.cache is None else self.cache
        if layer not in cache:
            key_value = source_padding.unpack(layer.kv(encoder_states))
            cache[layer] = _split_heads(key_value, 2, layer.num_heads).transpose(0, 1)
        key, value = cache[layer].unbind(1)
        query = _split_heads(self.padding.unpack(query), 1, layer.num_heads).squeeze(0)
        return self._compute_attention(layer, query, key, value, None, self._cross_attention_bias)

    def _compute_attention(
        self,
        layer: Attention,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        m: Tensor | None,
        bias: Tensor,
    ) -> Tensor:
        """Return the attention-weighted sum of `value`, as [tokens, embed_dim].

        `query`, `key` and `value` are [batch, heads, time, head_dim]. `m` and `bias` broadcast to
        [batch, heads, query, key].
        """
        if (
            self.uses_fused_attention
            and layer.can_fuse
            and m is None
            and layer not in self.recorded_layers
        ):
            is_causal_only = self.is_causal and bias is self._self_attention_bias
            output = F.scaled_dot_product_attention(
                query,
                key,
                value,
                None if is_causal_only else bias.to(query.dtype),
                layer.dropout.rate if layer.dropout.training else 0.0,
                is_causal_only,
            )
        else:
            bias = bias.to(torch.promote_types(query.dtype, bias.dtype))
            weights = layer.compute_weights(query, key, m, bias)
            if layer in self.recorded_layers:
                self.recorded_weights[layer] = weights
            output = layer.dropout(weights.to(value.dtype)) @ value
        return self.padding.pack(output.transpose(1, 2).flatten(2))

    def get_previous_rows(self, cache_key: object, x: Tensor) -> Tensor:
        if self.cache is None:
            previous_rows = F.pad(x[:-1], (0, 0, 1, 0))
        else:
            padded_x = self.padding.unpack(x)
            previous_rows = self.padding.pack(self.cache.get(cache_key, padded_x))
            self.cache[cache_key] = padded_x
        return previous_rows * self.positions.gt(0)[:, None].to(x.dtype)

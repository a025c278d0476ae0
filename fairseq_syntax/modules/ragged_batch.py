"""The `Batch` for CPUs, which computes attention for each sentence without padding."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from fairseq_syntax.kernels.attention import AttentionConfig, attention_backward, attention_forward
from fairseq_syntax.modules.attention import Attention, CompactM, CrossAttention, SelfAttention

_EMPTY_TENSOR = torch.empty(0, 0, 0)
"""The kernel argument for an absent M or DP."""


class _RaggedAttentionFunction(torch.autograd.Function):
    """The autograd wrapper of `kernels.attention`, which documents the arguments.

    In self-attention, `memory` is None and `queries` holds Q, K and V.
    """

    @staticmethod
    def forward(
        context: Any,
        queries: Tensor,
        memory: Tensor | None,
        m: Tensor,
        spans: Tensor,
        dp: Tensor,
        config: AttentionConfig,
    ) -> Tensor:
        context.save_for_backward(queries, memory, m)
        context.spans, context.dp, context.config = spans, dp, config
        output = queries.new_empty(len(queries), config.embed_dim)
        attention_forward(
            queries, queries if memory is None else memory, spans, m, dp, config, output
        )
        return output

    @staticmethod
    def backward(context: Any, grad_output: Tensor) -> tuple[Tensor | None, ...]:
        queries, memory, m = context.saved_tensors
        grad_queries, grad_m = torch.empty_like(queries), torch.zeros_like(m)
        grad_memory = None if memory is None else torch.empty_like(memory)
        attention_backward(
            queries,
            queries if memory is None else memory,
            context.spans,
            m,
            context.dp,
            context.config,
            grad_output.contiguous(),
            grad_queries,
            grad_queries if memory is None else grad_memory,
            grad_m,
        )
        return grad_queries, grad_memory, grad_m, None, None, None


class RaggedBatch:
    """A batch of packed sentences. `spans` is [batch, 2]: each sentence's first row and length.

    A decoder batch is causal and has `source`: the encoder output and its spans. In training,
    `generate_seed` returns a new seed for each application of attention dropout.
    """

    def __init__(
        self,
        spans: Tensor,
        positions: Tensor,
        source: tuple[Tensor, Tensor] | None = None,
        generate_seed: Callable[[], int] | None = None,
    ) -> None:
        self.spans, self.positions, self.source = spans, positions, source
        self.generate_seed = generate_seed
        self.max_key_count = int(spans[:, 1].max())
        self._self_attention_spans = torch.cat([spans, spans], 1)

    def _create_kernel_config(
        self, layer: Attention, embed_dim: int, is_causal: bool = False, is_relative: bool = False
    ) -> AttentionConfig:
        rate, seed = (layer.dropout.rate, self.generate_seed()) if self.generate_seed else (0, 0)
        return AttentionConfig(
            layer.num_heads, embed_dim, is_causal, is_relative, float(rate), seed
        )

    def attend_to_self(
        self, layer: SelfAttention, qkv: Tensor, m: CompactM | None, dp: Tensor | None
    ) -> Tensor:
        config = self._create_kernel_config(
            layer,
            qkv.size(1) // 3,
            is_causal=self.source is not None,
            is_relative=m is not None and m.is_relative,
        )
        m_values = _EMPTY_TENSOR if m is None else m.values.float().contiguous()
        bias = _EMPTY_TENSOR if dp is None else dp[:, 0].float().contiguous()
        return _RaggedAttentionFunction.apply(
            qkv, None, m_values, self._self_attention_spans, bias, config
        )

    def attend_to_source(self, layer: CrossAttention, query: Tensor) -> Tensor:
        assert self.source is not None
        encoder_states, source_spans = self.source
        spans = torch.cat([self.spans, source_spans], 1)
        config = self._create_kernel_config(layer, query.size(1))
        return _RaggedAttentionFunction.apply(
            query, layer.kv(encoder_states), _EMPTY_TENSOR, spans, _EMPTY_TENSOR, config
        )

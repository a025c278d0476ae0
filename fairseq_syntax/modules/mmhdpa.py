"""Masked multi-head dependency parsing attention, MMHDPA (sections 4.2 and 4.3)."""

from typing import Any

import torch
from torch import Tensor, nn

from fairseq_syntax.modules.attention import SelfAttention
from fairseq_syntax.modules.batch import Batch
from fairseq_syntax.modules.convolution import CausalConvolution


class MMHDPA(SelfAttention):
    """Self-attention biased by the dependency matrix: softmax(QK'/sqrt(d) + DP) V (equation 3).

    With `uses_convolution`, Q, K and V first pass through one shared causal convolution.
    """

    def __init__(
        self, embed_dim: int, num_heads: int, dropout: float, uses_convolution: bool
    ) -> None:
        super().__init__(embed_dim, num_heads, dropout)
        self.convolution = CausalConvolution(embed_dim) if uses_convolution else None

    @torch.no_grad()
    def initialize_diagonal_attention(self) -> None:
        """Initialize the key projection to the query's, so each token attends mostly to itself.

        Without a residual connection, the current input token reaches the decoder only through
        this attention. Random weights average over the whole prefix, and training stalls.
        """
        nn.init.xavier_uniform_(self.q_proj.weight)
        self.k_proj.load_state_dict(self.q_proj.state_dict())
        if self.convolution is not None:  # Initialize it near the identity.
            self.convolution.weight.mul_(0.1)[..., -1] += 1
            self.convolution.bias.zero_()

    def forward(self, x: Tensor, batch: Batch, dp: Any = None) -> Tensor:
        """Apply equation 3 to `x`, [tokens, embed_dim]. `dp` is [batch, 1, query, key] or None."""
        qkv = self.qkv(x)
        if self.convolution is not None:
            qkv = self.convolution(qkv, batch)
        return self.out_proj(batch.attend_to_self(self, qkv, None, dp))

"""Positional embeddings, with the same values and parameter names as fairseq's."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class PositionalEmbedding(nn.Module):
    """A learned or sinusoidal table. As in fairseq, position 0 uses row `padding_index + 1`."""

    weight: Tensor

    def __init__(
        self, embed_dim: int, max_positions: int, padding_index: int, is_learned: bool
    ) -> None:
        super().__init__()
        self.offset = padding_index + 1
        row_count = max_positions + self.offset
        if is_learned:
            self.weight = nn.Parameter(torch.randn(row_count, embed_dim) * embed_dim**-0.5)
        else:
            half_dim = embed_dim // 2
            frequencies = torch.exp(torch.arange(half_dim) * -(math.log(10000) / (half_dim - 1)))
            angles = torch.arange(row_count)[:, None] * frequencies
            table = F.pad(torch.cat([angles.sin(), angles.cos()], 1), (0, embed_dim % 2))
            self.register_buffer("weight", table, persistent=False)

    def forward(self, positions: Tensor) -> Tensor:
        """Map zero-based `positions`, [tokens], to embeddings, [tokens, embed_dim]."""
        return F.embedding(positions + self.offset, self.weight)

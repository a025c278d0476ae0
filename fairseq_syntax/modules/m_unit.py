"""The encoder's M-unit (section 4.1): M = X W_M, which multiplies the scores in equation 2."""

import torch.nn.functional as F
from torch import Tensor, nn

from fairseq_syntax.modules.attention import CompactM
from fairseq_syntax.modules.batch import Batch


class SlicedLinear(nn.Linear):
    """A linear layer with `column_count` outputs per head, of which it can compute a prefix."""

    def __init__(self, embed_dim: int, num_heads: int, column_count: int) -> None:
        super().__init__(embed_dim, num_heads * column_count)
        self.num_heads, self.column_count = num_heads, column_count

    def slice_parameters(self, column_count: int) -> tuple[Tensor, Tensor]:
        """Return the weight and the bias of the first `column_count` columns of each head."""
        weight, bias = (
            parameter.unflatten(0, (self.num_heads, -1))[:, :column_count].flatten(0, 1)
            for parameter in (self.weight, self.bias)
        )
        return weight, bias

    def forward(self, x: Tensor, column_count: int | None = None) -> Tensor:
        """Project `x`, [tokens, embed_dim], to the first `column_count` columns of each head.

        The optimized replacements of this layer may return more columns.
        """
        return F.linear(x, *self.slice_parameters(column_count or self.column_count))


class MUnit(nn.Module):
    """The base class of M-units, in which each token predicts its own row of M."""

    def __init__(
        self, embed_dim: int, num_heads: int, column_count: int, should_init_near_one: bool
    ) -> None:
        super().__init__()
        self.num_heads, self.column_count = num_heads, column_count
        self.projection = SlicedLinear(embed_dim, num_heads, column_count)
        if should_init_near_one:
            nn.init.normal_(self.projection.weight, std=0.02 * embed_dim**-0.5)
            nn.init.ones_(self.projection.bias)

    def compute_columns(self, x: Tensor, column_count: int) -> Tensor:
        """Compute the first `column_count` columns of X W_M, as [tokens, heads, columns]."""
        return self.projection(x, column_count).unflatten(-1, (self.num_heads, -1))

    def compute_compact_m(self, x: Tensor, batch: Batch) -> CompactM:
        """Compute M in compact form. A subclass must override this method or `forward`."""
        return CompactM(self(x, batch))

    def forward(self, x: Tensor, batch: Batch) -> Tensor:
        """Compute M, [tokens, heads, key], from `x`, [tokens, embed_dim]."""
        return self.compute_compact_m(x, batch).expand_to_keys(batch)


class AbsoluteMUnit(MUnit):
    """The paper's M-unit, with one column per key position. M is 1 beyond the last column."""

    def compute_compact_m(self, x: Tensor, batch: Batch) -> CompactM:
        return CompactM(self.compute_columns(x, batch.max_key_count))


class RelativeMUnit(MUnit):
    """An M-unit with one column per signed query-key distance. Longer distances are clipped."""

    def compute_compact_m(self, x: Tensor, batch: Batch) -> CompactM:
        return CompactM(self.compute_columns(x, self.column_count), is_relative=True)

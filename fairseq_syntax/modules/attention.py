"""Multi-head attention, with fairseq's parameter names."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fairseq_syntax.modules.batch import Batch
from fairseq_syntax.modules.dropout import Dropout

_MIN_VECTORIZED_SOFTMAX_LENGTH = 16
_PROBE_LENGTH = 96


def attention_weights(query: Tensor, key: Tensor, m: Tensor | None, bias: Tensor) -> Tensor:
    """Compute softmax(QK'/sqrt(d) * M + DP): equation 2 with M, 3 with DP, and 1 with neither.

    `query` and `key` are [batch, heads, time, head_dim]. The result is [batch, heads, query, key],
    and `m` and `bias` broadcast to that shape. `bias` is DP, with -inf at masked keys.
    """
    scale = query.size(-1) ** -0.5
    if query.dtype == torch.float16:  # Unscaled scores, or scores * M, would overflow float16.
        query, scale = query * scale, 1.0
    scores = (query @ key.mT).to(bias.dtype)
    if m is not None:
        scores = scores * m
    scores = torch.add(bias, scores, alpha=scale)
    if scores.is_cpu and scores.size(-1) < _MIN_VECTORIZED_SOFTMAX_LENGTH:
        # A CPU softmax over so short a last dimension is five times slower than over the first.
        return scores.movedim(-1, 0).softmax(0).movedim(0, -1).contiguous()
    return scores.softmax(-1)


@cache
def _matches_kernels(formula: Callable[..., Tensor]) -> bool:
    """Return whether `formula` equals the formula of the kernels on fixed random inputs."""
    generator = torch.Generator().manual_seed(0)
    query, key = torch.randn(2, 1, 2, _PROBE_LENGTH, 16, generator=generator)
    random_m, bias = torch.randn(2, 1, 2, _PROBE_LENGTH, _PROBE_LENGTH, generator=generator)
    with torch.random.fork_rng(devices=[]), torch.autocast("cpu", enabled=False):
        scores = query @ key.mT / query.size(-1) ** 0.5
        return all(
            torch.allclose(
                formula(query, key, m, bias),
                (scores * (1 if m is None else m) + bias).softmax(-1),
                atol=1e-5,
            )
            for m in (random_m, None)
        )


def is_formula_unchanged() -> bool:
    """Return False if `attention_weights` has been edited or replaced.

    The CPU kernels and PyTorch's fused attention do not call that function, so they must be
    disabled in that case.
    """
    return _matches_kernels(attention_weights)


class CompactM(NamedTuple):
    """The matrix M before expansion to one column per key. `values` is [tokens, heads, columns].

    By default a column is a key position, and M is 1 beyond the last column. With `is_relative`,
    a column is a signed distance from the query: the middle column is distance 0, and longer
    distances are clipped to the first and last columns.
    """

    values: Tensor
    is_relative: bool = False

    def expand_to_keys(self, batch: Batch) -> Tensor:
        """Return M as [tokens, heads, key]."""
        _, num_heads, column_count = self.values.shape
        if not self.is_relative:
            return F.pad(self.values, (0, batch.max_key_count - column_count), value=1.0)
        max_distance = column_count // 2
        key_positions = torch.arange(batch.max_key_count, device=self.values.device)
        distances = key_positions - batch.positions[:, None, None]
        column_indices = distances.clamp_(-max_distance, max_distance).add_(max_distance)
        return self.values.gather(-1, column_indices.expand(-1, num_heads, -1))


class FusedLinear:
    """Linear layers that share an input, computed with one matrix multiplication."""

    def __init__(self, *linears: nn.Linear) -> None:
        self.linears = linears

    @property
    def weight(self) -> Tensor:
        return torch.cat([linear.weight for linear in self.linears])

    @property
    def bias(self) -> Tensor:
        return torch.cat([linear.bias for linear in self.linears])

    def __call__(self, x: Tensor) -> Tensor:
        return F.linear(x, self.weight, self.bias)


class Attention(nn.Module):
    """The projections and the weight formula that self-attention and cross-attention share."""

    def __init__(self, embed_dim: int, num_heads: int, dropout: float, source_dim: int) -> None:
        super().__init__()
        self.num_heads = num_heads
        is_overridden = type(self).compute_weights is not Attention.compute_weights
        self.can_fuse = not is_overridden and is_formula_unchanged()
        """Whether a kernel may replace `compute_weights`."""
        self.k_proj = nn.Linear(source_dim, embed_dim)
        self.v_proj = nn.Linear(source_dim, embed_dim)
        self.q_proj = nn.Linear(embed_dim, embed_dim)
        self.out_proj = nn.Linear(embed_dim, embed_dim)
        self.dropout = Dropout(dropout)
        for projection in (self.k_proj, self.v_proj, self.q_proj):
            nn.init.xavier_uniform_(projection.weight, gain=2**-0.5)
        nn.init.xavier_uniform_(self.out_proj.weight)
        nn.init.zeros_(self.out_proj.bias)

    def compute_weights(self, query: Tensor, key: Tensor, m: Tensor | None, bias: Tensor) -> Tensor:
        """Call `attention_weights`. Override this method to implement an attention variant."""
        return attention_weights(query, key, m, bias)


class SelfAttention(Attention):
    def __init__(self, embed_dim: int, num_heads: int, dropout: float) -> None:
        super().__init__(embed_dim, num_heads, dropout, embed_dim)
        self.qkv = FusedLinear(self.q_proj, self.k_proj, self.v_proj)

    def forward(self, x: Tensor, batch: Batch, m: CompactM | None = None) -> Tensor:
        """Apply equation 1, or equation 2 with `m`, to `x` of shape [tokens, embed_dim]."""
        return self.out_proj(batch.attend_to_self(self, self.qkv(x), m, None))


class CrossAttention(Attention):
    """Encoder-decoder attention. The `Batch` applies `kv` to the source once per sentence."""

    def __init__(self, embed_dim: int, num_heads: int, dropout: float, source_dim: int) -> None:
        super().__init__(embed_dim, num_heads, dropout, source_dim)
        self.kv = FusedLinear(self.k_proj, self.v_proj)

    def forward(self, x: Tensor, batch: Batch) -> Tensor:
        """Attend from `x`, [tokens, embed_dim], to the encoder output in `batch`."""
        return self.out_proj(batch.attend_to_source(self, self.q_proj(x)))

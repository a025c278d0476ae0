"""The interface through which layers perform operations that span a sentence's tokens."""

from typing import Protocol

from torch import Tensor

lazy from fairseq_syntax.modules.attention import CompactM, CrossAttention, SelfAttention


class Batch(Protocol):
    positions: Tensor
    """[tokens]: the zero-based position of each token in its sentence."""

    max_key_count: int
    """The maximum number of self-attention keys of any token. Only the encoder reads it."""

    def attend_to_self(
        self, layer: SelfAttention, qkv: Tensor, m: CompactM | None, dp: Tensor | None
    ) -> Tensor:
        """Compute self-attention, [tokens, embed_dim], from `qkv`, [tokens, 3 * embed_dim].

        `dp` is [batch, 1, query, key].
        """

    def attend_to_source(self, layer: CrossAttention, query: Tensor) -> Tensor:
        """Compute cross-attention. `query` and the result are [tokens, embed_dim]."""

    def get_previous_rows(self, cache_key: object, x: Tensor) -> Tensor:
        """Return the preceding token's row for each row of `x`, or zeros at position 0.

        `x` is [tokens, channels]. Incremental decoding caches it under `cache_key`. The batches
        for CPUs omit this method, because a kernel replaces the convolution that calls it.
        """

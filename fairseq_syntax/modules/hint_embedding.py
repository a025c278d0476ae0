"""The embedding of the lexicon hints that `mongolian.lexicon_hints` packs into source ids."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fairseq_syntax.mongolian.lexicon_hints import CHANNEL_BITS

_CHANNEL_MASK = 2**CHANNEL_BITS - 1
_CONTEXT_OFFSETS = -2, -1, 1, 2


class HintEmbedding(nn.Module):
    """One embedding table per hint channel, and one per context position around a token.

    Each hint has two channels: the spelling of a related word, and its conversion.
    """

    def __init__(self, vocabulary_size: int, embed_dim: int, hint_count: int) -> None:
        super().__init__()
        self.vocabulary_size, self.channel_count = vocabulary_size, 2 * hint_count
        row_count = (self.channel_count + len(_CONTEXT_OFFSETS)) * vocabulary_size
        self.weight = nn.Parameter(
            torch.randn(row_count, embed_dim) * (self.channel_count * embed_dim) ** -0.5
        )

    def forward(self, packed_ids: Tensor, positions: Tensor) -> tuple[Tensor, Tensor]:
        """Return the word's token ids, and the sum of its hint and context embeddings.

        The arguments and the token ids are [tokens]. The sum is [tokens, embed_dim].
        """
        token_ids, *hint_ids = (
            (packed_ids >> (CHANNEL_BITS * channel)) & _CHANNEL_MASK
            for channel in range(1 + self.channel_count)
        )
        # A context position outside the token's word gets id 0.
        context_ids = [
            token_ids.roll(offset) * (positions.roll(offset) + offset == positions)
            for offset in _CONTEXT_OFFSETS
        ]
        feature_ids = torch.stack(hint_ids + context_ids, 1)
        table_indices = torch.arange(feature_ids.size(1), device=packed_ids.device)
        row_indices = feature_ids + self.vocabulary_size * table_indices
        return token_ids, F.embedding_bag(row_indices, self.weight, mode="sum")

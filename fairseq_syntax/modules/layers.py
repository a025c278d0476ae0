"""The Transformer encoder and decoder layers."""

from collections.abc import Callable

from torch import Tensor, nn

from fairseq_syntax.modules.activations import ACTIVATIONS
from fairseq_syntax.modules.attention import CrossAttention, SelfAttention
from fairseq_syntax.modules.batch import Batch
from fairseq_syntax.modules.config import LayerConfig
from fairseq_syntax.modules.dropout import Dropout
from fairseq_syntax.modules.m_unit import MUnit


class Residual(nn.Module):
    """A residual connection around a sublayer, with dropout and pre- or post-normalization."""

    def __init__(self, config: LayerConfig) -> None:
        super().__init__()
        self.normalize_before = config.normalize_before
        self.dropout = Dropout(config.dropout)

    def forward(self, x: Tensor, norm: nn.Module, sublayer: Callable[[Tensor], Tensor]) -> Tensor:
        if self.normalize_before:
            return self.dropout.add_residual(x, sublayer(norm(x)))
        return norm(self.dropout.add_residual(x, sublayer(x)))


class Layer(nn.Module):
    """The self-attention and feed-forward sublayers that encoder and decoder layers both have."""

    def __init__(self, config: LayerConfig) -> None:
        super().__init__()
        self.residual = Residual(config)
        self.self_attn = SelfAttention(config.embed_dim, config.num_heads, config.attention_dropout)
        self.self_attn_layer_norm = nn.LayerNorm(config.embed_dim)
        self.fc1 = nn.Linear(config.embed_dim, config.ffn_embed_dim)
        self.activation = ACTIVATIONS[config.activation]
        self.activation_dropout = Dropout(config.activation_dropout)
        self.fc2 = nn.Linear(config.ffn_embed_dim, config.embed_dim)
        self.final_layer_norm = nn.LayerNorm(config.embed_dim)

    def feed_forward(self, x: Tensor) -> Tensor:
        return self.fc2(self.activation_dropout(self.activation(self.fc1(x))))


class EncoderLayer(Layer):
    def __init__(self, config: LayerConfig, m_unit: MUnit | None) -> None:
        super().__init__(config)
        self.m_unit = m_unit

    def forward(self, x: Tensor, batch: Batch) -> Tensor:
        """Apply self-attention and the feed-forward network to `x`, [tokens, embed_dim]."""

        def apply_self_attention(x: Tensor) -> Tensor:
            m = None if self.m_unit is None else self.m_unit.compute_compact_m(x, batch)
            return self.self_attn(x, batch, m)

        x = self.residual(x, self.self_attn_layer_norm, apply_self_attention)
        return self.residual(x, self.final_layer_norm, self.feed_forward)


class DecoderLayer(Layer):
    def __init__(self, config: LayerConfig, source_dim: int) -> None:
        super().__init__(config)
        self.encoder_attn = CrossAttention(
            config.embed_dim, config.num_heads, config.attention_dropout, source_dim
        )
        self.encoder_attn_layer_norm = nn.LayerNorm(config.embed_dim)

    def forward(self, x: Tensor, batch: Batch) -> Tensor:
        """Apply self-attention, cross-attention and feed-forward to `x`, [tokens, embed_dim]."""
        x = self.residual(x, self.self_attn_layer_norm, lambda x: self.self_attn(x, batch))
        x = self.residual(x, self.encoder_attn_layer_norm, lambda x: self.encoder_attn(x, batch))
        return self.residual(x, self.final_layer_norm, self.feed_forward)

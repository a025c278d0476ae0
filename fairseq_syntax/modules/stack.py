"""The encoder and the decoder: embeddings, a stack of layers and a final layer normalization."""

from typing import Self

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint as checkpoint_activations

from fairseq_syntax.checkpoints.serialization import Checkpoint
from fairseq_syntax.errors import InputError
from fairseq_syntax.modules.attention import is_formula_unchanged
from fairseq_syntax.modules.batch import Batch
from fairseq_syntax.modules.config import ModelConfig
from fairseq_syntax.modules.dropout import Dropout
from fairseq_syntax.modules.hint_embedding import HintEmbedding
from fairseq_syntax.modules.layers import DecoderLayer, EncoderLayer, Residual
from fairseq_syntax.modules.m_unit import AbsoluteMUnit, MUnit, RelativeMUnit
from fairseq_syntax.modules.mmhdpa import MMHDPA
from fairseq_syntax.modules.positions import PositionalEmbedding
from fairseq_syntax.text.vocabulary import EOS, PAD


class LayerStack(nn.Module):
    """The base class of `Encoder` and `Decoder`.

    `kwargs` is passed to the constructor of the fairseq base class, if a subclass has one.
    """

    def __init__(
        self, config: ModelConfig, side: str, embedding: nn.Embedding, **kwargs: object
    ) -> None:
        super().__init__(**kwargs)
        if config.edited_formula and is_formula_unchanged():
            raise InputError(
                "the model was trained with an edited attention_weights; restore that edit, or "
                "pass the --user-dir that applies it"
            )
        self.config, self.layer_config = config, config.get_layer_config(side)
        self.position_count = (
            config.max_source_positions if side == "encoder" else config.max_target_positions
        )
        self.layerdrop = config.get_side_value(side, "layerdrop")
        embed_dim = self.layer_config.embed_dim
        # fairseq's `transformer` reads this buffer when it loads a state dict.
        self.register_buffer("version", torch.tensor([3.0]))
        self.embed_tokens, self.vocabulary_size = embedding, embedding.num_embeddings
        self.embed_scale = 1.0 if config.no_scale_embedding else embed_dim**0.5
        self.embed_positions = None
        if not config.no_token_positional_embeddings:
            self.embed_positions = PositionalEmbedding(
                embed_dim, self.position_count, PAD, config.get_side_value(side, "learned_pos")
            )
        self.layernorm_embedding = nn.LayerNorm(embed_dim) if config.layernorm_embedding else None
        self.dropout = Dropout(config.dropout)
        self.layers = nn.ModuleList()
        self.layer_norm = nn.LayerNorm(embed_dim) if self.layer_config.normalize_before else None

    def max_positions(self) -> int:
        return self.position_count

    def run_embedding_layers(self, token_embeddings: Tensor, batch: Batch) -> Tensor:
        """Scale `token_embeddings`, [tokens, embed_dim], add positions, normalize and drop out."""
        if self.embed_positions is None:
            x = token_embeddings * self.embed_scale
        else:
            x = self.embed_positions(batch.positions).add(token_embeddings, alpha=self.embed_scale)
        if self.layernorm_embedding is not None:
            x = self.layernorm_embedding(x)
        return self.dropout(x)

    def run_layers(self, x: Tensor, batch: Batch) -> Tensor:
        """Apply the layers and any final normalization to `x`, [tokens, embed_dim]."""
        for layer in self.layers:
            if self.training and self.layerdrop and torch.rand(()) < self.layerdrop:
                continue
            if self.training and self.config.checkpoint_activations:
                x = checkpoint_activations(layer, x, batch, use_reentrant=False)
            else:
                x = layer(x, batch)
        return x if self.layer_norm is None else self.layer_norm(x)


class Encoder(LayerStack):
    def __init__(self, config: ModelConfig, embedding: nn.Embedding, **kwargs: object) -> None:
        super().__init__(config, "encoder", embedding, **kwargs)
        self.layers.extend(
            EncoderLayer(self.layer_config, self._create_m_unit(config))
            for _ in range(config.encoder_layers)
        )
        self.embed_hints = None
        if config.lexicon_hints:
            self.embed_hints = HintEmbedding(
                embedding.num_embeddings, embedding.embedding_dim, config.lexicon_hints
            )

    @staticmethod
    def _create_m_unit(config: ModelConfig) -> MUnit | None:
        embed_dim, num_heads = config.encoder_embed_dim, config.encoder_attention_heads
        should_init_near_one = config.m_unit_init == "one"
        if config.m_unit == "absolute":
            return AbsoluteMUnit(
                embed_dim, num_heads, config.m_unit_positions, should_init_near_one
            )
        if config.m_unit == "relative":
            return RelativeMUnit(
                embed_dim, num_heads, 2 * config.m_unit_distance + 1, should_init_near_one
            )
        return None

    def encode(self, token_ids: Tensor, batch: Batch) -> Tensor:
        """Map `token_ids`, [tokens], to encoder states, [tokens, embed_dim]."""
        if self.embed_hints is None:
            x = self.embed_tokens(token_ids)
        else:
            token_ids, hint_embeddings = self.embed_hints(token_ids, batch.positions)
            x = self.embed_tokens(token_ids) + hint_embeddings
        return self.run_layers(self.run_embedding_layers(x, batch), batch)


class Decoder(LayerStack):
    def __init__(self, config: ModelConfig, embedding: nn.Embedding, **kwargs: object) -> None:
        super().__init__(config, "decoder", embedding, **kwargs)
        embed_dim = config.decoder_embed_dim
        self.mmhdpa = self.mmhdpa_residual = None
        if config.mmhdpa:
            num_heads = config.mmhdpa_heads or config.decoder_attention_heads
            self.mmhdpa = MMHDPA(
                embed_dim, num_heads, config.attention_dropout, config.mmhdpa_convolution
            )
            if config.mmhdpa_init == "self":
                self.mmhdpa.initialize_diagonal_attention()
            if config.mmhdpa_residual:
                self.mmhdpa_residual = Residual(self.layer_config)
                self.mmhdpa_layer_norm = nn.LayerNorm(embed_dim)
        self.layers.extend(
            DecoderLayer(self.layer_config, config.encoder_embed_dim)
            for _ in range(config.decoder_layers)
        )
        if config.no_decoder_final_norm:
            self.layer_norm = None
        self.output_projection = nn.Linear(embed_dim, embedding.num_embeddings, config.output_bias)
        if config.output_bias:
            nn.init.zeros_(self.output_projection.bias)
        if config.share_decoder_input_output_embed or config.share_all_embeddings:
            self.output_projection.weight = embedding.weight
        else:
            nn.init.normal_(self.output_projection.weight, std=embed_dim**-0.5)

    def decode(self, token_ids: Tensor, batch: Batch, dp: Tensor | None = None) -> Tensor:
        """Map `token_ids`, [tokens], to features, [tokens, embed_dim].

        `dp` is the dependency matrix for MMHDPA, [batch, 1, query, key].
        """
        x = self.run_embedding_layers(self.embed_tokens(token_ids), batch)
        if (mmhdpa := self.mmhdpa) is not None:
            if self.mmhdpa_residual is None:
                x = mmhdpa(x, batch, dp).to(x.dtype)
            else:
                x = self.mmhdpa_residual(x, self.mmhdpa_layer_norm, lambda x: mmhdpa(x, batch, dp))
        return self.run_layers(x, batch)

    def output_layer(self, features: Tensor) -> Tensor:
        """Project `features`, [..., embed_dim], to logits, [..., vocabulary].

        Outside training, `end_penalty` offsets the tendency of an uncertain model to stop early.
        """
        logits = self.output_projection(features)
        if self.config.end_penalty and not self.training:
            logits[..., EOS] -= self.config.end_penalty
        return logits


class InferenceModel(nn.Module):
    """The encoder and decoder without fairseq. It loads `SyntaxTransformer` checkpoints."""

    def __init__(
        self, config: ModelConfig, source_vocabulary_size: int, target_vocabulary_size: int
    ) -> None:
        super().__init__()
        self.encoder = Encoder(
            config, nn.Embedding(source_vocabulary_size, config.encoder_embed_dim)
        )
        self.decoder = Decoder(
            config, nn.Embedding(target_vocabulary_size, config.decoder_embed_dim)
        )

    @classmethod
    def from_checkpoint(
        cls, checkpoint: Checkpoint, vocabulary_sizes: tuple[int, int], device: str | None
    ) -> Self:
        config = ModelConfig.from_flags(checkpoint.flags)
        return checkpoint.load_into(lambda: cls(config, *vocabulary_sizes), device)

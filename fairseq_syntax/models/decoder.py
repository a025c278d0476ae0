"""The adapter from `Decoder` to fairseq's incremental decoder interface."""

from typing import Any

import torch
from fairseq.models import FairseqIncrementalDecoder
from torch import Tensor

from fairseq_syntax.models.encoder import EncoderOut
from fairseq_syntax.modules.padded_batch import IncrementalState, PaddedBatch
from fairseq_syntax.modules.padding import Padding
from fairseq_syntax.modules.stack import Decoder
from fairseq_syntax.modules.syntax_matrices import (
    build_decoder_syntax_matrix,
    compute_attention_loss,
)
from fairseq_syntax.text.vocabulary import PAD


class SyntaxDecoder(Decoder, FairseqIncrementalDecoder):
    need_attn = False

    def forward(
        self,
        prev_output_tokens: Tensor,
        encoder_out: EncoderOut,
        incremental_state: IncrementalState | None = None,
        features_only: bool = False,
        tree: Tensor | None = None,
    ) -> tuple[Tensor, dict[str, Any]]:
        """Return logits, [batch, time, vocabulary], and fairseq's dictionary of extra outputs.

        `prev_output_tokens` is [batch, time]. `tree` is [batch, time, 2], indexed by target
        position. With `incremental_state`, only the last time step is computed.
        """
        token_mask = prev_output_tokens.ne(PAD)
        source_padding = Padding.from_mask(~encoder_out["encoder_padding_mask"][0])
        encoder_states = source_padding.pack(encoder_out["encoder_out"][0].transpose(0, 1))
        recorded_layers = (
            set(self.modules()) if self.need_attn else self.get_supervised_attention(tree)
        )
        batch = PaddedBatch(
            token_mask, (encoder_states, source_padding), incremental_state, recorded_layers
        )
        if incremental_state is not None:
            prev_output_tokens, token_mask = prev_output_tokens[:, -1:], token_mask[:, -1:]
        padding = Padding.from_mask(token_mask)
        x, syntax_loss = self.decode_with_tree(padding.pack(prev_output_tokens), batch, tree)
        if not features_only:
            x = self.output_layer(x)
        extra_outputs: dict[str, Any] = {"attn": [None]}
        if syntax_loss is not None:
            extra_outputs["syntax_loss"] = syntax_loss
        if self.need_attn:
            # The last recorded weights are those of the last layer's cross-attention.
            alignment = list(batch.recorded_weights.values())[-1].mean(1)
            extra_outputs["attn"] = [padding.unpack(batch.padding.pack(alignment))]
        return padding.unpack(x), extra_outputs

    def decode_with_tree(
        self, token_ids: Tensor, batch: Any, tree: Tensor | None
    ) -> tuple[Tensor, Tensor | None]:
        """Return the features, [tokens, embed_dim], and the syntax loss if a head is supervised.

        `tree` is used only in training, because inference has no target sentence. `batch` must
        record the attention weights of the layer that `get_supervised_attention` returns.
        """
        config = self.config
        if tree is None or not self.training or config.syntax == "off":
            return self.decode(token_ids, batch), None
        if config.syntax_dropout:
            tree = tree * torch.rand(len(tree), 1, 1, device=tree.device).ge(config.syntax_dropout)
        dp = build_decoder_syntax_matrix(tree, config.syntax_links, config.syntax_row)
        if config.syntax == "bias":
            return self.decode(token_ids, batch, dp[:, None] * config.syntax_weight), None
        features = self.decode(token_ids, batch)
        weights = batch.recorded_weights.get(self.get_supervised_attention(tree)[0])
        if weights is None:  # LayerDrop skipped the supervised layer.
            return features, None
        loss = compute_attention_loss(weights[:, 0], dp * batch.padding.token_mask[:, :, None])
        return features, config.syntax_weight * loss

    def get_supervised_attention(self, tree: Tensor | None) -> list[Any]:
        """Return a list of the attention layer whose first head `tree` supervises, if any."""
        if tree is None or not self.training or self.config.syntax != "supervise":
            return []
        layer_number = self.config.syntax_layer
        return [self.layers[layer_number - 1].self_attn if layer_number else self.mmhdpa]

    def extract_features(self, *args: Any, **kwargs: Any) -> tuple[Tensor, dict[str, Any]]:
        kwargs["features_only"] = True
        return self.forward(*args, **kwargs)

    def reorder_incremental_state(self, state: IncrementalState, new_order: Tensor) -> None:
        state.update({key: tensor.index_select(0, new_order) for key, tensor in state.items()})

    # fairseq's version visits every submodule at each step, but one dictionary holds all the state.
    reorder_incremental_state_scripting = reorder_incremental_state

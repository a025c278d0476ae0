"""`SyntaxTransformer`, the translation model that is registered with fairseq."""

import logging
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from typing import Any

import torch
from fairseq import utils
from fairseq.data import Dictionary
from fairseq.dataclass.utils import gen_parser_from_dataclass
from fairseq.models import FairseqEncoderDecoderModel, register_model
from fairseq.models.transformer import TransformerConfig
from fairseq.tasks import FairseqTask
from torch import Tensor, nn

from fairseq_syntax.data.collation import StaticBatch
from fairseq_syntax.errors import InputError
from fairseq_syntax.models.config import add_plugin_flags, validate_model_flags
from fairseq_syntax.models.decoder import SyntaxDecoder
from fairseq_syntax.models.encoder import SyntaxEncoder
from fairseq_syntax.modules.attention import (
    Attention,
    CompactM,
    SelfAttention,
    is_formula_unchanged,
)
from fairseq_syntax.modules.config import ModelConfig
from fairseq_syntax.modules.dropout import Dropout
from fairseq_syntax.modules.padded_batch import PaddedBatch
from fairseq_syntax.modules.padding import Padding
from fairseq_syntax.modules.ragged_batch import RaggedBatch
from fairseq_syntax.text.vocabulary import PAD

logger = logging.getLogger(__name__)


def _create_embedding(config: ModelConfig, side: str, dictionary: Dictionary) -> nn.Embedding:
    embed_dim = config.get_side_value(side, "embed_dim")
    weight = torch.randn(len(dictionary), embed_dim) * (config.embed_init_std or embed_dim**-0.5)
    weight[PAD] = 0
    embedding = nn.Embedding.from_pretrained(weight, freeze=False, padding_idx=PAD)
    if path := config.get_side_value(side, "embed_path"):
        utils.load_embedding(utils.parse_embedding(path), dictionary, embedding)
    return embedding


def _get_static_indices(static_batch: StaticBatch, side: str) -> tuple[Padding, Tensor]:
    """Return the padding and the token positions of `side`, which is "source" or "target"."""
    token_mask, cell_indices, row_indices, row_mask, positions = (
        static_batch[f"{side}_{name}"]
        for name in ("token_mask", "cell_indices", "row_indices", "row_mask", "positions")
    )
    return Padding(token_mask, (cell_indices, row_indices, row_mask)), positions


class _RecordingRaggedBatch(RaggedBatch):
    """A decoder batch that delegates the self-attention of recorded layers to `padded_batch`.

    The CPU kernels do not return attention weights, which the syntax loss requires.
    """

    def __init__(self, padded_batch: PaddedBatch, spans: Tensor, **kwargs: Any) -> None:
        super().__init__(spans, padded_batch.positions, **kwargs)
        self.padded_batch = padded_batch
        self.padding, self.recorded_weights = padded_batch.padding, padded_batch.recorded_weights

    def attend_to_self(
        self, layer: SelfAttention, qkv: Tensor, m: CompactM | None, dp: Tensor | None
    ) -> Tensor:
        if layer in self.padded_batch.recorded_layers:
            return self.padded_batch.attend_to_self(layer, qkv, m, dp)
        return super().attend_to_self(layer, qkv, m, dp)


@register_model("syntax_transformer")
class SyntaxTransformer(FairseqEncoderDecoderModel):
    """A Transformer with an optional M-unit in the encoder and MMHDPA in the decoder."""

    can_extend_vocabulary = False
    """Whether the model may load a checkpoint whose vocabulary is a prefix of the model's."""
    has_random_weights = True
    """Whether the weights still have their random initial values."""

    @classmethod
    def add_args(cls, parser: ArgumentParser) -> None:
        """Add the flags without defaults, so that a preset can detect which the user passed."""
        add_plugin_flags(parser)
        gen_parser_from_dataclass(parser, TransformerConfig(), delete_default=True, with_prefix="")

    @classmethod
    def build_model(cls, args: Namespace, task: FairseqTask) -> SyntaxTransformer:
        if not is_formula_unchanged():
            logger.warning("attention_weights is edited, so the plain layers replace the kernels")
            args.edited_formula = True
        config = validate_model_flags(args, allows_unknown_flags=cls is not SyntaxTransformer)
        source_dictionary, target_dictionary = task.source_dictionary, task.target_dictionary
        source_embedding = _create_embedding(config, "encoder", source_dictionary)
        encoder = SyntaxEncoder(config, source_embedding, dictionary=source_dictionary)
        if not config.share_all_embeddings:
            target_embedding = _create_embedding(config, "decoder", target_dictionary)
        elif (
            source_dictionary == target_dictionary
            and config.encoder_embed_dim == config.decoder_embed_dim
            and config.decoder_embed_path in (None, config.encoder_embed_path)
        ):
            target_embedding = source_embedding
        else:
            raise InputError(
                "--share-all-embeddings requires a joined dictionary (fairseq-preprocess "
                "--joined-dictionary), equal --encoder-embed-dim and --decoder-embed-dim, and no "
                "separate --decoder-embed-path"
            )
        model = cls(encoder, SyntaxDecoder(config, target_embedding, dictionary=target_dictionary))
        if config.plain_layers:
            model.use_plain_layers()
        return model

    def _get_attention_layers(self) -> list[Attention]:
        return [module for module in self.modules() if isinstance(module, Attention)]

    def use_plain_layers(self) -> None:
        for layer in self._get_attention_layers():
            layer.can_fuse = False

    @property
    def can_use_kernels(self) -> bool:
        """Whether the optimized train step and the fast search are equivalent to this model.

        They replace many layers and bypass `forward`, so they would ignore a subclass's changes.
        """
        return type(self) is SyntaxTransformer and all(
            layer.can_fuse for layer in self._get_attention_layers()
        )

    @property
    def needs_trees(self) -> bool:
        return self.decoder.config.syntax != "off"

    def forward(
        self,
        src_tokens: Tensor | None = None,
        src_lengths: Tensor | None = None,
        prev_output_tokens: Tensor | None = None,
        static_batch: StaticBatch | None = None,
        **kwargs: Any,
    ) -> tuple[Tensor, Any]:
        if static_batch is not None:
            return self.forward_static_batch(static_batch)
        return self.decoder(prev_output_tokens, self.encoder(src_tokens), **kwargs)

    def forward_static_batch(
        self, static_batch: StaticBatch, generate_seed: Callable[[], int] | None = None
    ) -> tuple[Tensor, Tensor | None]:
        """Return the logits, [rows, vocabulary], and the syntax loss if a head is supervised.

        With `generate_seed`, which supplies dropout seeds, attention runs in the CPU kernels.
        """
        source_padding, source_positions = _get_static_indices(static_batch, "source")
        target_padding, target_positions = _get_static_indices(static_batch, "target")
        source_spans, tree = static_batch["source_spans"], static_batch.get("tree")
        source_batch: Any = PaddedBatch(
            source_padding.token_mask, static_indices=(source_padding, source_positions)
        )
        if generate_seed:
            source_batch = RaggedBatch(source_spans, source_positions, generate_seed=generate_seed)
        encoder_states = self.encoder.encode(static_batch["source_ids"], source_batch)
        target_batch: Any = PaddedBatch(
            target_padding.token_mask,
            source=(encoder_states, source_padding),
            recorded_layers=self.decoder.get_supervised_attention(tree),
            static_indices=(target_padding, target_positions),
        )
        if generate_seed:
            target_batch = _RecordingRaggedBatch(
                target_batch,
                static_batch["target_spans"],
                source=(encoder_states, source_spans),
                generate_seed=generate_seed,
            )
        features, syntax_loss = self.decoder.decode_with_tree(
            static_batch["target_ids"], target_batch, tree
        )
        return self.decoder.output_layer(features), syntax_loss

    def upgrade_state_dict(self, state_dict: dict[str, Tensor]) -> None:
        """Extend the embeddings and the output projection in `state_dict` to the vocabulary size.

        A new token's row is its random initial value plus the mean of the trained rows. Nothing is
        extended unless `can_extend_vocabulary` is set.
        """
        self.has_random_weights = False
        if self.can_extend_vocabulary:
            for name, initial_rows in self.state_dict().items():
                trained_rows = state_dict.get(name, initial_rows)
                is_per_token = ".embed_tokens." in name or ".output_projection." in name
                if is_per_token and len(trained_rows) < len(initial_rows):
                    new_rows = initial_rows[len(trained_rows) :].to(trained_rows)
                    state_dict[name] = torch.cat([trained_rows, new_rows + trained_rows.mean(0)])

    def set_num_updates(self, num_updates: int) -> None:
        """Skip fairseq's traversal of all modules at each update; no layer uses `num_updates`."""

    def prepare_for_inference_(self, cfg: Any) -> None:
        super().prepare_for_inference_(cfg)
        self.decoder.need_attn = bool(cfg.generation.print_alignment or cfg.generation.replace_unk)
        if cfg.generation.retain_dropout_modules:
            raise InputError("--retain-dropout-modules is not supported; use --retain-dropout")
        for module in self.modules():
            if isinstance(module, Dropout):
                module.training = cfg.generation.retain_dropout

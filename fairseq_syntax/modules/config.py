"""The model configuration. Each field is named after its command-line flag."""

from argparse import Namespace
from dataclasses import dataclass, field, fields
from typing import Any, Self

from fairseq_syntax.errors import InputError
from fairseq_syntax.modules.activations import ACTIVATIONS
from fairseq_syntax.modules.syntax_matrices import SYNTAX_MATRIX_BUILDERS
from fairseq_syntax.mongolian.lexicon_hints import MAX_HINT_COUNT
from fairseq_syntax.text.vocabulary import MAX_POSITIONS

NEGATABLE_FLAGS = [
    "encoder_normalize_before",
    "decoder_normalize_before",
    "share_decoder_input_output_embed",
    "output_bias",
    "mmhdpa",
    "mmhdpa_residual",
    "mmhdpa_convolution",
]
"""Boolean flags that at least one preset enables, and that therefore have a ``--no-`` form."""


def format_flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _declare_flag(default: Any, help_text: str, *choices: str) -> Any:
    """Create the dataclass field for a flag that fairseq's `transformer` does not have."""
    return field(default=default, metadata={"help": help_text, "choices": choices or None})


@dataclass(frozen=True)
class LayerConfig:
    embed_dim: int
    ffn_embed_dim: int
    num_heads: int
    normalize_before: bool
    activation: str
    dropout: float
    attention_dropout: float
    activation_dropout: float


@dataclass(frozen=True)
class ModelConfig:
    """The supported flags of fairseq's `transformer`, with its defaults, and the plugin's flags."""

    encoder_embed_dim: int = 512
    encoder_ffn_embed_dim: int = 2048
    encoder_attention_heads: int = 8
    encoder_layers: int = 6
    encoder_normalize_before: bool = False
    encoder_learned_pos: bool = False
    encoder_layerdrop: float = 0.0
    encoder_embed_path: str | None = None
    decoder_embed_dim: int = 512
    decoder_ffn_embed_dim: int = 2048
    decoder_attention_heads: int = 8
    decoder_layers: int = 6
    decoder_normalize_before: bool = False
    decoder_learned_pos: bool = False
    decoder_layerdrop: float = 0.0
    decoder_embed_path: str | None = None
    dropout: float = 0.1
    attention_dropout: float = 0.0
    activation_dropout: float = 0.0
    relu_dropout: float = 0.0
    max_source_positions: int = MAX_POSITIONS
    max_target_positions: int = MAX_POSITIONS
    share_decoder_input_output_embed: bool = False
    share_all_embeddings: bool = False
    no_token_positional_embeddings: bool = False
    layernorm_embedding: bool = False
    no_scale_embedding: bool = False
    no_decoder_final_norm: bool = False
    checkpoint_activations: bool = False

    activation_fn: str = _declare_flag("relu", "activation function", *ACTIVATIONS)
    output_bias: bool = _declare_flag(False, "add a bias to the output projection")
    embed_init_std: float = _declare_flag(
        0.0, "standard deviation of the initial embeddings; 0 means 1/sqrt(embed_dim)"
    )
    end_penalty: float = _declare_flag(
        0.0, "value subtracted from the end-of-sentence logit, except in training"
    )
    m_unit: str = _declare_flag(
        "off", "index M by key position or by query-key distance", "off", "absolute", "relative"
    )
    m_unit_positions: int = _declare_flag(
        102, "number of key positions of an absolute M; M is 1 at later positions"
    )
    m_unit_distance: int = _declare_flag(
        8, "maximum distance of a relative M; longer distances are clipped"
    )
    m_unit_init: str = _declare_flag(
        "one", "initialize M near 1, or like any linear layer", "one", "random"
    )
    mmhdpa: bool = _declare_flag(False, "insert MMHDPA before the first decoder layer")
    mmhdpa_heads: int = _declare_flag(
        0, "number of MMHDPA heads; 0 means --decoder-attention-heads"
    )
    mmhdpa_residual: bool = _declare_flag(
        False, "add a residual connection and layer normalization to MMHDPA"
    )
    mmhdpa_convolution: bool = _declare_flag(False, "convolve MMHDPA's Q, K and V, as in Primer-EZ")
    mmhdpa_init: str = _declare_flag(
        "self",
        "initialize MMHDPA so that each token attends to itself, or randomly",
        "self",
        "random",
    )
    syntax: str = _declare_flag(
        "off",
        "in training, add DP to MMHDPA's scores, or supervise an attention head with it",
        "off",
        "bias",
        "supervise",
    )
    syntax_weight: float = _declare_flag(
        1.0, "score bias for each dependency, or the weight of the syntax loss"
    )
    syntax_row: str = _declare_flag(
        "input", "which token a row of DP describes", "input", "predicted", "next"
    )
    # The choices are a dictionary view, so they include the values that a --user-dir registers.
    syntax_links: str = field(
        default="both",
        metadata={
            "help": "which tokens the syntax matrix links",
            "choices": SYNTAX_MATRIX_BUILDERS.keys(),
        },
    )
    syntax_layer: int = _declare_flag(
        0, "the decoder layer whose first head is supervised; 0 means MMHDPA"
    )
    syntax_dropout: float = _declare_flag(
        0.0, "probability of dropping a sentence's tree in an update"
    )
    lexicon_hints: int = _declare_flag(
        0, "in conversion, the number of related lexicon words in the model's input: 0 to 3"
    )

    plain_layers: bool = False  # A flag of the plugin's tasks, saved with the model.
    edited_formula: bool = False  # Not a flag: trained with an edited `attention_weights`.

    @classmethod
    def from_flags(cls, args: Namespace) -> Self:
        flag_values = {flag.name: getattr(args, flag.name, None) for flag in fields(cls)}
        return cls(**{name: value for name, value in flag_values.items() if value is not None})

    def to_flags(self) -> dict[str, Any]:
        """Return the flags that rebuild this model under any preset. Boolean flags map to True."""
        flags: dict[str, Any] = {}
        for name, value in vars(self).items():
            if value is False and name in NEGATABLE_FLAGS:
                flags[format_flag(f"no_{name}")] = True
            elif value is not False and not name.endswith(("embed_path", "edited_formula")):
                flags[format_flag(name)] = value
        return flags

    def __post_init__(self) -> None:
        for name, max_value in (
            ("syntax_layer", self.decoder_layers),
            ("syntax_dropout", 1),
            ("lexicon_hints", MAX_HINT_COUNT),
        ):
            if not 0 <= getattr(self, name) <= max_value:
                raise InputError(
                    f"the range of {format_flag(name)} is from 0 to {max_value}, "
                    f"but its value is {getattr(self, name)}"
                )
        if self.syntax_links not in SYNTAX_MATRIX_BUILDERS:
            raise InputError(
                f"--syntax-links must be one of {', '.join(SYNTAX_MATRIX_BUILDERS)}; to use "
                f"{self.syntax_links}, pass the --user-dir that registers it"
            )
        for flag in fields(self):
            choices = flag.metadata.get("choices")
            if choices and getattr(self, flag.name) not in choices:
                raise InputError(f"{format_flag(flag.name)} must be one of {', '.join(choices)}")
        if self.syntax == "bias" and self.syntax_row == "next":
            raise InputError("--syntax-row next requires --syntax supervise")
        has_supervised_layer = self.syntax == "supervise" and self.syntax_layer > 0
        if has_supervised_layer and self.checkpoint_activations:
            raise InputError("--syntax-layer is incompatible with --checkpoint-activations")
        if self.syntax != "off" and not (self.mmhdpa or has_supervised_layer):
            raise InputError(
                f"--syntax {self.syntax} requires MMHDPA: pass --mmhdpa, or change --arch"
            )
        for name, embed_dim in (
            ("encoder_attention_heads", self.encoder_embed_dim),
            ("decoder_attention_heads", self.decoder_embed_dim),
            ("mmhdpa_heads", self.decoder_embed_dim),
        ):
            if (num_heads := getattr(self, name)) and embed_dim % num_heads:
                raise InputError(
                    f"{format_flag(name)} {num_heads} does not divide the embedding dimension, "
                    f"{embed_dim}"
                )

    def get_side_value(self, side: str, name: str) -> Any:
        """Return the field `{side}_{name}`, where `side` is "encoder" or "decoder"."""
        return getattr(self, f"{side}_{name}")

    def get_layer_config(self, side: str) -> LayerConfig:
        return LayerConfig(
            embed_dim=self.get_side_value(side, "embed_dim"),
            ffn_embed_dim=self.get_side_value(side, "ffn_embed_dim"),
            num_heads=self.get_side_value(side, "attention_heads"),
            normalize_before=self.get_side_value(side, "normalize_before"),
            activation=self.activation_fn,
            dropout=self.dropout,
            attention_dropout=self.attention_dropout,
            activation_dropout=self.activation_dropout or self.relu_dropout,
        )

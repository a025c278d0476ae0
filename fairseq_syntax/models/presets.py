"""The model presets that ``--arch`` selects."""

from argparse import Namespace
from dataclasses import asdict
from functools import partial
from typing import Any

from fairseq.models import ARCH_CONFIG_REGISTRY, ARCH_MODEL_REGISTRY, register_model_architecture

from fairseq_syntax.models.config import set_missing_flags
from fairseq_syntax.models.transformer import SyntaxTransformer
from fairseq_syntax.modules.config import ModelConfig

Preset = dict[str, Any]

_RECOMMENDED_PRESET: Preset = {
    "encoder_layers": 3,
    "decoder_layers": 2,
    "encoder_embed_dim": 256,
    "encoder_ffn_embed_dim": 512,
    "encoder_attention_heads": 4,
    "decoder_attention_heads": 4,
    "encoder_normalize_before": True,
    "decoder_normalize_before": True,
    "share_decoder_input_output_embed": True,
    "dropout": 0.2,
    "attention_dropout": 0.1,
    "activation_dropout": 0.1,
    "m_unit": "relative",
    "mmhdpa": True,
    "mmhdpa_residual": True,
    "mmhdpa_init": "random",
    "mmhdpa_convolution": True,
}

_PAPER_PRESET: Preset = {
    "encoder_layers": 6,
    "decoder_layers": 6,
    "encoder_embed_dim": 256,
    "encoder_ffn_embed_dim": 2048,
    "encoder_attention_heads": 8,
    "decoder_attention_heads": 8,
    "dropout": 0.2,
    "activation_fn": "leaky_relu",
    "output_bias": True,
}
_PRIMER_EZ_OVERRIDES: Preset = {
    "encoder_layers": 5,
    "decoder_layers": 5,
    "activation_fn": "squared_leaky_relu",
    "mmhdpa_convolution": True,
}
_OVERRIDES_BY_VARIANT: dict[str, Preset] = {
    "baseline": {},
    "enc": {"m_unit": "absolute"},
    "dec": {"mmhdpa": True},
    "enc_dec": {"m_unit": "absolute", "mmhdpa": True},
}

# Tensor2Tensor's transformer_tiny, at the size that scored best in the conversion paper.
_CONVERSION_PRESET: Preset = {
    "encoder_layers": 6,
    "decoder_layers": 6,
    "encoder_embed_dim": 128,
    "encoder_ffn_embed_dim": 512,
    "encoder_attention_heads": 4,
    "decoder_attention_heads": 4,
    "encoder_normalize_before": True,
    "decoder_normalize_before": True,
    "share_decoder_input_output_embed": True,
    "dropout": 0.1,
    "attention_dropout": 0.1,
    "activation_dropout": 0.1,
}

PRESETS: dict[str, Preset] = {
    "syntax_transformer": _RECOMMENDED_PRESET,
    "conversion_transformer": _CONVERSION_PRESET,
}
for _variant, _overrides in _OVERRIDES_BY_VARIANT.items():
    PRESETS[f"syntax_transformer_{_variant}"] = _PAPER_PRESET | _overrides
    PRESETS[f"syntax_transformer_{_variant}_ez"] = _PAPER_PRESET | _overrides | _PRIMER_EZ_OVERRIDES


def _apply_preset(preset: Preset, args: Namespace) -> None:
    """Set every flag that `args` lacks, so that a checkpoint fully describes its model."""
    set_missing_flags(args, preset)
    set_missing_flags(
        args,
        {
            "decoder_embed_dim": args.encoder_embed_dim,
            "decoder_ffn_embed_dim": args.encoder_ffn_embed_dim,
        },
    )
    set_missing_flags(args, asdict(ModelConfig()))


def register_preset(model: str, arch: str, base: str = "syntax_transformer", **flags: Any) -> None:
    """Register ``--arch arch`` for the fairseq model `model`, as the preset `base` plus `flags`."""
    register_model_architecture(model, arch)(partial(_apply_preset, PRESETS[base] | flags))


def has_plugin_layers(arch: str) -> bool:
    """Return whether `arch` is registered for `SyntaxTransformer` or for a subclass."""
    return issubclass(ARCH_MODEL_REGISTRY.get(arch, object), SyntaxTransformer)


def get_preset_config(arch: str) -> ModelConfig | None:
    """Return the default config of `arch`, or None if it is not a `SyntaxTransformer` preset."""
    if not has_plugin_layers(arch):
        return None
    args = Namespace()
    ARCH_CONFIG_REGISTRY[arch](args)
    return ModelConfig.from_flags(args)


for _arch in PRESETS:
    register_preset("syntax_transformer", _arch, base=_arch)

"""Record the attention weights of one forced-decoding pass, for plugin and fairseq models."""

from collections import defaultdict
from contextlib import ExitStack
from functools import partial
from typing import Any, NamedTuple
from unittest.mock import patch

import torch
from torch import Tensor, nn

from fairseq_syntax.modules.attention import Attention, CrossAttention
from fairseq_syntax.modules.mmhdpa import MMHDPA
from fairseq_syntax.modules.padded_batch import PaddedBatch
from fairseq_syntax.modules.stack import InferenceModel
from fairseq_syntax.text.vocabulary import EOS

type _WeightsByField = defaultdict[str, list[Any]]
"""For each attention field of `AttentionRecording`, the weights of its layers in call order."""


class AttentionRecording(NamedTuple):
    """The output probabilities and the attention weights of one forward pass.

    Each attention field is [layers, heads, query, key], or None if the model does not expose it.
    `without_m` has the encoder's weights for the same queries and keys, with M set to 1.
    """

    probabilities: Tensor  # [target, vocabulary]
    cross: Tensor | None
    encoder: Tensor | None
    without_m: Tensor | None
    m: Tensor | None
    mmhdpa: Tensor | None


def _hook_plugin_attention(
    layer: Attention, field_name: str, weights: _WeightsByField, exit_stack: ExitStack
) -> None:
    """Append the weights of `layer` to `weights[field_name]` until `exit_stack` closes."""
    compute_weights = layer.compute_weights

    def record_weights(query: Tensor, key: Tensor, m: Tensor | None, bias: Tensor) -> Tensor:
        if m is not None:
            weights["m"].append(m)
            weights["without_m"].append(compute_weights(query, key, None, bias))
        weights[field_name].append(compute_weights(query, key, m, bias))
        return weights[field_name][-1]

    exit_stack.enter_context(patch.multiple(layer, compute_weights=record_weights, can_fuse=False))


def _hook_fairseq_attention(layer: nn.Module, weights: list[Any], exit_stack: ExitStack) -> None:
    """Append the per-head weights of `layer` to `weights` until `exit_stack` closes."""

    def request_weights(_: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        return args, kwargs | {"need_weights": True, "need_head_weights": True}

    # Otherwise fairseq calls PyTorch's attention, which averages over the heads.
    exit_stack.enter_context(patch.object(layer, "skip_embed_dim_check", True))
    exit_stack.enter_context(layer.register_forward_pre_hook(request_weights, with_kwargs=True))
    exit_stack.enter_context(
        layer.register_forward_hook(lambda _, __, output: weights.append(output[1]))
    )


def _install_hooks(model: Any, exit_stack: ExitStack) -> _WeightsByField:
    """Return the lists that the attention layers of `model` fill until `exit_stack` closes."""
    weights: _WeightsByField = defaultdict(list)
    for stack, field_name in ((model.encoder, "encoder"), (model.decoder, "cross")):
        for module in stack.modules():
            if hasattr(module, "need_attn"):
                exit_stack.enter_context(patch.object(module, "need_attn", True))
            if isinstance(module, MMHDPA):
                _hook_plugin_attention(module, "mmhdpa", weights, exit_stack)
            elif isinstance(module, Attention if field_name == "encoder" else CrossAttention):
                _hook_plugin_attention(module, field_name, weights, exit_stack)
            # This attribute identifies fairseq's MultiheadAttention without importing fairseq.
            elif getattr(module, "encoder_decoder_attention", None) == (field_name == "cross"):
                _hook_fairseq_attention(module, weights[field_name], exit_stack)
    return weights


def _run_forward_pass(model: Any, source_ids: Tensor, previous_ids: Tensor) -> tuple[Tensor, Any]:
    """Return [target, vocabulary] probabilities, and the attention that the decoder returns.

    `source_ids` and `previous_ids` are [1, time].
    """
    if not isinstance(model, InferenceModel):
        output = model(source_ids, source_ids.new_tensor([source_ids.size(1)]), previous_ids)
        attention = output[1].get("attn") if isinstance(output[1], dict) else output[1]
        return model.get_normalized_probs(output, log_probs=False)[0], attention
    source_batch = PaddedBatch(torch.ones_like(source_ids, dtype=torch.bool))
    encoder_states = model.encoder.encode(source_batch.padding.pack(source_ids), source_batch)
    target_mask = torch.ones_like(previous_ids, dtype=torch.bool)
    target_batch = PaddedBatch(target_mask, (encoder_states, source_batch.padding))
    features = model.decoder.decode(target_batch.padding.pack(previous_ids), target_batch)
    return model.decoder.output_layer(features)[: previous_ids.size(1)].softmax(-1), None


def _stack_layers(weights: list[Any], query_count: int, key_count: int) -> Tensor | None:
    """Return [layers, heads, query, key] for the layers that have one key for each token."""
    layers = [
        layer.reshape(-1, query_count, key_count)
        for layer in weights
        if isinstance(layer, Tensor) and layer.shape[-2:] == (query_count, key_count)
    ]
    layers = [layer for layer in layers if layer.shape == layers[-1].shape]
    return torch.stack(layers).float().cpu() if layers else None


@torch.inference_mode()
def record_attention(
    model: Any, source_ids: list[int], target_ids: list[int]
) -> AttentionRecording:
    """Run `model`, an `InferenceModel` or a fairseq model, on token ids that end with EOS."""
    to_tensor = partial(torch.tensor, device=next(model.parameters()).device)
    with ExitStack() as exit_stack:
        weights = _install_hooks(model, exit_stack)
        probabilities, attention = _run_forward_pass(
            model, to_tensor([source_ids]), to_tensor([[EOS, *target_ids[:-1]]])
        )
    # fairseq's LSTM and convolutional decoders have no MultiheadAttention, and return the weights.
    cross_weights = weights["cross"] or (attention if isinstance(attention, list) else [attention])
    return AttentionRecording(
        probabilities.cpu(),
        _stack_layers(cross_weights, len(target_ids), len(source_ids)),
        _stack_layers(weights["encoder"], len(source_ids), len(source_ids)),
        _stack_layers(weights["without_m"], len(source_ids), len(source_ids)),
        _stack_layers(weights["m"], len(source_ids), len(source_ids)),
        _stack_layers(weights["mmhdpa"], len(target_ids), len(target_ids)),
    )

"""Tests of the CPU attention and dropout kernels, including sentences longer than one tile."""

from types import SimpleNamespace

import pytest
import torch
from torch.testing import assert_close

from fairseq_syntax.modules.attention import CompactM, CrossAttention, SelfAttention
from fairseq_syntax.modules.padded_batch import PaddedBatch
from fairseq_syntax.modules.padding import Padding
from fairseq_syntax.modules.ragged_batch import RaggedBatch
from fairseq_syntax.training.cpu_layers import FusedDropout

QUERY_LENGTHS = torch.tensor([70, 1, 33, 16])
SOURCE_LENGTHS = torch.tensor([5, 49, 32, 1])
EMBED_DIM, NUM_HEADS = 72, 2


def create_spans(lengths):
    return torch.stack([lengths.cumsum(0) - lengths, lengths], 1)


def create_token_mask(lengths):
    return torch.arange(lengths.max()) < lengths[:, None]


@pytest.mark.parametrize("variant", ["standard", "absolute_m", "relative_m", "causal", "cross"])
def test_attention_kernel_matches_pytorch_outputs_and_gradients(variant):
    torch.manual_seed(0)
    qkv, encoder_states = torch.randn(120, 3 * EMBED_DIM), torch.randn(87, EMBED_DIM)
    m_values = 1 + torch.randn(120, NUM_HEADS, 41 if variant == "absolute_m" else 9) / 2
    inputs = [tensor.requires_grad_() for tensor in (qkv, encoder_states, m_values)]
    is_decoder = variant in ("causal", "cross")
    source_padding = Padding.from_mask(create_token_mask(SOURCE_LENGTHS))
    padded_batch = PaddedBatch(
        create_token_mask(QUERY_LENGTHS), (encoder_states, source_padding) if is_decoder else None
    )
    ragged_batch = RaggedBatch(
        create_spans(QUERY_LENGTHS),
        padded_batch.positions,
        (encoder_states, create_spans(SOURCE_LENGTHS)) if is_decoder else None,
    )
    m = CompactM(m_values, variant == "relative_m") if variant.endswith("_m") else None
    dp = torch.randn(4, 1, 70, 70) if variant == "causal" else None
    self_attention = SelfAttention(EMBED_DIM, NUM_HEADS, 0)
    cross_attention = CrossAttention(EMBED_DIM, NUM_HEADS, 0, EMBED_DIM)
    grad_output = torch.randn(120, EMBED_DIM)

    def compute_output_and_gradients(batch):
        if variant == "cross":
            output = batch.attend_to_source(cross_attention, qkv[:, :EMBED_DIM].contiguous())
        else:
            output = batch.attend_to_self(self_attention, qkv, m, dp)
        return output, torch.autograd.grad(output, inputs, grad_output, materialize_grads=True)

    assert_close(
        compute_output_and_gradients(ragged_batch),
        compute_output_and_gradients(padded_batch),
        atol=3e-5,
        rtol=1e-4,
    )


def test_attention_dropout_zeroes_the_configured_fraction_of_weights():
    layer = SimpleNamespace(num_heads=1, dropout=SimpleNamespace(rate=0.3))
    # With equal scores and one-hot values, the output equals the attention weights.
    qkv = torch.cat([torch.zeros(64, 128), torch.eye(64)], 1).repeat(20, 1)
    batch = RaggedBatch(create_spans(torch.full((20,), 64)), None, None, lambda: 7)
    weights = batch.attend_to_self(layer, qkv, None, None)
    assert weights.eq(0).float().mean().item() == pytest.approx(0.3, abs=0.01)
    assert weights.sum(1).mean().item() == pytest.approx(1, abs=0.01)
    assert len(weights.unique(dim=0)) == len(weights)


@pytest.mark.parametrize("dropout_rate", [0.001, 0.3])
def test_dropout_preserves_the_mean_and_is_independent_across_seeds(dropout_rate):
    x = torch.ones(100_003, 8, requires_grad=True)
    output, reseeded_output = (
        FusedDropout(dropout_rate, lambda seed=seed: seed)(x) for seed in (1, 2**30)
    )
    assert_close(
        output.eq(0).float().mean(0), torch.full((8,), dropout_rate), atol=0.0005, rtol=0.05
    )
    assert output.mean().item() == pytest.approx(1, abs=0.005)
    overlap_fraction = (output + reseeded_output).eq(0).float().mean().item()
    assert overlap_fraction == pytest.approx(dropout_rate**2, abs=0.002)
    assert_close(torch.autograd.grad(output.sum(), x)[0], output)

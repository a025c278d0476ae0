"""Comparisons of the layers' outputs and gradients with the paper's equations, written as loops."""

import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

from fairseq_syntax.modules.attention import SelfAttention, attention_weights
from fairseq_syntax.modules.m_unit import AbsoluteMUnit, RelativeMUnit
from fairseq_syntax.modules.mmhdpa import MMHDPA
from fairseq_syntax.modules.padded_batch import PaddedBatch
from fairseq_syntax.modules.padding import Padding
from fairseq_syntax.modules.syntax_matrices import build_dependency_matrix
from fairseq_syntax.syntax.tree import Word, align_to_characters

EMBED_DIM, NUM_HEADS, SENTENCE_LENGTHS = 12, 3, (7, 4)
HEAD_DIM = EMBED_DIM // NUM_HEADS


def compute_reference_attention(layer, query, key, value, adjust_score, is_causal):
    """Compute attention for one sentence. `query`, `key` and `value` are [time, embed_dim].

    `adjust_score(score, head, i, j)` applies M or DP to the scaled score of query i and key j.
    """
    token_outputs = []
    for i in range(len(query)):
        head_outputs = []
        for head in range(NUM_HEADS):
            head_slice = slice(head * HEAD_DIM, (head + 1) * HEAD_DIM)
            key_count = i + 1 if is_causal else len(query)
            scores = [
                adjust_score(query[i, head_slice] @ key[j, head_slice] / HEAD_DIM**0.5, head, i, j)
                for j in range(key_count)
            ]
            head_outputs.append(torch.stack(scores).softmax(0) @ value[:key_count, head_slice])
        token_outputs.append(torch.cat(head_outputs))
    return layer.out_proj(torch.stack(token_outputs))


def assert_outputs_and_gradients_close(actual, expected, inputs):
    assert_close(actual, expected)
    grad_output = torch.randn_like(actual)
    gradients = [torch.autograd.grad(output, inputs, grad_output) for output in (actual, expected)]
    assert_close(*gradients)


def create_token_mask(is_left_padded=False):
    token_mask = torch.arange(max(SENTENCE_LENGTHS)) < torch.tensor(SENTENCE_LENGTHS)[:, None]
    return token_mask.flip(1) if is_left_padded else token_mask


@pytest.mark.parametrize("is_left_padded", [False, True])
@pytest.mark.parametrize(
    ("m_unit_class", "column_count"), [(AbsoluteMUnit, 9), (AbsoluteMUnit, 5), (RelativeMUnit, 5)]
)
def test_m_unit_attention_matches_equation_2(m_unit_class, column_count, is_left_padded):
    torch.manual_seed(0)
    layer = SelfAttention(EMBED_DIM, NUM_HEADS, 0.0).double()
    m_unit = m_unit_class(EMBED_DIM, NUM_HEADS, column_count, should_init_near_one=False).double()
    x = torch.randn(sum(SENTENCE_LENGTHS), EMBED_DIM, dtype=torch.double, requires_grad=True)
    batch = PaddedBatch(create_token_mask(is_left_padded))
    actual = layer(x, batch, m_unit.compute_compact_m(x, batch))

    def compute_reference(x):
        m = F.linear(x, m_unit.projection.weight, m_unit.projection.bias)
        m = m.view(len(x), NUM_HEADS, column_count)

        def multiply_by_m(score, head, i, j):
            if m_unit_class is RelativeMUnit:
                return score * m[i, head, max(-2, min(2, j - i)) + 2]
            return score * m[i, head, j] if j < column_count else score

        qkv = layer.q_proj(x), layer.k_proj(x), layer.v_proj(x)
        return compute_reference_attention(layer, *qkv, multiply_by_m, is_causal=False)

    expected = torch.cat([compute_reference(sentence) for sentence in x.split(SENTENCE_LENGTHS)])
    assert_outputs_and_gradients_close(
        actual, expected, [x, *layer.parameters(), *m_unit.parameters()]
    )


@pytest.mark.parametrize("uses_convolution", [False, True])
def test_mmhdpa_matches_equation_3(uses_convolution):
    torch.manual_seed(0)
    layer = MMHDPA(EMBED_DIM, NUM_HEADS, 0.0, uses_convolution).double()
    x = torch.randn(sum(SENTENCE_LENGTHS), EMBED_DIM, dtype=torch.double, requires_grad=True)
    token_mask = create_token_mask()
    dp = torch.rand(2, 7, 7).round().double()
    actual = layer(x, PaddedBatch(token_mask, source=(x, Padding(token_mask))), dp[:, None])

    def compute_reference(x, dp):
        qkv = [layer.q_proj(x), layer.k_proj(x), layer.v_proj(x)]
        if layer.convolution:
            weight, bias = layer.convolution.weight, layer.convolution.bias
            qkv = [
                F.conv1d(F.pad(projection.T, (2, 0)), weight, bias, groups=EMBED_DIM).T
                for projection in qkv
            ]
        return compute_reference_attention(
            layer, *qkv, lambda score, _, i, j: score + dp[i, j], is_causal=True
        )

    expected = torch.cat(list(map(compute_reference, x.split(SENTENCE_LENGTHS), dp, strict=True)))
    assert_outputs_and_gradients_close(actual, expected, [x, *layer.parameters()])


def test_dependency_matrix_matches_the_paper_example():
    sentences = [
        [Word("我", 2), Word("喜欢", 0), Word("看书", 2), Word("。", 2)],
        [Word("你", 2), Word("爱", 0), Word("音乐", 2), Word("。", 2)],
    ]
    tree = align_to_characters("我喜欢看书。你爱音乐。", sentences)
    expected = torch.zeros(11, 11, dtype=torch.bool)
    links_by_token = {0: [1, 2], 1: [3, 4, 5], 2: [3, 4, 5], 6: [7], 7: [8, 9, 10]}
    for token_index, linked_indices in links_by_token.items():
        expected[token_index, linked_indices] = expected[linked_indices, token_index] = True
    assert torch.equal(build_dependency_matrix(torch.tensor([tree]))[0], expected)


def test_roots_spaces_and_padding_have_no_links():
    assert not build_dependency_matrix(torch.tensor([[(1, 0), (0, 0), (2, 0), (0, 0)]])).any()


def test_m_is_initialized_near_one():
    m_unit = AbsoluteMUnit(EMBED_DIM, NUM_HEADS, 9, should_init_near_one=True)
    m = m_unit(torch.randn(11, EMBED_DIM), PaddedBatch(create_token_mask()))
    assert_close(m, torch.ones_like(m), atol=0.15, rtol=0)


def test_scores_multiplied_by_m_do_not_overflow_float16():
    query = torch.full((1, 1, 2, 4), 30.0).half()
    m = torch.tensor([[500.0, 400.0]] * 2).half()
    weights = attention_weights(query, query, m, torch.zeros(()))
    assert weights.flatten().tolist() == [1, 0, 1, 0]

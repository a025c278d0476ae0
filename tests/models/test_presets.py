"""Tests of the properties that hold for every value of --arch."""

import pytest
import torch
from fairseq.sequence_generator import SequenceGenerator
from torch.testing import assert_close

from fairseq_syntax.models.presets import PRESETS
from fairseq_syntax.modules.padded_batch import PaddedBatch
from fairseq_syntax.modules.padding import Padding
from tests.helpers.models import (
    PAD,
    SMALL_MODEL_FLAGS,
    build_model,
    collate_batch,
    compute_logits,
    create_dictionary,
    generate_sentences,
)

TABLE_2_PARAMETER_COUNTS = {
    "baseline": 48_787_909,
    "enc": 50_046_181,
    "dec": 49_051_077,
    "enc_dec": 50_309_349,
}
TABLE_4_PARAMETER_COUNTS = {
    "baseline": 45_894_085,
    "enc": 46_942_645,
    "dec": 46_157_253,
    "enc_dec": 47_205_813,
}
TOLERANCES = {"atol": 1e-4, "rtol": 1e-4}


def count_parameters(flags):
    with torch.device("meta"):
        model = build_model(
            flags,
            source_vocabulary_size=110_047,
            target_vocabulary_size=6_341,
            should_perturb_weights=False,
        )
    return sum(parameter.numel() for parameter in model.parameters())


@pytest.mark.parametrize("variant", TABLE_2_PARAMETER_COUNTS)
def test_parameter_counts_match_the_paper(variant):
    arch_flag = f"--arch syntax_transformer_{variant}"
    five_layer_count = TABLE_4_PARAMETER_COUNTS[variant]
    convolution_parameter_count = 1024 if "dec" in variant else 0
    assert count_parameters(arch_flag) == TABLE_2_PARAMETER_COUNTS[variant]
    assert (
        count_parameters(f"{arch_flag} --encoder-layers 5 --decoder-layers 5") == five_layer_count
    )
    assert count_parameters(f"{arch_flag}_ez") == five_layer_count + convolution_parameter_count


@pytest.fixture(scope="module", params=PRESETS)
def model(request):
    return build_model(f"--arch {request.param} {SMALL_MODEL_FLAGS} --m-unit-positions 8")


@torch.no_grad()
def test_incremental_decoding_with_reordering_equals_full_decoding(model):
    source_ids = collate_batch(generate_sentences(5, 11, 2))
    previous_ids = collate_batch(generate_sentences(6, 6, 6, seed=1), should_shift_right=True)
    full_logits = compute_logits(model, source_ids, previous_ids)
    encoder_out, incremental_state = model.encoder(source_ids), {}
    for step in range(previous_ids.size(1)):
        new_order = torch.tensor([2, 0, 0] if step == 4 else [1, 2, 0])
        encoder_out = model.encoder.reorder_encoder_out(encoder_out, new_order)
        model.decoder.reorder_incremental_state_scripting(incremental_state, new_order)
        previous_ids, full_logits = previous_ids[new_order], full_logits[new_order]
        logits, _ = model.decoder(
            previous_ids[:, : step + 1], encoder_out, incremental_state=incremental_state
        )
        assert_close(logits[:, 0], full_logits[:, step], **TOLERANCES)


def test_decoder_is_causal(model):
    source_ids = collate_batch(generate_sentences(5))
    previous_ids = collate_batch(generate_sentences(7), should_shift_right=True)
    original_logits = compute_logits(model, source_ids, previous_ids)
    for position in range(1, 8):
        modified_ids = previous_ids.clone()
        modified_ids[0, position] = 3
        modified_logits = compute_logits(model, source_ids, modified_ids)
        assert torch.equal(original_logits[:, :position], modified_logits[:, :position])
        assert not torch.allclose(original_logits[:, position], modified_logits[:, position])


@pytest.mark.parametrize("is_source_left_padded", [False, True])
@pytest.mark.parametrize("is_target_left_padded", [False, True])
def test_padding_does_not_change_logits(model, is_source_left_padded, is_target_left_padded):
    sources, targets = generate_sentences(3, 12, 7), generate_sentences(9, 2, 5, seed=1)
    source_ids = collate_batch(sources, is_source_left_padded)
    previous_ids = collate_batch(targets, is_target_left_padded, should_shift_right=True)
    batch_logits = compute_logits(model, source_ids, previous_ids)
    for row, (source, target) in enumerate(zip(sources, targets, strict=True)):
        single_logits = compute_logits(
            model, collate_batch([source]), collate_batch([target], should_shift_right=True)
        )
        assert_close(batch_logits[row, previous_ids[row] != PAD], single_logits[0], **TOLERANCES)


def test_batched_generation_equals_single_with_left_or_right_padding(model):
    generator = SequenceGenerator([model], create_dictionary(30), beam_size=3, max_len_b=8)

    def translate_batch(sentences, is_left_padded):
        source_ids = collate_batch(sentences, is_left_padded)
        net_input = {"src_tokens": source_ids, "src_lengths": source_ids.ne(PAD).sum(1)}
        nbest_lists = generator.generate([model], {"net_input": net_input})
        return [(hypotheses[0]["tokens"], hypotheses[0]["score"]) for hypotheses in nbest_lists]

    sources = generate_sentences(3, 12, 7)
    expected = [translate_batch([source], False)[0] for source in sources]
    for is_left_padded in (False, True):
        assert_close(translate_batch(sources, is_left_padded), expected, **TOLERANCES)


def test_every_parameter_has_a_finite_gradient(model):
    logits = compute_logits(
        model,
        collate_batch(generate_sentences(3, 6)),
        collate_batch(generate_sentences(4, 2), should_shift_right=True),
    )
    gradients = torch.autograd.grad(logits.square().sum(), list(model.parameters()))
    assert all(gradient.isfinite().all() for gradient in gradients)


@pytest.mark.parametrize(("mmhdpa_init", "is_diagonal"), [("self", True), ("random", False)])
def test_mmhdpa_init_self_gives_diagonal_attention(mmhdpa_init, is_diagonal):
    flags = "--arch syntax_transformer_dec_ez --encoder-layers 1 --decoder-layers 1"
    decoder = build_model(
        f"{flags} --mmhdpa-init {mmhdpa_init}", should_perturb_weights=False
    ).decoder
    token_mask = torch.ones(1, 20, dtype=torch.bool)
    batch = PaddedBatch(
        token_mask, (torch.zeros(20, 256), Padding(token_mask)), recorded_layers=[decoder.mmhdpa]
    )
    decoder.decode(torch.arange(4, 24), batch)
    diagonal_weights = batch.recorded_weights[decoder.mmhdpa].diagonal(dim1=2, dim2=3)
    assert (diagonal_weights.mean() > 0.7) == is_diagonal

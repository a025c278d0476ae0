"""Tests that each flag of fairseq's `transformer` either behaves as in fairseq or is rejected."""

import pytest
import torch
from fairseq.models.transformer import TransformerConfig
from torch.testing import assert_close

from fairseq_syntax import InputError
from fairseq_syntax.models.config import get_unsupported_flags
from fairseq_syntax.modules.config import ModelConfig, format_flag
from fairseq_syntax.recipes.flags import flags_to_arguments
from tests.helpers.models import (
    PAD,
    SMALL_MODEL_FLAGS,
    build_model,
    collate_batch,
    compute_logits,
    generate_sentences,
    parse_training_flags,
)

BASELINE_FLAGS = (
    f"--arch syntax_transformer_baseline --no-output-bias --activation-fn relu {SMALL_MODEL_FLAGS}"
)
SOURCE_IDS = collate_batch(generate_sentences(4, 9, 6), should_pad_left=True)
PREVIOUS_IDS = collate_batch(generate_sentences(5, 3, 8, seed=1), should_shift_right=True)
TARGET_MASK = PREVIOUS_IDS != PAD


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "--encoder-normalize-before --decoder-normalize-before",
        "--decoder-normalize-before --no-decoder-final-norm",
        "--share-decoder-input-output-embed --activation-fn gelu",
        "--share-all-embeddings --no-scale-embedding",
        "--encoder-learned-pos --decoder-learned-pos --max-source-positions 20 "
        "--max-target-positions 9",
        "--layernorm-embedding --no-token-positional-embeddings",
        "--decoder-embed-dim 16 --decoder-ffn-embed-dim 20 --decoder-attention-heads 2",
    ],
)
def test_fairseq_transformer_loads_baseline_weights_and_has_equal_logits(flags):
    plugin_model = build_model(f"{BASELINE_FLAGS} {flags}")
    fairseq_model = build_model(f"--arch transformer {SMALL_MODEL_FLAGS} {flags}")
    fairseq_model.load_state_dict(plugin_model.state_dict(), strict=True)
    actual, expected = (
        compute_logits(model, SOURCE_IDS, PREVIOUS_IDS)[TARGET_MASK]
        for model in (plugin_model, fairseq_model)
    )
    assert_close(actual, expected, atol=1e-5, rtol=1e-5)


def test_alignments_match_fairseq_transformer():
    plugin_model = build_model(BASELINE_FLAGS)
    fairseq_model = build_model(f"--arch transformer {SMALL_MODEL_FLAGS}")
    fairseq_model.load_state_dict(plugin_model.state_dict())
    plugin_model.decoder.need_attn = True
    actual, expected = (
        model(SOURCE_IDS, None, PREVIOUS_IDS)[1]["attn"][0]
        for model in (plugin_model, fairseq_model)
    )
    assert_close(actual[TARGET_MASK], expected[TARGET_MASK])


@pytest.mark.parametrize("flag_name", get_unsupported_flags())
def test_unsupported_flag_is_rejected(flag_name):
    flag_value = "" if get_unsupported_flags()[flag_name] is False else "7"
    with pytest.raises(InputError, match=format_flag(flag_name)):
        build_model(f"{BASELINE_FLAGS} {format_flag(flag_name)} {flag_value}")


@pytest.mark.parametrize(
    "flag",
    [
        "--dropout 0.5",
        "--attention-dropout 0.5",
        "--activation-dropout 0.5",
        "--relu-dropout 0.5",
        "--encoder-layerdrop 1",
        "--decoder-layerdrop 1",
    ],
)
def test_dropout_and_layerdrop_apply_only_in_training(flag):
    reference_model = build_model(f"{BASELINE_FLAGS} --dropout 0").train()
    reference_logits = compute_logits(reference_model, SOURCE_IDS, PREVIOUS_IDS)
    model = build_model(f"{BASELINE_FLAGS} --dropout 0 {flag}")
    assert_close(compute_logits(model, SOURCE_IDS, PREVIOUS_IDS), reference_logits)
    training_logits = compute_logits(model.train(), SOURCE_IDS, PREVIOUS_IDS)
    assert not torch.allclose(training_logits, reference_logits, atol=0.01)


def test_activation_checkpointing_preserves_gradients():
    def compute_gradients(flags):
        model = build_model(f"--arch syntax_transformer {SMALL_MODEL_FLAGS} {flags}").train()
        loss = compute_logits(model, SOURCE_IDS, PREVIOUS_IDS).square().sum()
        return torch.autograd.grad(loss, list(model.parameters()))

    assert_close(compute_gradients("--checkpoint-activations"), compute_gradients(""))


@pytest.mark.parametrize(
    ("flags", "message"),
    [("--syntax bias", "requires MMHDPA"), ("--encoder-attention-heads 5", "does not divide")],
)
def test_inconsistent_flags_are_rejected(flags, message):
    with pytest.raises(InputError, match=message):
        build_model(f"{BASELINE_FLAGS} {flags}")


def test_embed_init_std_sets_the_embedding_standard_deviation():
    model = build_model(
        f"{BASELINE_FLAGS} --embed-init-std 1",
        source_vocabulary_size=1000,
        should_perturb_weights=False,
    )
    assert model.encoder.embed_tokens.weight.std().item() == pytest.approx(1, abs=0.03)


def test_building_a_model_does_not_mutate_other_configs():
    model = build_model(BASELINE_FLAGS)
    build_model(f"{BASELINE_FLAGS} --encoder-layers 1")
    assert (model.encoder.config.encoder_layers, TransformerConfig().encoder.layers) == (2, 6)


def test_config_round_trips_through_flags_under_another_preset():
    args = parse_training_flags(
        f"--arch syntax_transformer {SMALL_MODEL_FLAGS} --no-mmhdpa --layernorm-embedding"
    )
    config = ModelConfig.from_flags(args)
    flags = " ".join(flags_to_arguments(config.to_flags()))
    reparsed_args = parse_training_flags(f"--arch syntax_transformer_enc_dec_ez {flags}")
    assert ModelConfig.from_flags(reparsed_args) == config

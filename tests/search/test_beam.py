"""Tests of the fast beam search, mostly against fairseq's generator."""

import platform
from argparse import Namespace
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest
import torch
from fairseq.sequence_generator import SequenceGenerator
from torch.testing import assert_close

from fairseq_syntax import InputError
from fairseq_syntax.kernels import beam_search, int8
from fairseq_syntax.models.presets import PRESETS
from fairseq_syntax.search import cpu
from fairseq_syntax.search.beam import BeamSearch
from fairseq_syntax.search.config import BeamSearchConfig
from fairseq_syntax.search.precision import resolve_precision
from fairseq_syntax.tasks.generator import FastGenerator, create_search_config
from tests.helpers.models import (
    EOS,
    PAD,
    SMALL_MODEL_FLAGS,
    build_model,
    build_task,
    collate_batch,
    create_dictionary,
    generate_sentences,
)

SOURCE_TENSORS = generate_sentences(*(1 + (7 * index) % 19 for index in range(40)))
SOURCE_IDS = [source.tolist() for source in SOURCE_TENSORS]


def build_random_model(flags="--arch syntax_transformer_enc_dec_ez"):
    """Build a random model whose translations have many different lengths."""
    model = build_model(
        f"{flags} {SMALL_MODEL_FLAGS} --m-unit-positions 8 --output-bias "
        "--no-share-decoder-input-output-embed"
    )
    with torch.no_grad():
        for name, weight in model.named_parameters():
            if "proj.weight" in name:
                weight *= 2
        # Calibrate the output layer so that EOS is the best token in 1/6 of the decoder states.
        decoder_states = model(
            collate_batch(SOURCE_TENSORS),
            None,
            collate_batch(generate_sentences(*[8] * 40), should_shift_right=True),
            features_only=True,
        )[0]
        projection = model.decoder.output_projection
        projection.weight[EOS] = 3 * torch.pca_lowrank(decoder_states.flatten(0, 1))[2][:, 0]
        logits = projection(decoder_states)
        projection.bias[EOS] += (logits[..., EOS + 1 :].amax(-1) - logits[..., EOS]).quantile(1 / 6)
    return model


@contextmanager
def record_tied_sentences():
    """Yield a set that receives each sentence whose beam is chosen by a tie within rounding."""
    tied_ids, advance_beams = set(), beam_search.advance_beams

    def record_ties(log_probs, tokens, sentence_ids, beam_size, *args):
        for sentence_id in set(sentence_ids.tolist()):
            candidates = np.sort(log_probs[sentence_ids == sentence_id, :-1], None)[::-1]
            last_kept, first_dropped = np.append(candidates, -np.inf)[beam_size - 1 :][:2]
            if last_kept > -1e29 and last_kept - first_dropped < 1e-5:
                tied_ids.add(sentence_id)
        return advance_beams(log_probs, tokens, sentence_ids, beam_size, *args)

    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(beam_search, "advance_beams", record_ties)
        yield tied_ids


def assert_nbest_lists_close(actual_lists, expected_lists, tied_ids):
    """Compare the n-best lists, except those of `tied_ids`, which depend on the rounding."""
    assert len(tied_ids) <= len(expected_lists) // 4
    for index, nbest_lists in enumerate(zip(actual_lists, expected_lists, strict=True)):
        if index not in tied_ids:
            assert_close(*nbest_lists, atol=2e-4, rtol=1e-4, check_dtype=False)


def assert_search_matches_fairseq(models, nbest=1, **generator_options):
    fairseq_generator = SequenceGenerator(
        models, create_dictionary(30), **{"max_len_b": 12, **generator_options}
    )
    fast_generator = FastGenerator(
        BeamSearch(models, "fp32"),
        create_search_config(fairseq_generator, nbest, [PAD]),
        fairseq_generator,
    )
    source_tokens = collate_batch(SOURCE_TENSORS, should_pad_left=True)
    sample = {
        "net_input": {"src_tokens": source_tokens, "src_lengths": source_tokens.ne(PAD).sum(1)}
    }
    with record_tied_sentences() as tied_ids:
        actual_lists, expected_lists = (
            [
                [
                    (hypothesis["tokens"], hypothesis["score"], hypothesis["positional_scores"])
                    for hypothesis in hypotheses[:nbest]
                ]
                for hypotheses in generator.generate(models, sample)
            ]
            for generator in (fast_generator, fairseq_generator)
        )
    assert_nbest_lists_close(actual_lists, expected_lists, tied_ids)
    assert len({len(tokens) for nbest_list in actual_lists for tokens, _, _ in nbest_list}) > 1


def test_end_penalty_lengthens_outputs_in_both_searches_and_does_not_affect_training():
    baseline_model, penalized_model = build_random_model(), build_random_model()
    penalized_model.decoder.config = replace(penalized_model.decoder.config, end_penalty=3)
    assert_search_matches_fairseq([penalized_model], beam_size=3)

    def count_output_tokens(model):
        nbest_lists = BeamSearch([model], "fp32")(SOURCE_IDS, BeamSearchConfig(3, max_len_b=12))
        return sum(len(hypotheses[0].tokens) for hypotheses in nbest_lists)

    assert count_output_tokens(penalized_model) > count_output_tokens(baseline_model)
    features = torch.ones(32)
    assert_close(
        penalized_model.train().decoder.output_layer(features),
        baseline_model.decoder.output_layer(features),
    )


@pytest.mark.parametrize("beam_size", [1, 5])
@pytest.mark.parametrize("preset", PRESETS)
def test_search_matches_fairseq_for_every_preset(preset, beam_size):
    assert_search_matches_fairseq(
        [build_random_model(f"--arch {preset}")], beam_size, beam_size=beam_size
    )


@pytest.mark.parametrize("nbest", [1, 3])
@pytest.mark.parametrize(
    "generator_options",
    [
        {},
        {"len_penalty": 0.0},
        {"len_penalty": 0.6},
        {"len_penalty": 2.0},
        {"len_penalty": -1.0},
        {"normalize_scores": False},
        {"min_len": 6},
        {"max_len_b": 3},
        {"temperature": 2.0},
    ],
)
def test_search_matches_fairseq_for_generator_options(generator_options, nbest):
    assert_search_matches_fairseq([build_random_model()], nbest, beam_size=5, **generator_options)


@pytest.mark.parametrize(
    "model_flags",
    [
        "--encoder-learned-pos --decoder-learned-pos --layernorm-embedding --activation-fn gelu",
        "--decoder-embed-dim 24 --decoder-attention-heads 2 --mmhdpa-heads 1",
    ],
)
def test_search_matches_fairseq_for_nondefault_architectures(model_flags):
    assert_search_matches_fairseq(
        [build_random_model(f"--arch syntax_transformer {model_flags}")], beam_size=3
    )


def test_search_matches_fairseq_for_an_ensemble():
    models = [build_random_model(), build_random_model("--arch syntax_transformer")]
    assert_search_matches_fairseq(models, 2, beam_size=4)


@pytest.fixture
def two_threads():
    torch.set_num_threads(2)
    yield
    assert torch.get_num_threads() == 2
    torch.set_num_threads(1)


@pytest.mark.parametrize("beam_size", [1, 5])
def test_two_workers_with_batch_refills_and_slot_reuse_match_fairseq(
    monkeypatch, two_threads, beam_size
):
    monkeypatch.setattr(cpu, "_ROWS_PER_WORKER", 3 * beam_size)
    monkeypatch.setattr(cpu, "_INITIAL_SLOTS_PER_ROW", 1)
    assert_search_matches_fairseq([build_random_model()], beam_size, beam_size=beam_size)


def test_idle_worker_takes_over_the_queue_of_another_worker():
    search, config = BeamSearch([build_random_model()], "int8"), BeamSearchConfig(max_len_b=12)
    job = cpu._SearchJob(search.backend, SOURCE_IDS, config, worker_count=3)
    assert list(map(len, job.queues)) == [14, 13, 13]
    cpu._SearchWorker(job, job.queues[0], 20).run()
    assert_close(job.nbest_lists, search(SOURCE_IDS, config), atol=0, rtol=0)


def test_auto_precision_is_int8_on_avx2_and_arm(monkeypatch):
    def resolve_auto_precision(machine, has_avx2):
        monkeypatch.setattr(platform, "machine", lambda: machine)
        monkeypatch.setattr(torch.cpu, "_is_avx2_supported", lambda: has_avx2)
        monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
        return resolve_precision("auto", torch.device("cpu"))

    assert resolve_auto_precision("x86_64", has_avx2=True) == "int8"
    assert resolve_auto_precision("arm64", has_avx2=False) == "int8"
    assert resolve_auto_precision("x86_64", has_avx2=False) == "fp32"


def test_search_stops_early_when_no_beam_can_enter_the_nbest_list(monkeypatch):
    row_counts = []
    original_kernel = beam_search.select_top_tokens

    def record_row_count(logits, *args):
        row_counts.append(len(logits))
        return original_kernel(logits, *args)

    monkeypatch.setattr(beam_search, "select_top_tokens", record_row_count)
    search = BeamSearch([build_random_model()], "fp32")

    def count_decoded_rows(nbest):
        row_counts.clear()
        search(SOURCE_IDS, BeamSearchConfig(nbest=nbest, lenpen=0.0, max_len_b=12))
        return sum(row_counts)

    assert count_decoded_rows(1) < count_decoded_rows(5)


@pytest.mark.parametrize("activation", ["relu", "squared_leaky_relu", "gelu"])
@pytest.mark.parametrize("precision", ["bf16", "int8"])
def test_low_precision_scores_are_close_to_fp32_scores(precision, activation):
    model = build_model(
        f"--arch syntax_transformer_enc_dec_ez {SMALL_MODEL_FLAGS} --activation-fn {activation}"
    )
    config = BeamSearchConfig(beam_size=1, min_len=3, max_len_b=3)
    fp32_lists = BeamSearch([model], "fp32")(SOURCE_IDS, config)
    low_precision_lists = BeamSearch([model], precision)(SOURCE_IDS, config)
    score_errors = [
        abs(expected_list[0].score - actual_list[0].score)
        for expected_list, actual_list in zip(fp32_lists, low_precision_lists, strict=True)
    ]
    assert 0 < np.median(score_errors) < 0.03


@pytest.mark.parametrize("uses_x86_kernel", sorted({int8.IS_SUPPORTED, False}))
def test_int8_batched_scores_equal_single_sentence_scores(monkeypatch, uses_x86_kernel):
    monkeypatch.setattr(int8, "IS_SUPPORTED", uses_x86_kernel)
    search, config = BeamSearch([build_random_model()], "int8"), BeamSearchConfig(max_len_b=12)
    batched_scores = [hypotheses[0].score for hypotheses in search(SOURCE_IDS, config)]
    assert batched_scores == [search([source], config)[0][0].score for source in SOURCE_IDS]


@pytest.mark.parametrize(
    ("task_flags", "generation_flags", "should_use_fast_search"),
    [
        ("", {"beam": 3, "nbest": 2, "lenpen": 0.5}, True),
        ("--fairseq-generator", {}, False),
        ("", {"sampling": True}, False),
        ("", {"constraints": "ordered"}, False),
        ("", {"no_repeat_ngram_size": 2}, False),
        ("", {"diverse_beam_groups": 5}, False),
        ("", {"print_alignment": "hard"}, False),
        ("", {"prefix_size": 1}, False),
    ],
)
def test_unsupported_flags_fall_back_to_the_fairseq_generator(
    data_directory, task_flags, generation_flags, should_use_fast_search
):
    task, model, _ = build_task(data_directory, task_flags)
    generator = task.build_generator([model], Namespace(**generation_flags))
    assert isinstance(generator, FastGenerator) == should_use_fast_search


@pytest.mark.parametrize("precision", ["fp32", "int8"])
def test_model_with_nan_weights_is_rejected(precision):
    model = build_random_model()
    with torch.no_grad():
        model.decoder.layers[0].fc1.weight[0, 0] = torch.nan
    with pytest.raises(InputError, match="diverged"):
        BeamSearch([model], precision)(SOURCE_IDS, BeamSearchConfig(max_len_b=12))


def test_beam_size_may_exceed_the_vocabulary_size_but_not_the_maximum():
    (hypotheses,) = BeamSearch([build_random_model()], "fp32")(
        SOURCE_IDS[:1], BeamSearchConfig(beam_size=40, nbest=40, max_len_b=4)
    )
    assert len({tuple(hypothesis.tokens) for hypothesis in hypotheses}) == 40
    with pytest.raises(InputError, match="beam"):
        BeamSearchConfig(beam_size=10**6)


def test_pruning_drops_only_hypotheses_outside_the_margin():
    search = BeamSearch([build_random_model()], "fp32")

    def decode_nbest(beam_size, prune_margin):
        config = BeamSearchConfig(
            beam_size,
            nbest=beam_size,
            max_len_b=12,
            lenpen=0,
            suppressed_token_ids=[PAD],
            prune_margin=prune_margin,
        )
        return [
            [hypothesis.tokens.tolist() for hypothesis in hypotheses]
            for hypotheses in search(SOURCE_IDS, config)
        ]

    unpruned_lists, pruned_lists = decode_nbest(4, np.inf), decode_nbest(4, 0.5)
    greedy_lists = decode_nbest(1, np.inf)
    assert decode_nbest(4, 1000) == unpruned_lists
    assert sum(map(len, greedy_lists)) < sum(map(len, pruned_lists)) < sum(map(len, unpruned_lists))
    assert [nbest_list[:1] for nbest_list in decode_nbest(4, 1e-9)] == greedy_lists

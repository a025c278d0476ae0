"""Tests of n-best lists, the length penalty, ensembles, sampling and export."""

import json
import math
import shutil
from collections import Counter

import pytest
import torch

from fairseq_syntax import Converter, InputError, Translator
from fairseq_syntax.checkpoints.serialization import read_checkpoint, read_checkpoint_state
from fairseq_syntax.search.config import BeamSearchConfig
from tests.helpers.commands import (
    ROOT,
    TINY_MODEL_FLAGS,
    parse_generated_lines,
    read_file_lines,
    run_cli,
    run_fairseq,
)


@pytest.fixture(scope="module")
def sources(corpus_directory):
    return read_file_lines(corpus_directory / "test.mn")


@pytest.fixture(scope="module")
def weak_model_directory(data_directory, tmp_path_factory):
    """Train an undertrained model that keeps three epoch checkpoints with EMA weights."""
    directory = tmp_path_factory.mktemp("weak") / "model"
    flags = (
        f"{TINY_MODEL_FLAGS} --max-epoch 3 --keep-last-epochs 3 --store-ema --ema-decay 0.8 "
        "--lr 0.01 --warmup-updates 5 --end-penalty 0 --disable-validation"
    )
    run_cli("train", data_directory, "--save-dir", directory, *flags.split())
    return directory


def test_nbest_hypotheses_are_sorted_unique_and_postprocessed(model_directory, translator, sources):
    raw_lines = [sources[0], f"<b>99112233 {sources[1]}</b>", "", f"{sources[2]} {sources[3]}"]
    process = run_cli("translate", model_directory, "--nbest", 4, stdin="\n".join(raw_lines))
    nbest_lists = list(map(json.loads, process.stdout.splitlines()))
    assert [nbest[0]["text"] for nbest in nbest_lists] == translator.translate(raw_lines)
    plain_nbest, markup_nbest, empty_line_nbest, _ = nbest_lists
    scores = [hypothesis["score"] for hypothesis in plain_nbest]
    assert 2 < len({hypothesis["text"] for hypothesis in plain_nbest}) == len(scores) <= 4
    assert scores == sorted(scores, reverse=True)
    assert len(markup_nbest) > 1 and empty_line_nbest == [{"text": "", "score": 0}]
    for hypothesis in markup_nbest:
        assert hypothesis["text"].count("99112233") == hypothesis["text"].count("<b>") == 1


def test_higher_length_penalty_gives_longer_output(weak_model_directory, sources):
    translator = Translator.load(weak_model_directory)
    low_penalty_length, high_penalty_length = (
        len("".join(translator.translate(sources, lenpen=penalty))) for penalty in (-2, 3)
    )
    assert low_penalty_length < high_penalty_length


def test_ensemble_scores_equal_fairseq_scores(model_directory, weak_model_directory, sources):
    paths = f"{model_directory}/checkpoint_best.pt:{weak_model_directory}/checkpoint_last.pt"
    flags = "--path", paths, "--beam", 1, "--precision", "fp32"
    stdout = run_fairseq("interactive", model_directory, *flags, stdin="\n".join(sources)).stdout
    fairseq_rows = [line.split("\t")[1:] for line in stdout.splitlines() if line.startswith("D-")]
    ensemble = Translator.load(model_directory, precision="fp32", ensemble=[weak_model_directory])
    output_pairs = zip(ensemble.nbest(sources, 1, beam=1), fairseq_rows, strict=True)
    # Compare only the hypotheses that postprocessing left unchanged. fairseq prints base-2 scores.
    score_pairs = [
        (hypothesis.score, float(log2_score))
        for (hypothesis,), (log2_score, fairseq_text) in output_pairs
        if hypothesis.text == fairseq_text
    ]
    assert len(score_pairs) > 10
    for score, log2_score in score_pairs:
        assert score == pytest.approx(log2_score * math.log(2), abs=1e-3)
    with pytest.raises(InputError, match="one data directory"):
        Translator.load(model_directory, ensemble=[ROOT / "tests/formats/3/model"])


def test_seed_determines_sampled_output(weak_model_directory, sources):
    translator = Translator.load(weak_model_directory)
    outputs, same_seed_outputs, other_seed_outputs = (
        translator.translate(sources, sampling=10, seed=seed) for seed in (1, 1, 2)
    )
    assert outputs == same_seed_outputs != other_seed_outputs


def test_top_1_sampling_equals_greedy_decoding(translator, sources):
    assert translator.translate(sources, sampling=1) == translator.translate(sources, beam=1)


def test_top_k_sampling_follows_renormalized_probabilities():
    class StubDecoder:
        output_layer = staticmethod(torch.log)

        def decode(self, *_):
            return torch.tensor([0.1, 0.6, 0.3]).expand(9000, 3)

    torch.manual_seed(0)
    top_2_logits = BeamSearchConfig(1, sampling_top_k=2).compute_logits([StubDecoder()], None, None)
    token_counts = Counter(top_2_logits.argmax(1).tolist())
    assert token_counts == pytest.approx({1: 6000, 2: 3000}, abs=150)
    top_1_logits = BeamSearchConfig(1, sampling_top_k=1).compute_logits([StubDecoder()], None, None)
    assert top_1_logits[0].argsort().tolist() == [0, 2, 1]


def test_exported_model_is_smaller_and_loads_in_fairseq(
    model_directory, translator, sources, tmp_path
):
    export_directory = tmp_path / "out"
    run_cli("export", model_directory, "--out", export_directory)
    checkpoint_path = export_directory / "checkpoint_best.pt"
    original_size = (model_directory / "checkpoint_best.pt").stat().st_size
    assert checkpoint_path.stat().st_size < original_size / 2
    expected = translator.translate(sources)
    assert Translator.load(export_directory).translate(sources) == expected
    process = run_fairseq(
        "interactive", export_directory, "--path", checkpoint_path, stdin=sources[0]
    )
    assert parse_generated_lines(process.stdout, "D") == expected[:1]


def test_exported_converter_output_equals_original_output(converter_directory, converter, tmp_path):
    run_cli("export", converter_directory, "--out", tmp_path / "out")
    lines = ["Би уул бабам уншив."]
    exported_converter = Converter.load(tmp_path / "out")
    assert exported_converter.convert(lines, "latin") == converter.convert(lines, "latin")


def test_export_averages_ema_weights_of_last_checkpoints(weak_model_directory, tmp_path):
    model_copy = shutil.copytree(weak_model_directory, tmp_path / "model")
    run_cli("export", model_copy, "--out", tmp_path / "out", "--average", 2)
    states = [read_checkpoint_state(model_copy / f"checkpoint{epoch}.pt") for epoch in (2, 3)]
    weights = read_checkpoint(tmp_path / "out/checkpoint_best.pt").weights
    for parameter_name, weight in weights.items():
        expected = sum(state["extra_state"]["ema"][parameter_name] for state in states) / 2
        torch.testing.assert_close(weight, expected)
    embedding_name = "decoder.embed_tokens.weight"
    non_ema_average = sum(state["model"][embedding_name] for state in states) / 2
    assert not torch.allclose(weights[embedding_name], non_ema_average)
    process = run_cli(
        "export", model_copy, "--out", tmp_path / "more", "--average", 4, should_succeed=False
    )
    assert "--keep-last-epochs 4" in process.stderr

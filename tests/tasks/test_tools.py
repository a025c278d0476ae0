"""fairseq's command-line tools, run as subprocesses with the plugin's translation task."""

import re
import shutil

import pytest
import torch
from torch.testing import assert_close

from fairseq_syntax import Translator
from fairseq_syntax.metrics.corpus_scores import score_translations
from fairseq_syntax.mongolian import normalization
from fairseq_syntax.mongolian.homoglyphs import merge_homoglyphs
from tests.helpers.commands import (
    TINY_MODEL_FLAGS,
    parse_generated_lines,
    parse_log_records,
    read_file_lines,
    run_cli,
    run_fairseq,
)


def test_each_epoch_covers_every_sentence_and_the_model_learns(training_run):
    _, process = training_run
    previous_update_count = 0
    for record in parse_log_records(process.stderr, "train"):
        epoch_update_count = record["num_updates"] - previous_update_count
        previous_update_count = record["num_updates"]
        sentence_count = record["bsz"] * epoch_update_count
        assert sentence_count == pytest.approx(601, abs=0.05 * epoch_update_count)
    assert parse_log_records(process.stderr, "valid")[-1]["bleu"] > 50


@pytest.mark.parametrize("task", ["dependency_translation", None])
def test_generate_translates_every_sentence_with_or_without_the_plugin_task(
    corpus_directory, data_directory, model_directory, translator, task
):
    stdout = run_fairseq(
        "generate", data_directory, "--path", model_directory / "checkpoint_best.pt", task=task
    ).stdout
    translator = translator if task else Translator.load(model_directory, precision="fp32")
    sources = read_file_lines(corpus_directory / "test.mn")
    hypotheses = [line.replace(" ", "") for line in parse_generated_lines(stdout, "H")]
    # `Translator` removes repetitions, so it may differ on a hypothesis that has one.
    differing_hypotheses = [
        hypothesis
        for hypothesis, translation in zip(hypotheses, translator.translate(sources), strict=True)
        if hypothesis != translation
    ]
    assert len(differing_hypotheses) < 3
    assert all(re.search(r"(.{4,})\1", hypothesis) for hypothesis in differing_hypotheses)
    if task:
        assert parse_generated_lines(stdout, "D") == hypotheses
        assert parse_generated_lines(stdout, "T") == read_file_lines(corpus_directory / "test.zh")
        expected_sources = [
            merge_homoglyphs(normalization.normalize_text(line)) for line in sources
        ]
        assert list(map(merge_homoglyphs, parse_generated_lines(stdout, "S"))) == expected_sources


def test_interactive_translates_raw_text_with_only_the_model_directory(
    corpus_directory, model_directory, tmp_path
):
    copied_directory = shutil.copytree(model_directory, tmp_path / "模型 copy")
    sources = ["", *read_file_lines(corpus_directory / "test.mn")[:5]]
    flags = "--path", copied_directory / "checkpoint_best.pt", "--print-alignment"
    stdout = run_fairseq("interactive", copied_directory, *flags, stdin="\n".join(sources)).stdout
    hypotheses = parse_generated_lines(stdout, "D")
    assert hypotheses == Translator.load(model_directory, precision="fp32").translate(sources)
    assert len(parse_generated_lines(stdout, "A")[1].split()) == len(hypotheses[1])


def test_validation_scores_the_raw_reference_and_needs_no_trees(
    corpus_directory, data_directory, model_directory, tmp_path
):
    # Add an out-of-vocabulary character to the references.
    references = [
        line.replace("。", "龘。") for line in read_file_lines(corpus_directory / "valid.zh")
    ]
    (tmp_path / "new.zh").write_text("\n".join(references), encoding="utf-8")
    shutil.copy(corpus_directory / "valid.mn", tmp_path / "new.mn")
    flags = "--validpref", tmp_path / "new", "--vocab-from", model_directory
    run_cli("prepare", *flags, "--destdir", tmp_path / "new")
    directory_without_trees = shutil.copytree(
        data_directory, tmp_path / "no_trees", ignore=shutil.ignore_patterns("*.align.*")
    )
    checkpoint_path = model_directory / "checkpoint_best.pt"

    def run_validation(directory, split):
        flags = f"--max-tokens 4000 --log-format json --valid-subset {split}".split()
        process = run_fairseq("validate", directory, "--path", checkpoint_path, *flags)
        (record,) = parse_log_records(process.stdout, split)
        return {metric: record[metric] for metric in ("loss", "accuracy", "bleu")}

    flags = "--path", checkpoint_path, "--beam", 1, "--gen-subset", "valid"
    hypotheses = parse_generated_lines(run_fairseq("generate", data_directory, *flags).stdout, "D")
    expected_bleu = round(score_translations(hypotheses, [references])[0].value, 2)
    assert run_validation(tmp_path / "new", "valid")["bleu"] == expected_bleu
    assert run_validation(data_directory, "train") == run_validation(
        directory_without_trees, "train"
    )


def test_resumed_training_equals_uninterrupted_training_and_supports_ensembles(
    data_directory, model_directory, tmp_path
):
    flags = "--max-epoch 3 --no-eval-bleu --warmup-updates 5 --num-workers 1"
    command = "train", data_directory, *TINY_MODEL_FLAGS.split(), *flags.split()
    run_cli(*command, "--save-dir", tmp_path / "uninterrupted", "--save-interval-updates", 25)
    (intermediate_path,) = (tmp_path / "uninterrupted").glob("checkpoint_*_25.pt")
    (tmp_path / "resumed").mkdir()
    shutil.copy(intermediate_path, tmp_path / "resumed" / "checkpoint_last.pt")
    assert "@ 25 updates" in run_cli(*command, "--save-dir", tmp_path / "resumed").stderr
    final_paths = [tmp_path / name / "checkpoint_last.pt" for name in ("uninterrupted", "resumed")]
    assert_close(*(torch.load(path)["model"] for path in final_paths), atol=0, rtol=0)

    def score_reference_tokens(*checkpoint_paths):
        """Return the probability that the ensemble assigns to each reference token."""
        joined_paths = ":".join(map(str, checkpoint_paths))
        process = run_fairseq(
            "generate", data_directory, "--path", joined_paths, "--score-reference"
        )
        score_lines = parse_generated_lines(process.stdout, "P")
        return torch.tensor([float(score) for line in score_lines for score in line.split()]).exp2()

    ensemble_paths = model_directory / "checkpoint_best.pt", final_paths[0]
    mean_probabilities = sum(map(score_reference_tokens, ensemble_paths)) / 2
    assert_close(score_reference_tokens(*ensemble_paths), mean_probabilities, atol=1e-3, rtol=0)
    process = run_fairseq("generate", data_directory, "--path", ":".join(map(str, ensemble_paths)))
    assert len(parse_generated_lines(process.stdout, "D")) == 45


def test_fairseq_preprocesses_and_trains_on_the_tokenized_text_of_prepare(
    corpus_directory, data_directory, tmp_path
):
    binarized_directory, text_directory = tmp_path / "binarized", data_directory / "text"
    split_flags = "--trainpref", text_directory / "train", "--validpref", text_directory / "valid"
    flags = ["-s", "mn", "-t", "zh", "--align-suffix", "tree", "--workers", "2"]
    run_fairseq("preprocess", *flags, *split_flags, "--destdir", binarized_directory)
    for name in ("train.align.mn-zh.bin", "train.mn-zh.mn.bin", "valid.mn-zh.zh.bin"):
        assert (binarized_directory / name).read_bytes() == (data_directory / name).read_bytes()

    shutil.copy(data_directory / "sentencepiece.model", binarized_directory)
    flags = (
        f"--arch syntax_transformer_enc_dec_ez --syntax bias {TINY_MODEL_FLAGS} --optimizer adam "
        "--max-tokens 500 --max-update 2"
    )
    run_fairseq("train", binarized_directory, *flags.split(), "--save-dir", tmp_path / "model")
    shutil.rmtree(binarized_directory)
    translations = Translator.load(tmp_path / "model").translate(
        read_file_lines(corpus_directory / "test.mn")
    )
    assert len(translations) == 45
    assert not any("madeupword" in line or "\ufffe" in line for line in translations)


def test_bf16_flag_is_rejected_as_tpu_only(data_directory, tmp_path):
    process = run_cli(
        "train", data_directory, "--save-dir", tmp_path, "--bf16", should_succeed=False
    )
    assert "TPU" in process.stderr.splitlines()[-1]

"""Training, generation and scoring with the `script_conversion` task."""

import re
import shutil
from functools import partial

import pytest

from fairseq_syntax import Converter, InputError
from fairseq_syntax.io.writing import write_lines
from fairseq_syntax.mongolian.lexicon import group_references, load_entries
from tests.helpers.commands import (
    TINY_MODEL_FLAGS,
    parse_generated_lines,
    parse_log_records,
    run_cli,
    run_fairseq,
)

run_conversion_tool = partial(run_fairseq, task="script_conversion")


def run_generate(data_directory, model_directory, *flags, **kwargs):
    command = "generate", data_directory, "--path", model_directory / "checkpoint_last.pt"
    return run_conversion_tool(
        *command, "--scoring", "conversion_wer", "--num-workers", 0, *flags, **kwargs
    )


def parse_error_rates(stdout):
    """Return the (WER, CER, word count) that `fairseq-generate` printed for each target script."""
    matches = re.findall(r"to (\w+): WER = ([\d.]+), CER = ([\d.]+) \((\d+) words\)", stdout)
    return {script: tuple(map(float, statistics)) for script, *statistics in matches}


def test_validation_generate_and_score_report_equal_error_rates(
    lexicon_directory, conversion_training_run, word_pair_directory
):
    model_directory, training_process = conversion_training_run
    stdout = run_generate(
        lexicon_directory, model_directory, "--gen-subset", "valid", "--beam", 1
    ).stdout
    error_rates = parse_error_rates(stdout)
    log_record = parse_log_records(training_process.stderr, "valid")[-1]
    assert [error_rates[script][2] for script in ("traditional", "cyrillic")] == [37, 38]
    for script, (wer, cer, _) in error_rates.items():
        assert (log_record[f"wer_{script}"], log_record[f"cer_{script}"]) == (wer, cer)
    assert 0 < log_record["wer"] < 30

    valid_path = word_pair_directory / "valid.tsv"
    references_by_source = group_references(load_entries(valid_path), "cyrillic", "traditional")
    assert parse_generated_lines(stdout, "S")[:37] == list(references_by_source)
    assert parse_generated_lines(stdout, "T")[:37] == [
        " | ".join(references) for references in references_by_source.values()
    ]
    hypotheses = parse_generated_lines(stdout, "D")[:37]
    stdin = "\n".join([*hypotheses, hypotheses[0]])  # the table's last row repeats its first word
    score_fields = run_cli("score", "--ref", valid_path, stdin=stdin).stdout.split()
    assert (float(score_fields[1]), float(score_fields[4])) == error_rates["traditional"][:2]


def test_score_accepts_tab_separated_references_and_several_reference_files(tmp_path):
    write_lines(tmp_path / "a", ["дал\tдалу", "ном", "ус", "цай"])
    write_lines(tmp_path / "b", ["дал", "ном", "усу", "цай"])
    process = run_cli(
        "score", "--ref", tmp_path / "a", "--ref", tmp_path / "b", stdin="Далу\nном\nусу\nцa"
    )
    assert process.stdout.split()[:2] == ["WER", "25.00"]


def test_fast_search_equals_fairseq_generator_and_converter(
    lexicon_directory, converter_directory, word_pair_directory
):
    flags = "--beam", 1, "--precision", "fp32", "-t", "cyrillic"
    process = run_generate(lexicon_directory, converter_directory, *flags)
    fast_hypotheses = parse_generated_lines(process.stdout, "D")
    process = run_generate(lexicon_directory, converter_directory, *flags, "--fairseq-generator")
    assert parse_generated_lines(process.stdout, "D") == fast_hypotheses
    sources = [entry.traditional for entry in load_entries(word_pair_directory / "test.tsv")]
    converter = Converter.load(converter_directory, precision="fp32")
    assert converter.guess(sources, "cyrillic", 1) == fast_hypotheses
    checkpoint_path = converter_directory / "checkpoint_last.pt"
    command = "interactive", converter_directory, "--path", checkpoint_path, *flags
    process = run_conversion_tool(*command, stdin="\n".join(["", *sources]))
    assert parse_generated_lines(process.stdout, "D") == ["", *fast_hypotheses]


@pytest.mark.parametrize("recipe", ["paper-lstm", "paper-lstm-attention"])
def test_lstm_learns_one_direction_and_rejects_the_other(
    lexicon_directory, word_pair_directory, tmp_path, recipe
):
    flags = (
        "--lstm-units 64 --lstm-layers 1 --embed-dim 32 --dropout 0 --num-workers 0 "
        "--lr-scheduler linear_decay --warmup-updates 5 --lr 0.03 --max-epoch 8 "
        f"--validate-interval 8 --save-interval 8 --recipe {recipe}"
    )
    train_command = "train", lexicon_directory, "--save-dir", tmp_path, *flags.split()
    run_cli(*train_command, "-t", "cyrillic")
    # Without -t, the direction comes from the checkpoint.
    stdout = run_generate(lexicon_directory, tmp_path, "--beam", 1).stdout
    error_rates = parse_error_rates(stdout)
    assert list(error_rates) == ["cyrillic"]
    assert error_rates["cyrillic"][1] < 30  # CER; a model that ignores the source scores over 70
    converter = Converter.load(tmp_path)
    sources = [entry.traditional for entry in load_entries(word_pair_directory / "test.tsv")]
    assert converter.guess(sources, "cyrillic", 1) == parse_generated_lines(stdout, "D")
    with pytest.raises(InputError, match="write only cyrillic"):
        converter.convert(["ном"], "traditional")
    process = run_cli(*train_command, "-t", "traditional", should_succeed=False)
    assert "contains a model whose target is cyrillic" in process.stderr
    process = run_generate(lexicon_directory, tmp_path, "-t", "traditional", should_succeed=False)
    assert "trained with" in process.stderr


def test_fairseq_tools_alone_produce_a_converter(lexicon_directory, tmp_path):
    for split in ("train", "valid"):
        shutil.copy(lexicon_directory / f"text/{split}.traditional", tmp_path / f"{split}.t")
        shutil.copy(lexicon_directory / f"text/{split}.cyrillic", tmp_path / f"{split}.c")
    flags = "-s t -t c --trainpref train --validpref valid --destdir data"
    run_conversion_tool("preprocess", *flags.split(), cwd=tmp_path)
    flags = (
        f"data --arch conversion_transformer {TINY_MODEL_FLAGS} --optimizer adam --lr 0.005 "
        "--max-epoch 1 --max-tokens 512 --save-dir model --lexicon-hints 1"
    )
    assert "wer_cyrillic" in run_conversion_tool("train", *flags.split(), cwd=tmp_path).stdout
    shutil.rmtree(tmp_path / "data")
    converter = Converter.load(tmp_path / "model")
    known_word, unknown_word = converter.convert(["ᠨᠣᠮ", "ᠯᠠᠯᠠ"], "cyrillic")
    assert known_word == "Ном"
    assert re.fullmatch(r"[\u0400-\u04ff]+", unknown_word)


def test_joint_sequence_model_converts_in_both_directions(
    lexicon_directory, word_pair_directory, tmp_path
):
    pytest.importorskip("phonetisaurus")
    model_directory = tmp_path / "my model"
    flags = "--recipe", "paper-joint", "--order", 4
    run_cli("train", lexicon_directory, "--save-dir", model_directory, *flags)
    converter = Converter.load(model_directory)
    entries = load_entries(word_pair_directory / "test.tsv")
    for source_script, target_script in (("cyrillic", "traditional"), ("traditional", "cyrillic")):
        sources = [entry.get_spelling(source_script) for entry in entries]
        hypotheses = converter.convert(sources, target_script, capitals=False)
        correct_count = sum(
            hypothesis == entry.get_spelling(target_script)
            for hypothesis, entry in zip(hypotheses, entries, strict=True)
        )
        assert correct_count > 35
    assert converter.convert(["щ ф"], "traditional")[0].count(" ") == 1

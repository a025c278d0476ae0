"""Data directories that were tokenized by another tool, and the flags that such data needs."""

import re

import pytest
from fairseq.models.transformer import TransformerModel

from fairseq_syntax import InputError, Translator
from fairseq_syntax.checkpoints.manifest import Manifest
from fairseq_syntax.data.tokenizer import Tokenizer
from fairseq_syntax.io.writing import write_lines
from fairseq_syntax.mongolian.homoglyphs import merge_homoglyphs
from fairseq_syntax.text.vocabulary import Vocabulary
from tests.helpers.commands import TINY_MODEL_FLAGS, parse_generated_lines, run_cli, run_fairseq

BPE_PAIRS = [("м@@ уу@@ хай өдөр", "请@@ 安@@ 静 New York"), ("сай@@ хан өдөр", "好 天@@ 气")]


def test_external_bpe_model_accepts_tokens_and_rejects_raw_text(tmp_path):
    for side_index, lang in enumerate(("mn", "zh")):
        write_lines(tmp_path / f"all.{lang}", [pair[side_index] for pair in BPE_PAIRS] * 4)
    flags = "-s mn -t zh --trainpref all --testpref all --destdir bin"
    run_fairseq("preprocess", *flags.split(), task=None, cwd=tmp_path)
    flags = (
        f"bin --arch syntax_transformer {TINY_MODEL_FLAGS} --dropout 0 --optimizer adam --lr 0.003 "
        "--max-tokens 12 --max-epoch 16 --save-interval 16 --disable-validation --save-dir model"
    )
    run_fairseq("train", *flags.split(), cwd=tmp_path)
    command = "interactive", tmp_path / "model", "--path", tmp_path / "model/checkpoint_last.pt"
    stdout = run_fairseq(*command, stdin=BPE_PAIRS[0][0]).stdout
    assert parse_generated_lines(stdout, "S") == [BPE_PAIRS[0][0]]
    assert parse_generated_lines(stdout, "D") == ["请安静New York"]
    process = run_fairseq(*command, stdin="муухай сайхан\n", should_succeed=False)
    assert "lacks the BPE codes" in process.stderr
    with pytest.raises(InputError, match="lacks the BPE codes"):
        Translator.load(tmp_path / "model")
    hub = TransformerModel.from_pretrained(str(tmp_path / "model"), "checkpoint_last.pt")
    assert hub.translate(BPE_PAIRS[1][0]) == "好天气"


@pytest.mark.parametrize(
    ("tokens", "is_external"), [("би ном . 2", False), ("Би ном", True), ("би 2020", True)]
)
def test_external_word_tokenization_is_detected(tmp_path, tokens, is_external):
    symbols = ["<s>", "<pad>", "</s>", "<unk>", *tokens.split()]
    vocabulary = Vocabulary(symbols, [1] * len(symbols))
    manifest = Manifest("mn", "zh", "words", 1, 1, 1, 1)
    tokenizer = Tokenizer.from_model(tmp_path, manifest, vocabulary, vocabulary)
    assert tokenizer.is_externally_tokenized == is_external


def test_pretokenized_subwords_are_not_tokenized_again(data_directory, model_directory):
    tokenized_line = (data_directory / "text/test.mn").read_text("utf-8").split("\n")[0]
    command = "interactive", model_directory, "--path", model_directory / "checkpoint_best.pt"
    process = run_fairseq(*command, stdin=tokenized_line)
    assert parse_generated_lines(process.stdout, "S") == [tokenized_line]


@pytest.mark.parametrize("flag", ["--remove-bpe", "--remove-bpe=sentencepiece"])
def test_remove_bpe_changes_neither_text_nor_score(data_directory, model_directory, flag):
    command = "generate", data_directory, "--path", model_directory / "checkpoint_best.pt"
    outputs = run_fairseq(*command).stdout, run_fairseq(*command, flag).stdout
    expected_bleu, actual_bleu = (re.search(r"BLEU4 = ([\d.]+).*", output) for output in outputs)
    assert actual_bleu[0] == expected_bleu[0] and float(expected_bleu[1]) > 50
    for line_type in "TD":
        expected_lines, actual_lines = (
            parse_generated_lines(output, line_type) for output in outputs
        )
        assert actual_lines == expected_lines
    expected_sources, actual_sources = (
        list(map(merge_homoglyphs, parse_generated_lines(output, "S"))) for output in outputs
    )
    assert actual_sources == expected_sources


@pytest.mark.parametrize(
    ("has_character_dictionary", "expected_message"),
    [(False, "its tokens average"), (True, "one unknown token")],
)
def test_unsegmented_chinese_is_rejected(
    corpus_directory, data_directory, tmp_path, has_character_dictionary, expected_message
):
    flags = ["--trainpref", corpus_directory / "train", "--destdir", tmp_path / "bin"]
    if has_character_dictionary:
        flags += ["--tgtdict", data_directory / "dict.zh.txt"]
    run_fairseq("preprocess", "-s", "mn", "-t", "zh", *flags, task=None)
    flags = tmp_path / "bin", "--save-dir", tmp_path / "model", "--arch", "syntax_transformer"
    for process in (
        run_fairseq("train", *flags, "--max-tokens", 500, should_succeed=False),
        run_cli("train", *flags, "-s", "zh", "-t", "mn", should_succeed=False),
    ):
        assert "the Chinese is not segmented" in process.stderr
        assert expected_message in process.stderr


@pytest.mark.parametrize(
    ("model_flags", "task", "expected_task"),
    [
        ("--syntax bias", None, "dependency_translation"),
        ("--syntax supervise", "script_conversion", "dependency_translation"),
        ("--lexicon-hints 2", None, "script_conversion"),
        ("--lexicon-hints 2", "dependency_translation", "script_conversion"),
    ],
)
def test_task_that_cannot_supply_the_model_inputs_is_rejected(
    data_directory, lexicon_directory, tmp_path, model_flags, task, expected_task
):
    flags = (
        f"{model_flags} --arch syntax_transformer_enc_dec {TINY_MODEL_FLAGS} --optimizer adam "
        "--max-tokens 500 --max-update 1"
    ).split()
    task_data_directory = lexicon_directory if task == "script_conversion" else data_directory
    command = "train", task_data_directory, "--save-dir", tmp_path, *flags
    process = run_fairseq(*command, task=task, should_succeed=False)
    assert f"needs --task {expected_task}" in process.stderr
    assert not list(tmp_path.glob("*.pt"))

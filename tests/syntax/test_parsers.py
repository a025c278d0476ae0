"""Tests of the Stanza pipeline with tiny trained models, and of the released spaCy model."""

import os
import socket
import sys
from importlib.util import find_spec

import pytest
import torch

from fairseq_syntax import InputError
from fairseq_syntax.demo import synthetic_corpus
from fairseq_syntax.syntax.parser import ModelParser
from fairseq_syntax.syntax.spacy_parser import SpacyParser
from fairseq_syntax.syntax.stanza_parser import StanzaParser
from fairseq_syntax.syntax.tree import Word, align_to_characters
from tests.helpers.commands import ROOT, TINY_MODEL_FLAGS, read_file_lines, run_cli, run_process

SPACY_MODEL = os.environ.get("SPACY_ZH_MODEL") or (find_spec("zh_core_web_sm") and "zh_core_web_sm")
requires_spacy = pytest.mark.skipif(not SPACY_MODEL, reason="install zh_core_web_sm to run this")


def assert_prepares_with_trees(corpus_directory, data_directory, *flags):
    process = run_cli(
        "prepare", "--trainpref", corpus_directory / "valid", "--destdir", data_directory, *flags
    )
    assert "parsing: 100%" in process.stderr
    assert "37 trees; 0 lines have none" in process.stderr
    lengths = [
        [len(line.split()) for line in read_file_lines(data_directory / "text" / name)]
        for name in ("train.tree", "train.zh")
    ]
    assert lengths[0] == lengths[1]


def test_stanza_parses_offline_and_is_the_default(corpus_directory, tmp_path, monkeypatch):
    run_process(sys.executable, ROOT / "tests/syntax/tiny_stanza.py", tmp_path, cwd=tmp_path)
    assert_prepares_with_trees(corpus_directory, tmp_path / "data", "--parser-model", tmp_path)

    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("used the network"))
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_: pytest.fail("used the network"))
    monkeypatch.setattr(StanzaParser, "BATCH_LINES", 16)
    examples = synthetic_corpus.generate_examples(50, seed=9)
    trees = StanzaParser(str(tmp_path), worker_count=2).parse(
        [example.target for example in examples], [True] * 50
    )
    correct_segmentation_count = 0
    for example, tree in zip(examples, trees, strict=True):
        gold_tree = align_to_characters(example.target, example.sentences)
        if [word for word, _ in tree] == [word for word, _ in gold_tree]:
            correct_segmentation_count += 1
        assert len({word for word, head in tree if head == 0}) == len(example.sentences)
    assert correct_segmentation_count >= 45

    for path in sorted(tmp_path.glob("zh-hans/*/tiny.pt")):
        original_bytes = path.read_bytes()
        path.write_bytes(original_bytes[: len(original_bytes) // 2])
        with pytest.raises(InputError, match=r"(?s)or incomplete.*stanza.download"):
            StanzaParser(str(tmp_path))
        path.write_bytes(original_bytes)

    # A checkpoint from an old_path Stanza version lacks some of the current keys.
    path = tmp_path / "zh-hans/lemma/tiny.pt"
    torch.save({"dicts": ({}, {})}, path)
    with pytest.raises(
        InputError, match=r"(?s)another version's.*Download this version's"
    ) as error:
        StanzaParser(str(tmp_path))
    assert "damaged" not in str(error.value)


@pytest.mark.parametrize("old_path", ["stanza_resources", "cache/1.9.0/resources"])
def test_models_of_older_stanza_version_are_reported_but_not_suggested(
    tmp_path, monkeypatch, old_path
):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / old_path / "zh-hans").mkdir(parents=True)
    expected = (
        f"not in .*1.15.0.*{tmp_path / old_path} are for another version.*Download this version"
    )
    with pytest.raises(InputError, match=expected) as error:
        StanzaParser(str(tmp_path / "cache/1.15.0/resources"))
    assert f"--parser-model {tmp_path}" not in str(error.value)


def test_vocab_from_model_without_syntax_requires_no_parser(
    corpus_directory, data_directory, tmp_path
):
    flags = *TINY_MODEL_FLAGS.split(), "--max-update", 1, "--syntax", "off"
    run_cli("train", data_directory, "--save-dir", tmp_path / "model", *flags)
    flags = "--trainpref", corpus_directory / "valid", "--vocab-from", tmp_path / "model"
    run_cli("prepare", *flags, "--destdir", tmp_path / "data")
    assert not (tmp_path / "data/text/train.tree").exists()


@requires_spacy
def test_spacy_reproduces_example_tree_of_paper():
    (tree,) = SpacyParser(SPACY_MODEL).parse(["我喜欢看书。你爱音乐。"], [True])
    assert [word for word, _ in tree] == [1, 2, 2, 3, 3, 4, 5, 6, 7, 7, 8]
    assert [head for _, head in tree] == [2, 0, 0, 2, 2, 2, 6, 0, 6, 6, 6]


@requires_spacy
def test_prepare_with_spacy_parses_every_line(corpus_directory, tmp_path):
    flags = "--parser", "spacy", "--parser-model", SPACY_MODEL
    assert_prepares_with_trees(corpus_directory, tmp_path / "data", *flags)


@pytest.mark.parametrize(
    ("parser_class", "hint"), [(StanzaParser, "stanza.download"), (SpacyParser, "spacy download")]
)
def test_missing_model_error_names_download_command_and_other_parsers(tmp_path, parser_class, hint):
    with pytest.raises(InputError, match=f"(?s){hint}.*conllu.*none"):
        parser_class(str(tmp_path / "absent"))


def test_word_mismatch_discards_only_the_tree_of_that_line():
    class ConstantParser(ModelParser):
        def analyse(self, lines):
            return [[[Word("茶", 0)]] for _ in lines]

    assert list(ConstantParser().parse(["书", "水", "茶"], [True, False, True])) == [None, [(1, 0)]]

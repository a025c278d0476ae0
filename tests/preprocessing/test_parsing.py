"""Tests of parallel and resumable parsing."""

import os
from itertools import count, islice

import pytest

from fairseq_syntax.preprocessing.corpus import Corpus
from fairseq_syntax.preprocessing.data_directory import PrepareOptions, prepare_corpus
from fairseq_syntax.runtime.processes import map_batches
from fairseq_syntax.syntax.parser import ModelParser
from fairseq_syntax.syntax.tree import Word
from tests.helpers.commands import read_file_lines


class ChainParser(ModelParser):
    """A parser that attaches each character to the previous one.

    It raises `KeyboardInterrupt` once it has received more than `max_line_count` lines.
    """

    BATCH_LINES = 50

    def __init__(self, identity="chain", max_line_count=10_000):
        self.identity, self.max_line_count, self.parsed_line_count = identity, max_line_count, 0

    def analyse(self, lines):
        self.parsed_line_count += len(lines)
        if self.parsed_line_count > self.max_line_count:
            raise KeyboardInterrupt
        return [[[Word(character, head) for head, character in enumerate(line)]] for line in lines]


@pytest.mark.parametrize(
    ("identity", "expected_line_count"), [("chain", 401), ("another parser", 601)]
)
def test_resumed_prepare_parses_only_remaining_lines(
    corpus_directory, tmp_path, identity, expected_line_count
):
    corpora = {"train": Corpus(corpus_directory / "train.mn", corpus_directory / "train.zh")}
    output_directory = tmp_path / "data"
    with pytest.raises(KeyboardInterrupt):
        prepare_corpus(corpora, output_directory, ChainParser(max_line_count=200), PrepareOptions())
    assert not output_directory.exists()
    (progress_path,) = tmp_path.glob(".*/*.tree")
    # Append a partial line, as after SIGKILL.
    progress_path.write_bytes(progress_path.read_bytes() + b"1-0 2-")

    parser = ChainParser(identity)
    prepare_corpus(corpora, output_directory, parser, PrepareOptions())
    assert parser.parsed_line_count == expected_line_count
    assert read_file_lines(output_directory / "text/train.tree") == [
        " ".join(f"{head + 1}-{head}" for head in range(len(line)))
        for line in read_file_lines(corpus_directory / "train.zh")
    ]
    assert list(tmp_path.iterdir()) == [output_directory]


class FailingParser(ChainParser):
    """A parser that raises an exception for 坏, and returns a cycle for 环."""

    def analyse(self, lines):
        if "坏" in lines:
            raise IndexError("inside the model")
        return [[[Word(line, 1 if line == "环" else 0)]] for line in lines]


def test_parser_failure_affects_only_the_failing_line(tmp_path, caplog):
    caplog.set_level("INFO")
    (tmp_path / "pairs").write_text("".join(f"ном\t{target}\n" for target in "书坏水环茶"), "utf-8")
    corpora = {"train": Corpus(tmp_path / "pairs", tmp_path / "pairs")}
    prepare_corpus(corpora, tmp_path / "data", FailingParser(), PrepareOptions())
    assert read_file_lines(tmp_path / "data/text/train.tree") == ["1-0", "", "1-0", "", "1-0"]
    assert "3 trees; 2 lines have none" in caplog.text


def test_workers_preserve_order_and_bound_prefetching():
    input_values = count()
    output_pairs = map_batches(
        lambda batch: [(value, os.getpid()) for value in batch], input_values, 10, 2
    )
    output_values, worker_pids = zip(*islice(output_pairs, 500), strict=True)
    output_pairs.close()
    assert output_values == tuple(range(500))
    assert os.getpid() not in worker_pids
    assert next(input_values) < 600

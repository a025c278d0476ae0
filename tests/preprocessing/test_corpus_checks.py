import re

import numpy as np
import pytest

from fairseq_syntax import InputError
from fairseq_syntax.preprocessing.corpus import Corpus
from fairseq_syntax.preprocessing.data_directory import PrepareOptions, prepare_corpus
from fairseq_syntax.preprocessing.misalignment import find_misalignments
from tests.helpers.commands import read_file_lines, run_cli
from tests.helpers.tables import save_table
from tests.preprocessing.corpora import read_training_pairs, write_corpus


def shift_side(pairs, start, stop, side_index, line_count=1):
    """Shift column `side_index` of `pairs` up by `line_count` lines in [`start`, `stop`)."""
    shifted_pairs = [list(pair) for pair in pairs[:-line_count]]
    for index in range(start, min(stop, len(shifted_pairs))):
        shifted_pairs[index][side_index] = pairs[index + line_count][side_index]
    return shifted_pairs


@pytest.mark.parametrize("start", [0, 150])
@pytest.mark.parametrize(("side_index", "direction"), [(0, "up"), (1, "down")])
@pytest.mark.parametrize("line_count", [1, 3])
def test_misalignment_is_rejected_with_approximate_line_number(
    corpus_directory, tmp_path, start, side_index, direction, line_count
):
    corpus = write_corpus(
        tmp_path / "all",
        shift_side(read_training_pairs(corpus_directory)[:300], start, 300, side_index, line_count),
    )
    with pytest.raises(InputError, match=f"misaligned.*moved {direction} by {line_count}") as error:
        prepare_corpus({"train": corpus}, tmp_path / "data", None, PrepareOptions())
    assert abs(int(re.search(r"all\.mn:(\d+)", str(error.value))[1]) - start) <= 10


def test_tables_and_held_out_splits_are_checked_for_misalignment(corpus_directory, tmp_path):
    shifted_pairs = shift_side(read_training_pairs(corpus_directory)[:300], 100, 300, 1)
    table_path = save_table(tmp_path / "pairs.csv", shifted_pairs)
    with pytest.raises(InputError, match=r"pairs\.csv:\d+: the columns look misaligned"):
        prepare_corpus(Corpus(table_path, table_path), tmp_path / "data", None, PrepareOptions())
    write_corpus(tmp_path / "test", shifted_pairs)
    flags = (
        "--trainpref",
        corpus_directory / "valid",
        "--testpref",
        tmp_path / "test",
        "--parser",
        "none",
    )
    command = "prepare", *flags, "--destdir", tmp_path / "data"
    assert "--allow-misaligned" in run_cli(*command, should_succeed=False).stderr
    assert "misaligned" not in run_cli(*command, "--allow-misaligned").stderr


def test_short_misaligned_span_is_reported_and_dropped(corpus_directory, tmp_path, caplog):
    corpus = write_corpus(
        tmp_path / "all", shift_side(read_training_pairs(corpus_directory), 200, 245, 1)
    )
    prepare_corpus({"train": corpus}, tmp_path / "data", None, PrepareOptions())
    assert "look misaligned" in caplog.text
    rows = [line.split("\t") for line in read_file_lines(tmp_path / "data/dropped.tsv")]
    dropped_line_numbers = {int(row[0].partition(":")[2]) for row in rows if "misaligned" in row[1]}
    assert set(range(206, 240)) <= dropped_line_numbers <= set(range(195, 251))


@pytest.mark.parametrize("seed", range(5))
def test_aligned_corpora_yield_no_misalignment(corpus_directory, seed):
    rng = np.random.default_rng(seed)
    lengths = rng.choice(
        [list(map(len, pair)) for pair in read_training_pairs(corpus_directory)], 20_000
    )
    independent_lengths = rng.integers(1, 12, (20_000, 2))  # as in a word list
    lengths_by_case = {
        "shuffled": lengths,
        "sorted by source": lengths[lengths[:, 0].argsort()],
        "sorted by both": lengths[lengths.sum(1).argsort()],
        "unrelated lengths": independent_lengths,
        "two domains": np.concatenate([lengths[:300], independent_lengths[:300], lengths[300:600]]),
        "constant": np.full((500, 2), 7),
        "with empty lines": lengths * rng.integers(0, 2, lengths.shape),
        "one pair": lengths[:1],
    }
    assert [
        name for name, case_lengths in lengths_by_case.items() if find_misalignments(case_lengths)
    ] == []


def test_majority_overlap_with_held_out_sources_requires_allow_overlap(corpus_directory, tmp_path):
    write_corpus(tmp_path / "valid", read_training_pairs(corpus_directory)[2:400])
    flags = (
        "--trainpref",
        corpus_directory / "train",
        "--validpref",
        tmp_path / "valid",
        "--parser",
        "none",
    )
    command = "prepare", *flags, "--destdir", tmp_path / "data"
    stderr = run_cli(*command, should_succeed=False).stderr
    assert re.search(r"train\.mn:3: 398 of its 601 training sources .*--allow-overlap", stderr)
    assert not (tmp_path / "data").exists()
    log = run_cli(*command, "--allow-overlap").stderr
    assert "train: 601 pairs" in log and "398 of 398 sources are also in train" in log

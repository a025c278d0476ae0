"""Data loading, batching and validation with the `dependency_translation` task."""

import shutil

import pytest
import torch
from fairseq.data.indexed_dataset import MMapIndexedDatasetBuilder

from fairseq_syntax import InputError
from fairseq_syntax.data.tokenizer import Tokenizer
from fairseq_syntax.metrics.bleu import LENGTH_BUCKET_NAMES
from fairseq_syntax.text.vocabulary import MAX_POSITIONS, PAD
from tests.helpers.commands import read_file_lines
from tests.helpers.models import build_task


def copy_data_with_dataset(data_directory, output_directory, dataset_name, rows):
    """Copy `data_directory`, write `rows` as the binarized `dataset_name`, and return the copy."""
    shutil.copytree(data_directory, output_directory, dirs_exist_ok=True)
    builder = MMapIndexedDatasetBuilder(str(output_directory / f"{dataset_name}.bin"))
    for row in rows:
        builder.add_item(torch.tensor(row, dtype=torch.long))
    builder.finalize(str(output_directory / f"{dataset_name}.idx"))
    return output_directory


@pytest.fixture
def trees(data_directory):
    """The training trees, each as a flat list with two numbers per target token."""
    lines = read_file_lines(data_directory / "text" / "train.tree")
    return [list(map(int, line.replace("-", " ").split())) for line in lines]


def load_batches(task, split="train", **kwargs):
    task.load_dataset(split, combine=True)
    epoch_iterator = task.get_batch_iterator(
        task.dataset(split), max_tokens=300, required_batch_size_multiple=8, **kwargs
    )
    return list(epoch_iterator.next_epoch_itr())


@pytest.mark.parametrize("flags", ["", "--left-pad-target", "--required-seq-len-multiple 8"])
def test_shuffled_batches_pair_each_sentence_with_its_tree(data_directory, trees, flags):
    sentence_indices = []
    for batch in load_batches(build_task(data_directory, f"--syntax bias {flags}")[0]):
        for index, target, tree in zip(
            batch["id"], batch["target"], batch["net_input"]["tree"], strict=True
        ):
            assert target.ne(PAD).sum() == len(trees[index]) // 2 + 1
            padding = [0] * (2 * len(target) - len(trees[index]))
            assert tree.flatten().tolist() == trees[index] + padding
            sentence_indices.append(int(index))
    assert sorted(sentence_indices) == list(range(601))


def test_extra_training_splits_are_loaded_with_their_trees(data_directory, trees, tmp_path):
    copy_data_with_dataset(
        data_directory, tmp_path, "train1.align.mn-zh", [[]] * 600 + [trees[600]]
    )
    for path in list(tmp_path.glob("train.mn-zh.*")):
        shutil.copy(path, tmp_path / path.name.replace("train", "train1"))
    batches = load_batches(build_task(tmp_path, "--syntax bias")[0])
    indices_with_trees = torch.cat(
        [batch["id"][batch["net_input"]["tree"].any((1, 2))] for batch in batches]
    )
    assert sum(len(batch["id"]) for batch in batches) == 1202
    assert sorted(indices_with_trees.tolist()) == [*range(601), 1201]


@pytest.mark.parametrize(
    ("corrupt_trees", "expected_message"),
    [
        (lambda trees: trees[:-1], "600 trees for 601"),
        (lambda trees: [*trees[:4], trees[4][2:], *trees[5:]], "line 5 covers"),
        (lambda trees: [*trees[:4], [*trees[4][:-1], 99], *trees[5:]], "line 5 names a word"),
    ],
)
def test_mismatched_trees_are_rejected(
    data_directory, trees, tmp_path, corrupt_trees, expected_message
):
    copy_data_with_dataset(data_directory, tmp_path, "train.align.mn-zh", corrupt_trees(trees))
    with pytest.raises(InputError, match=expected_message):
        build_task(tmp_path, "--syntax bias")[0].load_dataset("train")


def test_missing_trees_are_rejected_only_for_training_with_syntax(data_directory, tmp_path):
    directory_without_trees = shutil.copytree(
        data_directory, tmp_path / "no_trees", ignore=shutil.ignore_patterns("*.align.*")
    )
    task = build_task(directory_without_trees, "--syntax off")[0]
    assert "tree" not in load_batches(task)[0]["net_input"]
    task = build_task(directory_without_trees, "--syntax bias")[0]
    assert "tree" not in load_batches(task, "valid")[0]["net_input"]
    with pytest.raises(InputError, match="no trees"):
        task.load_dataset("train")


def test_binarized_trees_use_four_bytes_per_token(data_directory, trees):
    assert (data_directory / "train.align.mn-zh.bin").stat().st_size == 2 * sum(map(len, trees))


def test_long_sentence_is_skipped_only_with_an_explicit_limit(data_directory, tmp_path):
    def count_batched_sentences(source_length, flags=""):
        sources = [[5, 2]] * 600 + [[5] * source_length + [2]]
        output_directory = tmp_path / f"{source_length}{flags[-1:]}"
        copy_data_with_dataset(data_directory, output_directory, "train.mn-zh.mn", sources)
        task = build_task(output_directory, flags)[0]
        # The trainer passes these arguments.
        batches = load_batches(task, max_positions=(300, 300), ignore_invalid_inputs=True)
        return sum(len(batch["id"]) for batch in batches)

    assert count_batched_sentences(2000) == 601
    assert count_batched_sentences(2000, "--max-source-positions 100") == 600
    with pytest.raises(InputError, match="sentence 601"):
        count_batched_sentences(MAX_POSITIONS)


@pytest.mark.parametrize(
    "flag", ["--load-alignments", "--eval-tokenized-bleu", "--eval-bleu-detok moses"]
)
def test_unsupported_task_flags_are_rejected(data_directory, flag):
    with pytest.raises(InputError, match=flag.split()[0]):
        build_task(data_directory, flag)


def test_validation_uses_the_current_weights(data_directory, model_directory):
    flags = (
        "--encoder-layers 1 --decoder-layers 1 --encoder-embed-dim 48 --encoder-ffn-embed-dim 96"
    )
    task, model, config = build_task(data_directory, flags)
    criterion, sample = task.build_criterion(config.criterion), load_batches(task, "valid")[0]
    untrained_counts = task.valid_step(sample, model, criterion)[2]
    model.load_state_dict(torch.load(model_directory / "checkpoint_best.pt")["model"])
    task.begin_valid_epoch(2, model)
    trained_counts = task.valid_step(sample, model, criterion)[2]
    # Statistic 3 of each length bucket counts the matching character 4-grams.
    match_keys = [f"_bleu_{bucket_index}_3" for bucket_index in range(len(LENGTH_BUCKET_NAMES))]
    assert sum(map(untrained_counts.get, match_keys)) == 0
    assert sum(map(trained_counts.get, match_keys)) > 0
    assert untrained_counts["_correct"] < trained_counts["_correct"]
    assert trained_counts["_correct"] <= trained_counts["_predicted"] == sample["ntokens"]


def test_decoding_keeps_spaces_in_mongolian_and_removes_them_in_chinese(tmp_path):
    tokenizer = Tokenizer(tmp_path, "words")
    assert tokenizer.decode("ᠪᠢ ᠴᠠᠢ ᠃") == "ᠪᠢ ᠴᠠᠢ ᠃"
    assert tokenizer.decode("我 爱 a ▁ b c") == "我爱a bc"

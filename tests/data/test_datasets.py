import pickle

import numpy as np
import pytest
import torch
from fairseq.data import LanguagePairDataset
from torch.testing import assert_close

from fairseq_syntax.data.collation import CollationConfig
from fairseq_syntax.data.sentence_datasets import SentencePairDataset, TrainingPairDataset
from tests.helpers.models import build_task, create_dictionary


def test_sentence_over_max_tokens_is_batched_alone():
    lengths = [5, 5, 90]
    sources = [torch.ones(length) for length in lengths]
    dataset = SentencePairDataset(LanguagePairDataset(sources, lengths, create_dictionary(9)))
    assert list(map(list, dataset.batch_by_size(np.arange(3), 40, None, 8))) == [[0, 1], [2]]


@pytest.mark.parametrize(
    ("directory_fixture", "flags"),
    [
        ("data_directory", "--piece-sampling 0.1 --spelling-noise 0.5 --syntax bias"),
        ("lexicon_directory", "--task script_conversion --spelling-noise 0.5 --lexicon-hints 2"),
    ],
)
def test_pickled_dataset_collates_identical_batches(request, directory_fixture, flags):
    """Check the pickle round trip that sends the dataset and collater to a spawned worker."""
    task = build_task(request.getfixturevalue(directory_fixture), flags)[0]
    task.load_dataset("train")
    iterator = task.get_batch_iterator(task.dataset("train"), 300, epoch=2)
    indices = iterator.frozen_batches[0]
    dataset_copy, collater_copy = pickle.loads(
        pickle.dumps((iterator.dataset, iterator.collate_fn))
    )
    expected = iterator.collate_fn([iterator.dataset[index] for index in indices])
    assert_close(collater_copy([dataset_copy[index] for index in indices]), expected)


def collate_long_sentence_epoch(collation_config):
    """Collate 4,500 sentence pairs whose lengths resemble those of real Traditional text.

    Sources have 3 to 700 tokens. The mean length is about 60 for sources and 35 for targets.
    """
    rng = np.random.default_rng(0)
    source_lengths = rng.lognormal(3.8, 0.8, 4500).clip(3, 700).astype(int)
    target_lengths = (source_lengths * rng.lognormal(-0.55, 0.25, 4500)).clip(2).astype(int)
    sources, targets = (
        [torch.tensor([5] * (length - 1) + [2]) for length in lengths]
        for lengths in (source_lengths, target_lengths)
    )
    dictionary = create_dictionary(9)
    fairseq_dataset = LanguagePairDataset(
        sources, source_lengths, dictionary, targets, target_lengths, dictionary
    )
    dataset = TrainingPairDataset(fairseq_dataset, None, None, 1, False)
    dataset.uses_buckets, dataset.collation_config = True, collation_config
    return [
        dataset.collater([dataset[index] for index in indices])
        for indices in dataset.batch_by_size(dataset.ordered_indices(), 1024)
    ]


def test_bucketed_epoch_has_few_shapes_and_every_sentence():
    batches = collate_long_sentence_epoch(CollationConfig(pass_count=2, has_fixed_row_count=True))
    shards = [batch["static_batches"][0] for batch in batches]
    assert len({tuple(tensor.shape for tensor in shard.values()) for shard in shards}) <= 40
    assert sorted(torch.cat([batch["id"] for batch in batches]).tolist()) == list(range(4500))
    assert max(batch["net_input"]["src_tokens"].numel() for batch in batches) <= 1024
    assert torch.cat([shard["source_row_mask"] for shard in shards]).float().mean() > 0.9


def test_shards_cover_each_batch_and_have_few_distinct_row_counts():
    batches = collate_long_sentence_epoch(CollationConfig(shard_count=2, pass_count=2))
    for batch in batches:
        token_count = sum(shard["target_row_mask"].sum() for shard in batch["static_batches"])
        assert token_count == 2 * batch["ntokens"]
    shards = [shard for batch in batches for shard in batch["static_batches"]]
    row_counts = {len(shard[key]) for shard in shards for key in ("source_ids", "target_ids")}
    assert len(row_counts) <= 40

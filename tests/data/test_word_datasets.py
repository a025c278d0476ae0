"""Batching of word pairs."""

from types import SimpleNamespace

from fairseq_syntax.data.batching import CollationConfig
from fairseq_syntax.data.word_datasets import WordPairDataset


def encode_word(word):
    return [5] * len(word) + [2]


def list_batches(collation_config):
    retriever = SimpleNamespace(
        encode_words=lambda words, _: list(map(encode_word, words)),
        target_tokenizer=SimpleNamespace(encode_word=encode_word),
    )
    pairs = [("а" * (1 + index % 17), "ᠠ" * (1 + index % 13)) for index in range(600)]
    dataset = WordPairDataset(pairs, retriever)
    dataset.uses_buckets, dataset.collation_config = True, collation_config
    return [list(indices) for indices in dataset.batch_by_size(dataset.ordered_indices(), 256)]


def test_plain_layers_train_on_the_same_batches_as_the_kernels():
    assert list_batches(None) == list_batches(CollationConfig())

"""Datasets of word pairs for script conversion, stored as padded arrays for fast collation."""

from collections.abc import Sequence
from random import Random
from typing import Any

import numpy as np
import torch
from numpy import ndarray

from fairseq_syntax.data.batching import BucketedDataset
from fairseq_syntax.mongolian.lexicon_hints import ExampleRetriever, WordPair
from fairseq_syntax.mongolian.spelling_noise import apply_spelling_noise
from fairseq_syntax.text.grouping import group_by_key
from fairseq_syntax.text.vocabulary import EOS, PAD

REFERENCE_SEPARATOR_ID = -1
"""The token id that separates the references of one word."""


class _PaddedSequences:
    """Token id sequences, stored as right-padded `ids`, [sequences, time], and their `lengths`."""

    def __init__(self, sequences: Sequence[Any]) -> None:
        self.lengths = np.array([len(sequence) for sequence in sequences])
        self.ids = np.full((len(sequences), self.lengths.max()), PAD, np.int64)
        self.ids[np.arange(self.ids.shape[1]) < self.lengths[:, None]] = np.concatenate(sequences)

    def select_batch(self, indices: ndarray) -> torch.Tensor:
        """Return the sequences at `indices`, padded to the longest of them."""
        return torch.from_numpy(self.ids[indices, : self.lengths[indices].max()])


class WordPairDataset(BucketedDataset):
    """Word pairs that are reshuffled each epoch.

    In each epoch, a Traditional source word is misspelled with probability `noise_probability`.
    """

    def __init__(
        self,
        pairs: Sequence[WordPair],
        retriever: ExampleRetriever,
        seed: int = 0,
        noise_probability: float = 0.0,
    ) -> None:
        self.pairs, self.retriever = pairs, retriever
        self.seed, self.noise_probability, self.epoch = seed, noise_probability, 0
        self._clean_source_ids = retriever.encode_words(
            [source for source, _ in pairs], pairs if self.is_training_set else None
        )
        self.sources = _PaddedSequences(self._clean_source_ids)
        self.targets = _PaddedSequences(
            [retriever.target_tokenizer.encode_word(target) for _, target in pairs]
        )

    def set_epoch(self, epoch: int) -> None:
        if self.noise_probability and epoch != self.epoch:
            rng = Random(f"{self.seed} {epoch}")
            noisy_words = [
                apply_spelling_noise(source, self.noise_probability, rng)
                for source, _ in self.pairs
            ]
            changed_indices = [
                index for index, word in enumerate(noisy_words) if word != self.pairs[index][0]
            ]
            changed_ids = self.retriever.encode_words(
                [noisy_words[index] for index in changed_indices],
                [self.pairs[index] for index in changed_indices],
            )
            ids_by_index = dict(zip(changed_indices, changed_ids, strict=True))
            self.sources = _PaddedSequences(
                [ids_by_index.get(index, ids) for index, ids in enumerate(self._clean_source_ids)]
            )
        self.epoch = epoch

    def __len__(self) -> int:
        return len(self.pairs)

    def __getitem__(self, index: int) -> int:
        """Return `index` itself. `collater` looks up all the samples of a batch at once."""
        return index

    def size(self, index: int) -> tuple[int, int]:
        return self.sources.lengths[index], self.targets.lengths[index]

    @property
    def sizes(self) -> ndarray:
        return np.stack([self.sources.lengths, self.targets.lengths], 1)

    def num_tokens(self, index: int) -> int:
        return max(self.size(index))

    def num_tokens_vec(self, indices: ndarray) -> ndarray:
        return np.maximum(self.sources.lengths[indices], self.targets.lengths[indices])

    def filter_indices_by_size(self, indices: ndarray, max_sizes: Any) -> tuple[ndarray, list[int]]:
        keep_mask = (self.sizes[indices] <= (max_sizes[0], max_sizes[1])).all(1)
        return indices[keep_mask], indices[~keep_mask].tolist()

    def ordered_indices(self) -> ndarray:
        indices = np.random.default_rng([self.seed, self.epoch]).permutation(len(self))
        if self.uses_buckets:
            return indices
        return indices[np.argsort(self.num_tokens_vec(indices), kind="stable")]

    def collater(self, samples: list[int]) -> dict[str, Any]:
        if not samples:
            return {}
        indices = np.array(samples)
        # fairseq's LSTM requires descending source lengths.
        indices = indices[np.argsort(-self.sources.lengths[indices], kind="stable")]
        target_ids = self.targets.select_batch(indices)
        previous_ids = target_ids.roll(1, 1).masked_fill_(target_ids.eq(PAD), PAD)
        previous_ids[:, 0] = EOS
        batch = {
            "id": torch.from_numpy(indices),
            "nsentences": len(indices),
            "ntokens": int(self.targets.lengths[indices].sum()),
            "net_input": {
                "src_tokens": self.sources.select_batch(indices),
                "src_lengths": torch.from_numpy(self.sources.lengths[indices]),
                "prev_output_tokens": previous_ids,
            },
            "target": target_ids,
        }
        return self.add_static_batches(batch)


class MultiReferenceWordDataset(WordPairDataset):
    """An evaluation set with one sample per distinct source word.

    A sample's target is its first reference. A batch's `references` has all the references of each
    word, separated by `REFERENCE_SEPARATOR_ID`.
    """

    is_training_set = False

    def __init__(self, pairs: Sequence[WordPair], retriever: ExampleRetriever) -> None:
        targets_by_source = group_by_key(pairs)
        super().__init__(
            [(source, targets[0]) for source, targets in targets_by_source.items()], retriever
        )
        self.references = _PaddedSequences(
            [self._encode_references(targets) for targets in targets_by_source.values()]
        )

    def _encode_references(self, references: Sequence[str]) -> list[int]:
        """Concatenate the token ids of `references`, with separators and without EOS."""
        token_ids: list[int] = []
        for reference in references:
            token_ids += self.retriever.target_tokenizer.encode_word(reference)
            token_ids[-1] = REFERENCE_SEPARATOR_ID  # Replaces EOS.
        return token_ids[:-1]

    def collater(self, samples: list[int]) -> dict[str, Any]:
        batch = super().collater(samples)
        if batch:
            batch["references"] = self.references.select_batch(batch["id"].numpy())
        return batch

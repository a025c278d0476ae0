"""Subword regularization and spelling noise for the training sources, resampled each epoch."""

import math
from array import array
from functools import lru_cache
from itertools import accumulate
from random import Random

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from fairseq_syntax.mongolian.spelling_noise import apply_spelling_noise
from fairseq_syntax.text.tokenizers import MongolianTokenizer
from fairseq_syntax.text.vocabulary import EOS, UNK, Vocabulary

_TokenIds = tuple[int, ...]
_WORD_CACHE_SIZE = 300_000


class ResampledDataset(Dataset[Tensor]):
    """Sentences stored as one flat array of `ids`, with their lengths in `sizes`."""

    def __init__(self, ids: array[int], lengths: array[int]) -> None:
        self._ids, self.sizes = np.asarray(ids), np.asarray(lengths)
        self._end_offsets = np.cumsum(self.sizes)

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, index: int) -> Tensor:
        end = self._end_offsets[index]
        return torch.from_numpy(self._ids[end - self.sizes[index] : end].astype(np.int64))


class SourceResampler:
    """A sampler of a spelling and a subword segmentation for each source word.

    A segmentation's sampling weight is its probability to the power `smoothing`, except that 0
    always selects the best segmentation. `noise_probability` is the probability of misspelling a
    Traditional word. SentencePiece's own sampler is not used because it cannot be seeded twice in
    one process, and it returns subwords that are not in the vocabulary.
    """

    def __init__(
        self,
        mongolian_tokenizer: MongolianTokenizer,
        vocabulary: Vocabulary,
        smoothing: float,
        noise_probability: float,
    ) -> None:
        self.mongolian_tokenizer, self.vocabulary = mongolian_tokenizer, vocabulary
        self.smoothing, self.noise_probability = smoothing, noise_probability
        self._is_word_start = list(map(mongolian_tokenizer.is_word_start, vocabulary.symbols))
        self._get_candidates = lru_cache(_WORD_CACHE_SIZE)(self._compute_candidates)

    def _compute_candidates(self, word: str) -> tuple[list[_TokenIds], list[float]]:
        """Return the segmentations of `word` without UNK, and their cumulative sampling weights."""
        segmentations = (
            (tuple(self.vocabulary.encode_tokens(tokens)[:-1]), score)
            for tokens, score in self.mongolian_tokenizer.list_segmentations(word)
        )
        scores = {ids: score for ids, score in segmentations if UNK not in ids}
        candidates = list(scores) if self.smoothing else list(scores)[:1]
        weights = (
            math.exp(self.smoothing * (scores[ids] - scores[candidates[0]])) for ids in candidates
        )
        return candidates, list(accumulate(weights))

    def _resample_word(self, ids: list[int], rng: Random) -> _TokenIds | list[int]:
        if UNK in ids:
            return ids
        word = apply_spelling_noise(
            self.vocabulary.decode_to_string(ids), self.noise_probability, rng
        )
        candidates, cumulative_weights = self._get_candidates(word)
        return rng.choices(candidates, cum_weights=cumulative_weights)[0] if candidates else ids

    def __call__(
        self, sources: Dataset[Tensor], sentence_count: int, rng: Random
    ) -> ResampledDataset:
        resampled_ids, sentence_lengths = array("i"), array("i")
        for index in range(sentence_count):
            token_ids = sources[index].tolist()[:-1]  # Without EOS.
            sentence_start, word_start = len(resampled_ids), 0
            for word_end in range(1, len(token_ids) + 1):
                if word_end == len(token_ids) or self._is_word_start[token_ids[word_end]]:
                    resampled_ids.extend(self._resample_word(token_ids[word_start:word_end], rng))
                    word_start = word_end
            resampled_ids.append(EOS)
            sentence_lengths.append(len(resampled_ids) - sentence_start)
        return ResampledDataset(resampled_ids, sentence_lengths)

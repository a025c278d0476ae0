"""Retrieval-augmented model input: a word, plus the lexicon pairs that share a prefix with it.

The vowels of a stem in the other script are mostly lexical, not predictable. A small model
memorizes them slowly, but quickly learns to copy them from a retrieved pair (a hint).
"""

from bisect import bisect_left
from collections.abc import Iterable, Sequence

import numpy as np
from numpy import ndarray
from rapidfuzz.distance import Prefix

from fairseq_syntax.errors import InputError
from fairseq_syntax.mongolian.character_tokenizer import CharacterTokenizer
from fairseq_syntax.mongolian.romanization import from_latin
from fairseq_syntax.text.vocabulary import BOS, EOS, PAD, UNK

WordPair = tuple[str, str]

CHANNEL_BITS = 9
"""The width of one token id (a channel) within a packed source id.

The lowest channel holds the input word. Each hint adds two channels: its source token, or BOS where
that equals the input word's token, and its target token.
"""

MAX_HINT_COUNT = 3
ROUNDED_VOWEL_FOLDING = str.maketrans(from_latin("qo"), from_latin("vu"))


def _encode_padded(words: Sequence[str], tokenizer: CharacterTokenizer, length: int) -> ndarray:
    """Return the token ids of `words` with EOS, truncated or padded to `[words, length]`."""
    code_points = np.array([word + "\n" for word in words], f"U{length}").view(np.uint32)
    known_code_points = list(map(ord, tokenizer.characters))
    id_by_code_point = np.full(max(known_code_points) + 2, UNK)
    id_by_code_point[known_code_points] = tokenizer.encode_word(tokenizer.characters)[:-1]
    id_by_code_point[0], id_by_code_point[ord("\n")] = PAD, EOS
    return id_by_code_point.take(code_points, mode="clip").reshape(len(words), length)


class ExampleRetriever:
    """An encoder of source words that adds `hint_count` hints from the (source, target) `pairs`."""

    def __init__(
        self,
        pairs: Iterable[WordPair],
        source_tokenizer: CharacterTokenizer,
        target_tokenizer: CharacterTokenizer,
        hint_count: int,
    ) -> None:
        self.source_tokenizer, self.target_tokenizer = source_tokenizer, target_tokenizer
        self.hint_count = hint_count
        vocabulary_size = max(len(source_tokenizer.vocabulary), len(target_tokenizer.vocabulary))
        if hint_count and vocabulary_size > 2**CHANNEL_BITS:
            raise InputError(
                f"--lexicon-hints supports at most {2**CHANNEL_BITS} distinct characters; "
                "pass --lexicon-hints 0"
            )
        keyed_pairs = ((pair[0].translate(ROUNDED_VOWEL_FOLDING), pair) for pair in pairs)
        sorted_pairs = sorted(keyed_pairs) if hint_count else []
        self._keys = [key for key, _ in sorted_pairs]
        self._pairs = [pair for _, pair in sorted_pairs]

    def _retrieve_hints(self, word: str, gold_pair: WordPair | None) -> list[tuple[int, WordPair]]:
        """Return (common prefix length, pair) for the pairs with the longest prefix of `word`.

        Pairs with the source or the target of `gold_pair` are skipped. The result is padded to
        `hint_count` with empty pairs.
        """
        key = word.translate(ROUNDED_VOWEL_FOLDING)
        insertion_index = bisect_left(self._keys, key)
        candidates = []
        for step, index in ((-1, insertion_index - 1), (1, insertion_index)):
            distance = 0
            while distance < self.hint_count and 0 <= index < len(self._keys):
                pair = self._pairs[index]
                if gold_pair is None or (pair[0] != gold_pair[0] and pair[1] != gold_pair[1]):
                    candidates.append((-Prefix.similarity(key, self._keys[index]), distance, pair))
                    distance += 1
                index += step
        hints = [
            (-negated_length, pair)
            for negated_length, _, pair in sorted(candidates)[: self.hint_count]
            if negated_length
        ]
        return hints + [(0, ("", ""))] * (self.hint_count - len(hints))

    def encode_words(
        self, words: Sequence[str], gold_pairs: Sequence[WordPair] | None = None
    ) -> list[ndarray]:
        """Return the packed source ids of each word (see `CHANNEL_BITS`).

        In training, pass each word's pair in `gold_pairs`, so that no hint leaks the target.
        """
        if not words:
            return []
        words = list(map(self.source_tokenizer.replace_unknown_characters, words))
        hints_by_word = [
            self._retrieve_hints(word, gold_pairs[index] if gold_pairs else None)
            for index, word in enumerate(words)
        ]
        # The length of the part of each hint's target that can correspond to the common prefix.
        hint_lengths = np.array(
            [
                prefix_length + 1 + max(0, len(target) - len(source)) if prefix_length else 0
                for hints in hints_by_word
                for prefix_length, (source, target) in hints
            ]
        ).reshape(len(words), self.hint_count)
        lengths = np.maximum(
            [len(word) + 1 for word in words], hint_lengths.max(1, initial=0)
        ).astype(int)
        max_length = lengths.max()
        packed_ids = word_ids = _encode_padded(words, self.source_tokenizer, max_length)
        for rank in range(self.hint_count):
            sources, targets = zip(*(hints[rank][1] for hints in hints_by_word), strict=True)
            source_ids = _encode_padded(sources, self.source_tokenizer, max_length)
            source_ids[source_ids == word_ids] = BOS
            target_ids = _encode_padded(targets, self.target_tokenizer, max_length)
            hint_ids = source_ids | (target_ids << CHANNEL_BITS)
            packed_ids = packed_ids | (hint_ids << (CHANNEL_BITS * (2 * rank + 1)))
        return [row[:length] for row, length in zip(packed_ids, lengths.tolist(), strict=True)]

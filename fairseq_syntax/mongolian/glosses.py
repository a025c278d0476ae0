"""Dictionary glosses that are inserted into the model's input after rare source words.

Trained models depend on the output of these rules: change them only with the format version.
"""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

from fairseq_syntax.errors import InputError
from fairseq_syntax.io.reading import read_lines
from fairseq_syntax.io.writing import write_lines
from fairseq_syntax.mongolian.homoglyphs import merge_homoglyphs
from fairseq_syntax.mongolian.joiners import MVS
from fairseq_syntax.mongolian.morphology.stemming import find_stem_splits, strip_infinitive_suffix
from fairseq_syntax.text.tokenizers import MongolianTokenizer

GLOSS_PREFIX = "="
"""The prefix of each gloss character. It is unambiguous, because symbols are separate tokens."""

_MIN_STEM_LENGTH = 4


def is_gloss_token(token: str) -> bool:
    return len(token) == 2 and token[0] == GLOSS_PREFIX


def get_word_keys(normalized_text: str) -> list[str]:
    """Return the lookup key of each word: its homoglyphs are merged and MVS is removed."""
    return [word.replace(MVS, "") for word in merge_homoglyphs(normalized_text).split(" ")]


class GlossTable:
    """A mapping from word and phrase keys to glosses. A frequent word has an empty gloss."""

    def __init__(self, gloss_by_key: Mapping[str, str]) -> None:
        self._gloss_by_key = gloss_by_key
        self._max_phrase_length = max((key.count(" ") + 1 for key in gloss_by_key), default=1)
        self._gloss_by_stem = {
            strip_infinitive_suffix(key): gloss for key, gloss in gloss_by_key.items() if gloss
        }
        self._get_word_gloss = lru_cache(2**17)(self._find_word_gloss)

    @classmethod
    def load(cls, path: Path) -> GlossTable:
        rows = [line.partition("\t") for line in read_lines(path)]
        if not (rows and all(separator for _, separator, _ in rows)):
            raise InputError(f"{path} is damaged; copy it from the directory that `prepare` wrote")
        return cls({key: gloss for key, _, gloss in rows})

    def write(self, path: Path) -> None:
        write_lines(path, map("\t".join, sorted(self._gloss_by_key.items())))

    @property
    def tokens(self) -> set[str]:
        return {GLOSS_PREFIX + character for character in "".join(self._gloss_by_key.values())}

    def _find_word_gloss(self, key: str) -> str:
        """Return the gloss of `key`, or of its longest stem that covers at least half of it."""
        if key in self._gloss_by_key:
            return self._gloss_by_key[key]
        splits = find_stem_splits(key, self._gloss_by_stem, max(_MIN_STEM_LENGTH, len(key) // 2))
        return self._gloss_by_stem[splits[0][0]] if splits else ""

    def find_gloss_tokens(self, normalized_text: str) -> dict[int, list[str]]:
        """Return the gloss tokens to insert, keyed by the number of words that precede them.

        The longest phrase that ends at a word takes precedence over the word itself.
        """
        keys, tokens_by_position = get_word_keys(normalized_text), {}
        for end, key in enumerate(keys, 1):
            starts = range(max(0, end - self._max_phrase_length), end - 1)
            glosses = (self._gloss_by_key.get(" ".join(keys[start:end])) for start in starts)
            if gloss := next(filter(None, glosses), "") or self._get_word_gloss(key):
                tokens_by_position[end] = [GLOSS_PREFIX + character for character in gloss]
        return tokens_by_position


class GlossTokenizer:
    """A wrapper of `base_tokenizer` that inserts gloss tokens after each rare word."""

    def __init__(self, base_tokenizer: MongolianTokenizer, gloss_table: GlossTable) -> None:
        self.base_tokenizer, self.gloss_table = base_tokenizer, gloss_table

    def tokenize(self, normalized_text: str) -> list[str]:
        words, tokens, start = normalized_text.split(" "), list[str](), 0
        for end, gloss_tokens in self.gloss_table.find_gloss_tokens(normalized_text).items():
            tokens += self.base_tokenizer.tokenize(" ".join(words[start:end])) + gloss_tokens
            start = end
        return tokens + self.base_tokenizer.tokenize(" ".join(words[start:]))

    def is_word_start(self, token: str) -> bool:
        return is_gloss_token(token) or self.base_tokenizer.is_word_start(token)

    def list_segmentations(self, word: str) -> list[tuple[list[str], float]]:
        if is_gloss_token(word):
            return [([word], 0.0)]
        return self.base_tokenizer.list_segmentations(word)

    @property
    def subwords(self) -> set[str]:
        return self.base_tokenizer.subwords | self.gloss_table.tokens

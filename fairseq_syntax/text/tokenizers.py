"""The word-level and SentencePiece tokenizers for normalized Mongolian."""

import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

import regex
import sentencepiece

from fairseq_syntax.errors import InputError
from fairseq_syntax.text.unicode import SPACE_SYMBOL

_MAX_SEGMENTATIONS = 16
# BPE has no probabilities. This is roughly the negative log probability of a rare subword.
_SPLIT_PENALTY_NATS = 10.0
HOMOGLYPH_MERGE_SYMBOL = "<look-alikes>"


class MongolianTokenizer(Protocol):
    @property
    def subwords(self) -> set[str]:
        """The tokens that the tokenizer can produce, even if the training text lacks them."""

    def tokenize(self, normalized_text: str) -> list[str]: ...

    def is_word_start(self, token: str) -> bool: ...

    def list_segmentations(self, word: str) -> list[tuple[list[str], float]]:
        """Return the most probable segmentations of `word`, as (tokens, log probability).

        `word` is the concatenation of one word's tokens.
        """


class WordTokenizer:
    """The paper's tokenizer (section 5.1): whole Mongolian words, and other text by character."""

    def __init__(self, word_character_class: str) -> None:
        """Compile the token pattern from `word_character_class`, a regex for one word character."""
        self._token_pattern = regex.compile(rf"{word_character_class}+|\S")
        self.subwords: set[str] = set()

    def tokenize(self, normalized_text: str) -> list[str]:
        return self._token_pattern.findall(normalized_text)

    def is_word_start(self, token: str) -> bool:
        return True

    def list_segmentations(self, word: str) -> list[tuple[list[str], float]]:
        return [([word], 0.0)]


class SentencePieceTokenizer:
    """A subword tokenizer, which first merges homoglyphs if its model has the merge symbol."""

    def __init__(self, path: Path, merge_homoglyphs: Callable[[str], str]) -> None:
        try:
            self._model = model = sentencepiece.SentencePieceProcessor()
            model.load_from_serialized_proto(path.read_bytes() or b"empty")
        except OSError, RuntimeError:
            raise InputError(
                f"{path} is missing or damaged; copy it from the directory that `prepare` wrote"
            ) from None
        subword_ids = [index for index in range(1, len(model)) if not model.is_control(index)]
        self.subwords = set(model.id_to_piece(subword_ids))
        self._alphabet = {" ", *"".join(self.subwords)}
        # The scores of a BPE model are merge ranks, and those of a unigram model log probabilities.
        self._is_bpe = all(score.is_integer() for score in model.get_score(subword_ids))
        has_merge_symbol = model.is_control(model.piece_to_id(HOMOGLYPH_MERGE_SYMBOL))
        self._merge_homoglyphs = merge_homoglyphs if has_merge_symbol else str

    def tokenize(self, normalized_text: str) -> list[str]:
        text = self._merge_homoglyphs(normalized_text)
        if not self._alphabet.issuperset(text):
            text = "".join(map(self._map_to_alphabet, text))
        return self._model.encode(text, out_type=str)

    def is_word_start(self, token: str) -> bool:
        return token.startswith(SPACE_SYMBOL)

    def list_segmentations(self, word: str) -> list[tuple[list[str], float]]:
        word = word.removeprefix(SPACE_SYMBOL)
        if self._is_bpe:
            return self._list_bpe_segmentations(self.tokenize(word))
        return [
            (self._model.id_to_piece(token_ids), sum(self._model.get_score(token_ids)))
            for token_ids in self._model.nbest_encode(word, nbest_size=_MAX_SEGMENTATIONS)
            if token_ids
        ]

    def _list_bpe_segmentations(self, tokens: list[str]) -> list[tuple[list[str], float]]:
        """Return `tokens`, and the penalized variants in which one token is split into two."""
        variants = [
            (
                [*tokens[:index], token[:offset], token[offset:], *tokens[index + 1 :]],
                -_SPLIT_PENALTY_NATS,
            )
            for index, token in enumerate(tokens)
            for offset in range(2 if token.startswith(SPACE_SYMBOL) else 1, len(token))
            if {token[:offset], token[offset:]} <= self.subwords
        ]
        return [(tokens, 0.0), *variants][:_MAX_SEGMENTATIONS]

    def _map_to_alphabet(self, character: str) -> str:
        """Map an unseen Mongolian digit, full-width form or capital to a known equivalent."""
        nfkc_form = unicodedata.normalize("NFKC", character)
        digit_form = str(unicodedata.decimal(character, character))
        variants = (character, digit_form, nfkc_form, nfkc_form.lower())
        return next(filter(self._alphabet.issuperset, variants), character)

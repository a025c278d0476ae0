"""Character-level tokenization of words for the transliteration model."""

from collections.abc import Iterable

import regex

from fairseq_syntax.mongolian import romanization
from fairseq_syntax.text.scripts import CYRILLIC, detect_first_script
from fairseq_syntax.text.unicode import SPACE_SYMBOL
from fairseq_syntax.text.vocabulary import Vocabulary

# Substitutes for rare letters that a vocabulary may lack.
_FALLBACK_LETTERS = {"щ": "ш", "ъ": "ь", "ы": "и"} | {
    romanization.from_latin(rare_letter): romanization.from_latin(substitute)
    for rare_letter, substitute in zip(
        "KHRLZQCzEwf", ["k", "h", "j", "lh", *"jccjebp"], strict=True
    )
}
_NON_LETTER_PATTERN = regex.compile(r"\P{L}")


def tokenize_word(word: str) -> list[str]:
    """Split a Cyrillic `word` into letters, or a Traditional one into romanization symbols."""
    is_cyrillic = detect_first_script(word) == CYRILLIC
    symbols = word if is_cyrillic else romanization.romanize_characters(word)
    return [SPACE_SYMBOL if symbol == " " else symbol for symbol in symbols]


def detokenize_word(joined_tokens: str) -> str:
    """Restore a word from the concatenated output of `tokenize_word`."""
    word = joined_tokens.replace(SPACE_SYMBOL, " ")
    return word if detect_first_script(word) == CYRILLIC else romanization.from_latin(word)


class CharacterTokenizer:
    """The mapping between characters and token ids for a model's source or target side.

    The vocabulary may hold Traditional characters either romanized or in Unicode.
    """

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self._token_by_character = {detokenize_word(token): token for token in vocabulary.tokens}
        self._character_by_id = [
            detokenize_word(vocabulary.decode_to_string([token_id]))
            for token_id in range(len(vocabulary))
        ]
        self.characters = "".join(text for text in self._token_by_character if len(text) == 1)

    def replace_unknown_characters(self, word: str) -> str:
        """Replace the out-of-vocabulary letters of `word` that have a fallback, such as щ by ш.

        Out-of-vocabulary characters that are not letters are removed.
        """
        if set(word) <= self._token_by_character.keys():
            return word
        return "".join(map(self._replace_character, word))

    def _replace_character(self, character: str) -> str:
        if character in self._token_by_character:
            return character
        if character in _FALLBACK_LETTERS:
            return self.replace_unknown_characters(_FALLBACK_LETTERS[character])
        return "" if _NON_LETTER_PATTERN.match(character) else character

    def encode_word(self, word: str) -> list[int]:
        """Return the token ids of `word`, followed by EOS."""
        return self.vocabulary.encode_tokens(
            self._token_by_character.get(character, "") for character in word
        )

    def decode_ids(self, token_ids: Iterable[int]) -> str:
        return "".join(map(self._character_by_id.__getitem__, token_ids))

    def get_ids_outside_alphabet(self, alphabet: set[str]) -> list[int]:
        """Return the ids of the non-text tokens and of all characters not in `alphabet`."""
        excluded_tokens = [
            token
            for character, token in self._token_by_character.items()
            if character not in alphabet
        ]
        return [*self.vocabulary.non_text_ids, *self.vocabulary.encode_tokens(excluded_tokens)[:-1]]

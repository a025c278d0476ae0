"""A token vocabulary that reads fairseq's dictionary files without importing fairseq."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Self

from fairseq_syntax.errors import InputError
from fairseq_syntax.io.reading import read_lines
from fairseq_syntax.text.scripts import find_common_scripts

_SPECIAL_SYMBOLS = ["<s>", "<pad>", "</s>", "<unk>"]
BOS, PAD, EOS, UNK = range(len(_SPECIAL_SYMBOLS))
UNKNOWN_CHARACTER = "\ufffe"  # a Unicode noncharacter, so no output can match it

MAX_POSITIONS = 4096
"""The maximum sentence length that fairseq's tools accept, including the end-of-sentence token."""


class Vocabulary:
    """A mapping between tokens and ids, with the same ids as fairseq's `Dictionary`."""

    def __init__(self, symbols: Sequence[str], token_counts: Sequence[int]) -> None:
        self.symbols, self._token_counts = symbols, token_counts
        self._id_by_symbol = {symbol: token_id for token_id, symbol in enumerate(symbols)}
        self._text_by_id = ["", "", "", UNKNOWN_CHARACTER, *symbols[len(_SPECIAL_SYMBOLS) :]]
        filler_ids = [
            token_id
            for symbol, token_id in self._id_by_symbol.items()
            if symbol.startswith("madeupword")  # fairseq pads a dictionary with these
        ]
        self.non_text_ids = (BOS, PAD, UNK, *filler_ids)
        """The ids that must not occur in a translation."""

    @classmethod
    def load(cls, path: Path) -> Self:
        symbols, token_counts = [*_SPECIAL_SYMBOLS], [0] * len(_SPECIAL_SYMBOLS)
        for line_number, line in enumerate(read_lines(path), 1):
            symbol, _, count_field = line.rpartition(" ")
            if not count_field.isdecimal():
                raise InputError(f"{path}:{line_number}: expected a token, a space and a count")
            symbols.append(symbol)
            token_counts.append(int(count_field))
        return cls(symbols, token_counts)

    @property
    def tokens(self) -> list[str]:
        """All symbols except the special symbols and the fillers."""
        return [
            token
            for token, token_id in self._id_by_symbol.items()
            if token_id not in (EOS, *self.non_text_ids)
        ]

    def get_most_frequent(self, token_count: int) -> list[tuple[str, int]]:
        """Return the first `token_count` (token, count) pairs, which fairseq sorts by frequency."""
        text_ids = (
            token_id
            for token_id in range(len(_SPECIAL_SYMBOLS), len(self))
            if token_id not in self.non_text_ids
        )
        return [
            (self.symbols[token_id], self._token_counts[token_id])
            for token_id in islice(text_ids, token_count)
        ]

    @cached_property
    def scripts(self) -> set[str]:
        """The Mongolian scripts that are common in the training data, by token counts."""
        return find_common_scripts(zip(self.symbols, self._token_counts, strict=True))

    def __len__(self) -> int:
        return len(self._text_by_id)

    def encode_tokens(self, tokens: Iterable[str]) -> list[int]:
        """Return the ids of `tokens`, followed by `EOS`."""
        return [*(self._id_by_symbol.get(token, UNK) for token in tokens), EOS]

    def decode_ids(self, token_ids: Iterable[int]) -> list[str]:
        """Return the text of each id, which is empty for `BOS`, `PAD` and `EOS`.

        `UNK` decodes to one character, so that a character-level score equals that of the raw text.
        """
        return list(map(self._text_by_id.__getitem__, token_ids))

    def decode_to_string(self, token_ids: Iterable[int]) -> str:
        return "".join(self.decode_ids(token_ids))

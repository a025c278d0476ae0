"""Conversion between tokens and the text that fairseq prints in its S-, T- and D- lines."""

from typing import Protocol

import regex

_UNKNOWN_TOKEN_PATTERN = regex.compile("(<<unk>>|<unk>)")
_TOKEN_PRESERVING_MODES = None, "none", "subword_nmt", "@@", "@@ "
"""The values of ``--remove-bpe`` after which the tokens are still separated by spaces."""


class TextCodec(Protocol):
    """fairseq's BPE interface, which converts between raw text and space-separated tokens."""

    def encode(self, line: str) -> str: ...

    def decode(self, tokens: str) -> str: ...


class PostProcessedCodec:
    """A wrapper of `codec` for output to which fairseq has already applied ``--remove-bpe``.

    `post_process_mode` is the value of that flag.
    """

    def __init__(self, codec: TextCodec, post_process_mode: str | None) -> None:
        self.codec, self._preserves_tokens = codec, post_process_mode in _TOKEN_PRESERVING_MODES

    def encode(self, line: str) -> str:
        return self.codec.encode(line)

    def decode(self, tokens: str) -> str:
        return self.codec.decode(tokens) if self._preserves_tokens else tokens

    def tokenize_line(self, line: str) -> list[str]:
        """Tokenize a detokenized `line`, keeping each unknown-token marker as one token."""
        spans = _UNKNOWN_TOKEN_PATTERN.split(line)
        spans[::2] = map(self.encode, spans[::2])  # the markers are at the odd indices
        return " ".join(spans).split()

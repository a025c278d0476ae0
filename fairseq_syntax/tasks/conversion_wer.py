"""The ``--scoring conversion_wer`` scorer, which supports several references for each word.

fairseq passes a scorer one reference string, so the task joins a word's references with "|".
"""

from typing import Any

from fairseq.data import Dictionary
from fairseq.dataclass import FairseqDataclass
from fairseq.scoring import BaseScorer, register_scorer

from fairseq_syntax.data.word_datasets import REFERENCE_SEPARATOR_ID
from fairseq_syntax.metrics.error_rates import count_errors_by_script
from fairseq_syntax.mongolian.character_tokenizer import detokenize_word, tokenize_word
from fairseq_syntax.mongolian.lexicon_hints import CHANNEL_BITS
from fairseq_syntax.mongolian.words import normalize_word
from fairseq_syntax.text.vocabulary import EOS, PAD, UNKNOWN_CHARACTER

_REFERENCE_SEPARATOR = "|"


class MultiReferenceDictionary(Dictionary):
    """A dictionary that also decodes the reference separator, and IDs with packed lexicon hints."""

    def __getitem__(self, index: int) -> str:
        if index == REFERENCE_SEPARATOR_ID:
            return _REFERENCE_SEPARATOR
        token_id = index if index < len(self) else index % 2**CHANNEL_BITS  # masks the hint bits
        return "" if token_id in (EOS, PAD) and token_id != index else super().__getitem__(token_id)


class WordCodec:
    """fairseq's BPE interface for words, whose tokens are characters."""

    def encode(self, line: str) -> str:
        return " ".join(tokenize_word(normalize_word(line)))

    def decode(self, tokens: str) -> str:
        characters = (
            tokens.replace("<<unk>>", UNKNOWN_CHARACTER)
            .replace("<unk>", UNKNOWN_CHARACTER)
            .replace(" ", "")
        )
        return f" {_REFERENCE_SEPARATOR} ".join(
            map(detokenize_word, characters.split(_REFERENCE_SEPARATOR))
        )


@register_scorer("conversion_wer", dataclass=FairseqDataclass)
class ConversionWerScorer(BaseScorer):
    def _count_errors_by_script(self) -> dict[str, Any]:
        return count_errors_by_script(
            self.pred, [references.split(f" {_REFERENCE_SEPARATOR} ") for references in self.ref]
        )

    def score(self) -> float:
        script_errors = self._count_errors_by_script().values()
        word_error_count = sum(errors.word_error_count for errors in script_errors)
        return 100 * word_error_count / sum(errors.word_count for errors in script_errors)

    def result_string(self) -> str:
        return "; ".join(
            f"to {script}: WER = {error_counts.wer:.2f}, CER = {error_counts.cer:.2f} "
            f"({error_counts.word_count} words)"
            for script, error_counts in sorted(self._count_errors_by_script().items())
        )

"""Rescoring of the neural model's n-best lists with a graphone n-gram model of the lexicon.

It generalizes from all lexicon words that share a letter sequence with the input, at any position.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy import ndarray

from fairseq_syntax.conversion.kneser_ney import KneserNeyModel
from fairseq_syntax.kernels import graphones
from fairseq_syntax.mongolian.lexicon_hints import ROUNDED_VOWEL_FOLDING, WordPair
from fairseq_syntax.text.scripts import CYRILLIC, TRADITIONAL

_NGRAM_ORDER = 5
_WEIGHT_BY_TARGET_SCRIPT = {TRADITIONAL: 0.5, CYRILLIC: 0.3}  # the neural score has weight 1
_MAX_ALIGNMENT_TRAINING_PAIRS = 4000


def _encode_words(words: Sequence[str]) -> ndarray:
    """Return zero-padded character ids, `[words, length]`, unique within a script's block."""
    code_points = np.array(words, "U").view(np.uint32).reshape(len(words), -1).astype(np.int64)
    return np.where(code_points, code_points % (graphones.GRAPHONE_RADIX - 5) + 1, 0)


class Rescorer:
    """A joint n-gram model of the (source word, spelling in `target_script`) `lexicon_pairs`."""

    def __init__(self, lexicon_pairs: Sequence[WordPair], target_script: str) -> None:
        self.target_script = target_script
        cyrillic_ids, traditional_ids = self._encode_pairs(lexicon_pairs)
        stride = math.ceil(len(lexicon_pairs) / _MAX_ALIGNMENT_TRAINING_PAIRS)
        self._graphone_probabilities = graphones.estimate_graphone_probabilities(
            cyrillic_ids[::stride].copy(), traditional_ids[::stride].copy()
        )
        self._ngram_model = KneserNeyModel(
            graphones.align_graphones(cyrillic_ids, traditional_ids, self._graphone_probabilities),
            _NGRAM_ORDER,
        )

    def _encode_pairs(self, pairs: Sequence[WordPair]) -> tuple[ndarray, ndarray]:
        """Return (Cyrillic ids, Traditional ids).

        The rounded-vowel homoglyphs of a Traditional source are merged, since they may be mistyped.
        """
        sources, targets = zip(*pairs, strict=True)
        if self.target_script == TRADITIONAL:
            return _encode_words(sources), _encode_words(targets)
        folded_sources = [word.translate(ROUNDED_VOWEL_FOLDING) for word in sources]
        return _encode_words(targets), _encode_words(folded_sources)

    def __call__(self, pairs: Sequence[WordPair]) -> list[float]:
        """Return the weighted log probability of each pair, to be added to its neural score."""
        log_probs = self._ngram_model.compute_log_probabilities(
            graphones.align_graphones(*self._encode_pairs(pairs), self._graphone_probabilities)
        )
        return (_WEIGHT_BY_TARGET_SCRIPT[self.target_script] * log_probs).tolist()

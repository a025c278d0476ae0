"""CCMT's primary metric: 5-gram character BLEU with the strict brevity penalty.

The penalty (Chiang et al., EMNLP 2008) clips each output length to its reference length, so a long
output cannot compensate for a short one.
"""

import unicodedata
from collections.abc import Sequence
from typing import Any

from sacrebleu.metrics import BLEU
from sacrebleu.metrics.bleu import BLEUSignature


class _StrictBLEUSignature(BLEUSignature):
    def __init__(self, args: dict[str, Any]) -> None:
        super().__init__(args)
        self.info |= {"order": 5, "bp": "strict", "reflen": "shortest", "norm": "nfkc"}


class StrictBLEU(BLEU):
    _SIGNATURE_TYPE = _StrictBLEUSignature

    def __init__(self, references: Sequence[Sequence[str]]) -> None:
        super().__init__(
            lowercase=True,
            force=True,
            tokenize="char",
            smooth_method="none",
            max_ngram_order=5,
            references=references,
        )

    def _preprocess_segment(self, sent: str) -> str:
        return super()._preprocess_segment(unicodedata.normalize("NFKC", sent))

    def _compute_segment_statistics(self, hypothesis: str, ref_kwargs: dict[str, Any]) -> list[int]:
        output_length, _, *ngram_counts = super()._compute_segment_statistics(
            hypothesis, ref_kwargs
        )
        reference_length = min(ref_kwargs["ref_lens"])
        return [min(output_length, reference_length), reference_length, *ngram_counts]

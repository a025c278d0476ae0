"""chrF and word BLEU for Mongolian, on text in which words that look alike are equal."""

from typing import Any

from sacrebleu.metrics import BLEU, CHRF
from sacrebleu.metrics.bleu import BLEUSignature
from sacrebleu.metrics.chrf import CHRFSignature

from fairseq_syntax.mongolian.homoglyphs import merge_homoglyphs
from fairseq_syntax.mongolian.normalization import normalize_text

_SIGNATURE_FIELDS = {"case": "lc", "norm": "shape"}


def normalize_shapes(text: str) -> str:
    """Split `text` into words, suffixes and punctuation, with one encoding for each shape."""
    return merge_homoglyphs(normalize_text(text)).lower()


class _ShapeBLEUSignature(BLEUSignature):
    def __init__(self, args: dict[str, Any]) -> None:
        super().__init__(args)
        self.info |= _SIGNATURE_FIELDS


class _ShapeCHRFSignature(CHRFSignature):
    def __init__(self, args: dict[str, Any]) -> None:
        super().__init__(args)
        self.info |= _SIGNATURE_FIELDS


class ShapeBLEU(BLEU):
    _SIGNATURE_TYPE = _ShapeBLEUSignature

    def _preprocess_segment(self, sent: str) -> str:
        return normalize_shapes(sent)


class ShapeCHRF(CHRF):
    _SIGNATURE_TYPE = _ShapeCHRFSignature

    def _preprocess_segment(self, sent: str) -> str:
        return normalize_shapes(sent)

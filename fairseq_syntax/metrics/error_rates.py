"""Word and character error rates as defined in the script conversion paper."""

from collections.abc import Iterable, Sequence
from itertools import compress
from typing import NamedTuple, Self

from rapidfuzz.distance import Levenshtein

from fairseq_syntax.text.scripts import TRADITIONAL, detect_first_script


class ErrorCounts(NamedTuple):
    """The statistics of WER and CER, which can be summed across batches."""

    word_count: int
    word_error_count: int
    character_count: int
    edit_count: int

    @classmethod
    def from_outputs(cls, outputs: Iterable[str], references: Iterable[Sequence[str]]) -> Self:
        """Count the errors of each output against its reference with the smallest edit distance."""
        closest_matches = [
            min((Levenshtein.distance(output, spelling), len(spelling)) for spelling in spellings)
            for output, spellings in zip(outputs, references, strict=True)
        ]
        return cls(
            len(closest_matches),
            sum(distance > 0 for distance, _ in closest_matches),
            sum(reference_length for _, reference_length in closest_matches),
            sum(distance for distance, _ in closest_matches),
        )

    @property
    def wer(self) -> float:
        return 100 * self.word_error_count / max(1, self.word_count)

    @property
    def cer(self) -> float:
        return 100 * self.edit_count / max(1, self.character_count)


def count_errors_by_script(
    outputs: Sequence[str], references: Sequence[Sequence[str]]
) -> dict[str, ErrorCounts]:
    """Count the errors of each conversion direction, keyed by the script of the references."""
    reference_scripts = [
        detect_first_script(spellings[0]) or TRADITIONAL for spellings in references
    ]
    counts_by_script = {}
    for script in set(reference_scripts):
        script_mask = [reference_script == script for reference_script in reference_scripts]
        counts_by_script[script] = ErrorCounts.from_outputs(
            compress(outputs, script_mask), compress(references, script_mask)
        )
    return counts_by_script

"""Scoring of converted words against word lists and lexicon files."""

from collections.abc import Sequence

from fairseq_syntax.errors import InputError
from fairseq_syntax.metrics.corpus_scores import Score
from fairseq_syntax.metrics.error_rates import ErrorCounts
from fairseq_syntax.mongolian.words import normalize_word
from fairseq_syntax.text.scripts import detect_first_script, detect_main_script, find_scripts

_WORD_ROW_FRACTION_THRESHOLD = 0.8


def _parse_mongolian_cells(line: str) -> list[str]:
    """Return the normalized tab-separated cells of `line` that contain a Mongolian script."""
    return [normalize_word(cell) for cell in line.split("\t") if detect_first_script(cell)]


def is_word_list(lines: Sequence[str]) -> bool:
    """Return whether `lines` hold Mongolian words, possibly tab-separated, instead of sentences."""
    rows = [_parse_mongolian_cells(line) for line in lines[:1000] if line.strip()]
    word_row_count = sum(1 for cells in rows if cells and not any(" " in cell for cell in cells))
    return word_row_count > _WORD_ROW_FRACTION_THRESHOLD * len(rows)


def score_words(outputs: Sequence[str], references: Sequence[Sequence[str]]) -> list[Score]:
    """Return the WER and CER of `outputs` against the lines of one or more reference files.

    A reference line holds one or more tab-separated spellings, or is a lexicon row with both
    scripts. Lexicon rows with the same source word count once, with all of their spellings.
    """
    output_script = detect_main_script("".join(outputs))
    # Maps a source word, or a line number if there is none, to the output and its references.
    entries: dict[str | int, tuple[str, list[str]]] = {}
    for line_number, (output, *lines) in enumerate(zip(outputs, *references, strict=True), 1):
        cells = _parse_mongolian_cells("\t".join(lines))
        entry_key: str | int = line_number
        if len(set(map(detect_first_script, cells))) == 2:
            entry_key = next(cell for cell in cells if detect_first_script(cell) != output_script)
            cells = [
                cell
                for cell in cells
                if detect_first_script(cell) != detect_first_script(entry_key)
            ]
        for cell in cells:
            if len(find_scripts(cell)) == 2:
                raise InputError(
                    f"line {line_number} of the reference mixes Cyrillic and Traditional script "
                    f"in {cell[:40]!r}"
                )
        if cells:
            entries.setdefault(entry_key, (normalize_word(output), []))[1].extend(cells)
    error_counts = ErrorCounts.from_outputs(*zip(*entries.values(), strict=True))
    signature = f"words:{error_counts.word_count}|refs:nearest|case:lc"
    return [Score("WER", error_counts.wer, signature), Score("CER", error_counts.cer, signature)]

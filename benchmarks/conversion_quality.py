"""Print the error rates of conversion models, neural or Phonetisaurus, through `Converter`.

python -m benchmarks.conversion_quality WORDS.tsv MODEL [MODEL ...]
"""

from argparse import ArgumentParser
from collections.abc import Callable
from functools import partial
from pathlib import Path
from random import Random

from fairseq_syntax import Converter
from fairseq_syntax.checkpoints.paths import HELD_OUT_FILE, LEXICON_FILE
from fairseq_syntax.metrics.error_rates import ErrorCounts
from fairseq_syntax.mongolian.diphthongs import simplify_diphthongs
from fairseq_syntax.mongolian.lexicon import LexiconEntry, group_references, load_entries
from fairseq_syntax.mongolian.spelling_noise import ROUNDED_VOWEL_HOMOGLYPHS
from fairseq_syntax.mongolian.words import get_shape_key
from fairseq_syntax.tables.word_pairs import read_entries
from fairseq_syntax.text.scripts import CYRILLIC, OTHER_SCRIPT, TRADITIONAL

type ConvertFunction = Callable[[list[str], str], list[str]]
"""A function that converts lines to the target script in its second argument."""

_NOISE_SEED_COUNT = 5


def load_model_entries(model_directory: Path) -> list[LexiconEntry]:
    """Load the model's lexicon and held-out entries, skipping a file that does not exist."""
    paths = (model_directory / file_name for file_name in (LEXICON_FILE, HELD_OUT_FILE))
    return [entry for path in paths if path.exists() for entry in load_entries(path)]


def swap_homoglyphs(word: str, should_swap_all: bool, rng: Random) -> str:
    """Replace one random rounded vowel, or all, with its homoglyph, keeping the glyph shapes."""
    for position in rng.sample(range(len(word)), len(word)):
        homoglyph = ROUNDED_VOWEL_HOMOGLYPHS.get(word[position], word[position])
        candidate = word[:position] + homoglyph + word[position + 1 :]
        if candidate != word and get_shape_key(candidate) == get_shape_key(word):
            word = candidate
            if not should_swap_all:
                break
    return word


def add_homoglyph_noise(words: list[str], should_swap_all: bool, seed: int) -> list[str]:
    """Apply `swap_homoglyphs` to a random half of `words`, or to all that it changes if fewer."""
    rng = Random(seed)
    noisy_words = [swap_homoglyphs(word, should_swap_all, rng) for word in words]
    swappable_indices = [index for index, word in enumerate(words) if noisy_words[index] != word]
    noisy_indices = set(rng.sample(swappable_indices, min(len(swappable_indices), len(words) // 2)))
    return [
        noisy_words[index] if index in noisy_indices else word for index, word in enumerate(words)
    ]


def evaluate_converter(
    model_directory: Path, convert_words: ConvertFunction, word_pair_path: Path
) -> list[str]:
    """Return the table cells: pair count, WER / CER per direction, and added WER per noise type.

    Pairs that share a spelling with the model's entries are excluded. The two spellings of a
    diphthong count as equal.
    """
    known_words = {
        simplify_diphthongs(word)
        for entry in load_model_entries(model_directory)
        for word in (entry.cyrillic, entry.traditional)
    }
    entries = [
        entry._replace(traditional=simplify_diphthongs(entry.traditional))
        for entry in read_entries(word_pair_path)
    ]
    entries = [
        entry for entry in entries if known_words.isdisjoint((entry.cyrillic, entry.traditional))
    ]
    references_by_script = {
        target_script: group_references(entries, OTHER_SCRIPT[target_script], target_script)
        for target_script in (TRADITIONAL, CYRILLIC)
    }

    def count_errors(source_words: list[str], target_script: str) -> ErrorCounts:
        outputs = list(map(simplify_diphthongs, convert_words(source_words, target_script)))
        return ErrorCounts.from_outputs(outputs, references_by_script[target_script].values())

    clean_errors = {
        target_script: count_errors(list(references), target_script)
        for target_script, references in references_by_script.items()
    }
    cells = [str(len(entries))]
    cells += [f"{errors.wer:.1f} / {errors.cer:.1f}" for errors in clean_errors.values()]
    traditional_words = list(references_by_script[CYRILLIC])
    for should_swap_all in (False, True):
        noisy_word_lists = (
            add_homoglyph_noise(traditional_words, should_swap_all, seed)
            for seed in range(_NOISE_SEED_COUNT)
        )
        wer_sum = sum(count_errors(noisy_words, CYRILLIC).wer for noisy_words in noisy_word_lists)
        cells.append(f"{wer_sum / _NOISE_SEED_COUNT - clean_errors[CYRILLIC].wer:+.1f}")
    return cells


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("pairs", type=Path, metavar="WORDS.tsv", help="test word pairs")
    parser.add_argument("models", type=Path, nargs="+", metavar="MODEL", help="model directory")
    args = parser.parse_args()
    print("| Model | Pairs | To Traditional | To Cyrillic | One vowel swapped | All swapped |")
    print("|---" * 6 + "|")
    for model_directory in args.models:
        converter = Converter.load(model_directory)
        conversion_modes: dict[str, ConvertFunction] = {
            "convert": partial(converter.convert, capitals=False),
            "no lookup": converter.guess,
            "no lookup, beam 1": partial(converter.guess, beam=1),
        }
        for mode_name, convert_words in conversion_modes.items():
            cells = evaluate_converter(model_directory, convert_words, args.pairs)
            print(f"| {model_directory.name}, {mode_name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()

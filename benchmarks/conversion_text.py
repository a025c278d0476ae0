"""Evaluate the conversion of running text: WER, round-trip errors and spell checker rejections.

python -m benchmarks.conversion_text MODEL --parallel PREFIX --peer JOINT_MODEL
python -m benchmarks.conversion_text MODEL --round-trip FILE --spell FILE [FILE ...]
"""

import subprocess
from argparse import ArgumentParser
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import regex
from rapidfuzz.distance import Levenshtein

from benchmarks.conversion_quality import ConvertFunction, load_model_entries
from fairseq_syntax import Converter
from fairseq_syntax.conversion.bigram_model import BOUNDARY_TOKEN
from fairseq_syntax.io.reading import find_file_variant, read_lines
from fairseq_syntax.mongolian.diphthongs import simplify_diphthongs
from fairseq_syntax.mongolian.lexicon_index import LexiconIndex
from fairseq_syntax.preprocessing.word_pair_mining import extract_words
from fairseq_syntax.text.scripts import CYRILLIC, OTHER_SCRIPT, TRADITIONAL

# After a hyphen, only four or more letters count as a word.
_CYRILLIC_WORD_PATTERN = regex.compile(r"(?<![\w-])\p{Cyrillic}+|(?<=\p{L}-)\p{Cyrillic}{4,}")


def extract_normalized_words(line: str, script: str) -> list[str]:
    """Return the words of `line` without punctuation, lowercased or with simplified diphthongs."""
    if script == CYRILLIC:
        return regex.findall(r"\p{Cyrillic}+", line.lower())
    return [
        simplify_diphthongs(word) for word in extract_words(line, script) if word != BOUNDARY_TOKEN
    ]


def compute_wer(outputs: Iterable[str], references: Iterable[str], script: str) -> float:
    """Return the word-level edit distance as a percentage of the words in `references`."""
    edit_count = reference_word_count = 0
    for output, reference in zip(outputs, references, strict=True):
        output_words = extract_normalized_words(output, script)
        reference_words = extract_normalized_words(reference, script)
        edit_count += Levenshtein.distance(output_words, reference_words)
        reference_word_count += len(reference_words)
    return 100 * edit_count / reference_word_count


def create_lookup_baseline(joint_directory: Path) -> ConvertFunction:
    """Create a converter that uses a word's most frequent lexicon spelling, or Phonetisaurus's."""
    entries = load_model_entries(joint_directory)

    def convert_lines(lines: list[str], target_script: str) -> list[str]:
        source_script = OTHER_SCRIPT[target_script]
        lexicon = LexiconIndex(entries, source_script)
        tokenized_lines = [
            list(map(lexicon.normalize_diphthongs, extract_normalized_words(line, source_script)))
            for line in lines
        ]
        weights_by_word = {
            word: lexicon.look_up_exact(word) for words in tokenized_lines for word in words
        }
        unknown_words = [word for word, weights in weights_by_word.items() if not weights]
        transliterations = Converter.load(joint_directory).guess(unknown_words, target_script, 1)
        spelling_by_word = dict(zip(unknown_words, transliterations, strict=True)) | {
            word: max(weights, key=weights.__getitem__)
            for word, weights in weights_by_word.items()
            if weights
        }
        return [" ".join(spelling_by_word[word] for word in words) for words in tokenized_lines]

    return convert_lines


def compute_rejection_rate(lines: list[str]) -> float:
    """Return the percentage of Cyrillic words that Hunspell rejects even when capitalized."""
    capitalized_words = [
        word[0].upper() + word[1:]
        for line in lines
        for word in _CYRILLIC_WORD_PATTERN.findall(line)
    ]
    process = subprocess.run(
        ["hunspell", "-i", "utf-8", "-d", "mn_MN", "-l"],
        input="\n".join(set(capitalized_words)),
        capture_output=True,
        encoding="utf-8",
        check=True,
    )
    rejected_words = set(process.stdout.split())
    return 100 * sum(word in rejected_words for word in capitalized_words) / len(capitalized_words)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    add_argument = parser.add_argument
    add_argument("model", type=Path, metavar="MODEL", help="conversion model directory")
    add_argument(
        "--parallel", metavar="PREFIX", help="test set: PREFIX.cyrillic and PREFIX.traditional"
    )
    add_argument(
        "--peer", type=Path, metavar="JOINT_MODEL", help="baseline from --recipe paper-joint"
    )
    add_argument("--round-trip", type=Path, metavar="FILE", help="Cyrillic text for a round trip")
    add_argument(
        "--spell",
        type=Path,
        nargs="+",
        default=[],
        metavar="FILE",
        help="text in either script, to convert to Cyrillic and check with Hunspell",
    )
    args = parser.parse_args()
    convert_lines: ConvertFunction = partial(Converter.load(args.model).convert, capitals=False)
    systems = {"convert": convert_lines}
    if args.peer:
        systems["Phonetisaurus"] = create_lookup_baseline(args.peer)
    if args.parallel:
        lines_by_script = {
            script: list(read_lines(find_file_variant(Path(f"{args.parallel}.{script}"))))
            for script in OTHER_SCRIPT
        }
        for system_name, convert_function in systems.items():
            for target_script in (TRADITIONAL, CYRILLIC):
                source_lines = lines_by_script[OTHER_SCRIPT[target_script]]
                outputs = convert_function(source_lines, target_script)
                wer = compute_wer(outputs, lines_by_script[target_script], target_script)
                print(f"{system_name}, WER to {target_script}: {wer:.2f}%")
    if args.round_trip:
        lines = list(read_lines(args.round_trip))
        round_trip_lines = convert_lines(convert_lines(lines, TRADITIONAL), CYRILLIC)
        print(f"changed by a round trip: {compute_wer(round_trip_lines, lines, CYRILLIC):.2f}%")
    for path in args.spell:
        rejection_rate = compute_rejection_rate(convert_lines(list(read_lines(path)), CYRILLIC))
        print(f"{path}, rejected by Hunspell: {rejection_rate:.2f}%")


if __name__ == "__main__":
    main()

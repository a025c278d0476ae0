"""Measure the words per second of a conversion model and of Phonetisaurus, in the same run.

python -m benchmarks.conversion_speed MODEL JOINT_MODEL WORDS.tsv CYRILLIC.txt TRADITIONAL.txt
"""

import subprocess
import tempfile
from argparse import ArgumentParser
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import batched
from pathlib import Path
from random import Random

from benchmarks.timing import build_cli_command, build_fairseq_command, time_call
from fairseq_syntax import Converter
from fairseq_syntax.checkpoints.paths import BEST_CHECKPOINT, LEXICON_FILE
from fairseq_syntax.conversion.converter import DEFAULT_BEAM_SIZE
from fairseq_syntax.conversion.line_tokenizer import TokenizedLine
from fairseq_syntax.io.reading import read_lines
from fairseq_syntax.io.writing import write_lines
from fairseq_syntax.mongolian.lexicon import LexiconEntry, load_entries
from fairseq_syntax.mongolian.words import normalize_word
from fairseq_syntax.runtime.processes import get_max_worker_count
from fairseq_syntax.tables.word_pairs import read_entries
from fairseq_syntax.text.scripts import CYRILLIC, OTHER_SCRIPT, TRADITIONAL

_RUN_COUNT = 3
# Nonwords in both scripts, which force all lazily loaded components to load.
_WARM_UP_LINE = "бабабаб цөхвөрц жолмонз ᠪᠠᠪᠠᠪᠠᠪ ᠴᠥᠬᠪᠥᠷᠴ ᠵᠣᠯᠮᠣᠨᠵ"
_SAMPLED_WORD_COUNT = 1_000_000
_WORDS_PER_LINE = 20
_UNSEEN_WORD_PROBABILITY = 0.01


def time_converter(
    model_directory: Path, lines: list[str], target_script: str, beam_size: int = DEFAULT_BEAM_SIZE
) -> float:
    """Return the minimum seconds to convert `lines`, using a new, warmed-up converter per run."""
    run_seconds = []
    for _ in range(_RUN_COUNT):
        converter = Converter.load(model_directory)
        converter.convert([_WARM_UP_LINE], target_script, beam_size)
        run_seconds.append(time_call(partial(converter.convert, lines, target_script, beam_size)))
    return min(run_seconds)


def time_phonetisaurus(
    joint_directory: Path, words: list[str], target_script: str, process_count: int
) -> float:
    """Return the seconds that Phonetisaurus takes for 1-best decoding, excluding model loading."""
    transliterate_words = partial(Converter.load(joint_directory).guess, to=target_script, beam=1)

    def transliterate_shards(input_words: list[str]) -> None:
        shards = [input_words[shard_index::process_count] for shard_index in range(process_count)]
        with ThreadPoolExecutor(process_count) as executor:
            list(executor.map(transliterate_words, shards))

    total_seconds, loading_seconds = (
        min(time_call(partial(transliterate_shards, input_words)) for _ in range(_RUN_COUNT))
        for input_words in (words, words[:process_count])
    )
    return total_seconds - loading_seconds


def time_command(command: list[str], lines: list[str]) -> float:
    """Return the seconds that `command` takes with a file of `lines` as its last argument."""
    with tempfile.TemporaryDirectory() as temporary_directory:
        input_path = Path(temporary_directory, "input")
        write_lines(input_path, lines)
        argv = [*command, str(input_path)]
        return time_call(partial(subprocess.run, argv, capture_output=True, check=True))


def sample_lines(
    lexicon: list[LexiconEntry], unseen_words: list[str], script: str, rng: Random
) -> list[str]:
    """Sample lines of `lexicon` words by frequency, replacing a few with `unseen_words`."""
    spellings = [entry.get_spelling(script) for entry in lexicon]
    frequencies = [entry.frequency for entry in lexicon]
    words = [
        rng.choice(unseen_words) if rng.random() < _UNSEEN_WORD_PROBABILITY else word
        for word in rng.choices(spellings, frequencies, k=_SAMPLED_WORD_COUNT)
    ]
    return [" ".join(line_words) + "." for line_words in batched(words, _WORDS_PER_LINE)]


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    for argument_name in ("model", "joint", "words", CYRILLIC, TRADITIONAL):
        parser.add_argument(argument_name, type=Path)
    args = parser.parse_args()
    lexicon = load_entries(args.model / LEXICON_FILE)
    test_entries = list(read_entries(args.words))
    known_words = {word for entry in lexicon for word in (entry.cyrillic, entry.traditional)}
    interactive_command = [
        *build_fairseq_command("interactive", "script_conversion"),
        str(args.model),
        f"--beam={DEFAULT_BEAM_SIZE}",
        f"--path={args.model / BEST_CHECKPOINT}",
        "--buffer-size=2000",
        "--max-tokens=9000",
        "--input",
    ]
    cells_by_label: dict[str, list[str]] = defaultdict(list)

    def record_throughput(label: str, word_count: int, seconds: float, note: str = "") -> None:
        cells_by_label[label].append(f"{word_count / seconds:,.0f}{note}")

    for target_script, source_script in OTHER_SCRIPT.items():
        test_words = {entry.get_spelling(source_script) for entry in test_entries}
        unseen_words, rng = sorted(test_words - known_words), Random(0)
        rng.shuffle(unseen_words)
        unseen_count = len(unseen_words)
        for beam_size in (DEFAULT_BEAM_SIZE, 1):
            seconds = time_converter(args.model, unseen_words, target_script, beam_size)
            record_throughput(f"Unseen words, `Converter`, beam {beam_size}", unseen_count, seconds)
        for process_count in sorted({1, get_max_worker_count()}):
            seconds = time_phonetisaurus(args.joint, unseen_words, target_script, process_count)
            label = f"Unseen words, Phonetisaurus, processes: {process_count}"
            record_throughput(label, unseen_count, seconds)
        convert_command = build_cli_command("convert", "--to", target_script, args.model)
        seconds = time_command(convert_command, unseen_words)
        record_throughput("Unseen words, `convert`, including startup", unseen_count, seconds)
        seconds = time_command(interactive_command, unseen_words)
        label = "Unseen words, `fairseq-interactive`, including startup"
        record_throughput(label, unseen_count, seconds)

        lines = list(read_lines(getattr(args, source_script)))
        words = [
            normalize_word(token)
            for line in lines
            for token in TokenizedLine.from_text(line, source_script).tokens
        ]
        known_fraction = sum(word in known_words for word in words) / len(words)
        seconds = time_converter(args.model, lines, target_script)
        note = f" ({known_fraction:.0%} known)"
        record_throughput("Real text, `Converter`", len(words), seconds, note)

        lines = sample_lines(lexicon, unseen_words, source_script, rng)
        seconds = time_converter(args.model, lines, target_script)
        record_throughput("A million words, `Converter`", _SAMPLED_WORD_COUNT, seconds)
        seconds = time_command(convert_command, lines)
        label = "A million words, `convert`, including startup"
        record_throughput(label, _SAMPLED_WORD_COUNT, seconds)

        seconds = time_command(convert_command, unseen_words[:1])
        cells_by_label["Seconds to convert one word"].append(f"{seconds:.1f}")
    column_headers = " | ".join(f"To {script.title()}" for script in OTHER_SCRIPT)
    print(f"| Words per second | {column_headers} |\n|---|---|---|")
    for label, cells in cells_by_label.items():
        print("|", " | ".join([label, *cells]), "|")


if __name__ == "__main__":
    main()

"""The conversion paper's baseline: a joint-sequence n-gram model, trained with Phonetisaurus."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from fairseq_syntax.checkpoints.directory import copy_model_files
from fairseq_syntax.checkpoints.manifest import CONVERSION_TASK, Manifest
from fairseq_syntax.checkpoints.paths import CONVERTER_FILES, LEXICON_FILE, get_transducer_path
from fairseq_syntax.checkpoints.staging import stage_directory
from fairseq_syntax.errors import InputError
from fairseq_syntax.io.writing import write_lines
from fairseq_syntax.mongolian.lexicon import load_entries
from fairseq_syntax.mongolian.lexicon_index import LexiconIndex
from fairseq_syntax.runtime.commands import run_program
from fairseq_syntax.runtime.progress import create_progress_bar
from fairseq_syntax.text.scripts import OTHER_SCRIPT

NGRAM_ORDERS = range(1, 11)
DEFAULT_NGRAM_ORDER = 8

# Phonetisaurus reserves these characters, and the romanization uses _. It therefore receives
# Traditional characters, which correspond one-to-one to the romanization's symbols.
_RESERVED_CHARACTERS, _SUBSTITUTE_CHARACTERS = " _|}", "▁＿｜｝"
_ESCAPE_TABLE = str.maketrans(_RESERVED_CHARACTERS, _SUBSTITUTE_CHARACTERS)
_UNESCAPE_TABLE = str.maketrans(_SUBSTITUTE_CHARACTERS, _RESERVED_CHARACTERS, " ")


def _run_tool(working_directory: str, tool: str, *arguments: str) -> str:
    """Run `tool`, a program of the Phonetisaurus package, and return its standard output."""
    try:
        from phonetisaurus import guess_environment
    except ImportError:
        raise InputError(
            "the joint-sequence model needs Phonetisaurus: pip install 'fairseq-syntax[joint]'"
        ) from None
    return run_program(tool, [tool, *arguments], working_directory, guess_environment())


def train_joint_sequence(
    data_directory: Path,
    model_directory: Path,
    order: int,
    source: str | None = None,
    target: str | None = None,
) -> None:
    """Train one transducer per direction, or only for the `source` or `target` script."""
    if order not in NGRAM_ORDERS:
        raise InputError(
            f"--order must be from {NGRAM_ORDERS[0]} to {NGRAM_ORDERS[-1]}, not {order}"
        )
    manifest = Manifest.read(data_directory, "data", CONVERSION_TASK).select_direction(
        source, target, data_directory
    )
    entries = load_entries(data_directory / LEXICON_FILE)
    with (
        stage_directory(model_directory) as (work_directory, _),
        tempfile.TemporaryDirectory() as temporary_directory,
    ):
        copy_model_files(data_directory, work_directory, manifest, *CONVERTER_FILES)
        for script in create_progress_bar(
            "training", len(manifest.target_langs), "directions", manifest.target_langs, delay=0
        ):
            rows = (
                entry.get_spelling(OTHER_SCRIPT[script]).translate(_ESCAPE_TABLE)
                + "\t"
                + " ".join(entry.get_spelling(script).translate(_ESCAPE_TABLE))
                for entry in entries
            )
            write_lines(Path(temporary_directory, "pairs"), rows)
            limit_flags = "--seq1_del=false", "--seq2_del=true", "--seq1_max=2", "--seq2_max=2"
            output_flag = f"--ofile={get_transducer_path(work_directory, script)}"
            for command in (
                ["phonetisaurus-align", "--input=pairs", "--ofile=aligned", *limit_flags],
                ["estimate-ngram", "-o", str(order), "-t", "aligned", "-wl", "lm"],
                ["phonetisaurus-arpa2wfst", "--lm=lm", output_flag],
            ):
                _run_tool(temporary_directory, *command)


class JointSequenceTransliterator:
    """A `TransliterationModel` that decodes with the transducers in `model_directory`."""

    def __init__(self, model_directory: Path) -> None:
        self.directory = model_directory.resolve()

    def __call__(
        self, words: Sequence[str], lexicon: LexiconIndex, beam_size: int
    ) -> list[list[tuple[str, float]]]:
        escaped_words = [word.translate(_ESCAPE_TABLE) for word in words]
        nbest_by_word: dict[str, list[tuple[str, float]]] = {word: [] for word in escaped_words}
        with tempfile.TemporaryDirectory() as temporary_directory:
            write_lines(Path(temporary_directory, "words"), nbest_by_word)
            output = _run_tool(
                temporary_directory,
                "phonetisaurus-g2pfst",
                f"--model={get_transducer_path(self.directory, lexicon.target_script)}",
                f"--nbest={beam_size}",
                "--wordlist=words",
            )
        for line in filter(None, output.split("\n")):
            word, cost, letters = line.split("\t")
            nbest_by_word[word].append((letters.translate(_UNESCAPE_TABLE), -float(cost)))
        return [nbest_by_word[word] for word in escaped_words]

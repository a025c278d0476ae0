"""The names and paths of the files in data and model directories."""

from pathlib import Path

from fairseq_syntax.errors import InputError

MANIFEST_FILE = "fairseq_syntax.json"
SENTENCEPIECE_FILE = "sentencepiece.model"
SPELLINGS_FILE = "spellings.txt"
GLOSSES_FILE = "meanings.tsv"
LEXICON_FILE = "lexicon.tsv"
HELD_OUT_FILE = "held_out.tsv"
CONVERTER_FILES = LEXICON_FILE, HELD_OUT_FILE, "neighbours.*.tsv", "SOURCES.txt"
CONVERTER_DIRECTORY = "converter"
BEST_CHECKPOINT, LAST_CHECKPOINT = "checkpoint_best.pt", "checkpoint_last.pt"


def get_dictionary_path(directory: Path, lang: str) -> Path:
    return directory / f"dict.{lang}.txt"


def get_transducer_path(directory: Path, target_script: str) -> Path:
    """Return the path of the joint-sequence model that converts into `target_script`."""
    return directory / f"joint.{target_script}.fst"


def get_bigram_path(directory: Path, script: str) -> Path:
    return directory / f"neighbours.{script}.tsv"


def list_vocabulary_files(directory: Path, source_lang: str, target_lang: str) -> list[Path]:
    """List the existing files in `directory` that define the mapping from text to token ids."""
    paths = (
        get_dictionary_path(directory, source_lang),
        get_dictionary_path(directory, target_lang),
        directory / SENTENCEPIECE_FILE,
        directory / SPELLINGS_FILE,
        directory / GLOSSES_FILE,
    )
    return [path for path in paths if path.exists()]


def has_split(directory: Path, split: str) -> bool:
    return any(directory.glob(f"{split}.*.idx"))


def has_trees(directory: Path) -> bool:
    return any(directory.glob("train.align.*.idx"))


def find_checkpoint(directory: Path, *names: str) -> Path | None:
    """Return the path of the first of `names` that exists in `directory`."""
    return next((directory / name for name in names if (directory / name).exists()), None)


def select_checkpoint(directory: Path, requested_path: Path | None) -> Path:
    """Return `requested_path`, relative to `directory` if it exists there.

    If it is None, return the best checkpoint in `directory`, or else the last one.
    """
    if requested_path is not None:
        path = directory / requested_path
        return path if path.exists() else requested_path
    if checkpoint_path := find_checkpoint(directory, BEST_CHECKPOINT, LAST_CHECKPOINT):
        return checkpoint_path
    raise InputError(f"{directory} contains no {BEST_CHECKPOINT} or {LAST_CHECKPOINT}")

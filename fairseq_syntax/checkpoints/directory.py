"""Comparison, copying and hashing of the files in data and model directories."""

import hashlib
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from fairseq_syntax.checkpoints.manifest import Manifest
from fairseq_syntax.checkpoints.paths import list_vocabulary_files
from fairseq_syntax.errors import InputError
from fairseq_syntax.io.writing import atomic_copy


def require_same_vocabulary(
    data_directory: Path,
    model_directory: Path,
    manifest: Manifest,
    hint: str,
    allow_extension: bool = False,
) -> None:
    """Raise `InputError`, ending in `hint`, if a vocabulary file differs between the directories.

    A different dictionary would silently remap the token ids. With `allow_extension`, a file in
    `data_directory` may append entries to the one in `model_directory`.
    """
    for data_path in list_vocabulary_files(data_directory, *manifest.langs):
        model_path = model_directory / data_path.name
        data_bytes = data_path.read_bytes()
        model_bytes = model_path.read_bytes() if model_path.exists() else data_bytes
        if not (
            data_bytes.startswith(model_bytes) if allow_extension else data_bytes == model_bytes
        ):
            raise InputError(
                f"{model_path} differs from {data_path}, so {model_directory} belongs to another "
                f"corpus; {hint}"
            )


def copy_model_files(
    data_directory: Path, model_directory: Path, manifest: Manifest, *extra_patterns: str
) -> None:
    """Make `model_directory` independent of `data_directory`.

    Copy the vocabulary files and the files that match `extra_patterns`, and write `manifest`.
    """
    model_directory.mkdir(parents=True, exist_ok=True)
    vocabulary_paths = list_vocabulary_files(data_directory, *manifest.langs)
    for source_path in chain(vocabulary_paths, *map(data_directory.glob, extra_patterns)):
        destination_path = model_directory / source_path.relative_to(data_directory)
        destination_path.parent.mkdir(exist_ok=True)
        atomic_copy(source_path, destination_path)
    manifest.write(model_directory)


def compute_fingerprint(data_directory: Path, splits: Sequence[str] = ("train", "valid")) -> str:
    """Hash the dictionaries of `data_directory` and the binarized text of `splits`."""
    digest = hashlib.blake2b()
    patterns = "dict.*", *(f"{split}*.bin" for split in splits)
    for path in sorted(chain.from_iterable(map(data_directory.glob, patterns))):
        with open(path, "rb") as stream:
            digest.update(hashlib.file_digest(stream, "blake2b").digest())
    return digest.hexdigest()

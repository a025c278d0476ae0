"""Convert the token files of a data directory to fairseq's binary format."""

from collections.abc import Iterable
from pathlib import Path

from fairseq_syntax.checkpoints.paths import get_dictionary_path
from fairseq_syntax.runtime.commands import FairseqCommand, get_task_flags


def binarize_splits(
    data_directory: Path,
    task: str,
    langs: tuple[str, str],
    split_names: Iterable[str],
    extra_flags: Iterable[str],
) -> None:
    """Run fairseq-preprocess on the token files, reusing the dictionaries that already exist."""
    flags = [*get_task_flags(task), "-s", langs[0], "-t", langs[1], *extra_flags]
    flags += [f"--{name}pref=text/{name}" for name in split_names]
    for flag, lang in zip(("--srcdict", "--tgtdict"), langs, strict=True):
        if (dictionary_path := get_dictionary_path(data_directory, lang)).exists():
            flags += [flag, dictionary_path.name]
    FairseqCommand("preprocess", [*flags, "--destdir=.", "--padding-factor=1"]).run(data_directory)

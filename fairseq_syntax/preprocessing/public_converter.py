"""Build a script converter from a public lexicon and a public sentence corpus."""

import gzip
import json
import logging
import tarfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from fairseq_syntax.api.converter import Converter
from fairseq_syntax.checkpoints.staging import stage_directory
from fairseq_syntax.io.reading import get_error_reason
from fairseq_syntax.io.writing import write_lines
from fairseq_syntax.mongolian.lexicon import LexiconEntry, write_entries
from fairseq_syntax.preprocessing.downloads import PinnedFile
from fairseq_syntax.preprocessing.lexicon_directory import prepare_lexicon
from fairseq_syntax.recipes.command import build_training_command
from fairseq_syntax.runtime.training_monitor import run_training
from fairseq_syntax.tables.word_pairs import parse_row_leniently
from fairseq_syntax.text.scripts import CYRILLIC, TRADITIONAL

logger = logging.getLogger(__name__)

CREDITS_FILE = "SOURCES.txt"


class PublicDataset(NamedTuple):
    file: PinnedFile
    credit: str


KHUDAM = PublicDataset(
    PinnedFile(
        "khudam-main.tar.gz",
        "https://github.com/bigune/khudam/archive/5a0ff298ee843a5fb9c3f6c8ce08e076970c5b01.tar.gz",
        sha256=None,  # GitHub generates a commit's archive on request, and its bytes can vary
    ),
    "The lexicon is khudam's, https://github.com/bigune/khudam, under CC BY-SA 4.0.",
)
LYRICS = PublicDataset(
    PinnedFile(
        "lyrics.txt.gz",
        "https://raw.githubusercontent.com/tugstugi/mongolian-nlp/"
        "465a9a5f01a810b25c45ac175be776fffbf6cd66/bichig2cyrillic/lyrics.txt.gz",
        "5910640236b9aeb205bfefc04124b4bfabc516b9660e308e94780f774d6b192a",
    ),
    "The sentences are song lyrics from https://github.com/tugstugi/mongolian-nlp, which states "
    "no licence. Ask its makers before you pass the converter on.",
)


def _read_khudam_entries(stream: IO[bytes]) -> Iterator[LexiconEntry]:
    """Yield the word pairs of the khudam archive, with a count of 4 if verified and 2 if not.

    Either count outweighs a single occurrence in the lyrics.
    """
    with tarfile.open(fileobj=stream) as archive:
        for member in archive:
            if PurePosixPath(member.name).match("data/lexicon/*.json") and (
                json_file := archive.extractfile(member)
            ):
                for record in json.load(json_file):
                    for candidate in record["candidates"]:
                        pair_count = "4" if candidate.get("verified") else "2"
                        yield from parse_row_leniently(
                            [record["cyrillic"], candidate["traditional"], pair_count]
                        )


def _read_lyrics_pairs(stream: IO[bytes]) -> Iterator[list[str]]:
    """Yield [Cyrillic, Traditional] for each line that has exactly two |-separated fields."""
    with gzip.open(stream, "rt", encoding="utf-8") as lines:
        yield from (line.rstrip("\n").split("|") for line in lines if line.count("|") == 1)


def _load_dataset[Row](
    dataset: PublicDataset,
    mirror: str | None,
    download_directory: Path,
    read_rows: Callable[[IO[bytes]], Iterator[Row]],
) -> list[Row]:
    """Fetch `dataset` and return its rows. Raise `InputError` if it is empty or corrupt."""
    logger.info("%s", dataset.credit)
    location = dataset.file.get_location(mirror)
    path = dataset.file.fetch(location, download_directory)
    try:
        with open(path, "rb") as stream:
            if rows := list(read_rows(stream)):
                return rows
        cause = "it contains no pairs"
    except (OSError, EOFError, zlib.error) as error:
        cause = get_error_reason(error)
    except ValueError, KeyError, TypeError, tarfile.TarError:
        cause = "it is not in the format of the upstream file"
    raise dataset.file.create_error(location, cause)


def build_public_converter(
    output_directory: Path, mirror: str | None = None, training_flags: Sequence[str] = ()
) -> None:
    """Fetch both public datasets, train a converter on them, and save it in `output_directory`.

    `mirror` is a directory or a base URL with both files. `training_flags` go to fairseq-train.
    """
    with stage_directory(output_directory) as (converter_directory, staging_directory):
        temporary_directory = staging_directory / "scratch"
        lexicon_path = temporary_directory / "words.tsv"
        write_entries(
            lexicon_path, _load_dataset(KHUDAM, mirror, temporary_directory, _read_khudam_entries)
        )
        line_pairs = _load_dataset(LYRICS, mirror, temporary_directory, _read_lyrics_pairs)
        for column, script in enumerate((CYRILLIC, TRADITIONAL)):
            write_lines(
                temporary_directory / f"lyrics.{script}", (pair[column] for pair in line_pairs)
            )
        data_directory = temporary_directory / "data"
        model_directory = temporary_directory / "model"
        prepare_lexicon(
            {"train": lexicon_path},
            data_directory,
            held_out_fraction=0,
            sentence_prefixes=[f"{temporary_directory}/lyrics"],
        )
        logger.info("training the transliteration model for unknown words")
        command = build_training_command(data_directory, model_directory, "quick", training_flags)
        run_training(command, converter_directory).require_success()
        Converter.load(model_directory).copy_to(converter_directory)
        write_lines(converter_directory / CREDITS_FILE, (KHUDAM.credit, LYRICS.credit))
    logger.info("%s is ready", output_directory)

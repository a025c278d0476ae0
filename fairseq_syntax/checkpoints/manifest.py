"""The manifest, `fairseq_syntax.json`, which describes a data or model directory."""

import json
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from fairseq_syntax.checkpoints.paths import MANIFEST_FILE, has_split
from fairseq_syntax.errors import InputError
from fairseq_syntax.io.writing import write_lines

FORMAT_VERSION = 3
TRANSLATION_TASK, CONVERSION_TASK = "dependency_translation", "script_conversion"

_SOURCE_SCRIPT_BY_TARGET = {
    "chinese": "mongolian",
    "mongolian": "chinese",
    "traditional": "cyrillic",
    "cyrillic": "traditional",
}


def _compute_max_length(lengths: ArrayLike) -> int:
    """Return the maximum of `lengths`, capped at twice the 99th percentile to ignore outliers."""
    lengths = np.asarray(lengths)
    return int(min(lengths.max(), 2 * np.percentile(lengths, 99)))


@dataclass(frozen=True)
class Manifest:
    """The metadata of a prepared corpus, which is copied to each model trained on it.

    `train_tokens` counts the longer side of each pair, as fairseq's ``--max-tokens`` does.
    `source_length` and `target_length` are the maximum token counts of a training sentence,
    excluding outliers. Format version 1 lacks the last three fields.
    """

    source_lang: str
    target_lang: str
    segmentation: str
    train_pairs: int
    train_tokens: int
    source_length: int
    target_length: int
    task: str = TRANSLATION_TASK
    both_directions: bool = False
    target_script: str = "chinese"

    @property
    def langs(self) -> tuple[str, str]:
        return self.source_lang, self.target_lang

    @property
    def has_chinese_target(self) -> bool:
        return self.target_script == "chinese"

    @property
    def target_langs(self) -> tuple[str, ...]:
        return self.langs if self.both_directions else (self.target_lang,)

    @classmethod
    def from_lengths(
        cls,
        langs: tuple[str, str],
        segmentation: str,
        source_lengths: ArrayLike,
        target_lengths: ArrayLike,
    ) -> Self:
        """Create the manifest of a corpus from the token counts of its training pairs."""
        pair_lengths = np.maximum(source_lengths, target_lengths) + 1  # with EOS
        return cls(
            *langs,
            segmentation,
            train_pairs=len(pair_lengths),
            train_tokens=int(pair_lengths.sum()),
            source_length=_compute_max_length(source_lengths),
            target_length=_compute_max_length(target_lengths),
        )

    @property
    def max_output_length(self) -> int:
        """The token count at which decoding stops if the model has not produced EOS."""
        max_length = max(self.target_length, self.source_length if self.both_directions else 0)
        return max_length * 3 // 2 + 10

    def _require_valid_fields(self) -> Self:
        """Return `self`, or raise `ValueError` if a field has an invalid type or value."""
        for field in fields(self):
            if type(getattr(self, field.name)) is not field.type:
                raise ValueError(f"{field.name} has the wrong type")
        if min(self.source_length, self.target_length, self.train_pairs, self.train_tokens) < 1:
            raise ValueError(
                "source_length, target_length, train_pairs and train_tokens must be positive"
            )
        if (
            self.task not in (TRANSLATION_TASK, CONVERSION_TASK)
            or self.target_script not in _SOURCE_SCRIPT_BY_TARGET
        ):
            raise ValueError(f"unknown task {self.task!r} or target_script {self.target_script!r}")
        return self

    def reverse_direction(self) -> Self:
        return replace(
            self,
            source_lang=self.target_lang,
            target_lang=self.source_lang,
            source_length=self.target_length,
            target_length=self.source_length,
            target_script=_SOURCE_SCRIPT_BY_TARGET[self.target_script],
        )

    def select_direction(
        self, source_lang: str | None, target_lang: str | None, directory: Path
    ) -> Self:
        """Return the manifest of the one direction that matches ``-s`` and ``-t``.

        If `source_lang` and `target_lang` are both None, return `self`.
        """
        if source_lang is None and target_lang is None:
            return self
        candidates = [replace(self, both_directions=False)]
        if self.both_directions or has_split(directory, "*"):
            candidates.append(candidates[0].reverse_direction())
        for candidate in candidates:
            if source_lang in (None, candidate.source_lang) and target_lang in (
                None,
                candidate.target_lang,
            ):
                return candidate
        raise InputError(
            f"{directory} was prepared with -s {self.source_lang} -t {self.target_lang}"
        )

    def require_task(self, task: str | None, directory: Path) -> Self:
        """Return `self`, or raise `InputError` if `task` is neither None nor `self.task`."""
        if task not in (None, self.task):
            command = "convert" if self.task == CONVERSION_TASK else "translate"
            raise InputError(
                f"{directory} is for {self.task.partition('_')[2]}: "
                f"use `fairseq-syntax {command}`, or --task {self.task}"
            )
        return self

    @classmethod
    def read_optional(cls, directory: Path) -> Self | None:
        """Read the manifest, or return None if there is none, as after `fairseq-preprocess`."""
        path = directory / MANIFEST_FILE
        if not path.exists():
            return None
        try:
            field_values = json.loads(path.read_bytes())
            version = field_values.pop("format_version")
            if version in range(1, FORMAT_VERSION + 1):
                return cls(**field_values)._require_valid_fields()
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{path} is damaged: {error}") from None
        raise InputError(
            f"{directory} has format version {version}, and this release reads up to "
            f"{FORMAT_VERSION}; upgrade fairseq-syntax"
        )

    @classmethod
    def read(cls, directory: Path, directory_type: str, task: str) -> Self:
        """Read a manifest of `task`. `directory_type` is "data" or "model", for error messages."""
        if manifest := cls.read_optional(directory):
            return manifest.require_task(task, directory)
        cause = f"it has no {MANIFEST_FILE}" if directory.is_dir() else "there is no such directory"
        raise InputError(f"{directory} is not a {directory_type} directory: {cause}")

    def write(self, directory: Path) -> None:
        field_values = {"format_version": FORMAT_VERSION, **asdict(self)}
        write_lines(directory / MANIFEST_FILE, [json.dumps(field_values, indent=2)])

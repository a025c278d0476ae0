"""Conversion of plain-text segments between the Cyrillic and Traditional scripts."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

from fairseq_syntax.checkpoints.directory import copy_model_files
from fairseq_syntax.checkpoints.manifest import CONVERSION_TASK, Manifest
from fairseq_syntax.checkpoints.paths import (
    BEST_CHECKPOINT,
    CONVERTER_FILES,
    HELD_OUT_FILE,
    LEXICON_FILE,
    get_bigram_path,
    get_transducer_path,
    select_checkpoint,
)
from fairseq_syntax.conversion import line_tokenizer
from fairseq_syntax.conversion.bigram_model import BigramModel
from fairseq_syntax.conversion.candidates import Candidate, CandidateGenerator, CorrectionLookup
from fairseq_syntax.conversion.disambiguator import CandidatesByIndex, Disambiguator
from fairseq_syntax.conversion.joint_sequence import JointSequenceTransliterator
from fairseq_syntax.conversion.line_tokenizer import TokenizedLine
from fairseq_syntax.conversion.transliteration import NeuralTransliterator, TransliterationModel
from fairseq_syntax.errors import InputError
from fairseq_syntax.io.writing import atomic_copy
from fairseq_syntax.mongolian.joiners import MVS, NNBSP
from fairseq_syntax.mongolian.lexicon import LexiconEntry, load_entries
from fairseq_syntax.mongolian.lexicon_index import LexiconIndex
from fairseq_syntax.mongolian.words import normalize_word
from fairseq_syntax.text.scripts import LATIN, OTHER_SCRIPT, TRADITIONAL, TRADITIONAL_LETTERS

DEFAULT_BEAM_SIZE = 4
_SUFFIX_JOINER_PATTERN = re.compile(f"{NNBSP}(?=[{TRADITIONAL_LETTERS}])")


class ConvertedLine(NamedTuple):
    """A converted line, with the candidates for each ambiguous word, the selected one first."""

    text: str
    alternatives: dict[str, list[Candidate]]

    def to_json(self) -> dict[str, Any]:
        alternatives = {
            word: [
                candidate._asdict() | {"score": round(candidate.score, 4)}
                for candidate in candidates
            ]
            for word, candidates in self.alternatives.items()
        }
        return {"text": self.text, "alternatives": alternatives}


class SegmentConverter:
    """A conversion model, for text that contains no markup.

    The transliteration model is loaded for the first word that needs it, because importing PyTorch
    takes longer than converting a short text with the lexicon.
    """

    def __init__(
        self,
        model_directory: Path,
        checkpoint: Path | None,
        device: str | None,
        precision: str,
        cuda_graphs: bool,
        plain_layers: bool,
    ) -> None:
        self._directory = model_directory
        self._manifest = Manifest.read(model_directory, "model", CONVERSION_TASK)
        self._weight_paths = [
            get_transducer_path(model_directory, script) for script in OTHER_SCRIPT
        ]
        self._is_neural = not any(path.exists() for path in self._weight_paths)
        load_transliterator: Callable[[], TransliterationModel] = partial(
            JointSequenceTransliterator, model_directory
        )
        if self._is_neural:
            self._weight_paths = [select_checkpoint(model_directory, checkpoint)]
            load_transliterator = partial(
                NeuralTransliterator,
                model_directory,
                self._manifest,
                self._weight_paths[0],
                device,
                precision,
                cuda_graphs,
                plain_layers,
            )
        self._get_transliterator = cache(load_transliterator)
        self._get_generator = cache(self._create_generator)
        self._disambiguators: dict[str, tuple[object, Disambiguator]] = {}

    @property
    def scripts(self) -> set[str]:
        """The target scripts that the model supports."""
        manifest = self._manifest
        return set(OTHER_SCRIPT) if manifest.both_directions else {manifest.target_script}

    def copy_to(self, output_directory: Path) -> None:
        """Copy only the files that conversion needs to `output_directory`."""
        copy_model_files(self._directory, output_directory, self._manifest, *CONVERTER_FILES)
        for path in filter(Path.exists, self._weight_paths):
            atomic_copy(
                path, output_directory / (BEST_CHECKPOINT if self._is_neural else path.name)
            )

    def convert_segments(
        self,
        segments: Sequence[str],
        to: str,
        beam_size: int,
        should_capitalize: bool,
        should_list_alternatives: bool,
        corrections: list[LexiconEntry],
        uses_mvs: bool,
    ) -> Iterator[ConvertedLine]:
        """Yield the conversion of each plain-text segment. See `Converter.stream` for options."""
        script = TRADITIONAL if to == LATIN else to

        def format_output(text: str) -> str:
            text = _SUFFIX_JOINER_PATTERN.sub(MVS, text) if uses_mvs else text
            return line_tokenizer.romanize_line(text) if to == LATIN else text

        lines = [TokenizedLine.from_text(segment, OTHER_SCRIPT[script]) for segment in segments]
        # Text without source-script tokens does not require a model for this direction.
        line_conversions: Iterable[tuple[list[str], CandidatesByIndex]] = (
            self._get_disambiguator(script, beam_size, corrections)(lines)
            if any(line.tokens for line in lines)
            else [([], {})] * len(lines)
        )
        for line, (conversions, candidates_by_index) in zip(lines, line_conversions, strict=True):
            alternatives: dict[str, list[Candidate]] = {}
            if should_list_alternatives:
                for index, candidates in candidates_by_index.items():
                    formatted_candidates = [
                        candidate._replace(text=format_output(candidate.text))
                        for candidate in candidates
                    ]
                    alternatives.setdefault(line.tokens[index], formatted_candidates)
            text = line_tokenizer.detokenize_line(line, conversions, script, should_capitalize)
            yield ConvertedLine(format_output(text), alternatives)

    def guess(self, words: Sequence[str], to: str, beam: int = DEFAULT_BEAM_SIZE) -> list[str]:
        """Return the transliteration model's best spelling of each word, without lexicon lookup."""
        lexicon = self._get_generator(to).lexicon
        nbest_lists = self._get_transliterator()(
            [lexicon.normalize_diphthongs(normalize_word(word)) for word in words], lexicon, beam
        )
        return [lexicon.normalize_diphthongs(nbest[0][0]) if nbest else "" for nbest in nbest_lists]

    @cached_property
    def _lexicon_entries(self) -> list[LexiconEntry]:
        held_out_path = self._directory / HELD_OUT_FILE
        return load_entries(self._directory / LEXICON_FILE) + (
            load_entries(held_out_path) if held_out_path.exists() else []
        )

    def _create_generator(self, script: str) -> CandidateGenerator:
        """Create the candidate generator for the target `script`."""
        if script not in self.scripts:
            raise InputError(f"{self._directory} was trained to write only {OTHER_SCRIPT[script]}")
        return CandidateGenerator(
            LexiconIndex(self._lexicon_entries, OTHER_SCRIPT[script]),
            BigramModel(get_bigram_path(self._directory, script)),
            lambda *arguments: self._get_transliterator()(*arguments),
            max(self._manifest.source_length, self._manifest.target_length),
        )

    def _get_disambiguator(
        self, script: str, beam_size: int, corrections: list[LexiconEntry]
    ) -> Disambiguator:
        """Return the disambiguator for `script`, cached until the other arguments change."""
        cache_key = beam_size, corrections
        cached_key, disambiguator = self._disambiguators.get(script, (None, None))
        if disambiguator is None or disambiguator.is_full or cached_key != cache_key:
            generator = self._get_generator(script)
            correction_index = LexiconIndex(
                corrections, generator.lexicon.source_script, generator.lexicon.normalize_diphthongs
            )
            lookup = CorrectionLookup(correction_index) if corrections else None
            disambiguator = Disambiguator(generator, beam_size, lookup)
            self._disambiguators[script] = cache_key, disambiguator
        return disambiguator

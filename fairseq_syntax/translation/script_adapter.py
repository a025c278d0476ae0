"""Convert a source to the Mongolian script that a translation model was trained on."""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

import regex

from fairseq_syntax.checkpoints.paths import CONVERTER_DIRECTORY
from fairseq_syntax.io.writing import replace_spans
from fairseq_syntax.mongolian.joiners import NNBSP
from fairseq_syntax.mongolian.morphology.suffixes import TRADITIONAL_BY_CYRILLIC
from fairseq_syntax.mongolian.numerals import WORD_PATTERN
from fairseq_syntax.text.scripts import OTHER_SCRIPT, detect_first_script, find_scripts
from fairseq_syntax.translation.direction import Direction
from fairseq_syntax.translation.spans.detection import find_spans
from fairseq_syntax.translation.spans.units import format_unit

_WORD_REGEX = regex.compile(WORD_PATTERN)

type ConvertTexts = Callable[[list[str], str], list[str]]
"""Convert plain texts to the script that the second argument names."""

type ConverterLoader = Callable[[Path], ConvertTexts]


def _convert_quantities(text: str, script: str) -> str:
    """Rewrite the number words and units of the other script by value: 3 сая is 300 ᠲᠦᠮᠡᠨ.

    A converter may misspell a number word, and the amount would then change unnoticed.
    """
    replacements = []
    for span in find_spans(text, Direction(frozenset(OTHER_SCRIPT), script)):
        if not (span.numbers and span.is_required):
            continue
        number = span.numbers[-1]
        end, new_text, ending = span.end, span.output_text, number.numeral.ending
        if number.is_unit_required and number.unit_end > end:  # 28 хувиар
            end, new_text = number.unit_end, new_text + format_unit(number.unit, script)
            ending = number.unit_ending
        if OTHER_SCRIPT[script] in find_scripts(text[span.start : end]):
            if ending in TRADITIONAL_BY_CYRILLIC:
                new_text += NNBSP + TRADITIONAL_BY_CYRILLIC[ending]
            elif ending.startswith(("дугаар", "дүгээр")):
                new_text += "-р"
            replacements.append(((span.start, end), new_text))
    return replace_spans(text, replacements)


class ScriptAdapter:
    """`converter_directory` overrides the converter in `model_directory`, which loads on demand."""

    def __init__(
        self,
        model_directory: Path,
        direction: Direction,
        converter_directory: Path | None,
        load_converter: ConverterLoader,
    ) -> None:
        scripts = direction.source_scripts & OTHER_SCRIPT.keys()
        self._script = next(iter(scripts)) if len(scripts) == 1 else None
        self._directory = converter_directory or model_directory / CONVERTER_DIRECTORY
        self._load_converter = load_converter
        self._has_converter = converter_directory is not None or self._directory.is_dir()
        if converter_directory is not None:  # An invalid directory is reported at once.
            self._convert_texts = load_converter(converter_directory)

    @cached_property
    def _convert_texts(self) -> ConvertTexts:
        return self._load_converter(self._directory)

    @property
    def unreadable_script(self) -> str | None:
        """The Mongolian script that the model does not read and that no converter converts."""
        return None if self._has_converter or not self._script else OTHER_SCRIPT[self._script]

    def is_unreadable(self, text: str) -> bool:
        """Return whether `text` is in `unreadable_script`, and not only has names in it."""
        if self.unreadable_script not in find_scripts(text):
            return False
        words = _WORD_REGEX.findall(text)
        readable_count = sum(detect_first_script(word) == self._script for word in words)
        name_count = sum(
            word[0].isupper() for word in words if detect_first_script(word) != self._script
        )
        return readable_count < max(1, len(words) - readable_count - name_count)

    def convert_sources(self, texts: Sequence[str]) -> list[str]:
        """Return `texts` in the model's script, or unchanged if there is no converter."""
        script, converted_texts = self._script, list(texts)
        if script and self._has_converter:
            indices = [
                i for i, text in enumerate(texts) if OTHER_SCRIPT[script] in find_scripts(text)
            ]
            sources = [_convert_quantities(texts[index], script) for index in indices]
            for index, text in zip(
                indices, self._convert_texts(sources, script) if sources else [], strict=True
            ):
                converted_texts[index] = text
        return converted_texts

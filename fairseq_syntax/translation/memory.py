"""A translation memory: stored translations that replace the model's, and suggest near matches."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple

from rapidfuzz import fuzz

from fairseq_syntax.errors import InputError
from fairseq_syntax.mongolian.menksoft import menksoft_to_unicode
from fairseq_syntax.runtime.hardware import pause_garbage_collection
from fairseq_syntax.tables.sentence_pairs import read_sentence_pairs
from fairseq_syntax.text.scripts import (
    OTHER_SCRIPT,
    detect_first_script,
    detect_main_script,
    is_swapped_pair,
)
from fairseq_syntax.text.sentences import split_sentences
from fairseq_syntax.translation.direction import Direction
from fairseq_syntax.translation.glossary import split_key_units
from fairseq_syntax.translation.memory_index import MemoryIndex
from fairseq_syntax.translation.report import Suggestion
from fairseq_syntax.translation.segmentation import (
    Segment,
    create_segment,
    normalize_source,
    split_into_sentences,
    split_list_marker,
)
from fairseq_syntax.translation.spans.detection import Span
from fairseq_syntax.translation.spans.substitution import substitute_spans

logger = logging.getLogger(__name__)

type MemorySource = str | os.PathLike[str] | Mapping[str, str]
"""The path of a table or a translators' file, or a mapping from sources to their translations."""

_MIN_SIMILARITY = 70
_MAX_SOURCE_LENGTH = 5000
_MAX_TEMPLATE_ATTEMPTS = 10


class _ParsedSource(NamedTuple):
    spans: tuple[Span, ...]
    pieces: list[str]
    """The text before, between and after the spans."""
    template: tuple[str, ...]
    """The pieces, without the differences that look alike."""
    values: tuple[str, ...]


class _Entry(NamedTuple):
    spans: tuple[Span, ...]
    target: str


def _iter_pairs(source: MemorySource) -> Iterator[tuple[str, str]]:
    """Yield (Mongolian, Chinese). A mapping may have either language as its keys."""
    if isinstance(source, Mapping):
        for pair in source.items():
            mongolian, chinese = pair[::-1] if is_swapped_pair(*pair) else pair
            yield menksoft_to_unicode(mongolian), chinese
        return
    for _, mongolian, chinese in read_sentence_pairs(Path(source), None, False):
        yield mongolian, chinese
        # In a document, each line of a message may be a segment.
        if "\n" in mongolian and mongolian.count("\n") == chinese.count("\n"):
            yield from zip(mongolian.split("\n"), chinese.split("\n"), strict=True)


class TranslationMemory:
    """If several entries match a source equally well, the first one is used."""

    def __init__(
        self, sources: MemorySource | Sequence[MemorySource], direction: Direction
    ) -> None:
        self._is_chinese = not direction.has_chinese_target
        # A stored source may be in the script that the model does not read.
        self._directions = {
            script: Direction(frozenset([script]), direction.target_script)
            for script in ([] if self._is_chinese else OTHER_SCRIPT)
        }
        self._direction = direction
        self._sources, self._targets = list[str](), list[str]()
        if isinstance(sources, str | os.PathLike | Mapping):
            sources = [sources]
        with pause_garbage_collection():
            for source in sources:
                self._add_pairs(source)
        self._index = MemoryIndex(self._sources, self._is_chinese)
        self._get_group = cache(self._parse_group)

    def _add_pairs(self, source: MemorySource) -> None:
        name = "the memory" if isinstance(source, Mapping) else source
        pairs = [pair for pair in _iter_pairs(source) if pair[0].strip() and pair[1].strip()]
        if not pairs:
            raise InputError(f"{name} has no pair of Mongolian and Chinese")
        if self._is_chinese:
            script = self._direction.target_script
            other_script = OTHER_SCRIPT.get(script)
            pairs = [pair[::-1] for pair in pairs if detect_first_script(pair[0]) != other_script]
            if not pairs:
                logger.warning(
                    "%s is not used: it has no %s script, which the model writes",
                    *(name, script.title()),
                )
        self._sources += (source_text for source_text, _ in pairs)
        self._targets += (" ".join(target.strip().splitlines()) for _, target in pairs)

    def _create_segment(self, text: str) -> Segment:
        direction = self._directions.get(detect_main_script(text) or "", self._direction)
        return create_segment(text, direction)

    def _normalize(self, text: str) -> str:
        return ("" if self._is_chinese else " ").join(split_key_units(text, self._is_chinese))

    def _parse_source(self, segment: Segment) -> _ParsedSource:
        text, spans = segment.text, segment.spans
        edges = [0, *(offset for span in spans for offset in (span.start, span.end)), len(text)]
        pieces = [text[start:end] for start, end in list(pairwise(edges))[::2]]
        # The ending of a number is a part of its span, and it changes the meaning.
        endings = (number.numeral.ending for span in spans for number in span.numbers[-1:])
        template = *map(self._normalize, pieces), "|", *map(self._normalize, endings)
        return _ParsedSource(spans, pieces, template, tuple(span.output_text for span in spans))

    def _parse_group(self, key: str) -> dict[tuple[str, ...], dict[tuple[str, ...], _Entry]]:
        """Return the entries with `key`, by their template and then by their spans."""
        entries: dict[tuple[str, ...], dict[tuple[str, ...], _Entry]] = {}
        for index in self._index.groups[key]:
            text = normalize_source(self._sources[index], self._direction)
            source = self._parse_source(self._create_segment(text))
            entry = _Entry(source.spans, self._targets[index])
            entries.setdefault(source.template, {}).setdefault(source.values, entry)
        return entries

    def find_translation(self, text: str) -> str | None:
        """Return the stored translation of the normalized `text`, with the spans of `text`."""
        if len(text) > _MAX_SOURCE_LENGTH or (segment := self._create_segment(text)).is_copied:
            return None
        source, script = self._parse_source(segment), self._direction.target_script
        for key in self._index.iter_keys(text, source.pieces):
            entries = self._get_group(key).get(source.template, {})
            if source.values in entries:
                return entries[source.values].target
            for spans, target in islice(entries.values(), _MAX_TEMPLATE_ATTEMPTS):
                if output := substitute_spans(target, spans, source.spans, script):
                    return output
        return None

    def split_stored(self, text: str) -> list[Segment]:
        """Split `text` into its stored translations, and the parts that the model must read.

        `text` is looked up whole, then without its list marker, and then by sentence.
        """
        if target := self.find_translation(text):
            return [Segment(target, is_copied=True, is_stored=True)]
        marker, body = split_list_marker(text)
        segments = [Segment(marker, is_copied=True)] if marker else []
        if marker and (target := self.find_translation(body)):
            return [*segments, Segment(target, is_copied=True, is_stored=True)]
        sentences = split_into_sentences(self._create_segment(body))
        for sentence in sentences if len(sentences) > 1 else ():
            target = self.find_translation(sentence)
            segments.append(
                Segment(target or sentence, is_copied=bool(target), is_stored=bool(target))
            )
        return segments if any(segment.is_stored for segment in segments) else [Segment(text)]

    def _iter_suggestions(self, text: str) -> Iterator[Suggestion]:
        normalized_text = self._normalize(text)
        for key in self._index.find_similar_keys(text):
            for index in self._index.groups[key][:_MAX_TEMPLATE_ATTEMPTS]:
                source = self._sources[index]
                similarity = int(fuzz.ratio(normalized_text, self._normalize(source)))
                if similarity >= _MIN_SIMILARITY:
                    yield Suggestion(source, self._targets[index], similarity)

    def find_suggestion(self, texts: Iterable[str]) -> Suggestion | None:
        """Return the entry that is most similar to one of `texts` or of their sentences."""
        queries = dict.fromkeys(query for text in texts for query in [text, *split_sentences(text)])
        suggestions = (
            suggestion
            for query in queries
            if len(query) <= _MAX_SOURCE_LENGTH
            for suggestion in self._iter_suggestions(query)
        )
        return max(suggestions, key=lambda suggestion: suggestion.similarity, default=None)

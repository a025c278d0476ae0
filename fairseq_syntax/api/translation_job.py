"""The translation of one input: its markup, its line numbers, its checks and its report."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import torch

from fairseq_syntax.documents.inline_markup import MarkupLines
from fairseq_syntax.documents.projection import PlainTexts
from fairseq_syntax.errors import InputError
from fairseq_syntax.io.reading import iter_chunks
from fairseq_syntax.mongolian.menksoft import menksoft_to_unicode
from fairseq_syntax.runtime.progress import LineProgress
from fairseq_syntax.text.scripts import check_language, format_script_mismatch
from fairseq_syntax.translation.assembly import ScoredTranslation, TextTranslation, merge_nbest
from fairseq_syntax.translation.decoding import DecodingOptions
from fairseq_syntax.translation.model import SearchResult
from fairseq_syntax.translation.pipeline import Pipeline
from fairseq_syntax.translation.report import Flag, ReportCallback

logger = logging.getLogger(__name__)

DEFAULT_CHUNK_LINE_COUNT = 2000


class TranslatedLine(NamedTuple):
    source: str
    nbest: list[ScoredTranslation]
    search_results: list[SearchResult]


@dataclass(frozen=True)
class TranslationJob:
    """The options for one input. See `Translator.create_job`."""

    pipeline: Pipeline
    options: DecodingOptions
    input_name: str
    chunk_line_count: int
    seed: int
    progress: LineProgress | None
    report: ReportCallback | None

    def _iter_chunks(self, lines: Iterable[str]) -> Iterator[list[str]]:
        chunks = iter_chunks(lines, self.chunk_line_count)
        return self.progress.track_chunks(lines, chunks) if self.progress else chunks

    def _check_input(self, plain_texts: PlainTexts) -> None:
        """Raise `InputError` if the start of the input is in the wrong language or script."""
        direction, adapter = self.pipeline.model.direction, self.pipeline.script_adapter
        numbered_texts = [
            (line_number, menksoft_to_unicode(plain_texts.texts[index]))
            for line_number, index in plain_texts.segment_lines[: self.chunk_line_count]
        ]
        if memory := self.options.memory:  # A stored source may be in either script.
            numbered_texts = [
                (line_number, text)
                for line_number, text in numbered_texts
                if not (adapter.is_unreadable(text) and memory.find_translation(text))
            ]
        sample_text = " ".join(text for _, text in numbered_texts)
        if adapter.is_unreadable(sample_text):
            line_number = next(n for n, text in numbered_texts if adapter.is_unreadable(text))
            message = format_script_mismatch(str(adapter.unreadable_script))
            raise InputError(f"{self.input_name}:{line_number}: {message}")
        if not direction.source_letter_pattern.search(sample_text):
            source_language = "Mongolian" if direction.has_chinese_target else "Chinese"
            check_language(numbered_texts, self.input_name, {source_language})

    def _translate_chunk(self, texts: Sequence[str], offset: int) -> list[TextTranslation]:
        """Translate `texts`, which start at `offset` in the input. It varies the sampling seed."""
        is_sampling = bool(self.options.config.sampling_top_k)
        with torch.random.fork_rng() if is_sampling else nullcontext():
            if is_sampling:
                torch.manual_seed(self.seed + offset + 1)
            return self.pipeline.translate_texts(texts, self.options)

    def _report_segments(
        self, plain_texts: PlainTexts, translations: Sequence[TextTranslation]
    ) -> None:
        adapter = self.pipeline.script_adapter
        for line_number, index in plain_texts.segment_lines:
            source, translation = plain_texts.texts[index], translations[index]
            if Flag.UNTRANSLATED in translation.flags and adapter.is_unreadable(source):
                message = format_script_mismatch(str(adapter.unreadable_script))
                logger.warning("%s:%d: left as it is: %s", self.input_name, line_number, message)
            if translation.flags and self.report:
                self.report(translation.create_report_row(line_number, source))

    def translate_lines(self, lines: Iterable[str]) -> Iterator[TranslatedLine]:
        """Yield the translations of each of `lines`, with its inline markup."""
        line_offset = 0
        for chunk_lines in self._iter_chunks(lines):
            markup = MarkupLines(chunk_lines, line_offset + 1, self.pipeline.accepts_text)
            if not line_offset:
                self._check_input(markup.plain_texts)
            translations = self._translate_chunk(markup.plain_texts.texts, line_offset)
            self._report_segments(markup.plain_texts, translations)
            for line_index, line in enumerate(chunk_lines):
                parts = [translations[index] for index in markup.get_text_indices(line_index)]
                nbest = merge_nbest(
                    [part.nbest for part in parts], partial(markup.render_line, line_index)
                )
                yield TranslatedLine(line, nbest, [r for p in parts for r in p.search_results])
            line_offset += len(chunk_lines)

    def translate_document_texts(self, plain_texts: PlainTexts) -> list[str]:
        """Return the best translation of each text that was extracted from a document."""
        self._check_input(plain_texts)
        translations: list[TextTranslation] = []
        for texts in self._iter_chunks(plain_texts.texts):
            translations += self._translate_chunk(texts, len(translations))
        self._report_segments(plain_texts, translations)
        return [translation.nbest[0].text for translation in translations]

"""`Converter`: script conversion of lines and documents."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Self

from fairseq_syntax.conversion import line_tokenizer
from fairseq_syntax.conversion.converter import (
    DEFAULT_BEAM_SIZE,
    ConvertedLine,
    SegmentConverter,
)
from fairseq_syntax.documents.inline_markup import MarkupLines
from fairseq_syntax.documents.pipeline import FilePath, rewrite_file
from fairseq_syntax.documents.projection import PlainTexts
from fairseq_syntax.errors import InputError
from fairseq_syntax.io.reading import UTF_8, iter_chunks
from fairseq_syntax.mongolian.lexicon import LexiconEntry
from fairseq_syntax.mongolian.menksoft import menksoft_to_unicode
from fairseq_syntax.runtime.progress import LineProgress
from fairseq_syntax.tables.word_pairs import read_corrections
from fairseq_syntax.text.scripts import CYRILLIC, LATIN, TRADITIONAL

_LINES_PER_CHUNK = 10_000

CorrectionPairs = Mapping[str, str] | str | os.PathLike[str]
"""A mapping from words to their spellings in the other script, or the path of such a table."""


def decode_source(text: str) -> str:
    """Replace Menksoft characters, and the symbols of an external tokenizer."""
    return line_tokenizer.remove_tokenizer_symbols(menksoft_to_unicode(text))


class Converter(SegmentConverter):
    """A converter between Cyrillic and Traditional Mongolian. It preserves line count and order."""

    @classmethod
    def load(
        cls,
        model: str | os.PathLike[str],
        checkpoint: str | os.PathLike[str] | None = None,
        device: str | None = None,
        precision: str = "auto",
        cuda_graphs: bool = False,
        plain_layers: bool = False,
    ) -> Self:
        """Load the model directory `model`, by default its best checkpoint, on a GPU if present."""
        checkpoint_path = Path(checkpoint) if checkpoint else None
        converter = cls(Path(model), checkpoint_path, device, precision, cuda_graphs, plain_layers)
        converter._get_transliterator()  # so that a checkpoint or option error is raised here
        return converter

    def convert(
        self,
        lines: Iterable[str],
        to: str,
        beam: int = DEFAULT_BEAM_SIZE,
        capitals: bool = True,
        corrections: CorrectionPairs | None = None,
        mvs: bool = False,
        progress: LineProgress | None = None,
    ) -> list[str]:
        """Convert `lines` to the script `to`: "traditional", "cyrillic" or "latin" (romanization).

        `beam` is the beam size of the transliteration model. `capitals` capitalizes Cyrillic
        sentences. `corrections` override all other candidates. `mvs` joins suffixes with MVS
        instead of NNBSP.
        """
        converted_lines = self.stream(
            lines, to, beam, capitals, corrections=corrections, mvs=mvs, progress=progress
        )
        return [line.text for line in converted_lines]

    def stream(
        self,
        lines: Iterable[str],
        to: str,
        beam: int = DEFAULT_BEAM_SIZE,
        capitals: bool = True,
        alternatives: bool = False,
        chunk: int = _LINES_PER_CHUNK,
        corrections: CorrectionPairs | None = None,
        mvs: bool = False,
        progress: LineProgress | None = None,
    ) -> Iterator[ConvertedLine]:
        """Yield the conversion of each line, reading `chunk` lines at a time.

        `alternatives` adds the candidates for ambiguous words. See `convert` for the other
        parameters.
        """
        convert_texts = self.bind_options(to, beam, capitals, corrections, mvs, alternatives)
        line_chunks = iter_chunks(lines, chunk)
        if progress:
            line_chunks = progress.track_chunks(lines, line_chunks)
        for chunk_lines in line_chunks:
            markup = MarkupLines(list(map(decode_source, chunk_lines)))
            segments = convert_texts(markup.plain_texts.texts)
            for line_index in range(len(chunk_lines)):
                line_segments = [segments[index] for index in markup.get_text_indices(line_index)]
                yield ConvertedLine(
                    markup.render_line(line_index, [segment.text for segment in line_segments]),
                    dict(
                        item for segment in line_segments for item in segment.alternatives.items()
                    ),
                )

    def bind_options(
        self,
        to: str,
        beam: int = DEFAULT_BEAM_SIZE,
        capitals: bool = True,
        corrections: CorrectionPairs | list[LexiconEntry] | None = None,
        mvs: bool = False,
        alternatives: bool = False,
    ) -> Callable[[Iterable[str]], list[ConvertedLine]]:
        """Validate the options, and return a function that converts plain texts with them.

        The texts must be results of `decode_source`.
        """
        if to not in (CYRILLIC, TRADITIONAL, LATIN):
            raise InputError(f"`to` must be traditional, cyrillic or latin, not {to!r}")
        if corrections is not None and not isinstance(corrections, list):
            corrections = read_corrections(corrections)
        options = to, beam, capitals, alternatives, corrections or [], mvs
        return lambda texts: list(self.convert_segments(list(texts), *options))

    def convert_plain_texts(
        self, texts: list[str], to: str, progress: LineProgress | None = None, **options: Any
    ) -> list[str]:
        """Convert `texts` without looking for markup in them. `options` are those of `convert`."""
        convert_texts = self.bind_options(to, **options)
        chunks = iter_chunks(texts, _LINES_PER_CHUNK)
        if progress:
            chunks = progress.track_chunks(texts, chunks)
        return [line.text for chunk in chunks for line in convert_texts(map(decode_source, chunk))]

    def convert_document(
        self,
        source: FilePath | None,
        out: FilePath | None,
        to: str,
        format: str | None = None,
        column: str | int | None = None,
        encoding: str = UTF_8,
        keep_layout: bool = False,
        **options: Any,
    ) -> None:
        """Convert the document `source`, and write it to `out`.

        `format` defaults to the one that the file name implies. `keep_layout` keeps the text
        direction, fonts and language tags. `options` are passed to `convert`.
        """

        def convert_texts(plain_texts: PlainTexts) -> list[str]:
            return self.convert_plain_texts(plain_texts.texts, to, **options)

        rewrite_file(
            source,
            out,
            convert_texts,
            format,
            column,
            encoding=encoding,
            keep_layout=keep_layout,
            target_script=to,
        )

"""Translation or conversion of a whole document: read it, transform its text, and render it."""

import os
import re
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from fairseq_syntax.documents.formats import (
    BINARY_FORMATS,
    FORMAT_READERS,
    TABLE_FORMATS,
    detect_format,
)
from fairseq_syntax.documents.projection import DocumentProjection, TextPredicate, TextTransform
from fairseq_syntax.documents.segments import Document, TextRun, find_line_numbers, splice_outputs
from fairseq_syntax.documents.source import SourceDocument
from fairseq_syntax.errors import InputError
from fairseq_syntax.io.reading import MAX_DOCUMENT_BYTES, get_input_name, read_bytes
from fairseq_syntax.io.writing import open_output
from fairseq_syntax.mongolian.menksoft import has_mongolian

FilePath = str | os.PathLike[str]


def read_plain_text(source: SourceDocument) -> Document:
    """Read a text file as one segment per non-empty line."""
    text = source.decode_text()
    segments = [[TextRun(line[0], line.span())] for line in re.finditer(r"[^\r\n]+", text)]
    return Document(
        segments,
        lambda: source.encode_utf8(splice_outputs(text, segments)),
        find_line_numbers(text, segments),
    )


def read_document(
    source: SourceDocument, format_name: str, accepts_text: TextPredicate = has_mongolian
) -> DocumentProjection:
    """Parse `source`, and extract each segment that `accepts_text` selects."""
    if format_name not in FORMAT_READERS:
        raise InputError(f"the formats are {', '.join(FORMAT_READERS)}, not {format_name!r}")
    if source.column and format_name not in TABLE_FORMATS:
        raise InputError(f"--column is for a table, and {source.name} is read as {format_name}")
    document = resolve_name(f"{__package__}.{FORMAT_READERS[format_name]}")(source)
    return DocumentProjection(document, accepts_text)


def rewrite_file(
    input_file: FilePath | None,
    output_file: FilePath | None,
    transform: TextTransform,
    format_name: str | None = None,
    column: str | int | None = None,
    accepts_text: TextPredicate = has_mongolian,
    **source_options: Any,
) -> None:
    """Apply `transform` to the text of a file. None is standard input or standard output.

    `source_options` are fields of `SourceDocument`.
    """
    input_path = None if input_file is None else Path(input_file)
    output_path = None if output_file is None else Path(output_file)
    format_name = format_name or detect_format(input_path)
    if output_path is None and format_name in BINARY_FORMATS:
        raise InputError(f"specify the {format_name} output file with --out")
    with open_output(output_path, [input_path]) as stream:
        source = SourceDocument(
            read_bytes(input_path, MAX_DOCUMENT_BYTES),
            get_input_name(input_path),
            column=None if column is None else str(column),
            **source_options,
        )
        document = read_document(source, format_name, accepts_text)
        stream.write(document.render(transform(document.plain_texts)))

"""One column of a CSV, TSV or xlsx table as a document."""

from collections.abc import Callable
from functools import partial

from fairseq_syntax.documents.segments import Document, SegmentCollector, iter_changed_runs
from fairseq_syntax.documents.source import SourceDocument
from fairseq_syntax.errors import InputError
from fairseq_syntax.tables.columns import Cell, FragmentOutputs
from fairseq_syntax.tables.delimited import read_delimited_column
lazy from fairseq_syntax.tables.xlsx_column import read_xlsx_column


def _create_document(
    source: SourceDocument,
    cells: list[Cell],
    render_table: Callable[[FragmentOutputs], bytes],
) -> Document:
    if not cells:
        raise InputError(
            f"{source.name} has no text in column {source.column}"
            if source.column
            else f"{source.name} has no column of {source.languages[0]}; choose one with --column"
        )
    collector = SegmentCollector()
    row_numbers: list[int] = []
    for row_number, fragments in cells:
        for fragment in fragments:
            if fragment.is_line_break:
                collector.add_line_break()
            else:
                collector.add_text(fragment.text, fragment, fragment.style)
        collector.end_segment()
        row_numbers += [row_number] * (len(collector.segments) - len(row_numbers))
    return Document(
        collector.segments,
        lambda: render_table(dict(iter_changed_runs(collector.segments))),
        row_numbers,
    )


def read_xlsx(source: SourceDocument) -> Document:
    return _create_document(
        source,
        *read_xlsx_column(
            source.data, source.column, source.name, source.languages, source.keep_layout
        ),
    )


def _read_delimited(source: SourceDocument, is_csv: bool) -> Document:
    cells, render_text = read_delimited_column(
        source.decode_text(), is_csv, source.column, source.name, source.languages
    )
    return _create_document(source, cells, lambda outputs: source.encode_utf8(render_text(outputs)))


read_csv, read_tsv = partial(_read_delimited, is_csv=True), partial(_read_delimited, is_csv=False)

"""The output files of `inspect`: the HTML report and the CoNLL-U file of induced trees."""

from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path

from fairseq_syntax.errors import InputError
from fairseq_syntax.io.writing import atomic_write, check_output_path
from fairseq_syntax.reports.inspection_data import serialize_line, serialize_references
from fairseq_syntax.reports.inspector import InspectedLine, Inspector
from fairseq_syntax.reports.page import GENERATOR_TAG, find_mongolian_font, write_page
from fairseq_syntax.syntax.conllu_format import format_conllu
from fairseq_syntax.syntax.parser import Parser

MAX_PAGE_LINES = 1000

_TREE_FILE_HEADER = "# generator = fairseq-syntax, induced from attention\n"


def require_replaceable_output(path: Path) -> None:
    """Raise InputError unless `path` is new, empty, or a report or tree file from this package."""
    check_output_path(path, [])
    if path.exists():
        with open(path, "rb") as stream:
            leading_bytes = stream.read(1000)
        if (
            leading_bytes
            and GENERATOR_TAG.encode() not in leading_bytes
            and not leading_bytes.startswith(_TREE_FILE_HEADER.encode())
        ):
            raise InputError(f"{path} already exists; remove it or choose another name")


def read_page_rows(rows: Iterable[tuple[str, ...]], input_name: str) -> list[tuple[str, ...]]:
    """Return `rows` as a list. Raise InputError if there are none or more than MAX_PAGE_LINES."""
    page_rows = list(islice(rows, MAX_PAGE_LINES + 1))
    if len(page_rows) > MAX_PAGE_LINES:
        raise InputError(
            f"{input_name}:{len(page_rows)}: a report is limited to {MAX_PAGE_LINES:,} lines; "
            "pass a shorter input"
        )
    if not page_rows:
        raise InputError(f"{input_name} is empty")
    return page_rows


def write_induced_trees(path: Path, lines: Iterable[InspectedLine]) -> None:
    """Write one CoNLL-U sentence for each chunk of `lines`, with the `sent_id` LINE-CHUNK."""
    with (
        atomic_write(path) as temporary_path,
        open(temporary_path, "w", encoding="utf-8", newline="\n") as stream,
    ):
        header = _TREE_FILE_HEADER
        for line_number, line in enumerate(lines, 1):
            for chunk_number, chunk in enumerate(line.chunks, 1):
                if chunk.recording.encoder is None:
                    raise InputError("--trees needs a model with self-attention in its encoder")
                conllu = format_conllu(
                    chunk.induced_tree,
                    sent_id=f"{line_number}-{chunk_number}",
                    text=" ".join(word.text for word in chunk.induced_tree),
                )
                stream.write(header + conllu)
                header = ""


def write_inspection_page(
    path: Path,
    title: str,
    inspector: Inspector,
    lines: Iterable[InspectedLine],
    references: Sequence[str] | None,
    parser: Parser | None,
    font_path: Path | None,
) -> None:
    """Write the HTML report of `lines` to `path`.

    `parser` parses the `references` if there are any, and otherwise the translations.
    """
    reference_data = list(serialize_references(inspector, references, parser)) if references else []
    page_data = [serialize_line(line, None if references else parser) for line in lines]
    for line_data, reference in zip(page_data, reference_data, strict=False):
        line_data["reference"] = reference
    if font_path is None and any(
        chunk_data["isVertical"] for line_data in page_data for chunk_data in line_data["chunks"]
    ):
        font_path = find_mongolian_font()
    write_page(path, "inspect", title, page_data, font_path)

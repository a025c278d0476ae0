"""The document formats, their readers and their file suffixes."""

from pathlib import Path

from fairseq_syntax.errors import InputError
from fairseq_syntax.io.file_types import (
    CATALOG_FORMAT_BY_SUFFIX,
    GLOSSARY_SUFFIX,
    reject_unsupported_format,
)
from fairseq_syntax.io.reading import get_file_suffix

TEXT_FORMAT = "text"
FORMAT_READERS = {
    TEXT_FORMAT: "pipeline:read_plain_text",
    "html": "html.reader:read_html",
    "markdown": "markdown:read_markdown",
    "srt": "subtitles:read_subtitles",
    "docx": "word.reader:read_docx",
    "tsv": "table_column:read_tsv",
    "csv": "table_column:read_csv",
    "xlsx": "table_column:read_xlsx",
    "ccmt": "ccmt:read_evaluation_set",
    "po": "catalogs:read_po",
    "xliff": "catalogs:read_xliff",
    "ts": "catalogs:read_ts",
    "tmx": "catalogs:read_tmx",
}
"""Each format's reader as "module:function" in this package, which is imported on demand."""

BINARY_FORMATS, TABLE_FORMATS = ("docx", "xlsx"), ("tsv", "csv", "xlsx")
FORMAT_BY_SUFFIX = {
    **{f".{name}": name for name in ("html", "markdown", "srt", "docx", *TABLE_FORMATS)},
    **CATALOG_FORMAT_BY_SUFFIX,
    ".htm": "html",
    ".xhtml": "html",
    ".md": "markdown",
    ".xml": "ccmt",
    ".txt": TEXT_FORMAT,
}


def detect_format(path: Path | None) -> str:
    """Return the format for the suffix of `path`. Other files and standard input are plain text."""
    suffix = get_file_suffix(path) if path else ""
    if suffix == GLOSSARY_SUFFIX:
        raise InputError(f"{path}: a TBX file is not a document; pass it as --glossary")
    if path:
        reject_unsupported_format(path, "; --format text reads its lines as plain text")
    return FORMAT_BY_SUFFIX.get(suffix, TEXT_FORMAT)

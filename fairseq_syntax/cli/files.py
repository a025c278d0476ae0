"""The input and output of `translate` and `convert`, which is plain text or a document."""

import os
import stat
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from pathlib import Path

from fairseq_syntax.documents.formats import FORMAT_READERS, TEXT_FORMAT, detect_format
from fairseq_syntax.errors import InputError
from fairseq_syntax.io.prefetching import PrefetchingLineReader
from fairseq_syntax.io.reading import estimate_line_count, read_lines
from fairseq_syntax.io.writing import check_output_path, open_output
from fairseq_syntax.runtime.progress import LineProgress, erase_progress_bar, is_terminal


def add_document_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help="output file (default: standard output)"
    )
    parser.add_argument(
        "--format",
        choices=FORMAT_READERS,
        help="input format (default: detected from the extension of FILE)",
    )
    parser.add_argument(
        "--column", metavar="C", help="table column to process, as a header, a number or a letter"
    )
    parser.add_argument(
        "--keep-layout",
        action="store_true",
        help="keep a document's text direction, fonts and language tags when its script changes",
    )


def _is_regular_file(path: Path | None) -> bool:
    """Return whether `path`, or standard input if it is None, is a regular file.

    A missing path counts as one, so that the reader reports the error.
    """
    if path and not path.exists():
        return True
    return stat.S_ISREG((path.stat() if path else os.fstat(0)).st_mode)


class CommandFiles:
    """The validated input and output of a command. `lines` is None if the input is a document.

    `table_paths` are the other input files, which the output must not overwrite.
    `text_only_flag` is the name of a flag that the user passed and that requires plain text.
    """

    def __init__(
        self, args: Namespace, table_paths: list[Path | None], text_only_flag: str | None
    ) -> None:
        self.format = args.format or detect_format(args.file)
        self._input_path, self._output_path = args.file, args.out
        check_output_path(args.out, [args.file, *filter(None, [*table_paths, args.checkpoint])])
        self.lines: Iterable[str] | None = None
        if self.format == TEXT_FORMAT and args.column:
            raise InputError("--column is for a table; pass --format with the table's format")
        if self.format == TEXT_FORMAT:
            lines = read_lines(args.file, args.encoding)
            self.lines = lines if _is_regular_file(args.file) else PrefetchingLineReader(lines)
        elif text_only_flag:
            raise InputError(f"{text_only_flag} is for plain lines of text; add --format text")

    def create_progress(self, description: str) -> LineProgress | None:
        """Return a progress bar, or None without a terminal or for piped or interactive lines."""
        if not is_terminal() or isinstance(self.lines, PrefetchingLineReader):
            return None
        line_count = None if self.lines is None else estimate_line_count(self._input_path)
        return LineProgress(description, line_count)

    def write_lines(self, lines: Iterable[str]) -> None:
        """Write `lines` to the output file, or to standard output with a flush after each line."""
        with open_output(self._output_path, []) as stream:
            should_erase_bar = stream.isatty() and not isinstance(self.lines, PrefetchingLineReader)
            for line in lines:
                if should_erase_bar:
                    erase_progress_bar()
                stream.write(line.encode(errors="surrogateescape") + b"\n")
                if self._output_path is None:
                    stream.flush()

"""Progress bars on standard error. They are drawn only on a terminal."""

import logging
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sized
from threading import Lock
from typing import Any, TextIO

lazy from tqdm import tqdm

DELAY_SECONDS = 1.0
"""The time before a bar first appears, so that short tasks show none."""

_ERASE_LINE = "\r\x1b[K"
_FORMAT_WITH_TOTAL = (
    "{desc}: {percentage:3.0f}%|{bar}| {n_fmt}/{total_fmt} {unit}, {remaining} left{postfix}"
)
_FORMAT_WITHOUT_TOTAL = "{desc}: {n_fmt} {unit} in {elapsed}{postfix}"


def is_terminal() -> bool:
    return sys.stderr.isatty()


def create_progress_bar(
    description: str,
    total: int | None,
    unit: str,
    iterable: Iterable[Any] | None = None,
    **tqdm_options: Any,
) -> tqdm:
    """Create a bar that is erased when it closes. With `total`, it shows the remaining time."""
    if not is_terminal():
        return tqdm(iterable, total=total, disable=True)
    # Some containers report a terminal size of 0.
    has_terminal_size = min(os.get_terminal_size(sys.stderr.fileno())) > 0
    size_options = {"dynamic_ncols": True} if has_terminal_size else {"ncols": 80, "nrows": 24}
    return tqdm(
        iterable,
        description,
        total,
        leave=False,
        unit=unit,
        miniters=0,
        smoothing=0,  # the mean rate, which includes pauses such as validation
        bar_format=_FORMAT_WITH_TOTAL if total else _FORMAT_WITHOUT_TOTAL,
        **{"delay": DELAY_SECONDS, "mininterval": 0.5} | size_options | tqdm_options,
    )


def erase_progress_bar() -> None:
    """Clear the terminal's current line. The bar's next update draws it again."""
    if is_terminal():
        print(_ERASE_LINE, end="", file=sys.stderr, flush=True)


class ProgressLogHandler(logging.StreamHandler[TextIO]):
    """A log handler that erases the progress bar before it writes a record."""

    def emit(self, record: logging.LogRecord) -> None:
        erase_progress_bar()
        super().emit(record)


class LineProgress:
    """A progress bar for lines that are read in chunks and finish out of order within a chunk."""

    def __init__(self, description: str, total: int | None) -> None:
        self._description, self._total = description, total
        self._advance_bar: Callable[[int], None] = lambda _: None

    def track_chunks(
        self, lines: Iterable[str], chunks: Iterable[list[str]]
    ) -> Iterator[list[str]]:
        """Yield the `chunks` of `lines`, counting each as finished when the next is requested."""
        total = len(lines) if isinstance(lines, Sized) else self._total
        lock, chunk_end = Lock(), 0
        with create_progress_bar(self._description, total, "lines") as bar:

            def advance_bar(line_count: int) -> None:
                with lock:
                    bar.update(min(line_count, chunk_end - bar.n))

            self._advance_bar = advance_bar
            for chunk in chunks:
                chunk_end += len(chunk)
                yield chunk
                advance_bar(len(chunk))

    def advance(self, sentence_count: int) -> None:
        """Advance by `sentence_count`, at most to the end of the current chunk. Thread-safe."""
        self._advance_bar(sentence_count)

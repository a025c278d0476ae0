"""Text file input: decoding, gzip decompression, line splitting and size limits."""

import codecs
import gzip
import io
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TextIO

from fairseq_syntax.errors import InputError
from fairseq_syntax.io.prefetching import PrefetchingLineReader

MAX_LINE_LENGTH = 1_000_000
"""The maximum number of characters in a line."""

MAX_DOCUMENT_BYTES = 2**27
"""The maximum size of a file that is parsed whole."""

SAMPLE_LINE_COUNT = 2000
"""The number of leading lines from which a file's script and a table's layout are detected."""

UTF_8 = "UTF-8"

DECODE_ERROR_MARKER = "\udc80"
"""The character that replaces undecodable bytes."""

_BLOCK_BYTES = 2**20
_MAX_CHUNK_CHARACTERS = 2 * MAX_LINE_LENGTH
_EMBEDDED_LINE_BREAK_PATTERN = re.compile("[\r\v\f\x1c-\x1e\x85\u2028\u2029]")
# When decode errors are allowed, 3 lines may have one, plus 1 for every 20 lines read.
_BASE_DECODE_ERROR_COUNT, _LINES_PER_DECODE_ERROR = 3, 20

codecs.register_error(__name__, lambda error: (DECODE_ERROR_MARKER, error.end))


def get_input_name(path: Path | None) -> str:
    return "standard input" if path is None else str(path)


def get_file_suffix(path: Path) -> str:
    """Return the lowercase suffix of `path`, such as ".csv", ignoring a final ".gz"."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def find_file_variant(path: Path, *extra_suffixes: str) -> Path:
    """Return the first existing file of `path`, `path` + ".gz" and `path` + each extra suffix.

    If none exists, return `path`.
    """
    candidates = (path.with_name(path.name + suffix) for suffix in ("", ".gz", *extra_suffixes))
    return next(filter(Path.exists, candidates), path)


def get_error_reason(error: Exception) -> str:
    """Return the message of `error`, without the error number and path of an `OSError`."""
    return getattr(error, "strerror", None) or str(error)


def _format_decode_error(encoding: str | None) -> str:
    return f"not {encoding or UTF_8} text; " + (
        "name its encoding, as in --encoding gb18030 or --encoding utf-16"
        if encoding
        else "save the file as UTF-8"
    )


def decode_bytes(data: bytes, encoding: str, input_name: str) -> str:
    try:
        return data.decode(encoding)
    except UnicodeError as error:
        line_number = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(f"{input_name}:{line_number}: {_format_decode_error(encoding)}") from None


def get_open_function(path: Path | None) -> Callable[..., Any]:
    """Return `gzip.open` for a .gz path, and `open` otherwise."""
    return gzip.open if path and path.suffix.lower() == ".gz" else open


def read_bytes(path: Path | None, max_bytes: int) -> bytes:
    """Read a whole file, which may be gzipped, or standard input if `path` is None."""
    try:
        with get_open_function(path)(path or sys.stdin.fileno(), "rb") as stream:
            data = stream.read(max_bytes + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{get_input_name(path)}: {get_error_reason(error)}") from None
    if len(data) > max_bytes:
        raise InputError(f"{get_input_name(path)} has over {max_bytes:,} bytes; split it")
    return data


def estimate_line_count(path: Path | None) -> int | None:
    """Count the LF bytes of a regular file, for a progress bar. None is standard input."""
    with suppress(OSError, EOFError, zlib.error):  # `read_lines` reports these errors
        if path is None:  # `pread` leaves the file offset unchanged
            offsets = range(os.lseek(0, 0, os.SEEK_CUR), os.fstat(0).st_size, _BLOCK_BYTES)
            return sum(os.pread(0, _BLOCK_BYTES, offset).count(b"\n") for offset in offsets)
        if path.is_file():
            with get_open_function(path)(path, "rb") as stream:
                blocks = iter(partial(stream.read, _BLOCK_BYTES), b"")
                return sum(block.count(b"\n") for block in blocks)
    return None


def _open_text(path: Path | None, encoding: str) -> TextIO:
    stream = (
        get_open_function(path)(path, "rb")
        if path
        else io.FileIO(sys.stdin.fileno(), closefd=False)
    )
    return io.TextIOWrapper(stream, encoding, errors=__name__, newline="\n")


def _split_lines(stream: TextIO) -> Iterator[str]:
    """Split `stream` at LF, or at CR if it has no LF before its end.

    A line is truncated just beyond `MAX_LINE_LENGTH`, which bounds memory use.
    """
    read_size = MAX_LINE_LENGTH + 2
    text = stream.readline(read_size)
    if text.endswith("\n"):
        if "\r" in (first_line := text.rstrip("\r\n")):
            if not (second_line := stream.readline(read_size)):
                yield from first_line.split("\r")
                return
            yield text
            text = second_line
        yield text
        yield from iter(partial(stream.readline, read_size), "")
        return
    while text:
        *complete_lines, partial_line = text.split("\r")
        yield from complete_lines
        text = partial_line + stream.read(read_size - len(partial_line))
        if text == partial_line:  # the stream has ended, or the line is too long
            if text not in ("", "\n"):
                yield text
            return


def read_lines(
    path: Path | None, encoding: str | None = None, should_allow_decode_errors: bool = False
) -> Iterator[str]:
    """Yield the lines of a file, which may be gzipped, or of standard input, without terminators.

    Only LF ends a line, or CR in a file with no LF before its end. Any other CR or U+2028 becomes
    a space, so it cannot misalign parallel files. `encoding` is the value of ``--encoding``, if
    any. With `should_allow_decode_errors`, a few lines may contain `DECODE_ERROR_MARKER`.
    """
    input_name, decode_message = get_input_name(path), _format_decode_error(encoding)
    line_number = 0
    error_line_numbers: list[int] = []
    try:
        with _open_text(path, encoding or UTF_8) as stream:
            for line_number, raw_line in enumerate(_split_lines(stream), 1):
                line = raw_line.rstrip("\r\n")
                # UTF-16 without a BOM can be valid UTF-8, but has a zero byte next to each LF.
                if line_number <= 2 and "\0" in (line[:1], line[-1:]):
                    first_error_line = min(error_line_numbers, default=line_number)
                    raise InputError(f"{input_name}:{first_error_line}: {decode_message}")
                if DECODE_ERROR_MARKER in line:
                    error_line_numbers.append(line_number)
                    max_errors = _BASE_DECODE_ERROR_COUNT + line_number // _LINES_PER_DECODE_ERROR
                    if not should_allow_decode_errors or len(error_line_numbers) > max_errors:
                        raise InputError(f"{input_name}:{error_line_numbers[0]}: {decode_message}")
                if len(line) > MAX_LINE_LENGTH:
                    raise InputError(
                        f"{input_name}:{line_number}: a line may have {MAX_LINE_LENGTH:,} "
                        "characters at most"
                    )
                if len(f"{line} ".splitlines()) > 1:  # several times faster than the pattern
                    line = _EMBEDDED_LINE_BREAK_PATTERN.sub(" ", line)
                yield line.removeprefix("\ufeff").rstrip(" ")
        if 4 * len(error_line_numbers) > line_number:
            raise InputError(f"{input_name}:{error_line_numbers[0]}: {decode_message}")
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(
            f"{input_name}:{line_number + 1}: not a valid gzip file: {error}"
        ) from None
    except UnicodeError:
        raise InputError(f"{input_name}:{line_number + 1}: {decode_message}") from None
    except OSError as error:
        raise InputError(f"{input_name}: {error.strerror}") from None


def iter_chunks(lines: Iterable[str], chunk_size: int) -> Iterator[list[str]]:
    """Yield lists of `chunk_size` lines, or fewer if they are very long or the input is idle."""
    if isinstance(lines, str):
        raise TypeError("expected a list of lines, not one string")
    chunk: list[str] = []
    character_count = 0
    prefetcher = lines if isinstance(lines, PrefetchingLineReader) else None
    for line in lines:
        chunk.append(line)
        character_count += len(line)
        if (
            len(chunk) == chunk_size
            or character_count > _MAX_CHUNK_CHARACTERS
            or (prefetcher and prefetcher.is_idle())
        ):
            yield chunk
            chunk, character_count = [], 0
    if chunk:
        yield chunk

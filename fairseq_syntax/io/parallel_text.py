"""Reading of line-aligned files, with a check that their line counts are equal."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from pathlib import Path

from fairseq_syntax.errors import InputError
from fairseq_syntax.io.reading import get_input_name, read_lines

EncodedFile = tuple[Path | None, str | None]
"""A path (None for standard input) and its encoding."""


def read_parallel_lines(files: Sequence[EncodedFile]) -> Iterator[tuple[str, ...]]:
    """Yield tuples of the corresponding lines of `files`."""
    return zip_parallel_lines(
        [read_lines(path, encoding) for path, encoding in files],
        [get_input_name(path) for path, _ in files],
    )


def zip_parallel_lines(
    texts: Sequence[Iterable[str]], input_names: Sequence[str]
) -> Iterator[tuple[str, ...]]:
    """Zip `texts`, then raise `InputError` if their lengths differ by more than trailing blanks."""
    line_counts, nonblank_counts, has_mismatch = [0] * len(texts), [0] * len(texts), False
    for lines in zip_longest(*texts):
        for index, line in enumerate(lines):
            if line is not None:
                line_counts[index] += 1
                if line.strip():
                    nonblank_counts[index] += 1
        if None not in lines:
            yield lines
        elif any(line and line.strip() for line in lines):
            has_mismatch = True
    if has_mismatch:
        index = next(i for i, line_count in enumerate(line_counts) if line_count != line_counts[0])
        is_due_to_blanks = nonblank_counts[0] == nonblank_counts[index]
        raise InputError(
            f"{input_names[0]} has {line_counts[0]} lines but {input_names[index]} has "
            f"{line_counts[index]}"
            + ("; blank lines make the difference" if is_due_to_blanks else "")
        )

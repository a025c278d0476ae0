"""The XML evaluation sets of CCMT, China's annual machine translation evaluation."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import tee

from fairseq_syntax.errors import InputError
from fairseq_syntax.io.parallel_text import EncodedFile, zip_parallel_lines
from fairseq_syntax.io.reading import get_input_name, read_lines
lazy from fairseq_syntax.io.archives import Element, parse_xml

_ROOT_TAGS = "srcset", "tstset", "refset"
_SET_START_PATTERN = re.compile(rf"\s*<(\?xml|{'|'.join(_ROOT_TAGS)})\b")

TextVersion = dict[tuple[str, str], str]
"""The source text or one translation of it: each segment's text by (docid, segment id)."""


def parse_evaluation_set(text: str, input_name: str) -> Element:
    root = parse_xml(text.lstrip().encode(errors="replace"), input_name, "UTF-8")
    if root.tag not in _ROOT_TAGS:
        raise InputError(f"{input_name}: expected a srcset, tstset or refset, not <{root.tag}>")
    return root


def get_segment_text(segment: Element) -> str:
    return re.sub(r"[ \t\r\n]+", " ", "".join(segment.itertext())).strip(" ")


def _extract_versions(root: Element, input_name: str) -> list[TextVersion]:
    """Return the text versions of a set. A refset repeats each document once per reference."""
    versions: dict[int, TextVersion] = {}  # by the occurrence number of a document
    document_counts: Counter[str] = Counter()
    for document in root.iter("DOC", "doc"):
        document_id = document.get("docid", "")
        document_counts[document_id] += 1
        version = versions.setdefault(document_counts[document_id], {})
        for segment in document.iter("seg"):
            if (key := (document_id, segment.get("id", ""))) in version:
                raise InputError(
                    f"{input_name}:{segment.sourceline}: duplicate segment id {key[1]!r}"
                )
            version[key] = get_segment_text(segment)
    if not any(versions.values()):
        raise InputError(f"{input_name} has no <seg> in a <DOC>")
    return list(versions.values())


def _reorder_segments(
    version: TextVersion, input_name: str, first_version: TextVersion, first_input_name: str
) -> Iterator[str]:
    """Return the texts of `version` in the order of `first_version`, whose keys must match."""
    for key in first_version | version:
        if key not in first_version or key not in version:
            incomplete_name = first_input_name if key in version else input_name
            raise InputError(
                f"{incomplete_name} lacks the segment {key[1]} of the document {key[0]!r}"
            )
    return (version[key] for key in first_version)


def read_text_versions(
    files: Sequence[EncodedFile], should_allow_decode_errors: bool = False
) -> list[list[Iterator[str]]]:
    """Return the text versions of each file, each as an iterator of lines or segments.

    A plain text file has one version. The segments of every evaluation set are returned in the
    order of the first set.
    """
    versions_by_file: list[list[Iterator[str]]] = []
    first_set: tuple[TextVersion, str] | None = None
    for path, encoding in files:
        lines, lookahead = tee(read_lines(path, encoding, should_allow_decode_errors))
        if not _SET_START_PATTERN.match(next(filter(str.strip, lookahead), "")):
            versions_by_file.append([lines])
            continue
        input_name = get_input_name(path)
        versions = _extract_versions(parse_evaluation_set("\n".join(lines), input_name), input_name)
        first_set = first_set or (versions[0], input_name)
        versions_by_file.append(
            [_reorder_segments(version, input_name, *first_set) for version in versions]
        )
    return versions_by_file


def read_parallel_segments(
    files: Sequence[EncodedFile], should_allow_decode_errors: bool = False
) -> Iterator[tuple[str, ...]]:
    """Read `files` like `read_parallel_lines`, using the first version of an evaluation set."""
    return zip_parallel_lines(
        [versions[0] for versions in read_text_versions(files, should_allow_decode_errors)],
        [get_input_name(path) for path, _ in files],
    )

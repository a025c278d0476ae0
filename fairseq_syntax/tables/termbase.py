"""TBX termbases. translate-toolkit reads neither TBX 3 nor `<ntig>`, so lxml parses them."""

from collections.abc import Iterator
from pathlib import Path

from fairseq_syntax.errors import InputError
from fairseq_syntax.io.archives import Element, get_local_name, parse_xml
from fairseq_syntax.io.reading import MAX_DOCUMENT_BYTES, read_bytes
from fairseq_syntax.mongolian.menksoft import menksoft_to_unicode
from fairseq_syntax.tables.catalogs import get_language_script
from fairseq_syntax.text.scripts import CHINESE

_STATUS_RANKS = {"preferred": 0, "deprecated": 2, "superseded": 2, "notrecommended": 2}
_DEFAULT_RANK, _REJECTED_RANK = 1, 2


def _get_rank(term: Element) -> int:
    notes = "".join(term.getparent().xpath("*[local-name() = 'termNote']/text()")).lower()
    return next((rank for status, rank in _STATUS_RANKS.items() if status in notes), _DEFAULT_RANK)


def read_term_pairs(path: Path, target_script: str) -> Iterator[tuple[int, str, str]]:
    """Yield (line number, Mongolian, Chinese) for translation into `target_script`.

    Each synonym in the source language is paired with the preferred term in `target_script`.
    """
    root = parse_xml(read_bytes(path, MAX_DOCUMENT_BYTES), str(path))
    if get_local_name(root) not in ("martif", "tbx"):
        raise InputError(f"{path}:{root.sourceline}: not a TBX file")
    pair_count = 0
    for entry in root.iter("{*}termEntry", "{*}conceptEntry"):
        sources, targets = [], list[tuple[bool, int, int, str]]()
        for section in entry.iterchildren("{*}langSet", "{*}langSec"):
            for term in section.iter("{*}term"):
                text = menksoft_to_unicode("".join(term.itertext())).strip()
                script = get_language_script(section, text)
                if script and (script == CHINESE) != (target_script == CHINESE):
                    sources.append((term.sourceline, text))
                elif script and (rank := _get_rank(term)) < _REJECTED_RANK:
                    targets.append((script != target_script, rank, len(targets), text))
        for line_number, source in sources if targets else ():
            pair_count += 1
            pair = source, min(targets)[-1]
            yield line_number, *(pair if target_script == CHINESE else pair[::-1])
    if not pair_count:
        raise InputError(f"{path} has no entry with a Mongolian and a Chinese term")

"""The rewriting of documents with functions in place of a model."""

import re

from fairseq_syntax.documents.formats import FORMAT_BY_SUFFIX
from fairseq_syntax.documents.pipeline import read_document
from fairseq_syntax.documents.source import SourceDocument
from tests.documents.samples import read_archive_parts

TRADITIONAL_BY_CYRILLIC = {"ном": "ᠨᠣᠮ", "ус": "ᠤᠰᠤ", "цай": "ᠴᠠᠢ"}
CYRILLIC_BY_TRADITIONAL = {value: key for key, value in TRADITIONAL_BY_CYRILLIC.items()}
CHINESE_BY_WORD = {"ном": "书", "ус": "水", "цай": "茶", "ᠨᠣᠮ": "书", "ᠤᠰᠤ": "水", "ᠴᠠᠢ": "茶"}


def replace_words(replacements):
    """Return a transform that replaces each key of `replacements`."""
    pattern = re.compile("|".join(map(re.escape, replacements)))
    return lambda texts: [pattern.sub(lambda match: replacements[match[0]], t) for t in texts]


to_traditional = replace_words(TRADITIONAL_BY_CYRILLIC)
to_cyrillic = replace_words(CYRILLIC_BY_TRADITIONAL)
to_chinese = replace_words(CHINESE_BY_WORD)


def extract_texts(suffix, data, **source_options):
    """Return the text of each segment that a model would read."""
    source = SourceDocument(
        data.encode() if isinstance(data, str) else data, f"a.{suffix}", **source_options
    )
    texts, segment_lines = read_document(source, FORMAT_BY_SUFFIX[f".{suffix}"]).plain_texts
    return [texts[index] for _, index in segment_lines]


def rewrite_data(suffix, data, transform, **source_options):
    """Rewrite `data`, and return bytes for a binary format or a string for a text format."""
    data = data.encode() if isinstance(data, str) else data
    source = SourceDocument(data, f"a.{suffix}", **{"keep_layout": True, **source_options})
    document = read_document(source, FORMAT_BY_SUFFIX[f".{suffix}"])
    output = document.render(transform(document.plain_texts.texts))
    encoding = source_options.get("encoding", "utf-8")
    return output if suffix in ("docx", "xlsx") else output.decode(encoding)


def find_changed_parts(old_archive, new_archive):
    old_parts, new_parts = read_archive_parts(old_archive), read_archive_parts(new_archive)
    return {name for name, content in old_parts.items() if new_parts[name] != content}

"""An input document's bytes, with the options for reading it."""

import codecs
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from fairseq_syntax.errors import InputError
from fairseq_syntax.io.reading import UTF_8, decode_bytes

_BOM = "\ufeff"


class System(NamedTuple):
    """The `<system>` element of a CCMT tstset: the submitting site and its translation system."""

    site: str = "fairseq-syntax"
    sysid: str = "fairseq-syntax"
    description: str = ""


DEFAULT_SYSTEM = System()
DEFAULT_LANGUAGES = ("Mongolian",)


@dataclass(frozen=True)
class SourceDocument:
    """An input document. `column` applies to tables, and `system` to CCMT evaluation sets.

    Without `column`, a table's column is that of the first of `languages` that it has.
    `keep_layout` keeps the text direction, fonts and language tags when the script changes.
    `target_script` is that of the output, which a TMX unit may already have.
    """

    data: bytes
    name: str
    encoding: str = UTF_8
    column: str | None = None
    system: System | None = None
    languages: Sequence[str] = DEFAULT_LANGUAGES
    keep_layout: bool = False
    target_script: str | None = None

    def decode_text(self) -> str:
        text = decode_bytes(self.data, self.encoding, self.name).removeprefix(_BOM)
        if "\0" in text:
            location = self.format_location(text, text.index("\0"))
            raise InputError(f"{location}: not text; for UTF-16, pass --encoding utf-16-le")
        return text

    def get_bom(self) -> str:
        """Return the input's BOM, unless the codec of `encoding` writes one itself."""
        return _BOM if self.data[:4].decode(self.encoding, "ignore").startswith(_BOM) else ""

    def encode_utf8(self, text: str) -> bytes:
        """Encode `text` as UTF-8, with a BOM if the input had one or was in another encoding.

        Windows programs detect the changed encoding by the BOM.
        """
        is_transcoded = codecs.lookup(self.encoding).name != "utf-8"
        return ((_BOM if is_transcoded else self.get_bom()) + text).encode()

    def format_location(self, text: str, offset: int) -> str:
        """Return "name:line" for the character at `offset` in `text`."""
        return f"{self.name}:{text.count('\n', 0, offset) + 1}"

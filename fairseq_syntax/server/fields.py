"""The fields of a request, from its query string and its body, and their validation."""

import json
from collections.abc import Iterable
from typing import Any, NamedTuple

from aiohttp import web

from fairseq_syntax.errors import InputError
from fairseq_syntax.server import limits
from fairseq_syntax.text.grouping import group_by_key

_BOOLEANS = {"true": True, "1": True, "false": False, "0": False, "": False}


class Upload(NamedTuple):
    filename: str
    data: bytes


class RequestFields:
    """A field in the body overrides one in the query string. A repeated field is a list."""

    def __init__(self, *sources: Iterable[tuple[str, Any]]) -> None:
        self._values: dict[str, Any] = {}
        for pairs in sources:
            value_lists = group_by_key(pair for pair in pairs if pair[1] is not None)
            self._values |= {k: v[0] if len(v) == 1 else v for k, v in value_lists.items()}

    @property
    def has_text_list(self) -> bool:
        return isinstance(self._values.get("q"), list)

    def get_string(self, name: str, default: str | None = None) -> str:
        if not isinstance(value := self._values.get(name, default), str):
            raise InputError(f"the request needs the string parameter {name}")
        return value

    def get_boolean(self, name: str) -> bool:
        if (value := _BOOLEANS.get(str(self._values.get(name, "")).lower())) is None:
            raise InputError(f"{name} must be true or false")
        return value

    def get_count(self, name: str, maximum: int) -> int:
        text = str(self._values.get(name) or 0)
        if not (text.isdecimal() and len(text) < 10):
            raise InputError(f"{name} must be an integer, 0 or more")
        return min(int(text), maximum)

    def get_upload(self) -> Upload:
        if not isinstance(upload := self._values.get("file"), Upload):
            raise InputError("the request needs an upload in the parameter file")
        return upload

    def get_texts(self) -> list[str]:
        """Return the field `q`, a string or a list of strings, as a list."""
        texts: list[Any] = self._values["q"] if self.has_text_list else [self._values.get("q")]
        if not all(isinstance(text, str) for text in texts):
            raise InputError("the request needs the parameter q, as a string or a list of strings")
        joined_text = "\n".join(texts)
        if len(joined_text) > limits.MAX_CHARACTERS:
            raise web.HTTPRequestEntityTooLarge(limits.MAX_CHARACTERS, len(joined_text))
        if joined_text.encode(errors="replace").decode() != joined_text:
            raise InputError("q is not valid Unicode: it contains a lone surrogate")
        return texts

    def get_corrections(self) -> dict[str, str]:
        """Parse `corrections`: a JSON object, sent as a string so that a form can hold it."""
        try:
            corrections = json.loads(self.get_string("corrections", "{}"))
        except ValueError, RecursionError:
            corrections = None
        if not isinstance(corrections, dict) or not all(
            isinstance(spelling, str) for spelling in corrections.values()
        ):
            raise InputError(
                "corrections must be a serialized JSON object, from words to spellings"
            )
        return corrections

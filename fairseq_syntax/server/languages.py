"""The language codes of the HTTP API."""

import re

from fairseq_syntax.errors import InputError
from fairseq_syntax.text.scripts import CHINESE, CYRILLIC, LANGUAGE_TAGS, TRADITIONAL

AUTO, MONGOLIAN = "auto", "mongolian"
"""With the three scripts, the languages of a request. `MONGOLIAN` is either of its scripts."""

CODES = {
    MONGOLIAN: "mn",
    TRADITIONAL: LANGUAGE_TAGS[TRADITIONAL],
    CYRILLIC: LANGUAGE_TAGS[CYRILLIC],
    CHINESE: "zh",
}
NAMES = {
    AUTO: "Auto Detect",
    MONGOLIAN: "Mongolian",
    TRADITIONAL: "Mongolian, Traditional script",
    CYRILLIC: "Mongolian, Cyrillic",
    CHINESE: "Chinese",
}
# Without a script subtag, the region implies the script that is official there.
_LANGUAGE_BY_PATTERN = {
    "auto": AUTO,
    "mn|mon": MONGOLIAN,
    r"(mn|mon|mvf|khk)-mong(-\w+)?|(mn|mon|mvf)-cn|mvf": TRADITIONAL,
    r"(mn|mon|mvf|khk)-cyrl(-\w+)?|(mn|mon|khk)-mn|khk": CYRILLIC,
    r"(zh|zho|cmn)(-hans(-\w+)?|-cn|-sg)?": CHINESE,
}


def parse_language_code(code: str) -> str:
    for pattern, language in _LANGUAGE_BY_PATTERN.items():
        if re.fullmatch(pattern, code.lower().replace("_", "-")):
            return language
    raise InputError(f"the language code {code[:20]!r} is not supported; see /languages")

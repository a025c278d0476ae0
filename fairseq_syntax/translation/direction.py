"""The scripts that a translation model reads and writes."""

from dataclasses import dataclass
from functools import cache, cached_property

import regex

from fairseq_syntax.text.scripts import CHINESE, CYRILLIC, LATIN, TRADITIONAL, TRADITIONAL_LETTERS

LETTERS_BY_SCRIPT = {
    CHINESE: r"\p{Han}",
    CYRILLIC: r"\p{Cyrillic}",
    TRADITIONAL: TRADITIONAL_LETTERS,
    LATIN: r"\p{Latin}",  # for a model that was trained on romanized Mongolian
}
"""The contents of a regex character class, for each script."""


@cache
def join_letter_classes(scripts: frozenset[str]) -> str:
    return "".join(LETTERS_BY_SCRIPT[script] for script in sorted(scripts))


@dataclass(frozen=True)
class Direction:
    source_scripts: frozenset[str]
    target_script: str

    @classmethod
    def from_vocabulary(cls, mongolian_scripts: set[str], has_chinese_target: bool) -> Direction:
        scripts = frozenset(mongolian_scripts or [LATIN])
        if has_chinese_target:
            return cls(scripts, CHINESE)
        return cls(frozenset([CHINESE]), max(scripts))  # Traditional, if there are both

    @property
    def source_script(self) -> str:
        return max(self.source_scripts)

    @property
    def has_chinese_target(self) -> bool:
        return self.target_script == CHINESE

    @cached_property
    def source_letter_pattern(self) -> regex.Pattern[str]:
        return regex.compile(f"[{join_letter_classes(self.source_scripts)}]")

"""Placeholders and tags, such as those in the messages of programs."""

import re

from fairseq_syntax.text.urls import ASCII_WORD_CHARACTERS

TAG_LITERAL_PATTERN = r"</?[A-Za-z][A-Za-z\d:_-]{0,30}+(?:\x20[^<>=]{1,40}+=[^<>]{1,400}+)?\x20?/?>"

_NAME = f"[{ASCII_WORD_CHARACTERS}]{{1,40}}"
PLACEHOLDER_PATTERN = rf"""(?x:
    % (?:\d\d?\$|\({_NAME}\))? [-+0\#]? \d{{0,2}} (?:\.\d)? (?:ll?|[hz])? [A-Za-z@] (?![A-Za-z])
    | %L?\d\d? (?:%(?!{_NAME}))? | %{_NAME}% | %% | \\[nrt] | &\#?{_NAME};
    | [$%\#]? \{{\{{? [\x20-z|]{{0,80}}+ \}}\}}? | {TAG_LITERAL_PATTERN}
)"""
FIELD_NUMBER_PATTERN = re.compile(r"\{[A-Z]+ [\d.]+\}|\{(?:NUM|SECTION)?PAGES?\}")
"""The placeholder of a Word field whose result is a number, such as {PAGE 3}."""


def format_placeholder(name: str) -> str:
    """Return a text that stands for content such as a Word field, and that models do not change."""
    return "{" + re.sub(r"[^\w .]", "", name, flags=re.ASCII).strip()[:60] + "}"

"""Dependency trees: word-level parses, and the character-level form that is stored."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from fairseq_syntax.text.unicode import clean_text


class Word(NamedTuple):
    """A parsed word. `head` is the 1-based index of its head in the sentence, or 0 for the root."""

    text: str
    head: int


Sentence = Sequence[Word]

Tree = list[tuple[int, int]]
"""The pair (word id, head id) for each character of a line.

Ids are 1-based and continue across the line's sentences. A root has head id 0. A space is (0, 0).
"""


def remove_whitespace(text: str) -> str:
    """Clean `text` and remove its spaces, for comparing a parser's words with the input line."""
    return clean_text(text).replace(" ", "")


def is_tree(sentence: Sentence) -> bool:
    """Return whether the chain of heads from every word of `sentence` reaches a root."""
    rooted_ids = {0}
    for start_id in range(1, len(sentence) + 1):
        path_ids: set[int] = set()
        word_id = start_id
        while word_id not in rooted_ids:
            if word_id in path_ids or not 0 < word_id <= len(sentence):
                return False
            path_ids.add(word_id)
            word_id = sentence[word_id - 1].head
        rooted_ids |= path_ids
    return True


def align_to_characters(normalized_line: str, sentences: Iterable[Sentence]) -> Tree | None:
    """Map the words of `sentences` onto the characters of `normalized_line`.

    Return None if the concatenated words differ from the line, ignoring whitespace.
    """
    word_texts = []
    links: Tree = []
    id_offset = 0
    for sentence in sentences:
        for word_id, word in enumerate(sentence, id_offset + 1):
            word_texts.append(remove_whitespace(word.text))
            links += [(word_id, word.head + id_offset if word.head else 0)] * len(word_texts[-1])
        id_offset += len(sentence)
    if "".join(word_texts) != normalized_line.replace(" ", ""):
        return None
    link_iterator = iter(links)
    return [(0, 0) if character == " " else next(link_iterator) for character in normalized_line]


def format_tree(tree: Tree | None) -> str:
    """Format `tree` as input for `fairseq-preprocess --align-suffix`. None is an empty line."""
    return " ".join(f"{word_id}-{head_id}" for word_id, head_id in tree or ())

"""Read and write dependency trees in the CoNLL-U format."""

from collections.abc import Iterator
from itertools import groupby, islice
from pathlib import Path

import conllu

from fairseq_syntax.errors import InputError
from fairseq_syntax.io.reading import read_lines
from fairseq_syntax.syntax.tree import Sentence, Word, is_tree

MAX_SENTENCE_WORDS = 50_000
_COLUMNS = ("id", "form", "lemma", "upos", "xpos", "feats", "head")


def _merge_multiword_token(
    words: list[Word], first_id: int, last_id: int, surface_form: str
) -> list[Word]:
    """Merge the words `first_id` to `last_id` into `surface_form`, unless they spell it exactly.

    For example, 不 and 用 become 甭. The merged word takes the head that is closest to the root.
    """
    token_words = words[first_id - 1 : last_id]
    if (
        not 0 < first_id <= last_id <= len(words)
        or "".join(word.text for word in token_words) == surface_form
    ):
        return words

    def compute_depth(word_id: int) -> int:
        depth = 0
        while word_id:
            word_id, depth = words[word_id - 1].head, depth + 1
        return depth

    merged_word = Word(surface_form, min((word.head for word in token_words), key=compute_depth))
    return [
        Word(text, head if head < first_id else max(first_id, head - (last_id - first_id)))
        for text, head in (*words[: first_id - 1], merged_word, *words[last_id:])
    ]


def read_sentences(path: Path) -> Iterator[tuple[int, Sentence]]:
    """Yield each sentence of a CoNLL-U file as (number of its first token line, sentence)."""
    for is_sentence, block in groupby(
        enumerate(read_lines(path), 1), key=lambda numbered_line: bool(numbered_line[1].strip())
    ):
        token_lines = (
            (line_number, line)
            for line_number, line in block
            if is_sentence and not line.lstrip().startswith("#")
        )
        if not (rows := list(islice(token_lines, MAX_SENTENCE_WORDS + 1))):
            continue
        first_line_number = rows[0][0]
        if len(rows) > MAX_SENTENCE_WORDS:
            raise InputError(
                f"{path}:{first_line_number}: a sentence may have at most "
                f"{MAX_SENTENCE_WORDS:,} words"
            )
        try:
            tokens = conllu.parse_token_and_metadata("\n".join(line for _, line in rows), _COLUMNS)
        except (conllu.exceptions.ParseException, ValueError) as error:
            raise InputError(
                f"{path}:{first_line_number}: malformed CoNLL-U sentence: {error!s:.80}"
            ) from None
        sentence: list[Word] = []
        multiword_tokens = []
        for (line_number, _), token in zip(rows, tokens, strict=True):
            if isinstance(token["id"], tuple):  # a multiword range (1-2) or an empty node (1.1)
                if token["id"][1] == "-":
                    multiword_tokens.append((token["id"], token["form"]))
            elif token["id"] == len(sentence) + 1 and token.get("head") is not None:
                sentence.append(Word(token["form"], token["head"]))
            else:
                raise InputError(
                    f"{path}:{line_number}: malformed CoNLL-U: expected word {len(sentence) + 1}, "
                    "with its head in column 7"
                )
        if not is_tree(sentence):
            raise InputError(
                f"{path}:{first_line_number}: the heads form a cycle or point past the sentence"
            )
        for (first_id, _, last_id), surface_form in reversed(multiword_tokens):
            sentence = _merge_multiword_token(sentence, first_id, last_id, surface_form)
        yield first_line_number, sentence


def format_conllu(sentence: Sentence, **comments: str) -> str:
    """Return `sentence` as a CoNLL-U block, including the terminating blank line.

    Only ID, FORM, HEAD and DEPREL (`root` or `dep`) are filled.
    """
    tokens = [
        dict.fromkeys(conllu.parser.DEFAULT_FIELDS)
        | {"id": word_id, "form": text, "head": head, "deprel": "dep" if head else "root"}
        for word_id, (text, head) in enumerate(sentence, 1)
    ]
    return conllu.TokenList(list(map(conllu.Token, tokens)), conllu.Metadata(comments)).serialize()

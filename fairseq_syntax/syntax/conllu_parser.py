"""A `Parser` that reads precomputed trees from a CoNLL-U file."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from fairseq_syntax.errors import InputError
from fairseq_syntax.syntax.conllu_format import read_sentences
from fairseq_syntax.syntax.parser import PARSER_CHOICES_HINT, Parser
from fairseq_syntax.syntax.tree import Tree, align_to_characters, remove_whitespace


class ConlluParser(Parser):
    """A parser for a file whose sentences match the corpus in order. A line may span several."""

    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise InputError(
                f"{path} does not exist; pass the file of trees as --conllu. {PARSER_CHOICES_HINT}"
            )
        self.path = path
        self.identity = f"conllu {path.resolve()} {path.stat().st_size} {path.stat().st_mtime_ns}"

    def parse(self, lines: Iterable[str], line_mask: Iterable[bool]) -> Iterator[Tree | None]:
        sentences = read_sentences(self.path)
        for line_number, (line, is_selected) in enumerate(zip(lines, line_mask, strict=True), 1):
            remaining_text = line.replace(" ", "")
            line_sentences = []
            while remaining_text:
                conllu_line_number, sentence = next(sentences, (0, None))
                if sentence is None:
                    raise InputError(f"{self.path} ends before line {line_number} of the corpus")
                sentence_text = "".join(remove_whitespace(word.text) for word in sentence)
                if not remaining_text.startswith(sentence_text):
                    raise InputError(
                        f"{self.path}:{conllu_line_number}: the sentence {sentence_text[:30]!r} "
                        f"does not match line {line_number} of the corpus, {remaining_text[:30]!r}"
                    )
                remaining_text = remaining_text.removeprefix(sentence_text)
                line_sentences.append(sentence)
            if is_selected:
                yield align_to_characters(line, line_sentences)
        if extra_sentence := next(sentences, None):
            raise InputError(
                f"{self.path}:{extra_sentence[0]}: the corpus ends before this sentence"
            )

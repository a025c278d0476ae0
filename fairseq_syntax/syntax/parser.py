"""The `Parser` interface, and a base class for parsers that run a model."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress

from fairseq_syntax.runtime.processes import map_batches
from fairseq_syntax.syntax.tree import Sentence, Tree, align_to_characters, is_tree

logger = logging.getLogger(__name__)

_MAX_BATCH_CHARACTERS = 30_000

PARSER_CHOICES_HINT = (
    "The choices of --parser are stanza, spacy, conllu (precomputed trees from any parser) "
    "and none (train without syntax)."
)


class Parser(ABC):
    identity: str
    """A key for resuming: parsers with equal identities must produce equal trees."""

    @abstractmethod
    def parse(self, lines: Iterable[str], line_mask: Iterable[bool]) -> Iterator[Tree | None]:
        """Yield a tree for each line selected by `line_mask`, or None where parsing fails.

        `lines` are all the normalized lines of a file, including those that are not selected.
        """


class ModelParser(Parser):
    """A parser that runs a model. A subclass implements `analyse` and sets `identity`."""

    BATCH_LINES = 256
    workers = 1

    @abstractmethod
    def analyse(self, lines: Sequence[str]) -> list[list[Sentence]]:
        """Return the parsed sentences of each line, treating each line as a separate document."""

    def parse(self, lines: Iterable[str], line_mask: Iterable[bool]) -> Iterator[Tree | None]:
        return map_batches(
            self._parse_batch, compress(lines, line_mask), self.BATCH_LINES, self.workers
        )

    def _parse_batch(self, batch: list[str]) -> list[Tree | None]:
        """Parse `batch`, bisecting it if it is too large or fails, to isolate a failing line."""
        if len(batch) == 1 or sum(map(len, batch)) <= _MAX_BATCH_CHARACTERS:
            try:
                return [
                    align_to_characters(line, sentences) if all(map(is_tree, sentences)) else None
                    for line, sentences in zip(batch, self.analyse(batch), strict=True)
                ]
            except Exception as error:  # a third-party model can raise any exception type
                if len(batch) == 1:
                    logger.warning("no tree for %.30s: %r", batch[0], error)
                    return [None]
        midpoint = len(batch) // 2
        return self._parse_batch(batch[:midpoint]) + self._parse_batch(batch[midpoint:])

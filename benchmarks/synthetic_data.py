"""Synthetic data with Zipfian word frequencies and log-normal sentence lengths, as in real text."""

from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from random import Random

from fairseq_syntax.demo.synthetic_lexicon import generate_entries
from fairseq_syntax.io.writing import write_lines
from fairseq_syntax.mongolian.lexicon import write_entries
from fairseq_syntax.preprocessing.corpus import Corpus
from fairseq_syntax.preprocessing.data_directory import PrepareOptions, prepare_corpus
from fairseq_syntax.preprocessing.lexicon_directory import prepare_lexicon
from fairseq_syntax.syntax.parser import ModelParser
from fairseq_syntax.syntax.tree import Sentence, Word

_FIRST_CJK_CODE_POINT = 0x4E00


class _ChainParser(ModelParser):
    """A parser that treats each character as a word whose head is the previous character."""

    identity = "chain"

    def analyse(self, lines: Sequence[str]) -> list[list[Sentence]]:
        return [[[Word(character, head) for head, character in enumerate(line)]] for line in lines]


def write_corpus(
    output_directory: Path, pair_count: int, vocabulary_size: int, median_length: int
) -> None:
    """Write raw splits, such as `test.mn`, and the prepared `data/` to `output_directory`.

    The training split has `pair_count` pairs. Each source word translates to one Chinese character.
    """
    rng = Random(0)
    vocabulary = [entry.cyrillic for entry in generate_entries(vocabulary_size)]
    cumulative_weights = list(accumulate(1 / (rank + 2) for rank in range(vocabulary_size)))

    def sample_word_ranks() -> list[int]:
        sentence_length = min(250, 2 + int(median_length * rng.lognormvariate(0, 0.6)))
        return rng.choices(
            range(vocabulary_size), cum_weights=cumulative_weights, k=sentence_length
        )

    corpora = {}
    for split, line_count in (("train", pair_count), ("valid", 20), ("test", pair_count // 10)):
        rank_sequences = [sample_word_ranks() for _ in range(line_count)]
        corpus = Corpus(output_directory / f"{split}.mn", output_directory / f"{split}.zh")
        source_lines = (" ".join(vocabulary[rank] for rank in ranks) for ranks in rank_sequences)
        target_lines = (
            "".join(chr(_FIRST_CJK_CODE_POINT + rank) for rank in ranks) for ranks in rank_sequences
        )
        write_lines(corpus.source, source_lines)
        write_lines(corpus.target, target_lines)
        corpora[split] = corpus
    prepare_corpus(
        corpora, output_directory / "data", _ChainParser(), PrepareOptions(segmentation="words")
    )


def write_lexicon(output_directory: Path, entry_count: int) -> None:
    """Write `words.tsv` and the prepared `lexicon/` to `output_directory`."""
    word_pair_path = output_directory / "words.tsv"
    write_entries(word_pair_path, generate_entries(entry_count))
    prepare_lexicon({"train": word_pair_path}, output_directory / "lexicon", 0.04, seed=1)

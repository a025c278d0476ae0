"""Read and write parallel corpora as lists of (Mongolian, Chinese) pairs."""

from fairseq_syntax.preprocessing.corpus import Corpus
from tests.helpers.commands import read_file_lines


def write_corpus(prefix, pairs):
    for column, suffix in enumerate((".mn", ".zh")):
        text = "".join(f"{pair[column]}\n" for pair in pairs)
        prefix.with_suffix(suffix).write_text(text, "utf-8")
    return Corpus(prefix.with_suffix(".mn"), prefix.with_suffix(".zh"))


def read_line_pairs(first_path, second_path):
    return list(zip(read_file_lines(first_path), read_file_lines(second_path), strict=True))


def read_training_pairs(corpus_directory):
    return read_line_pairs(corpus_directory / "train.mn", corpus_directory / "train.zh")

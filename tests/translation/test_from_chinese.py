"""Tests of a trained model that translates Chinese into Traditional Mongolian."""

import pytest

from fairseq_syntax import Translator
from tests.helpers.commands import read_file_lines, run_cli


@pytest.fixture(scope="module")
def reverse_translator(reverse_model_directory):
    return Translator.load(reverse_model_directory)


def test_output_equals_text_as_the_corpus_sets_it(reverse_translator, corpus_directory):
    sources, references = (
        read_file_lines(corpus_directory / f"test.{lang}") for lang in ("zh", "mn")
    )
    exact_outputs = set(reverse_translator.translate(sources)) & set(references)
    assert sum("\u202f" in output for output in exact_outputs) >= 3
    assert not set(reverse_translator.translate(sources, raw=True)) & set(references)


@pytest.mark.parametrize("span", ["6.8%", "12.5MB", "%1", "https://a.mn/b?c=1"])
def test_span_is_copied(reverse_translator, span):
    (output,) = reverse_translator.translate([f"我喝了{span}茶。"])
    assert output.count(span) == 1


def test_chinese_column_of_a_table_is_translated(reverse_translator, tmp_path):
    (tmp_path / "a.csv").write_text("ᠨᠣᠮ,我喝了茶。\nᠨᠣᠮ,我喝了茶。\n", encoding="utf-8")
    reverse_translator.translate_document(tmp_path / "a.csv", tmp_path / "b.csv")
    (expected,) = reverse_translator.translate(["我喝了茶。"])
    assert read_file_lines(tmp_path / "b.csv") == [f"ᠨᠣᠮ,{expected}"] * 2


def test_mongolian_is_scored_by_shape(tmp_path):
    (tmp_path / "reference").write_text("ᠮᠣᠩᠭᠣᠯ\u202fᠤᠨ ᠨᠣᠮ ᠰᠠᠢᠨ ᠪᠠᠢᠨ᠎ᠠ᠃\n", encoding="utf-8")
    process = run_cli(
        "score", "--ref", tmp_path / "reference", stdin="ᠮᠤᠩᠭᠤᠯ ᠣᠨ ᠨᠤᠮ ᠰᠠᠶᠢᠨ ᠪᠠᠶᠢᠨ ᠠ ᠃"
    )
    rows = [line.split("\t") for line in process.stdout.splitlines()]
    assert [row[:2] for row in rows] == [["chrF", "100.00"], ["word BLEU", "100.00"]]
    assert all("norm:shape" in row[2] for row in rows)

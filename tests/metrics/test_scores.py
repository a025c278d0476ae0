"""Tests of strict BLEU and of the `score` command."""

import math

import pytest

from fairseq_syntax.io.writing import write_lines
from fairseq_syntax.metrics.corpus_scores import score_translations
from fairseq_syntax.metrics.strict_bleu import StrictBLEU
from tests.helpers.commands import read_file_lines, run_cli


def compute_strict_bleu(outputs, *references):
    return StrictBLEU(references).corpus_score(outputs, None).score


def test_long_output_does_not_offset_the_brevity_penalty_of_a_short_output():
    # The outputs have 6 and 10 characters, and both references have 8. Two n-grams of each order
    # have no match.
    outputs = ["一二三四五六", "甲乙丙丁戊己庚辛壬癸"]
    references = ["一二三四五六七八", "甲乙丙丁戊己庚辛"]
    precisions = [(16 - 2 * order - 2) / (16 - 2 * order) for order in range(5)]
    expected_bleu = 100 * math.exp(1 - 16 / 14) * math.prod(precisions) ** (1 / 5)
    assert compute_strict_bleu(outputs, references) == pytest.approx(expected_bleu)


def test_strict_bleu_ignores_case_character_width_spaces_and_longer_references():
    bleu = compute_strict_bleu(["ＡＢ１２，书"], ["ab 12,书"], ["ab12,书和水和茶"])
    assert bleu == pytest.approx(100)


def test_score_command_reports_p_values_against_the_first_system(corpus_directory, tmp_path):
    reference_path = corpus_directory / "test.zh"
    references = read_file_lines(reference_path)
    write_lines(tmp_path / "reversed", [line[::-1] for line in references])
    write_lines(tmp_path / "similar", [references[0][:-1], *references[1:]])
    output_paths = reference_path, tmp_path / "reversed", tmp_path / "similar"
    process = run_cli("score", "--ref", reference_path, *output_paths)
    rows = [line.split("\t") for line in process.stdout.splitlines()]
    assert [row[3] for row in rows] == [str(path) for path in output_paths for _ in range(4)]
    assert {(row[1], row[4]) for row in rows[:4]} == {("100.00", "baseline")}
    assert all(float(row[4][4:]) < 0.01 for row in rows[4:8])
    assert all(float(row[4][4:]) > 0.05 for row in rows[8:])


def test_mixed_script_reference_error_includes_the_line_number(tmp_path):
    write_lines(tmp_path / "ref", ["номᠨ"])
    process = run_cli("score", "--ref", tmp_path / "ref", stdin="ном\n", should_succeed=False)
    assert "line 1" in process.stderr


def test_scores_from_several_processes_equal_those_from_one():
    outputs, references = ["我喜欢看书。", "你爱音乐"], [["我喜欢读书。", "你爱音乐。"]]
    expected_scores = score_translations(outputs, references)
    assert len(expected_scores) == 4
    assert score_translations(outputs, references, worker_count=2) == expected_scores

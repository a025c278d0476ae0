"""Tests of `translate --report`."""

import json

import docx
import pytest

from tests.helpers.commands import read_file_lines, run_cli

SENTENCE = "ᠪᠢ ᠴᠠᠢ ᠤᠤᠭᠤᠪᠠ᠃"
SENTENCE_WITH_AMOUNT = "ᠪᠢ 35 ᠲᠦᠮᠡᠨ ᠴᠠᠢ ᠤᠤᠭᠤᠪᠠ᠃"


def test_report_lists_flagged_lines_and_last_line_counts_them(model_directory, tmp_path):
    lines = [SENTENCE, "", SENTENCE_WITH_AMOUNT, "An English line."]
    report_path = tmp_path / "report.jsonl"
    process = run_cli("translate", model_directory, "--report", report_path, stdin="\n".join(lines))
    outputs = process.stdout.splitlines()
    amount_row, english_row = map(json.loads, read_file_lines(report_path))
    assert (amount_row["line"], amount_row["source"], amount_row["output"]) == (
        3,
        lines[2],
        outputs[2],
    )
    assert amount_row["flags"][:2] == ["repaired", "inserted"]
    assert amount_row["spans"] == ["35 ᠲᠦᠮᠡᠨ"] and "35万" in outputs[2]
    assert (english_row["line"], english_row["flags"]) == (4, ["untranslated"])
    last_line = process.stderr.splitlines()[-1]
    assert last_line.startswith("2 segments need review: 1 repaired, 1 inserted, 1 untranslated")
    assert "2 segments need" in run_cli("translate", model_directory, stdin="\n".join(lines)).stderr


@pytest.mark.parametrize("other_flag", ["--out", "--glossary"])
def test_report_does_not_overwrite_another_file(model_directory, tmp_path, other_flag):
    path = tmp_path / "file.tsv"
    path.write_text("ᠴᠠᠢ\t茶\n", encoding="utf-8")
    flags = "--report", path, other_flag, path
    process = run_cli("translate", model_directory, *flags, stdin=SENTENCE, should_succeed=False)
    assert process.stderr.startswith("error: ") and read_file_lines(path) == ["ᠴᠠᠢ\t茶"]


@pytest.mark.parametrize(
    ("suffix", "template", "expected_line"),
    [
        ("html", "<p>{0}</p>\r\n<p>{0}</p>\r\n\r\n<p>{1}</p>", 4),
        ("md", "# {0}\n\n{0}\n\n- {1}\n", 5),
        ("srt", "1\n00:00:01,000 --> 00:00:02,000\n{1}\n", 3),
        ("csv", "1,{0}\n2,\n3,{1}\n", 3),
        ("docx", "{0}\n\n{0}\n{1}", 4),
    ],
)
def test_report_locates_a_segment_in_a_document(
    translator, tmp_path, suffix, template, expected_line
):
    path, text, report = (
        tmp_path / f"a.{suffix}",
        template.format(SENTENCE, SENTENCE_WITH_AMOUNT),
        [],
    )
    if suffix == "docx":
        document = docx.Document()
        for paragraph in text.split("\n"):
            document.add_paragraph(paragraph)
        document.save(path)
    else:
        path.write_bytes(text.encode())
    translator.translate_document(path, tmp_path / f"b.{suffix}", report=report.append)
    assert [(row.line, row.source) for row in report] == [(expected_line, SENTENCE_WITH_AMOUNT)]

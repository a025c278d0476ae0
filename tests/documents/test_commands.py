"""Tests of documents, inline markup and pipes, using the toy models."""

import os
import subprocess

import pytest

from fairseq_syntax import Translator
from fairseq_syntax.mongolian.romanization import from_latin
from tests.documents.samples import TEXT_SAMPLES, create_sample, read_archive_parts, strip_words
from tests.helpers.commands import BIN_DIRECTORY, COLD_START_ENVIRONMENT, read_file_lines, run_cli


@pytest.mark.parametrize("suffix", [*TEXT_SAMPLES, "docx", "xlsx"])
def test_trained_models_change_only_the_text(
    suffix, model_directory, converter_directory, converter, tmp_path
):
    def read_content(path):
        data = path.read_bytes()
        if suffix not in TEXT_SAMPLES:
            data = b"".join(read_archive_parts(data).values())
        return data.decode(errors="ignore")

    source_path, converted_path, translated_path = (
        tmp_path / f"{index}.{suffix}" for index in range(3)
    )
    source_path.write_bytes(create_sample(suffix))
    converter.convert_document(source_path, converted_path, "traditional", keep_layout=True)
    translator = Translator.load(model_directory, converter=converter_directory)
    translator.translate_document(source_path, translated_path, system=None, keep_layout=True)
    assert from_latin("vNsiba") in read_content(converted_path)
    assert "读" in read_content(translated_path)
    assert (
        "уншив" not in read_content(converted_path) + read_content(translated_path)
        or suffix == "xlsx"
    )
    if suffix in TEXT_SAMPLES:
        assert (
            strip_words(read_content(source_path))
            == strip_words(read_content(converted_path))
            == strip_words(read_content(translated_path))
        )


def test_inline_markup_is_not_passed_to_the_model(translator, converter):
    sentence = from_latin("bi nqm vNsiba᠃")
    (plain_translation,) = translator.translate([sentence])
    templates = '<seg id="1">{}</seg>', "7\t{}\tnote", "## {}", "**{}**", "<td>{}</td><td>{}</td>"
    markup_lines = [template.replace("{}", sentence) for template in templates]
    assert translator.translate(markup_lines) == [
        template.replace("{}", plain_translation) for template in templates
    ]
    bold_sentence = sentence.replace("ᠨᠣᠮ", "<b>ᠨᠣᠮ</b>")
    assert (
        translator.translate([bold_sentence])[0].replace("<b>", "").replace("</b>", "")
        == plain_translation
    )
    link_template = '<a href="https://example.mn/a?id=7" title="ном, ус">{}</a>'
    assert converter.convert([link_template.format("Ном уншив")], "traditional") == [
        link_template.format(from_latin("nqm vNsiba"))
    ]


def test_convert_handles_file_suffix_format_and_out(converter_directory, tmp_path):
    command = "convert", "--to", "latin", converter_directory
    markdown_path = tmp_path / "a.md"
    markdown_path.write_text("1. ном `ном`\n")
    run_cli(*command, markdown_path, "--out", tmp_path / "b.md")
    assert read_file_lines(tmp_path / "b.md") == ["1. nqm `ном`"]
    assert run_cli(*command, "--format", "csv", stdin="1,ном\n").stdout == "1,nqm\n"
    (tmp_path / "link").symlink_to(markdown_path)
    for flags, message in [
        ([markdown_path, "--out", tmp_path / "link"], "also the input"),
        ([markdown_path, "--out", tmp_path], "not a regular file"),
        ([tmp_path / "a.docx"], "with --out"),
        ([tmp_path / "a.doc"], "save this file as docx"),
        ([markdown_path, "--alternatives"], "plain lines"),
        ([markdown_path, "--column", "2"], "is for a table"),
    ]:
        assert message in run_cli(*command, *flags, should_succeed=False).stderr
    assert markdown_path.read_text() == "1. ном `ном`\n"


def test_commands_change_the_layout_unless_it_is_kept(model_directory, converter_directory):
    convert = "convert", converter_directory, "--to", "traditional", "--format", "html"
    assert run_cli(*convert, "--keep-layout", stdin="<p>ном").stdout == "<p>ᠨᠣᠮ"
    page = run_cli(*convert, stdin="<p>Би ном уншив.").stdout
    translate = "translate", model_directory, "--format", "html"
    assert "vertical-lr" in run_cli(*translate, "--keep-layout", stdin=page).stdout
    assert "vertical-lr" not in run_cli(*translate, stdin=page).stdout


def test_output_file_is_not_created_after_a_late_error(converter_directory, tmp_path):
    (tmp_path / "a.txt").write_bytes("ном\n".encode() * 20_000 + b"\xff\n")
    flags = tmp_path / "a.txt", "--to", "latin", "--out", tmp_path / "b.txt"
    assert (
        "a.txt:20001"
        in run_cli("convert", converter_directory, *flags, should_succeed=False).stderr
    )
    assert os.listdir(tmp_path) == ["a.txt"]


def test_piped_input_is_translated_line_by_line(model_directory, translator, corpus_directory):
    pipe_options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    argv = ["timeout", "120", BIN_DIRECTORY / "fairseq-syntax", "translate", model_directory]
    with subprocess.Popen(argv, env=os.environ | COLD_START_ENVIRONMENT, **pipe_options) as process:
        for line in read_file_lines(corpus_directory / "test.mn")[:3]:
            print(line, file=process.stdin, flush=True)
            assert process.stdout.readline() == translator.translate([line])[0] + "\n"
    assert process.returncode == 0


def format_evaluation_set(root_tag, *versions):
    """Return CCMT XML with one `<DOC>` per version, which is a list of (segment id, text)."""
    documents = (
        f'<DOC docid="d" site="{index}">'
        + "".join(f'<seg id="{segment_id}">{text}</seg>\n' for segment_id, text in version)
        + "</DOC>"
        for index, version in enumerate(versions)
    )
    return f'<?xml version="1.0"?>\n<{root_tag}>{"".join(documents)}</{root_tag}>'


def test_ccmt_sets_are_translated_scored_and_prepared(model_directory, corpus_directory, tmp_path):
    sources, targets = (
        list(enumerate(read_file_lines(corpus_directory / f"test.{lang}"))) for lang in ("mn", "zh")
    )
    (tmp_path / "set.mn.xml").write_text(format_evaluation_set("srcset", sources))
    second_references = [(segment_id, "别的" * 20) for segment_id, _ in targets]
    refset_path = tmp_path / "set.zh.xml"
    refset_path.write_text(format_evaluation_set("refset", targets[::-1], second_references))
    (tmp_path / "other").write_text("".join(f"{text}\n" for _, text in second_references))
    tstset_xml = run_cli(
        "translate", model_directory, tmp_path / "set.mn.xml", "--sysid", "toy"
    ).stdout
    assert tstset_xml.count('sysid="toy"') == 2
    plain_output = run_cli("translate", model_directory, corpus_directory / "test.mn").stdout
    expected_process = run_cli(
        "score",
        "--ref",
        corpus_directory / "test.zh",
        "--ref",
        tmp_path / "other",
        stdin=plain_output,
    )
    assert (
        run_cli("score", "--ref", refset_path, stdin=tstset_xml).stdout == expected_process.stdout
    )
    stderr = run_cli(
        "score",
        "--ref",
        refset_path,
        stdin=tstset_xml.replace('id="3"', 'id="x"'),
        should_succeed=False,
    ).stderr
    assert "set.zh.xml lacks the segment x" in stderr
    run_cli(
        "prepare",
        "--testpref",
        tmp_path / "set",
        "--vocab-from",
        model_directory,
        "--destdir",
        tmp_path / "d",
    )
    assert [
        line.replace(" ", "") for line in read_file_lines(tmp_path / "d/text/test.zh")
    ] == read_file_lines(corpus_directory / "test.zh")

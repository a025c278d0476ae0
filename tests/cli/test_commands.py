"""The input, output and error handling of the `fairseq-syntax` subcommands."""

import os
import pty
import re
import select
import subprocess

import sacrebleu

from tests.helpers.commands import (
    ASCII_LOCALE_ENVIRONMENT,
    BIN_DIRECTORY,
    COLD_START_ENVIRONMENT,
    ROOT,
    read_file_lines,
    run_cli,
    run_process,
)


def test_path_prints_the_plugin_directory():
    assert run_cli("path").stdout == f"{(ROOT / 'fairseq_syntax').resolve()}\n"


def test_translate_prints_only_translations_in_an_ascii_locale(
    corpus_directory, model_directory, translator
):
    sources = ["", *read_file_lines(corpus_directory / "test.mn")]
    process = run_cli(
        "translate",
        model_directory,
        "--beam",
        1,
        stdin="\r\n".join(sources),
        **ASCII_LOCALE_ENVIRONMENT,
    )
    assert process.stdout == "".join(f"{line}\n" for line in translator.translate(sources, beam=1))
    assert re.fullmatch(r"(\d+ segments? needs? review: .*\n)?", process.stderr)


def test_translate_reports_a_missing_input_file(model_directory):
    process = run_cli("translate", model_directory, "absent.mn", should_succeed=False)
    assert "absent.mn: No such file" in process.stderr


def test_score_prints_sacrebleu_scores_and_signatures(tmp_path):
    hypotheses, references = ["我用iPad看了书。", "你喝茶。"], ["我用iPod看了书。", "你喝了茶。"]
    (tmp_path / "ref").write_text("\n".join(references), "utf-8")
    process = run_cli("score", "--ref", tmp_path / "ref", stdin="\n".join(hypotheses))
    # The fourth metric is not from sacreBLEU.
    rows = [line.split("\t") for line in process.stdout.splitlines()[:3]]
    tokenized_hypotheses = [" ".join(line) for line in hypotheses]
    tokenized_references = [" ".join(line) for line in references]
    expected_metrics = [
        sacrebleu.corpus_bleu(
            tokenized_hypotheses, [tokenized_references], tokenize="none", smooth_method="none"
        ),
        sacrebleu.corpus_bleu(hypotheses, [references], tokenize="zh"),
        sacrebleu.corpus_chrf(hypotheses, [references]),
    ]
    assert [row[1] for row in rows] == [f"{metric.score:.2f}" for metric in expected_metrics]
    for row, signature_field in zip(rows, ("tok:char", "tok:zh", "nc:6"), strict=True):
        assert signature_field in row[2] and "version:" in row[2]


def test_score_rejects_files_of_unequal_length(corpus_directory):
    command = "score", "--ref", corpus_directory / "test.zh", corpus_directory / "valid.zh"
    process = run_cli(*command, should_succeed=False)
    assert "has 37 lines" in process.stderr and "has 45" in process.stderr


def test_score_reads_a_gb18030_reference_with_crlf_and_trailing_whitespace(
    corpus_directory, tmp_path
):
    text = (corpus_directory / "test.zh").read_text("utf-8")
    (tmp_path / "ref").write_bytes((text + "\n\n").replace("\n", " \r\n").encode("gb18030"))
    process = run_cli("score", "--ref", tmp_path / "ref", "--encoding", "gb18030", stdin=text)
    assert [line.split("\t")[1] for line in process.stdout.splitlines()] == ["100.00"] * 4


def test_broken_pipe_prints_no_error(corpus_directory, model_directory, tmp_path):
    input_path = tmp_path / "input"
    input_path.write_bytes((corpus_directory / "train.mn").read_bytes() * 10)
    script = 'fairseq-syntax translate "$1" "$2" --beam 1 | head -1'
    process = run_process(
        "sh", "-c", script, "-", model_directory, input_path, **COLD_START_ENVIRONMENT
    )
    assert process.stdout.count("\n") == 1 and process.stderr == ""


def test_unbounded_line_is_rejected_within_a_memory_limit():
    script = 'ulimit -v 2000000; yes ном | tr -d "\\n" | fairseq-syntax score --ref /dev/null'
    process = run_process("sh", "-c", script, should_succeed=False, **COLD_START_ENVIRONMENT)
    assert "input:1: a line may have 1,000,000" in process.stderr


def test_unknown_flag_is_rejected(model_directory):
    process = run_cli("translate", model_directory, "--bean=2", should_succeed=False)
    assert "unrecognized arguments: --bean" in process.stderr


def test_terminal_input_is_translated_before_end_of_file(model_directory, translator):
    master_fd, slave_fd = pty.openpty()
    command = [BIN_DIRECTORY / "fairseq-syntax", "translate", model_directory]
    with subprocess.Popen(command, stdin=slave_fd, stdout=subprocess.PIPE) as process:
        os.write(master_fd, "ᠪᠢ ᠴᠠᠢ ᠤᠤᠭᠤᠪᠠ᠃\n".encode())
        readable_streams = select.select([process.stdout], [], [], 120)[0]
        os.write(master_fd, b"\x04")  # Ctrl-D
        assert readable_streams
        assert process.stdout.read().decode().split() == translator.translate(["ᠪᠢ ᠴᠠᠢ ᠤᠤᠭᠤᠪᠠ᠃"])
    os.close(master_fd)
    os.close(slave_fd)

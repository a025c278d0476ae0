"""The progress bars and summaries that long-running commands print to a terminal."""

import re
import sys

import pytest

from fairseq_syntax.checkpoints.history import read_history
from fairseq_syntax.demo import synthetic_lexicon
from fairseq_syntax.runtime.progress import LineProgress
from tests.helpers.commands import (
    BIN_DIRECTORY,
    TINY_MODEL_FLAGS,
    get_visible_lines,
    read_file_lines,
    run_cli,
    run_on_terminal,
)
from tests.helpers.public_files import write_public_files

CLI_PATH = BIN_DIRECTORY / "fairseq-syntax"
CLI_WITHOUT_PROGRESS_DELAY = (
    sys.executable,
    "-c",
    "from fairseq_syntax.runtime import progress; progress.DELAY_SECONDS = 0\n"
    "from fairseq_syntax.cli.main import main; main()",
)


def test_train_shows_a_progress_bar_and_one_line_per_validation(data_directory, tmp_path):
    command = CLI_PATH, "train", data_directory, "--save-dir", tmp_path, *TINY_MODEL_FLAGS.split()
    stdout, terminal_output = run_on_terminal(*command, "--validate-interval", 1, "--max-epoch", 3)
    history = read_history(tmp_path)
    assert stdout.startswith("fairseq-train ")
    assert re.search(rf"training: .*/{history[-1]['updates']} updates, \S+ left", terminal_output)
    first_line, *validation_lines, warning_line = get_visible_lines(terminal_output)
    assert str(tmp_path / "train.log") in first_line
    assert validation_lines == [
        "epoch {epoch}, update {updates}, valid: "
        "loss {loss:.2f}, accuracy {accuracy:.2f}, BLEU {bleu:.2f}".format(**record)
        for record in history
        if record["split"] == "valid"
    ]
    assert warning_line.startswith("warning: this model has not learned")
    log_text = (tmp_path / "train.log").read_text("utf-8")
    assert "SyntaxTransformer(" in log_text and "done training" in log_text

    _, terminal_output = run_on_terminal(*command, "--validate-interval", 1, "--max-epoch", 4)
    assert f"resuming after update {history[-1]['updates']}" in terminal_output
    assert f"/{read_history(tmp_path)[-1]['updates']} updates" in terminal_output
    assert (tmp_path / "train.log").read_text("utf-8").startswith(log_text)


def test_piped_stderr_receives_the_full_log_and_no_progress_bar(training_run):
    model_directory, process = training_run
    assert process.stderr == (model_directory / "train.log").read_text("utf-8")
    assert "SyntaxTransformer(" in process.stderr
    assert "\x1e" not in process.stderr and "%|" not in process.stderr


@pytest.mark.parametrize(
    ("flag", "expected_message"),
    [("--no-such-flag", "unrecognized arguments"), ("--syntax-layer=9", "is from 0 to 2")],
)
def test_rejected_run_shows_its_error_and_writes_no_log(
    data_directory, tmp_path, flag, expected_message
):
    _, terminal_output = run_on_terminal(
        CLI_PATH, "train", data_directory, "--save-dir", tmp_path, flag, should_succeed=False
    )
    _, error_line = get_visible_lines(terminal_output)
    assert expected_message in error_line
    assert not (tmp_path / "train.log").exists()


def test_ablate_shows_one_progress_bar_for_all_runs(data_directory, tmp_path):
    (tmp_path / "set.toml").write_text(
        f'seeds = [1, 2]\n[variants]\nA = "{TINY_MODEL_FLAGS} --max-update 2"'
    )
    flags = "--out", tmp_path / "out", "--variants", tmp_path / "set.toml"
    _, terminal_output = run_on_terminal(CLI_PATH, "ablate", data_directory, *flags)
    assert re.search(r"ablating: .*/2.00 runs, \d\d:\d\d left", terminal_output)


def test_get_converter_shows_each_stage_and_saves_its_log(tmp_path):
    write_public_files(tmp_path, synthetic_lexicon.generate_entries(100))
    arguments = "get-converter", "--out", tmp_path / "model", "--from", tmp_path
    _, terminal_output = run_on_terminal(
        *CLI_WITHOUT_PROGRESS_DELAY, *arguments, *TINY_MODEL_FLAGS.split(), "--max-epoch", 2
    )
    for stage in ("reading lyrics.cyrillic", "matching words", "training"):
        assert re.search(rf"{stage}: +\d+%.* left", terminal_output)
    assert sum(line.startswith("epoch ") for line in get_visible_lines(terminal_output)) == 2
    assert "done training" in (tmp_path / "model/train.log").read_text("utf-8")


def test_progress_total_is_the_line_count_of_the_input_file(
    corpus_directory, model_directory, converter_directory, tmp_path
):
    input_path = corpus_directory / "test.mn"
    prepare_flags = "--trainpref", corpus_directory / "test", "--parser", "none"
    arguments_by_description = {
        "translating": ("translate", model_directory, input_path),
        "converting": ("convert", converter_directory, input_path, "--to", "cyrillic"),
        "inspecting": ("inspect", model_directory, input_path, "--out", tmp_path / "page.html"),
        "reading test.mn": ("prepare", *prepare_flags, "--destdir", tmp_path / "data"),
    }
    for description, arguments in arguments_by_description.items():
        stdout, terminal_output = run_on_terminal(*CLI_WITHOUT_PROGRESS_DELAY, *arguments)
        assert re.search(rf"{description}: .*/45 \w+, \S+ left", terminal_output)
        assert not any("%" in line for line in get_visible_lines(terminal_output))
        if arguments[0] in ("translate", "convert"):
            assert stdout == run_cli(*arguments).stdout


def test_search_reports_progress_as_sentences_finish(corpus_directory, translator, monkeypatch):
    increments = []
    progress = LineProgress("translating", None)
    monkeypatch.setattr(progress, "advance", increments.append)
    sources = [
        line for line in read_file_lines(corpus_directory / "test.mn") if line.count("᠃") == 1
    ]
    assert translator.translate(sources, progress=progress) == translator.translate(sources)
    assert sum(increments) == len(sources)
    assert max(increments) < len(sources)

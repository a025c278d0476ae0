from xml.etree import ElementTree

import pytest

from fairseq_syntax.checkpoints.history import append_history_record, read_history
from fairseq_syntax.metrics.corpus_scores import score_translations
from fairseq_syntax.reports.curves import CURVES_FILE, write_curves, write_training_curves
from tests.helpers.commands import (
    TINY_MODEL_FLAGS,
    parse_generated_lines,
    parse_log_records,
    read_file_lines,
    run_cli,
    run_fairseq,
)


def read_chart_values(page, figure_name):
    """Return the y values that the chart `figure_name` plots."""
    titles = page.locator(f'figure[data-name="{figure_name}"] circle title').all_text_contents()
    return [float(title.rpartition(" ")[2]) for title in titles]


def test_train_writes_curves_that_match_its_log(open_page, training_run):
    model_directory, process = training_run
    with open_page(model_directory / CURVES_FILE, width=380) as page:
        for split, metric, figure_name in (
            ("train", "loss", "training-loss"),
            ("valid", "accuracy", "validation-accuracy"),
            ("valid", "bleu", "validation-bleu"),
        ):
            expected = [record[metric] for record in parse_log_records(process.stderr, split)]
            assert read_chart_values(page, figure_name) == pytest.approx(expected, abs=0.006) != []
        assert page.locator("tr").count() == 3 and read_chart_values(page, "bleu")
        page.select_option("#x-axis", "epoch")
        with page.expect_download() as download:
            page.click('figure[data-name="training-loss"] button')
        assert "Epochs" in ElementTree.parse(download.value.path()).getroot().itertext()


def test_x_axis_selection_is_stored_in_the_url(open_page, model_directory):
    with open_page(model_directory / CURVES_FILE) as page:
        page.select_option("#x-axis", "updates")
        assert page.url.endswith("#across=updates")
        page.goto("about:blank")
        page.go_back()
        page.wait_for_selector('main[data-rendered="updates"]')
        assert page.input_value("#x-axis") == "updates"


def test_each_validation_split_has_its_own_color_and_best_point(open_page, tmp_path):
    for split, scores in ("valid", [3, 9, 7]), ("valid1", [1, 2, 4]):
        for epoch, bleu in enumerate(scores, 1):
            training_position = {
                "split": split,
                "epoch": epoch,
                "updates": 50 * epoch,
                "seconds": 90 * epoch,
            }
            append_history_record(tmp_path, training_position, {"bleu": bleu})
    write_training_curves(tmp_path)
    with open_page(tmp_path / CURVES_FILE) as page:
        figure = page.locator('figure[data-name="validation-bleu"]')
        assert "valid: best 9.00 at epoch 2, update 100, after 3.0 min" in figure.inner_text()
        assert "valid1: best 4.00 at epoch 3" in figure.inner_text()
        best_markers = figure.locator("circle.best-point").all()
        marker_colors = {marker.get_attribute("stroke") for marker in best_markers}
        assert len(marker_colors) == len(best_markers) == 2
        second_point = figure.locator("circle").nth(1)
        assert best_markers[0].get_attribute("cx") == second_point.get_attribute("cx")


def test_converter_report_plots_error_rates(open_page, converter_directory):
    with open_page(converter_directory / CURVES_FILE) as page:
        assert "convert has lower" in page.inner_text("main") and "transl" not in page.inner_text(
            "main"
        )
        assert read_chart_values(page, "validation-wer") and not read_chart_values(
            page, "validation-bleu"
        )


def test_validation_records_bleu_by_length(model_directory, data_directory, corpus_directory):
    best_record = max(
        (record for record in read_history(model_directory) if "bleu" in record),
        key=lambda record: record["bleu"],
    )
    flags = "--path", model_directory / "checkpoint_best.pt", "--gen-subset", "valid", "--beam", 1
    greedy_outputs = parse_generated_lines(
        run_fairseq("generate", data_directory, *flags).stdout, "D"
    )
    pairs = zip(greedy_outputs, read_file_lines(corpus_directory / "valid.zh"), strict=True)
    outputs, references = zip(*(pair for pair in pairs if 6 <= len(pair[1]) <= 10), strict=True)
    assert best_record["bleu_by_length"]["6–10"] == pytest.approx(
        score_translations(outputs, [references])[0].value
    )


def test_each_variant_and_seed_has_a_curve_and_names_are_escaped(
    open_page, model_directory, tmp_path
):
    variant_names, history = ["<script>alert(1)</script>", "b"], read_history(model_directory)
    runs = [
        {"name": name, "seed": seed, "history": history}
        for name in variant_names
        for seed in (1, 2)
    ]
    bleu_by_length = {name: {"6–10": 20.0, "81+": 5.0} for name in variant_names}
    write_curves(
        tmp_path / CURVES_FILE, runs, [["Variant"], *zip(variant_names)], "", bleu_by_length
    )
    with open_page(tmp_path / CURVES_FILE) as page:
        assert page.locator('figure[data-name="training-loss"] .series').count() == 4
        assert page.locator("td").all_inner_texts() == variant_names
        assert read_chart_values(page, "bleu") == [20, 5] * 2


def test_resumed_run_replaces_repeated_history_records(tmp_path):
    for split, updates, loss in [
        ("train", 1, 9),
        ("valid", 1, 8),
        ("train", 2, 7),
        ("train", 2, 6),
    ]:
        append_history_record(tmp_path, {"split": split, "updates": updates}, {"loss": loss})
    assert [record["loss"] for record in read_history(tmp_path)] == [9, 8, 6]


def test_tensorboard_receives_validation_scores(data_directory, tmp_path):
    flags = *TINY_MODEL_FLAGS.split(), "--max-update", 2, "--tensorboard-logdir", tmp_path / "board"
    run_cli("train", data_directory, "--save-dir", tmp_path / "model", *flags)
    (events_path,) = (tmp_path / "board/valid").iterdir()
    assert all(metric in events_path.read_bytes() for metric in (b"loss", b"accuracy", b"bleu"))

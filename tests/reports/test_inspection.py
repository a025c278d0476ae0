"""Browser tests of the HTML report that `inspect` writes."""

import os
import re
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest
import torch
from fairseq import checkpoint_utils
from torch.testing import assert_close

from fairseq_syntax import InputError, Translator
from fairseq_syntax.io.writing import write_lines
from fairseq_syntax.modules import attention
from fairseq_syntax.modules.attention import attention_weights
from fairseq_syntax.mongolian.normalization import normalize_text
from fairseq_syntax.reports.inspection import (
    read_page_rows,
    require_replaceable_output,
    write_inspection_page,
)
from fairseq_syntax.reports.inspector import Inspector
from fairseq_syntax.reports.page import find_mongolian_font
from fairseq_syntax.syntax.conllu_format import read_sentences
from fairseq_syntax.text.scripts import detect_first_script
from tests.helpers.commands import read_file_lines, run_cli
from tests.helpers.translators import replace_model
from tests.preprocessing.test_parsing import ChainParser

SCRIPT_INJECTION = 'ᠪᠢ </script><script>alert(1)</script><img src=x onerror="alert(2)"> {{7*7}}'


@pytest.fixture(scope="module")
def parsed_report(model_directory, corpus_directory, tmp_path_factory):
    """The report of the test split with parsed references, next to its file of induced trees."""
    report_path = tmp_path_factory.mktemp("inspected") / "page.html"
    reference_flags = (
        "--ref",
        corpus_directory / "test.zh",
        "--conllu",
        corpus_directory / "test.zh.conllu",
    )
    output_flags = "--out", report_path, "--trees", report_path.with_suffix(".conllu")
    run_cli(
        "inspect", model_directory, corpus_directory / "test.mn", *reference_flags, *output_flags
    )
    return report_path


@pytest.fixture(scope="module")
def edge_case_report(model_directory, corpus_directory, tmp_path_factory):
    """The report of a long line, a script injection, an empty line and a line with no words."""
    report_path = tmp_path_factory.mktemp("inspected") / "page.html"
    words = " ".join(read_file_lines(corpus_directory / "test.mn")).split(" ")
    write_lines(
        report_path.with_suffix(".mn"), [" ".join(words[:80]), SCRIPT_INJECTION, "", "<b>12</b>"]
    )
    run_cli("inspect", model_directory, report_path.with_suffix(".mn"), "--out", report_path)
    return report_path


def select_line(page, line_number):
    page.select_option("#line", index=line_number - 1)
    page.wait_for_selector(f'main[data-rendered="{line_number}-1"]')


def read_heatmap(page, figure_name, template):
    """Return the values of a heatmap, as a tensor with the shape of `template`.

    The page omits cells with the neutral value, which is 1 for M and 0 otherwise.
    """
    paths = page.locator(f'figure[data-name="{figure_name}"] [data-value]')
    heatmap = torch.full_like(template, 1 if figure_name == "m" else 0)
    for cell_value, path_data in paths.evaluate_all(
        "paths => paths.map(path => [path.dataset.value, path.getAttribute('d')])"
    ):
        for column, row in re.findall(r"M(\d+) (\d+)", path_data):
            heatmap[int(row), int(column)] = float(cell_value)
    return heatmap


def test_report_weights_equal_those_of_the_fairseq_model(
    open_page, parsed_report, model_directory, corpus_directory, translator, monkeypatch
):
    checkpoint_path = str(model_directory / "checkpoint_best.pt")
    (model,), _, task = checkpoint_utils.load_model_ensemble_and_task(
        [checkpoint_path], {"data": str(model_directory)}
    )
    line = read_file_lines(corpus_directory / "test.mn")[0]
    (output,) = translator.translate([line])
    source, target = (
        torch.tensor([token_ids])
        for token_ids in (
            task.encode_source_line(line),
            task.target_vocabulary.encode_tokens(output),
        )
    )
    call_arguments = []
    monkeypatch.setattr(
        attention,
        "attention_weights",
        lambda *args: call_arguments.append(args) or attention_weights(*args),
    )
    with torch.no_grad():
        logits, _ = model.eval()(source, None, target.roll(1, 1))
    (query, key, m, _), mmhdpa, _, cross = call_arguments
    scores = query @ key.mT / query.size(-1) ** 0.5
    expected = {
        "encoder": (scores * m).softmax(-1),
        "without-m": scores.softmax(-1),
        "m": m,
        "cross": attention_weights(*cross),
        "mmhdpa": attention_weights(*mmhdpa),
    }
    assert (expected["encoder"] - expected["without-m"]).abs().max() > 0.05
    with open_page(parsed_report) as page:
        page.evaluate("document.querySelectorAll('article')[1].remove()")  # the reference
        for head in ("mean", "3"):
            for head_select in page.locator("select[name=head]").all():
                head_select.select_option(label=head)
            for figure_name, weights in expected.items():
                expected_matrix = weights[0].mean(0) if head == "mean" else weights[0, 2]
                quantization_step = (
                    float(weights.max() - weights.min() if figure_name == "m" else 1) / 255
                )
                cell_errors = read_heatmap(page, figure_name, expected_matrix) - expected_matrix
                assert cell_errors.abs().max() < quantization_step / 2 + 6e-4, (figure_name, head)
        displayed_percentages = [
            float(text[:-1]) for text in page.locator(".target small").all_inner_texts()
        ]
        expected_percentages = 100 * logits.softmax(-1).gather(2, target[..., None]).flatten()
        assert displayed_percentages == pytest.approx(expected_percentages.tolist(), abs=0.6)


def test_dp_matches_the_arcs_of_the_reference_tree(open_page, parsed_report, corpus_directory):
    _, sentence = next(read_sentences(corpus_directory / "test.zh.conllu"))
    word_numbers = [
        0,  # the start token
        *(word_number for word_number, word in enumerate(sentence, 1) for _ in word.text),
    ]
    arcs = {
        frozenset((word_number, word.head))
        for word_number, word in enumerate(sentence, 1)
        if word.head
    }
    expected = torch.tensor(
        [
            [float(frozenset((row_word, column_word)) in arcs) for column_word in word_numbers]
            for row_word in word_numbers
        ]
    )
    with open_page(parsed_report) as page:
        assert_close(
            read_heatmap(page, "dp", torch.zeros(99, 99))[: len(word_numbers), : len(word_numbers)],
            expected,
        )
        labels = page.locator('figure[data-name="parsed-tree"] text').all_text_contents()
        assert labels[: len(sentence)] == [word.text for word in sentence]


def test_parser_receives_the_translation_if_there_is_no_reference(
    open_page, model_directory, corpus_directory, tmp_path
):
    inspector = Inspector(Translator.load(model_directory))
    (line,) = inspector.inspect_lines(read_file_lines(corpus_directory / "test.mn")[:1], 5, "input")
    write_inspection_page(tmp_path / "page.html", "", inspector, [line], None, ChainParser(), None)
    with open_page(tmp_path / "page.html") as page:
        labels = page.locator('figure[data-name="parsed-tree"] text').all_text_contents()
    assert labels == list(line.translation)


def test_hover_and_focus_highlight_a_token_and_its_arcs(open_page, parsed_report):
    def read_shading():
        return page.locator(".latin span").evaluate_all(
            "spans => spans.map(span => Number(span.style.background.match(/, ([\\d.]+)\\)/)[1]))"
        )

    with open_page(parsed_report) as page:
        assert page.locator(".highlighted").count() == 0
        page.hover('.target [data-token="t1"]')
        cross_weights = read_heatmap(page, "cross", torch.zeros(99, 99))[1, : len(read_shading())]
        assert (
            read_shading() == pytest.approx(cross_weights.sqrt().tolist(), abs=0.02)
            and max(read_shading()) > 0.2
        )
        assert page.locator('figure[data-name="cross"] rect.highlighted').count() == 1
        assert "%" in page.inner_text(".top-tokens")
        page.locator('.vertical [data-token~="s0"]').focus()
        assert page.locator('.latin .highlighted[data-token="s0"]').count() == 1
        assert page.locator('figure[data-name="induced-tree"] path.highlighted').count() >= 1
        assert page.locator('[data-token="t1"].highlighted').count() == 0


def test_vertical_source_is_joined_and_its_columns_run_left_to_right(open_page, edge_case_report):
    assert find_mongolian_font(), "install Noto Sans Mongolian"
    with open_page(edge_case_report, width=380) as page:
        assert page.evaluate("[...document.fonts].map(font => font.status)") == ["loaded"]
        text_boxes = page.locator("section .vertical").first.evaluate(
            """text => [0, 3, text.firstChild.length - 2].map(offset => {
                const letter = new Range();
                letter.setStart(text.firstChild, offset);
                letter.setEnd(text.firstChild, offset + 1);
                return letter.getBoundingClientRect().toJSON();
            })"""
        )
        assert text_boxes[1]["x"] == text_boxes[0]["x"] and text_boxes[1]["y"] > text_boxes[0]["y"]
        assert text_boxes[2]["x"] > text_boxes[0]["x"] + 100

        # Joined text has the same length with and without spans, and isolated letters are longer.
        source_element = page.locator("article .vertical")
        source_element.evaluate("text => text.style.maxHeight = 'none'")
        isolate_letters = """text => text.innerHTML = [...text.textContent]
            .map(letter => `<span style="display: inline-block; white-space: pre">${letter}</span>`)
            .join('')"""
        text_heights = [source_element.bounding_box()["height"]]
        for script in ("text => text.textContent += ''", isolate_letters):
            source_element.evaluate(script)
            text_heights.append(source_element.bounding_box()["height"])
        assert text_heights[0] == pytest.approx(text_heights[1], abs=1)
        assert text_heights[2] > 1.2 * text_heights[1]


def test_long_line_is_split_into_chunks_and_markup_is_escaped(
    open_page, edge_case_report, translator
):
    input_lines = read_file_lines(edge_case_report.with_suffix(".mn"))
    with open_page(edge_case_report) as page:
        assert translator.translate(input_lines[:1])[0] in page.inner_text("main")
        page.select_option("#chunk", index=2)
        page.wait_for_selector('main[data-rendered="1-3"]')
        select_line(page, 2)
        assert SCRIPT_INJECTION in page.inner_text("main")
        page.click("#next")
        page.wait_for_selector('main[data-rendered="3-1"]')
        select_line(page, 4)
        assert "<b>12</b>" in page.inner_text("main")
        assert page.locator("main b, main img, main script").count() == 0


def test_saved_svg_has_filename_caption_and_color_scale_and_needs_no_font(open_page, parsed_report):
    with open_page(parsed_report) as page, page.expect_download() as download:
        select_line(page, 3)
        page.locator("select[name=head]").first.select_option(label="2")
        page.click('figure[data-name="cross"] button')
        path_count = page.locator('figure[data-name="cross"] path').count()
        svg_document = ElementTree.parse(download.value.path())
    assert download.value.suggested_filename == "cross-line-3-head-2.svg"
    assert len(svg_document.findall(".//{*}path")) == path_count > 9
    texts = [element.text for element in svg_document.findall(".//{*}text")]
    assert {"Attention to the source, line 3, head 2", "0.25", "1.00"} <= set(texts)
    assert not detect_first_script("".join(texts)) and len(svg_document.findall(".//{*}image")) > 2


def test_shading_updates_with_the_selected_head_and_includes_eos(open_page, parsed_report):
    def read_shading():
        return page.locator(".latin span").evaluate_all(
            "spans => spans.map(span => span.style.background)"
        )

    with open_page(parsed_report) as page:
        page.hover('.target [data-token="t1"]')
        mean_shading = read_shading()
        page.locator("select[name=head]").first.select_option(label="2")
        head_shading = read_shading()
        page.focus('.target [data-token="t1"]')
        assert mean_shading != head_shading == read_shading()
        assert page.locator(".latin span").last.inner_text() == "∎" and head_shading[-1]


def test_encoder_tooltip_shows_row_column_and_weight(open_page, parsed_report):
    with open_page(parsed_report) as page:
        figure = page.locator('figure[data-name="encoder"]')
        figure.locator('rect[data-token="s0"]').hover(position={"x": 2.5 * 22, "y": 10})
        highlighted_keys = figure.locator("text.highlighted").evaluate_all(
            "labels => labels.map(label => label.dataset.token)"
        )
        assert highlighted_keys == ["s2", "s0"]
        token_texts = page.locator(".latin span").all_inner_texts()
        weight = read_heatmap(page, "encoder", torch.zeros(99, 99))[0, 2].item()
        tooltip_label, _, tooltip_value = page.inner_text("#tooltip").rpartition(": ")
        assert tooltip_label == f"{token_texts[0]} → {token_texts[2]}"
        assert float(tooltip_value) == pytest.approx(weight, abs=0.006)


def test_line_selection_is_stored_in_the_url(open_page, parsed_report):
    with open_page(parsed_report) as page:
        select_line(page, 9)
        page.goto("about:blank")
        page.go_back()
        page.wait_for_selector('main[data-rendered="9-1"]')
        assert page.input_value("#line").startswith("9.")
        page.goto(f"{parsed_report.as_uri()}#line=4")
        page.wait_for_selector('main[data-rendered="4-1"]')


def test_keyboard_navigation_reaches_tokens_and_keeps_focus_visible(open_page, edge_case_report):
    with open_page(edge_case_report) as page:
        page.focus("#chunk")
        page.keyboard.press("ArrowDown")
        page.wait_for_selector('main[data-rendered="1-2"]')
        assert page.evaluate("document.activeElement.id") == "chunk"
        for key in ("Tab", "Tab", "Tab", "End", "Home", "ArrowRight"):
            page.keyboard.press(key)
        assert page.evaluate("document.activeElement.dataset.token") == "t1"
        token_top = page.evaluate("document.activeElement.getBoundingClientRect().top + scrollY")
        page.evaluate("top => scrollTo(0, top - 5)", token_top)
        page.keyboard.press("ArrowRight")
        assert (
            page.locator(":focus").bounding_box()["y"]
            > page.locator("header").bounding_box()["height"]
        )


def test_switching_encoder_views_preserves_scroll_position_and_sticky_labels(
    open_page, model_directory, corpus_directory, tmp_path
):
    translator = Translator.load(model_directory)
    inspector = Inspector(
        replace_model(
            translator, manifest=replace(translator.pipeline.model.manifest, source_length=100)
        )
    )
    words = (
        " ".join(read_file_lines(corpus_directory / "test.mn"))
        .replace("᠃", "")
        .replace("？", "")
        .split(" ")[:52]
    )
    inspected_lines = list(inspector.inspect_lines([" ".join(words), "Би ном уншив."], 1, "input"))
    assert sum(map(len, inspected_lines[0].chunks[0].words)) >= 55
    write_inspection_page(tmp_path / "page.html", "", inspector, inspected_lines, None, None, None)
    with open_page(tmp_path / "page.html") as page:
        container = page.locator("section:has([name=view]) .scroll-container")
        container.scroll_into_view_if_needed()
        container.evaluate("container => container.scrollTo(50, 600)")
        initial_box = container.bounding_box()
        page.select_option("[name=view]", label="Without M")
        page.wait_for_selector(
            'figure[data-name="without-m"] .sticky-labels[transform="translate(0 600)"]'
        )
        assert container.bounding_box() == initial_box and initial_box["height"] < 700
        label = container.locator('text[data-token="s20"]').first
        assert initial_box["y"] <= label.bounding_box()["y"] < initial_box["y"] + 200
        assert float(label.get_attribute("font-size")) >= 16
        select_line(page, 2)
        assert "conversion model as --converter" in page.inner_text("main")


def test_induced_trees_are_valid_conllu_of_the_source(parsed_report, corpus_directory):
    sentences = [sentence for _, sentence in read_sentences(parsed_report.with_suffix(".conllu"))]
    sentence_texts = [" ".join(word.text for word in sentence) for sentence in sentences]
    assert " ".join(sentence_texts) == normalize_text(
        " ".join(read_file_lines(corpus_directory / "test.mn"))
    )
    assert all([word.head for word in sentence].count(0) == 1 for sentence in sentences)
    assert parsed_report.stat().st_size < 5_000_000 * 45 / 50


def test_only_generated_files_are_replaceable_and_line_count_is_limited(
    parsed_report, corpus_directory
):
    require_replaceable_output(parsed_report)
    require_replaceable_output(parsed_report.with_suffix(".conllu"))
    with pytest.raises(InputError, match="already exists"):
        require_replaceable_output(corpus_directory / "test.mn")
    for path in (corpus_directory, Path(os.devnull)):
        with pytest.raises(InputError, match="is not a regular file"):
            require_replaceable_output(path)
    with pytest.raises(InputError, match="input:1001: a report is limited to 1,000"):
        read_page_rows([("ном",)] * 1001, "input")

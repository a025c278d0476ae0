"""Tests of input whose script differs from the script that the model was trained on."""

import shutil

import pytest

from fairseq_syntax import Converter, InputError, Translator
from fairseq_syntax.io.writing import write_lines
from tests.helpers.commands import TINY_MODEL_FLAGS, read_file_lines, run_cli, run_fairseq


@pytest.fixture(scope="module")
def cyrillic_directory(corpus_directory, converter, tmp_path_factory):
    """Convert the synthetic corpus from traditional script to Cyrillic."""
    directory = tmp_path_factory.mktemp("cyrillic")
    for split in ("train", "valid", "test"):
        sources = converter.convert(read_file_lines(corpus_directory / f"{split}.mn"), "cyrillic")
        write_lines(directory / f"{split}.mn", sources)
        shutil.copy(corpus_directory / f"{split}.zh", directory)
    return directory


def test_converter_gives_the_same_translation_for_both_scripts(
    model_directory, translator, converter_directory, corpus_directory, cyrillic_directory
):
    expected = translator.translate(read_file_lines(corpus_directory / "test.mn"))
    cyrillic_text = (cyrillic_directory / "test.mn").read_text()
    traditional_text = (corpus_directory / "test.mn").read_text()
    arguments = model_directory, "--converter", converter_directory
    process = run_cli("translate", *arguments, stdin=cyrillic_text + traditional_text)
    assert process.stdout.splitlines() == expected * 2


def test_script_mismatch_without_converter_is_rejected(
    model_directory, translator, cyrillic_directory
):
    with pytest.raises(InputError, match=r"input:2: .*in Cyrillic script.*--converter"):
        translator.translate(["", "Би цай уув."])
    arguments = model_directory, "--path", model_directory / "checkpoint_best.pt"
    process = run_fairseq("interactive", *arguments, stdin="Би цай\n", should_succeed=False)
    assert "Cyrillic script" in process.stderr


def test_isolated_line_in_another_script_is_copied_with_a_warning(
    translator, corpus_directory, caplog
):
    sources = read_file_lines(corpus_directory / "test.mn")[:3]
    outputs = translator.translate([*sources, "Би цай уув."])
    assert outputs == [*translator.translate(sources), "Би цай уув."]
    assert "input:4: left as it is" in caplog.text


def test_prepare_converts_corpus_and_model_bundles_converter(
    cyrillic_directory, converter_directory, corpus_directory, data_directory, tmp_path
):
    converter_copy = shutil.copytree(converter_directory, tmp_path / "converter")
    flags = (
        "--trainpref",
        cyrillic_directory / "train",
        "--parser",
        "none",
        "--converter",
        converter_copy,
    )
    converted_directory = tmp_path / "data"
    run_cli("prepare", *flags, "--destdir", converted_directory)
    expected_lines = read_file_lines(data_directory / "text/train.mn")
    assert read_file_lines(converted_directory / "text/train.mn") == expected_lines
    training_flags = f"{TINY_MODEL_FLAGS} --max-update 9".split()
    run_cli("train", converted_directory, "--save-dir", tmp_path / "model", *training_flags)
    shutil.rmtree(converter_copy)
    shutil.rmtree(converted_directory)
    translator = Translator.load(tmp_path / "model")
    cyrillic_lines = read_file_lines(cyrillic_directory / "test.mn")
    traditional_lines = read_file_lines(corpus_directory / "test.mn")
    assert translator.translate(cyrillic_lines) == translator.translate(traditional_lines)


def test_prepare_rejects_split_in_another_script(
    corpus_directory, cyrillic_directory, model_directory, tmp_path
):
    common_flags = ["--validpref", cyrillic_directory / "valid", "--parser", "none"]
    common_flags += ["--destdir", tmp_path / "data"]
    for flags in (("--trainpref", corpus_directory / "train"), ("--vocab-from", model_directory)):
        process = run_cli("prepare", *common_flags, *flags, should_succeed=False)
        assert "valid.mn: the text is in Cyrillic" in process.stderr


def test_warning_has_the_line_number_despite_markup_and_chunks(translator, caplog):
    lines = ["ᠪᠢ <b>ᠴᠠᠢ</b> ᠤᠤᠭᠤᠪᠠ᠃"] * 3 + ["ᠪᠢ\tБи цай уув."]
    translator.translate(lines, chunk=2)
    assert [record.getMessage()[:8] for record in caplog.records] == ["input:4:"]


def test_converter_gets_the_precision_of_the_translator(
    model_directory, converter_directory, monkeypatch
):
    load_converter, precisions = Converter.load, []

    def record_precision(directory, **options):
        precisions.append(options["precision"])
        return load_converter(directory, **options)

    monkeypatch.setattr(Converter, "load", record_precision)
    Translator.load(model_directory, converter=converter_directory, precision="int8")
    assert precisions == ["int8"]


def test_quantities_keep_their_value_through_the_converter(model_directory, converter_directory):
    translator = Translator.load(model_directory, converter=converter_directory)
    (output,) = translator.translate(["Би 2 тэрбум ном, 10 км, 28 хувь цай уув."])
    assert [output.count(text) for text in ("20亿", "10 km", "28%")] == [1, 1, 1]

"""Tests of `Translator`: batching, edge-case input and invalid model directories."""

import json
import re
import shutil
from dataclasses import replace

import pytest

from fairseq_syntax import InputError, Translator
from fairseq_syntax.checkpoints.paths import MANIFEST_FILE
from tests.helpers.commands import read_file_lines
from tests.helpers.translators import replace_model


def test_batched_translation_equals_single_and_streamed_translation(corpus_directory, translator):
    sources = read_file_lines(corpus_directory / "test.mn")
    assert translator.translate(sources) == [translator.translate([line])[0] for line in sources]
    assert list(translator.stream(iter(sources), chunk=7)) == translator.translate(sources)


def test_long_line_translation_equals_joined_sentence_translations(corpus_directory, translator):
    sentences = [
        line for line in read_file_lines(corpus_directory / "test.mn") if line.count("᠃") == 1
    ] * 20
    assert translator.translate([" ".join(sentences)]) == ["".join(translator.translate(sentences))]


def test_long_line_without_punctuation_is_not_truncated(translator):
    (output,) = translator.translate(["ᠪᠢ ᠴᠠᠢ ᠤᠤᠭᠤᠪᠠ " * 2000])
    assert output.count("茶") > 200


def test_edge_case_lines_each_yield_one_line_without_special_symbols(translator):
    sources = ["", " \u200b", "᠃᠃", "hello", "<unk> </s> <pad>", "😀\ue004", "ᠪᠢ\nᠴᠢ", "ᠪ" * 5000]
    outputs = translator.translate(sources)
    assert [bool(line) for line in outputs] == [False, False, True, True, False, True, True, True]
    assert outputs[2:4] == ["᠃᠃", "hello"]
    assert not set("".join(outputs)) & set("<▁\n \ufffe")
    assert translator.translate([]) == []


def test_repetition_is_removed_when_eos_is_suppressed(translator, corpus_directory):
    sources = read_file_lines(corpus_directory / "test.mn")

    def search_without_eos(source_ids, config):
        return translator.pipeline.model.search(source_ids, replace(config, min_len=999))

    endless_translator, report = replace_model(translator, search=search_without_eos), []
    outputs = endless_translator.translate(sources, report=report.append)
    assert not any(re.search(r"(.+)\1\1", line) for line in outputs)
    assert any("cut" in segment.flags for segment in report)
    raw_outputs = endless_translator.translate(sources, raw=True)
    assert any(re.search(r"(.+)\1\1", line) for line in raw_outputs)


def test_output_length_is_bounded_by_source_length_when_eos_is_suppressed(translator):
    model, length_pairs = translator.pipeline.model, []

    def search_without_eos(source_ids, config):
        nbest_lists = model.search(source_ids, replace(config, min_len=999))
        length_pairs.append((len(source_ids[0]), len(nbest_lists[0][0].tokens)))
        return nbest_lists

    manifest = replace(model.manifest, target_length=400, source_length=400)
    replace_model(translator, search=search_without_eos, manifest=manifest).translate(["ᠪᠢ"])
    ((source_length, output_length),) = length_pairs
    assert 8 * source_length <= output_length <= 12 * source_length


def test_chinese_input_is_rejected(translator, corpus_directory):
    with pytest.raises(InputError, match="input:1: this is Chinese"):
        translator.translate(read_file_lines(corpus_directory / "test.zh"))


def test_string_instead_of_list_raises_type_error(translator):
    with pytest.raises(TypeError, match="list of lines"):
        translator.translate("ᠪᠢ")


def test_menksoft_input_translates_like_unicode_input(translator):
    menksoft_output, unicode_output = translator.translate(
        ["\ue2c1\ue27b \ue2b1\ue289\ue2f3\ue237", "ᠪᠢ ᠨᠣᠮ᠃"]
    )
    assert menksoft_output == unicode_output


@pytest.mark.parametrize(
    ("missing_file_pattern", "expected_message"),
    [
        (MANIFEST_FILE, "not a model directory"),
        ("*.pt", "no checkpoint"),
        ("dict.zh.txt", "No such file"),
        ("sentencepiece.model", "missing or damaged"),
    ],
)
def test_incomplete_model_directory_is_rejected(
    model_directory, tmp_path, missing_file_pattern, expected_message
):
    model_copy = shutil.copytree(
        model_directory, tmp_path / "model", ignore=shutil.ignore_patterns(missing_file_pattern)
    )
    with pytest.raises(InputError, match=expected_message):
        Translator.load(model_copy).translate(["ᠪᠢ"])


def test_newer_format_version_is_rejected(tmp_path):
    (tmp_path / MANIFEST_FILE).write_text(json.dumps({"format_version": 99}))
    with pytest.raises(InputError, match=r"format version 99.*upgrade"):
        Translator.load(tmp_path)


@pytest.mark.parametrize("invalid_fields", [{"source_length": "9"}, {"target_script": "runes"}])
def test_invalid_manifest_field_is_reported_as_damage(model_directory, tmp_path, invalid_fields):
    manifest_fields = json.loads((model_directory / MANIFEST_FILE).read_text())
    (tmp_path / MANIFEST_FILE).write_text(json.dumps(manifest_fields | invalid_fields))
    with pytest.raises(InputError, match=r"json is damaged"):
        Translator.load(tmp_path)


def test_format_version_1_model_gives_the_same_translations(
    model_directory, translator, corpus_directory, tmp_path
):
    model_copy = shutil.copytree(model_directory, tmp_path / "model")
    manifest_fields = json.loads((model_copy / MANIFEST_FILE).read_text())
    for field_name in ("task", "both_directions", "target_script"):
        del manifest_fields[field_name]
    (model_copy / MANIFEST_FILE).write_text(json.dumps(manifest_fields | {"format_version": 1}))
    sources = read_file_lines(corpus_directory / "test.mn")
    assert Translator.load(model_copy).translate(sources) == translator.translate(sources)


@pytest.mark.parametrize("file_name", ["sentencepiece.model", MANIFEST_FILE])
def test_empty_sentencepiece_model_or_zero_length_is_reported_as_damage(
    model_directory, tmp_path, file_name
):
    path = shutil.copytree(model_directory, tmp_path / "model") / file_name
    zero_length_manifest = re.sub(rb'("source_length": )\d+', rb"\g<1>0", path.read_bytes())
    path.write_bytes(zero_length_manifest if file_name == MANIFEST_FILE else b"")
    with pytest.raises(InputError, match=f"{file_name} is .*damaged"):
        Translator.load(path.parent).translate(["ᠪᠢ"])

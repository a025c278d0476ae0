"""The hub interface that `from_pretrained` returns."""

import pytest
from fairseq.models.transformer import TransformerModel

from tests.helpers.commands import read_file_lines


@pytest.fixture(scope="module")
def hub(model_directory):
    return TransformerModel.from_pretrained(str(model_directory), "checkpoint_best.pt")


def test_hub_translation_equals_translator_output(hub, translator, corpus_directory):
    sources = read_file_lines(corpus_directory / "test.mn")
    sources += ["", "www.example.org", " ".join(sources[:9])]
    assert hub.translate(sources) == translator.translate(sources)
    assert hub.translate(sources[0], beam=1) == translator.translate(sources[:1], beam=1)[0]


def test_hub_supports_encode_decode_and_generation_flags(hub, translator, corpus_directory):
    source = read_file_lines(corpus_directory / "test.mn")[0]
    best_hypothesis = hub.generate([hub.encode(source)])[0][0]
    assert [hub.decode(best_hypothesis["tokens"])] == translator.translate([source])
    assert len(hub.translate(source, max_len_b=2)) == 2


def test_hub_converts_words_with_a_conversion_model(converter_directory, converter):
    hub = TransformerModel.from_pretrained(str(converter_directory), "checkpoint_best.pt")
    assert hub.translate(["Багын"], beam=1) == converter.guess(["багын"], "traditional", 1)

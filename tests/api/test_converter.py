import json
import re
import shutil
import sys

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from fairseq_syntax import Converter, InputError, Translator
from fairseq_syntax.checkpoints.manifest import Manifest
from fairseq_syntax.checkpoints.serialization import read_checkpoint_state
from fairseq_syntax.conversion.line_tokenizer import TokenizedLine, detokenize_line
from fairseq_syntax.mongolian.lexicon import load_entries
from fairseq_syntax.mongolian.morphology import inflection
from fairseq_syntax.mongolian.romanization import from_latin
from fairseq_syntax.text.scripts import find_scripts
from tests.helpers.commands import run_cli, run_process

SCRIPTS = ["traditional", "cyrillic", "latin"]


@pytest.mark.parametrize(
    ("cyrillic", "traditional"),
    [
        ("Би гэрт ном уншив. Чи цай уув.", from_latin("bi ger-tu nqm vNsiba᠃ ci cai vvgvba᠃")),
        ("  Би,  чи:  «ном»… ус \tЧи", from_latin("  bi᠂  ci᠄  《nqm》᠁ vsv \tci")),
        ("«Би уув.» Чи уув? Тэр", from_latin("《bi vvgvba᠃》 ci vvgvba? tere")),
        ("3.5 ном, 9:30, 1,000 ус.", from_latin("3.5 nqm᠂ 9:30᠂ 1,000 vsv᠃")),
        ("Би Hello, world ном", "ᠪᠢ Hello, world ᠨᠣᠮ"),
        ("Би U.S. ном", "ᠪᠢ U.S. ᠨᠣᠮ"),
        ("Би 2020-д NASA-гийн ном", "ᠪᠢ 2020\u202fᠳᠤ NASA\u202fᠶᠢᠨ ᠨᠣᠮ"),
        ("Би https://a.mn/ном?b=1 уншив", "ᠪᠢ https://a.mn/ном?b=1 " + from_latin("vNsiba")),
        ("Би\nЧи", "ᠪᠢ\nᠴᠢ"),
    ],
)
def test_sentences_are_converted_in_both_directions(converter, cyrillic, traditional):
    assert converter.convert([cyrillic], to="traditional") == [traditional]
    assert converter.convert([traditional], to="cyrillic") == [cyrillic]


def test_latin_output_is_romanization_for_either_source_script(converter):
    assert converter.convert(["гэрт 5", from_latin("ger_tu 5")], "latin") == [
        "ger-tu 5",
        "ger_tu 5",
    ]


def test_encoding_variants_of_a_word_convert_identically(converter):
    raw_words = ["nqm-i", "nqm i", "nqm_i", "nqm --i", "nvm-i", "nq&m-i", "nqm-i-", "-nqm-i"]
    assert set(converter.convert(map(from_latin, raw_words), "cyrillic", capitals=False)) == {
        "номыг"
    }
    raw_words = ["сүү", "СҮҮ", "cүү", "сїї", "с\u00adүү"]
    assert set(converter.convert(raw_words, "traditional")) == {from_latin("su")}


def test_out_of_vocabulary_words_are_transliterated_accurately(converter, word_pair_directory):
    entries = load_entries(word_pair_directory / "test.tsv")
    for script, source_script in (("traditional", "cyrillic"), ("cyrillic", "traditional")):
        outputs = converter.convert(
            [entry.get_spelling(source_script) for entry in entries], script, capitals=False
        )
        correct_count = sum(
            output == entry.get_spelling(script)
            for output, entry in zip(outputs, entries, strict=True)
        )
        assert correct_count > 0.8 * len(entries)


def test_most_frequent_spelling_is_selected_and_alternatives_are_listed(converter_directory):
    process = run_cli(
        "convert", converter_directory, "--to", "latin", "--alternatives", stdin='Уул "ном\n\n'
    )
    expected_candidates = [
        {"text": "agvla", "score": 0.75, "origin": "lexicon"},
        {"text": "vvl", "score": 0.25, "origin": "lexicon"},
    ]
    assert list(map(json.loads, process.stdout.splitlines())) == [
        {"text": 'agvla "nqm', "alternatives": {"Уул": expected_candidates}},
        {"text": "", "alternatives": {}},
    ]


NON_MONGOLIAN_TEXT = st.text(st.characters(exclude_categories=["Cs"])).filter(
    lambda text: (
        not find_scripts(text) and not re.search("[\u1800-\u18af\ue234-\ue34f▁]|<unk>", text)
    )
)


@given(NON_MONGOLIAN_TEXT, st.sampled_from(SCRIPTS))
def test_line_without_mongolian_is_unchanged(converter, line, script):
    assert converter.convert([line], script) == [line]


PRESERVED_TOKENS = st.from_regex(
    r"[A-Za-z]+(\.com)?|[0-9]+([.,:][0-9]+)?%?|[᠐-᠙]+|你好，世界|😀|қазақ|Miсrosoft|</s>",
    fullmatch=True,
)
WHITESPACE = st.text(" \t\u00a0\u3000\u2028", min_size=1)


@given(st.lists(st.tuples(PRESERVED_TOKENS | st.integers(0, 2), WHITESPACE)), st.booleans())
def test_numbers_foreign_words_and_whitespace_are_preserved(converter, spans, is_reversed):
    """An integer token in `spans` is the index of a Mongolian word."""
    spellings = {
        "cyrillic": ["ном", "гэрт", "ах"],
        "traditional": [from_latin("nqm"), from_latin("ger-tu"), from_latin("ah_a")],
    }
    lines = {
        script: "".join(
            (words[token] if isinstance(token, int) else token) + whitespace
            for token, whitespace in spans
        )
        for script, words in spellings.items()
    }
    source_script, target_script = reversed(lines) if is_reversed else lines
    outputs = converter.convert([lines[source_script]], target_script, capitals=False)
    assert outputs == [lines[target_script]]


@given(st.text(from_latin("aevn_-'&* yi") + "аоынщ-.,5x\u187b\n@"), st.sampled_from(SCRIPTS))
def test_digits_and_line_breaks_are_preserved(converter, line, script):
    (output,) = converter.convert([line], script)
    assert re.findall(r"[5\n]", output) == re.findall(r"[5\n]", line)


@pytest.mark.parametrize("script", SCRIPTS)
def test_tokenizer_symbols_are_replaced(converter, script):
    lines_with_symbols = ["▁ном▁<unk>", from_latin("nqm") + " <unk>▁", "<unk>"]
    plain_lines = [" ном \ufffd", from_latin("nqm") + " \ufffd ", "\ufffd"]
    assert converter.convert(lines_with_symbols, script) == converter.convert(plain_lines, script)


@pytest.mark.parametrize(
    ("gap", "word", "expected"),
    [
        ("?》 ", "гэж", "Чи?» гэж"),
        ("᠃》 ", "хэмээв", "Чи.» хэмээв"),
        ("?》 ", "гэвч", "Чи?» Гэвч"),
        ("? ", "гэв", "Чи? Гэв"),
    ],
)
def test_quotative_verb_after_quotation_is_not_capitalized(gap, word, expected):
    line = TokenizedLine(gaps=["", gap, ""], tokens=["a", "b"])
    assert detokenize_line(line, ["чи", word], "cyrillic", True) == expected


def test_token_loops_are_removed_from_hypothesis_at_max_length(converter_directory, tmp_path):
    copied_directory = shutil.copytree(converter_directory, tmp_path / "model")
    checkpoint_state = read_checkpoint_state(copied_directory / "checkpoint_best.pt")
    checkpoint_state["cfg"]["model"].end_penalty = 1e4
    torch.save(checkpoint_state, copied_directory / "endless.pt")
    max_length = Manifest.read_optional(copied_directory).max_output_length
    spellings = Converter.load(copied_directory, "endless.pt").guess(
        ["ба", "дам", "сэн"], "traditional"
    )
    assert 0 < min(map(len, spellings)) < max_length


def test_very_long_word_is_not_truncated(converter):
    (output,) = converter.convert(["багалам" * 300], "traditional")
    assert len(output) > 1000
    assert find_scripts(output) == {"traditional"}


def test_line_by_line_conversion_equals_batch_conversion(
    converter_directory, converter, word_pair_directory
):
    lines = [entry.cyrillic for entry in load_entries(word_pair_directory / "valid.tsv")]
    fresh_converter = Converter.load(converter_directory)
    assert [
        fresh_converter.convert([line], "traditional")[0] for line in lines
    ] == converter.convert(lines, "traditional")


def test_model_for_wrong_task_is_rejected(model_directory, converter_directory):
    with pytest.raises(InputError, match="fairseq-syntax translate"):
        Converter.load(model_directory)
    with pytest.raises(InputError, match="fairseq-syntax convert"):
        Translator.load(converter_directory)


def test_invalid_arguments_and_corrupt_lexicon_are_rejected(
    converter, converter_directory, tmp_path
):
    with pytest.raises(InputError, match="not 'greek'"):
        converter.convert(["ном"], "greek")
    with pytest.raises(TypeError):
        converter.convert("ном", "traditional")
    copied_directory = shutil.copytree(converter_directory, tmp_path / "model")
    (copied_directory / "lexicon.tsv").write_text("ном\n", encoding="utf-8")
    with pytest.raises(InputError, match=r"lexicon\.tsv:1"):
        Converter.load(copied_directory).convert(["ном"], "traditional")


def test_convert_imports_pytorch_only_for_a_word_that_needs_the_model(converter_directory):
    program = (
        "import sys; from fairseq_syntax.cli.main import main; "
        "main(); print('torch' in sys.modules)"
    )

    def convert_line(line):
        arguments = "convert", converter_directory, "--to", "traditional"
        return run_process(
            sys.executable, "-I", "-c", program, *arguments, stdin=line
        ).stdout.split()

    assert convert_line("ном") == ["ᠨᠣᠮ", "False"]
    assert convert_line("зэлмүүжин")[-1] == "True"


@pytest.mark.parametrize("host", ["ᠨᠣᠮ", "15"])
def test_rules_see_only_the_end_of_a_long_suffix_chain(converter, monkeypatch, host):
    word_lengths, decline_cyrillic = [], inflection._decline_cyrillic

    def record_length(word, *arguments):
        word_lengths.append(len(word))
        return decline_cyrillic(word, *arguments)

    monkeypatch.setattr(inflection, "_decline_cyrillic", record_length)
    (output,) = converter.convert([host + from_latin(" tai") * 5000], "cyrillic", capitals=False)
    assert output == ("ном" + "той" * 5000 if host == "ᠨᠣᠮ" else "15-" + "тай" * 5000)
    assert len(word_lengths) >= 5000
    assert max(word_lengths) < 200

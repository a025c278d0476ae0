"""Tests of sentence conversion, with a converter built from a small lexicon and a few lines."""

import shutil

import pytest

from fairseq_syntax import Converter, InputError
from fairseq_syntax.checkpoints.paths import CONVERTER_FILES
from fairseq_syntax.io.writing import write_lines
from fairseq_syntax.mongolian.romanization import from_latin
from fairseq_syntax.preprocessing.lexicon_directory import prepare_lexicon
from fairseq_syntax.preprocessing.word_pair_mining import align_words
from tests.helpers.commands import run_cli

WORD_PAIRS = """би bi; чи ci; ном nqm; гэр ger; гар gar; ээж eji; ус vsv; ирэх irehu; хийх hihu
    анги aNgi; байх bayihv; байгуулах bayigvlhv; сайн sain; хайр hayir_a; гэх gehu; хэв heb; шиг sig
    ган gan; хүрэлсүх hurelsuhe; сар sar_a; хүн humun; бичих bicihu; авах abhv; хороо hqriy_a
    ажил ajil; морь mqri; багш bagsi
    хаан hagan; сан saN; далай dalai; юу yagv; юу vv; уу vv; үү uu; уу uu
    нь ni; ээ e; гээд ged; дүр dur; улс vlvs; болох bqlhv; сурагч svrvgci"""
LINE_PAIRS = 5 * [("тэнгэрийн од", "tNri-yin qdq")] + 20 * [("би одоо ирнэ", "bi qdq iren_e")]


@pytest.fixture(scope="module")
def custom_converter_directory(converter_directory, tmp_path_factory):
    """A copy of the shared converter whose data are `WORD_PAIRS` and `LINE_PAIRS`."""
    temporary_directory = tmp_path_factory.mktemp("sentences")
    pairs = (pair.split() for pair in WORD_PAIRS.replace("\n", ";").split(";"))
    write_lines(
        temporary_directory / "words.tsv", (f"{word}\t{from_latin(latin)}" for word, latin in pairs)
    )
    write_lines(temporary_directory / "text.cyrillic", (line for line, _ in LINE_PAIRS))
    write_lines(
        temporary_directory / "text.traditional", (from_latin(line) for _, line in LINE_PAIRS)
    )
    prepare_lexicon(
        {"train": temporary_directory / "words.tsv"},
        temporary_directory / "data",
        sentence_prefixes=[f"{temporary_directory}/text"],
    )
    model_directory = shutil.copytree(converter_directory, temporary_directory / "model")
    for pattern in CONVERTER_FILES:
        for path in temporary_directory.glob(f"data/{pattern}"):
            shutil.copy(path, model_directory)
    return model_directory


@pytest.fixture(scope="module")
def convert_line(custom_converter_directory):
    converter = Converter.load(custom_converter_directory)
    return lambda line, script, **convert_options: converter.convert(
        [line], script, **convert_options
    )[0]


@pytest.fixture(scope="module")
def convert_by_rule(custom_converter_directory):
    """Convert with a model that proposes one nonword, because the toy model is unpredictable."""

    def propose_nonword(words, lexicon, beam_size):
        nonword = "цөцөц" if lexicon.target_script == "cyrillic" else from_latin("CoCoC")
        return [[(nonword, 0.0)] for _ in words]

    converter = Converter.load(custom_converter_directory)
    converter._get_transliterator = lambda: propose_nonword
    return lambda line, script: converter.convert([line], script)[0]


def test_validation_words_remain_available_for_lookup(custom_converter_directory, convert_line):
    held_out_rows = [
        row.split("\t")
        for row in (custom_converter_directory / "held_out.tsv").read_text().splitlines()
    ]
    assert held_out_rows
    for cyrillic, traditional, _ in held_out_rows:
        assert convert_line(cyrillic, "traditional") == traditional
        assert f"{cyrillic}\t" not in (custom_converter_directory / "lexicon.tsv").read_text()


@pytest.mark.parametrize(
    ("cyrillic", "latin"),
    [
        ("Номын гэрийн хааны далайн хорооноос", "nqm-vn ger-un hagan-v dalai-yin hqriyan-aca"),
        ("Ажлаас морийг багшид сангаар гэртээ", "ajil-aca mqri-yi bagsi-dv saN-iyar ger-tu-ben"),
        ("Номуудыг усгүй сурагчтай", "nqm-vd-i vsv-ugei svrvgci-tai"),
        ("Бичсэн авч байна хийдэг болоод", "bicigsen abcv bayin_a hideg bqlvgad"),
        ("Байгуулсныг", "bayigvlvgsan-i"),
        ("Чи ирэх үү? Чи авах уу?", "ci irehu uu? ci abhv vv?"),
        ("Чи юу хийж байна", "ci yagv hiju bayin_a"),
        ("Тэнгэрийн од", "tNri-yin qdq"),
        ("Би одоо ирнэ", "bi qdq iren_e"),
        ("Гэв шиг", "gebe sig"),
        ("Гэр нь ээ гээд", "ger ni e ged"),
        ("Брукс парламентын Македони", "brvks parlamEnt-vn makEdqni"),
    ],
)
def test_morphology_and_bigram_context_apply_in_both_directions(convert_by_rule, cyrillic, latin):
    if "?" not in cyrillic:
        assert convert_by_rule(cyrillic, "traditional") == from_latin(latin)
    assert convert_by_rule(from_latin(latin), "cyrillic") == cyrillic.replace("Мак", "мак")


@pytest.mark.parametrize(
    "line",
    [
        "12-Г анги",
        "У.Хүрэлсүх",
        "АНУ, БНХАУ, АНУ-ын",
        "5-р сарын 21-ний 20-иод хүн",
        "2020-д 3-аас 4-өөс 30-аар 100-гаас",
        "5℃-д",
        "5-ᲄ",
    ],
)
def test_initials_acronyms_and_numeral_suffixes_round_trip(convert_line, line):
    assert convert_line(convert_line(line, "traditional"), "cyrillic") == line


def test_name_after_hyphen_is_not_parsed_as_suffix(convert_line):
    assert convert_line("Ган-Од", "traditional") == from_latin("gan") + "-" + from_latin("qdq")
    assert convert_line("АНУ", "latin") == "a*᠂n*᠂v*"


@pytest.mark.parametrize(
    ("raw_latin", "expected"),
    [
        ("bi ᠂ ci ᠃", "Би, чи."),
        ("〈nqm〉-dv", "‹Ном›-д"),
        ("︿nqm﹀ ﹁ger﹂︑ vsv︙", "‹Ном› “гэр”, ус…"),
        ("nqm dvr ger tur gar-tvr eji duni", "Номд гэрт гарт ээжид нь"),
        ("sayin dur", "Сайн дүр"),
        ("nqm_acaban", "Номоосоо"),
        ("baigvlhv bayigvlhv baiigvlhv baygvlhv", "Байгуулах" + 3 * " байгуулах"),
        ("bqlhv ohey le", "Болохгүй л"),
        ("ci irehu vv?", "Чи ирэх үү?"),
    ],
)
def test_nonstandard_traditional_spellings_are_converted(convert_line, raw_latin, expected):
    assert convert_line(from_latin(raw_latin), "cyrillic") == expected


def test_output_uses_consistent_diphthongs_and_requested_joiner(convert_line):
    assert convert_line("сайн хайр", "latin") == "sayin hayir_a"
    assert convert_line("номын 5 ус", "latin", mvs=True) == "nqm_vn 5 vsv"


def test_menksoft_text_is_converted(convert_line):
    assert convert_line("\ue2b1\ue289\ue2f3\ue237", "cyrillic") == "Ном."


def test_corrections_take_precedence_and_apply_to_inflected_forms(
    custom_converter_directory, convert_line, tmp_path
):
    corrections = {"УЭЛС": from_latin("wEls"), from_latin("nvm"): "Ном"}
    expected = "wEls wEls-un wEls-tu nvm-vn vlvs"
    line = "Уэлс Уэлсийн Уэлст номын улс"
    assert convert_line(line, "latin", corrections=corrections) == expected
    assert (
        convert_line(from_latin(expected), "cyrillic", corrections=corrections) == line.capitalize()
    )
    assert convert_line("номын", "latin") == "nqm-vn"
    write_lines(tmp_path / "corrections.tsv", map("\t".join, corrections.items()))
    flags = "--to", "latin", "--corrections", tmp_path / "corrections.tsv"
    assert (
        run_cli("convert", custom_converter_directory, *flags, stdin=line).stdout == expected + "\n"
    )


def test_word_missing_from_one_side_does_not_shift_alignment():
    traditional = from_latin("bi nqm vNsiba").split()
    assert align_words(["би", "ээ", "ном", "уншив"], traditional) == list(
        zip(["би", "ном", "уншив"], traditional, strict=True)
    )


def test_single_script_text_produces_bigram_counts(word_pair_directory, tmp_path):
    write_lines(tmp_path / "news.cyrillic", ["Би ном уншив."])
    split_paths = {"train": word_pair_directory / "test.tsv"}
    prepare_lexicon(split_paths, tmp_path / "data", sentence_prefixes=[f"{tmp_path}/news"])
    assert "ном\t1\tби 1\tуншив 1" in (tmp_path / "data/neighbours.cyrillic.tsv").read_text()


@pytest.mark.parametrize(
    ("line_by_script", "expected_message"),
    [
        ({}, "neither"),
        ({"traditional": "ном ус"}, "not in Traditional script"),
        ({"cyrillic": "сар морь", "traditional": from_latin("bicihu dalai")}, "not the same text"),
    ],
)
def test_invalid_sentence_files_are_rejected(tmp_path, line_by_script, expected_message):
    for script, line in line_by_script.items():
        write_lines(tmp_path / f"text.{script}", [line])
    with pytest.raises(InputError, match=expected_message):
        prepare_lexicon({}, tmp_path / "data", sentence_prefixes=[f"{tmp_path}/text"])

import pytest

from fairseq_syntax import InputError, Translator
from fairseq_syntax.io.writing import write_lines
from fairseq_syntax.mongolian.glosses import GlossTable
from fairseq_syntax.mongolian.romanization import from_latin
from fairseq_syntax.preprocessing.glosses import read_bilingual_dictionary, select_glosses
from tests.helpers.commands import TINY_MODEL_FLAGS, read_file_lines, run_cli


def test_rare_words_get_glosses_despite_homoglyphs_and_inflection(tmp_path):
    rows = [("mqri", "马（动物）；骏马"), ("bicihu", "写"), ("nqm", "书"), ("ger bvli", "家庭")]
    write_lines(
        tmp_path / "words.tsv",
        ["蒙古文\t汉语", *(f"{from_latin(latin)}\t{glosses}" for latin, glosses in rows)],
    )
    gloss_table = select_glosses(
        read_bilingual_dictionary(tmp_path / "words.tsv"), 10 * [("ᠨᠣᠮ", "书马写家庭")]
    )
    gloss_table.write(tmp_path / "meanings.tsv")
    gloss_tokens = GlossTable.load(tmp_path / "meanings.tsv").find_gloss_tokens(
        from_latin("mvri nqm bicigsen ger bvli")
    )
    assert gloss_tokens == {1: ["=马"], 3: ["=写"], 5: ["=家", "=庭"]}


def test_row_without_gloss_is_rejected_with_line_number(tmp_path):
    write_lines(tmp_path / "words.tsv", ["ᠨᠣᠮ\t书", "ᠤᠰᠤ"])
    with pytest.raises(InputError, match=r"words\.tsv:2"):
        read_bilingual_dictionary(tmp_path / "words.tsv")


def test_model_directory_stores_and_uses_glosses(corpus_directory, tmp_path):
    rare_word = from_latin("hvwaNtaizi")
    gloss = read_file_lines(corpus_directory / "train.zh")[0][0]
    write_lines(tmp_path / "words.tsv", [f"{rare_word}\t{gloss}"])
    flags = (
        "--trainpref",
        corpus_directory / "test",
        "--trainpref",
        corpus_directory / "train",
        "--parser",
        "none",
    )
    run_cli(
        "prepare", *flags, "--dictionary", tmp_path / "words.tsv", "--destdir", tmp_path / "data"
    )
    model_directory = tmp_path / "model"
    run_cli(
        "train",
        tmp_path / "data",
        "--save-dir",
        model_directory,
        *TINY_MODEL_FLAGS.split(),
        "--max-update",
        2,
    )
    assert f"={gloss} " in (model_directory / "dict.mn.txt").read_text()
    run_cli("inspect", model_directory, "--out", tmp_path / "page.html", stdin=rare_word)
    page = (tmp_path / "page.html").read_text()
    assert f"={gloss}" in page or f"=\\u{ord(gloss):04x}" in page
    assert len(Translator.load(model_directory).translate([rare_word, ""])) == 2

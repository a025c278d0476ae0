import pytest

from fairseq_syntax import InputError
from fairseq_syntax.mongolian.lexicon import LexiconEntry, merge_duplicate_entries
from fairseq_syntax.tables.word_pairs import read_entries
from tests.helpers.tables import save_table

EXPECTED_ENTRIES = [LexiconEntry("ном", "ᠨᠣᠮ", 1200), LexiconEntry("гэрт", "ᠭᠡᠷ\u202fᠲᠦ", 1)]


def write_and_read_entries(tmp_path, text):
    (tmp_path / "words.tsv").write_bytes(text.encode())
    return merge_duplicate_entries(read_entries(tmp_path / "words.tsv"))


@pytest.mark.parametrize(
    "text",
    [
        "ном\tᠨᠣᠮ\t1200\nгэрт\tᠭᠡᠷ\u202fᠲᠦ\n",
        "ᠨᠣᠮ\tном\t1200\nᠭᠡᠷ\u202fᠲᠦ\tгэрт\t1",
        "\ufeffcyrillic\ttraditional\tcount\r\nНом \t ᠨᠣᠮ\t1,200\r\n\r\nгэрт\tᠭᠡᠷ ᠲᠦ\t\r\n",
        "Толь бичиг\nкирилл\tмонгол бичиг\nнoм\tᠨᠣᠮ\t1200.0\nгэрт\tᠭᠡᠷ\u180eᠲᠦ\n",
        "Кирилл\tᠮᠣᠩᠭᠣᠯ\nном\tᠨᠣᠮ\t1.2E+03\nгэрт\tᠭᠡᠷ\u202fᠲᠦ\n",
        '"ном"\t"ᠨᠣᠮ"\t"1200"\n"гэрт"\t"ᠭᠡᠷ\u202fᠲᠦ"\n',
        "ном\tᠨᠣᠮ\t1000\nгэрт\tᠭᠡᠷ\u202fᠲᠦ\nном\tᠨᠣᠮ\t200\n",
    ],
)
def test_formatting_variants_produce_the_same_entries(tmp_path, text):
    assert write_and_read_entries(tmp_path, text) == EXPECTED_ENTRIES


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("ус ᠤᠰᠤ", "1 columns"),
        ("ус\tvsv", "a Cyrillic and a Traditional word"),
        ("7\tус\tᠤᠰᠤ", "first two columns"),
        ("ус\tᠤᠰᠤ\twater", "for a count"),
        ("ус" * 60 + "\tᠤᠰᠤ", "100 characters"),
    ],
)
def test_invalid_row_is_reported_with_its_line_number(tmp_path, row, message):
    with pytest.raises(InputError, match=rf"words\.tsv:3: .*{message}"):
        write_and_read_entries(tmp_path, f"ном\tᠨᠣᠮ\n\n{row}\n")


@pytest.mark.parametrize("file_name", ["words.csv", "words.xlsx", "words.tsv.gz"])
def test_spreadsheet_formats_produce_the_same_entries(tmp_path, file_name):
    rows = [["蒙古文词表", "", ""], ["传统", "西里尔", "频率"]]
    rows += [
        [traditional, cyrillic, frequency] for cyrillic, traditional, frequency in EXPECTED_ENTRIES
    ]
    assert (
        merge_duplicate_entries(read_entries(save_table(tmp_path / file_name, rows)))
        == EXPECTED_ENTRIES
    )


def test_first_row_with_a_missing_word_is_not_a_header(tmp_path):
    with pytest.raises(InputError, match=r"words\.tsv:1:"):
        write_and_read_entries(tmp_path, "ус\t\t5\nном\tᠨᠣᠮ\n")


def test_skipped_header_is_logged(tmp_path, caplog):
    caplog.set_level("INFO")
    assert len(write_and_read_entries(tmp_path, "ус\tvsv\nном\tᠨᠣᠮ\n")) == 1
    assert "words.tsv:1: skipped as a header: ус vsv" in caplog.text


def test_menksoft_is_converted_to_unicode(tmp_path):
    assert write_and_read_entries(tmp_path, "ном\t\ue2b1\ue289\ue2f3\n")[0][:2] == ("ном", "ᠨᠣᠮ")


def test_cell_may_contain_several_spellings_and_a_gloss(tmp_path, caplog):
    path = tmp_path / "words.tsv"
    path.write_text("уул\tᠠᠭᠤᠯᠠ, ᠤᠤᠯ\nмал\tᠮᠠᠯ (ᠠᠳᠤᠭᠤ)\n", encoding="utf-8")
    pairs = [entry[:2] for entry in read_entries(path)]
    assert pairs == [("уул", "ᠠᠭᠤᠯᠠ"), ("уул", "ᠤᠤᠯ"), ("мал", "ᠮᠠᠯ")]
    assert "words.tsv:2: ignored (ᠠᠳᠤᠭᠤ)" in caplog.text

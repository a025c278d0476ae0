from collections import defaultdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairseq_syntax import InputError
from fairseq_syntax.syntax.conllu_parser import ConlluParser
from fairseq_syntax.syntax.tree import Word, align_to_characters
from fairseq_syntax.text import chinese


def format_block(*words):
    rows = [
        f"{word_id}\t{text}\t_\t_\t_\t_\t{head}\tdep\t_\t_"
        for word_id, (text, head) in enumerate(words, 1)
    ]
    return "# a comment\n" + "\n".join(rows) + "\n\n"


TEA_BLOCK = format_block(("我", 2), ("喝茶", 0))
BOOK_BLOCK = format_block(("看", 0), ("书", 1))


def parse_conllu(tmp_path, text, lines, line_mask=None):
    path = tmp_path / "trees.conllu"
    path.write_bytes(text.encode())
    return list(ConlluParser(path).parse(lines, line_mask or [True] * len(lines)))


def test_lines_may_be_empty_masked_out_or_span_several_sentences(tmp_path):
    trees = parse_conllu(
        tmp_path,
        BOOK_BLOCK + TEA_BLOCK + BOOK_BLOCK,
        ["看书", "", "我喝茶看书"],
        [False, False, True],
    )
    assert trees == [[(1, 2), (2, 0), (2, 0), (3, 0), (4, 3)]]


def test_spaces_belong_to_no_word(tmp_path):
    text = format_block(("New York", 3), ("A", 3), ("好", 0))
    (tree,) = parse_conllu(tmp_path, text, ["New York A好"])
    assert [word for word, _ in tree] == [1, 1, 1, 0, 1, 1, 1, 1, 0, 2, 3]


@st.composite
def generate_sentence(draw):
    texts = draw(st.lists(st.text("我书茶。a1", min_size=1, max_size=3), min_size=1, max_size=6))
    return [Word(text, draw(st.integers(0, index))) for index, text in enumerate(texts)]


@given(st.lists(generate_sentence(), min_size=1, max_size=3))
def test_each_character_maps_to_its_word_and_head(sentences):
    words = [word for sentence in sentences for word in sentence]
    line = chinese.normalize_text(" ".join(word.text for word in words))
    tree = align_to_characters(line, sentences)
    text_by_word_id = defaultdict(str)
    for character, (word_id, _) in zip(line, tree, strict=True):
        text_by_word_id[word_id] += character
    assert [text_by_word_id[word_id] for word_id in range(1, len(words) + 1)] == [
        word.text for word in words
    ]
    assert [
        text_by_word_id[head] if head else None for word_id, head in dict.fromkeys(tree) if word_id
    ] == [
        sentence[word.head - 1].text if word.head else None
        for sentence in sentences
        for word in sentence
    ]
    assert align_to_characters(line + "多", sentences) is None


def test_sentence_over_max_word_count_is_rejected(tmp_path):
    with pytest.raises(InputError, match=r"conllu:1: a sentence may have at most 50,000 words"):
        parse_conllu(tmp_path, "我喝茶\n" * 50_001, ["我喝茶"])


def test_bom_crlf_ranges_and_empty_nodes_do_not_change_the_tree(tmp_path):
    non_word_rows = "1-2\t我喝茶" + "\t_" * 8 + "\n0.1\t他" + "\t_" * 8 + "\n"
    windows_text = "\ufeff" + (non_word_rows + TEA_BLOCK).strip().replace("\n", "\r\n")
    assert parse_conllu(tmp_path, windows_text, ["我喝茶"]) == parse_conllu(
        tmp_path, TEA_BLOCK, ["我喝茶"]
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BOOK_BLOCK, r"conllu:2: .*does not match line 1"),
        ("", "ends before line 1"),
        (TEA_BLOCK + BOOK_BLOCK, r"conllu:6: the corpus ends"),
        (format_block(("我", 2), ("喝茶", 1)), r"conllu:2: .*cycle"),
        (format_block(("我", 5), ("喝茶", 0)), r"conllu:2: .*past"),
        (format_block(("我", 2), ("喝茶", "_")), r"conllu:3: malformed"),
        (format_block(("我", "x"), ("喝茶", 0)), r"conllu:2: malformed"),
        ("我喝茶\n", r"conllu:1: malformed"),
    ],
)
def test_invalid_trees_are_rejected_with_line_number(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        parse_conllu(tmp_path, text, ["我喝茶"])


def test_contracted_multiword_token_is_merged_into_one_word(tmp_path):
    rows = ["1\t你\t4", "2-3\t甭\t_", "2\t不\t3", "3\t用\t4", "4\t去\t0", "5\t了\t2"]
    text = "".join("{}\t{}\t_\t_\t_\t_\t{}\t_\t_\t_\n".format(*row.split("\t")) for row in rows)
    (tmp_path / "a.conllu").write_text("  # indented\n" + text, "utf-8")
    (tree,) = ConlluParser(tmp_path / "a.conllu").parse(["你甭去了"], [True])
    assert tree == [(1, 3), (2, 3), (3, 0), (4, 2)]


def test_oversized_head_index_is_rejected_with_line_number(tmp_path):
    (tmp_path / "a.conllu").write_text(f"1\t你\t_\t_\t_\t_\t{'9' * 5000}\n", "utf-8")
    with pytest.raises(InputError, match=r"a\.conllu:1: malformed"):
        list(ConlluParser(tmp_path / "a.conllu").parse(["你"], [True]))

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairseq_syntax.checkpoints.paths import SENTENCEPIECE_FILE
from fairseq_syntax.mongolian.homoglyphs import merge_homoglyphs
from fairseq_syntax.mongolian.normalization import WORD_CHARACTER_CLASS, normalize_text
from fairseq_syntax.preprocessing.subword_training import train_sentencepiece
from fairseq_syntax.text.repetition import remove_token_loops
from fairseq_syntax.text.tokenizers import SentencePieceTokenizer, WordTokenizer

NORMALIZED_LINES = [
    normalize_text(line) for line in ["ᠰᠢᠨ\u180eᠡ\u202fᠶᠢᠨ ᠲ\u180bᠧ 12 ok᠃", "сайн байна уу?"]
]


@pytest.fixture(scope="module")
def subword_tokenizer(tmp_path_factory):
    model_directory = tmp_path_factory.mktemp("sentencepiece")
    train_sentencepiece(NORMALIZED_LINES * 20, 40, None, model_directory)
    return SentencePieceTokenizer(model_directory / SENTENCEPIECE_FILE, merge_homoglyphs)


def test_word_tokenizer_keeps_mongolian_words_and_splits_other_characters():
    expected = ["ᠰᠢᠨ\u180eᠡ", "ᠶᠢᠨ", "ᠲ\u180bᠧ", "1", "2", "o", "k", "᠃"]
    assert WordTokenizer(WORD_CHARACTER_CLASS).tokenize(NORMALIZED_LINES[0]) == expected


@pytest.mark.parametrize("line", NORMALIZED_LINES)
def test_subwords_reconstruct_line_and_contain_no_whitespace(subword_tokenizer, line):
    tokens = subword_tokenizer.tokenize(line)
    assert "".join(tokens).replace("▁", " ").strip() == merge_homoglyphs(line)
    assert " ".join(tokens).split() == tokens


@given(st.text("ᠰᠢᠨᠡᠶ\u180e\u180b\u202f сайнбу12?᠃▁\t😀", max_size=20))
def test_tokenization_is_lossless(subword_tokenizer, raw_text):
    line = normalize_text(raw_text)
    assert "".join(subword_tokenizer.tokenize(line)).replace("▁", " ").strip() == merge_homoglyphs(
        line
    )
    assert "".join(WordTokenizer(WORD_CHARACTER_CLASS).tokenize(line)) == line.replace(" ", "")


@pytest.mark.parametrize(
    ("token_sequence", "expected"),
    [("xababababa", "xab"), ("xaaaay", "xay"), ("abcdabcdab", "abcd"), ("aabab", "aabab")],
)
def test_token_loop_is_reduced_to_one_copy(token_sequence, expected):
    assert bytes(remove_token_loops(token_sequence.encode())).decode() == expected


def test_unseen_character_variants_map_to_known_characters(subword_tokenizer):
    assert subword_tokenizer.tokenize("᠑２ OK") == subword_tokenizer.tokenize("12 ok")


def test_text_never_becomes_a_special_token(subword_tokenizer):
    for tokenizer in (subword_tokenizer, WordTokenizer(WORD_CHARACTER_CLASS)):
        tokens = tokenizer.tokenize(normalize_text("<s> <pad></s><unk>"))
        assert not {"<s>", "<pad>", "</s>", "<unk>"} & set(tokens)

from random import Random

from hypothesis import given
from hypothesis import strategies as st

from fairseq_syntax.conversion.line_tokenizer import romanize_line
from fairseq_syntax.mongolian.character_tokenizer import detokenize_word, tokenize_word
from fairseq_syntax.mongolian.romanization import from_latin, romanize_characters, to_latin
from fairseq_syntax.mongolian.spelling_noise import misspell_word

TRADITIONAL_CHARACTERS = [*map(chr, range(0x1800, 0x18B0)), *"\u202f\u200c\u200d "]


def test_romanization_matches_examples_in_paper():
    assert list(map(to_latin, ["ᠪᠠᠷᠢᠶᠠᠰᠤ", "ᠳᠠᠯᠠ", "ᠳᠠᠯᠤ"])) == ["bariyasv", "dala", "dalv"]


def test_every_character_has_unique_ascii_symbol():
    symbols = romanize_characters("".join(TRADITIONAL_CHARACTERS))
    assert len(set(symbols)) == len(TRADITIONAL_CHARACTERS)
    assert all(symbol.isascii() for symbol in symbols)
    assert to_latin("ᠭᠡᠷ\u202fᠲᠦ ᠠᠬ\u180eᠠ\u180f\u1843") == "ger-tu ah_a~{1843}"


@given(st.text(TRADITIONAL_CHARACTERS) | st.text() | st.text("{}18A0ᠠ"))
def test_romanization_round_trips(word):
    assert from_latin(to_latin(word)) == word


@given(st.text(TRADITIONAL_CHARACTERS) | st.text("абөү -").map("ж".__add__))
def test_tokens_round_trip_and_contain_no_whitespace(word):
    tokens = tokenize_word(word)
    assert " ".join(tokens).split() == tokens
    assert detokenize_word("".join(tokens)) == word


def test_only_traditional_words_are_romanized():
    non_traditional_text = "10\u202f000 👩\u200d👧 сайн, OK᠃"
    assert romanize_line(f"ᠭᠡᠷ\u202fᠲᠦ {non_traditional_text}") == f"ger-tu {non_traditional_text}"


def test_spelling_noise_changes_vowels_and_mvs_but_not_consonants():
    misspellings = {
        to_latin(misspell_word(from_latin("bqlvn_a"), Random(seed))) for seed in range(300)
    }
    assert {"bvlvn_a", "bqlqn_a", "bvlqn_a", "bqlqna", "bqlqn_e"} <= misspellings
    assert {word[0:5:2] for word in misspellings} == {"bln"}

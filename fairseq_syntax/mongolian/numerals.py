"""Find and evaluate the numerals of Mongolian text in either script, in digits and in words."""

from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

import regex
from rapidfuzz.distance import Levenshtein

from fairseq_syntax.mongolian.homoglyphs import merge_homoglyphs
from fairseq_syntax.mongolian.joiners import (
    FINAL_VOWEL,
    MVS,
    SEPARATOR_RUN,
    WORD_CHARACTERS,
)
from fairseq_syntax.mongolian.normalization import normalize_text
from fairseq_syntax.mongolian.romanization import from_latin, to_latin
from fairseq_syntax.text.numerals import (
    ABOUT,
    DIGITS_PATTERN,
    MORE_THAN,
    Numeral,
    Term,
    format_numeral,
    parse_digits,
    sum_terms,
)
from fairseq_syntax.text.scripts import CYRILLIC, TRADITIONAL, TRADITIONAL_LETTERS

# Row format: "value: attributive forms; other forms and stems". Only an attributive form can
# precede another number word, which tells тавин мянга (50,000) from тавь (put) before a number.
_NUMBER_WORD_TABLE = """
    0: тэг; teg
    0.5: хагас hagas;
    1: нэг нэгэн nige nigen; анхны тэргүүн terigun
    2: хоёр hqyar; hqya
    3: гурван gvrban gvrba; гурав гурв
    4: дөрвөн dorben dorbe; дөрөв дөрв
    5: таван tabvn tabv; тав
    6: зургаан jirgvgan; зургаа зурга jirgvg_a jirgv
    7: долоон dqlqgan; долоо дол dqlqg_a dqlq
    8: найман naiman naima nayman nayma; найм
    9: есөн yisun yisu; ес
    10: арван arban arba; арав арв
    20: хорин hqrin; хорь хори хор hqri
    30: гучин gvcin; гуч гучи gvci
    40: дөчин docin; дөч дөчи doci
    50: тавин tabin; тавь тави tabi
    60: жаран jiran; жар jira
    70: далан dalan; дал dala
    80: наян nayan; ная naya
    90: ерэн yeren; ер yere
    100: зуун зуу jagvn jagv;
    1000: мянган мянга miNgan miNg_a; мянг
    10000: түмэн түм tumen tume;
    100000: буман бум bvman bvm;
    1000000: сая саян say_a;
    100000000: дүнчүүр дүншүүр duNsigvr duNxigvr duNcigvr dvyNsigvr duNsigur duNxigur;
    1000000000: тэрбум тэрбуман terbvm terbvman;
    1000000000000: триллион их_наяд;
"""
_MULTIPLIER_NAMES = {
    CYRILLIC: {10**3: " мянга", 10**6: " сая", 10**9: " тэрбум"},
    TRADITIONAL: {10**4: from_latin(" tumen"), 10**8: from_latin(" d'uNsigvr")},
}
_APPROXIMATION_TEMPLATES = {
    CYRILLIC: {MORE_THAN: "{} гаруй", ABOUT: "{} орчим"},
    TRADITIONAL: {MORE_THAN: "{} " + from_latin("garvi"), ABOUT: "{} " + from_latin("qrcim")},
}

WORD_PATTERN = (
    rf"\p{{Cyrillic}}++|[{TRADITIONAL_LETTERS}][{WORD_CHARACTERS}]*+"
    rf"(?:{SEPARATOR_RUN}{FINAL_VOWEL})?"
)
"""A Mongolian word without its detached suffixes."""

_TOKEN_PATTERN = regex.compile(f"{DIGITS_PATTERN}|(?:их (?=наяд))?(?:{WORD_PATTERN})")
CASE_ENDING_PATTERN = (
    r"(?:[аэоө]?н|г)?(?:ы[нг]?|ий[нг]?|[аэоөи]?д|т|[аэоө]{1,2}[ср]|т[аэо]й|[аэоө]{1,2})?"
)
"""The Cyrillic case endings of a number word or a unit, or no ending."""

# Ordinal, approximative and collective suffixes. Traditional ones are romanized lookup keys.
_ENDING_PATTERN = regex.compile(
    rf"{CASE_ENDING_PATTERN}|дугаар|дүгээр|дахь|дэх|[аэоө]{{1,2}}д|(?:уул|үүл)\w{{0,3}}"
    r"|tvgar|tvher|ta[hg]i|gad|hed|gvla|hula|tai"
)
_MIN_MULTIPLIER = 100
_MIN_MISSPELLED_LENGTH = 5
_MAX_TERM_COUNT = 40


@lru_cache(2**16)
def get_word_key(word: str) -> str:
    """Return `word` in lowercase Cyrillic, or romanized with its homoglyphs merged."""
    key = normalize_text(word)
    return key if key[:1] < "\u1800" else to_latin(merge_homoglyphs(key).replace(MVS, ""))


class _NumberWord(NamedTuple):
    value: Decimal
    is_attributive: bool
    ending: str = ""
    is_misspelled: bool = False


_NUMBER_WORDS = {
    get_word_key(from_latin(word.replace("их_", "их "))): _NumberWord(
        Decimal(value), is_attributive
    )
    for value, forms in (row.split(":") for row in _NUMBER_WORD_TABLE.strip().splitlines())
    for is_attributive, words in zip((True, False), forms.split(";"), strict=True)
    for word in words.split()
}
_MULTIPLIER_KEYS = [key for key, word in _NUMBER_WORDS.items() if word.value > _MIN_MULTIPLIER]


def _get_keys(words: str) -> set[str]:
    return set(map(get_word_key, from_latin(words).split()))


_APPROXIMATION_BY_KEY = dict.fromkeys(
    _get_keys("гаруй илүү garvi ileguu"), MORE_THAN
) | dict.fromkeys(
    _get_keys("орчим шахам аад ээд оод өөд иад иод гаад гээд qrcim siham xiham gad ged"), ABOUT
)
_GENITIVE_KEYS = _get_keys("v u")
_DATE_KEYS = _get_keys("он оны онд оноос сар сарын сард дугаар дүгээр qn sar_a dvgar duger")
_TENS_HOMOGRAPH_KEYS = _get_keys("далан dalan")  # a dam


@lru_cache(2**16)
def _parse_word(word: str) -> _NumberWord | None:
    """Return the number that `word` denotes, with or without an ending, or None."""
    key = regex.sub("aa$", "an", get_word_key(word))  # Final n and a look alike.
    for length in range(min(len(key), 10), 1, -1):
        number_word, ending = _NUMBER_WORDS.get(key[:length]), key[length:]
        if number_word and not ending:
            return number_word
        if number_word and _ENDING_PATTERN.fullmatch(ending):
            return _NumberWord(number_word.value, False, ending)
    for multiplier_key in _MULTIPLIER_KEYS:
        if key.startswith(multiplier_key) or (
            len(multiplier_key) >= _MIN_MISSPELLED_LENGTH
            and Levenshtein.distance(key, multiplier_key, score_cutoff=1) <= 1
        ):
            return _NumberWord(_NUMBER_WORDS[multiplier_key].value, False, is_misspelled=True)
    return None


class _Token(NamedTuple):
    """A number, a number word, or another word that directly follows one."""

    term: Term | None
    key: str
    word: _NumberWord | None


def _iter_token_runs(text: str) -> Iterator[list[_Token]]:
    """Yield each run of adjacent number tokens. It ends with the next word, if there is one."""
    run: list[_Token] = []
    previous_end = 0
    for match in _TOKEN_PATTERN.finditer(text):
        word = None if match["mantissa"] else _parse_word(match[0])
        if not (run or word or match["mantissa"]):
            continue
        gap = text[previous_end : match.start()].strip()
        is_adjacent = not gap or (gap == "-" and get_word_key(match[0]) in _APPROXIMATION_BY_KEY)
        if run and (not is_adjacent or len(run) > _MAX_TERM_COUNT):
            yield run
            run = []
        previous_end = match.end()
        if match["mantissa"]:
            run.append(_Token(parse_digits(match), "", None))
        elif word:
            term = Term(match.start(), match.end(), word.value, word.value >= _MIN_MULTIPLIER)
            run.append(_Token(term, get_word_key(match[0]), word))
        elif run:
            run.append(_Token(None, get_word_key(match[0]), None))
            if run[-1].key not in _APPROXIMATION_BY_KEY:
                yield run
                run = []
    yield run


def _can_extend(run: list[_Token], index: int) -> bool:
    """Return whether `run[index]` can continue the numeral that the tokens before it form."""
    previous, token = run[index - 1], run[index]
    following = run[index + 1] if index + 1 < len(run) else _Token(None, "", None)
    is_before_multiplier = bool(following.term and following.term.is_multiplier)
    if previous.word and not previous.word.is_attributive:
        return False
    if token.term is None:
        return token.key in _APPROXIMATION_BY_KEY and is_before_multiplier
    if token.word and token.word.is_misspelled:
        return False
    if previous.term is None:
        return True
    if token.term.value == _MIN_MULTIPLIER and token.word and not previous.term.is_multiplier:
        # The word also means "century", and with a genitive "percent".
        return previous.term.value < 10 and following.key not in _GENITIVE_KEYS
    if token.term.digits and not is_before_multiplier:  # as in 2 мянга 500, but not 5 сая 2020 онд
        return following.key not in _DATE_KEYS and (
            previous.term.value <= 1000 or token.term.value * 100 >= previous.term.value
        )
    return token.term.value != Decimal("0.5")


def _evaluate_run(run: list[_Token]) -> Iterator[Numeral]:
    index, follows_numeral = 0, False
    while index < len(run):
        if run[index].term is None:
            index += 1
            continue
        stop = next((i for i in range(index + 1, len(run)) if not _can_extend(run, i)), len(run))
        indices = [i for i in range(index, stop) if run[i].term]
        terms = [token.term for token in run[index:stop] if token.term]
        value, term_count = sum_terms(terms)
        tokens, index = run[index : indices[term_count - 1] + 1], indices[term_count - 1] + 1
        following = run[index].word if index < len(run) else None
        numeral = Numeral(
            tuple(terms[:term_count]),
            value,
            approximation=next((_APPROXIMATION_BY_KEY[t.key] for t in tokens if not t.term), ""),
            ending=tokens[-1].word.ending if tokens[-1].word else "",
        )
        if following and following.is_misspelled:
            yield replace(numeral, is_certain=False, other_values=(value * following.value,))
        elif following and following.value == Decimal("0.5"):  # 2 сая хагас
            other_values = (value + numeral.multiplier / 2,)
            yield replace(numeral, is_certain=False, other_values=other_values)
        elif numeral.has_digits:
            yield numeral
        else:
            # Adjacent numerals in words may be an idiom, or a year or a time as it is spoken.
            is_isolated = not follows_numeral and not following
            yield replace(numeral, is_certain=is_isolated and _is_unambiguous(tokens))
        follows_numeral = True


def _is_unambiguous(tokens: list[_Token]) -> bool:
    """Return whether number words cannot be an article, a homograph or an idiom such as "many"."""
    term, key, word = tokens[0]
    if not (term and word) or key in _TENS_HOMOGRAPH_KEYS:
        return False
    if term.is_multiplier:  # зуун хорин тав, but not түмэн нэг or мянган түм
        other_terms = [token.term for token in tokens[1:] if token.term]
        return any(not t.is_multiplier and (t.value >= 10 or len(tokens) > 2) for t in other_terms)
    return len(tokens) > 1 or (word.is_attributive and word.value >= 20)


def find_mongolian_numerals(text: str) -> list[Numeral]:
    """Return the numerals of `text`, in order."""
    return [numeral for run in _iter_token_runs(text) for numeral in _evaluate_run(run)]


def format_mongolian_numeral(numeral: Numeral, script: str) -> str:
    return format_numeral(numeral, _MULTIPLIER_NAMES[script], _APPROXIMATION_TEMPLATES[script])

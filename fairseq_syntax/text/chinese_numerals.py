"""Find and evaluate the numerals of Chinese text, in digits, in characters or in both."""

from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from itertools import pairwise

import regex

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

_DIGIT_VALUES = {
    character: digit
    for characters in ("零一二三四五六七八九", "〇壹贰叁肆伍陆柒捌玖", "○幺两")
    for digit, character in enumerate(characters)
}
_MULTIPLIER_VALUES = dict(
    zip("十百千万亿拾佰仟萬億", (10, 100, 1000, 10**4, 10**8) * 2, strict=True)
)
NUMERAL_CHARACTERS = "".join([*_DIGIT_VALUES, *_MULTIPLIER_VALUES])
_MULTIPLIER_NAMES = {10**4: "万", 10**8: "亿", 10**12: "万亿"}

# Words that translate a number without containing a numeral.
_IMPLIED_VALUES = {
    "半": ("0.5", "30", "50"),
    "一刻": ("15",),
    "三刻": ("45",),
    "首": ("1",),
    "元月": ("1",),
    "元旦": ("1",),
    "双": ("2",),
    "俩": ("2",),
    "周": ("7",),
    "星期": ("7",),
}

_DIGIT, _MULTIPLIER = (f"[{''.join(values)}]" for values in (_DIGIT_VALUES, _MULTIPLIER_VALUES))
_TERM_PATTERN = regex.compile(
    rf"""{DIGITS_PATTERN}
    | (?P<implied>{"|".join(_IMPLIED_VALUES)})
    | (?<=星期|礼拜|周) (?P<weekday>[一二三四五六]) (?=[{NUMERAL_CHARACTERS}]{{1,3}}点)
    | (?<![{NUMERAL_CHARACTERS}]) (?P<spelled>{_DIGIT}{{2,18}}) (?![{NUMERAL_CHARACTERS}])
    | (?!零下) (?P<digit>{_DIGIT})
    | (?! (?<=[\d{NUMERAL_CHARACTERS}]) (?:千[米克瓦兆伏卡焦帕字赫]|百分点) )  # part of a unit
      (?! (?<![{NUMERAL_CHARACTERS}]) [百千]分之 ) (?P<multiplier>{_MULTIPLIER})
    """,
    regex.VERBOSE,
)
# The digits of 三点五, but not the minutes of 七点四十五 or 七点零五分.
_FRACTION_PATTERN = regex.compile(rf"点({_DIGIT}{{1,9}}+)(?![十分刻])")
# A year, a code with a zero, or a decimal fraction other than the idiom 一点一滴.
_LONG_NUMERAL_PATTERN = regex.compile(
    rf"{_DIGIT}{{4}}年|(?={_DIGIT}{{3}}){_DIGIT}{{1,18}}[零〇○]|(?!一点一){_DIGIT}{_FRACTION_PATTERN.pattern}"
)
_HALF_PATTERN = regex.compile(r"[个年天岁倍米]半")
_CENTURY_PATTERN = regex.compile(" ?年代")
_MORE_THAN_WORDS = ("多", "余")
_MAX_TERM_COUNT = 40


def _spell_digits(characters: str) -> str:
    return "".join(str(_DIGIT_VALUES[character]) for character in characters)


def _iter_term_runs(text: str) -> Iterator[list[Term] | Numeral]:
    """Yield each run of adjacent terms, and the numeral of each word that only implies a number."""
    run: list[Term] = []
    offset = 0
    while match := _TERM_PATTERN.search(text, offset):
        (start, offset), word = match.span(), match[0]
        if match["implied"] or match["weekday"]:
            values = tuple(map(Decimal, _IMPLIED_VALUES.get(word) or _spell_digits(word)))
            yield Numeral((Term(start, offset, values[0]),), values[0], False, values)
            continue
        if match["mantissa"]:
            term = parse_digits(match)
        elif match["multiplier"]:
            term = Term(start, offset, Decimal(_MULTIPLIER_VALUES[word]), True)
        else:
            term = Term(start, offset, Decimal(_spell_digits(word)))
        gap = text[run[-1].end : start] if run else ""
        is_joined = not gap or (term.is_multiplier and gap in (" ", *_MORE_THAN_WORDS))
        if not is_joined or term.digits == "0" or len(run) == _MAX_TERM_COUNT:
            yield run
            run = []
        run.append(term)
        if not term.digits and (fraction := _FRACTION_PATTERN.match(text, offset)):
            value, offset = Decimal(f"0.{_spell_digits(fraction[1])}"), fraction.end()
            if term.is_multiplier:
                run.append(Term(fraction.start(), offset, value))
            else:
                run[-1] = term._replace(end=offset, value=term.value + value)
    yield run


def _evaluate_run(text: str, run: list[Term]) -> Iterator[Numeral]:
    """Yield the numerals of `run`. If it has several, as 十三五 does, only digits are certain."""
    # 零 inside a numeral only marks a skipped power of ten.
    terms = [term for term in run if term.value or term.digits or term in (run[0], run[-1])]
    is_whole_run = True
    while terms:
        value, term_count = sum_terms(terms)
        numeral, terms = Numeral(tuple(terms[:term_count]), value), terms[term_count:]
        is_whole_run = is_whole_run and not terms
        first, last = numeral.terms[0], numeral.terms[-1]
        pairs = list(pairwise(numeral.terms))
        previous = pairs[-1][0] if pairs else last
        is_abbreviated = (
            previous.is_multiplier
            and previous.value > 10
            and previous.end == last.start
            and last.value in range(1, 10)
        )
        if is_abbreviated:  # 两万五 is 25,000
            value += last.value * (previous.value / 10 - 1)
        is_idiom = first.is_multiplier and (first.value > 10 or not pairs)  # 万一, 千万, 十分
        is_in_fraction = text.startswith("分之", last.end) or text.endswith("分之", 0, first.start)
        is_long = bool(pairs or is_in_fraction or _LONG_NUMERAL_PATTERN.match(text, first.start))
        is_open_ended = any(text[a.end : b.start] in _MORE_THAN_WORDS for a, b in pairs)
        yield replace(
            numeral,
            value=value,
            is_certain=numeral.has_digits or (is_whole_run and is_long and not is_idiom),
            other_values=_list_other_values(text, numeral, value),
            is_ambiguous=is_abbreviated and bool(last.digits),
            approximation=MORE_THAN if is_open_ended else "",
        )


def _list_other_values(text: str, numeral: Numeral, value: Decimal) -> tuple[Decimal, ...]:
    """Return the values that `numeral` has together with the word after it, or as a digit pair."""
    if _HALF_PATTERN.match(text, numeral.end):
        return (value + Decimal("0.5"),)
    if _CENTURY_PATTERN.match(text, numeral.end) and value < 100:
        return tuple(value + year for year in (1800, 1900, 2000))
    if len(numeral.terms) == 1 and not numeral.has_digits and numeral.end - numeral.start == 2:
        return divmod(value, 10)  # 三四 is "three or four"
    return ()


def find_chinese_numerals(text: str) -> list[Numeral]:
    """Return the numerals of `text`, in order."""
    numerals = [
        numeral
        for run in _iter_term_runs(text)
        for numeral in ([run] if isinstance(run, Numeral) else _evaluate_run(text, run))
    ]
    return sorted(numerals, key=lambda numeral: numeral.start)


def format_chinese_numeral(numeral: Numeral) -> str:
    return format_numeral(numeral, _MULTIPLIER_NAMES, {MORE_THAN: "{}多", ABOUT: "约{}"})

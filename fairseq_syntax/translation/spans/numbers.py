"""Numbers with their sign, unit and comparison, read in the same way from a source or an output."""

from dataclasses import dataclass, replace
from decimal import Decimal

import regex

from fairseq_syntax.mongolian.numerals import (
    WORD_PATTERN,
    find_mongolian_numerals,
    format_mongolian_numeral,
    get_word_key,
)
from fairseq_syntax.mongolian.romanization import from_latin
from fairseq_syntax.text.chinese_numerals import find_chinese_numerals, format_chinese_numeral
from fairseq_syntax.text.numerals import Numeral
from fairseq_syntax.text.scripts import CHINESE
from fairseq_syntax.translation.spans.units import (
    CURRENCY_SYMBOL_PATTERN,
    HOUR,
    PER_MILLE,
    PERCENT,
    UnitMatch,
    get_base_unit,
    get_unit_by_symbol,
    match_unit,
)

MAX_IDIOMATIC_VALUE = 2
"""The words for one and two also mean "a" and "and"."""

DASHES = "-–—−－‐‑︱~～"
_MINUS_SIGN = r"(?<![\d%％‰℃°)\p{Latin}\p{Cyrillic}]|[\d%％][ ]|[-–—])[-−－]|负|零下"
_PREFIX_PATTERN = regex.compile(
    rf"""(?rx) (?: (?P<comparison>[≥≤<>≈±＜＞≧≦⩾⩽]|[<>]=|(?<!\d[ ]?|[%％][ ]?)~) [ ]? )?
    (?P<minus>{_MINUS_SIGN})?
    (?: (?P<currency>{CURRENCY_SYMBOL_PATTERN}) [ ]? | (?P<part>[百千]分之) )?
    """
)
_RELATIONS = {
    **dict.fromkeys(["≥", ">", "＞", "≧", "⩾", ">="], ">"),
    **dict.fromkeys(["≤", "<", "＜", "≦", "⩽", "<="], "<"),
    **dict.fromkeys("≈~", "≈"),
    "±": "±",
}
# The Chinese words for each relation, as (before the number, after its unit).
_CHINESE_RELATION_PATTERNS = {
    relation: (regex.compile(f"(?r){before}"), regex.compile(rf"\p{{Han}}{{0,2}}(?:{after})"))
    for relation, before, after in (
        (">", "(?:不[低少小]于|至少|(?<!不)(?:超过?|[大高多]于))(?:或?等于)?", "以上"),
        (
            "<",
            "(?:不[高多大]于|不超过|不足|不到|[至最]多|(?<!不)[小低少]于)(?:或?等于)?",
            "以[下内]",
        ),
        ("≈", "约为?", "左右"),
        ("±", "正负", "(*FAIL)"),
    )
}
_CHINESE_DECREASE_PATTERN = regex.compile("(?r)(?:下降|降低|减少|下跌|负增长)了?")
_CHINESE_AFTERNOON_PATTERN = regex.compile(r"(?r)(?:[下中]午|午后|晚|夜)\P{P}{0,8}")
_CLASSIFIER_PATTERN = regex.compile("个(?![半多])")
_CLOCK_PATTERN = regex.compile(r"[:：᠄]\d\d")
_WORD_REGEX = regex.compile(WORD_PATTERN)
_FOLLOWING_WORD_PATTERN = regex.compile(rf"\s?({WORD_PATTERN})")
_MINUS_KEYS = {get_word_key(word) for word in ("хасах", from_latin("hasvhv"))}
# Words that mean "percent" in some sentences, and "copy" or "century" in others.
_OPTIONAL_PERCENT_KEYS = {
    get_word_key(word) for word in ("зууны", *from_latin("hvbi jagvn prqcEnt").split())
}
_LIST_WORD_PATTERN = regex.compile(
    rf" ?[,᠂、和及或] ?| (?:ба|болон|{from_latin('b[ae]|b[qv]l[qv]n')}) "
)
RANGE_WORD_PATTERN = regex.compile(
    rf"\s?[{DASHES}至到]+\s?|-?[гн]?[аэоө]{{1,2}}с |\s(?:{from_latin('[ae]c[ae]')}|ᠠ.ᠴᠠ) "
)
"""The text between the two numbers of a range."""


@dataclass(frozen=True, slots=True)
class Number:
    """A numeral in its context. `start:end` covers it and its symbols, but no unit word."""

    numeral: Numeral
    start: int
    end: int
    value: Decimal
    other_values: tuple[Decimal, ...] = ()
    """Other readings of the text, such as 15 for "3 o'clock"."""
    unit: str = ""
    unit_end: int = 0
    """The offset after the unit, which is `end` unless the unit is a word."""
    unit_ending: str = ""
    is_unit_required: bool = False
    """Whether a translation without the unit is wrong, which is so for symbols and percentages."""
    may_be_percent: bool = False
    has_classifier: bool = False
    """Whether 个 follows instead of a unit, so that the number counts things."""
    relation: str = ""
    """One of > < ≈ ±, if a symbol or a Chinese word compares the value."""
    prefix: str = ""
    suffix: str = ""
    """With `prefix`, the symbols around the numeral, which are valid in both languages."""

    @property
    def has_unit_symbol(self) -> bool:
        return bool(self.suffix or regex.search(CURRENCY_SYMBOL_PATTERN, self.prefix))

    def has_value(self, other: Number) -> bool:
        return (
            self.value == other.value
            or self.value in other.other_values
            or other.value in self.other_values
        )

    def has_compatible_unit(self, source: Number) -> bool:
        if source.is_unit_required:
            return self.unit == source.unit
        if self.unit in (PERCENT, PER_MILLE):
            return source.may_be_percent or not self.is_unit_required
        if self.has_classifier and source.unit:
            return False
        has_both_units = self.unit and source.unit
        return not has_both_units or get_base_unit(self.unit) == get_base_unit(source.unit)

    def translates(self, source: Number) -> bool:
        """Return whether this number of an output says the same as the number `source`."""
        if self.numeral.is_ambiguous:
            return False
        has_relation = source.prefix[:1] not in _RELATIONS or self.relation == source.relation
        return self.has_value(source) and self.has_compatible_unit(source) and has_relation

    def format(self, script: str) -> str:
        """Write this number and its symbols in the conventions of `script`."""
        if script == CHINESE:
            return self.prefix + format_chinese_numeral(self.numeral) + self.suffix
        return self.prefix + format_mongolian_numeral(self.numeral, script) + self.suffix


def _match_prefix(text: str, start: int, previous_end: int) -> regex.Match[str]:
    """Match the symbols before offset `start`. A sign directly after a number is an operator."""
    prefix = _PREFIX_PATTERN.match(text, 0, start)
    is_operator = 0 < previous_end == prefix.start() and (prefix["comparison"] or prefix["minus"])
    if is_operator or prefix.start() < previous_end:
        return _PREFIX_PATTERN.match(text, start, start)
    return prefix


def _read_symbols(text: str, numeral: Numeral, previous_end: int, script: str) -> Number:
    """Extend `numeral` by its symbols and its unit. The previous number ends at `previous_end`."""
    prefix = _match_prefix(text, numeral.start, previous_end)
    comparison, currency = prefix["comparison"] or "", prefix["currency"] or ""
    sign, end = -1 if prefix["minus"] else 1, numeral.end
    if prefix["part"]:
        symbol = PERCENT if prefix["part"] == "百分之" else PER_MILLE
        unit_match = UnitMatch(symbol, end, symbol)
    elif numeral.ending:  # In хорин долооны цаг, the next word is no unit.
        unit_match = UnitMatch("", end)
    else:
        unit_match = match_unit(text, end, script) or UnitMatch("", end)
    unit = get_unit_by_symbol(currency) if currency else unit_match.unit
    is_percentage_point = script == CHINESE and unit == PERCENT and not unit_match.symbol
    has_symbol = bool(unit_match.symbol or currency)
    return Number(
        numeral,
        prefix.start(),
        unit_match.end if unit_match.symbol else end,
        sign * numeral.value,
        tuple(sign * value for value in numeral.other_values),
        unit,
        unit_match.end,
        unit_match.ending,
        is_unit_required=has_symbol or (unit == PERCENT and not is_percentage_point),
        may_be_percent=is_percentage_point,
        has_classifier=not unit and bool(_CLASSIFIER_PATTERN.match(text, end)),
        relation=_RELATIONS.get(comparison, ""),
        prefix=comparison + ("-" if sign < 0 else "") + currency,
        suffix=unit_match.symbol,
    )


def _read_context(text: str, number: Number, script: str) -> Number:
    """Add the readings that the words around `number` allow."""
    relation, may_be_percent = number.relation, number.may_be_percent
    context_start = max(0, number.start - 40)
    if script == CHINESE:
        may_be_negative = _CHINESE_DECREASE_PATTERN.match(text, context_start, number.start)
        may_be_afternoon = _CHINESE_AFTERNOON_PATTERN.match(text, context_start, number.start)
        for word_relation, (before, after) in _CHINESE_RELATION_PATTERNS.items():
            if before.match(text, context_start, number.start) or after.match(
                text, number.unit_end
            ):
                relation = relation or word_relation
    else:
        preceding = _WORD_REGEX.findall(text, context_start, number.start)
        following = _FOLLOWING_WORD_PATTERN.match(text, number.end)
        keys = list(map(get_word_key, [*preceding[-2:], following[1] if following else ""]))
        may_be_negative, may_be_afternoon = not _MINUS_KEYS.isdisjoint(keys[-2:-1]), True
        may_be_percent = not _OPTIONAL_PERCENT_KEYS.isdisjoint(keys)
    other_values = list(number.other_values)
    if may_be_negative:
        other_values.append(-number.value)
    is_hour = number.unit == HOUR or _CLOCK_PATTERN.match(text, number.end)
    if is_hour and may_be_afternoon and number.value <= 12:
        other_values.append(number.value + 12)
    # A small number in words is no idiom if it has a unit, as in таван хувь and 三年.
    numeral = number.numeral
    if number.suffix or (number.unit and numeral.value > MAX_IDIOMATIC_VALUE):
        numeral = replace(numeral, is_certain=numeral.is_certain or numeral.is_small_word)
    return replace(
        number,
        numeral=numeral,
        other_values=tuple(other_values),
        relation=relation,
        may_be_percent=may_be_percent,
    )


def _complete_range(first: Number, second: Number) -> tuple[Number, Number]:
    """Copy the multiplier and the unit that a range states once, as in 3-5 сая and 百分之三到五."""
    multiplier = second.numeral.multiplier
    is_bare = first.numeral.multiplier == 1 and not first.unit
    if is_bare and multiplier > 10 and abs(first.value) < second.numeral.value / multiplier:
        multipliers = [term for term in second.numeral.terms if term.is_multiplier][-1]._replace(
            start=first.numeral.end, end=first.numeral.end, value=multiplier
        )
        numeral = replace(
            first.numeral,
            terms=(*first.numeral.terms, multipliers),
            value=first.numeral.value * multiplier,
        )
        first = replace(
            first, numeral=numeral, value=first.value * multiplier, other_values=(first.value,)
        )
    if second.unit and not first.unit:
        first = replace(first, unit=second.unit, is_unit_required=second.is_unit_required)
    elif first.unit and not second.unit and first.start < first.numeral.start:
        second = replace(second, unit=first.unit, is_unit_required=first.is_unit_required)
    return first, second


def _complete_list_item(number: Number, next_number: Number) -> Number:
    """Allow the multiplier and the percent sign that only a later item has, as in 3 ба 5 сая."""
    factors = [
        value / next_number.value for value in next_number.other_values[:1] if next_number.value
    ]
    if next_number.numeral.multiplier > 10:
        factors = [next_number.numeral.multiplier]
    if number.numeral.multiplier > 1:
        factors = []
    return replace(
        number,
        other_values=(
            *(number.value * factor for factor in factors if factor > 10),
            *number.other_values,
        ),
        may_be_percent=next_number.may_be_percent or next_number.unit == PERCENT,
    )


def find_numbers(text: str, script: str) -> list[Number]:
    """Return the numbers of `text`, which is in `script`, in order."""
    numerals = find_chinese_numerals(text) if script == CHINESE else find_mongolian_numerals(text)
    numbers: list[Number] = []
    for numeral in numerals:
        previous_end = numbers[-1].end if numbers else 0
        if numeral.start < previous_end:  # the exponent of a unit, as in m2
            continue
        number = _read_context(text, _read_symbols(text, numeral, previous_end, script), script)
        if numbers and RANGE_WORD_PATTERN.fullmatch(text, previous_end, number.start):
            numbers[-1], number = _complete_range(numbers[-1], number)
        numbers.append(number)
    for index in reversed(range(len(numbers) - 1)):
        number, next_number = numbers[index : index + 2]
        if not number.unit and _LIST_WORD_PATTERN.fullmatch(text, number.end, next_number.start):
            numbers[index] = _complete_list_item(number, next_number)
    return numbers

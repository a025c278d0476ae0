"""Units of measurement and currencies, by symbol, Chinese name and Mongolian word."""

from decimal import Decimal
from typing import NamedTuple

import regex

from fairseq_syntax.mongolian.numerals import CASE_ENDING_PATTERN, WORD_PATTERN, get_word_key
from fairseq_syntax.mongolian.romanization import from_latin
from fairseq_syntax.text.scripts import CHINESE, CYRILLIC, TRADITIONAL

# Row format: "symbols; Chinese names; Mongolian words". The first symbol identifies the unit. A
# calendar unit has no symbol, and is identified by its first Chinese name.
_UNIT_TABLE = """
    % ％; 个百分点 百分点; хувь хуви хув процент
    ‰; 个千分点; промилле
    ℃ °C °С ° º; 摄氏度 度; хэм градус gradvs
    ℉ °F; 华氏度;
    km км; 公里 千米; километр kilqmEtr
    m м; 米; метр mEtr
    cm см; 厘米 公分; сантиметр santimEtr
    mm мм; 毫米; миллиметр milimEtr
    nm; 纳米;
    km² km2 км² км2 ㎢; 平方公里 平方千米;
    m² m2 м² м2 ㎡; 平方米 平米;
    m³ m3 м³ м3; 立方米;
    ha га; 公顷; гектар
    km/h км/ц км/цаг; 公里/小时 千米/小时 公里每小时 千米每小时 公里/时 千米/时;
    m/s м/с; 米/秒 米每秒;
    kg кг; 公斤 千克; килограмм kilqgram
    g; 克; грамм gram
    mg мг; 毫克;
    t тн; 吨; тонн tqn
    L l л; 升; литр litr
    ml mL мл; 毫升;
    W Вт; 瓦;
    kW KW кВт; 千瓦;
    MW МВт; 兆瓦;
    GW ГВт; 吉瓦;
    kWh кВт·ц; 千瓦时;
    kV кВ; 千伏;
    KB kB КБ; 千字节;
    MB МБ; 兆字节;
    GB ГБ; 吉字节;
    TB; 太字节;
    Hz Гц; 赫兹;
    kHz; 千赫兹 千赫;
    MHz; 兆赫兹 兆赫;
    GHz; 吉赫兹 吉赫;
    $ ＄ US$ USD; 美元 美金; доллар dqllar
    € EUR; 欧元; евро
    £ GBP; 英镑;
    ¥ ￥ CNY RMB; 元人民币 日元 元; юань юани
    ₮ MNT; 图格里克;
    ₽ RUB; 卢布; рубль рубли
    ; 年; оны онд оноос жил qn jil
    ; 月 个月; сар sar_a
    ; 日 号 天; өдөр өдр edur
    ; 点 时 小时 个小时; цаг cag
    ; 分钟; минут minvt
"""
PERCENT, PER_MILLE, HOUR, YEAR = "%", "‰", "点", "年"
CURRENCY_SYMBOL_PATTERN = r"(?:(?:US)?[$＄]|[€£¥￥₮₽])"

_UNIT_BY_SYMBOL: dict[str, str] = {}
_UNIT_BY_CHINESE_NAME: dict[str, str] = {}
_UNIT_BY_WORD_KEY: dict[str, str] = {}
_CHINESE_NAME_BY_UNIT: dict[str, str] = {}
for _row in _UNIT_TABLE.strip().splitlines():
    _symbols, _names, _words = map(str.split, _row.split(";"))
    _unit = (_symbols or _names)[0]
    _UNIT_BY_SYMBOL |= dict.fromkeys(_symbols, _unit)
    _UNIT_BY_CHINESE_NAME |= dict.fromkeys(_names, _unit)
    _UNIT_BY_WORD_KEY |= dict.fromkeys((get_word_key(from_latin(word)) for word in _words), _unit)
    _CHINESE_NAME_BY_UNIT[_unit] = _names[0]
_CHINESE_NAME_BY_UNIT |= {PERCENT: PERCENT, PER_MILLE: PER_MILLE, "¥": "元"}


def _build_alternation(names: dict[str, str]) -> str:
    return "|".join(map(regex.escape, sorted(names, key=len, reverse=True)))


UNIT_SYMBOL_PATTERN = (
    rf"(?:{_build_alternation(_UNIT_BY_SYMBOL)})"
    r"(?:(?<![\p{Latin}\p{Cyrillic}\d])|(?![\p{Latin}\p{Cyrillic}\d²³]|[./-]\p{Latin}))"
)
_SYMBOL_PATTERN = regex.compile(rf" ?({UNIT_SYMBOL_PATTERN})(?!(?<= [%$])\d)")
_CHINESE_NAME_PATTERN = regex.compile(rf" ?[多余]?({_build_alternation(_UNIT_BY_CHINESE_NAME)})")
_MONGOLIAN_WORD_PATTERN = regex.compile(
    rf"\s?(?:(?:гаруй|орчим|шахам) )?(?:ам\. ?)?({WORD_PATTERN})"
)
_CASE_ENDING_REGEX = regex.compile(CASE_ENDING_PATTERN)
_MAX_ENDING_LENGTH = 4
_MULTIPLIERS = [Decimal(10) ** exponent for exponent in (3, 4, 5, 6, 7, 8, 9, 12)]
_MULTIPLIER_NAMES = {
    CHINESE: ["千", "万", "十万", "百万", "千万", "亿", "十亿", "万亿"],
    CYRILLIC: ["мянга", "түм", "бум", "сая", "арван сая", "зуун сая", "тэрбум", "их наяд"],
    TRADITIONAL: from_latin(
        "miNg_a,tumen,bvm,say_a,miNgan tumen,d'uNsigvr,terbvm,tumen d'uNsigvr"
    ).split(","),
}


class UnitMatch(NamedTuple):
    """The `unit` that ends at offset `end`. `symbol` is its text, or "" if it is a word."""

    unit: str
    end: int
    symbol: str = ""
    ending: str = ""
    """The case ending of a Cyrillic word."""


def match_unit(text: str, offset: int, script: str) -> UnitMatch | None:
    """Return the unit that starts at `offset` in `text`, directly after a numeral."""
    if match := _SYMBOL_PATTERN.match(text, offset):
        unit = _UNIT_BY_SYMBOL[match[1]]
        is_cyrillic = bool(regex.search(r"\p{Cyrillic}", match[1]))
        symbol = unit if is_cyrillic or unit == PERCENT else match[1]
        has_space = match[0].startswith(" ") and unit not in (PERCENT, PER_MILLE, "℃")
        return UnitMatch(unit, match.end(), f" {symbol}" if has_space else symbol)
    if script == CHINESE:
        match = _CHINESE_NAME_PATTERN.match(text, offset)
        return match and UnitMatch(_UNIT_BY_CHINESE_NAME[match[1]], match.end())
    if match := _MONGOLIAN_WORD_PATTERN.match(text, offset):
        key = get_word_key(match[1])
        for length in range(len(key), max(1, len(key) - _MAX_ENDING_LENGTH - 1), -1):
            if key[:length] in _UNIT_BY_WORD_KEY and _CASE_ENDING_REGEX.fullmatch(key, length):
                return UnitMatch(_UNIT_BY_WORD_KEY[key[:length]], match.end(), "", key[length:])
    return None


def get_unit_by_symbol(symbol: str) -> str:
    return _UNIT_BY_SYMBOL[symbol]


def get_base_unit(unit: str) -> str:
    """Return km for km² and km/h, whose other words may be anywhere in a sentence."""
    return unit.partition("/")[0].rstrip("²³")


def format_unit(unit: str, script: str) -> str:
    """Return the text that follows a number in `unit`, or "" for a calendar unit in Mongolian."""
    if script == CHINESE:
        return _CHINESE_NAME_BY_UNIT[unit]
    if unit not in _UNIT_BY_SYMBOL:
        return ""
    return f" {unit}" if unit[0].isalpha() else unit


def get_multiplier_name(value: Decimal, script: str) -> str | None:
    """Return the text that multiplies a preceding number by `value`, if there is one."""
    if script not in _MULTIPLIER_NAMES or value not in _MULTIPLIERS:
        return None
    name = _MULTIPLIER_NAMES[script][_MULTIPLIERS.index(value)]
    return name if script == CHINESE else f" {name}"

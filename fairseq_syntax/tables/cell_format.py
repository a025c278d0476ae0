"""Spreadsheet number formats: the displayed text of a number, date or time cell."""

import re
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Any

from openpyxl.utils.datetime import from_excel
from openpyxl.utils.escape import unescape

# The built-in formats that a workbook stores only by id, as Chinese Excel displays them.
_LOCALE_FORMAT_BY_ID = {
    format_id: format_code
    for format_ids, format_code in {
        (14,): "yyyy/m/d",
        (22,): "yyyy/m/d h:mm",
        (27, 36, 50, 52, 57): "yyyy年m月",
        (28, 29, 51, 53, 54, 58): "m月d日",
        (31,): "yyyy年m月d日",
        (32,): "h时mm分",
        (33,): "h时mm分ss秒",
    }.items()
    for format_id in format_ids
}
_FORMAT_TOKEN_PATTERN = re.compile(
    r'"[^"]*"|[\\_*].|\[[^]]*\]|AM/PM|General|y+|m+|d+|h+|s+|[#0?][#0?,.]*|.', re.I
)


def _format_literal(token: str) -> str:
    """Return the text that `token` displays: a currency symbol, a literal, or nothing."""
    if token[0] == "[":
        return token[2:-1].partition("-")[0] if token[1] == "$" else ""
    return "" if token[0] in "_*" else token.strip('"').removeprefix("\\")


def _format_datetime(value: datetime, tokens: list[str]) -> str:
    fields = "".join(token[0].lower() if token[0].lower() in "ymdhs" else " " for token in tokens)
    hour = (value.hour % 12 or 12) if "AM/PM" in tokens else value.hour
    token_texts = []
    for index, (token, field) in enumerate(zip(tokens, fields, strict=True)):
        # "m" is the minute after an hour field or before a second field, and otherwise the month.
        is_minute = fields[:index].strip().endswith("h") or (
            fields[index + 1 :].strip().startswith("s")
        )
        field_values = {
            "d": value.day,
            "h": hour,
            "m": value.minute if is_minute else value.month,
            "s": value.second,
        }
        if field == "y":
            token_texts.append(str(value.year)[-2 if len(token) < 3 else 0 :])
        elif field in "md" and len(token) > 2:  # the name of the month or weekday
            directive = "%b" if field == "m" else "%a"
            token_texts.append(value.strftime(directive.upper() if len(token) > 3 else directive))
        elif field in field_values:
            token_texts.append(str(field_values[field]).zfill(len(token)))
        else:
            token_texts.append(value.strftime("%p") if token == "AM/PM" else _format_literal(token))
    return "".join(token_texts)


def _format_number(value: float, tokens: list[str]) -> str:
    general_text = f"{value:.15g}" if isinstance(value, float) else str(value)
    digit_tokens = [token for token in tokens if token[0] in "#0?"]
    # Fraction and scientific formats have several digit tokens, and fall back to General.
    if len(digit_tokens) != 1 or not abs(value) < 1e20:
        return general_text
    integer_format, _, fraction_format = digit_tokens[0].partition(".")
    scaled_value = Decimal(general_text).scaleb(2 * tokens.count("%"))
    rounded_value = scaled_value.quantize(
        Decimal(1).scaleb(-len(fraction_format)), ROUND_HALF_UP, Context(prec=400)
    )
    integer_digits, _, fraction_digits = format(
        rounded_value, ",f" if "," in integer_format else "f"
    ).partition(".")
    fraction_digits = fraction_digits.rstrip("0").ljust(fraction_format.count("0"), "0")
    number_text = integer_digits.zfill(integer_format.count("0"))
    if fraction_digits:
        number_text += f".{fraction_digits}"
    return "".join(
        number_text if token == digit_tokens[0] else _format_literal(token) for token in tokens
    )


def format_cell(cell: Any, epoch: datetime) -> str:
    """Return the displayed text of an openpyxl `cell`. `epoch` is the workbook's date epoch."""
    value = cell.value
    if value is None or isinstance(value, (str, timedelta)):
        return "" if value is None else unescape(str(value))
    if isinstance(value, bool):
        return str(value).upper()
    locale_format = _LOCALE_FORMAT_BY_ID.get(cell.style_array.numFmtId)
    tokens = _FORMAT_TOKEN_PATTERN.findall((locale_format or cell.number_format).split(";")[0])
    if locale_format and not isinstance(value, date | time):
        value = from_excel(value, epoch)
    if isinstance(value, time):
        return _format_datetime(datetime.combine(epoch, value), tokens)
    if isinstance(value, date):
        return _format_datetime(datetime.fromisoformat(value.isoformat()), tokens)
    return _format_number(value, tokens)

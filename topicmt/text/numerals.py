"""What a number is worth however it is written, and how another language writes it."""

import re
from decimal import Decimal

from topicmt.text.languages import UNSPACED

# 35万 and 1億2000万. A few words, such as 万向 (universal), only look like them after a numeral.
MYRIADS = (
    r"(?:(?:\d[千百]|\d{1,4}(?:,\d{3})?(?:\.\d{1,4})?)(?:[億亿]|[万萬](?![向能用有])))++"
    r"(?:\d[千百]|\d{1,4}(?![\d.,]\d|[A-Za-z]))?"
)
NUMBER = re.compile(rf"[-−]?\.?\d+(?:[.,:]\d+)*|{MYRIADS}")
_MYRIAD_PART = re.compile(r"([\d,.]+)([千百]?)([億亿万萬]?)")
_POWERS = {"": 0, "百": 2, "千": 3, "万": 4, "萬": 4, "億": 8, "亿": 8}
_GROUP_MARK = re.compile(r"(?<=\d)[.,](?=\d{3}(?!\d))")
_DECIMAL_COMMA = frozenset(
    "af be bg ca cs da de el es et eu fi fr gl hr hu id is it lt lv nb nl nn no pl pt ro ru sk sl sr sv "
    "tr uk vi".split()
)
_AMOUNT = r"[-−]?(?:\d+|[1-9]\d{0,2}(?:GROUP\d{3})+)(?:POINT\d+)?"
_IS_AMOUNT = {
    True: re.compile(_AMOUNT.replace("GROUP", r"\.").replace("POINT", ",")).fullmatch,
    False: re.compile(_AMOUNT.replace("GROUP", ",").replace("POINT", r"\.")).fullmatch,
}
_SWAPPED_MARKS = str.maketrans(".,", ",.")
# Where marks part labels, not digits: (14,16), 1,2-diol, claims 1,2 and section 3.1.
_LABELS_BEFORE = re.compile(
    r"(?i)(?:\b(?:ansprüche?n?|anspruch|claims?|revendications?|fig|figur[ea]?[ns]?|abb|nos?|nr|v|ver|"
    r"versions?|release|section|chapter|table|step|example|item)\.?|§) ?$"
)
_NAME_BEFORE = re.compile(r"\S +[A-Z][A-Za-z]+ $")
_LIST_OPENS, _LIST_CLOSES = re.compile(r"[(\[](?:\d\w*[,;] ?)*$"), re.compile(r"(?:[,;] ?\d\w*)*[)\]]")
_LOCANT = re.compile(r"-(?!fach|fold)[^\W\d]|['′]")
CONTEXT_CHARACTERS = 30
_MONTHS = frozenset(f"{month:{width}}" for month in range(1, 13) for width in ("", "02"))
_COUNTER = re.compile("[一-鿿つヶカヵ]|か[月所国]|[A-Za-zÀ-ӿ]")

# 平成16年（2004年） and 2004年（平成16年）: one date in two calendars.
_ERA_DATE = r"(?<!\d)\d\d?年(?:閏?\d\d?月(?:\d\d?日)?(?=[^年]{1,24}年\d\d?月))?"
_REPEATED_DATE = re.compile(
    rf"({_ERA_DATE})(?:_?[（(]旧暦[)）]| )*[（(]\d{{3,4}}年"
    rf"|\d{{3,4}}年 ?[（(][^\d）]{{2,12}}({_ERA_DATE})[)）]"
)


def repeated_dates(text: str) -> list[range]:
    """Where a date by a Japanese era stands beside the same date by the common one."""
    return [range(*date.span(date.lastindex or 0)) for date in _REPEATED_DATE.finditer(text)]


def is_month(token: str, following: str) -> bool:
    return following in ("月", "月份") and token in _MONTHS


def is_counted(following: str) -> bool:
    """Whether a numeral before this word may be a quantity, and not a label."""
    return bool(_COUNTER.match(following))


def is_spelt_number(token: str) -> bool:
    """Such as 二十 or 三代."""
    return token[0].isnumeric() and token.isalpha()


def _has_myriads(number: str) -> bool:
    return not _POWERS.keys().isdisjoint(number)


def _in_full(myriads: str) -> str:
    parts = _MYRIAD_PART.findall(myriads)
    total = sum(Decimal(part.replace(",", "")).scaleb(_POWERS[a] + _POWERS[b]) for part, a, b in parts)
    return f"{total:,.0f}"


def number_value(number: str) -> str:
    """The same for 0,5 and 0.5, and for 10.000, 10,000 and 1万."""
    written = _in_full(number) if _has_myriads(number) else number.replace("−", "-")
    return (written if written.startswith("0") else _GROUP_MARK.sub("", written)).replace(",", ".")


def _is_label(number: str, before: str, after: str, has_comma: bool) -> bool:
    if number.startswith("0"):
        return False
    if _LABELS_BEFORE.search(before) or _LOCANT.match(after):
        return True
    if has_comma:
        return bool(_LIST_OPENS.search(before) and _LIST_CLOSES.match(after))
    return "." in number and (not before or bool(_NAME_BEFORE.search(before)))  # a heading; Python 3.11


def localised(number: str, before: str, after: str, source: str, target: str) -> str:
    """A number as the target language writes it, given the text around it. In doubt it stays as it is."""
    if _has_myriads(number):
        if target in UNSPACED:
            return number
        return _in_full(number).translate(_SWAPPED_MARKS if target in _DECIMAL_COMMA else {})
    has_comma = source in _DECIMAL_COMMA
    if has_comma == (target in _DECIMAL_COMMA) or not _IS_AMOUNT[has_comma](number):
        return number
    return number if _is_label(number, before, after, has_comma) else number.translate(_SWAPPED_MARKS)

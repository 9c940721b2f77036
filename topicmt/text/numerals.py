"""What a number is worth however it is written, and how another language writes it."""

import re
from decimal import Decimal

from topicmt.text.languages import UNSPACED

_BELOW_MYRIAD = r"零?(?:\d千(?:\d百)?(?:\d十)?\d{0,3}|\d百(?:\d十)?\d{0,2}|\d{1,4}(?:,\d{3})?(?:\.\d{1,4})?)"
# A few words only look like a unit after a numeral, as 万向 (universal) does. 兆 alone is also "mega".
_MYRIAD = r"(?:[万萬][億亿]|[億亿]|兆(?=\d[\d,千百]*[億亿])|[万萬](?!向|用电?表|有引|能[^量源]))"
MYRIADS = rf"(?=\d)(?:{_BELOW_MYRIAD}{_MYRIAD}){{1,4}}+(?:{_BELOW_MYRIAD}(?![.,]?\d|[A-Za-z]))?"
NUMBER = re.compile(rf"[-−+]?\.?\d+(?:[.,:]\d+)*|{MYRIADS}")
_MYRIAD_GROUP, _DIGITS = re.compile("([^万萬億亿兆]+)([万萬億亿兆]*)"), re.compile(r"([\d.]+)([千百十]?)")
_POWERS = {"十": 1, "百": 2, "千": 3, "万": 4, "萬": 4, "億": 8, "亿": 8, "兆": 12}
_RANGE_OF_MYRIADS = re.compile(r"(?:[-~〜～至到、]|から)([\d.]+)([万萬億亿]+)")  # 3至5万
GROUP_MARK = re.compile(r"(?<=\d)[.,](?=\d{3}(?!\d))")
_DECIMAL_COMMA = frozenset(
    "af be bg ca cs da de el es et eu fi fr gl hr hu id is it lt lv nb nl nn no pl pt ro ru sk sl sr sv "
    "tr uk vi".split()
)
_AMOUNT = r"(?<![\w.,])(?:\d+|[1-9]\d{0,2}(?:GROUP\d{3})+)(?:POINT\d+)?(?![.,]?\d)"
_AMOUNTS = {
    True: re.compile(_AMOUNT.replace("GROUP", r"\.").replace("POINT", ",")),
    False: re.compile(_AMOUNT.replace("GROUP", ",").replace("POINT", r"\.")),
}
_SWAPPED_MARKS = str.maketrans(".,", ",.")
# Where marks part labels, not digits: (14,16), 1,2-diol, claims 1,2 and section 3.1.
_LABELS_BEFORE = re.compile(
    r"(?i)(?:anspr[uü]che?[ns]?|§|\b(?:claims?|revendications?|fig|figur[ea]?[ns]?|abb|nos?|nr|v|ver|item|"
    r"versions?|release|section|chapter|table|step|example|abschnitt|absatz|tabelle|kapitel|schritt)\.?) ?$"
)
_NAME_BEFORE = re.compile(r"\S +[A-Z][A-Za-z]+ $")
_NEXT_IN_LIST = r"(?:[-,;] ?| (?:und|oder|bis|et|ou) )"
_LIST_OPENS = re.compile(rf"[(\[](?:\d\w*{_NEXT_IN_LIST})*$")
_LIST_CLOSES = re.compile(rf"(?:{_NEXT_IN_LIST}\d\w*)*[)\]]")
_LOCANT, _TWO_SIGNS = re.compile(r"-[^\W\d]|['′]"), re.compile(r"\d{2,},\d{2,}")
_UNIT = re.compile(
    r"(?:(?: ?[-–] ?| (?:bis|to|à) )[\d.,]+)?[- ]?(?:[%‰°℃€$×]|x ?\d|Gew|Vol|[Mm]ol|fach|fold|Lit|Proz|Grad|"
    r"Euro|Mi[lo]|(?:[µμnmckMG]?(?:[mglLsVAWNJKΩ]|Hz|Pa|bar|eV)|h|min|ppm|wt)(?![^\W\d²³]))"
)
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
    total = sum(
        Decimal(digits).scaleb(sum(_POWERS[unit] for unit in small + large))
        for group, large in _MYRIAD_GROUP.findall(myriads.replace(",", ""))
        for digits, small in _DIGITS.findall(group)
    )
    return f"{total:,.0f}"


def number_value(number: str) -> str:
    """The same for 0,5 and 0.5, and for 10.000, 10,000 and 1万."""
    written = _in_full(number) if _has_myriads(number) else number.replace("−", "-")
    return (written if written.startswith("0") else GROUP_MARK.sub("", written)).replace(",", ".")


def _is_label(number: str, before: str, after: str, has_comma: bool) -> bool:
    if number.startswith("0") or _UNIT.match(after):
        return False
    if _LABELS_BEFORE.search(before) or _LOCANT.match(after):
        return True
    if has_comma:
        return bool(
            _TWO_SIGNS.fullmatch(number) or (_LIST_OPENS.search(before) and _LIST_CLOSES.match(after))
        )
    return "." in number and (not before or bool(_NAME_BEFORE.search(before)))  # a heading; Python 3.11


def localised(token: str, before: str, after: str, source: str, target: str) -> str:
    """A token's numbers as the target language writes them. In doubt they stay as they are."""
    if source in UNSPACED and target not in UNSPACED and NUMBER.fullmatch(token):
        upper = _RANGE_OF_MYRIADS.match(after) if token.isdecimal() and len(token) < 5 else None
        token += upper[2] if upper and upper[1].isdecimal() and int(token) < int(upper[1]) else ""
        token = _in_full(token) if _has_myriads(token) else token
    has_comma = source in _DECIMAL_COMMA
    if has_comma == (target in _DECIMAL_COMMA):
        return token

    def convert(amount: re.Match[str]) -> str:
        around = before + token[: amount.start()], token[amount.end() :] + after
        return amount[0] if _is_label(amount[0], *around, has_comma) else amount[0].translate(_SWAPPED_MARKS)

    return _AMOUNTS[has_comma].sub(convert, token)

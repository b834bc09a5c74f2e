"""Excel's number formats, as an English spreadsheet shows them. Doubtful ones are refused."""

from __future__ import annotations

import re
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import lru_cache

from agentv_plugins.toolkit.tables.workbooks.sheets import doubtful

GENERAL = "General"
_SYSTEM_DATE = "[$-F800]m/d/yyyy"
_BUILT_IN = dict(
    [
        *enumerate([GENERAL, "0", "0.00", "#,##0", "#,##0.00"]),
        *enumerate(["0%", "0.00%", "0.00E+00", "# ?/?", "# ??/??", _SYSTEM_DATE], 9),
        *enumerate(["d-mmm-yy", "d-mmm", "mmm-yy", "h:mm AM/PM", "h:mm:ss AM/PM"], 15),
        *enumerate(["h:mm", "h:mm:ss", f"{_SYSTEM_DATE} h:mm"], 20),
        *enumerate(["#,##0;(#,##0)"] * 2 + ["#,##0.00;(#,##0.00)"] * 2, 37),
        *enumerate(["mm:ss", "[h]:mm:ss", "mm:ss.0", "##0.0E+0", "@"], 45),
    ]
)
_TOKEN = re.compile(
    r"""(?isx) "(?P<quoted>[^"]*)" | \\(?P<escaped>.)
    | \[\$(?P<currency>[^]-]*)(?:-(?P<locale>[^]]*))?\]
    | (?P<ignored>[_*]. | \[(?:black|blue|cyan|green|magenta|red|white|yellow|color\s*\d+)\])
    | general | am/pm | \[[^]]*\] | e[+-] | y+ | m+ | d+ | h+ | s+ | ."""
)
_MARKS = frozenset("0#?.,%@;/")
_ENGLISH = re.compile(r"(?i)en\b.*|0*[\da-f]?[048c]09")
_SYSTEM = re.compile(r"(?i)f[48]00|x-sys.*")
_LAYOUT = re.compile(r"(?P<whole>[#?0,]*?)(?P<scale>,*)(?:\.(?P<part>0*[#?]*)(?P<more>,*))?")
_MONTHS = "January February March April May June July August September October November December"
_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_EPOCH = datetime(1899, 12, 30)
_UNITS = {"h": 3600, "m": 60, "s": 1}
_EXACT = Context(prec=700, rounding=ROUND_HALF_UP)

Section = list[tuple[str, str]]
"""Each code of one part of a format, in lower case. Text that is shown as it is has no code."""


class _UnsureError(Exception):
    pass


def built_in(number: int) -> str:
    """The format that a workbook need not spell out. The others differ by country."""
    return _BUILT_IN.get(number, f"[built-in format {number}]")


def serial(moment: str) -> float:
    """An ISO 8601 date or time as the number of days that a spreadsheet would store."""
    whole = moment if "-" in moment else f"{_EPOCH.date()}T{moment.lstrip('T')}"
    return (datetime.fromisoformat(whole).replace(tzinfo=None) - _EPOCH) / timedelta(days=1)


@lru_cache(maxsize=1024)
def _sections(code: str) -> list[Section]:
    sections: list[Section] = [[]]
    for token in _TOKEN.finditer(code):
        text = token["quoted"] or token["escaped"] or token["currency"] or ""
        if token[0] == ";":
            sections.append([])
        elif token.lastgroup:
            sections[-1] += [("locale", token["locale"])] if token["locale"] else []
            sections[-1].append(("", text))
        elif token[0] in _MARKS or token[0][0] == "[" or re.match("[A-Za-z]", token[0]):
            sections[-1].append((token[0].lower(), token[0]))
        else:
            sections[-1].append(("", token[0]))
    return sections


def shown_text(text: str, code: str) -> str:
    """Text in a cell whose format may add to it, as `"No. "@` does."""
    last = _sections(code)[-1]
    if not text or ("@", "@") not in last:
        return text
    before, *after = "".join("\0" if c == "@" else t for c, t in last if c != "locale").split("\0")
    return text.join([before.lstrip(), *after[:-1], after[-1].rstrip()])


def shown_number(value: float, code: str, *, from_1904: bool = False) -> str:
    number = Decimal(f"{value:.15g}")  # the digits that a spreadsheet itself keeps
    if not number.is_finite() or (abs(number) >= 10**15 and "E+" not in code.upper()):
        return doubtful(f"{value:.0f}", "has more digits than a spreadsheet keeps; type it as text")
    if code == GENERAL:
        return f"{number:f}"
    sections = [each for each in _sections(code)[:3] if ("@", "@") not in each] or _sections(
        GENERAL
    )
    index = 1 if number < 0 else 2 if number == 0 else 0
    section = sections[index if index < len(sections) else 0]
    is_moment = any(re.match(r"\[?[ymdhs]+\]?$", kind) for kind, _ in section)
    epoch = datetime(1904, 1, 1) if from_1904 else _EPOCH
    try:
        if any(re.match(r"\[(?![hms]+\])", kind) for each in sections for kind, _ in each):
            raise _UnsureError
        if is_moment:
            return _moment(Decimal(value), section, epoch).strip()
        text = _number(abs(number), section).strip()
        signed = number < 0 and len(sections) == 1 and re.search("[1-9]", text)
        return f"-{text}" if signed else text
    except (_UnsureError, OverflowError):
        if not (is_moment and 0 <= value < 2_900_000):
            why = f"has the format {code}, which agentv cannot show; choose another, or type text"
            return doubtful(f"{number:f}", why)
        moment = epoch + timedelta(seconds=round(value * 86400))
        return doubtful(
            moment.isoformat(" ").removesuffix(" 00:00:00"),
            "is a date or time that may be shown differently on each computer; "
            "give it a custom format such as yyyy-mm-dd or hh:mm, or type it as text",
        )


def _number(number: Decimal, section: Section) -> str:
    section = [token for token in section if token[0] != "locale"]
    kinds = [kind for kind, _ in section]
    if not {"", "general", "e+", "e-", *"0#?.,%"}.issuperset(kinds):
        raise _UnsureError
    number = number.scaleb(2 * kinds.count("%"))
    places = [at for at, kind in enumerate(kinds) if kind not in ("", "%")]
    if not places or "general" in kinds:
        return "".join(f"{number:f}" if kind == "general" else text for kind, text in section)
    before, after = (
        "".join(text for _, text in part)
        for part in (section[: places[0]], section[places[-1] + 1 :])
    )
    inside = section[places[0] : places[-1] + 1]
    layout = "".join(kind or "_" for kind, text in inside if text)
    if scientific := re.fullmatch(r"0(\.0+)?e\+(0+)", layout):
        digits = Context(len(scientific[1] or "0"), ROUND_HALF_UP).plus(number)
        power = digits.adjusted() if digits else 0
        mantissa = _digits(digits.scaleb(-power), f"0{scientific[1] or ''}")
        letter = inside[layout.index("e")][1][0]
        return f"{before}{mantissa}{letter}{power:+0{len(scientific[2]) + 1}}{after}"
    if "_" not in layout:
        return before + _digits(number, layout) + after
    if set(layout) - set("0#_"):
        raise _UnsureError
    # A pattern such as (000) 000-0000 is filled from the right.
    left, pieces = list(_digits(number, layout.replace("_", ""))), []
    for kind, text in reversed(inside):
        pieces.append(text if not kind else left.pop() if left else "")
    return before + "".join([*left, *reversed(pieces)]) + after


def _digits(number: Decimal, layout: str) -> str:
    if not (found := _LAYOUT.fullmatch(layout)):
        raise _UnsureError
    decimals = found["part"] or ""
    number = number.scaleb(-3 * len(found["scale"] + (found["more"] or "")))
    rounded = _EXACT.quantize(number, Decimal(1).scaleb(-len(decimals)))
    whole, _, part = f"{rounded:f}".partition(".")
    whole = whole.lstrip("0").zfill(len(found["whole"].replace(",", "").lstrip("#?")))
    if "," in found["whole"]:
        whole = re.sub(r"(?<=\d)(?=(?:\d{3})+$)", ",", whole)
    part = part.rstrip("0").ljust(decimals.count("0"), "0")
    if "." in layout and not part:  # Excel shows the point, and LibreOffice does not
        raise _UnsureError
    return f"{whole}.{part}" if part else whole


def _moment(days: Decimal, section: Section, epoch: datetime) -> str:
    kinds = [kind for kind, _ in section]
    locales = [text for kind, text in section if kind == "locale"]
    is_foreign = not all(map(_ENGLISH.fullmatch, locales))
    if days < 0 or any(_SYSTEM.fullmatch(name) or len(name.lstrip("0")) > 5 for name in locales):
        raise _UnsureError
    decimals = kinds.count("0")
    ticks = int((days * 86400).scaleb(decimals).to_integral_value(ROUND_HALF_UP))
    seconds, fraction = divmod(ticks, 10**decimals)
    moment, digits = epoch + timedelta(seconds=seconds), iter(f"{fraction:0{decimals}}")
    hour = (moment.hour % 12 or 12) if "am/pm" in kinds else moment.hour
    units = [kind.strip("[]")[0] for kind in kinds if re.match(r"\[?[ymdhs]", kind)]
    pieces, seen = [], 0
    for kind, text in section:
        if kind in ("", ".", ",", "/", "0", "locale"):
            pieces.append(next(digits) if kind == "0" else "" if kind == "locale" else text)
        elif kind == "am/pm" and not is_foreign:
            pieces.append("AM" if moment.hour < 12 else "PM")
        elif kind[0] == "[":
            pieces.append(f"{seconds // _UNITS[kind[1]]:0{len(kind) - 2}}")
        elif kind in ("h", "hh", "s", "ss"):
            pieces.append(f"{hour if kind[0] == 'h' else moment.second:0{len(kind)}}")
        elif kind in ("m", "mm") and ("h" in units[:seen][-1:] or "s" in units[seen + 1 :][:1]):
            pieces.append(f"{moment.minute:0{len(kind)}}")
        elif moment < datetime(1900, 3, 1):  # Excel alone has a 29 February 1900
            raise _UnsureError
        else:
            pieces.append(_of_date(moment, kind, is_foreign))
        seen += bool(re.match(r"\[?[ymdhs]", kind))
    return "".join(pieces)


def _of_date(moment: datetime, kind: str, is_foreign: bool) -> str:
    if kind[0] == "y":
        return f"{moment.year}" if len(kind) > 2 else f"{moment.year % 100:02}"
    if kind in ("m", "mm", "d", "dd"):
        return f"{moment.month if kind[0] == 'm' else moment.day:0{len(kind)}}"
    if is_foreign or kind not in ("mmm", "mmmm", "ddd", "dddd"):
        raise _UnsureError
    name = _MONTHS.split()[moment.month - 1] if kind[0] == "m" else _DAYS.split()[moment.weekday()]
    return name if len(kind) == 4 else name[:3]

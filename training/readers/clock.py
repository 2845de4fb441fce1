"""Timestamps as phones in any locale write them."""

import re
from datetime import date
from functools import lru_cache

_AFTERNOON = re.compile(
    r"p\.? ?m|nachm|mittag|abends|tarde|noche|noite|下午|晚上|中午|傍晚|午後|오후|م|μ\.? ?μ|ös|ch$"
    r"|пп|शाम|दोपहर|du\.",
    re.IGNORECASE,
)
_MORNING = re.compile(
    r"a\.? ?m|vorm|morgens|nachts|mañana|manhã|madrugada|上午|凌晨|清晨|早上|午前|오전|ص|π\.? ?μ"
    r"|öö|sa$|дп|सुबह|de\.",
    re.IGNORECASE,
)
_DATE = r"(?P<date>\d{1,4}[./\-年] ?\d{1,2}[./\-月] ?\d{1,4})"
_DAY_AND_MONTH = r"(?P<date>\d{1,2}[./]\d{1,2})"
_TIME = r"(?P<hour>\d{1,2})(?:[:.]| ?h ?)(?P<minute>\d\d)(?:[:.](?P<second>\d\d))?"
# Around the time there may be a word for "at", "year" or the part of the day.
_THEN_TIME = rf"(?P<before>[^\d:\n]{{1,14}}){_TIME}(?P<after>[^\d:\]\n]{{0,16}}?)"
DATE_THEN_TIME = _DATE + _THEN_TIME
DAY_THEN_TIME = _DAY_AND_MONTH + _THEN_TIME
TIME_THEN_DATE = rf"(?P<before>[^\d:\s\[]{{0,3}} ?){_TIME}(?P<after>[^\d:\n]{{1,10}}){_DATE}"

_ORDERS = ((2, 1, 0), (2, 0, 1), (0, 1, 2))  # where the year, month and day stand
_UNKNOWN_DAYS = 2
_LEAP_YEAR = 2000  # for a date that has no year


class Clock:
    """Turns one file's timestamps into seconds, of which only the differences mean anything.

    Pairing needs only the gap between neighbouring messages, so 01/02/24 need not be settled:
    the gap is the smallest under the orders of day and month that every date so far allows.
    """

    def __init__(self) -> None:
        self._date = ""
        self._days: dict[tuple[int, int, int], int] = {}  # the last date, under each order
        self._day = 0

    def seconds(self, stamp: re.Match[str]) -> float:
        if stamp["date"] != self._date:
            self._advance(stamp["date"])
        hour = _hour(int(stamp["hour"]), stamp["before"], stamp["after"])
        minutes = (self._day * 24 + hour) * 60 + int(stamp["minute"])
        return minutes * 60.0 + int(stamp["second"] or 0)

    def _advance(self, text: str) -> None:
        days = _readings([*map(int, re.findall(r"\d+", text)), _LEAP_YEAR])
        shared = {order: day for order, day in days.items() if order in self._days}
        gaps = (abs(day - self._days[order]) for order, day in shared.items())
        self._day += min(gaps, default=_UNKNOWN_DAYS)
        self._date, self._days = text, shared or days


def _readings(numbers: list[int]) -> dict[tuple[int, int, int], int]:
    days = {}
    for order in _ORDERS:
        year, month, day = (numbers[index] for index in order)
        try:
            days[order] = date(year if year > 99 else 2000 + year, month, day).toordinal()
        except ValueError:
            continue
    return days


@lru_cache(maxsize=256)
def _hour(hour: int, before: str, after: str) -> int:
    words = " ".join(f"{before} {after}".replace(",", " ").split())
    if _MORNING.search(words):
        return hour % 12 if hour <= 12 else hour
    return hour % 12 + 12 if _AFTERNOON.search(words) else hour

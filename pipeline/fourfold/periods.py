"""Periods, ages and windows. A period is a local start time with no zone attached."""

import re
from calendar import monthrange
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, tzinfo

from fourfold.errors import InputError, shown, suggestion

FIXED_LENGTHS = {"hour": timedelta(hours=1), "day": timedelta(days=1), "week": timedelta(weeks=1)}
MONTHS = {"month": 1, "quarter": 3, "year": 12}
AGE_UNITS = {"h": "hour", "d": "day", "w": "week", "mo": "month", "q": "quarter", "y": "year"}
AGE = re.compile(r"(\d{1,6}) ?(h|d|w|mo|q|y|hour|day|week|month|quarter|year)s?", re.IGNORECASE | re.ASCII)


def zone(name: str) -> tzinfo:
    if name.upper() == "UTC":
        return UTC
    import zoneinfo

    try:
        return zoneinfo.ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        hint = suggestion(name, zoneinfo.available_timezones())
        raise InputError(f"--tz {shown(name)} is not a time zone such as Europe/Paris.{hint}") from None


def floor(moment: datetime, grain: str) -> datetime:
    """The start of the period that a local time falls in."""
    hour = moment.replace(minute=0, second=0, microsecond=0)
    day = hour.replace(hour=0)
    if grain in MONTHS:
        return day.replace(day=1, month=moment.month - (moment.month - 1) % MONTHS[grain])
    return {"hour": hour, "day": day, "week": day - timedelta(days=moment.weekday())}[grain]


def shift(moment: datetime, grain: str, steps: int) -> datetime:
    if grain in FIXED_LENGTHS:
        return moment + steps * FIXED_LENGTHS[grain]
    year, month = divmod(moment.year * 12 + moment.month - 1 + steps * MONTHS[grain], 12)
    return moment.replace(year=year, month=month + 1, day=min(moment.day, monthrange(year, month + 1)[1]))


def spelled(moment: datetime) -> str:
    """As --since and --until take it."""
    return moment.isoformat(timespec="minutes").removesuffix("T00:00")


def span(first: datetime, last: datetime) -> str:
    return spelled(first) if first == last else f"{spelled(first)} to {spelled(last)}"


@dataclass(frozen=True)
class Window:
    """The periods from `since` up to, but without, `until`. None is an open end."""

    since: datetime | None = None
    until: datetime | None = None

    def __bool__(self) -> bool:
        return bool(self.since or self.until)

    def __str__(self) -> str:
        ends = (("--since", self.since), ("--until", self.until))
        return " ".join(f"{flag} {spelled(end)}" for flag, end in ends if end)

    def holds(self, column: str) -> str:
        """The SQL condition. A window with no ends covers rows with no period too."""
        ends = ((">=", self.since), ("<", self.until))
        return " and ".join(f"{column} {sign} timestamp '{end}'" for sign, end in ends if end) or "true"

    def move_back(self, moment: datetime, grain: str) -> datetime:
        """Back by the length of this closed window, which for months is not a number of days."""
        assert self.since and self.until
        if grain in FIXED_LENGTHS:
            return moment - (self.until - self.since)
        return shift(moment, "month", (self.since.year - self.until.year) * 12 + self.since.month - self.until.month)


class Clock:
    """Reads dates and ages in one zone, counting back from --as-of."""

    def __init__(self, tz: str, as_of: str | date | None) -> None:
        self.zone = zone(tz)
        self.stated = as_of is not None
        self.now = self.local(datetime.now(UTC)) if as_of is None else self.moment(str(as_of), "--as-of")

    def local(self, moment: datetime) -> datetime:
        return moment.astimezone(self.zone).replace(tzinfo=None, fold=0) if moment.tzinfo else moment

    def moment(self, text: str, flag: str) -> datetime:
        try:
            moment = self.local(datetime.fromisoformat(text.strip()))
        except (ValueError, OverflowError):
            moment = None
        if moment is None or not 1000 <= moment.year <= 9000:
            ages = "" if flag == "--as-of" else " or an age such as 36h, 14d, 2w, 3mo or 1y"
            raise InputError(f"{flag} {shown(text)} is not a date such as 2027-01-31{ages}.")
        return moment

    def ago(self, age: str, flag: str) -> datetime:
        match = AGE.fullmatch(age.strip())
        if not match:
            raise InputError(f"{flag} {shown(age)} is not an age such as 36h, 14d, 2w, 3mo or 1y.")
        steps, unit = int(match[1]), AGE_UNITS.get(match[2].lower(), match[2].lower())
        try:
            if unit == "hour":  # Hours are real ones, also across a change of the clocks.
                return self.local(shift(self.now.replace(tzinfo=self.zone).astimezone(UTC), unit, -steps))
            return self.moment(str(shift(self.now, unit, -steps)), flag)
        except (ValueError, OverflowError):
            raise InputError(f"{flag} {shown(age)} reaches back too far.") from None

    def boundary(self, value: str | date | None, grain: str, flag: str) -> datetime | None:
        if value is None:
            return None
        if AGE.fullmatch(str(value).strip()):
            return floor(self.ago(str(value), flag), grain)
        moment = self.moment(str(value), flag)
        start = floor(moment, grain)
        if start != moment:
            nearest = f"{spelled(start)} or {spelled(shift(start, grain, 1))}"
            raise InputError(f"{flag} {value} is not the start of one {grain} in {self.zone}. Use {nearest}.")
        return moment

    def window(self, since: str | date | None, until: str | date | None, grain: str) -> Window:
        default_until = floor(self.now, grain) if self.stated else None
        window = Window(self.boundary(since, grain, "--since"), self.boundary(until, grain, "--until") or default_until)
        if window.since and window.until and window.since >= window.until:
            raise InputError(f"the window {window} holds no {grain}: it must end after it starts.")
        return window

"""The lab's one time zone. Times are stored in UTC, and are typed and shown in this zone.

Entries are checked before they meet a session, so each request, job and command first calls `use`.
Until the lab has a zone, this machine's own stands in.
"""

from contextvars import ContextVar
from datetime import UTC, date, datetime, time
from zoneinfo import ZoneInfo

from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from alloyloop.lab.storage import lab_settings

_SETTING = "time_zone"
_IN_USE: ContextVar[ZoneInfo | None] = ContextVar("time_zone", default=None)


class TimeZoneIn(BaseModel):
    time_zone: ZoneInfo = Field(description="Its IANA name, such as Europe/Oslo.")


class DateOnly(datetime):
    """Noon of a day that was given without a time."""


def read(db: Session) -> ZoneInfo | None:
    name = lab_settings.read(db, _SETTING).get("name")
    return ZoneInfo(name) if name else None


def write(db: Session, zone: ZoneInfo) -> None:
    """Times that are already stored stay the same moments."""
    if zone != read(db):
        lab_settings.write(db, _SETTING, {"name": zone.key})


def use(zone: ZoneInfo | None) -> None:
    _IN_USE.set(zone)


def in_use() -> ZoneInfo | None:
    return _IN_USE.get()


def local(moment: datetime) -> datetime:
    """As the lab's clocks show it. A moment with no offset is taken to be theirs already."""
    return in_utc(moment).astimezone(in_use())


def in_utc(moment: datetime) -> datetime:
    return moment.replace(tzinfo=moment.tzinfo or in_use()).astimezone(UTC)


def is_before(moment: datetime, other: datetime) -> bool:
    """A date with no time is before nothing on its own day."""
    return moment < (start_of_day(other) if isinstance(moment, DateOnly) else other)


def start_of_day(moment: datetime) -> datetime:
    return in_utc(datetime.combine(local(moment).date(), time()))


def noon(day: date) -> DateOnly:
    moment = in_utc(datetime.combine(day, time(12)))
    return DateOnly.combine(moment.date(), moment.timetz())

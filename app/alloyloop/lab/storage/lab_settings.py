"""Choices that hold for the whole lab and travel with its record."""

from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session

from alloyloop.lab.storage.database import author
from alloyloop.lab.tables.base import Json
from alloyloop.lab.tables.bookkeeping import Change, LabSetting

_VALUE = select(LabSetting.value).where(LabSetting.name == bindparam("name"))


def read(db: Session, name: str) -> Json:
    """The setting's value, or an empty mapping if it was never set."""
    return db.scalar(_VALUE, {"name": name}) or {}


def write(db: Session, name: str, value: Json) -> None:
    setting = db.scalar(select(LabSetting).where(LabSetting.name == name))
    setting = setting or LabSetting(name=name, value={})
    before, setting.value = setting.value, value
    db.add(setting)
    db.flush()
    change = {"before": {name: before}, "after": {name: value}}
    db.add(Change(by=author(db), subject=setting.__tablename__, subject_id=setting.id, **change))


def is_practice(db: Session) -> bool:
    """Whether this is the demo's lab, in which everything is simulated."""
    return bool(read(db, "practice"))

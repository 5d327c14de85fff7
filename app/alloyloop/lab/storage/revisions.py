"""One clock for the whole record, and the time on it at which each key's data last changed.

A write names the keys that it touches, and knows nothing more about learning. A model is current
when it was trained at or after the revisions of the keys that it reads.
"""

from collections.abc import Iterable

from sqlalchemy import bindparam, func, select, text
from sqlalchemy.orm import Session

from alloyloop.lab.tables.bookkeeping import Revision

CHAMBER_PREFIX = "chamber:"
_CLOCK = "clock"
_READ_CLOCK = select(Revision.revision).where(Revision.key == _CLOCK)
_LATEST = select(func.max(Revision.revision)).where(Revision.key.in_(bindparam("keys")))
_RAISE = text(
    "INSERT INTO revisions (key, revision) VALUES (:key, :revision) "
    "ON CONFLICT (key) DO UPDATE SET revision = excluded.revision"
)


def chamber_key(chamber_id: int) -> str:
    return f"{CHAMBER_PREFIX}{chamber_id}"


def property_key(name: str) -> str:
    return f"property:{name}"


def glass_key(process: str) -> str:
    return f"glass:{process}"


def campaign_key(campaign_id: int) -> str:
    return f"campaign:{campaign_id}"


def spec_key(campaign_id: int) -> str:
    """Moves only when what the campaign wants is edited."""
    return f"spec:{campaign_id}"


def touch(db: Session, *keys: str) -> None:
    """Raise these keys when the transaction commits."""
    db.info.setdefault("touched", set()).update(keys)


def tick(db: Session) -> None:
    """Advance the clock and the touched keys. Runs as the last step of every write."""
    revision = clock(db) + 1
    keys = [_CLOCK, *db.info.pop("touched", ())]
    db.execute(_RAISE, [{"key": key, "revision": revision} for key in keys])


def clock(db: Session) -> int:
    return db.scalar(_READ_CLOCK) or 0


def latest(db: Session, keys: Iterable[str]) -> int:
    return db.scalar(_LATEST, {"keys": list(keys)}) or 0


def everything(db: Session) -> dict[str, int]:
    return dict(db.execute(select(Revision.key, Revision.revision)).all())

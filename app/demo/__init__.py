"""The practice lab. Everything in it is simulated, and it has a database of its own.

Each module here fills a part of it with `fill(db)`, in alphabetical order. One that is
named after a kind of campaign can `simulate` its picks, and `measure` a film made for one.
"""

from types import ModuleType

from sqlalchemy.orm import Session

from app.discovery import modules_in
from app.errors import Conflict
from app.lab import credentials, lab_settings, people
from app.lab.database import Database
from app.lab.tables.base import get
from app.lab.tables.campaigns import Campaign, Recommendation
from app.lab.tables.samples import Sample

VISITOR = "Practice user"


def open_practice_lab(database: Database) -> str:
    """Fill the lab on its first start. Gives the path of a link that signs in."""
    with database.writing("Simulator") as db:
        if not lab_settings.is_practice(db):
            lab_settings.write(db, "practice", {"simulated": True})
            people.add(db, people.PersonIn(name=VISITOR, role="admin"))
            for part in modules_in(__name__).values():
                if hasattr(part, "fill"):
                    part.fill(db)
        _, secret = credentials.issue(
            db, "session", "Practice link", person=people.named(db, VISITOR)
        )
    return f"/practice/{secret}"


def simulate(db: Session, pick_id: int) -> Sample:
    """Make and measure a pick at a click. The module named after its campaign's kind does it."""
    if not lab_settings.is_practice(db):
        raise Conflict("Only the practice lab simulates results. Start it with --demo.")
    pick = get(db, Recommendation, pick_id)
    sample = _simulator(db, pick).simulate(db, pick)
    origin = pick.origin_id and _simulator(db, get(db, Recommendation, pick.origin_id))
    if origin and hasattr(origin, "measure"):
        origin.measure(db, sample)
        db.expire(sample)
    return sample


def _simulator(db: Session, pick: Recommendation) -> ModuleType:
    return modules_in(__name__)[get(db, Campaign, pick.campaign_id).kind]

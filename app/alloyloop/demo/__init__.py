"""The practice lab. Everything in it is simulated, and it has a database of its own."""

from collections.abc import Callable

from sqlalchemy.orm import Session

from alloyloop.demo import chamber, glass, recipe, spin_hall, steps, wafer
from alloyloop.errors import Conflict
from alloyloop.lab.access import credentials, people
from alloyloop.lab.storage import lab_settings
from alloyloop.lab.storage.database import Database
from alloyloop.lab.tables.base import get
from alloyloop.lab.tables.campaigns import Campaign, Recommendation
from alloyloop.lab.tables.samples import Sample

VISITOR = "Practice user"
_PARTS = chamber.fill, glass.fill, spin_hall.fill, recipe.fill, wafer.fill, steps.fill
# By kind of campaign: what makes a pick, and what measures a film that a recipe made for one.
_SIMULATORS: dict[str, Callable[[Session, Recommendation], Sample]] = {
    "calibration": chamber.deposit,
    "glass": glass.simulate,
    "property": spin_hall.simulate,
    "recipe": chamber.deposit,
}
_INSTRUMENTS = {"glass": glass.measure, "property": spin_hall.measure}


def open_practice_lab(database: Database) -> str:
    """Fill the lab on its first start. Gives the path of a link that signs in."""
    with database.writing("Simulator") as db:
        if not lab_settings.is_practice(db):
            lab_settings.write(db, "practice", {"simulated": True})
            people.add(db, people.PersonIn(name=VISITOR, role="admin"))
            for fill in _PARTS:
                fill(db)
        _, secret = credentials.issue(
            db, "session", "Practice link", person=people.named(db, VISITOR)
        )
    return f"/practice/{secret}"


def simulate(db: Session, pick_id: int) -> Sample:
    """Make and measure a pick at a click."""
    if not lab_settings.is_practice(db):
        raise Conflict("Only the practice lab simulates results. Start it with --demo.")
    pick = get(db, Recommendation, pick_id)
    if not (simulator := _SIMULATORS.get(_kind_of(db, pick))):
        raise Conflict("The practice lab cannot simulate this kind of campaign.")
    sample = simulator(db, pick)
    if pick.origin_id:
        origin = get(db, Recommendation, pick.origin_id)
        if measure := _INSTRUMENTS.get(_kind_of(db, origin)):
            measure(db, sample)
            db.expire(sample)
    return sample


def _kind_of(db: Session, pick: Recommendation) -> str:
    return get(db, Campaign, pick.campaign_id).kind

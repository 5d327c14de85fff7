"""What film will these settings give?"""

from dataclasses import dataclass

from pydantic import Field
from sqlalchemy.orm import Session

from alloyloop.lab.chambers import depositions
from alloyloop.lab.definitions import conditions
from alloyloop.lab.definitions.conditions import ConditionsIn
from alloyloop.lab.fields import Entry, Positive
from alloyloop.lab.samples.step_entries import GunSettings
from alloyloop.lab.tables.base import now
from alloyloop.lab.tables.chambers import Chamber
from alloyloop.learning.deposition.chamber_model import stored
from alloyloop.learning.deposition.logbook import dials_of
from alloyloop.learning.engine.versions import Freshness
from alloyloop.science.deposition.model import forecast
from alloyloop.science.estimate import Estimate


class WhatIf(Entry):
    guns: GunSettings = Field(description="Guns that are not listed are off.")
    pressure_mtorr: Positive | None = Field(None, description="By default, the chamber's usual.")
    conditions: ConditionsIn = Field(
        default_factory=dict, description="The model reads the pressure and the gas flows."
    )


@dataclass(frozen=True)
class FilmPrediction:
    """There is no `at_percent` until the model has learned today's targets."""

    at_percent: dict[str, Estimate] | None
    growth_nm_min: Estimate | None
    chance_poisoned: float | None
    notes: list[str]


def predict(db: Session, chamber: Chamber, known: Freshness, entry: WhatIf) -> FilmPrediction:
    lit = depositions.Guns(chamber).lit_settings(entry.guns)
    given = conditions.checked(conditions.by_name(db), entry.conditions, "deposition")
    given |= {"pressure_mtorr": entry.pressure_mtorr} if entry.pressure_mtorr else {}
    notes = [
        note.replace(" ran at ", " would run at ")
        for note in depositions.setting_flags(depositions.lit_guns(chamber, lit, None, now()))
    ]
    fitted = stored(chamber, known)
    if fitted is None:
        return FilmPrediction(None, None, None, notes)
    dials = dials_of(chamber, lit, given)
    poisoned = float(fitted.gas_state(dials).chance[0]) if dials.flows_sccm.any() else None
    film = forecast(fitted, dials).estimates()
    return FilmPrediction(film, fitted.growth_nm_per_min(dials), poisoned, notes)

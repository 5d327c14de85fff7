"""What film will these settings give?"""

from dataclasses import dataclass

from pydantic import Field

from app.lab import depositions
from app.lab.entries import GunSettings
from app.lab.fields import Entry, Positive
from app.lab.tables.base import now
from app.lab.tables.chambers import Chamber
from app.learning.deposition.logbook import settings_of
from app.learning.models.chamber import stored
from app.learning.versions import Freshness
from app.science.deposition import model
from app.science.deposition.dials import Dials
from app.science.estimate import Estimate


class WhatIf(Entry):
    guns: GunSettings = Field(description="Guns that are not listed are off.")
    pressure_mtorr: Positive | None = Field(None, description="By default, the chamber's usual.")


@dataclass(frozen=True)
class Film:
    """There is no `at_percent` until the model has learned today's targets."""

    at_percent: dict[str, Estimate] | None
    growth_nm_min: Estimate | None
    notes: list[str]


def predict(chamber: Chamber, known: Freshness, entry: WhatIf) -> Film:
    lit = depositions.lit_settings(chamber, entry.guns)
    notes = [
        note.replace(" ran at ", " would run at ")
        for note in depositions.doubts(chamber, {"guns": lit, "deposited_at": None}, now(), None)
    ]
    fitted = stored(chamber, known)
    if fitted is None:
        return Film(None, None, notes)
    settings = settings_of(lit)
    growth = fitted.growth_nm_per_min(Dials.of(fitted.guns, [settings], entry.pressure_mtorr))
    return Film(model.predict(fitted, settings, entry.pressure_mtorr), growth, notes)

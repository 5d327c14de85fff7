"""What the lab's other models say about a pick: can it be made, and will it be a glass?"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sqlalchemy.orm import Session

from app.errors import BadInput
from app.lab import revisions
from app.lab.tables.base import get
from app.lab.tables.chambers import Chamber
from app.learning.deposition import logbook
from app.learning.models import glass
from app.learning.models.chamber import makeable
from app.learning.search.spec import PropertySpec
from app.science.composition import Composition
from app.science.deposition.dials import elements_of
from app.science.deposition.reach import Reach
from app.science.glass.alloys import Alloys
from app.science.glass.evidence import Process
from app.science.glass.model import GlassModel


@dataclass(frozen=True)
class Feasible:
    spec: PropertySpec
    reach: Reach | None
    glass_model: GlassModel | None

    @classmethod
    def of(cls, db: Session, spec: PropertySpec) -> "Feasible":
        model = None
        if spec.least_glass_percent:
            model = glass.as_of(db, _process(spec)).current["default"]
        return cls(spec, makeable(db, spec.chamber_id) if spec.chamber_id else None, model)

    @staticmethod
    def check(db: Session, spec: PropertySpec) -> None:
        if spec.chamber_id:
            chamber = get(db, Chamber, spec.chamber_id, "chamber_id")
            if not set(spec.elements) & set(elements_of(logbook.guns_of(chamber))):
                raise BadInput(f"{chamber.name} has none of these elements mounted.", "chamber_id")

    @staticmethod
    def inputs(spec: PropertySpec) -> list[str]:
        keys = [revisions.chamber_key(spec.chamber_id)] if spec.chamber_id else []
        return keys + ([revisions.glass_key(_process(spec))] if spec.least_glass_percent else [])

    def allowed(self, elements: Sequence[str], at_percent: np.ndarray) -> np.ndarray:
        fits = (
            self.reach.allowed(elements, at_percent)
            if self.reach
            else np.ones(len(at_percent), bool)
        )
        if self.glass_model and fits.any():
            chance = self.glass_model.likelihood(Alloys.from_rows(elements, at_percent[fits]))
            fits[fits] = 100 * chance >= (self.spec.least_glass_percent or 0)
        return fits

    def cautions(self, film: Composition) -> list[str]:
        said = []
        if self.spec.source == "computed":
            said.append(
                f"Computed for {self.spec.phase or 'an assumed structure'}: a real film may take "
                "another phase, or be a glass."
            )
        repeats = self.reach and self.reach.repeats_at_percent(film)
        if repeats and repeats > (self.spec.step_at_percent or 1):
            said.append(
                f"The chamber repeats such a film to about {repeats:.1f} at.%, so this pick is "
                "finer than it can make. The model learns from the film as measured."
            )
        return said


def _process(spec: PropertySpec) -> Process:
    return spec.learn_from.process or "sputtering"

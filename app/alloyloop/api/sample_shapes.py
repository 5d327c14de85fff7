"""Samples and their parts, as replies give them."""

from datetime import datetime
from typing import Self

from pydantic import Field, model_validator
from sqlalchemy.orm import Session

from alloyloop.api.shapes import EnteredOut, Out
from alloyloop.lab.measurements.kinds import AnyResult
from alloyloop.lab.samples import pieces, treatments
from alloyloop.lab.samples.step_entries import FIELD_CONDITIONS
from alloyloop.lab.tables.base import Json
from alloyloop.lab.tables.samples import Sample
from alloyloop.lab.tables.steps import LayerRole
from alloyloop.lab.tables.values import Conditions, GunSetting, PropertyValue
from alloyloop.science.composition import Composition


class DepositionOut(Out):
    """It can be sent back as it is, in an edit."""

    chamber_id: int | None
    guns: dict[str, GunSetting]
    deposited_at: datetime | None
    pressure_mtorr: float | None = None
    duration_min: float | None = None
    substrate: str | None = None
    temperature_c: float | None = None
    rotation: bool | None = None
    thickness_nm: float | None = None
    conditions: Conditions = Field(description="Those that have no field above.")

    @model_validator(mode="after")
    def _conditions_in_their_fields(self) -> Self:
        for name in self.conditions.keys() & FIELD_CONDITIONS:
            setattr(self, name, self.conditions.pop(name))
        return self


class LayerOut(DepositionOut):
    role: LayerRole
    name: str | None
    nominal_at_percent: Composition | None


class TreatmentOut(EnteredOut):
    sample_id: int
    step: int
    name: str
    conditions: Conditions
    treated_at: datetime | None
    note: str


class MeasurementOut(EnteredOut):
    sample_id: int
    kind: str
    name: str
    entry: Json = Field(description="Its kind's own fields, as they were sent.")
    result: AnyResult
    step: int
    measured_at: datetime | None
    note: str
    conditions: Conditions
    confirmed: bool
    file_id: int | None


class AttachmentOut(EnteredOut):
    sample_id: int
    measurement_id: int | None
    file_id: int
    name: str
    note: str
    size_bytes: int
    has_thumbnail: bool


class StateOut(Out):
    step: int = Field(description="How many treatments the film has had.")
    conditions: Conditions = Field(description="Of the film's deposition and its treatments.")
    at_percent: Composition | None
    composition_source: str | None
    film: Composition | None = Field(description="The alloy that models learn from.")
    unintended: Composition | None = Field(description="O, N and C, in at.% of the reading.")
    contaminated: bool = Field(description="So much of them that it is not the clean alloy.")
    fwhm: float | None
    label: str | None
    properties: dict[str, PropertyValue]


class SampleRow(StateOut, EnteredOut):
    """Its composition and results are those of the film as it is now."""

    code: str
    name: str
    process: str
    nominal_at_percent: Composition | None
    notes: str
    tags: list[str]
    failed: bool
    excluded: bool
    campaign_id: int | None
    recommendation_id: int | None
    import_id: int | None
    parent_id: int | None = Field(description="A spot's wafer, or what a piece was cut from.")
    cut_at_step: int | None = Field(description="Only a piece has one.")
    x_mm: float | None
    y_mm: float | None
    deposition: DepositionOut | None = Field(description="A spot's or a piece's is its parent's.")
    flags: list[str] | None


class SampleOut(SampleRow):
    layers: list[LayerOut]
    treatments: list[TreatmentOut] = Field([], description="Its parent's too, and then its own.")
    states: list[StateOut] = Field(description="After each step, oldest first.")
    measurements: list[MeasurementOut]
    attachments: list[AttachmentOut]
    piece_ids: list[int] = Field([], description="The pieces cut from it, or from its spots.")

    @classmethod
    def read(cls, db: Session, sample: Sample) -> Self:
        db.flush()
        shown = cls.of(sample)
        root = db.get_one(Sample, sample.root_id or sample.id)
        shown.layers = [LayerOut.of(layer) for layer in root.layers]
        for layer in shown.layers:
            if layer.role == "film":
                layer.nominal_at_percent = root.nominal_at_percent
        shown.treatments = [TreatmentOut.of(one) for one in treatments.of(db, sample)]
        shown.piece_ids = pieces.ids_of(db, sample)
        return shown

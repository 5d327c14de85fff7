"""A sample as it is entered, by form, file or REST."""

from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from alloyloop.errors import BadInput
from alloyloop.lab.fields import Alloy, Entry, Id, Name, Number, Prose, Step, comma_separated
from alloyloop.lab.measurements.kinds import MeasurementIn
from alloyloop.lab.samples.step_entries import MAX_TREATMENTS, DepositionIn, Layers, TreatmentIn
from alloyloop.lab.tables.samples import Process

MAX_IN_BATCH = 10_000
MAX_PIECES = 500


def _listed(tags: object) -> object:
    """Commas part tags, in a form's one field and so everywhere."""
    if isinstance(tags, list) and all(isinstance(tag, str) for tag in tags):
        tags = ",".join(tags)
    return comma_separated(tags)


Tags = Annotated[list[Name], Field(max_length=50), BeforeValidator(_listed)]


class _SampleFields(Entry):
    process: Process = "sputtering"
    nominal_at_percent: Alloy | None = None
    notes: Prose = ""
    tags: Tags = Field(default_factory=list)
    failed: bool = False
    excluded: bool = Field(False, description="Keep the sample, but leave it out of training.")
    campaign_id: Id | None = None
    x_mm: Number | None = None
    y_mm: Number | None = None


class _Deposited(Entry):
    deposition: DepositionIn | None = Field(None, description="The way to give a single layer.")
    layers: Layers | None = None

    @model_validator(mode="after")
    def _has_one_of_them(self) -> Self:
        if self.deposition and self.layers:
            raise BadInput("Give a deposition or layers, not both.", "layers")
        return self


class PieceIn(_SampleFields):
    """On a wafer with spots, `x_mm` and `y_mm` say which spot it is cut from."""

    name: Name
    recommendation_id: Id | None = None
    cut_at_step: Step | None = Field(
        None, description="How many treatments its parent had had. By default, all of them."
    )
    treatments: list[TreatmentIn] = Field(default_factory=list, max_length=MAX_TREATMENTS)
    measurements: list[MeasurementIn] = Field(default_factory=list, max_length=1000)


class SampleIn(_Deposited, PieceIn):
    """One sample, with any of its steps and results."""

    parent_id: Id | None = Field(
        None,
        description="This is a spot on that sample if it has a position, if its nominal "
        "composition is not that sample's, or if that sample has spots. Otherwise it is a piece.",
    )


class SampleEdit(_Deposited, _SampleFields):
    """Only the fields that are sent change.

    `deposition` replaces the film's layer as a whole, and `layers` replaces all of them.
    """

    version: Id = Field(description="The version that you read, so that no edit is overwritten.")
    name: Name = "unchanged"


class SampleBatch(Entry):
    samples: list[SampleIn] = Field(min_length=1, max_length=MAX_IN_BATCH, fail_fast=True)


class PieceBatch(Entry):
    samples: list[PieceIn] = Field(min_length=1, max_length=MAX_PIECES, fail_fast=True)

"""All that has happened to a sample, with what it has from its wafer or its parent.

These are plain copies of rows, so that new entries and stored ones are summarised by the same
code, and thousands of them quickly.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import TypeVar

from sqlalchemy import ColumnElement, SQLColumnExpression, select
from sqlalchemy.orm import Session

from alloyloop.errors import BadInput
from alloyloop.lab import time_zone
from alloyloop.lab.chambers.depositions import Guns
from alloyloop.lab.measurements import kinds
from alloyloop.lab.measurements.kind import Lookups, Measured, MeasurementEntry, Summary
from alloyloop.lab.storage.database import chunks
from alloyloop.lab.tables.base import Base, get
from alloyloop.lab.tables.chambers import Chamber
from alloyloop.lab.tables.recordings import Recording
from alloyloop.lab.tables.samples import Measurement, Process, Sample
from alloyloop.lab.tables.steps import Layer, LayerRole, Treatment
from alloyloop.lab.tables.values import Conditions, GunSetting
from alloyloop.science.composition import Composition


@dataclass(slots=True)
class SampleRecord:
    name: str
    process: Process
    nominal_at_percent: Composition | None
    notes: str
    tags: list[str]
    failed: bool
    excluded: bool
    campaign_id: int | None
    recommendation_id: int | None
    x_mm: float | None
    y_mm: float | None
    created_at: datetime
    wafer_id: int | None = None
    cut_from_id: int | None = None
    cut_at_step: int | None = None
    root_id: int | None = None


@dataclass
class LayerRecord:
    position: int
    role: LayerRole
    name: str | None
    nominal_at_percent: Composition | None
    chamber_id: int | None
    deposited_at: datetime | None
    guns: dict[str, GunSetting]
    conditions: Conditions
    confirmed: bool = False


@dataclass
class TreatmentRecord:
    step: int
    name: str
    conditions: Conditions
    treated_at: datetime | None
    note: str


@dataclass(slots=True)
class Lineage:
    """`layers`, `treatments` and `measurements` are the sample's own, and are live."""

    sample: SampleRecord
    layers: list[LayerRecord] = field(default_factory=list)
    treatments: list[TreatmentRecord] = field(default_factory=list)
    measurements: list[Measured] = field(default_factory=list)
    parent: "Lineage | None" = None
    id: int | None = None  # until it is stored, it has none
    recorded_flags: Sequence[str] = ()  # what the chamber's recording shows went wrong
    # Compositions read on its pieces before these had any treatment of their own.
    read_on_pieces: list[Measured] = field(default_factory=list)
    # These two are filled in by `states.summarise`.
    states: list[Summary] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)

    @property
    def root(self) -> "Lineage":
        """The sample that has the layers."""
        return self.parent.root if self.parent else self

    @property
    def generation(self) -> int:
        return self.parent.generation + 1 if self.parent else 0

    @property
    def is_spot(self) -> bool:
        return self.parent is not None and self.sample.cut_at_step is None

    @property
    def first_step(self) -> int:
        if self.parent and self.is_spot:
            return self.parent.first_step
        return self.sample.cut_at_step or 0

    @property
    def all_treatments(self) -> list[TreatmentRecord]:
        """A spot has all of its wafer's. A piece has its parent's up to the cut, then its own."""
        if self.parent is None:
            return self.treatments
        return self.parent.all_treatments[: self.sample.cut_at_step] + self.treatments

    def step_for(self, entry: MeasurementEntry) -> int:
        """The state that a measurement belongs to: the last, unless its date shows otherwise."""
        if entry.step is not None:
            return self.checked_step(entry.step, "step")
        treatments = self.all_treatments
        if treatments and entry.measured_at:
            for one in treatments[self.first_step :]:
                if one.treated_at and time_zone.is_before(entry.measured_at, one.treated_at):
                    return one.step - 1
        return len(treatments)

    def checked_step(self, step: int, field: str) -> int:
        name, last = self.sample.name, len(self.all_treatments)
        if step > last:
            raise BadInput(f"{name} has no step {step}. Its last is {last}.", field)
        if step < self.first_step:
            raise BadInput(f"Step {step} is from before {name} was cut. Use its parent.", field)
        return step


Record = TypeVar("Record", LayerRecord, TreatmentRecord)
#: A piece with a position stands for that place, and not for the whole film.
READ_ON_PIECES = (
    select(Measurement.__table__, Sample.cut_from_id)
    .join(Sample, (Sample.id == Measurement.sample_id) & (Sample.cut_at_step == Measurement.step))
    .where(Measurement.kind == "composition", Measurement.state == "live")
    .where(Sample.state == "live", ~Sample.failed, ~Sample.excluded, Sample.x_mm.is_(None))
    .order_by(Measurement.id)
)


class Context(Lookups):
    """The parts of the record that entries refer to, each read once for a whole batch."""

    def __init__(self, db: Session, editing: bool = False) -> None:
        super().__init__(db, editing)
        self._guns: dict[int, Guns] = {}
        self._lineages: dict[int, Lineage] = {}

    def chamber(self, chamber_id: int) -> Chamber:
        return self.guns(chamber_id).chamber

    def guns(self, chamber_id: int) -> Guns:
        if chamber_id not in self._guns:
            self._guns[chamber_id] = Guns(get(self.db, Chamber, chamber_id, "chamber_id"))
        return self._guns[chamber_id]

    def adopt(self, chamber: Chamber) -> Chamber:
        """Check runs against a chamber that is not in the record yet."""
        return self._guns.setdefault(chamber.id, Guns(chamber)).chamber

    def lineage(self, sample_id: int) -> Lineage:
        """Of a sample that exists."""
        return self._lineages.get(sample_id) or self.lineages([sample_id])[0]

    def lineages(self, sample_ids: Sequence[int]) -> list[Lineage]:
        for ids in chunks([at for at in sample_ids if at not in self._lineages]):
            self._load(ids)
        return [self._lineages[at] for at in sample_ids]

    def _load(self, ids: Sequence[int]) -> None:
        layers = self._steps(Layer, LayerRecord, ids, Layer.position)
        treatments = self._steps(Treatment, TreatmentRecord, ids, Treatment.step)
        measured = defaultdict(list)
        live = select(Measurement.sample_id, *_columns(Measurement, Measured))
        live = live.where(Measurement.sample_id.in_(ids), Measurement.state == "live")
        for row in self.db.execute(live.order_by(Measurement.id)).all():
            measured[row.sample_id].append(kinds.stored(row))
        found = select(Sample.id, *_columns(Sample, SampleRecord)).where(Sample.id.in_(ids))
        loaded = {
            at: Lineage(SampleRecord(*own), layers[at], treatments[at], measured[at], id=at)
            for at, *own in self.db.execute(found)
        }
        recorded = select(Recording.sample_id, Recording.flags).filter_by(state="live")
        for at, flags in self.db.execute(recorded.where(Recording.sample_id.in_(ids))):
            loaded[at].recorded_flags = [*loaded[at].recorded_flags, *(flags or ())]
        for row in self.db.execute(READ_ON_PIECES.where(Sample.cut_from_id.in_(ids))):
            loaded[row.cut_from_id].read_on_pieces.append(kinds.stored(row))
        self._lineages |= loaded
        parent_ids = {
            at: parent_id
            for at, one in loaded.items()
            if (parent_id := one.sample.wafer_id or one.sample.cut_from_id)
        }
        self.lineages(list(set(parent_ids.values())))
        for at, parent_id in parent_ids.items():
            loaded[at].parent = self._lineages[parent_id]

    def _steps(
        self,
        table: type[Layer | Treatment],
        record: type[Record],
        ids: Sequence[int],
        order: SQLColumnExpression[int],
    ) -> dict[int, list[Record]]:
        found = select(table.sample_id, *_columns(table, record)).where(table.sample_id.in_(ids))
        if table is Treatment:
            found = found.filter_by(state="live")
        steps = defaultdict(list)
        for sample_id, *own in self.db.execute(found.order_by(table.sample_id, order)):
            steps[sample_id].append(record(*own))
        return steps


def _columns(
    table: type[Base], record: type[SampleRecord | LayerRecord | TreatmentRecord | Measured]
) -> Iterable[ColumnElement]:
    return (table.__table__.c[one.name] for one in fields(record))

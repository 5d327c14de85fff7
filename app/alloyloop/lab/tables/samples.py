from datetime import datetime
from typing import Literal

from sqlalchemy import JSON, ForeignKey, Index, text
from sqlalchemy.orm import Mapped, mapped_column, relationship

from alloyloop.lab.tables.base import Base, Entered, Json, Key, TypedJson
from alloyloop.lab.tables.steps import Layer
from alloyloop.lab.tables.values import Conditions, PropertyValue

Process = Literal["sputtering", "melt-spinning", "computed"]
# Where a film's composition comes from. A biased reading saw the substrate or another layer.
Grade = Literal["measured", "biased", "modelled", "nominal"]
CODE_PREFIX = "AL-"
SPOTS_KEY = "spots"  # of a wafer's `SetAside` row, which speaks for its spots
_FLAGGED = text("entry_flags IS NOT NULL")
# A query must use these very words for SQLite to use their index.
SPOILT = text("(state = 'archived' OR failed OR excluded)")


def code(sample_id: int) -> str:
    return f"{CODE_PREFIX}{sample_id:06d}"


class StoredFile(Base):
    """An upload, byte for byte."""

    __tablename__ = "files"

    id: Mapped[Key]
    name: Mapped[str]
    sha256: Mapped[str] = mapped_column(index=True)
    content: Mapped[bytes] = mapped_column(deferred=True)


class Measurement(Entered):
    """Its columns are explained in `measurements.kind.Measured`."""

    __tablename__ = "measurements"

    sample_id: Mapped[int] = mapped_column(ForeignKey("samples.id"), index=True)
    kind: Mapped[str]
    name: Mapped[str] = mapped_column(index=True)
    entry: Mapped[Json]
    result: Mapped[Json]
    step: Mapped[int] = mapped_column(default=0)
    measured_at: Mapped[datetime | None]
    note: Mapped[str] = mapped_column(default="")
    conditions: Mapped[Conditions] = mapped_column(JSON, default=dict)
    confirmed: Mapped[bool] = mapped_column(default=False)
    file_id: Mapped[int | None] = mapped_column(ForeignKey("files.id"))
    import_id: Mapped[int | None] = mapped_column(ForeignKey("imports.id"), index=True)


class Attachment(Entered):
    __tablename__ = "attachments"

    sample_id: Mapped[int] = mapped_column(ForeignKey("samples.id"), index=True)
    measurement_id: Mapped[int | None] = mapped_column(ForeignKey("measurements.id"))
    file_id: Mapped[int] = mapped_column(ForeignKey("files.id"))
    note: Mapped[str]
    size_bytes: Mapped[int]
    thumbnail: Mapped[bytes | None]  # a PNG, if the file is an image

    file: Mapped[StoredFile] = relationship(lazy="joined")

    @property
    def name(self) -> str:
        return self.file.name

    @property
    def has_thumbnail(self) -> bool:
        return self.thumbnail is not None


class SetAside(Base):
    """An entry that a model finds implausible, and does not learn from."""

    __tablename__ = "set_aside"

    model_key: Mapped[str] = mapped_column(primary_key=True)
    sample_id: Mapped[int] = mapped_column(ForeignKey("samples.id"), primary_key=True, index=True)
    reason: Mapped[str]


class StateColumns:
    """A sample as it stood after a step. They are explained in `measurements.kind.Summary`."""

    step: Mapped[int]
    conditions: Mapped[Conditions] = mapped_column(JSON)
    at_percent: Mapped[dict[str, float] | None]
    composition_source: Mapped[str | None]
    film: Mapped[dict[str, float] | None]
    film_grade: Mapped[Grade | None]
    film_flagged: Mapped[bool]
    unintended: Mapped[dict[str, float] | None]
    contaminated: Mapped[bool]
    fwhm: Mapped[float | None]
    fwhm_error: Mapped[float | None]
    label: Mapped[str | None]
    properties: Mapped[dict[str, PropertyValue]] = mapped_column(
        TypedJson(dict[str, PropertyValue])
    )
    confirmed: Mapped[list[str] | None]


class EarlierState(StateColumns, Base):
    """Kept by `lab.summary`. A sample that has had no treatment has none."""

    __tablename__ = "earlier_states"

    sample_id: Mapped[int] = mapped_column(
        ForeignKey("samples.id"), primary_key=True, sort_order=-1
    )
    step: Mapped[int] = mapped_column(primary_key=True)


class Sample(StateColumns, Entered):
    """Its row also holds its present state, so that lists read one table."""

    __tablename__ = "samples"
    __table_args__ = (
        Index(None, "wafer_id", "state"),
        Index("ix_samples_flagged", "id", sqlite_where=_FLAGGED, postgresql_where=_FLAGGED),
        Index("ix_samples_spoilt", "id", sqlite_where=SPOILT, postgresql_where=SPOILT),
    )

    name: Mapped[str] = mapped_column(index=True)
    process: Mapped[Process]
    nominal_at_percent: Mapped[dict[str, float] | None]
    notes: Mapped[str]
    tags: Mapped[list[str]]
    failed: Mapped[bool]
    excluded: Mapped[bool]  # kept, but left out of training
    campaign_id: Mapped[int | None] = mapped_column(ForeignKey("campaigns.id"), index=True)
    recommendation_id: Mapped[int | None] = mapped_column(
        ForeignKey("recommendations.id"), index=True
    )
    import_id: Mapped[int | None] = mapped_column(ForeignKey("imports.id"), index=True)

    wafer_id: Mapped[int | None] = mapped_column(ForeignKey("samples.id"))  # of a spot
    x_mm: Mapped[float | None]
    y_mm: Mapped[float | None]
    cut_from_id: Mapped[int | None] = mapped_column(ForeignKey("samples.id"), index=True)
    cut_at_step: Mapped[int | None]  # how many treatments its parent had had by then
    # Of a spot or a piece: the sample that it comes from in the end, which has the layers.
    root_id: Mapped[int | None] = mapped_column(ForeignKey("samples.id"))

    entry_flags: Mapped[list[str] | None]  # why an entry is implausible in itself, or null

    layers: Mapped[list[Layer]] = relationship(
        cascade="all, delete-orphan", order_by=Layer.position
    )
    measurements: Mapped[list[Measurement]] = relationship(
        order_by=Measurement.id,
        viewonly=True,
        primaryjoin="and_(Sample.id == Measurement.sample_id, Measurement.state != 'staged')",
    )
    attachments: Mapped[list[Attachment]] = relationship(order_by=Attachment.id, viewonly=True)
    earlier_states: Mapped[list[EarlierState]] = relationship(
        order_by=EarlierState.step, viewonly=True
    )
    set_aside: Mapped[list[SetAside]] = relationship(viewonly=True)

    @property
    def code(self) -> str:
        return code(self.id)

    @property
    def parent_id(self) -> int | None:
        return self.wafer_id or self.cut_from_id

    @property
    def deposition(self) -> Layer | None:
        """The layer under study."""
        return next((layer for layer in self.layers if layer.role == "film"), None)

    @property
    def states(self) -> list[StateColumns]:
        return [*self.earlier_states, self] if self.step else [self]  # which saves a query

    @property
    def flags(self) -> list[str] | None:
        """Why someone should look at it again."""
        reasons = [*(self.entry_flags or ()), *(entry.reason for entry in self.set_aside)]
        return list(dict.fromkeys(reasons)) or None

    @property
    def flagged(self) -> bool:
        """The same as `samples.flags.FLAGGED`."""
        return bool(self.flags) and self.state == "live" and not (self.failed or self.excluded)

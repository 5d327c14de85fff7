"""A wafer's spots: finding or making the one at a place, and moving or removing their maps."""

from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np
from pydantic import Field
from sqlalchemy import Select, select, union
from sqlalchemy.orm import Session

from alloyloop.errors import BadInput, Conflict
from alloyloop.formats.xrd.scan import Place
from alloyloop.lab import summary
from alloyloop.lab.fields import Entry, Number, Step
from alloyloop.lab.samples import checking, samples
from alloyloop.lab.samples.entries import SampleIn
from alloyloop.lab.samples.lineage import Context
from alloyloop.lab.storage import history
from alloyloop.lab.tables.base import get
from alloyloop.lab.tables.samples import Attachment, Measurement, Sample
from alloyloop.lab.tables.wafers import WaferMap
from alloyloop.lab.wafers.grid import Positioned, live_on, positions, spots_of, wafer_row
from alloyloop.lab.wafers.modelling import remodel
from alloyloop.lab.wafers.spread_model import AUTHOR
from alloyloop.science.wafer.orientation import Frame

SAME_SPOT_MM = 0.3
MAX_SPOTS = 10_000

MapKind = Literal["composition", "diffraction", "all"]
#: The kind of `WaferMap` that says how the maps that came by import have been turned since.
TABLE = "table"
_AS_IMPORTED = WaferMap(kind=TABLE, step=0, frame=Frame())


class Placement(Entry):
    """From a file's x and y to the wafer's: shift, then mirror, then rotate.

    With all four left out, an upload is placed as the wafer's last one of its kind now lies.
    """

    centre_x_mm: Number | None = Field(
        None, ge=-1000, le=1000, description="The wafer's centre, in the file."
    )
    centre_y_mm: Number | None = Field(None, ge=-1000, le=1000)
    mirrored: bool | None = Field(None, description="Swap left and right.")
    rotation_deg: Number | None = Field(None, ge=-360, le=360, description="Anticlockwise.")
    step: Step | None = Field(
        None, description="How many treatments the wafer had had. By default, all of them."
    )

    def frame(self) -> Frame | None:
        given = self.model_dump(include=set(Frame.__dataclass_fields__), exclude_none=True)
        return Frame(**given) if given else None


class Turn(Placement):
    layer: MapKind = Field(description="`all` moves the spots themselves, in every state.")


def start(db: Session, entry: SampleIn) -> Sample:
    """A new sample, which is listed among the wafers even before it has spots."""
    wafer = open_wafer(db, samples.add(db, entry).id)
    wafer_row(db, wafer.id)
    return wafer


def open_wafer(db: Session, wafer_id: int) -> Sample:
    """A sample that can take spots."""
    wafer = get(db, Sample, wafer_id)
    if wafer.wafer_id:
        raise BadInput("That sample is itself a spot on a wafer.")
    if wafer.state != "live":
        raise Conflict("That wafer is archived. Restore it first.")
    return wafer


def checked_step(db: Session, wafer: Sample, step: int | None) -> int:
    return wafer.step if step is None else Context(db).lineage(wafer.id).checked_step(step, "step")


def moved(frame: Frame, places: Sequence[Place]) -> list[Place]:
    return [(x, y) for x, y in (frame.apply(np.reshape(places, (-1, 2))).round(3) + 0.0).tolist()]


def turn(db: Session, wafer_id: int, how: Turn) -> None:
    """Move one kind of measurement of one state, or the spots, to where they belong."""
    wafer, move = open_wafer(db, wafer_id), how.frame() or Frame()
    step, row = checked_step(db, wafer, how.step), wafer_row(db, wafer_id)
    places = {spot.id: (spot.x_mm, spot.y_mm) for spot in spots_of(db, wafer_id)}
    kinds = {one.kind for one in row.maps}
    moved_map = (how.layer, step) if how.layer in kinds else (TABLE, 0)
    imported = [] if TABLE in kinds or how.layer in kinds else [_AS_IMPORTED]
    row.maps = [
        one.model_copy(update={"frame": one.frame.then(move)})
        if how.layer == "all" or (one.kind, one.step) == moved_map
        else one
        for one in [*row.maps, *imported]
    ]
    if how.layer == "all":  # they keep their codes, notes and marks
        targets = dict(zip(places, moved(move, list(places.values())), strict=True))
        for spot in db.scalars(select(Sample).filter_by(wafer_id=wafer_id)).all():
            if place := targets.get(spot.id):
                named = spot.name == name_at(wafer.name, places[spot.id])
                name = name_at(wafer.name, place) if named else spot.name
                history.edit(db, spot, None, x_mm=place[0], y_mm=place[1], name=name)
        for piece in db.scalars(select(Sample).where(Sample.cut_from_id.in_(_spot_ids(wafer_id)))):
            if piece.x_mm is not None and piece.y_mm is not None:
                [(x, y)] = moved(move, [(piece.x_mm, piece.y_mm)])
                history.edit(db, piece, None, x_mm=x, y_mm=y)
        refresh(db, wafer_id, [], vacated=set())
        return
    moving = [one for one in entered(db, wafer_id, how.layer, step) if one.sample_id in places]
    if not moving:
        what = "patterns" if how.layer == "diffraction" else "measured compositions"
        raise BadInput(f"The wafer has no {what} in this state.", "layer")
    sources = {one.sample_id for one in moving}
    spot_ids = spots_at(db, wafer, moved(move, [places[one.sample_id] for one in moving]))
    for measurement, spot_id in zip(moving, spot_ids, strict=True):
        history.edit(db, measurement, None, sample_id=spot_id)
    refresh(db, wafer_id, spot_ids, vacated=sources)


def clear(db: Session, wafer_id: int, layer: MapKind, step: int | None = None) -> None:
    """Archive one state's measurements of a kind, as after an upload to the wrong wafer."""
    step, row = checked_step(db, open_wafer(db, wafer_id), step), wafer_row(db, wafer_id)
    removed = entered(db, wafer_id, layer, step)
    for measurement in removed:
        history.set_archived(db, measurement, True)
    row.maps = [
        one.model_copy(update={"fluorescence": {}})
        if one.step == step and layer != "composition"
        else one
        for one in row.maps
    ]
    refresh(db, wafer_id, [], vacated={one.sample_id for one in removed})


def entered(db: Session, wafer_id: int, kind: str, step: int | None = None) -> list[Measurement]:
    """The spots' live measurements that were not modelled, in one state or in all."""
    found = select(Measurement).order_by(Measurement.id)
    found = found if kind == "all" else found.filter_by(kind=kind)
    found = found if step is None else found.filter_by(step=step)
    found = found.where(live_on(wafer_id))
    return list(db.scalars(found.where(Measurement.created_by != AUTHOR)))


def nearest_spots(spots: Sequence[Positioned], places: Iterable[Place]) -> dict[Place, int]:
    """The index of each place's spot, if any. A spot takes one place, so fine maps stay apart."""
    nearest: dict[int, tuple[float, Place]] = {}
    x, y = positions(spots).T
    for place in places if spots else ():
        squares = (x - place[0]) ** 2 + (y - place[1]) ** 2
        at = int(squares.argmin())
        if squares[at] <= nearest.get(at, (SAME_SPOT_MM**2,))[0]:
            nearest[at] = squares[at], place
    return {place: at for at, (_, place) in nearest.items()}


def spots_at(db: Session, wafer: Sample, places: Sequence[Place]) -> list[int]:
    """The spot at each place, made if there is none."""
    too_many = BadInput(f"A wafer can have at most {MAX_SPOTS:,} spots.", "file")
    spots, distinct = spots_of(db, wafer.id), list(dict.fromkeys(places))
    if len(distinct) > MAX_SPOTS:
        raise too_many
    ids = {place: spots[at].id for place, at in nearest_spots(spots, distinct).items()}
    if new := [place for place in distinct if place not in ids]:
        if len(spots) + len(new) > MAX_SPOTS:
            raise too_many
        context = Context(db)
        entries = (
            SampleIn(name=name_at(wafer.name, (x, y)), parent_id=wafer.id, x_mm=x, y_mm=y)
            for x, y in new
        )
        checked = [checking.check(context, one) for one in entries]
        made = samples.store(context, checked, remodel=False)
        ids.update(zip(new, made, strict=True))
    return [ids[place] for place in places]


def name_at(wafer_name: str, place: Place) -> str:
    return f"{wafer_name[:170]} ({place[0]:g}, {place[1]:g})"


def _spot_ids(wafer_id: int) -> Select:
    return select(Sample.id).filter_by(wafer_id=wafer_id).correlate(None)


def refresh(
    db: Session, wafer_id: int, filled: Iterable[int], vacated: set[int], at_once: bool = True
) -> None:
    """Update summaries and the model, and archive the vacated spots that now hold nothing."""
    summary.refresh(db, {*filled, *vacated})
    if vacated:
        spots = _spot_ids(wafer_id)
        attached = select(Attachment.sample_id).where(Attachment.sample_id.in_(spots))
        cut = select(Sample.cut_from_id).where(Sample.cut_from_id.in_(spots))
        kept = db.scalars(union(attached.filter_by(state="live"), cut.filter_by(state="live")))
        vacated = vacated - {*kept, *(one.sample_id for one in entered(db, wafer_id, "all"))}
        for spot in db.scalars(select(Sample).filter_by(wafer_id=wafer_id)).all():
            if spot.id in vacated and not (spot.notes or spot.tags or spot.nominal_at_percent):
                history.set_archived(db, spot, True)
    remodel(db, wafer_id, at_once)

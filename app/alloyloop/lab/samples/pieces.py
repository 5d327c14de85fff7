"""Cutting a sample into pieces, each of which is a sample that starts with its parent's past."""

import math
from collections.abc import Sequence

from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session, selectinload

from alloyloop.errors import BadInput, within
from alloyloop.lab.samples import checking, samples
from alloyloop.lab.samples.entries import PieceIn, SampleIn
from alloyloop.lab.samples.lineage import Context
from alloyloop.lab.tables.base import get
from alloyloop.lab.tables.samples import Sample
from alloyloop.lab.wafers.grid import Spot, spots_of

_MAX_MM_FROM_A_SPOT = 10
_SPOTS = select(Sample.id).where(Sample.wafer_id == bindparam("id")).correlate(None)
_PIECES = (
    select(Sample)
    .where((Sample.cut_from_id == bindparam("id")) | Sample.cut_from_id.in_(_SPOTS))
    .where(Sample.state == "live")
    .order_by(Sample.id)
)
_PIECE_IDS = _PIECES.with_only_columns(Sample.id)


def of(db: Session, sample: Sample) -> list[Sample]:
    """The live pieces cut from a sample, or from its spots."""
    found = _PIECES.options(selectinload(Sample.earlier_states))
    return list(db.scalars(found, {"id": sample.id}))


def ids_of(db: Session, sample: Sample) -> list[int]:
    return list(db.connection().scalars(_PIECE_IDS, {"id": sample.id}))


def cut(db: Session, sample_id: int, entries: Sequence[PieceIn]) -> list[Sample]:
    """A piece of a wafer is cut from the spot nearest to its position, and has its composition."""
    parent, context, checked = get(db, Sample, sample_id), Context(db), []
    spots = spots_of(db, parent.id)
    for at, piece in enumerate(entries):
        with within(f"samples.{at}"):
            parent_id = _nearest(spots, piece) if spots else parent.id
            entry = SampleIn.model_construct(
                piece.model_fields_set, **dict(piece), parent_id=parent_id
            )
            checked.append(checking.check(context, entry, as_spot=False))
    return [get(db, Sample, piece_id) for piece_id in samples.store(context, checked)]


def _nearest(spots: Sequence[Spot], piece: PieceIn) -> int:
    if piece.x_mm is None or piece.y_mm is None:
        raise BadInput("A wafer's composition varies, so say where this piece was.", "x_mm")
    place = piece.x_mm, piece.y_mm
    distance_mm, spot_id = min((math.dist(place, (s.x_mm, s.y_mm)), s.id) for s in spots)
    if distance_mm > _MAX_MM_FROM_A_SPOT:
        raise BadInput(f"The wafer's nearest spot is {distance_mm:.0f} mm from there.", "x_mm")
    return int(spot_id)

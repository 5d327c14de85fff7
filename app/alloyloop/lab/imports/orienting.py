"""Laying a table's spots on a wafer whose maps have been turned."""

from collections.abc import Sequence

from sqlalchemy.orm import Session

from alloyloop.formats.samples.bodies import Draft
from alloyloop.lab.imports.plans import ImportPlan
from alloyloop.lab.tables.wafers import Wafer
from alloyloop.lab.wafers import spots
from alloyloop.science.wafer.orientation import Frame

_MAPS = {"composition": "composition map", "diffraction": "diffraction map", spots.TABLE: "map"}


def orient(db: Session, plan: ImportPlan, wafer_id: int, drafts: Sequence[Draft]) -> None:
    """Only the sender knows which way the wafer lay in this instrument, so they are asked.

    An export's spots have codes, and the wafer's own positions.
    """
    placed = [one for one in drafts if not one.code and {"x_mm", "y_mm"} <= one.body.keys()]
    row = db.get(Wafer, wafer_id)
    turned = [one for one in reversed(row.maps if row else ()) if one.frame != Frame()]
    answer = plan.options.turn_positions
    if isinstance(answer, str):
        turned = [one for one in turned if one.kind == answer]
    if not placed or not turned or answer is False:
        return
    kinds = {measurement["kind"] for one in placed for measurement in one.body["measurements"]}
    like = max(turned, key=lambda one: (one.kind in kinds, one.kind == spots.TABLE))
    is_own_kind = like.kind in {*kinds, spots.TABLE}
    other = next((x for x in turned if x.kind != like.kind and x.frame != like.frame), None)
    if other and not (answer and is_own_kind):
        plan.problems.ask(
            "turn_positions",
            f"The wafer's {_MAPS[like.kind]} was {_described(like.frame)}, but its "
            f"{_MAPS[other.kind]} was {_described(other.frame)}. "
            "Which map's turn do this table's x and y need, if any?",
        )
        return
    if answer is None:
        plan.problems.ask(
            "turn_positions",
            f"The wafer's {_MAPS[like.kind]} was {_described(like.frame)} to lie as it does. "
            "Do this table's x and y need the same?",
        )
        return
    given = [(one.body["x_mm"], one.body["y_mm"]) for one in placed]
    for one, old, new in zip(placed, given, spots.moved(like.frame, given), strict=True):
        if one.name == spots.name_at(one.wafer or "", old):
            one.body["name"] = spots.name_at(one.wafer or "", new)
        one.body["x_mm"], one.body["y_mm"] = new


def _described(frame: Frame) -> str:
    moves = {
        "shifted": frame.centre_x_mm or frame.centre_y_mm,
        "mirrored": frame.mirrored,
        f"turned by {frame.rotation_deg:g}°": frame.rotation_deg,
    }
    return " and ".join(move for move, made in moves.items() if made)

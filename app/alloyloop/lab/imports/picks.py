"""Rows of a campaign's job table, which have no room for all that their picks call for."""

from collections.abc import Sequence
from typing import cast

from sqlalchemy import select

from alloyloop.formats.samples.bodies import Draft, LayerBody, TreatmentBody
from alloyloop.formats.samples.problems import Problems, listed
from alloyloop.lab.definitions import conditions
from alloyloop.lab.samples.lineage import Context
from alloyloop.lab.samples.repeating import StepsToRepeat, treatments_to_log
from alloyloop.lab.storage.database import chunks
from alloyloop.lab.tables.base import LARGEST_ID
from alloyloop.lab.tables.campaigns import Recommendation


def complete(context: Context, drafts: Sequence[Draft], problems: Problems) -> None:
    """Give each such row its pick's other layers and treatments, as a posted result gets them.

    A row with gun settings or a stack says for itself how the film was made.
    """
    rows = [
        (int(pick_id), draft)
        for draft in drafts
        if 0 < (pick_id := draft.body.get("recommendation_id", 0)) <= LARGEST_ID
        if not (draft.stack or draft.wafer or draft.cut_from or "layers" in draft.body)
        if "guns" not in draft.body.get("deposition", {})
    ]
    planned = {}
    for ids in chunks([pick_id for pick_id, _ in rows]):
        for pick in context.db.scalars(select(Recommendation).where(Recommendation.id.in_(ids))):
            if not pick.guns:
                planned[pick.id] = StepsToRepeat.model_validate(pick.prediction)
    completed = [
        draft.name
        for pick_id, draft in rows
        if (steps := planned.get(pick_id))
        if _add_layers(draft, steps) | _add_treatments(context, draft, steps)
    ]
    if completed:
        problems.note(f"{listed(completed)} get the other layers and treatments of their picks.")


def _add_layers(draft: Draft, steps: StepsToRepeat) -> bool:
    if steps.layers:
        run = draft.body.pop("deposition", {})
        draft.body["layers"] = [
            cast(LayerBody, one.model_dump(exclude_none=True)) | (run if one.role == "film" else {})
            for one in steps.layers
        ]
    return bool(steps.layers)


def _add_treatments(context: Context, draft: Draft, steps: StepsToRepeat) -> bool:
    """Only to a row that gives the values of its pick's treatments, and nothing else of them."""
    given = list((draft.treatments or {}).values())
    if given[1:] or any(one.keys() != {"conditions"} for one in given):
        return False
    values = given[0]["conditions"] if given else {}
    if not values and any(one.conditions for one in steps.treatments):
        return False  # its film is untreated
    treatments = treatments_to_log(context.once(conditions.by_name), steps.treatments, values)
    if values.keys() - {name for one in treatments for name in one.conditions}:
        return False  # one of them is no condition of the lab's yet
    draft.treatments = {
        step: TreatmentBody(name=one.name, conditions=one.conditions)
        for step, one in enumerate(treatments, 1)
    }
    for measurement in draft.body["measurements"]:
        if measurement.get("step") or not given:
            measurement["step"] = len(treatments)
    return len(treatments) > len(given)

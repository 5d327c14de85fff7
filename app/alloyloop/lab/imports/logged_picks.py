"""Rows of a job table whose picks have been logged since, under names of their own."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from alloyloop.errors import BadInput
from alloyloop.formats.samples.bodies import Draft
from alloyloop.formats.samples.problems import listed
from alloyloop.lab.imports.existing import is_same_try
from alloyloop.lab.imports.plans import ImportPlan
from alloyloop.lab.storage.database import chunks
from alloyloop.lab.tables.base import LARGEST_ID
from alloyloop.lab.tables.campaigns import Recommendation
from alloyloop.lab.tables.samples import Sample, code
from alloyloop.science.composition import formula


def redirect(db: Session, plan: ImportPlan) -> None:
    """Send each such row to its pick's sample, as a posted result goes there.

    A row that someone has named, or given gun settings, may be a second film for the same pick.
    """
    rows = [
        (int(pick_id), draft)
        for draft in plan.parsed.drafts
        if 0 < (pick_id := draft.body.get("recommendation_id", 0)) <= LARGEST_ID
    ]
    row_counts, names = Counter(pick_id for pick_id, _ in rows), []
    made, spots = _following(db, list(row_counts)), _spots_offered(db, list(row_counts))
    for pick_id, draft in rows:
        is_known = pick_id in made or pick_id in spots
        if row_counts[pick_id] > 1 or not is_known or not _is_only_a_job(draft):
            continue
        pick = db.get_one(Recommendation, pick_id)
        job_name = draft.name.removesuffix(f", pick {pick_id}")
        if plan.parsed.sheet.has("name") and job_name != formula(pick.at_percent, 3):
            continue
        try:
            if pick_id not in made:
                raise BadInput(
                    f"This pick is the wafer spot {code(spots[pick_id])}. Remove this row, and "
                    "enter its results on the campaign's Batch page, which puts them on that spot. "
                    "If a new film was made instead, put its name in this row."
                )
            if sample := _sample_for(db, draft, made[pick_id]):
                _address(draft, pick, sample)
                names.append(sample.name)
        except BadInput as refusal:
            plan.report(refusal, draft.row)
    if names:
        plan.problems.note(
            f"Rows go to the samples that were logged for their picks: {listed(names)}. "
            "Where a row only repeats its pick's alloy and conditions, the logged ones stand."
        )


def _following(db: Session, pick_ids: Sequence[int]) -> dict[int | None, list[Sample]]:
    """The live samples that follow each pick, or a recipe that was made for it."""
    made = defaultdict(list)
    for key in Recommendation.id, Recommendation.origin_id:
        query = select(key, Sample).join(Sample, Sample.recommendation_id == Recommendation.id)
        for ids in chunks(pick_ids):
            for pick_id, sample in db.execute(query.where(key.in_(ids), Sample.state == "live")):
                made[pick_id].append(sample)
    return made


def _spots_offered(db: Session, pick_ids: Sequence[int]) -> dict[int, int]:
    """For each pick that stands for a spot of a wafer, that spot."""
    query = select(Recommendation.id, Recommendation.prediction["on_hand"])
    return {
        pick_id: on_hand["sample_id"]
        for ids in chunks(pick_ids)
        for pick_id, on_hand in db.execute(query.where(Recommendation.id.in_(ids)))
        if on_hand and not on_hand["cut_a_piece"]
    }


def _is_only_a_job(draft: Draft) -> bool:
    is_placed = draft.code or draft.wafer or draft.cut_from
    has_run = draft.stack or "layers" in draft.body or "guns" in draft.body.get("deposition", {})
    return not (is_placed or has_run)


def _sample_for(db: Session, draft: Draft, made: Sequence[Sample]) -> Sample | None:
    """None if the row goes by its own name. A failed try takes no later try's results."""
    if any(one.name == draft.name and is_same_try(one, draft) for one in made):
        return None
    is_computed = draft.body.get("process") == "computed"
    tries = [one for one in made if (one.process == "computed") == is_computed]
    if draft.body.get("failed"):
        waiting = [
            one for one in tries if not (one.failed or one.properties.keys() - {"thickness"})
        ]
        tries = waiting or [one for one in tries if one.failed][-1:]
    else:
        tries = [one for one in tries if not one.failed]
    if len(tries) > 1:
        raise BadInput(
            f"This pick was logged as {listed([one.name for one in tries])}. "
            "Put the name of the one that is meant in this row, and empty its recommendation_id."
        )
    if tries and db.scalar(select(Sample.id).filter_by(wafer_id=tries[0].id).limit(1)):
        raise BadInput(
            f"This pick was logged as the wafer {tries[0].name}. Remove this row, and enter its "
            "results on the campaign's Batch page, which puts them on the nearest spot."
        )
    return tries[0] if tries else None


def _address(draft: Draft, pick: Recommendation, sample: Sample) -> None:
    """What the row repeats from its pick was the plan, and the sample says what was done."""
    body = draft.body
    treatments = (draft.treatments or {}).values()
    if treatments and all(
        one.keys() == {"conditions"} and one["conditions"].items() <= pick.conditions.items()
        for one in treatments
    ):
        if body["measurements"] and not sample.step:
            raise BadInput(
                f"This pick calls for a treatment, and {sample.name} has none logged. "
                "Log it on the sample's page first."
            )
        draft.treatments = None
        for measurement in body["measurements"]:
            measurement.pop("step", None)
    run = body.get("deposition", {})
    logged = run.pop("conditions", {}).items()
    if own := {name: value for name, value in logged if pick.conditions.get(name) != value}:
        run["conditions"] = own
    if not run:
        body.pop("deposition", None)
    body.pop("nominal_at_percent", None)
    body.pop("process", None)
    del body["recommendation_id"]
    draft.code, body["name"] = code(sample.id), sample.name

from typing import Annotated, NamedTuple

from fastapi import Query, Request, Response
from sqlalchemy.orm import Session

from alloyloop.errors import BadInput
from alloyloop.lab.chambers import chambers
from alloyloop.lab.measurements import kinds
from alloyloop.lab.samples import finding, flags, samples
from alloyloop.lab.samples.entries import SampleEdit
from alloyloop.lab.tables.base import get
from alloyloop.lab.tables.campaigns import Campaign, Recommendation
from alloyloop.lab.tables.samples import Sample
from alloyloop.learning.campaigns import spec_of
from alloyloop.pages import recordings
from alloyloop.pages.campaigns import view_of
from alloyloop.pages.diffraction import diffraction
from alloyloop.pages.samples import timeline
from alloyloop.pages.samples.steps import planned_treatments
from alloyloop.web import display
from alloyloop.web.display import reactive_elements
from alloyloop.web.forms import Form
from alloyloop.web.rendering import page, redirect, reload
from alloyloop.web.routing import Reading, Writing, new_router

router = new_router()


@router.get("/samples")
def sample_list(
    request: Request, db: Reading, wanted: Annotated[finding.SamplePage, Query()]
) -> Response:
    found, total = finding.page(db, wanted)
    return page(
        request,
        "samples/list.html",
        wanted=wanted,
        samples=found,
        total=total,
        spot_counts=finding.spot_counts(db, found),
        chambers=chambers.every(db),
        campaign=wanted.campaign_id and db.get(Campaign, wanted.campaign_id),
        parent=wanted.parent_id and db.get(Sample, wanted.parent_id),
    )


@router.get("/samples/search")
def check_search(
    request: Request, db: Reading, wanted: Annotated[finding.SamplePage, Query()]
) -> Response:
    """The form comes by way of here, so that a bad filter is refused beside its field."""
    finding.matching(db, wanted)
    if wanted.sort in ("element", "property", "condition") and not getattr(wanted, wanted.sort):
        raise BadInput(f"Say which {wanted.sort} to sort by.", wanted.sort)
    return redirect(request, f"/samples?{request.url.query}")


@router.get("/samples/{sample_id:int}")
def sample_page(request: Request, db: Reading, sample_id: int) -> Response:
    sample = get(db, Sample, sample_id)
    history = timeline.of(db, sample)
    film = next((one for one in history.layers if one.layer.role == "film"), None)
    pick = sample.recommendation_id and get(db, Recommendation, sample.recommendation_id)
    origin = pick and pick.origin_id and get(db, Recommendation, pick.origin_id)
    outcomes = [_outcome(db, one, sample) for one in (origin, pick) if one]
    campaign = get(db, Campaign, sample.campaign_id) if sample.campaign_id else None
    asker = outcomes[0].campaign if outcomes else campaign
    spot_count = finding.spot_counts(db, [sample]).get(sample.id)
    return page(
        request,
        "samples/sample.html",
        sample=sample,
        timeline=history,
        plots=timeline.plots(db, sample, history),
        kinds=kinds.KINDS,
        sputtered=[
            *(element for gun in (film.lit if film else ()) for element in gun.target.at_percent),
            *(reactive_elements(film.layer.conditions) if film and film.lit else ()),
        ],
        planned=planned_treatments(db, pick)[sample.step :] if pick and not history.pieces else [],
        campaign=campaign,
        outcomes=outcomes,
        source=_source_in_words(sample),
        spot_count=spot_count,
        awaited=[] if spot_count else _awaited(sample, asker),
        pattern=diffraction.latest_pattern(db, sample),
        **diffraction.choices(db),
        recorded=recordings.of_sample(db, sample),
        changes=samples.changes(db, sample),
    )


@router.post("/samples/{sample_id:int}/mark")
def mark_failed_or_excluded(db: Writing, form: Form, sample_id: int) -> Response:
    samples.edit(db, sample_id, form.parse(SampleEdit))
    return reload()


@router.post("/samples/{sample_id:int}/confirm")
def confirm_sample(db: Writing, sample_id: int, version: int | None = None) -> Response:
    flags.confirm(db, sample_id, version)
    return reload()


@router.post("/samples/{sample_id:int}/archive")
def archive_sample(db: Writing, sample_id: int, undo: bool = False) -> Response:
    samples.archive(db, sample_id, not undo)
    return reload()


class _Outcome(NamedTuple):
    """A pick that a sample follows, and what its kind of campaign makes of that sample."""

    pick: Recommendation
    campaign: Campaign
    result: object


def _outcome(db: Session, pick: Recommendation, sample: Sample) -> _Outcome:
    campaign = get(db, Campaign, pick.campaign_id)
    result = view_of(campaign.kind).result(db, spec_of(campaign), pick, sample)
    return _Outcome(pick, campaign, result)


def _source_in_words(sample: Sample) -> str:
    """Where its composition comes from."""
    source, words = sample.composition_source, display.source(sample.composition_source)
    if source in (None, "nominal"):
        return words
    readings = [m for m in sample.measurements if m.kind == "composition" and m.state == "live"]
    if not (readings or sample.parent_id):
        return f"{words}, on a piece of it"
    if source not in ("model", "other") and any(m.result.get("from_spots") for m in readings):
        return f"modelled at its centre from {source}"
    return words


def _awaited(sample: Sample, campaign: Campaign | None) -> list[str]:
    """What is still to be measured, in the order that the page offers it."""
    if sample.failed or sample.excluded or sample.state != "live":
        return []
    has = {"XRD": sample.label, **sample.properties}
    lacks = [what for what in (campaign.awaits if campaign else []) if not has.get(what)]
    unmeasured = (
        sample.deposition
        and sample.deposition.guns
        and sample.composition_source in (None, "nominal")
    )
    return ["composition", *lacks] if unmeasured else lacks

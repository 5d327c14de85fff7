from typing import Annotated

from fastapi import Query, Request, Response

from app.discovery import modules_in
from app.lab import chambers, depositions, finding, properties, samples
from app.lab.entries import SampleEdit
from app.lab.tables.base import get
from app.lab.tables.campaigns import Campaign, Recommendation
from app.lab.tables.chambers import Chamber
from app.lab.tables.samples import Sample
from app.web.forms import Form
from app.web.rendering import page, reload
from app.web.routing import Reading, Writing, new_router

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
        units=properties.units(db),
        chambers=chambers.every(db),
    )


@router.get("/samples/{sample_id:int}")
def sample_page(request: Request, db: Reading, sample_id: int) -> Response:
    sample = get(db, Sample, sample_id)
    wafer = sample.parent_id and get(db, Sample, sample.parent_id)
    made = wafer or sample
    run = made.deposition
    chamber = run and get(db, Chamber, run.chamber_id)
    lit = (
        depositions.lit_guns(chamber, run.guns, run.deposited_at, made.created_at)
        if run and chamber
        else ()
    )
    sputtered = depositions.elements_sputtered(chamber, made) if chamber else []
    pick = sample.recommendation_id and get(db, Recommendation, sample.recommendation_id)
    origin = pick and pick.origin_id and get(db, Recommendation, pick.origin_id)
    adders = [
        m.sample_sections for m in modules_in("app.pages").values() if hasattr(m, "sample_sections")
    ]
    return page(
        request,
        "samples/sample.html",
        sample=sample,
        wafer=wafer,
        run=run,
        chamber=chamber,
        lit=list(lit),
        elements=sputtered or list(sample.at_percent or {}),
        campaign=sample.campaign_id and get(db, Campaign, sample.campaign_id),
        picks=[(one, get(db, Campaign, one.campaign_id)) for one in (origin, pick) if one],
        units=properties.units(db),
        sections=[section for adder in adders for section in adder(db, sample)],
        changes=samples.changes(db, sample),
    )


@router.post("/samples/{sample_id:int}/mark")
def mark_failed_or_excluded(db: Writing, form: Form, sample_id: int) -> Response:
    samples.edit(db, sample_id, form.parse(SampleEdit))
    return reload()


@router.post("/samples/{sample_id:int}/archive")
def archive_sample(db: Writing, sample_id: int, undo: bool = False) -> Response:
    samples.archive(db, sample_id, not undo)
    return reload()

"""How far a chamber's model can be trusted, and what it makes of any settings."""

from fastapi import Request, Response

from app.lab import depositions
from app.lab.tables.base import get
from app.lab.tables.chambers import Chamber
from app.learning import versions
from app.learning.deposition import prediction
from app.learning.jobs import insight
from app.learning.models.chamber import learner
from app.pages.insight_figures import figures
from app.web.access import needs
from app.web.forms import Form
from app.web.rendering import page
from app.web.routing import Reading, Writing, new_router

router = new_router()


@router.get("/chambers/{chamber_id:int}/insight")
def insight_page(request: Request, db: Reading, chamber_id: int) -> Response:
    chamber = get(db, Chamber, chamber_id)
    found = insight.latest(db, chamber_id)
    last = depositions.last_run(db, chamber_id)
    return page(
        request,
        "deposition/insight.html",
        chamber=chamber,
        model=versions.freshness(db, learner(chamber)),
        insight=found,
        figures=figures(chamber, found.result) if found.result else {},
        settings=last.deposition.guns if last and last.deposition else {},
    )


@router.post("/chambers/{chamber_id:int}/insight")
def compute_insight(db: Writing, chamber_id: int) -> Response:
    insight.request(db, chamber_id)
    return Response(status_code=204)  # the page is live, and shows the progress by itself


@router.post("/chambers/{chamber_id:int}/what-if")
@needs("viewer")
def what_if(request: Request, db: Reading, form: Form, chamber_id: int) -> Response:
    chamber = get(db, Chamber, chamber_id)
    known = versions.freshness(db, learner(chamber))
    film = prediction.predict(chamber, known, form.parse(prediction.WhatIf, guns={}))
    return page(request, "deposition/_film.html", film=film)

from fastapi import Request, Response

from alloyloop.lab.campaigns import recommendations
from alloyloop.lab.campaigns.campaigns import Spec, StatusIn, every, set_status
from alloyloop.lab.samples import finding
from alloyloop.lab.storage import history
from alloyloop.lab.tables.base import get
from alloyloop.lab.tables.campaigns import Campaign
from alloyloop.learning import campaigns
from alloyloop.learning.engine import versions
from alloyloop.pages.campaign_view import CampaignView
from alloyloop.pages.deposition import gun_campaigns
from alloyloop.pages.glass import glass_campaign
from alloyloop.pages.search import property_campaign
from alloyloop.validation import validate
from alloyloop.web.access import needs
from alloyloop.web.forms import Form, SentForm
from alloyloop.web.rendering import page, redirect, reload
from alloyloop.web.routing import Reading, Writing, new_router

router = new_router()

# The kinds whose pages show more than their spec, scores and picks.
_VIEWS: dict[str, CampaignView] = {
    "calibration": gun_campaigns.CALIBRATION_VIEW,
    "glass": glass_campaign.VIEW,
    "property": property_campaign.VIEW,
    "recipe": gun_campaigns.RECIPE_VIEW,
}


def view_of(kind: str) -> CampaignView:
    return _VIEWS.get(kind, CampaignView())


@router.get("/campaigns")
def campaign_list(request: Request, db: Reading) -> Response:
    found = every(db)
    models = versions.freshness_of_all(db, [campaigns.learner(campaign) for campaign in found])
    rows = list(zip(found, models, strict=True))
    return page(request, "campaigns/list.html", rows=rows, kinds=campaigns.KINDS)


@router.get("/campaigns/new/{kind}")
@needs("operator")
def new_campaign_form(request: Request, db: Reading, kind: str) -> Response:
    about = campaigns.kind_named(kind)
    context = view_of(kind).form_context(db, None, request.query_params)
    around = {"kind": kind, "about": about, "campaign": None, "spec": None}
    return page(request, "campaigns/form.html", **{**around, **context})


@router.post("/campaigns")
def start_campaign(request: Request, db: Writing, form: Form) -> Response:
    return redirect(request, f"/campaigns/{campaigns.start(db, _spec(form)).id}")


@router.get("/campaigns/{campaign_id:int}")
def campaign_page(request: Request, db: Reading, campaign_id: int) -> Response:
    campaign = get(db, Campaign, campaign_id)
    spec = campaigns.spec_of(campaign)
    model = versions.freshness(db, campaigns.learner(campaign))
    samples, sample_count = finding.page(db, finding.SamplePage(campaign_id=campaign_id, limit=10))
    around = {
        "campaign": campaign,
        "about": campaigns.KINDS[campaign.kind],
        "spec": spec,
        "model": model,
        "scores": model.version.scores if model.version else {},
        "picks": recommendations.of(db, campaign_id, "proposed"),
        "held": recommendations.of(db, campaign_id, "taken", "dismissed"),
        "samples": samples,
        "sample_count": sample_count,
        "changes": history.of(db, [campaign]),
    }
    context = view_of(campaign.kind).page_context(db, campaign, spec)
    own_or_plain = [f"kinds/{campaign.kind}/page.html", "campaigns/campaign.html"]
    return page(request, own_or_plain, **{**around, **context})


@router.get("/campaigns/{campaign_id:int}/edit")
@needs("operator")
def edit_campaign_form(request: Request, db: Reading, campaign_id: int) -> Response:
    campaign = get(db, Campaign, campaign_id)
    spec, kind = campaigns.spec_of(campaign), campaign.kind
    context = view_of(kind).form_context(db, spec, request.query_params)
    around = {"kind": kind, "about": campaigns.KINDS[kind], "campaign": campaign, "spec": spec}
    return page(request, "campaigns/form.html", **{**around, **context})


@router.post("/campaigns/{campaign_id:int}")
def edit_campaign(
    request: Request, db: Writing, form: Form, campaign_id: int, version: int
) -> Response:
    campaigns.edit(db, campaign_id, version, _spec(form))
    return redirect(request, f"/campaigns/{campaign_id}")


@router.post("/campaigns/{campaign_id:int}/status")
def pause_finish_or_resume(db: Writing, form: Form, campaign_id: int) -> Response:
    set_status(db, campaign_id, form.parse(StatusIn))
    return reload()


@router.post("/recommendations/{pick_id:int}/take")
def take_pick(db: Writing, pick_id: int) -> Response:
    recommendations.take(db, pick_id)
    return reload()


@router.post("/recommendations/{pick_id:int}/dismiss")
def dismiss_pick(db: Writing, form: Form, pick_id: int) -> Response:
    recommendations.dismiss(db, pick_id, form.parse(recommendations.Dismissal))
    return reload()


@router.post("/recommendations/{pick_id:int}/release")
def release_pick(db: Writing, pick_id: int) -> Response:
    recommendations.release(db, pick_id)
    return reload()


def _spec(form: SentForm) -> Spec:
    name = str(form.data.get("kind"))
    kind = campaigns.kind_named(name)
    return validate(kind.spec, view_of(name).from_form(form.data))

"""Campaigns of every kind, behind one small protocol."""

from dataclasses import replace
from functools import partial

from sqlalchemy.orm import Session

from alloyloop.errors import BadInput, NotFound
from alloyloop.lab.campaigns import campaigns, recommendations
from alloyloop.lab.campaigns.campaigns import Spec
from alloyloop.lab.storage import revisions
from alloyloop.lab.tables.base import get
from alloyloop.lab.tables.campaigns import Campaign
from alloyloop.learning.deposition import calibration_campaign, recipe_campaign
from alloyloop.learning.engine.campaign_kind import CampaignKind
from alloyloop.learning.engine.learner import Learner, Trained
from alloyloop.learning.glass import glass_campaign
from alloyloop.learning.search import property_campaign

KINDS: dict[str, CampaignKind] = {
    "calibration": calibration_campaign.KIND,
    "glass": glass_campaign.KIND,
    "property": property_campaign.KIND,
    "recipe": recipe_campaign.KIND,
}


def kind_named(name: str) -> CampaignKind:
    if name not in KINDS:
        raise NotFound(f"There is no such kind of campaign. There are {', '.join(KINDS)}.")
    return KINDS[name]


def spec_of(campaign: Campaign) -> Spec:
    named = {"kind": campaign.kind, "name": campaign.name}
    return KINDS[campaign.kind].spec.model_validate(campaign.spec | named)


def start(db: Session, spec: Spec) -> Campaign:
    return campaigns.add(db, spec, _checked(db, spec))


def edit(db: Session, campaign_id: int, version: int, spec: Spec) -> Campaign:
    if spec.kind != get(db, Campaign, campaign_id).kind:
        raise BadInput("A campaign cannot change its kind.", "kind")
    return campaigns.edit(db, campaign_id, version, spec, _checked(db, spec))


def learner(campaign: Campaign) -> Learner:
    key = revisions.campaign_key(campaign.id)
    return Learner(
        key=key,
        title=campaign.name,
        inputs=[key, *campaign.inputs],
        train=partial(_train, campaign),
        urgent=KINDS[campaign.kind].urgent,
        campaign_id=campaign.id,
        active=campaign.status == "active",
    )


def _checked(db: Session, spec: Spec) -> campaigns.Dependencies:
    kind = KINDS[spec.kind]
    kind.check(db, spec)
    return campaigns.Dependencies(sorted(kind.inputs(spec)), list(kind.awaits(spec)))


def _train(campaign: Campaign, db: Session) -> Trained:
    trained = KINDS[campaign.kind].train(db, campaign, spec_of(campaign))
    # One that is paused or finished, as a one-off recipe is, only has its picks on offer renewed.
    if campaign.status != "active" and not recommendations.of(db, campaign.id, "proposed"):
        return replace(trained, proposals=())
    return trained

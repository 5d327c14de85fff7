"""Campaigns as records. What each kind wants, and how it gets there, is in `learning`."""

from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session, defer

from alloyloop.errors import Conflict
from alloyloop.lab.campaigns import recommendations
from alloyloop.lab.definitions import editing
from alloyloop.lab.fields import Entry, Name
from alloyloop.lab.storage import history, revisions
from alloyloop.lab.storage.database import author
from alloyloop.lab.tables.base import Json, get
from alloyloop.lab.tables.campaigns import Campaign, CampaignStatus
from alloyloop.lab.tables.chambers import Chamber


class Spec(Entry):
    """What a campaign wants. Each kind narrows `kind` to its own name and adds its fields."""

    kind: str
    name: Name

    def stored(self) -> Json:
        return self.model_dump(mode="json", exclude={"kind", "name"})


class Dependencies(NamedTuple):
    """What follows from a spec, kept beside it so that nothing has to read every spec."""

    inputs: list[str]
    awaits: list[str]


class StatusIn(Entry):
    status: CampaignStatus


def every(db: Session, *statuses: CampaignStatus) -> list[Campaign]:
    found = select(Campaign).options(defer(Campaign.spec)).order_by(Campaign.id.desc())
    return list(db.scalars(found.where(Campaign.status.in_(statuses)) if statuses else found))


def add(db: Session, spec: Spec, dependencies: Dependencies) -> Campaign:
    campaign = Campaign(kind=spec.kind, name=spec.name, spec=spec.stored(), created_by=author(db))
    campaign.inputs, campaign.awaits = dependencies
    editing.check_none_archived(db, campaign)
    db.add(campaign)
    db.flush()
    return _touched(db, campaign)


def edit(
    db: Session, campaign_id: int, version: int, spec: Spec, dependencies: Dependencies
) -> Campaign:
    campaign = get(db, Campaign, campaign_id)
    history.check_version(db, campaign, version)
    before, after = campaign.spec | {"name": campaign.name}, spec.stored() | {"name": spec.name}
    history.note(db, campaign, dict.fromkeys(after) | before, after)
    if campaign.spec != spec.stored():
        recommendations.withdraw(db, campaign.id)
        revisions.touch(db, revisions.spec_key(campaign.id))
    campaign.name, campaign.spec = spec.name, spec.stored()
    campaign.inputs, campaign.awaits = dependencies
    if campaign.status == "active":
        editing.check_none_archived(db, campaign)
    return _touched(db, campaign)


def set_status(db: Session, campaign_id: int, entry: StatusIn) -> Campaign:
    campaign = get(db, Campaign, campaign_id)
    if entry.status == "active":
        editing.check_none_archived(db, campaign)
        _check_chamber_is_in_use(db, campaign)
    if campaign.status != "active" == entry.status:  # it may have been trained with no picks
        _touched(db, campaign)
    history.edit(db, campaign, None, status=entry.status)
    return campaign


def _check_chamber_is_in_use(db: Session, campaign: Campaign) -> None:
    if campaign.proposes_settings:
        chamber = get(db, Chamber, campaign.spec["chamber_id"])
        if chamber.state != "live":
            raise Conflict(f"{chamber.name} is retired. Bring it back, or choose another chamber.")


def _touched(db: Session, campaign: Campaign) -> Campaign:
    revisions.touch(db, revisions.campaign_key(campaign.id))
    return campaign

"""Campaigns of every kind, behind one small protocol."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, partial
from typing import Generic, TypeVar

from sqlalchemy.orm import Session

from app.discovery import modules_in
from app.errors import BadInput, NotFound
from app.lab import campaigns, revisions
from app.lab.campaigns import Spec
from app.lab.tables.base import get
from app.lab.tables.campaigns import Campaign
from app.learning.learner import Learner, Trained

S = TypeVar("S", bound=Spec)


@dataclass(frozen=True)
class Kind(Generic[S]):
    title: str
    question: str  # what such a campaign answers
    spec: type[S]
    check: Callable[[Session, S], None]  # refuses a spec that does not fit the record
    inputs: Callable[[S], Iterable[str]]  # the data keys that it learns from
    # Reads the record and proposes picks. `scores["progress"]` says in a phrase how it is going.
    train: Callable[[Session, Campaign, S], Trained]
    urgent: bool = False
    awaits: Callable[[S], Iterable[str]] = lambda _: ()  # properties by name, or "XRD"


@cache
def kinds() -> dict[str, Kind]:
    return {name: module.KIND for name, module in modules_in("app.learning.kinds").items()}


def kind_named(name: str) -> Kind:
    if name not in kinds():
        raise NotFound(f"There is no such kind of campaign. There are {', '.join(kinds())}.")
    return kinds()[name]


def spec_of(campaign: Campaign) -> Spec:
    named = {"kind": campaign.kind, "name": campaign.name}
    return kinds()[campaign.kind].spec.model_validate(campaign.spec | named)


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
        urgent=kinds()[campaign.kind].urgent,
        campaign_id=campaign.id,
        active=campaign.status == "active",
    )


def _checked(db: Session, spec: Spec) -> campaigns.Needs:
    kind = kinds()[spec.kind]
    kind.check(db, spec)
    return campaigns.Needs(sorted(kind.inputs(spec)), list(kind.awaits(spec)))


def _train(campaign: Campaign, db: Session) -> Trained:
    return kinds()[campaign.kind].train(db, campaign, spec_of(campaign))

"""An example of a campaign kind. It steps from one element to another, and learns nothing."""

from typing import Literal

from pydantic import BaseModel
from sqlalchemy.orm import Session

from alloyloop.errors import BadInput
from alloyloop.lab.campaigns import recommendations
from alloyloop.lab.campaigns.campaigns import Spec
from alloyloop.lab.campaigns.recommendations import Proposal
from alloyloop.lab.fields import Element
from alloyloop.lab.tables.campaigns import Campaign
from alloyloop.learning.engine.campaign_kind import CampaignKind
from alloyloop.learning.engine.learner import Trained
from alloyloop.learning.reports.parts import Method, ReportPart

SHARES = (25.0, 50.0, 75.0)


class SeriesSpec(Spec):
    kind: Literal["series"]
    host: Element
    added: Element


class SeriesPrediction(BaseModel):
    """It predicts nothing."""


class SeriesScores(BaseModel):
    progress: str


def check(_: Session, spec: SeriesSpec) -> None:
    if spec.host == spec.added:
        raise BadInput("Choose two different elements.", "added")


def train(db: Session, campaign: Campaign, spec: SeriesSpec) -> Trained:
    decided = recommendations.of(db, campaign.id, "taken", "done", "dismissed")
    left = sorted(set(SHARES) - {pick.at_percent.get(spec.added) for pick in decided})
    proposals = [
        Proposal({spec.host: 100 - x, spec.added: x}, "It is not made yet.", SeriesPrediction())
        for x in left
    ]
    return Trained(0, scores=SeriesScores(progress=f"{len(left)} to go"), proposals=proposals)


def report(_: Session, campaign: Campaign, spec: SeriesSpec) -> ReportPart:
    return ReportPart(
        aim=f"Make a series from {spec.host} to {spec.added}.",
        limits=[],
        quantities=[],
        measurement_kind="composition",
        results=[],
        best=[],
        best_means="",
        method=Method("fixed series", "The films are 25 at.% apart.", []),
    )


KIND = CampaignKind(
    title="Make a series",
    question="Which films of this binary are left to make?",
    spec=SeriesSpec,
    check=check,
    inputs=lambda _: [],
    train=train,
    prediction=SeriesPrediction,
    scores=SeriesScores,
    report=report,
)

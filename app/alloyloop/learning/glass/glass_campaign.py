"""Glass campaigns: which compositions to make next, or which ternary to spread over a wafer."""

from collections.abc import Iterator

from sqlalchemy.orm import Session

from alloyloop.lab.campaigns import recommendations
from alloyloop.lab.campaigns.recommendations import Proposal
from alloyloop.lab.storage import revisions
from alloyloop.lab.tables.campaigns import Campaign, PickStatus
from alloyloop.learning.deposition import makeable
from alloyloop.learning.deposition.makeable import Makeable
from alloyloop.learning.engine.campaign_kind import CampaignKind
from alloyloop.learning.engine.learner import Trained
from alloyloop.learning.glass import glass_model
from alloyloop.learning.glass.report import report
from alloyloop.learning.glass.spec import GlassCampaignScores, GlassPickPrediction, GlassSpec
from alloyloop.science.estimate import Estimate
from alloyloop.science.glass import picks
from alloyloop.science.glass.alloys import TRACE_FRACTION, Alloys, indices
from alloyloop.science.glass.model import GlassModel
from alloyloop.science.glass.picks import GlassPick

_SOUGHT = {"glass": "a glass", "amorphous": "amorphous"}


def _check(db: Session, spec: GlassSpec) -> None:
    makeable.check(db, spec.chamber_id, spec.elements, spec.min_elements)


def _inputs(spec: GlassSpec) -> list[str]:
    return [revisions.glass_key(spec.process), *makeable.inputs(spec.chamber_id)]


def _train(db: Session, campaign: Campaign, spec: GlassSpec) -> Trained:
    fitted = glass_model.as_of(db, spec.process)
    model, results = fitted.current[spec.prior], fitted.results.evidence
    chamber = Makeable.of(db, spec.chamber_id)
    elements = chamber.mounted(spec.elements)

    def picked(*statuses: PickStatus) -> Alloys:
        found = recommendations.of(db, campaign.id, *statuses)
        return Alloys.of([pick.at_percent for pick in found])

    wanted = model, elements, spec.batch_size
    if len(elements) < spec.min_elements:  # the targets have been changed
        chosen = []
    elif spec.pick == "wafers":
        pending = picked("taken", "done", "dismissed")
        chosen = picks.next_wafers(
            *wanted, results.alloys, pending, spec.explore, chamber.allowed, spec.outcome
        )
    else:
        made = Alloys.joined(results.alloys, picked("done", "dismissed"))
        chosen = picks.next_compositions(
            *wanted,
            made,
            picked("taken"),
            spec.explore,
            chamber.allowed,
            spec.step_at_percent,
            spec.outcome,
        )
    own = results[results.alloys.columns(indices(spec.elements)).sum(axis=1) > 1 - TRACE_FRACTION]
    found = f"{(own.amorphous == 1).sum():,} amorphous and {own.glass.sum():,} glass"
    scores = GlassCampaignScores(
        progress=f"{len(own):,} measured, of which {found}" if len(own) else "none measured yet",
        missing_targets=[element for element in spec.elements if element not in elements],
        already_in_prior=len(results) - fitted.new_counts[spec.prior],
    )
    proposals = [
        _proposal(pick, prediction, spec, chamber)
        for pick, prediction in zip(chosen, _predictions(model, chosen, spec), strict=True)
    ]
    return Trained(fitted.new_counts[spec.prior], scores=scores, proposals=proposals)


def _predictions(
    model: GlassModel, chosen: list[GlassPick], spec: GlassSpec
) -> Iterator[GlassPickPrediction]:
    if not chosen:
        return
    alloys = Alloys.of([pick.at_percent for pick in chosen])
    found, far = model.predict(alloys), model.far_from_known(alloys).tolist()
    for at, pick in enumerate(chosen):
        prediction = GlassPickPrediction(
            likelihood=found.likelihood[at], amorphous=found.amorphous[at], far_from_known=far[at]
        )
        if found.fwhm is not None:
            prediction.fwhm = Estimate(*found.fwhm[at].tolist())
        if spec.pick == "wafers":
            spread = model.predict(picks.wafer_alloys([tuple(pick.at_percent)]))
            prediction.glass_area = float(spread.likelihood.mean())
            prediction.amorphous_area = float(spread.amorphous.mean())
        yield prediction


def _proposal(
    pick: GlassPick, prediction: GlassPickPrediction, spec: GlassSpec, chamber: Makeable
) -> Proposal[GlassPickPrediction]:
    sought = _SOUGHT[spec.outcome]
    if spec.pick == "wafers":
        reason = f"About {pick.chance:.0%} of {'-'.join(pick.at_percent)} should be {sought}"
    else:
        chance = "over 99%" if pick.chance > 0.99 else f"{pick.chance:.0%}"
        reason = f"Its chance of being {sought} is {chance}"
    if pick.mainly_explores:
        reason += ", and the model is unsure here, so it will learn a lot from the result."
    else:
        reason += ". It is among the likeliest alloys that the lab has not made."
    if prediction.far_from_known:
        reason += " It lies far from anything known."
    if spec.pick == "compositions":
        reason = " ".join([reason, *chamber.cautions(pick.at_percent, spec.step_at_percent)])
    return Proposal(pick.at_percent, reason, prediction)


KIND = CampaignKind(
    title="Find a glass",
    question="Which compositions are amorphous, or form a glass?",
    spec=GlassSpec,
    check=_check,
    inputs=_inputs,
    train=_train,
    prediction=GlassPickPrediction,
    scores=GlassCampaignScores,
    report=report,
    awaits=lambda spec: ["XRD"],
)

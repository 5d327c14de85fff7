"""A glass campaign's part of its report."""

from collections.abc import Hashable, Iterator

import numpy as np
from sqlalchemy import Row, select
from sqlalchemy.orm import Session

from alloyloop.lab.glass import results as glass_results
from alloyloop.lab.measurements import diffraction
from alloyloop.lab.samples.usable import STATES
from alloyloop.lab.storage.database import chunks
from alloyloop.lab.tables.campaigns import Campaign, Recommendation
from alloyloop.lab.tables.chambers import Chamber
from alloyloop.learning.engine import versions
from alloyloop.learning.glass import answers, glass_model
from alloyloop.learning.glass.spec import GlassPickPrediction, GlassSpec
from alloyloop.learning.reports import parts
from alloyloop.learning.reports.parts import (
    MAX_BEST,
    Comparison,
    FollowedPick,
    Method,
    Quantity,
    ReportPart,
    Result,
)
from alloyloop.science.glass.alloys import TRACE_FRACTION, indices
from alloyloop.science.glass.table import SYMBOLS

_QUANTITIES = (
    Quantity("FWHM", "1/Å", "objective"),
    Quantity("amorphous", role="chance"),
    Quantity("glass", role="chance"),
)
_ANSWERS = {1.0: "yes", 0.0: "no"}
_CITATIONS = (
    "Ren, Ward, Williams, Laws, Wolverton, Hattrick-Simpers and Mehta, Accelerated discovery of "
    "metallic glasses through iteration of machine learning and high-throughput experiments, "
    "Science Advances 4, eaaq1566 (2018)",
    "Ward, Agrawal, Choudhary and Wolverton, npj Comput. Mater. 2, 16028 (2016)",
    "Yang and Zhang, Mater. Chem. Phys. 132, 233 (2012)",
    "Laws, Miracle and Ferry, Nat. Commun. 6, 8123 (2015)",
    "Takeuchi and Inoue, Mater. Trans. 46, 2817 (2005)",
)


def report(db: Session, campaign: Campaign, spec: GlassSpec) -> ReportPart:
    """Its results are the lab's alloys of its elements, as they were made."""
    among = _nearby_ids(db, spec)
    states = glass_results.read_states(db, spec.process, mostly=spec.elements, among=among)
    own = states.evidence.alloys.columns(indices(spec.elements)).sum(axis=1) > 1 - TRACE_FRACTION
    set_aside = glass_results.for_learning(states, spec.process)[1]
    found = states[own & ~states.annealed]
    rows, picks = _as_made(db, found.sample_id.tolist()), parts.picks_by_sample(db, campaign)
    followed = [picks.get(row.sample_id) or picks.get(row.root_id) for row in rows]
    batches = (_batch(campaign, row, pick) for row, pick in zip(rows, followed, strict=True))
    predictions = {p.id: GlassPickPrediction.model_validate(p.prediction) for p in picks.values()}
    evidence, results = found.evidence, []
    labels = np.column_stack([evidence.labels("amorphous"), evidence.labels("glass")]).tolist()
    for at, number in enumerate(parts.rounds_of(batches)):
        row, pick = rows[at], followed[at]
        values = [Comparison(row.fwhm, uncertainty=row.fwhm_error)]
        values += [Comparison(_ANSWERS.get(label)) for label in labels[at]]
        if pick:
            _add_prediction(values, predictions[pick.id], is_spot=bool(row.wafer_id))
        results.append(
            Result(
                *(row.sample_id, 0, number, row.film, row.unintended or {}, row.conditions),
                *(values, FollowedPick.of(pick)),
                remark="set aside as a likely slip" * (row.sample_id in set_aside),
            )
        )
    widths = np.nan_to_num(evidence.fwhm).tolist()
    hits = np.flatnonzero(evidence.labels(spec.outcome) == 1).tolist()
    best = [results[at] for at in sorted(hits, key=lambda at: -widths[at])]
    sought = "glasses" if spec.outcome == "glass" else "amorphous alloys"
    return ReportPart(
        aim=f"Find {sought} of {', '.join(spec.elements)} by {spec.process.replace('-', ' ')}.",
        limits=list(_limits(db, spec)),
        quantities=_QUANTITIES,
        measurement_kind="diffraction",
        results=results,
        best=[one for one in best if not one.remark][:MAX_BEST],
        best_means=f"These are the {sought} with the widest first diffraction peaks.",
        method=_method(spec, diffraction.thresholds(db).glass_fwhm),
        notes=[
            "Films are listed as they were made, before any anneal. Those with much unintended "
            "O, N or C are not listed."
        ],
    )


def _nearby_ids(db: Session, spec: GlassSpec) -> list[int] | None:
    """The samples that may be mostly of these elements. A current model has read them all."""
    if not versions.freshness(db, glass_model.learner(spec.process)).current:
        return None
    fitted = answers.fitted(db, spec.process)
    is_own = np.isin(SYMBOLS, spec.elements).astype(float)
    share = fitted.results.evidence.alloys.mean(is_own)
    near = 100 * share > glass_results.MOSTLY_AT_PERCENT - 1  # stored fractions are rounded
    return np.union1d(fitted.results.sample_id[near], fitted.omitted_ids).tolist()


def _as_made(db: Session, sample_ids: list[int]) -> list[Row]:
    own = STATES.c
    wanted = select(own.sample_id, own.root_id, own.wafer_id, own.campaign_id, own.created_at)
    wanted = wanted.add_columns(own.film, own.unintended, own.conditions, own.fwhm, own.fwhm_error)
    wanted = wanted.where(own.step == 0).order_by(own.sample_id)
    return [
        row
        for ids in chunks(sample_ids)
        for row in db.execute(wanted.where(own.sample_id.in_(ids)))
    ]


def _batch(campaign: Campaign, row: Row, pick: Recommendation | None) -> Hashable:
    """Picks proposed together are a round. So is any other wafer, and a day's other films."""
    if pick:
        return "picks", pick.revision
    if row.created_at < campaign.created_at and row.campaign_id != campaign.id:
        return None
    return row.wafer_id or row.created_at.date()


def _add_prediction(values: list[Comparison], expected: GlassPickPrediction, is_spot: bool) -> None:
    """A wafer's expected share of area is the chance for any one of its spots. What was predicted
    for a single composition says nothing of the spots around it."""
    fwhm, amorphous, glass = values
    if is_spot:
        amorphous.predicted, glass.predicted = expected.amorphous_area, expected.glass_area
        return
    amorphous.predicted, glass.predicted = expected.amorphous, expected.likelihood
    if width := expected.fwhm:
        fwhm.predicted, fwhm.low, fwhm.high = width.value, width.low, width.high


def _limits(db: Session, spec: GlassSpec) -> Iterator[str]:
    if spec.pick == "wafers":
        yield f"Each pick is a ternary to spread over a wafer. Picks per round: {spec.batch_size}."
    else:
        steps = f"in steps of {spec.step_at_percent:g} at.%"
        yield f"Compositions are picked {steps}. Picks per round: {spec.batch_size}."
    if spec.chamber_id:
        yield f"Only films that {db.get_one(Chamber, spec.chamber_id).name} can make are picked."


def _method(spec: GlassSpec, glass_fwhm: float) -> Method:
    on_wafers = (spec.process, spec.prior) == ("sputtering", "default")
    learned = "the public wafers of Ren et al. and " * on_wafers + "this lab's results"
    text = (
        "Following Ren et al., a film counts as a glass if the FWHM of its first diffraction peak "
        f"is wide enough, here at least {glass_fwhm:g} 1/Å. Boosted trees, fitted to the "
        "Landolt-Börnstein reports of glass formation, give a first estimate. Their descriptors "
        "use the element properties of Ward et al., the size mismatch of Yang and Zhang, the "
        "cluster packing of Laws et al. and the mixing enthalpies of Takeuchi and Inoue. "
        f"A Gaussian process corrects them with {learned}. "
        "Picks weigh the chance of success against what the model would learn, with an "
        f"exploration setting of {spec.explore:g} on a scale from 0 to 1."
    )
    return Method("glass model", text, _CITATIONS)

"""What a campaign has tried, and what the lab already has on the shelf."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from alloyloop.lab.campaigns.recommendations import made_for
from alloyloop.lab.definitions.conditions import Split, folded
from alloyloop.lab.samples import films
from alloyloop.lab.samples.usable import STATES
from alloyloop.lab.tables.campaigns import Recommendation
from alloyloop.lab.tables.samples import Sample
from alloyloop.lab.tables.values import Conditions
from alloyloop.learning.search import training_set
from alloyloop.learning.search.campaign_data import CampaignData, results_of_the_fixed_alloy
from alloyloop.learning.search.predictions import OnHand
from alloyloop.learning.search.spec import MAX_CANDIDATES
from alloyloop.learning.search.training_set import TRACE_AT_PERCENT, foreign_at_percent
from alloyloop.science.composition import Composition
from alloyloop.science.rows import normalised_rows, rows_of
from alloyloop.science.search.optimiser import Pick

_MAX_FAILURES = 100
_MAX_FILMS = 5000  # the latest, in which to look for one to cut a piece from
_SAME_SPOT_AT_PERCENT = 0.05
_SAME_SETTING = 0.03  # relative

Attempt = tuple[Composition, Conditions]


class Attempts(NamedTuple):
    """Points, as `suggest` takes them."""

    done: np.ndarray
    pending: np.ndarray  # taken, dismissed or waiting for results
    failed: np.ndarray


def attempts_of(db: Session, data: CampaignData) -> Attempts:
    values, picks = data.results.values[:, : len(data.spec.objectives)], data.picks
    complete = ~np.isnan(values).any(axis=1)
    finished = [data.observations[row] for row in np.flatnonzero(complete).tolist()]
    answered = {one.state.pick_id for one in finished} - {None}
    finished_ids = {one.state.sample_id for one in finished} | {o.state.root_id for o in finished}
    done = [
        (o.state.nominal_at_percent, o.conditions) for o in finished if o.state.nominal_at_percent
    ]
    done += [(pick.at_percent, pick.conditions) for pick in picks.values()]
    pending = [
        (pick.at_percent, pick.conditions) for pick in picks.values() if pick.status != "done"
    ]
    failed: list[Attempt] = []
    pick_id = func.coalesce(Recommendation.origin_id, Recommendation.id)
    made = (
        select(Sample.id, Sample.film, Sample.conditions, Sample.failed | Sample.excluded, pick_id)
        .outerjoin(Recommendation, Recommendation.id == Sample.recommendation_id)
        .where(made_for([data.campaign.id]), Sample.state == "live")
        .order_by(Sample.id)
    )
    for sample_id, film, conditions, spoilt, followed in db.execute(made):
        if followed in answered or sample_id in finished_ids:
            continue
        if pick := picks.get(followed):
            (failed if spoilt else pending).append((pick.at_percent, pick.conditions))
        elif film and spoilt:
            failed.append((film, conditions))
        elif film and not data.spec.candidates:  # a candidate may well be there to be measured
            pending.append((film, conditions))
    return Attempts(
        np.vstack([data.results.points[complete], _points(data, done + failed)]),
        _points(data, pending),
        _points(data, failed[-_MAX_FAILURES:]),
    )


def on_hand(
    db: Session, data: CampaignData, picks: Sequence[Pick], steps: Sequence[Split]
) -> list[OnHand | None]:
    """For each pick, a film that spares the run: an untreated one to cut a piece from, if the pick
    has a treatment, or else the wafer spot that a candidate stands for."""
    spec, own, elements = data.spec, STATES.c, set(data.spec.elements)
    treated = any(step.treatment for step in steps)
    if spec.source == "computed" or not (treated or spec.candidates):
        return [None] * len(picks)
    query = training_set.states().where(own.present, own.process != "computed")
    query = (
        query.where(own.wafer_id.is_not(None)).limit(MAX_CANDIDATES)
        if not treated
        else query.where(own.step == 0).limit(_MAX_FILMS)
    )
    gases = spec.gases
    shelf = [
        (state, film)
        for state in db.execute(query.order_by(own.sample_id.desc()))
        if not (state.contaminated or state.film_flagged)
        and state.conditions.get("stack") == data.dimensions.held.get("stack")
        and (film := films.without(films.among(state, elements) or {}, gases))
        and not training_set.why_not(state, film, elements | gases, spec.source, spec.learn_from)
    ]
    rows = normalised_rows(rows_of([film for _, film in shelf], spec.elements))
    near = data.search.resolution_at_percent if treated else 0
    searched = {one.name for one in spec.conditions}
    # Until a fixed alloy has a result, the held conditions are those of other alloys.
    only_searched = results_of_the_fixed_alloy(spec, data.observations) == []
    found: list[OnHand | None] = []
    for pick, step in zip(picks, steps, strict=True):
        gaps = abs(rows - normalised_rows(pick.point[None, : len(elements)])).max(axis=1)
        wanted = {n: x for n, x in step.deposition.items() if n in searched or not only_searched}
        fitting = (
            OnHand(sample_id=state.sample_id, at_percent=film, cut_a_piece=treated)
            for at in np.argsort(gaps, kind="stable")[
                : (gaps <= max(near, _SAME_SPOT_AT_PERCENT)).sum()
            ]
            for state, film in [shelf[at]]
            if _was_made_so(state.conditions, wanted, searched)
        )
        found.append(next(fitting, None))
    return found


def _was_made_so(logged: Conditions, wanted: Conditions, searched: set[str]) -> bool:
    """A condition that is not searched need not have been logged."""
    for name, value in wanted.items():
        own = logged.get(name, None if name in searched else value)
        if isinstance(own, float) and isinstance(value, float):
            if abs(own - value) > _SAME_SETTING * abs(value):
                return False
        elif folded(own) != folded(value):
            return False
    return True


def _points(data: CampaignData, attempts: Sequence[Attempt]) -> np.ndarray:
    """Those that lie in today's space: they have its elements and its searched conditions."""
    searched = {wanted.name for wanted in data.spec.conditions}
    inside = [
        (film, conditions)
        for film, conditions in attempts
        if foreign_at_percent(film, data.spec.elements) <= TRACE_AT_PERCENT
        and searched <= conditions.keys()
    ]
    points = data.dimensions.points_of([film for film, _ in inside], [one for _, one in inside])
    shares = points[:, : len(data.spec.elements)]
    shares[:] = normalised_rows(shares)
    return points

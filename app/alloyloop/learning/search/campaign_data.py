"""All that one property campaign learns from, as the search takes it."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from sqlalchemy.orm import Session

from alloyloop.lab.campaigns import recommendations
from alloyloop.lab.tables.campaigns import Campaign, Recommendation
from alloyloop.learning.search import training_set
from alloyloop.learning.search.dimensions import Dimensions
from alloyloop.learning.search.feasible import Feasible
from alloyloop.learning.search.spec import PropertySpec
from alloyloop.learning.search.training_set import Observation
from alloyloop.science.composition import normalised, worst_difference
from alloyloop.science.search import pareto
from alloyloop.science.search.optimiser import REPEATS_AT_PERCENT, Search
from alloyloop.science.search.results import Results

UNINTENDED = "unintended O, N and C, at.%"  # modelled like a condition where most films have them


@dataclass(frozen=True)
class CampaignData:
    campaign: Campaign
    spec: PropertySpec
    picks: Mapping[int, Recommendation]  # those that someone has acted on
    feasible: Feasible
    dimensions: Dimensions
    search: Search
    observations: list[Observation]  # one for each row of `results`
    results: Results
    calculated: Results | None  # by composition alone
    contaminated: list[Observation]  # left out for their unintended O, N and C
    left_out: dict[str, int]
    set_aside: dict[int, str]

    @classmethod
    def read(cls, db: Session, campaign: Campaign, spec: PropertySpec) -> Self:
        names = spec.properties
        found = training_set.read(
            db, spec.elements, names, spec.source, spec.learn_from, spec.gases
        )
        observations, contaminated = _without_contaminated(found.observations)
        calculations = training_set.at_the_usual_settings(found.calculated)
        plain = Dimensions(elements=spec.elements)
        dimensions = _dimensions(spec, observations)
        set_aside = training_set.set_outliers_aside(observations, dimensions, names)
        if set_aside:
            dimensions = _dimensions(spec, observations)
        set_aside |= training_set.set_outliers_aside(calculations, plain, names)
        _hold_at_the_cleanest(dimensions, observations)
        left_out = found.left_out + Counter(
            {
                "with much unintended O, N or C": len(contaminated),
                "with a value that is set aside": len(set_aside),
            }
        )
        feasible = Feasible.of(db, spec)
        search = Search(
            dimensions.space(spec),
            [wanted.objective() for wanted in spec.objectives],
            [limit.constraint() for limit in spec.property_limits],
            feasible.allowed,
            feasible.repeats_at_percent(),
            spec.strategy,
        )
        acted_on = recommendations.of(db, campaign.id, "taken", "dismissed", "done")
        return cls(
            *(campaign, spec, {pick.id: pick for pick in acted_on}, feasible, dimensions, search),
            observations,
            training_set.results_of(observations, dimensions, len(names)),
            training_set.results_of(calculations, plain, len(names)) if calculations else None,
            contaminated,
            dict(left_out),
            set_aside,
        )

    @cached_property
    def eligible(self) -> np.ndarray:
        """Which results may be called the best: within the limits, and clean if any such is."""
        limited = self.results.values[:, len(self.spec.objectives) :]
        inside = self.search.within_limits(self.results) & ~np.isnan(limited).any(axis=1)
        clean = inside & np.array([not one.contaminated for one in self.observations], bool)
        return clean if clean.any() else inside

    @cached_property
    def front(self) -> np.ndarray:
        """The rows that no other eligible result beats in every objective."""
        rows = np.flatnonzero(self.eligible & self.results.complete)
        columns = zip(self.search.objectives, self.results.values[rows].T, strict=False)
        return rows[pareto.front(np.column_stack([o.merit(values) for o, values in columns]))]

    @cached_property
    def rounds(self) -> np.ndarray:
        """Picks proposed together are a round, and so is a wafer. Single results fill one
        together, and so do calculations that were taken a few at a time."""
        batches: list[tuple[str, int] | None] = []
        for state in (one.state for one in self.observations):
            if state.pick_id in self.picks:
                batches.append(("picks", self.picks[state.pick_id].revision))
            elif (
                state.created_at < self.campaign.created_at
                and state.campaign_id != self.campaign.id
            ):
                batches.append(None)
            else:
                batches.append(("sample", state.wafer_id or state.sample_id))
        sizes, singles, full = Counter(batches), 0, self.spec.batch_size
        smallest = full if self.spec.source == "computed" else 2
        numbers: dict[tuple[str, int] | None, int] = {None: 0}
        rounds = []
        for batch in batches:
            if batch and sizes[batch] < smallest:
                batch, singles = ("singles", singles // full), singles + 1
            rounds.append(numbers.setdefault(batch, len(numbers)))
        return np.array(rounds, dtype=int)


def _dimensions(spec: PropertySpec, observations: list[Observation]) -> Dimensions:
    """A fixed alloy is held at the conditions of its own films, so that their pieces can serve."""
    own = results_of_the_fixed_alloy(spec, observations) or []
    return Dimensions.of(spec, [one.conditions for one in observations], own)


def results_of_the_fixed_alloy(
    spec: PropertySpec, observations: list[Observation]
) -> list[int] | None:
    """Their places in `observations`, or None if the search has more than one alloy."""
    alloys = [one.at_percent for one in spec.candidates or ()]
    if not alloys or any(alloy != alloys[0] for alloy in alloys):
        return None
    fixed = normalised(alloys[0])
    gaps = (worst_difference(one.film, fixed) for one in observations)
    return [at for at, gap in enumerate(gaps) if gap <= REPEATS_AT_PERCENT]


def _without_contaminated(found: list[Observation]) -> tuple[list[Observation], list[Observation]]:
    """Those to learn from, and those left out. A lab whose films mostly pick up oxygen would have
    little left, so there the amount is modelled instead."""
    contaminated = [one for one in found if one.contaminated]
    if 2 * len(contaminated) <= len(found):
        return [one for one in found if not one.contaminated], contaminated
    for one in found:
        amount = sum(one.unintended.values()) if one.contaminated else 0.0
        one.conditions = one.conditions | {UNINTENDED: amount}
    return found, []


def _hold_at_the_cleanest(dimensions: Dimensions, observations: list[Observation]) -> None:
    if UNINTENDED in dimensions.held:
        least = min(float(one.conditions[UNINTENDED]) for one in observations)
        dimensions.held[UNINTENDED] = least
        for dimension in dimensions.conditions:
            if dimension.name == UNINTENDED:
                dimension.held_at = least

"""The default glass model of each process, trained from both priors."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from pydantic import BaseModel
from sqlalchemy.orm import Session

from alloyloop.lab.glass import results as glass_results
from alloyloop.lab.glass.results import GlassResults
from alloyloop.lab.measurements import diffraction
from alloyloop.lab.storage import revisions
from alloyloop.lab.storage.database import once_per_snapshot
from alloyloop.learning.engine import versions
from alloyloop.learning.engine.learner import Arrays, Learner, Trained
from alloyloop.science.glass import priors
from alloyloop.science.glass.alloys import Alloys
from alloyloop.science.glass.evidence import NO_EVIDENCE, PROCESSES, Evidence, Process
from alloyloop.science.glass.model import GlassModel
from alloyloop.science.glass.priors import PRIORS, Prior
from alloyloop.science.storage import from_arrays, to_arrays

_FRACTION_STEPS = 50_000
_MIN_HELD_OUT = 10


@dataclass(frozen=True)
class StoredResults:
    """Results to the precision that pages and picks need, in 21 bytes a ternary spot."""

    element: np.ndarray
    fraction_steps: np.ndarray
    fwhm: np.ndarray
    glass: np.ndarray
    amorphous: np.ndarray
    sample_id: np.ndarray
    annealed: np.ndarray
    temperature_c: np.ndarray

    @classmethod
    def of(cls, results: GlassResults) -> "StoredResults":
        evidence = results.evidence
        return cls(
            evidence.alloys.element.astype(np.uint8),
            np.ceil(evidence.alloys.fraction * _FRACTION_STEPS - 1e-6).astype(np.uint16),
            evidence.fwhm.astype(np.float16),
            evidence.glass,
            evidence.amorphous.astype(np.float16),
            results.sample_id.astype(np.uint32),
            results.annealed,
            results.temperature_c.clip(max=10_000).astype(np.float16),
        )

    @cached_property
    def evidence(self) -> Evidence:
        alloys = Alloys(self.element.astype(np.intp), self.fraction_steps / _FRACTION_STEPS)
        fwhm, amorphous = self.fwhm.astype(float).round(3), self.amorphous.astype(float)
        return Evidence(alloys, fwhm, self.glass, amorphous, np.zeros(len(fwhm)))


_NO_RESULTS = StoredResults.of(GlassResults(NO_EVIDENCE, *[np.zeros(0, dtype=int)] * 5))


@dataclass(frozen=True)
class GlassModels:
    current: dict[Prior, GlassModel]
    previous: GlassModel  # from the default prior, before the latest wafer or system
    results: StoredResults  # what they learned from
    temperatures: StoredResults  # the states with a known temperature, once any is heated
    new_counts: dict[Prior, int]  # of the results that each prior did not hold already
    omitted_ids: np.ndarray  # of the samples whose first state `results` may lack


class GlassModelScores(BaseModel):
    accuracy: str  # a phrase for the dashboard


def learner(process: Process) -> Learner:
    return Learner(
        key=f"glass-model:{process}",
        title=f"Glass formation, {process.replace('-', ' ')}",
        inputs=[revisions.glass_key(process)],
        train=partial(_train, process),
    )


def learners(db: Session) -> list[Learner]:
    return [learner(process) for process in PROCESSES]


def fitted(db: Session, process: Process, state: Arrays) -> GlassModels:
    """From a stored state. Before there is one, the priors answer."""
    threshold = diffraction.thresholds(db).glass_fwhm

    def model(prior: Prior, name: str) -> GlassModel:
        start = priors.load(process, prior, threshold)
        return replace(start, posteriors=priors.unpacked(state, name)) if state else start

    def results(name: str) -> StoredResults:
        return from_arrays(StoredResults, state, name) if state else _NO_RESULTS

    return GlassModels(
        {prior: model(prior, prior) for prior in PRIORS},
        model("default", "previous"),
        results("results"),
        results("temperatures"),
        {prior: int(state.get(f"new_count.{prior}", 0)) for prior in PRIORS},
        state.get("omitted_ids", _NO_RESULTS.sample_id),
    )


@once_per_snapshot
def as_of(db: Session, process: Process) -> GlassModels:
    """For the worker: the models of this snapshot, fitted here if the stored ones lag."""
    return fitted(db, process, versions.current_state(db, learner(process)))


def _train(process: Process, db: Session) -> Trained:
    states, threshold = (
        glass_results.read_states(db, process),
        diffraction.thresholds(db).glass_fwhm,
    )
    if not len(states.evidence):
        return Trained(0)
    results, set_aside = glass_results.for_learning(states, process)
    evidence, batches = results.evidence, results.batches() or [np.zeros(0, dtype=int)]
    starts = {prior: priors.load(process, prior, threshold) for prior in PRIORS}
    previous = starts["default"].learn(_without(evidence, batches[-1]))
    is_set_aside = np.isin(states.sample_id, list(set_aside))
    trusted = states.heated | ~is_set_aside
    temperatures = states[trusted & ~np.isnan(states.temperature_c) & states.heated.any()]
    state = to_arrays(StoredResults.of(results), "results") | priors.packed(previous, "previous")
    state |= to_arrays(StoredResults.of(temperatures), "temperatures")
    state["omitted_ids"] = states.sample_id[is_set_aside | (states.heated & ~states.annealed)]
    for prior, start in starts.items():
        state |= priors.packed(start.learn(evidence), prior)
        state[f"new_count.{prior}"] = np.asarray(start.is_new(evidence).sum())
    held_out = batches.pop()
    if len(held_out) < _MIN_HELD_OUT and batches:
        while len(held_out) < _MIN_HELD_OUT and batches:
            held_out = np.concatenate([batches.pop(), held_out])
        previous = starts["default"].learn(_without(evidence, held_out), ["glass"])
    scores = GlassModelScores(accuracy=_accuracy(previous, evidence[held_out]))
    return Trained(int(state["new_count.default"]), state, scores, set_aside=set_aside)


def _without(evidence: Evidence, rows: np.ndarray) -> Evidence:
    return evidence[np.delete(np.arange(len(evidence)), rows)]


def _accuracy(model: GlassModel, held_out: Evidence) -> str:
    if not len(held_out := held_out.saying("glass")):
        return "not tested yet: no sample was made cool and left untreated"
    if not len(new := held_out[model.is_new(held_out)]):
        return "not tested yet: the latest results are public ones that it was shipped with"
    right = np.count_nonzero((model.likelihood(new.alloys) > 0.5) == new.glass)
    return f"predicted {right:,} of the last {len(new):,} labels correctly"

"""The default glass model of each process, trained from both priors."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from sqlalchemy.orm import Session

from app.lab import diffraction, glass_results, revisions
from app.lab.glass_results import Results
from app.learning import versions
from app.learning.learner import Arrays, Learner, Trained
from app.science.glass import priors
from app.science.glass.belief import Belief
from app.science.glass.evidence import NO_EVIDENCE, PROCESSES, Process
from app.science.glass.model import GlassModel
from app.science.glass.priors import PRIORS, Prior
from app.science.glass.storage import from_arrays, to_arrays
from app.science.glass.validation import score


@dataclass(frozen=True)
class Fitted:
    results: Results
    current: dict[Prior, GlassModel]
    previous: GlassModel  # from the default prior, before the latest wafer or system


def learner(process: Process) -> Learner:
    return Learner(
        key=f"glass-model:{process}",
        title=f"Glass formation, {process.replace('-', ' ')}",
        inputs=[revisions.glass_key(process)],
        train=partial(_train, process),
    )


def learners(db: Session) -> list[Learner]:
    return [learner(process) for process in PROCESSES]


def fitted(db: Session, process: Process, state: Arrays) -> Fitted:
    """From a stored state. Before there is one, the priors answer."""
    threshold = diffraction.thresholds(db).glass_fwhm

    def model(prior: Prior, name: str) -> GlassModel:
        start = priors.load(process, prior, threshold)
        return replace(start, belief=from_arrays(Belief, state, name)) if state else start

    none = np.zeros(0, dtype=int)
    return Fitted(
        from_arrays(Results, state, "results") if state else Results(NO_EVIDENCE, none, none),
        {prior: model(prior, prior) for prior in PRIORS},
        model("default", "previous"),
    )


def as_of(db: Session, process: Process) -> Fitted:
    """For the worker: the models of this snapshot, fitted here if the stored ones lag."""
    return fitted(db, process, versions.current_state(db, learner(process)))


def _train(process: Process, db: Session) -> Trained:
    results, threshold = glass_results.read(db, process), diffraction.thresholds(db).glass_fwhm
    evidence = results.evidence
    if not len(evidence):
        return Trained(0)
    starts = {prior: priors.load(process, prior, threshold) for prior in PRIORS}
    latest = results.batches()[-1]
    previous = starts["default"].learn(evidence[np.delete(np.arange(len(evidence)), latest)])
    state = to_arrays(results, "results") | to_arrays(previous.belief, "previous")
    for prior, start in starts.items():
        state |= to_arrays(start.learn(evidence).belief, prior)
    scores = {}
    if len(unseen := previous.unseen(evidence[latest])):
        right = score(previous.likelihood(unseen.alloys), unseen.glass).accuracy * len(unseen)
        scores["accuracy"] = f"foretold {right:,.0f} of the latest {len(unseen):,} labels"
    return Trained(len(evidence), state, scores)

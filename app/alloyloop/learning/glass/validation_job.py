"""Test the glass models on systems and wafers that they had not seen."""

from dataclasses import dataclass
from functools import partial
from importlib import import_module

import numpy as np
from pydantic import BaseModel
from sqlalchemy.orm import Session

from alloyloop.errors import Conflict
from alloyloop.lab.glass import handbook
from alloyloop.lab.glass import results as glass_results
from alloyloop.lab.glass.results import GlassResults
from alloyloop.lab.measurements import diffraction
from alloyloop.lab.storage import revisions
from alloyloop.lab.tables.learning import Job
from alloyloop.learning.engine.job_queue import JobKind, Task
from alloyloop.learning.engine.second_process import shared_with_second_process
from alloyloop.learning.glass import paper_model
from alloyloop.learning.glass.questions import ValidationIn
from alloyloop.science.glass import priors, validation
from alloyloop.science.glass.evidence import NO_EVIDENCE, Evidence, Outcome, Process
from alloyloop.science.glass.priors import Prior
from alloyloop.science.glass.validation import (
    LabelScore,
    Predictor,
    Split,
    Trainer,
    cross_validate,
    predicted,
)

MAX_GENERATIONS = 6
MAX_BATCHES = 30
LAB_FOLDS = 5
HANDBOOK_FOLDS = 10
QUICK_MELT_SPUN_TREES = 100


@dataclass(frozen=True)
class GroupedScore(LabelScore):
    model: str  # "default" or "paper"
    name: str  # of the generation, the process or the system


@dataclass(frozen=True)
class BatchScore(GroupedScore):
    wafer_id: int | None


class GlassValidation(BaseModel):
    prior: Prior | None = None  # what a test on the lab's results started from
    grouped: list[GroupedScore]
    unseen: list[BatchScore] = []


def inputs(asked: ValidationIn) -> list[str]:
    return [handbook.KEY, *([] if asked.data == "handbook" else [revisions.glass_key(asked.data)])]


def request(db: Session, asked: ValidationIn) -> Job:
    if asked.data == "handbook":
        handbook.require(db)
    return JOB.request(db, asked, inputs(asked))


def _run(task: Task, asked: ValidationIn) -> GlassValidation:
    return (
        _of_handbook(task) if asked.data == "handbook" else _of_lab(task, asked.data, asked.outcome)
    )


@dataclass
class _Progress:
    """Reports progress before each fit, which is also where a cancelled job stops."""

    task: Task
    expected: int
    done: int = 0

    def counted(self, learn: Trainer) -> Trainer:
        def reporting(evidence: Evidence) -> Predictor:
            self.task.report(self.done / self.expected)
            self.done += 1
            return learn(evidence)

        return reporting


def _of_handbook(task: Task) -> GlassValidation:
    with task.database.reading() as db:
        reports, melt_spun = handbook.read(db), paper_model.melt_spun(db)
    tests: list[tuple[Process, str, Trainer]] = [
        ("melt-spinning", "default", validation.default_ribbons),
        ("melt-spinning", "paper", validation.paper_ribbons(QUICK_MELT_SPUN_TREES)),
        ("sputtering", "default", validation.default_films),
        ("sputtering", "paper", validation.paper_films(melt_spun, NO_EVIDENCE)),
    ]
    progress = _Progress(task, len(tests) * HANDBOOK_FOLDS)
    grouped = [
        GroupedScore(**vars(score), model=model, name=process.replace("-", " "))
        for process, model, learn in tests
        for score in [cross_validate(progress.counted(learn), reports[process], HANDBOOK_FOLDS)]
    ]
    return GlassValidation(grouped=grouped)


def _of_lab(task: Task, process: Process, outcome: Outcome) -> GlassValidation:
    with task.database.reading() as db:
        results, threshold = glass_results.read(db, process), diffraction.thresholds(db).glass_fwhm
        results = results[~np.isnan(results.evidence.labels(outcome))]
        evidence = results.evidence
        if not len(evidence):
            raise Conflict(
                "No sample of this process that was made cool and left untreated has both a "
                "composition and a width or label."
            )
        # A prior that has seen the lab's wafers would know the answers.
        prior: Prior = "handbook" if evidence.among(priors.load(process).seen).any() else "default"
        models = {"default": validation.from_prior(priors.load(process, prior, threshold), outcome)}
        if (process, outcome) == ("sputtering", "glass") and handbook.installed(db):
            reports = handbook.read(db)["sputtering"]
            models["paper"] = validation.paper_films(paper_model.melt_spun(db), reports)
    return _tested(task, models, results, evidence.labels(outcome), prior)


def _tested(
    task: Task, models: dict[str, Trainer], results: GlassResults, labels: np.ndarray, prior: Prior
) -> GlassValidation:
    """Every generation is tested on every fold, but learns only from the rows that it had."""
    evidence, generations = results.evidence, _generations(results)
    batches = results.batches()[-MAX_BATCHES:]
    folds = list(validation.system_folds(evidence.alloys, LAB_FOLDS))
    splits: list[Split] = [(had & ~out, out) for out in folds for _, had in generations]
    splits += validation.prequential(batches)
    calls = [
        partial(predicted, learn, evidence, one) for learn in models.values() for one in splits
    ]
    with shared_with_second_process(calls, task.report) as finish:
        import_module("sklearn.metrics")  # for the scores, while the other process is at work
        likelihoods = iter(finish())
    found = GlassValidation(prior=prior, grouped=[])
    for model in models:
        by_fold = [[next(likelihoods) for _ in generations] for _ in folds]
        for at, (name, _) in enumerate(generations):
            score = validation.pooled_score([fold[at] for fold in by_fold], labels, folds)
            found.grouped.append(GroupedScore(**vars(score), model=model, name=name))
        for rows in batches:
            score = validation.score(next(likelihoods), labels[rows] == 1)
            name, wafer_id = _system(evidence[rows]), int(results.wafer_id[rows[0]]) or None
            found.unseen.append(
                BatchScore(**vars(score), model=model, name=name, wafer_id=wafer_id)
            )
    return found


def _generations(results: GlassResults) -> list[tuple[str, np.ndarray]]:
    """As in the paper, a generation adds a system. Each comes with the rows that it has seen."""
    evidence = results.evidence
    systems = sorted(evidence.alloys.without_traces().by_system(), key=lambda found: found[1][0])
    seen = np.zeros(len(evidence), dtype=bool)
    every = [("1: no results", seen.copy())]
    for number, (system, rows) in enumerate(systems, 2):
        seen[rows] = True
        every.append((f"{number}: with {'-'.join(system)}", seen.copy()))
    shown = np.unique(np.linspace(0, len(systems), MAX_GENERATIONS).round().astype(int))
    return [every[at] for at in shown]


def _system(batch: Evidence) -> str:
    systems = batch.alloys.without_traces().by_system()
    return "-".join(max(systems, key=lambda found: len(found[1]))[0])


JOB = JobKind("glass_validation", "Glass validation", ValidationIn, GlassValidation, _run)

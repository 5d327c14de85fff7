"""Work out, from a chamber's own runs, how far its model can be trusted."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

from pydantic import BaseModel, Field
from pydantic_core import to_jsonable_python
from sqlalchemy import select
from sqlalchemy.orm import Session

from alloyloop.lab.storage import revisions
from alloyloop.lab.tables.base import get
from alloyloop.lab.tables.chambers import Chamber
from alloyloop.lab.tables.learning import Job
from alloyloop.lab.tables.samples import Sample
from alloyloop.lab.tables.steps import Layer
from alloyloop.learning.deposition import chamber_model
from alloyloop.learning.deposition.logbook import Logbook
from alloyloop.learning.engine import job_queue
from alloyloop.learning.engine.job_queue import Task
from alloyloop.learning.engine.second_process import shared_with_second_process
from alloyloop.science.deposition.chamber import Gun
from alloyloop.science.deposition.insight import curves, gun_rates
from alloyloop.science.deposition.insight.held_out import HeldOut, held_out
from alloyloop.science.deposition.insight.information import Information, information, without_tilts
from alloyloop.science.deposition.model import MODELS

SPLITS = range(5)
_BEFORE_CURVES = 0.15  # of the work
_DRAWING = "Drawing learning curves"


class InsightParameters(BaseModel):
    chamber_id: int


@dataclass(frozen=True)
class ModelCurve(curves.LearningCurve):
    model: str
    variant: str


class LearningCurves(BaseModel):
    models: list[ModelCurve] = []
    transfer: list[ModelCurve] = []
    transfer_guns_lit: int | None = None


class InsightResult(BaseModel):
    """`names` are the samples', by id. The other fields are filled in as they are worked out."""

    run_count: int
    names: dict[int, str]
    wild_count: int = Field(0, description="Runs that the others contradict, which are left out.")
    held_out: HeldOut | None = None
    responses: list[gun_rates.Response] = []
    over_time: dict[str, list[gun_rates.DatedRate]] = {}
    information: Information | None = None
    curves: LearningCurves = LearningCurves()


@dataclass(frozen=True)
class Insight:
    """The newest job, and the newest that has anything to show, which may be an earlier one."""

    job: Job | None
    result: InsightResult | None
    fresh: bool


@dataclass(frozen=True, eq=False)
class _WantedCurve:
    figure: list[ModelCurve]
    kind: str
    variant: str
    guns: Sequence[Gun]
    task: curves.LearningTask

    def splits(self) -> list[partial[list[float]]]:
        errors = partial(curves.split_errors, self.guns, self.task, self.kind, self.task.sizes())
        return [partial(errors, seed) for seed in SPLITS]


def request(db: Session, chamber_id: int) -> Job:
    get(db, Chamber, chamber_id)
    inputs = [revisions.chamber_key(chamber_id)]
    return JOB.request(db, InsightParameters(chamber_id=chamber_id), inputs)


def latest(db: Session, chamber_id: int) -> Insight:
    job = JOB.latest(db, InsightParameters(chamber_id=chamber_id))
    if job is None:
        return Insight(None, None, False)
    showing = select(Job).where(Job.fingerprint == job.fingerprint, Job.result.is_not(None))
    shown = db.scalar(showing.order_by(Job.id.desc()).limit(1))
    fresh = bool(shown and job_queue.is_fresh(db, shown, [revisions.chamber_key(chamber_id)]))
    return Insight(job, JOB.result_of(shown) if shown else None, fresh)


def _run(task: Task, parameters: InsightParameters) -> InsightResult:
    with task.database.reading() as db:
        known = chamber_model.knowledge(db, parameters.chamber_id)
        log, fitted = known.trusted_log(), chamber_model.current(db, parameters.chamber_id)
        runs = select(Sample.id, Sample.name).join(Layer).filter_by(chamber_id=log.chamber_id)
        names = dict(db.execute(runs).all())
    wild_count = len({*fitted.parameters.wild_sample_ids.tolist()})
    result = InsightResult(run_count=log.measured_count, names=names, wild_count=wild_count)

    def show(progress: float, next_work: str) -> None:
        """The page shows each panel as soon as it is ready."""
        task.set(result=to_jsonable_python(result))
        task.report(progress, next_work)

    def report(done: float) -> None:
        task.report(_BEFORE_CURVES + (1 - _BEFORE_CURVES) * done, _DRAWING)

    result.information = found = information(log.guns, log.runs)
    wanted = _wanted_curves(drawn := LearningCurves(), log, found.idle_tilts if found else [])
    # Only the second process draws the forests, since scikit-learn takes a second to import.
    forests = [one for one in wanted if one.kind == "forests"]
    in_turn = forests + [one for one in wanted if one not in forests]
    calls = [split for one in in_turn for split in one.splits()]
    with shared_with_second_process(calls, report, len(forests) * len(SPLITS)) as finish:
        if fitted.parameters.run_count:
            result.responses = gun_rates.responses(fitted, log.runs)
        result.over_time = gun_rates.over_time(fitted, known.log.runs, log.breaks)
        show(0.05, "Predicting each run from the others")
        result.held_out = held_out(log.guns, log.runs, log.breaks)
        show(_BEFORE_CURVES, _DRAWING)
        errors = iter(finish())
    by_curve = {one: list(islice(errors, len(SPLITS))) for one in in_turn}
    for one in wanted:
        curve = curves.LearningCurve.of(one.task.sizes(), by_curve[one])
        one.figure.append(ModelCurve(**vars(curve), model=one.kind, variant=one.variant))
    result.curves = drawn
    return result


def _wanted_curves(
    drawn: LearningCurves, log: Logbook, idle_tilts: list[str]
) -> list[_WantedCurve]:
    whole = curves.whole_log(log.guns, log.runs)
    wanted = [_WantedCurve(drawn.models, kind, "all", log.guns, whole) for kind in MODELS]
    if idle_tilts:
        reduced = without_tilts(log.guns, idle_tilts)
        wanted += [_WantedCurve(drawn.models, kind, "reduced", reduced, whole) for kind in MODELS]
    if transfer := curves.highest_order(log.guns, log.runs):
        drawn.transfer_guns_lit, plain, pretrained = transfer
        for kind in ("rates", "gaussian_process", "forests"):
            wanted.append(_WantedCurve(drawn.transfer, kind, "alone", log.guns, plain))
            wanted.append(_WantedCurve(drawn.transfer, kind, "pre-trained", log.guns, pretrained))
    return [one for one in wanted if one.task.sizes()]


JOB = job_queue.JobKind("insight", "Chamber insight", InsightParameters, InsightResult, _run)

"""Screen every ternary of some elements for likely new glasses."""

from collections.abc import Sequence
from functools import partial

from pydantic import BaseModel
from sqlalchemy.orm import Session

from alloyloop.errors import Conflict, NotFound
from alloyloop.formats.writing import as_csv
from alloyloop.lab.glass import handbook, results
from alloyloop.lab.storage import revisions
from alloyloop.lab.tables.base import get
from alloyloop.lab.tables.learning import Job
from alloyloop.learning.engine.job_queue import JobKind, Task
from alloyloop.learning.engine.second_process import shared_with_second_process
from alloyloop.learning.glass import glass_model
from alloyloop.learning.glass.questions import ScreenIn
from alloyloop.science.composition import formula
from alloyloop.science.glass import screening
from alloyloop.science.glass.alloys import Alloys, System
from alloyloop.science.glass.evidence import PROCESSES
from alloyloop.science.glass.model import GlassModel

INPUTS = [handbook.KEY, *map(revisions.glass_key, PROCESSES)]
_ALLOYS_A_CALL = 120_000  # about a fifth of a second
_COLUMNS = ("new_area", "likely_area", "even_odds_area", "best_likelihood")


class GlassScreen(BaseModel):
    alloys: int
    ternaries: list[screening.ScreenedTernary]  # best first


def request(db: Session, asked: ScreenIn) -> Job:
    if not asked.without_handbook:
        handbook.require(db)
    return JOB.request(db, asked, INPUTS)


def _run(task: Task, asked: ScreenIn) -> GlassScreen:
    with task.database.reading() as db:
        model = glass_model.as_of(db, asked.process).current[asked.prior]
        evidence = [results.read(db, process).evidence for process in PROCESSES]
        evidence += [] if asked.without_handbook else handbook.read(db).values()
    systems = screening.ternaries(asked.elements)
    known = screening.known_glasses(model, *evidence, outcome=asked.outcome)
    size = _ALLOYS_A_CALL * len(systems) // asked.alloy_count + 1
    calls = [
        partial(_screened, model, systems[start : start + size], known, asked)
        for start in range(0, len(systems), size)
    ]

    def report(done: float) -> None:
        task.report(done, f"{round(done * len(systems)):,} of {len(systems):,} ternaries")

    with shared_with_second_process(calls, report) as finish:
        found = [ternary for some in finish() for ternary in some]
    return GlassScreen(alloys=asked.alloy_count, ternaries=screening.ranked(found, asked.outcome))


def _screened(
    model: GlassModel, systems: Sequence[System], known: Alloys, asked: ScreenIn
) -> list[screening.ScreenedTernary]:
    limits = asked.step_at_percent, asked.likelihood_percent / 100, asked.distance_at_percent
    return list(screening.screen(model, systems, known, *limits, asked.outcome))


def screen(db: Session, job_id: int) -> Job:
    if (job := get(db, Job, job_id)).kind != JOB.name:
        raise NotFound("There is no such screen.")
    return job


def exported(db: Session, job_id: int) -> tuple[bytes, str]:
    """The ranking as CSV, and a name for the file."""
    job = screen(db, job_id)
    if not (result := JOB.result_of(job)):
        raise Conflict(f"This screen is {job.status}, so there is nothing to export.")
    rows = [
        [
            "-".join(ternary.elements),
            *(round(a, 4) for a in (ternary.new_area, ternary.likely_area, ternary.even_odds_area)),
            ternary.best_likelihood and round(ternary.best_likelihood, 4),
            formula(ternary.best_at_percent or {}),
            "yes" if ternary.far_from_known else "no",
            ternary.best_amorphous and round(ternary.best_amorphous, 4),
        ]
        for ternary in result.ternaries
    ]
    header = ["ternary", *_COLUMNS, "best_alloy", "far_from_known", "best_amorphous"]
    return as_csv([header, *rows]), f"glass-screen-{job_id}.csv"


JOB = JobKind("glass_screen", "Glass screen", ScreenIn, GlassScreen, _run)

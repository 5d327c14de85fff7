"""Screen every ternary of some elements for likely new glasses."""

from dataclasses import asdict

from sqlalchemy.orm import Session

from app.errors import Conflict, NotFound
from app.formats.writing import as_csv
from app.lab import glass_results, handbook, revisions
from app.lab.tables.base import Json, get
from app.lab.tables.learning import Job
from app.learning import job_queue
from app.learning.glass.questions import ScreenIn
from app.learning.job_queue import Task
from app.learning.models import glass
from app.science.composition import formula
from app.science.glass import screening
from app.science.glass.evidence import PROCESSES

KIND = "glass_screen"
TITLE = "Glass screen"
INPUTS = [handbook.KEY, *map(revisions.glass_key, PROCESSES)]
_COLUMNS = ("new_area", "likely_area", "even_odds_area", "best_likelihood")


def request(db: Session, asked: ScreenIn) -> Job:
    if not asked.without_handbook:
        handbook.require(db)
    return job_queue.request(db, KIND, asked.model_dump(), INPUTS)


def run(task: Task) -> Json:
    asked = ScreenIn.model_validate(task.parameters)
    with task.database.reading() as db:
        model = glass.as_of(db, asked.process).current[asked.prior]
        evidence = [glass_results.read(db, process).evidence for process in PROCESSES]
        evidence += [] if asked.without_handbook else handbook.read(db).values()
    systems, found = screening.ternaries(asked.elements), []
    for ternary in screening.screen(
        model,
        systems,
        screening.known_glasses(model, *evidence),
        asked.step_at_percent,
        asked.likelihood_percent / 100,
        asked.distance_at_percent,
    ):
        found.append(ternary)
        task.report(len(found) / len(systems), f"{len(found):,} of {len(systems):,} ternaries")
    return {"alloys": asked.alloy_count, "ternaries": list(map(asdict, screening.ranked(found)))}


def screen(db: Session, job_id: int) -> Job:
    if (job := get(db, Job, job_id)).kind != KIND:
        raise NotFound("There is no such screen.")
    return job


def exported(db: Session, job_id: int) -> tuple[bytes, str]:
    """The ranking as CSV, and a name for the file."""
    job = screen(db, job_id)
    if not job.result:
        raise Conflict(f"This screen is {job.status}, so there is nothing to export.")
    rows = [
        [
            "-".join(ternary["elements"]),
            *(ternary[name] and round(ternary[name], 4) for name in _COLUMNS),
            formula(ternary["best_at_percent"] or {}),
            "yes" if ternary["far_from_known"] else "no",
        ]
        for ternary in job.result["ternaries"]
    ]
    header = ["ternary", *_COLUMNS, "best_alloy", "far_from_known"]
    return as_csv([header, *rows]), f"glass-screen-{job_id}.csv"

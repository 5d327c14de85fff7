"""Each chamber's model of its guns, which learns from every run in it."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self, cast

from pydantic import BaseModel
from sqlalchemy import Row, select
from sqlalchemy.orm import Session

from alloyloop.lab.storage import revisions
from alloyloop.lab.tables.base import get
from alloyloop.lab.tables.chambers import Chamber
from alloyloop.learning.deposition import logbook
from alloyloop.learning.deposition.logbook import Logbook
from alloyloop.learning.engine import versions
from alloyloop.learning.engine.learner import Learner, Trained
from alloyloop.learning.engine.versions import Freshness
from alloyloop.science.deposition import model
from alloyloop.science.deposition.chamber import WildRun
from alloyloop.science.deposition.experience import Experience, without_wild
from alloyloop.science.deposition.insight.held_out import latest_held_out
from alloyloop.science.deposition.protocol import ChamberModel
from alloyloop.science.deposition.rates import RateModel
from alloyloop.science.storage import from_arrays, to_arrays


class ChamberScores(BaseModel):
    accuracy: str
    wild_runs: list[WildRun]


@dataclass(frozen=True)
class Knowledge:
    """A chamber's log and a model of it: all that a recipe needs."""

    log: Logbook
    fitted: ChamberModel
    experience: Experience

    @classmethod
    def fit(cls, log: Logbook, kind: str = "rates") -> Self:
        fitted = model.fit(log.guns, log.runs, log.breaks, kind)
        return cls(log, fitted, Experience.of(fitted, log.runs))

    def trusted_log(self) -> Logbook:
        """Without the runs that the model has set aside."""
        return replace(self.log, runs=without_wild(self.fitted, self.log.runs))


def learners(db: Session) -> list[Learner]:
    live = select(Chamber.id, Chamber.name).filter_by(state="live").order_by(Chamber.id)
    return [learner(chamber) for chamber in db.execute(live)]


def learner(chamber: Chamber | Row) -> Learner:
    key = revisions.chamber_key(chamber.id)
    return Learner(key, f"Guns of {chamber.name}", [key], partial(_train, chamber.id), urgent=True)


def stored_knowledge(chamber: Chamber, known: Freshness) -> Knowledge | None:
    """For a request, so it reads no runs. A model of other targets or limits is worse than none."""
    if known.version is None:
        return None
    state, log = versions.state_of(known.version), logbook.without_runs(chamber)
    if (fitted := model.load(state)).guns != log.guns:
        return None
    return Knowledge(log, fitted, from_arrays(Experience, state, "experience"))


def stored(chamber: Chamber, known: Freshness) -> RateModel | None:
    found = stored_knowledge(chamber, known)
    return cast(RateModel, found.fitted) if found else None


def knowledge(db: Session, chamber_id: int) -> Knowledge:
    """For a training: the log and the model of the record as it stands.

    Campaigns that are trained on one snapshot share them.
    """
    if (slot := (Knowledge, chamber_id)) not in db.info:
        chamber, log = get(db, Chamber, chamber_id, "chamber_id"), logbook.read(db, chamber_id)
        known = versions.freshness(db, learner(chamber))
        found = stored_knowledge(chamber, known) if known.current else None
        db.info[slot] = replace(found, log=log) if found else Knowledge.fit(log)
    return db.info[slot]


def current(db: Session, chamber_id: int) -> RateModel:
    return cast(RateModel, knowledge(db, chamber_id).fitted)


def _train(chamber_id: int, db: Session) -> Trained:
    known = db.info[Knowledge, chamber_id] = Knowledge.fit(logbook.read(db, chamber_id))
    log, fitted = known.log, cast(RateModel, known.fitted)
    accuracy = "too few runs to judge"
    if checked := latest_held_out(log.guns, known.trusted_log().runs, log.breaks):
        last = f"last {len(checked.checks)} runs" if checked.checks[1:] else "last run"
        accuracy = f"its predictions of the {last} were off by {checked.error_at_percent:.1f} at.%"
        accuracy += ", apart from runs that are set aside" * bool(fitted.wild_runs)
    wild = sorted([*log.set_aside, *fitted.wild_runs], key=lambda run: run.sample_id)
    reasons = {run.sample_id: f"The gun model has set this run aside. {run.reason}" for run in wild}
    scores = ChamberScores(accuracy=accuracy, wild_runs=wild)
    state = model.state(fitted) | to_arrays(known.experience, "experience")
    return Trained(log.measured_count, state, scores, set_aside=reasons)

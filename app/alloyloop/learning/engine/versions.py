"""Stored model versions, and whether the latest has learned all that the record holds.

Only versions made by this build are ever given out, so a model's arrays can change freely.
"""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from pydantic import ValidationError
from pydantic_core import to_json, to_jsonable_python
from sqlalchemy import ColumnElement, delete, func, select, tuple_, update
from sqlalchemy.orm import Session

from alloyloop.errors import Refusal
from alloyloop.lab.campaigns import recommendations
from alloyloop.lab.samples import set_aside
from alloyloop.lab.storage import revisions
from alloyloop.lab.tables.base import now
from alloyloop.lab.tables.learning import ModelVersion, TrainingFailure
from alloyloop.lab.tables.samples import SetAside
from alloyloop.learning.engine import workers
from alloyloop.learning.engine.build import BUILD
from alloyloop.learning.engine.learner import Arrays, Learner, Trained

MAX_VERSIONS = 50
MAX_STATES = 5
_NOT_FINITE = "The model gave a result that is not a number. Look for an extreme value in its data."

ModelStatus = Literal["current", "retraining", "failed", "no worker", "paused"]


@dataclass(frozen=True)
class Freshness:
    learner: Learner
    status: ModelStatus
    needed: int  # the revision that the model has to reach
    version: ModelVersion | None
    failure: TrainingFailure | None

    @property
    def current(self) -> bool:
        return self.status == "current"


class Training(NamedTuple):
    learner: Learner
    trained: Trained
    seconds: float


def freshness(db: Session, learner: Learner, needed: int | None = None) -> Freshness:
    """By default, against the record as it is now."""
    needed = revisions.latest(db, learner.inputs) if needed is None else needed
    version, failure = latest(db, learner.key), db.get(TrainingFailure, learner.key)
    edited = 0 if learner.active else revisions.latest(db, _spec_keys(learner))
    return _freshness(learner, needed, edited, version, failure, workers.any_can_train(db))


def freshness_of_all(db: Session, learners: Sequence[Learner]) -> list[Freshness]:
    """The same number of queries, however many learners there are."""
    changed, alive = revisions.everything(db), workers.any_can_train(db)
    newest = select(ModelVersion.key, func.max(ModelVersion.revision)).filter_by(build=BUILD)
    by_key = tuple_(ModelVersion.key, ModelVersion.revision).in_(newest.group_by(ModelVersion.key))
    found = select(ModelVersion).where(by_key)
    versions = {version.key: version for version in db.scalars(found)}
    failures = {failure.key: failure for failure in db.scalars(select(TrainingFailure))}

    def last_change(keys: Sequence[str]) -> int:
        return max((changed.get(key, 0) for key in keys), default=0)

    return [
        _freshness(
            learner,
            last_change(learner.inputs),
            last_change(_spec_keys(learner)),
            versions.get(learner.key),
            failures.get(learner.key),
            alive,
        )
        for learner in learners
    ]


def latest(db: Session, key: str) -> ModelVersion | None:
    return next(iter(recent(db, key, 1)), None)


def recent(db: Session, key: str, limit: int = MAX_VERSIONS) -> list[ModelVersion]:
    """A model's versions, newest first. The first `MAX_STATES` can still predict."""
    found = select(ModelVersion).filter_by(key=key, build=BUILD)
    return list(db.scalars(found.order_by(ModelVersion.revision.desc()).limit(limit)))


def state_of(version: ModelVersion) -> Arrays:
    return dict(np.load(io.BytesIO(version.state), allow_pickle=False)) if version.state else {}


def current_state(db: Session, learner: Learner) -> Arrays:
    """For a training that builds on another model: its stored state if current, or a new fit."""
    known = freshness(db, learner)
    if known.current and known.version:
        return state_of(known.version)
    return train(db, learner).state or {}


def train(snapshot: Session, learner: Learner) -> Trained:
    """A shared model is trained once on a snapshot, however many campaigns ask for it."""
    slot = Trained, learner.key
    trained: Trained = snapshot.info.get(slot) or _finite(learner.train(snapshot))
    if not learner.campaign_id:
        snapshot.info[slot] = trained
    return trained


def store(db: Session, revision: int, trainings: Sequence[Training]) -> None:
    """Keep versions trained at `revision`, unless one as new is already there.

    Many models take hardly more queries than one.
    """
    # The arrays are packed before the write lock is taken.
    made = {one.learner.key: _version(revision, *one) for one in trainings}
    as_new = select(ModelVersion.key).where(ModelVersion.key.in_(made))
    overtaken = set(db.scalars(as_new.where(ModelVersion.revision >= revision)))
    kept = [one for one in trainings if one.learner.key not in overtaken]
    keys = [one.learner.key for one in kept]
    db.add_all(made[key] for key in keys)
    db.execute(delete(TrainingFailure).where(TrainingFailure.key.in_(keys)))
    flagging = set(db.scalars(select(SetAside.model_key).distinct()))
    edited = {key for key, at in revisions.everything(db).items() if at > revision}
    rounds = {}
    for learner, trained, _ in kept:
        if trained.set_aside or learner.key in flagging:
            set_aside.replace(db, learner.key, trained.set_aside)
        if trained.write:
            trained.write(db)
        if learner.campaign_id and edited.isdisjoint(_spec_keys(learner)):
            rounds[learner.campaign_id] = trained.proposals
    if rounds:
        recommendations.replace(db, revision, rounds)
    _prune(db, keys)


def _version(revision: int, learner: Learner, trained: Trained, seconds: float) -> ModelVersion:
    return ModelVersion(
        key=learner.key,
        revision=revision,
        build=BUILD,
        seconds=seconds,
        seed=trained.seed,
        sample_count=trained.sample_count,
        scores=to_jsonable_python(trained.scores),
        state=_to_npz(trained.state) if trained.state else None,
    )


def _prune(db: Session, keys: Sequence[str]) -> None:
    age = func.row_number().over(
        partition_by=ModelVersion.key, order_by=ModelVersion.revision.desc()
    )
    aged = select(ModelVersion.id, age.label("age")).where(ModelVersion.key.in_(keys)).subquery()

    def past(count: int) -> ColumnElement[bool]:
        return ModelVersion.id.in_(select(aged.c.id).where(aged.c.age > count))

    db.execute(delete(ModelVersion).where(past(MAX_VERSIONS)))
    with_arrays = update(ModelVersion).where(past(MAX_STATES), ModelVersion.state.is_not(None))
    db.execute(with_arrays.values(state=None))


def store_failure(db: Session, learner: Learner, revision: int, message: str) -> None:
    db.merge(TrainingFailure(key=learner.key, revision=revision, at=now(), message=message))


def _spec_keys(learner: Learner) -> list[str]:
    return [revisions.spec_key(learner.campaign_id)] if learner.campaign_id else []


def _freshness(
    learner: Learner,
    needed: int,
    edited: int,
    version: ModelVersion | None,
    failure: TrainingFailure | None,
    worker_alive: bool,
) -> Freshness:
    status: ModelStatus
    if version and version.revision >= needed:
        status, failure = "current", None
    elif version and version.revision >= edited and not learner.active:
        # Without a version of its present spec, its pages would have nothing true to show.
        status = "paused"
    elif failure and failure.revision >= needed:
        status = "failed"
    else:
        status = "retraining" if worker_alive else "no worker"
    return Freshness(learner, status, needed, version, failure)


def _finite(trained: Trained) -> Trained:
    """JSON stores NaN and infinity as null, which pages and replies could not then show."""
    for part in trained.scores, *(proposal.prediction for proposal in trained.proposals):
        try:
            type(part).model_validate_json(to_json(part, inf_nan_mode="null"))
        except ValidationError as error:
            raise Refusal(_NOT_FINITE) from error
    for pick in trained.proposals:
        powers = (setting.power_w or 0 for setting in (pick.guns or {}).values())
        if not np.isfinite([*pick.at_percent.values(), *powers]).all():
            raise Refusal(_NOT_FINITE)
    return trained


def _to_npz(state: Arrays) -> bytes:
    packed = io.BytesIO()
    np.savez(packed, allow_pickle=False, **state)
    return packed.getvalue()

"""Which models lag the record, and bringing them up to date."""

import logging
import time
from collections.abc import Callable
from datetime import timedelta
from typing import NamedTuple

from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session

from alloyloop.errors import Refusal
from alloyloop.folders import explain
from alloyloop.lab.campaigns.campaigns import every
from alloyloop.lab.storage import revisions
from alloyloop.lab.storage.database import Database
from alloyloop.lab.tables.base import now
from alloyloop.learning import campaigns, wafers
from alloyloop.learning.deposition import chamber_model
from alloyloop.learning.engine import versions
from alloyloop.learning.engine.learner import Learner
from alloyloop.learning.engine.versions import Freshness, Training
from alloyloop.learning.glass import glass_model, paper_model

SHARED_MODELS = chamber_model.learners, glass_model.learners, paper_model.learners
SHARED_SCORES = chamber_model.ChamberScores, glass_model.GlassModelScores
RETRY_AFTER = timedelta(seconds=30)
_RETRY_INACTIVE_AFTER = timedelta(hours=1)
_SLOW_S = 1  # of CPU time
_STORE_EVERY_S = 0.2
log = logging.getLogger(__name__)


class Group(NamedTuple):
    """Models that read the same data, such as a chamber's model and its recipe campaigns."""

    urgent: bool
    inputs: tuple[str, ...]


def shared_learners(db: Session) -> list[Learner]:
    return [learner for learners_of in SHARED_MODELS for learner in learners_of(db)]


def learners(db: Session) -> list[Learner]:
    """The shared models come first, since campaigns build on them."""
    return [*shared_learners(db), *wafers.learners(db), *map(campaigns.learner, every(db))]


def lagging(db: Session) -> list[Freshness]:
    return [
        model
        for model in versions.freshness_of_all(db, learners(db))
        if model.status in ("retraining", "no worker") or _is_due_a_retry(model)
    ]


def _is_due_a_retry(model: Freshness) -> bool:
    pause = RETRY_AFTER if model.learner.active else _RETRY_INACTIVE_AFTER
    return model.status == "failed" and bool(model.failure and now() >= model.failure.at + pause)


def group_of(model: Freshness) -> Group:
    """A campaign that proved slow, as the paper's forests are, must not hold up other recipes."""
    learner = model.learner
    slow = learner.campaign_id and model.version and model.version.seconds > _SLOW_S
    data = (key for key in learner.inputs if not (learner.campaign_id and key == learner.key))
    return Group(learner.urgent and not slow, tuple(data))


def retrain(
    database: Database,
    group: Group,
    pause: Callable[[], object] = lambda: None,
    quiet_s: Callable[[], float] = lambda: 0,
) -> None:
    """Train a group's lagging models on one snapshot, so that they read and fit shared parts once.

    Whatever is entered meanwhile leaves them lagging again. The rest are then left for a newer
    snapshot, but only once the campaigns have had as much time as their shared model took.
    The time since the group's data last changed, `quiet_s`, counts towards that: once a burst is
    over, more work on the old snapshot is wasted.
    """
    with database.reading() as snapshot:
        revision, unstored, credit_s = revisions.clock(snapshot), list[Training](), 0.0
        models = _in_order(snapshot, [one for one in lagging(snapshot) if group_of(one) == group])
        first_campaign = sum(not one.learner.campaign_id for one in models)
        stored_at = time.monotonic()
        for at, model in enumerate(models):
            pause()
            learner, started = model.learner, time.thread_time()
            try:
                trained = versions.train(snapshot, learner)
            except Exception as error:
                _store_failure(database, learner, revision, error)
                if isinstance(error, DBAPIError):  # the snapshot is of no more use
                    break
                continue
            unstored.append(Training(learner, trained, seconds := time.thread_time() - started))
            credit_s += -seconds if learner.campaign_id else seconds
            if at <= first_campaign or time.monotonic() - stored_at > _STORE_EVERY_S:
                _store(database, revision, unstored)
                unstored, stored_at = [], time.monotonic()
                if (
                    at > first_campaign
                    and credit_s <= quiet_s()
                    and _has_changed(database, group, revision)
                ):
                    return
        _store(database, revision, unstored)


def catch_up(database: Database) -> list[str]:
    """Without a worker: train each group that lags, once. Gives the keys that lagged."""
    with database.reading() as db:
        models = lagging(db)
    for group in dict.fromkeys(map(group_of, models)):
        retrain(database, group)
    return [model.learner.key for model in models]


def _in_order(db: Session, models: list[Freshness]) -> list[Freshness]:
    """Shared models; the campaign that someone has just acted on; then the longest waiting."""
    changed = revisions.everything(db)

    def trained_at(model: Freshness) -> int:
        return model.version.revision if model.version else 0

    shared = [model for model in models if not model.learner.campaign_id]
    rest = sorted((model for model in models if model.learner.campaign_id), key=trained_at)
    acted_on = [model for model in rest if changed.get(model.learner.key, 0) > trained_at(model)]
    awaited = max(acted_on, key=lambda model: changed[model.learner.key], default=None)
    return shared + sorted(rest, key=lambda model: model is not awaited)


def _has_changed(database: Database, group: Group, revision: int) -> bool:
    """Whether there is new data for the group, or someone has acted on any campaign."""
    with database.reading() as db:
        changed = [key for key, at in revisions.everything(db).items() if at > revision]
    return any(key in group.inputs or key.startswith("campaign:") for key in changed)


def _store(database: Database, revision: int, results: list[Training]) -> None:
    """In one write. If that fails, one by one, so that the failure is put down to its model."""
    if not results:
        return
    try:
        with database.writing("worker") as db:
            versions.store(db, revision, results)
    except Exception as error:
        if len(results) == 1:
            _store_failure(database, results[0].learner, revision, error)
        else:
            for result in results:
                _store(database, revision, [result])


def _store_failure(database: Database, learner: Learner, revision: int, error: Exception) -> None:
    with database.writing("worker") as db:
        versions.store_failure(db, learner, revision, failure_message(error, learner.key))


def failure_message(error: Exception, work: str) -> str:
    """What to tell the lab about a failure. One that is not about their input is also logged."""
    if isinstance(error, Refusal):
        return str(error)
    if isinstance(error, OSError):
        return explain(error)
    log.error("%s failed", work, exc_info=error)
    return "Alloyloop failed to work this out. The server's log has the details."

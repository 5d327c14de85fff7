"""The worker: watches the record's clock, and runs what lags on DBOS queues.

Every worker schedules and every worker runs. DBOS queues each piece of work once, runs it in one
place, fires the timed chores, and runs again what a dead worker had begun. It does not notice that
a worker has died, so workers send a heartbeat. The record alone says what is left to do, so the
queues can be lost.
"""

import json
import logging
import threading
import time
from datetime import datetime, timedelta
from functools import partial

from dbos import DBOS, DBOSConfig, DBOSPortableJSONSerializer, SetEnqueueOptions
from sqlalchemy import create_engine, event
from threadpoolctl import threadpool_limits

from alloyloop.folders import sqlite_url
from alloyloop.jobs import backup, relabel, runner
from alloyloop.lab.storage import backups, receipts, revisions
from alloyloop.lab.storage.database import Database
from alloyloop.lab.tables.base import now
from alloyloop.learning import training
from alloyloop.learning.engine import job_queue, workers
from alloyloop.settings import Settings

QUEUES = {"urgent": 4, "models": 2, "jobs": 2}  # how many of each run at once in one worker
_TICK_S = 0.04
_ALERT_FOR_S = 0.2  # a workflow that has just ended holds its place until DBOS has noted that

log = logging.getLogger(__name__)
_workflows = partial(DBOS.list_workflows, load_input=False, load_output=False)


def run(database: Database, settings: Settings, name: str, stop: threading.Event) -> None:
    threadpool_limits(1)  # on a busy machine, a second BLAS thread slows a fit many times over
    with database.housekeeping() as db:
        workers.heartbeat(db, name)
    scheduler = _Scheduler(database, settings, name)
    while not stop.wait(_TICK_S):
        try:
            began = time.thread_time()
            scheduler.tick()
            stop.wait(min(4 * (time.thread_time() - began), 0.1))  # leave the core to the work
        except Exception:
            log.exception("Could not schedule work; trying again.")
            stop.wait(2)
    with database.housekeeping() as db:
        workers.deregister(db, name)


class _Scheduler:
    def __init__(self, database: Database, settings: Settings, name: str) -> None:
        self.database, self.name = database, name
        self.clock, self.alert_until, self.next_heartbeat = -1, 0.0, 0.0
        self.wanted: list[tuple[str, str]] = []  # each piece of work as its queue and its subject
        self.running: dict[str | None, tuple[str, str]] = {}  # by workflow
        self.moved: dict[str, tuple[int, float]] = {}  # by key: its revision, and since when
        self.ended = threading.Condition()

        @DBOS.workflow(name="work")
        def work(queue: str, subject: str) -> None:
            self.running[DBOS.workflow_id] = queue, subject
            try:
                self._do(queue, subject)
            finally:
                with self.ended:
                    self.clock = -1  # its place is free, and it may have left models lagging
                    self.running.pop(DBOS.workflow_id, None)
                    self.ended.notify_all()

        @DBOS.workflow(name="tidy")
        def tidy(_due: datetime, _context: None) -> None:
            DBOS.run_step(None, _tidy, database, settings)

        self.work = work
        DBOS(config=_dbos_config(database, name))
        DBOS.launch()
        for queue, concurrency in QUEUES.items():
            DBOS.register_queue(queue, worker_concurrency=concurrency, polling_interval_sec=2)
        DBOS.apply_schedules(
            [{"schedule_name": "tidy", "workflow_fn": tidy, "schedule": "*/10 * * * *"}]
        )
        DBOS.trigger_schedule("tidy")

    def tick(self) -> None:
        if time.monotonic() > self.next_heartbeat:
            self.next_heartbeat = time.monotonic() + workers.HEARTBEAT.total_seconds()
            self.clock = -1  # look again: a failed training becomes due without any write
            self._recover()
            self.database.checkpoint()
        with self.database.reading() as db:
            if (clock := revisions.clock(db)) != self.clock:
                self.clock = clock
                for key, revision in revisions.everything(db).items():
                    if key not in self.moved or self.moved[key][0] != revision:
                        self.moved[key] = revision, time.monotonic()
                groups = dict.fromkeys(map(training.group_of, training.lagging(db)))
                self.wanted = [
                    ("urgent" if g.urgent else "models", json.dumps(g.inputs)) for g in groups
                ]
                self.wanted += [("jobs", str(job_id)) for job_id in job_queue.unfinished_ids(db)]
                self.alert_until = time.monotonic() + _ALERT_FOR_S
        if time.monotonic() < self.alert_until:
            running = list(self.running.values())
            if waiting := [one for one in self.wanted if one not in running]:
                self._enqueue(waiting)

    def _do(self, queue: str, subject: str) -> None:
        if queue == "jobs":
            runner.run(self.database, int(subject), partial(self._let_recipes_finish, 5))
        elif queue == "models":
            group = training.Group(False, tuple(json.loads(subject)))
            pause, quiet_s = partial(self._let_recipes_finish, 1), partial(self._quiet_s, group)
            training.retrain(self.database, group, pause, quiet_s)
        else:
            training.retrain(self.database, training.Group(True, tuple(json.loads(subject))))

    def _quiet_s(self, group: training.Group) -> float:
        moved_at = [self.moved[key][1] for key in group.inputs if key in self.moved]
        return time.monotonic() - max(moved_at, default=0)

    def _let_recipes_finish(self, timeout_s: float) -> None:
        """Threads share one core, so other work waits while an operator does."""
        with self.ended:
            self.ended.wait_for(
                lambda: all(queue != "urgent" for queue, _ in list(self.running.values())),
                timeout_s,
            )

    def _enqueue(self, wanted: list[tuple[str, str]]) -> None:
        queued = {(one.queue_name, one.deduplication_id) for one in _workflows(queues_only=True)}
        for queue, subject in wanted:
            if (queue, subject) not in queued:
                with SetEnqueueOptions(
                    deduplication_id=subject, duplication_policy="return-existing"
                ):
                    DBOS.enqueue_workflow(queue, self.work, queue, subject)
        for queue in {queue for queue, _ in wanted}:
            DBOS.wake_queue(queue)

    def _recover(self) -> None:
        """Send a heartbeat, and free the work that no live worker is running."""
        begun = _workflows(
            name="work", status="PENDING", dequeued_before=(now() - workers.HEARTBEAT).isoformat()
        )
        with self.database.housekeeping() as db:
            workers.heartbeat(db, self.name)
            alive = {worker.name for worker in workers.alive(db)}
        DBOS.recover_workflows(list({str(one.executor_id) for one in begun} - alive))
        # On a full disk, DBOS cannot write down that a workflow has ended.
        ours = {one.workflow_id for one in begun if one.executor_id == self.name}
        if ended := ours - set(self.running):
            DBOS.cancel_workflows(list(ended))


def _tidy(database: Database, settings: Settings) -> None:
    backups.delete_leftovers(database, settings.backups)
    with database.housekeeping() as db:
        receipts.delete_expired(db)
        backup.request_if_due(db, settings)
        relabel.request_if_due(db)
    ended = _workflows(completed_before=(now() - timedelta(minutes=10)).isoformat(), limit=10_000)
    DBOS.delete_workflows([one.workflow_id for one in ended])


def _dbos_config(database: Database, name: str) -> DBOSConfig:
    config: DBOSConfig = {
        "name": "alloyloop",
        "application_version": "1",  # pinned, or an upgrade would strand what is queued
        "executor_id": name,
        "serializer": DBOSPortableJSONSerializer(),
        "log_level": "WARNING",
        "system_database_url": database.url.render_as_string(hide_password=False),
    }
    if database.sqlite_file:
        # A file of their own keeps the queues away from the record's write lock.
        url = sqlite_url(database.sqlite_file.with_name("queues.sqlite3"))
        engine = create_engine(url, connect_args={"timeout": 30, "isolation_level": "IMMEDIATE"})
        pragmas = "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = 1"
        event.listen(engine, "connect", lambda connection, _: connection.executescript(pragmas))
        config |= {"system_database_url": url, "system_database_engine": engine}
    return config

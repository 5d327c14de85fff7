import random
import sys
import time

import pytest
from sqlalchemy import select, update

from alloyloop.folders import sqlite_url
from alloyloop.lab.tables.base import now
from alloyloop.lab.tables.learning import ModelVersion, Worker
from alloyloop.learning.engine import versions
from alloyloop.learning.engine.workers import TIMEOUT, alive
from tests.examples import run, wds
from tests.faults.forking import QuicklyRestartedLab
from tests.faults.instrument import Instrument, check_the_models_catch_up, start_campaign
from tests.running import RunningLab, eventually, stop

ROUNDS = 50


def newest_revision(server):
    with server.database.reading() as db:
        return versions.latest(db, "chamber:1").revision


def test_killing_web_or_worker_loses_nothing(database_url, tmp_path):
    rng = random.Random(9)
    with QuicklyRestartedLab(database_url, tmp_path, "--no-worker") as server:
        worker = server.spawn("worker", "--name", "first")
        try:
            start_campaign(server)
            with Instrument(server) as instrument:
                for _ in range(ROUNDS // 2):
                    seen = newest_revision(server)
                    instrument.logs_more()
                    eventually(lambda seen=seen: newest_revision(server) > seen)  # it is training
                    time.sleep(rng.uniform(0, 0.1))
                    worker.kill()
                    worker.wait()
                    worker = server.spawn("worker", "--name", "first")
                    time.sleep(rng.uniform(0, 0.1))
                    server.process.kill()
                    server.process.communicate()
                    server.start()
                seen = newest_revision(server)
                eventually(lambda: newest_revision(server) > seen)
                worker.kill()  # this one never comes back, so another has to take its work over
                worker.wait()
                instrument.logs_more()
            old = server.get("/campaigns/1/recommendations")
            assert old["items"] and not old["current"]

            with server.database.housekeeping() as db:  # in place of waiting for that long
                db.execute(update(Worker).values(seen_at=now() - TIMEOUT))
            worker = server.spawn("worker")
            instrument.check_nothing_is_lost_or_doubled()
            check_the_models_catch_up(server)
        finally:
            stop(worker)
        with server.database.reading() as db:
            stored = list(
                db.scalars(select(ModelVersion).filter_by(key="chamber:1").order_by("id"))
            )
            assert [one.revision for one in stored] == sorted({one.revision for one in stored})
            assert len(stored) <= versions.MAX_VERSIONS
            assert sum(one.state is not None for one in stored) == versions.MAX_STATES


@pytest.mark.sqlite_only
def test_the_worker_ends_with_its_server(server):
    def workers():
        with server.database.reading() as db:
            return alive(db)

    eventually(workers)
    server.process.kill()
    eventually(lambda: not workers(), 15)  # it signs off, sooner than it would be missed


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM to catch")
def test_the_server_ends_cleanly_when_told_to(server):
    start_campaign(server)
    stop(server.process)
    assert (server.process.returncode, server.log.read_text()) == (0, "")


def test_two_workers_share_the_work_and_train_each_revision_once(database_url, tmp_path):
    with RunningLab(database_url, tmp_path) as server:
        second = server.spawn("worker")
        try:
            start_campaign(server)
            eventually(lambda: len(server.get("/status")["workers"]) == 2)
            for ti in range(40, 50):
                server.post("/samples", run(1, wds(Ti=ti, Sb=100 - ti)))
                assert server.get("/campaigns/1/recommendations", wait=60)["current"]
                assert server.get("/chambers/1/model", wait=60)["current"]
        finally:
            stop(second)
        with server.database.reading() as db:
            assert [one.sample_count for one in versions.recent(db, "chamber:1", 10)] == [
                *range(10, 0, -1)
            ]


@pytest.mark.sqlite_only
def test_two_servers_share_a_folder_with_an_odd_name_and_run_a_job_once(tmp_path):
    (folder := tmp_path / "5at%Fe #1").mkdir()
    with RunningLab(sqlite_url(folder / "lab.sqlite3"), folder) as first:
        start_campaign(first)
        second = RunningLab(first.settings.url, folder)
        del second.environment["ALLOYLOOP_DATABASE_URL"]
        with second:
            eventually(lambda: len(first.get("/status")["workers"]) == 2)
            job = second.post("/backups")["id"]
            assert first.get(f"/jobs/{job}", wait=60)["status"] == "done"
        assert len(list(folder.glob("backups/*.zip"))) == 1
    assert [path.name for path in tmp_path.iterdir()] == [folder.name]

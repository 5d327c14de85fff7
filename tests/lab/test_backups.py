import subprocess
import sys
import threading
from contextlib import closing
from datetime import timedelta

import pytest
from sqlalchemy import select, update

from alloyloop.errors import BadInput, Conflict
from alloyloop.jobs import backup
from alloyloop.lab.storage import backups, files
from alloyloop.lab.storage.schema import open_database
from alloyloop.lab.tables.base import Base, now
from alloyloop.lab.tables.learning import Job
from tests.examples import chamber, run, wds
from tests.running import ROOT, Lab, empty_database


def contents(database):
    with database.reading() as db:
        tables = Base.metadata.sorted_tables
        return {t.name: db.execute(select(t).order_by(*t.primary_key)).all() for t in tables}


def fill(lab):
    lab.post("/chambers", chamber())
    lab.post("/samples", run(1, wds(Ti=50, Sb=50), deposited_at="2026-05-06T07:08:09.123456Z"))
    lab.post("/samples", {"name": "spot ħ", "parent_id": 1})
    lab.call("PATCH", "/samples/1", {"version": 1, "notes": "edited"})
    with lab.database.writing("tests") as db:
        files.store(db, "scan.raw", bytes(range(256)))
    lab.work()


@pytest.mark.parametrize("destination", ["sqlite", "postgresql"])
def test_a_lab_moves_whole_between_databases(lab, destination, tmp_path):
    fill(lab)
    before = contents(lab.database)
    backups.write(lab.database, tmp_path / "lab.zip", "tests")
    with empty_database(destination, tmp_path / "new") as url:
        with closing(open_database(url)) as database:
            backups.restore(database, tmp_path / "lab.zip")
            assert contents(database) == before
        with Lab(url, tmp_path / "new") as moved:
            assert moved.post("/samples", run(1, wds(Ti=1, Sb=99)))["code"] == "AL-000003"


def test_a_backup_of_a_busy_lab_is_consistent(lab, tmp_path):
    lab.post("/chambers", chamber())
    done = threading.Event()

    def write():
        while not done.is_set():
            lab.post("/samples", run(1, wds(Ti=50, Sb=50)))

    writer = threading.Thread(target=write)
    writer.start()
    backups.write(lab.database, tmp_path / "lab.zip", "tests")
    done.set()
    writer.join()
    with closing(open_database(f"sqlite:///{tmp_path / 'copy.sqlite3'}")) as copy:
        backups.restore(copy, tmp_path / "lab.zip")
        rows = contents(copy)
    assert len(rows["samples"]) == len(rows["layers"]) == len(rows["measurements"])


def test_restoring_harms_nothing(lab, tmp_path):
    fill(lab)
    backups.write(lab.database, tmp_path / "lab.zip", "tests")
    before = contents(lab.database)
    with pytest.raises(Conflict, match="not empty"):
        backups.restore(lab.database, tmp_path / "lab.zip")
    (tmp_path / "cut.zip").write_bytes((tmp_path / "lab.zip").read_bytes()[:-200])
    with pytest.raises(BadInput, match="damaged"):
        backups.restore(lab.database, tmp_path / "cut.zip")
    assert contents(lab.database) == before


def test_one_backup_a_day_and_the_last_few_days_kept(lab):
    settings = lab.settings.model_copy(update={"backups_kept": 2})
    settings.backups.mkdir()
    earlier = [settings.backups / f"alloyloop-daily-2026010{day}T00.zip" for day in (1, 2)]
    for file in [*earlier, settings.backups / "mine.zip"]:
        file.touch()
    lab.post("/samples", {"name": "S"})
    made = []
    for hours_later in (0, 1, 25, 25):
        with lab.database.housekeeping() as db:
            db.execute(update(Job).values(created_at=now() - timedelta(hours=hours_later)))
            backup.request_if_due(db, settings)
        lab.work()
        made.append(len(lab.get("/jobs")))
    newest, *others = backup.archives(settings.backups)
    assert (made, others[2:]) == ([1, 1, 2, 3], earlier[1:])  # and today's two others
    assert (settings.backups / "mine.zip").exists()
    assert lab.http.get(f"/api/v1/backups/{newest.name}").content == newest.read_bytes()
    assert "1 min ago" in lab.html("/").partition("Last backup")[2]


def test_a_restored_copy_leaves_the_original_labs_backups_alone(lab, tmp_path):
    lab.post("/samples", {"name": "S"})
    lab.post("/backups")
    lab.work()
    [archive] = backup.archives(lab.settings.backups)
    with Lab(f"sqlite:///{tmp_path}/copy/lab.sqlite3", tmp_path / "copy") as copy:
        backups.restore(copy.database, archive)
        copy.work()
    assert backup.archives(lab.settings.backups) == [archive]


@pytest.mark.sqlite_only
@pytest.mark.parametrize("command", ["backup", "restore"])
def test_the_copy_that_a_killed_command_leaves_is_deleted(lab, tmp_path, command):
    fill(lab)
    backups.write(lab.database, tmp_path / "lab.zip", "tests")
    folder = tmp_path / ("backups" if command == "backup" else "new")
    arguments = {
        "backup": ["--data-dir", tmp_path],
        "restore": [tmp_path / "lab.zip", "--data-dir", folder],
    }
    stalled = (
        "import os; from alloyloop import cli; from alloyloop.lab.storage import backups; "
        "os.fsync = backups._copy_within_sqlite = lambda *_: input('copied\\n'); cli.cli()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": ROOT / "app"}
    with subprocess.Popen(
        [sys.executable, "-c", stalled, command, *arguments[command]], **pipes
    ) as process:
        try:
            assert process.stdout.readline().strip() == b"copied"
            backups.delete_leftovers(lab.database, folder)
            assert list(folder.glob(".unfinished-*/lab.sqlite3"))  # it is still in use
        finally:
            process.kill()
    backups.delete_leftovers(lab.database, folder)
    assert not list(folder.glob(".unfinished-*"))

import shutil
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tests.faults.instrument import Instrument, check_the_models_catch_up, start_campaign
from tests.needs import require
from tests.postgres import Postgres
from tests.running import RunningLab, eventually


@pytest.fixture
def folder():
    """One that the server's own user can enter, as pytest's are not."""
    with tempfile.TemporaryDirectory() as path:
        Path(path).chmod(0o755)
        yield Path(path)


@pytest.fixture
def small_disk(folder):
    mount = ["mount", "-t", "tmpfs", "-o", "size=96m", "tmpfs", folder]
    mounted = shutil.which("mount") and subprocess.run(mount, capture_output=True).returncode == 0
    require(mounted, "needs the right to mount a small disk")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def own_postgres(folder):
    postgres = Postgres(folder / "postgres")
    try:
        yield postgres, postgres.create()
    finally:
        postgres.crash()


def test_a_database_that_crashes_and_comes_back(folder, tmp_path):
    with own_postgres(folder) as (postgres, url), RunningLab(url, tmp_path) as server:
        start_campaign(server)
        with Instrument(server) as instrument:
            for _ in range(3):
                instrument.logs_more()
                refused = len(instrument.refusals)
                postgres.crash()
                eventually(lambda refused=refused: len(instrument.refusals) > refused)
                assert server.http.get("/healthz").status_code == 503
                postgres.start()
            instrument.logs_more()
        instrument.check_nothing_is_lost_or_doubled()
        check_the_models_catch_up(server)


def fill_up_then_free(server, disk, while_full=lambda: None, once_freed=lambda: None):
    start_campaign(server)
    with Instrument(server) as instrument:
        instrument.logs_more()
        with suppress(OSError):
            (disk / "filler").write_bytes(bytes(100 * 2**20))
        refusal = eventually(lambda: instrument.refusals)[0]
        while_full()
        (disk / "filler").unlink()
        once_freed()
        instrument.logs_more()
    instrument.check_nothing_is_lost_or_doubled()
    check_the_models_catch_up(server)
    return refusal.json()["detail"][0]["message"]


def test_a_full_disk_under_sqlite(small_disk, tmp_path):
    with RunningLab(f"sqlite:///{small_disk}/lab.sqlite3", tmp_path) as server:

        def still_reads():
            assert "Log this run" in server.html("/campaigns/1")

        assert "disk is full" in fill_up_then_free(server, small_disk, still_reads)


def test_a_full_disk_under_postgresql(small_disk, tmp_path):
    with own_postgres(small_disk) as (postgres, url), RunningLab(url, tmp_path) as server:

        def restart():  # it shuts itself down if it cannot write its log
            postgres.crash()
            postgres.start()

        assert "Try again" in fill_up_then_free(server, small_disk, once_freed=restart)

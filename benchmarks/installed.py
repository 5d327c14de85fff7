"""A lab behind any installed version of Alloyloop, for comparing two over REST."""

import os
import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import httpx

from tests.running import stop

_POLL_S = 0.5  # Asking costs CPU time too, so times are read from the server's own stamps.


@dataclass(frozen=True)
class Served:
    http: httpx.Client

    def get(self, path: str) -> Any:
        return self.http.get(f"/api/v1{path}").raise_for_status().json()

    def post(self, path: str, body: object = None) -> Any:
        return self.http.post(f"/api/v1{path}", json=body).raise_for_status().json()

    def until_current(self) -> float:
        """Gives the time at which the last model was stored."""
        while True:
            time.sleep(_POLL_S)
            models = self.get("/status")["models"]
            assert all(one["status"] != "failed" for one in models), models
            if all(one["current"] for one in models):
                return max(_timestamp(one["trained_at"]) for one in models)

    def job_seconds(self, path: str, body: object = None) -> float:
        """From asking for a job, with the worker idle, until it is done."""
        self.until_current()
        began, job = time.time(), self.post(path, body)
        while job["status"] in ("waiting", "running"):
            time.sleep(_POLL_S)
            job = self.get(f"/jobs/{job['id']}")
        assert job["status"] == "done", job
        return _timestamp(job["finished_at"]) - began


@contextmanager
def served(command: list[str], folder: Path, *arguments: str) -> Iterator[Served]:
    """The lab in this folder, which may be empty, without daily backups."""
    lab = {"ALLOYLOOP_DATA_DIR": str(folder), "ALLOYLOOP_BACKUPS_KEPT": "0"}
    options: dict[str, Any] = {"env": os.environ | lab, "text": True}
    token = subprocess.check_output([*command, "token", "create", "benchmark"], **options)
    headers = {"Authorization": f"Bearer {token.strip()}"}
    serve = [*command, "serve", "--port", "0", *arguments]
    server = subprocess.Popen(serve, stdout=subprocess.PIPE, **options)
    try:
        url = re.search(r"http://[\d.]+:\d+", server.stdout.readline())[0]
        with httpx.Client(base_url=url, headers=headers, timeout=300, trust_env=False) as http:
            yield Served(http)
    finally:
        stop(server)


def _timestamp(stamp: str) -> float:
    return datetime.fromisoformat(stamp).timestamp()

"""The slowest work, timed over REST in this checkout and in another version, side by side.

python -m benchmarks.whole.compare COMMAND [--only PART ...] [--build]

COMMAND is the other version's `alloyloop`. Each version builds the same simulated labs on first
use, and they are kept in benchmarks/out. The chamber's part needs the public sputter log.
"""

import argparse
import shlex
import shutil
import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from alloyloop.science.deposition.chamber import Run
from benchmarks.deposition.log import ELEMENTS, read_log
from benchmarks.deposition.speed import history
from benchmarks.imports import simulated_log
from benchmarks.installed import Served, served
from benchmarks.whole import labs, load
from tests.needs import SHARED
from tests.running import COMMAND

ENTRIES = 7
# The wait depends on where in a round of training the last write falls, so the lengths differ.
BURSTS_S = (6, 8)
SMALL, LARGE = 10_000, 100_000

Timings = Iterator[tuple[str, float]]  # a piece of work, and its seconds


def chamber(lab: Served) -> Timings:
    def as_sample(run: Run, chamber_id: int) -> dict:
        settings = {name: vars(setting) for name, setting in run.settings.items()}
        return {
            "name": f"Run {chamber_id}.{run.sample_id}",
            "deposition": {"chamber_id": chamber_id, "guns": settings},
            "measurements": [{"kind": "composition", "technique": "WDS", "at_percent": run.film}],
        }

    guns, runs = read_log(SHARED / "data" / "sputter-log")
    limits = {"power_w": vars(guns[0].power_w), "angle": vars(guns[0].angle)}
    hardware = {"guns": [{"name": e, "target": e} | limits for e in ELEMENTS]}
    lab.post("/chambers", {"name": "A"} | hardware)
    lab.post("/samples/batch", {"samples": [as_sample(run, 1) for run in runs[:-ENTRIES]]})
    for film in map("".join, [*combinations(ELEMENTS, 3), *combinations(ELEMENTS, 4)][-30:]):
        spec = {"kind": "recipe", "name": film, "chamber_id": 1, "target_at_percent": film}
        lab.post("/campaigns", spec)
    lab.until_current()
    waits = []
    for run in runs[-ENTRIES:]:
        began = time.time()
        lab.post("/samples", as_sample(run, 1))
        waits.append(lab.until_current() - began)
    yield "One entry until 30 recipe campaigns are current", statistics.median(waits)
    yield f"Chamber insight on {len(runs)} runs", lab.job_seconds("/chambers/1/insight")

    lab.post("/chambers", {"name": "B"} | hardware)
    lab.post("/samples/batch", {"samples": [as_sample(run, 2) for run in history(guns, 700)[0]]})
    yield "Chamber insight on 700 runs", lab.job_seconds("/chambers/2/insight")


def table(lab: Served) -> Timings:
    lab.until_current()
    files, began = {"file": ("log.csv", simulated_log(30_000))}, time.time()
    for path in "/imports/preview", "/imports":
        reply = lab.http.post(f"/api/v1{path}", files=files).raise_for_status()
    yield "Preview and import of 30,000 rows", time.time() - began
    assert reply.json()["counts"]["new_samples"] == 30_000


def screen(lab: Served) -> Timings:
    seconds = lab.job_seconds("/glass/screens", {"without_handbook": True})
    yield "The screen of 2.38 million alloys", seconds


def jobs(lab: Served) -> Timings:
    yield from screen(lab)
    yield "Glass validation", lab.job_seconds("/glass/validations", {"data": "sputtering"})
    began = time.time()
    lab.http.get("/api/v1/samples/export?format=xlsx").raise_for_status()
    yield "The xlsx export", time.time() - began


def under_load(lab: Served) -> Timings:
    lab.until_current()
    waits, took_ms = [], defaultdict(list)
    for seed, seconds in enumerate(BURSTS_S):
        requests, errors = load.crowd(lab.http, seconds, seed)
        stopped = time.time()
        waits.append(lab.until_current() - stopped)
        assert not errors
        for kind, times in requests.items():
            took_ms[kind] += times
    yield "All models current after load", statistics.mean(waits)
    for kind in sorted(took_ms):
        yield f"  under that load, 95% within: {kind}", np.percentile(took_ms[kind], 95) / 1000


# Each with the number of samples in the lab that it starts from.
PARTS: dict[str, tuple[Callable[[Served], Timings], int]] = {
    "chamber": (chamber, 0),
    "import": (table, 0),
    "screen": (screen, 0),
    "jobs": (jobs, LARGE),
    "small-load": (under_load, SMALL),
    "large-load": (under_load, LARGE),
}


def fill(lab: Served, sample_count: int) -> None:
    """As `labs.build` does, but with only the entries that every version takes."""
    rng = np.random.default_rng(0)
    for name in "hardness", "modulus":
        lab.post("/properties", {"name": name, "unit": "GPa"})
    for at, targets in enumerate(labs.TARGETS, 1):
        lab.post("/chambers", labs.a_chamber(f"Simulated chamber {at}", targets))
    wafer_size = len(labs.GRID_MM) + 1
    wafer_count = round(0.97 * sample_count / wafer_size)
    run_count = sample_count - wafer_count * wafer_size
    runs = [labs.a_run(rng, at % 5, f"Simulated run {at}") for at in range(run_count)]
    for at in range(1, run_count, 2):
        film = runs[at]["measurements"][0]["at_percent"]
        runs[at]["measurements"] += labs.values(rng, at % 5, film)
    for start in range(0, run_count, 500):
        lab.post("/samples/batch", {"samples": runs[start : start + 500]})
    for at in range(wafer_count):
        run = labs.a_run(rng, at % 5, f"Simulated wafer {at}", guns=3)
        wafer_id, film = lab.post("/samples", run)["id"], run["measurements"][0]["at_percent"]
        lab.post("/samples/batch", {"samples": list(labs.spots(rng, wafer_id, film))})
    for spec in labs.campaign_specs():
        lab.post("/campaigns", spec)


def kept_lab(command: list[str], sample_count: int) -> Path:
    version = "this" if command == COMMAND else Path(command[0]).name
    kept = labs.OUT / "compare" / f"{version}-{sample_count}"
    if not kept.exists():
        print(f"Building a simulated lab of {sample_count:,} samples in {kept}", flush=True)
        with TemporaryDirectory() as unfinished:
            with served(command, Path(unfinished), "--no-worker") as lab:
                fill(lab, sample_count)
            with served(command, Path(unfinished)) as lab:
                lab.until_current()
            shutil.copytree(unfinished, kept)
    return kept


def timed(command: list[str], part: str) -> dict[str, float]:
    work, sample_count = PARTS[part]
    with TemporaryDirectory() as folder:
        if sample_count:
            shutil.copytree(kept_lab(command, sample_count), folder, dirs_exist_ok=True)
        with served(command, Path(folder)) as lab:
            return dict(work(lab))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("command", type=shlex.split, help="the other version's `alloyloop`")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--build", action="store_true", help="build the labs, and time nothing")
    asked = parser.parse_args()
    commands = asked.command, COMMAND
    for sample_count in sorted({PARTS[part][1] for part in asked.only} - {0}):
        for command in commands:
            kept_lab(command, sample_count)
    if asked.build:
        return
    print(f"{'Wall time in seconds':52}{'other':>8}{'this':>8}{'ratio':>8}")
    for part in asked.only:
        if sample_count := PARTS[part][1]:
            print(f"In a simulated lab of {sample_count:,} samples:")
        theirs, ours = (timed(command, part) for command in commands)
        for work, seconds in ours.items():
            ratio = theirs[work] / seconds
            print(f"  {work:50}{theirs[work]:8.3f}{seconds:8.3f}{ratio:7.1f}x", flush=True)


if __name__ == "__main__":
    main()

"""Time every page, REST call, command and job: python -m benchmarks.whole [SAMPLES ...]"""

import re
import subprocess
import sys
import time
from datetime import datetime

import numpy as np
import psutil

from benchmarks.whole import days_work, history_work, labs, rare_work
from benchmarks.whole.stopwatch import Stopwatch
from tests import touring
from tests.running import COMMAND, stop

_UNLINKED = [
    "/healthz",
    "/sign-in",
    "/samples/search?q=wafer",
    "/glass?alloy=Co30V30Zr40",
    *(
        f"/samples?spots=true&{search}"
        for search in (
            *("elements=Co+Zr&sort=fwhm", "element=Co&sort=element", "q=wafer"),
            *("since=2020-01-01&sort=date", "property=hardness&sort=property"),
            "condition=anneal_temperature_c&sort=condition",
        )
    ),
    "/spin-hall?elements=Ta+Zr",
    "/wafers/plan",
    f"/campaigns/{labs.PROPERTIES[0]}/maps",
    f"/campaigns/{labs.PROPERTIES[0]}/batch",
    *(
        f"/campaigns/{kind[0]}{part}"
        for kind in (labs.RECIPES, labs.GLASSES, labs.PROPERTIES)
        for part in ("", "/report")
    ),
]
_QUERIES = {
    "/api/v1/glass/alloy": "alloy=Co30V30Zr40",
    "/api/v1/glass/map": "elements=Co-V-Zr",
    "/api/v1/spin-hall/series": "elements=Ta-Zr",
    "/api/v1/samples/export": "format=xlsx",
}


def reads(watch: Stopwatch) -> None:
    """Every page that links lead to, and every REST call that reads, three times each."""
    screen = next(job for job in watch.server.get("/jobs") if job["kind"] == "glass_screen")
    ids = {
        "campaign_id": labs.PROPERTIES[0],
        "job_id": screen["id"],
        "wafer_id": watch.server.get("/wafers")[-1]["id"],
        "pick_id": watch.server.get("/campaigns/1/recommendations")["items"][0]["id"],
    }
    rest = [
        re.sub(r"{(\w+):int}", lambda named: str(ids.get(named[1], 1)), path)
        + f"?{_QUERIES.get(path, '')}"
        for method, path in touring.routes()
        if method == "GET" and path.startswith("/api/") and not re.search("{name}|pattern$", path)
    ]
    linked = dict(touring.walk(watch.server, 1, skip=lambda path: "/samples/export" in path))
    for path in [*linked, *_UNLINKED, *rest]:
        query = re.sub(r"=[^&]*", "", path.partition("?")[2])
        note = re.sub(r"^/campaigns/(\d+)(?:/report)?$|.*", r"\1", path) or (query and f"?{query}")
        for _ in range(1 if "export" in path else 3):
            watch.send("GET", path, note)
    largest = max(watch.server.get("/wafers"), key=lambda wafer: wafer["spots"])
    for _ in range(3):
        watch.send("GET", f"/wafers/{largest['id']}", f"({largest['spots']:,} spots)")


def worker(watch: Stopwatch) -> None:
    for job in watch.server.get("/jobs"):
        assert job["status"] == "done", job
        began, ended = (datetime.fromisoformat(job[at]) for at in ("created_at", "finished_at"))
        watch.seconds[f"job: {job['kind']}"].append((ended - began).total_seconds())
    for model in watch.server.get("/status")["models"]:
        what = (
            model["title"].split()[0] + " campaign" if "campaign" in model["key"] else model["key"]
        )
        watch.seconds[f"training: {re.sub(r':[0-9]+', '', what)}"].append(model["seconds"] or 0)


def commands(watch: Stopwatch, rng: np.random.Generator) -> None:
    server = watch.server
    (server.folder / "table.csv").write_bytes(days_work.a_table(rng))
    elsewhere = {"ALLOYLOOP_DATABASE_URL": f"sqlite:///{server.folder}/restored.sqlite3"}
    for command in [
        *("--help", "migrate", "token create timed", "admin Timed", "worker --check"),
        *(
            "import table.csv",
            "undo-import 4",
            "export all.csv",
            "backup all.zip",
            "restore all.zip",
        ),
    ]:
        environment = server.environment | (elsewhere if "restore" in command else {})
        with watch.timing(f"alloyloop {command}"):
            how = {"cwd": server.folder, "env": environment, "stdout": subprocess.DEVNULL}
            subprocess.run([*COMMAND, *command.split()], check=True, **how)
    for _ in range(3):
        stop(server.process)
        with watch.timing("alloyloop serve, to the first page"):
            server.start()
            server.html("/")


def idle_share(watch: Stopwatch, seconds: float = 20) -> float:
    """Of one core, for web and worker together."""
    time.sleep(5)
    web = psutil.Process(watch.server.process.pid)
    used = [-sum(sum(one.cpu_times()[:2]) for one in [web, *web.children()])]
    time.sleep(seconds)
    used += [sum(one.cpu_times()[:2]) for one in [web, *web.children()]]
    return sum(used) / seconds


if __name__ == "__main__":
    for size in map(int, sys.argv[1:] or [1000, 100_000]):
        with labs.running(size) as lab:
            stopwatch, random = Stopwatch(lab), np.random.default_rng(size)
            for part in [*days_work.PARTS, *history_work.PARTS, *rare_work.PARTS]:
                part(stopwatch, random)
                stopwatch.until_idle()
            reads(stopwatch)
            worker(stopwatch)
            commands(stopwatch, random)
            idle = f"Idle: {idle_share(stopwatch):.1%} of a core"
            rare_work.handbook(stopwatch)
            lines = [f"{size:,} simulated samples:", *stopwatch.report(), idle]
        print(*lines, sep="\n")
        (labs.OUT / f"whole-{size}.txt").write_text("\n".join(lines), encoding="utf-8")

"""20 writers and 30 open dashboards for a minute: python -m benchmarks.whole.load [SAMPLES ...]"""

import re
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait

import httpx
import numpy as np
import psutil

from benchmarks.installed import Served
from benchmarks.whole import labs
from tests.running import RunningLab

SECONDS = 60
WRITERS, WRITES_EVERY_S = 20, 1.0
DASHBOARDS, POLLS_EVERY_S = 30, 3.0  # as the page does
READERS, CLICKS_EVERY_S = 3, 1.0
FED = [labs.RECIPES[0], labs.RECIPES[1], labs.RECIPES[2], labs.GLASSES[0], labs.PROPERTIES[0]]
PAGES = ["/samples", "/samples/7", "/samples/new", "/campaigns", "/chambers/1", "/status"]
PAGES += [f"/campaigns/{campaign_id}" for campaign_id in FED[2:]]

Act = Callable[[httpx.Client, np.random.Generator], httpx.Response]


def write(http: httpx.Client, rng: np.random.Generator) -> httpx.Response:
    campaign_id = int(rng.choice(FED))
    chamber = campaign_id - 1 if campaign_id in labs.RECIPES else 0
    run = labs.a_run(rng, chamber, "Simulated load") | {"campaign_id": campaign_id}
    film = run["measurements"][0]["at_percent"]
    if campaign_id in labs.GLASSES:
        run["measurements"].append(labs.a_width(rng, film))
    if campaign_id in labs.PROPERTIES:
        run["measurements"] += labs.values(rng, chamber, film)
    return http.post("/api/v1/samples", json=run, headers={"Idempotency-Key": str(rng.random())})


def poll(http: httpx.Client, _: np.random.Generator) -> httpx.Response:
    reply = http.get("/")
    if pulse := re.search(r'data-pulse="([^"]+)"', reply.text):
        http.headers["X-Pulse"] = pulse[1]
    return reply


def click(http: httpx.Client, rng: np.random.Generator) -> httpx.Response:
    return http.get(str(rng.choice(PAGES)))


def crowd(http: httpx.Client, seconds: float, seed: int = 0) -> tuple[dict[str, list[float]], int]:
    """Gives each request's milliseconds, by its kind, and the number of errors."""
    took_ms, errors = defaultdict(list), []
    people = [("single write", write, WRITES_EVERY_S)] * WRITERS
    people += [("dashboard", poll, POLLS_EVERY_S)] * DASHBOARDS
    people += [("other page", click, CLICKS_EVERY_S)] * READERS
    options = {"base_url": http.base_url, "headers": http.headers, "timeout": 60}
    clients = [httpx.Client(**options, verify=False, trust_env=False) for _ in people]
    for path in ["/", *PAGES]:
        http.get(path).raise_for_status()
    end = time.monotonic() + seconds

    def behave(person: int, name: str, act: Act, every_s: float) -> None:
        rng = np.random.default_rng([seed, person])
        due = time.monotonic() + rng.uniform(0, every_s)
        while due < end:
            time.sleep(max(0, due - time.monotonic()))
            started = time.perf_counter()
            try:
                act(clients[person], rng).raise_for_status()
            except httpx.HTTPError as error:
                errors.append(error)
            took_ms[name].append(1000 * (time.perf_counter() - started))
            due = max(due + every_s * rng.uniform(0.5, 1.5), time.monotonic())

    threads = [threading.Thread(target=behave, args=(at, *one)) for at, one in enumerate(people)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    return took_ms, len(errors)


def measure(server: RunningLab) -> None:
    web, peak_mb = psutil.Process(server.process.pid), 0.0
    with ThreadPoolExecutor() as pool:
        running = pool.submit(crowd, server.http, SECONDS)
        while not wait([running], 0.25).done:
            peak_mb = max(peak_mb, sum(p.memory_info().rss for p in [web, *web.children()]) / 1e6)
    (took_ms, errors), stopped = running.result(), time.time()
    lag_s = Served(server.http).until_current() - stopped

    for name, times in took_ms.items():
        median, p95, worst = np.percentile(times, [50, 95, 100])
        spread = f"median {median:.0f} ms, 95% within {p95:.0f} ms, worst {worst:.0f} ms"
        print(f"  {name:13}{len(times):6} requests: {spread}")
    print(f"  {errors} errors; web and worker peaked at {peak_mb:.0f} MB together")
    print(f"  every model was current {lag_s:.1f} s after the last write")


if __name__ == "__main__":
    for size in map(int, sys.argv[1:] or [10_000, 100_000]):
        with labs.running(size) as lab:
            print(f"{size:,} simulated samples, 50 campaigns, SQLite:")
            measure(lab)

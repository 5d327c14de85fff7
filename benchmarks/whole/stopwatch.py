"""Times each request to a running lab, and files it under its route."""

import re
import statistics
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx

from tests.running import RunningLab, eventually
from tests.touring import routes


class Stopwatch:
    def __init__(self, server: RunningLab) -> None:
        self.server = server
        self.seconds: dict[str, list[float]] = defaultdict(list)
        self._patterns = {
            f"{method} {path}": re.compile(f"{method} " + _as_pattern(path))
            for method, path in routes()
        }
        self._reached: set[str] = set()

    @contextmanager
    def timing(self, what: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.seconds[what].append(time.perf_counter() - started)

    def send(self, method: str, path: str, note: str = "", **options: Any) -> httpx.Response:
        asked = f"{method} {path.partition('?')[0]}"
        matching = (name for name, pattern in self._patterns.items() if pattern.fullmatch(asked))
        route = asked if asked in self._patterns else next(matching)
        self._reached.add(route)
        with self.timing(f"{re.sub('{.*?}', '{id}', route)} {note}".strip()):
            reply = self.server.http.request(method, path, **options)
        if reply.is_error:
            raise RuntimeError(f"{asked}: {reply.status_code} {reply.text[-300:]}")
        return reply

    def rest(self, path: str, body: Any = None, method: str = "POST", **options: Any) -> Any:
        reply = self.send(method, f"/api/v1{path}", json=body, **options)
        return reply.json() if reply.content else None

    def form(self, path: str, fields: Any = None, **options: Any) -> httpx.Response:
        data = dict(_flat(fields or {}))
        return self.send("POST", path, data=data, headers={"HX-Request": "true"}, **options)

    def both(self, path: str, body: Any = None, note: str = "") -> Any:
        """The same entry from a page, then over REST."""
        self.form(path, body, note=note)
        return self.rest(path, body, note=note)

    def until_idle(self) -> None:
        def is_idle() -> bool:
            time.sleep(0.2)
            status = self.server.get("/status")
            ended = all(job["finished_at"] for job in status["jobs"])
            return ended and all(model["status"] != "retraining" for model in status["models"])

        eventually(is_idle, 900)

    def report(self) -> Iterator[str]:
        medians = {what: statistics.median(times) for what, times in self.seconds.items()}
        for what in sorted(medians, key=lambda what: -medians[what]):
            yield f"{1000 * medians[what]:9,.0f} ms  {what}"
        yield "Not timed: " + ", ".join(sorted(self._patterns.keys() - self._reached))


def _as_pattern(path: str) -> str:
    return re.sub(r"{\w+}", "[^/]+", re.sub(r"{\w+:int}", "[0-9]+", path))


def _flat(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _flat(inner, f"{name}.{key}".strip("."))
    elif isinstance(value, list):
        for at, inner in enumerate(value):
            yield from _flat(inner, f"{name}[{at}]")
    else:
        yield name, value

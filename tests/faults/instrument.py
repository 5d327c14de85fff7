"""An instrument PC that logs runs without pause, and retries each until it is acknowledged."""

import itertools
import random
import threading

import httpx

from tests.examples import chamber, run, wds
from tests.running import eventually

RECIPE = {
    "kind": "recipe",
    "name": "TiSb",
    "chamber_id": 1,
    "target_at_percent": {"Ti": 50, "Sb": 50},
}


def start_campaign(server):
    server.post("/chambers", chamber())
    server.post("/campaigns", RECIPE)
    assert server.get("/campaigns/1/recommendations", wait=60)["current"]


class Instrument(threading.Thread):
    def __init__(self, server):
        super().__init__(daemon=True)
        self.server, self.done = server, threading.Event()
        self.acknowledged, self.refusals = {}, []

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.done.set()
        self.join(120)

    def run(self):
        rng = random.Random(0)
        for name in map(str, itertools.count()):
            ti = rng.uniform(30, 70)
            body = run(1, wds(Ti=ti, Sb=100 - ti), name=name, G1=round(1.5 * ti), G3=12)
            self.acknowledged[name] = eventually(lambda body=body: self.send(body), 120)
            if self.done.wait(0.1):
                return

    def send(self, body):
        try:
            key = {"Idempotency-Key": body["name"]}
            reply = self.server.http.post("/api/v1/samples", json=body, headers=key)
        except httpx.TransportError:
            return None
        if reply.is_error:
            self.refusals.append(reply)
            return None
        return reply.json()["id"]

    def logs_more(self):
        count = len(self.acknowledged)
        eventually(lambda: len(self.acknowledged) > count)

    def check_nothing_is_lost_or_doubled(self):
        stored = []
        while page := self.server.get("/samples", offset=len(stored), limit=1000)["items"]:
            stored += page
        assert sorted((one["name"], one["id"]) for one in stored) == sorted(
            self.acknowledged.items()
        )
        assert all(one["composition_source"] == "WDS" for one in stored)
        assert {reply.status_code for reply in self.refusals} <= {503}


def check_the_models_catch_up(server):
    eventually(lambda: all(model["current"] for model in server.get("/status")["models"]), 60)
    assert server.get("/campaigns/1/recommendations")["items"]

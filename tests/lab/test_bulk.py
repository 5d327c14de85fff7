"""Many samples are stored column by column, and a few row by row. Both give the same record."""

import random

import pytest

from tests import examples

OWN = {"id", "code", "created_at", "sample_id"}


def entry(draw):
    anneal = {"conditions": {"anneal_temperature_c": 400}, "treated_at": "2026-03-10T09:00Z"}
    value = {"kind": "property", "name": "resistivity", "value": draw.uniform(1, 200), "step": 0}
    parts = {
        "notes": "ħ 'quoted' ?",
        "tags": draw.sample(["a", "b"], draw.randint(0, 2)),
        "failed": draw.random() < 0.5,
        "x_mm": draw.choice([0, 1.5]),
        "nominal_at_percent": {"Ti": draw.randint(1, 9), "Zr": 1},
        "deposition": {"chamber_id": 1, "guns": {"G1": {"power_w": draw.choice([50, 900])}}},
        "treatments": [anneal],
        "measurements": [examples.wds(Ti=draw.randint(40, 60), Zr=50), value],
    }
    return {"name": "S"} | {name: part for name, part in parts.items() if draw.random() < 0.8}


def without_ids(reply):
    if isinstance(reply, dict):
        return {name: without_ids(value) for name, value in reply.items() if name not in OWN}
    return list(map(without_ids, reply)) if isinstance(reply, list) else reply


@pytest.mark.parametrize("is_varied", [True, False])
def test_a_large_batch_is_stored_as_small_ones_are(lab, is_varied):
    lab.post("/chambers", examples.chamber("Ti", "Zr"))
    entries = [entry(random.Random(seed * is_varied)) for seed in range(151)]
    for some in entries, entries[:10], entries[-3:]:
        lab.post("/samples/batch", {"samples": some})
    for small, large in enumerate([*range(1, 11), 149, 150, 151], 152):
        assert without_ids(lab.get(f"/samples/{large}")) == without_ids(
            lab.get(f"/samples/{small}")
        )

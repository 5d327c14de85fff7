import pytest

from tests.needs import require
from tests.running import eventually

MEMORY_CAP = 2**30


@pytest.mark.sqlite_only
def test_the_worst_requests_are_refused_under_a_memory_cap(server):
    resource = pytest.importorskip("resource")
    require(hasattr(resource, "prlimit"), "needs Linux, to cap a running process")
    eventually(lambda: server.http.get("/healthz").is_success)
    resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
    as_json = {"Content-Type": "application/json"}
    goal = [{"property": "shc", "goal": "max"}]
    search = {"kind": "property", "name": "P", "elements": ["Ta", "Nb", "Zr"], "objectives": goal}

    empty_samples = b'{"samples": [' + b"{}," * 5_000_000 + b"{}]}"
    server.refused("/samples/batch", content=empty_samples, headers=as_json)
    endless = (b" " * 2**20 for _ in range(20))
    assert server.http.post("/api/v1/samples", content=endless, headers=as_json).status_code == 413
    assert server.refused("/campaigns", search | {"step_at_percent": 1e-6})[0] == "step_at_percent"
    assert server.refused("/campaigns", search | {"batch_size": 10**6})[0] == "batch_size"
    assert server.refused("/glass/screens", {"step_at_percent": 0.001})[0] == "step_at_percent"
    server.call("GET", "/jobs/1?wait=1e9", expect=422)
    assert server.post("/samples", {"name": "still here"})["id"] == 1

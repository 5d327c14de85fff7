"""Requests generated from the OpenAPI schema, valid and not, must never cause a server error."""

import os

import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from tests import examples

EXAMPLES = int(os.environ.get("ALLOYLOOP_TEST_FUZZ_EXAMPLES", "4"))


def fill(lab):
    chamber = lab.post("/chambers", examples.chamber())
    lab.post("/samples", examples.run(chamber["id"], examples.wds(Ti=48, Sb=52)))
    recipe = {"kind": "recipe", "name": "TiSb", "chamber_id": 1, "target_at_percent": "TiSb"}
    lab.post("/campaigns", recipe)
    spots = {"file": ("a.csv", b"x,y,Ti at%,Sb at%\n0,0,40,60")}
    lab.post("/imports", files=spots, data={"sample": "AL-000001"})
    lab.post("/inbox", files={"file": ("b.csv", b"Ti at%\n100")})
    lab.work()


def statuses(lab, operation):
    """The statuses that one operation answers with. A server error is raised."""
    modes = [operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode]
    token, seen = lab.token(name="fuzzer"), set()

    @settings(max_examples=EXAMPLES, suppress_health_check=HealthCheck, phases=[Phase.generate])
    @given(st.one_of(modes), st.booleans())
    def send(case, at_random):
        for name in () if at_random else case.path_parameters:
            if name.endswith("_id"):
                case.path_parameters[name] = 1
        if isinstance(case.query, dict):
            case.query.pop("wait", None)  # no worker runs here
        reply = case.call(app=lab.app, headers=token)
        assert reply.status_code < 500, reply.text
        seen.add(reply.status_code)

    send()
    return seen


def test_no_generated_request_causes_a_server_error(lab):
    fill(lab)
    schema = schemathesis.openapi.from_dict(lab.get("/openapi.json"))
    schema.config.base_url = "http://testserver"
    answers, faults = {}, []
    for found in schema.get_all_operations():
        operation = found.ok()
        try:
            answers[operation.label] = statuses(lab, operation)
        except Exception as fault:
            fault.add_note(operation.label)
            faults.append(fault)
    if faults:
        raise ExceptionGroup("server errors", faults)
    accepted = [label for label, seen in answers.items() if min(seen) < 300]
    assert len(accepted) > len(answers) / 2, answers  # it gets past the door

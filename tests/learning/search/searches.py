"""Entries and calls that the tests of property campaigns share."""


def value(name, amount, **more):
    return {"kind": "property", "name": name, "value": amount} | more


def film(formula, *measurements, **more):
    return {"name": formula, "nominal_at_percent": formula, "measurements": measurements} | more


def spec(**changes):
    return {
        "kind": "property",
        "name": "Thick films",
        "elements": ["Ta", "Zr"],
        "step_at_percent": 10,
        "batch_size": 3,
        "objectives": [{"property": "thickness", "goal": "max"}],
    } | changes


def start(lab, **changes):
    return lab.post("/campaigns", spec(**changes))["id"]


def picks(lab, campaign_id):
    lab.work()
    reply = lab.get(f"/campaigns/{campaign_id}/recommendations")
    assert reply["current"], reply["error"]
    return reply["items"]


def findings(lab, campaign_id):
    picks(lab, campaign_id)
    return lab.get(f"/campaigns/{campaign_id}/findings")["findings"]


def add_ramp(lab, *zirconium):
    """Films whose thickness rises with their Zr."""
    films = [film(f"Ta{100 - zr}Zr{zr}", value("thickness", 100 + zr)) for zr in zirconium]
    lab.post("/samples/batch", {"samples": films})

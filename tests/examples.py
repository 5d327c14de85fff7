"""Small entries that many tests start from."""

TILT = {"min": 6, "max": 20, "step": 1, "aimed": 6, "unit": "mm"}


def chamber(*targets, name="Orion"):
    power_w = {"min": 5, "max": 150, "step": 1}
    guns = [
        {"name": f"G{at}", "target": target, "supply": "dc", "power_w": power_w, "angle": TILT}
        for at, target in enumerate(targets or ("Ti", "Fe", "Sb"), 1)
    ]
    return {"name": name, "guns": guns}


def wds(**at_percent):
    return {"kind": "composition", "technique": "WDS", "at_percent": at_percent}


def run(chamber_id, *measurements, name="S-001", deposited_at=None, **power_w):
    guns = {
        gun: {"power_w": watts, "angle": 6}
        for gun, watts in (power_w or {"G1": 75, "G3": 12}).items()
    }
    deposition = {"chamber_id": chamber_id, "guns": guns, "deposited_at": deposited_at}
    return {"name": name, "deposition": deposition, "measurements": list(measurements)}

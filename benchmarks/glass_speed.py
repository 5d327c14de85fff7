"""The glass model's speed beside matminer with a scikit-learn forest, and a check of descriptors.

pip install matminer
python -m benchmarks.glass_speed PATH/TO/data/glass
"""

import json
import time
import tracemalloc
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import typer
from threadpoolctl import threadpool_limits

from alloyloop.glass_priors import public_handbook, public_wafers
from alloyloop.science.glass import maps, paper, priors, screening, validation
from alloyloop.science.glass.alloys import Alloys
from alloyloop.science.glass.descriptors import THEORY_NAMES, WARD_NAMES
from alloyloop.science.glass.evidence import Evidence, Handbook, Outcome
from alloyloop.science.glass.model import GlassModel
from benchmarks.whole import labs

OUT = Path(__file__).parent / "out"
SYSTEMS = screening.ternaries(screening.PAPER_ELEMENTS)
POINTS = screening.interior_at_percent(2)
PEER_SYSTEMS = SYSTEMS[300::700]


def cpu_s(job: Callable[[], Any]) -> float:
    start = time.process_time()
    job()
    return round(time.process_time() - start, 3)


def matminer_attributes(theories: bool) -> Callable[[Alloys], np.ndarray]:
    from matminer.featurizers import composition as peer
    from matminer.utils.data import MagpieData
    from pymatgen.core import Composition

    class Magpie(MagpieData):  # matminer asks for pymatgen's name of the electronegativity
        def get_elemental_property(self, element: Any, name: str) -> float:
            return super().get_elemental_property(element, name.replace("X", "Electronegativity"))

    parts = [
        peer.Stoichiometry(),
        peer.ElementProperty.from_preset("magpie"),
        peer.ValenceOrbital(props=["frac"]),
        peer.IonProperty(Magpie(), fast=True),
        *([peer.YangSolidSolution(), peer.AtomicPackingEfficiency()] if theories else []),
    ]

    def attributes(alloys: Alloys) -> np.ndarray:
        made = map(Composition, alloys.compositions())
        return np.array([[x for part in parts for x in part.featurize(one)] for one in made])

    return attributes


def cross_check(handbook: Handbook) -> dict[str, Any]:
    random = np.random.default_rng(0)
    many = [
        dict(zip(random.choice(screening.PAPER_ELEMENTS, n, False), random.random(n), strict=True))
        for n in (1, 2, 4, 4, 5) * 4
    ]
    alloys = Alloys.joined(handbook["melt-spinning"].alloys[::10], Alloys.of(many))
    agree = np.isclose(paper.attributes(alloys), matminer_attributes(True)(alloys), 1e-6, 1e-6)
    names = np.array([*WARD_NAMES, *THEORY_NAMES])
    return {"alloys": len(alloys), "attributes that differ": names[~agree.all(axis=0)].tolist()}


def peer_screen_s(handbook: Handbook) -> float:
    """Ward's attributes alone and one forest, timed on a few ternaries and scaled to them all."""
    ribbons, attributes = handbook["melt-spinning"], matminer_attributes(False)
    ward = paper.attributes(ribbons.alloys)[:, : len(WARD_NAMES)]
    forest = paper.random_forest(100).fit(ward, ribbons.glass)
    alloys = screening.spread_over(PEER_SYSTEMS, POINTS)
    taken_s = cpu_s(lambda: forest.predict_proba(attributes(alloys)))
    return round(taken_s * len(SYSTEMS) / len(PEER_SYSTEMS))


def simulated_spots(systems: int) -> Evidence:
    """5,000 spots with smooth made-up widths. Only their number and spread matter here."""
    random = np.random.default_rng(0)
    points = random.dirichlet([2, 2, 2], 5000 // systems) * 100
    alloys = screening.spread_over(SYSTEMS[:: len(SYSTEMS) // systems][:systems], points)
    return Evidence.of_widths(alloys, 0.3 + 8 * alloys.fraction.prod(axis=1))


def large_lab() -> Evidence:
    """219 simulated wafers of 441 spots, each from three of a chamber's six targets."""
    random, wafers = np.random.default_rng(0), []
    towards = np.array(labs.GRID_MM) @ np.array([[1, 0], [-0.5, 0.87], [-0.5, -0.87]]).T
    for at in range(219):
        lit = np.sort(random.choice(6, 3, replace=False))
        flux = random.integers(20, 180, 3) * (1 + 0.3 * lit) * np.exp(towards / 40)
        alloys = Alloys.from_rows([labs.TARGETS[at % 5][gun] for gun in lit], flux)
        mixed = 27 * alloys.fraction.prod(axis=1) * random.lognormal(0, 0.08, len(flux))
        wafers.append(Evidence.of_widths(alloys, 0.08 + 0.6 * mixed))
    return Evidence.joined(*wafers)


def validate(model: GlassModel, spots: Evidence) -> None:
    """The validation job's fits: six generations in five folds, then the latest 30 wafers."""
    learn, rows = validation.from_prior(model), np.arange(len(spots))
    systems = sorted((own for _, own in spots.alloys.by_system()), key=min)
    folds = list(validation.system_folds(spots.alloys, 5))
    splits = validation.prequential(rows.reshape(-1, 441)[-30:])
    for count in np.linspace(0, len(systems), 6).round().astype(int):
        had = np.isin(rows, np.concatenate([rows[:0], *systems[:count]]))
        splits += [(had & ~out, out) for out in folds]
    for split in splits:
        validation.predicted(learn, spots, split)


def main(folder: Path) -> None:
    warnings.simplefilter("ignore")
    handbook, model = public_handbook(folder), priors.load("sputtering")
    wafers, view = public_wafers(folder), maps.Slice(["Ni", "Nb", "Zr"], {})
    crowded = model.learn(simulated_spots(100))

    def screen(model: GlassModel, outcome: Outcome = "glass") -> None:
        known = screening.known_glasses(model, *handbook.values(), outcome=outcome)
        list(screening.screen(model, SYSTEMS, known, outcome=outcome))

    figures: dict[str, Any] = {
        "alloys screened": len(SYSTEMS) * len(POINTS),
        "screen, s": cpu_s(lambda: screen(model)),
        "screen after 100 simulated ternaries, s": cpu_s(lambda: screen(crowded)),
        "screen for amorphous films, s": cpu_s(lambda: screen(model, "amorphous")),
        "validation on 97,000 simulated spots, s": cpu_s(lambda: validate(model, large_lab())),
        "map, s": cpu_s(lambda: maps.layers(model, view.alloys(view.points(2)))),
        "retrain on the 3,875 real spots, s": cpu_s(
            lambda: priors.load("sputtering", "handbook").learn(wafers)
        ),
    }
    for systems in (4, 100):
        spots = simulated_spots(systems)
        name = f"retrain on 5,000 simulated spots in {systems} ternaries, s"
        figures[name] = cpu_s(lambda spots=spots: model.learn(spots))
    tracemalloc.start()
    screen(model)
    figures["screen's peak allocation, MB"] = round(tracemalloc.get_traced_memory()[1] / 1e6)
    tracemalloc.stop()
    figures["matminer and a forest, scaled to the screen, s"] = peer_s = peer_screen_s(handbook)
    figures["times as fast"] = round(peer_s / figures["screen, s"])
    figures["cross-check"] = cross_check(handbook)
    OUT.mkdir(exist_ok=True)
    (OUT / "glass_speed.json").write_text(report := json.dumps(figures, indent=2))
    print(report)


if __name__ == "__main__":
    with threadpool_limits(1):
        typer.run(main)

"""The default glass model beside the paper's, on the public data, leaving whole systems out.

python -m benchmarks.glass_accuracy PATH/TO/data/glass [--only-amorphous]
"""

import json
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import typer
from scipy.stats import kendalltau
from sklearn.feature_selection import RFE
from threadpoolctl import threadpool_limits

from alloyloop.glass_priors import public_handbook, public_wafers
from alloyloop.science.composition import parse_formula
from alloyloop.science.forests import Forest
from alloyloop.science.glass import paper, priors, validation
from alloyloop.science.glass.alloys import Alloys
from alloyloop.science.glass.descriptors import THEORY_NAMES, WARD_NAMES, ward_attributes
from alloyloop.science.glass.evidence import NO_EVIDENCE, Evidence, Handbook
from alloyloop.science.glass.validation import Predictor, Trainer, cross_validate, score

OUT = Path(__file__).parent / "out"
TERNARIES = ("CoVZr", "CoTiZr", "FeTiNb")
# Well-known solid solutions, labelled by a model from general knowledge and not from data.
SOLID_SOLUTIONS = "W50Ta50 Nb50Ta50 Mo50W50 Ti50V50 Ti50Zr50 Fe50Cr50 Fe50Ni50 Cu50Ni50 Ag50Au50 "
SOLID_SOLUTIONS += "Ni80Cr20 NbMoTaW CoCrFeMnNi Co50Pt50 Cu50Au50 Cu50Pd50 Ag70Mg30"


def summary(learn: Trainer, evidence: Evidence, folds: int = 10) -> dict[str, float]:
    found = cross_validate(learn, evidence, folds)
    return {name: round(getattr(found, name), 3) for name in ("auc", "accuracy", "log_loss")}


def forest_on(describe: Callable[[Alloys], np.ndarray]) -> Trainer:
    def learn(films: Evidence) -> Predictor:
        forest = paper.fit_forest(describe(films.alloys), films.glass, paper.SPUTTERED_TREES)
        return lambda alloys: paper.glass_share(forest, describe(alloys))

    return learn


def process_as_attribute(ribbons: Evidence) -> Trainer:
    def described(alloys: Alloys, sputtered: bool) -> np.ndarray:
        return np.column_stack([ward_attributes(alloys), np.full(len(alloys), sputtered)])

    def learn(films: Evidence) -> Predictor:
        inputs = np.vstack([described(ribbons.alloys, False), described(films.alloys, True)])
        forest = paper.fit_forest(
            inputs, np.append(ribbons.glass, films.glass), paper.SPUTTERED_TREES
        )
        return lambda alloys: paper.glass_share(forest, described(alloys, True))

    return learn


def ranking(inputs: np.ndarray, names: list[str], glass: np.ndarray) -> list[str]:
    """Drop attributes with Kendall's τ above 0.9 to a better one, then eliminate down to 20."""
    varying = np.flatnonzero(np.ptp(inputs, axis=0))
    kept: list[int] = []
    for column in sorted(varying, key=lambda c: -abs(kendalltau(inputs[:, c], glass).statistic)):
        if all(abs(kendalltau(inputs[:, column], inputs[:, k]).statistic) <= 0.9 for k in kept):
            kept.append(column)
    search = RFE(paper.random_forest(paper.SPUTTERED_TREES), n_features_to_select=20)
    search.fit(inputs[:, kept], glass)
    order = np.argsort(-search.estimator_.feature_importances_)
    return [names[column] for column in np.array(kept)[search.support_][order]]


def on_wafers(folder: Path, melt_spun: Forest, films: Evidence) -> dict[str, Any]:
    wafers = {name: public_wafers(folder, f"{name}-*") for name in TERNARIES}
    others = [(tuple(n for n in TERNARIES if n != name), name) for name in TERNARIES]
    figures = {}
    for seen, name in [
        *(((), name) for name in TERNARIES),
        *((("CoVZr",), name) for name in TERNARIES[1:]),
        *others,
    ]:
        lab, test = Evidence.joined(NO_EVIDENCE, *(wafers[n] for n in seen)), wafers[name]
        ours = priors.load("sputtering", "handbook").learn(lab).predict(test.alloys)
        theirs = paper.generation(melt_spun, films, lab).likelihood(test.alloys, "sputtering")
        median, low, high = ours.fwhm.T
        figures[f"{name} after {' and '.join(seen) or 'no wafer'}"] = {
            "default log-loss": round(score(ours.likelihood, test.glass).log_loss, 3),
            "paper log-loss": round(score(theirs, test.glass).log_loss, 3),
            "median FWHM error": round(np.median(np.abs(median - test.fwhm)), 3),
            "within 90% interval": round(np.mean((low <= test.fwhm) & (test.fwhm <= high)), 2),
        }
    return figures


def of_amorphous(folder: Path, films: Evidence) -> dict[str, object]:
    """The chance of an amorphous film: its calibration, and its score on wafers left out."""
    found = cross_validate(validation.default_films, films)
    figures: dict[str, object] = {
        "handbook, systems left out": summary(validation.default_films, films),
        "calibration": [asdict(band) for band in found.calibration],
    }
    wafers = {name: public_wafers(folder, f"{name}-*") for name in TERNARIES}
    start = priors.load("sputtering", "handbook")
    for name, test in wafers.items():
        others = start.learn(Evidence.joined(*(wafers[n] for n in TERNARIES if n != name)))
        own = start.learn(test[np.random.default_rng(0).choice(len(test), 12, replace=False)])
        for seen, model in {
            "no wafer": start,
            "the others": others,
            "12 of its spots": own,
        }.items():
            got = score(model.likelihood(test.alloys, "amorphous"), test.amorphous == 1)
            figures[f"{name} after {seen}: amorphous share, log-loss, accuracy, AUC"] = [
                value and round(value, 2)
                for value in (got.glass_share, got.log_loss, got.accuracy, got.auc)
            ]
    solutions = Alloys.of(list(map(parse_formula, SOLID_SOLUTIONS.split())))
    for prior in priors.PRIORS:
        chances = priors.load("sputtering", prior).likelihood(solutions, "amorphous").round(2)
        figures[f"{prior} prior"] = dict(zip(SOLID_SOLUTIONS.split(), chances, strict=True))
    return figures


def main(folder: Path, only_amorphous: bool = False) -> None:
    handbook = public_handbook(folder)
    figures = {"amorphous": of_amorphous(folder, handbook["sputtering"])}
    figures |= {} if only_amorphous else beside_the_paper(folder, handbook)
    OUT.mkdir(exist_ok=True)
    (OUT / "glass_accuracy.json").write_text(report := json.dumps(figures, indent=2))
    print(report)


def beside_the_paper(folder: Path, handbook: Handbook) -> dict[str, Any]:
    ribbons, films = handbook["melt-spinning"], handbook["sputtering"]
    melt_spun = paper.fit_melt_spun(ribbons)
    ward_only = paper.fit_forest(
        ward_attributes(ribbons.alloys), ribbons.glass, paper.MELT_SPUN_TREES
    )

    def without_theories(alloys: Alloys) -> np.ndarray:
        return paper.stacked(ward_attributes(alloys), ward_only)

    sputtering: dict[str, Trainer] = {
        "melt-spun forest as it is": lambda _: (
            lambda a: paper.glass_share(ward_only, ward_attributes(a))
        ),
        "process as an attribute": process_as_attribute(ribbons),
        "separate forest": forest_on(ward_attributes),
        "stacked": forest_on(without_theories),
        "stacked with theories": validation.paper_films(melt_spun, NO_EVIDENCE),
        "default": validation.default_films,
    }
    with_theories = paper.stacked(paper.attributes(films.alloys), melt_spun)
    return {
        "melt spinning": {
            "paper": summary(validation.paper_ribbons(paper.MELT_SPUN_TREES), ribbons),
            "default": summary(validation.default_ribbons, ribbons),
            "default, one system at a time": summary(
                validation.default_ribbons, ribbons, len(ribbons)
            ),
        },
        "handbook sputtering": {name: summary(learn, films) for name, learn in sputtering.items()},
        "wafers": on_wafers(folder, melt_spun, films),
        "top attributes without theories": ranking(
            without_theories(films.alloys), [*WARD_NAMES, *paper.STACKED_NAMES], films.glass
        ),
        "top attributes with theories": ranking(
            with_theories, [*WARD_NAMES, *THEORY_NAMES, *paper.STACKED_NAMES], films.glass
        ),
    }


if __name__ == "__main__":
    with threadpool_limits(1):
        typer.run(main)

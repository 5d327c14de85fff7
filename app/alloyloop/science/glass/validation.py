"""How well a model predicts systems that it has not seen."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from alloyloop.science.forests import Forest
from alloyloop.science.glass import literature, paper, priors
from alloyloop.science.glass.alloys import Alloys
from alloyloop.science.glass.evidence import OUTCOMES, Evidence, Outcome
from alloyloop.science.glass.kernel import Inputs
from alloyloop.science.glass.model import GlassModel

CLIP = 0.002  # no single result can cost more than -log of this
ROC_POINTS = 100
CALIBRATION_EDGES = (0.1, 0.3, 0.5, 0.7, 0.9)

Predictor = Callable[[Alloys], np.ndarray]
Trainer = Callable[[Evidence], Predictor]  # those for a lab's results can be pickled
Split = tuple[np.ndarray | slice, np.ndarray]  # the rows to learn from, and those to predict


@dataclass(frozen=True)
class CalibrationBand:
    """The results that were given a similar chance. Calibrated chances come true that often."""

    results: int
    predicted: float
    observed: float


@dataclass(frozen=True, kw_only=True)
class LabelScore:
    results: int
    glass_share: float
    log_loss: float
    accuracy: float
    auc: float | None  # needs both glasses and others
    roc: list[list[float]]  # false-positive and true-positive rates
    calibration: Sequence[CalibrationBand] = ()


def score(likelihood: np.ndarray, glass: np.ndarray) -> LabelScore:
    """Log-loss, accuracy and the ROC curve of (results,) likelihoods against their labels."""
    from sklearn import metrics

    auc, roc = None, []
    if 0 < glass.sum() < len(glass):
        curve = np.column_stack(metrics.roc_curve(glass, likelihood, drop_intermediate=False)[:2])
        auc = float(metrics.auc(*curve.T))
        shown = np.searchsorted(curve.mean(axis=1), np.linspace(0, 1, ROC_POINTS))
        roc = curve[np.unique(shown)].round(4).tolist()
    clipped = likelihood.astype(float).clip(CLIP, 1 - CLIP)
    band = np.digitize(likelihood, CALIBRATION_EDGES)
    return LabelScore(
        results=len(glass),
        glass_share=float(glass.mean()),
        log_loss=float(-np.log(np.where(glass, clipped, 1 - clipped)).mean()),
        accuracy=float(np.mean((likelihood > 0.5) == glass)),
        auc=auc,
        roc=roc,
        calibration=[
            CalibrationBand(len(rows), float(likelihood[rows].mean()), float(glass[rows].mean()))
            for rows in (np.flatnonzero(band == at) for at in np.unique(band))
        ],
    )


def system_folds(alloys: Alloys, folds: int) -> Iterator[np.ndarray]:
    """A mask for each fold: whole systems, each together with the binaries on its edges."""
    systems = [(set(system), rows) for system, rows in alloys.without_traces().by_system()]
    widest = [system for system, _ in systems if not any(system < other for other, _ in systems)]
    order = np.random.default_rng(0).permutation(len(widest))
    for fold in range(min(folds, len(widest))):
        out, mask = [widest[at] for at in order[fold::folds]], np.zeros(len(alloys), dtype=bool)
        for system, rows in systems:
            mask[rows] = any(system <= other for other in out)
        yield mask


def predicted(learn: Trainer, evidence: Evidence, split: Split) -> np.ndarray:
    """The likelihoods of the rows that the split holds out."""
    seen, out = split
    return learn(evidence[seen])(evidence.alloys[out])


def prequential(batches: Sequence[np.ndarray]) -> list[Split]:
    """Each batch of rows is predicted from all the rows that come before its first."""
    return [(slice(rows.min()), rows) for rows in batches]


def pooled_score(
    likelihoods: Sequence[np.ndarray], labels: np.ndarray, folds: Sequence[np.ndarray]
) -> LabelScore:
    """Over all folds together. A binary is tested again with each fold that withholds it."""
    return score(np.concatenate(likelihoods), np.concatenate([labels[out] for out in folds]) == 1)


def cross_validate(
    learn: Trainer, evidence: Evidence, folds: int = 10, outcome: Outcome = "glass"
) -> LabelScore:
    """Grouped cross-validation as in Ren et al. (2018)."""
    withheld = list(system_folds(evidence.alloys, folds))
    likelihoods = [predicted(learn, evidence, (~out, out)) for out in withheld]
    return pooled_score(likelihoods, evidence.labels(outcome), withheld)


def default_ribbons(ribbons: Evidence) -> Predictor:
    """The melt-spun trees, fitted anew to these handbook rows."""
    model = priors.load("melt-spinning")
    trees = replace(model.literature, melt_spun=literature.fit_melt_spun(ribbons))
    return replace(model, literature=trees).likelihood


def default_films(films: Evidence) -> Predictor:
    """The sputtering trees, fitted anew. They give the chance of an amorphous film."""
    shipped = priors.load("sputtering").literature
    trees = replace(shipped, sputtered=literature.fit_sputtered(films, shipped.melt_spun))
    return partial(priors.untrained(trees, "sputtering").likelihood, outcome="amorphous")


def from_prior(model: GlassModel, outcome: Outcome = "glass") -> Trainer:
    """Every generation is tested on the same folds, so each fold's inputs are worked out once."""
    return partial(_learn_from_prior, model, outcome, {})


def _learn_from_prior(
    model: GlassModel, outcome: Outcome, inputs: dict[bytes, Inputs], results: Evidence
) -> Predictor:
    learned = model.learn(results, (outcome,) if outcome == "glass" else OUTCOMES)

    def predict(alloys: Alloys) -> np.ndarray:
        if (key := alloys.element.tobytes() + alloys.fraction.tobytes()) not in inputs:
            inputs[key] = model.inputs(alloys)
        return learned.chance(inputs[key], outcome)

    return predict


def paper_ribbons(trees: int) -> Trainer:
    def learn(ribbons: Evidence) -> Predictor:
        forest = paper.fit_melt_spun(ribbons, trees)
        return lambda alloys: paper.glass_share(forest, paper.attributes(alloys))

    return learn


def paper_films(melt_spun: Forest, handbook_films: Evidence) -> Trainer:
    return partial(_learn_paper_films, melt_spun, handbook_films)


def _learn_paper_films(melt_spun: Forest, handbook_films: Evidence, films: Evidence) -> Predictor:
    model = paper.generation(melt_spun, handbook_films, films)
    return partial(model.likelihood, process="sputtering")

"""What the handbook says about any alloy: the log-odds that it would be reported amorphous.

Boosted trees learn the melt-spun reports. More trees learn the sputtered ones, with the melt-spun
log-odds as one more feature: the stacking of Ren et al. (2018).
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from alloyloop.science.glass import theories
from alloyloop.science.glass.alloys import Alloys
from alloyloop.science.glass.evidence import Evidence, Handbook, Process
from alloyloop.science.glass.features import tree_features
from alloyloop.science.glass.table import MIXING_KJ_MOL, RADIUS_PM, SYMBOLS, TABULATED, WARD
from alloyloop.science.glass.trees import Trees, boost

BASE_LOG_ODDS = 0.9  # seven reports in ten are of a glass
STACKING_WEIGHT = 0.4  # the share of the melt-spun log-odds that the sputtering trees start from
UNMIXING_KJ_MOL = 8  # a regular solution splits in two above RT/2, which is this at 1,900 K
DISSOLVING_DELTA, DISSOLVING_OMEGA = 0.05, 2  # well inside Yang and Zhang's solid solutions
PSEUDO_LABELS = 300  # random alloys of each kind that theory labels crystalline

# Platt scaling of the sputtering trees, rounded from their log-odds for systems left out.
CALIBRATION_SLOPE, CALIBRATION_OFFSET = 1.5, -0.2
# The solid-solution rule's scales: δ, |ΔH| in kJ/mol, and the spread of groups. Its radius and
# slope were chosen on the handbook's films, the public wafers and well-known solid solutions.
SOLUTION_SCALES = (theories.SOLID_SOLUTION_DELTA, 15, 2)
SOLUTION_RADIUS, SOLUTION_SLOPE = 1.2, 10
# Groups 8 to 11 dissolve in each other despite more mismatch, as in Cu-Au and Fe-Pt, so the radius
# grows by this much as their share rises from 90% to all. Chosen on such well-known alloys.
LATE_METAL_RADIUS, LATE_METAL_SHARE = 0.5, 0.9
# A solvent stays crystalline up to about this share of unlike atoms, and each further at.% adds 0.4
# to the highest log-odds. The public wafers gave the rule its form, and the handbook these numbers.
SOLUTE_FRACTION, SOLUTE_SLOPE = 0.125, 40
MAX_STRAIN = 0.1  # Egami and Waseda's limit on x ΔV/V, which very large atoms reach sooner
LIKE_KJ_MOL, LIKE_RADIUS = 5, 0.15  # Hume-Rothery's limits for atoms that dissolve in each other
# Nearly pure B, C, Si and Ge sputter amorphous. No data chose these two.
NETWORK_FRACTION, NETWORK_SLOPE = 0.8, 20
# One result can still overturn these. The top is 97%, as often as the surest reports hold.
LOG_ODDS_RANGE = (-5, 3.5)
_IS_LATE_METAL = np.isin(WARD["Column"], range(8, 12)).astype(float)
_FORMS_NETWORK = np.isin(SYMBOLS, ["B", "C", "Si", "Ge"]).astype(float)
# These are indexed [solvent, solute]. Neighbours in the periodic table dissolve in each other, and
# the noble metals also dissolve much of the simple metals of higher valence.
_RADIUS_RATIO, _GROUP = RADIUS_PM / RADIUS_PM[:, None], WARD["Column"]
_ARE_NEIGHBOURS = (np.abs(_GROUP - _GROUP[:, None]) <= 1) & (np.abs(MIXING_KJ_MOL) <= LIKE_KJ_MOL)
_IN_NOBLE = np.outer(_GROUP == 11, np.isin(SYMBOLS, ["Mg", "Zn", "Cd", "Al", "Ga", "In", "Sn"]))
_DISSOLVES = (np.abs(_RADIUS_RATIO - 1) < LIKE_RADIUS) & (_ARE_NEIGHBOURS | _IN_NOBLE)
_DISSOLVES |= np.eye(len(SYMBOLS), dtype=bool)
_SOLUTE_WEIGHT = ~_DISSOLVES * np.maximum((_RADIUS_RATIO**3 - 1) * SOLUTE_FRACTION / MAX_STRAIN, 1)


@dataclass(frozen=True)
class Literature:
    """The sputtering trees are stacked on the melt-spun ones, as the paper's forests are."""

    melt_spun: Trees
    sputtered: Trees
    pairs: np.ndarray  # (elements, elements): were the two ever reported in one alloy?

    @classmethod
    def fit(cls, handbook: Handbook) -> Self:
        ribbons, films = handbook["melt-spinning"], handbook["sputtering"]
        melt_spun = fit_melt_spun(ribbons)
        pairs = pairs_in(Alloys.joined(ribbons.alloys, films.alloys))
        return cls(melt_spun, fit_sputtered(films, melt_spun), pairs)

    def log_odds(self, alloys: Alloys, process: Process) -> np.ndarray:
        return self.score(tree_features(alloys), process)

    def score(self, features: np.ndarray, process: Process) -> np.ndarray:
        stacked = _stacked(features, self.melt_spun)
        if process == "melt-spinning":
            return stacked[-1]
        return STACKING_WEIGHT * stacked[-1] + self.sputtered.score(stacked)


def amorphous_log_odds(alloys: Alloys, reported: np.ndarray) -> np.ndarray:
    """The calibrated log-odds of an amorphous film, from the sputtering trees' `reported` ones."""
    log_odds = calibrated(reported)
    return (log_odds + rule_log_odds(alloys, log_odds)).clip(*LOG_ODDS_RANGE)


def calibrated(reported: np.ndarray) -> np.ndarray:
    return CALIBRATION_SLOPE * reported.astype(float) + CALIBRATION_OFFSET


def rule_log_odds(alloys: Alloys, log_odds: np.ndarray) -> np.ndarray:
    """What three rules add for films that the handbook's reports of metallic glasses leave out.

    Atoms of like size, chemistry and valence form a solid solution, as in the Hume-Rothery rules.
    The log-odds fall by 10 (1.2 - D) within D = 1.2, where D² = (δ/6.6%)² + (ΔH/15)² + (s/2)² and s
    is the standard deviation of the atoms' groups. Among late transition metals that mix, 1.2
    becomes 1.7. A dilute alloy keeps its solvent's crystal structure, so the log-odds are at most
    40 (x - 0.125), for a share x of solute. Covalent networks raise the log-odds.
    """
    enthalpy, groups = theories.mixing_enthalpy_kj_mol(alloys), alloys.spread(WARD["Column"])
    unlike = np.column_stack([theories.size_mismatch(alloys), enthalpy, groups]) / SOLUTION_SCALES
    late = np.interp(alloys.mean(_IS_LATE_METAL), (LATE_METAL_SHARE, 1), (0, LATE_METAL_RADIUS))
    late *= np.interp(enthalpy, (0, UNMIXING_KJ_MOL), (1, 0))
    solution = -SOLUTION_SLOPE * np.maximum(
        SOLUTION_RADIUS + late - np.linalg.norm(unlike, axis=1), 0
    )
    dilute = SOLUTE_SLOPE * (_solute_fraction(alloys) - SOLUTE_FRACTION) - log_odds
    solution = np.minimum(solution, dilute)
    share = alloys.mean(_FORMS_NETWORK)
    network = NETWORK_SLOPE * (share - NETWORK_FRACTION) - log_odds
    return np.where(share > 0.5, np.maximum(solution, network), solution)


def _solute_fraction(alloys: Alloys) -> np.ndarray:
    """The share of atoms that the solvent does not dissolve freely. Ti and Zr are one solvent.

    Each element is tried as the solvent. The mean favours those that dissolve most of the alloy,
    and does not jump where another element becomes the largest.
    """
    pairs = _SOLUTE_WEIGHT[alloys.element[:, :, None], alloys.element[:, None, :]]
    solute, dissolved = (np.einsum("nst,nt->ns", x, alloys.fraction) for x in (pairs, pairs == 0))
    weight = alloys.fraction * dissolved * dissolved * dissolved
    return np.vecdot(weight, solute) / weight.sum(axis=1)


def fit_melt_spun(ribbons: Evidence) -> Trees:
    ribbons = Evidence.joined(ribbons, _pseudo_labelled())
    start = np.full(len(ribbons), BASE_LOG_ODDS)
    return boost(tree_features(ribbons.alloys), ribbons.glass, start, trees=1000, depth=8)


def fit_sputtered(films: Evidence, melt_spun: Trees) -> Trees:
    stacked = _stacked(tree_features(films.alloys), melt_spun)
    return boost(stacked, films.glass, STACKING_WEIGHT * stacked[-1], trees=200, depth=5)


def pairs_in(alloys: Alloys) -> np.ndarray:
    """Which elements occur together in some alloy? The diagonal says which occur at all."""
    pairs = np.zeros((len(SYMBOLS), len(SYMBOLS)), dtype=bool)
    pairs[alloys.element[:, :, None], alloys.element[:, None, :]] = True
    return pairs


def _pseudo_labelled() -> Evidence:
    """Pure metals and random alloys that no melt spinner turns to glass, labelled by theory.

    People report what had a chance, so the handbook alone takes Fe50Ni50 or a mixture of calcium
    and tantalum for a likely glass. The one is a solid solution, the other not even one liquid.
    """
    random = np.random.default_rng(0)
    metals = np.flatnonzero(TABULATED & (RADIUS_PM > 120))
    element = np.sort(random.choice(metals, (20_000, 3)), axis=1)
    alloys = Alloys(element, random.dirichlet([0.7] * 3, len(element)))
    alloys = Alloys.from_rows([SYMBOLS[index] for index in metals], alloys.columns(metals))
    unmixed = 4 * alloys.pair_sum(np.maximum(MIXING_KJ_MOL, 0)) > UNMIXING_KJ_MOL
    dissolved = (theories.size_mismatch(alloys) < DISSOLVING_DELTA) & (
        theories.omega(alloys) > DISSOLVING_OMEGA
    )
    rows = np.union1d(*(np.flatnonzero(kind)[:PSEUDO_LABELS] for kind in (unmixed, dissolved)))
    pure = Alloys(metals[:, None], np.ones((len(metals), 1)))
    return Evidence.of_labels(Alloys.joined(alloys[rows], pure), np.zeros(len(rows) + len(pure)))


def _stacked(features: np.ndarray, melt_spun: Trees) -> np.ndarray:
    return np.vstack([features, BASE_LOG_ODDS + melt_spun.score(features)])

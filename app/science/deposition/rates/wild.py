"""Point out the runs that the rest of the log contradicts."""

from collections.abc import Mapping, Sequence

import numpy as np

from app.science.deposition.chamber import Gun, Run, WildRun
from app.science.deposition.rates.evidence import lit_targets

WILD_SCALES = 6.0  # Student-t scales; about one gun in a hundred lands further out
WILD_FACTOR = 1.35  # and a smaller slip is no news, however steady the chamber


def wild_runs(
    guns: Sequence[Gun], runs: Sequence[Run], slips: Mapping[int, np.ndarray], scatter: np.ndarray
) -> list[WildRun]:
    """`slips` holds, by sample, how far each gun's log rate was from the model's."""
    limit = np.maximum(WILD_SCALES * scatter, np.log(WILD_FACTOR))
    steady = np.zeros(len(guns))
    found = (
        _silent_gun(guns, run) or _slipped(guns, run, slips.get(run.sample_id, steady), limit)
        for run in runs
    )
    return [wild for wild in found if wild]


def _silent_gun(guns: Sequence[Gun], run: Run) -> WildRun | None:
    if not run.film:
        return None
    for gun, target in zip(guns, lit_targets(guns, run), strict=True):
        if target and not any(run.film.get(e) or e in run.substrate for e in target):
            reason = f"{gun.name} was on, but the film holds no {' or '.join(target)}."
            return WildRun(run.sample_id, gun.name, reason)
    return None


def _slipped(guns: Sequence[Gun], run: Run, slip: np.ndarray, limit: np.ndarray) -> WildRun | None:
    if (np.abs(slip) < limit).all():
        return None
    # Where the reading cannot tell, a gun that faltered is likelier than one that raced.
    g = int(np.argmax(np.abs(slip) / limit * np.where(slip < 0, 1.2, 1)))
    name, factor = guns[g].name, np.exp(slip[g])
    amount = f"{factor:.0%} of" if factor < 1 else f"{factor:.1f} times"
    reason = f"{name} gave about {amount} the rate that the other runs suggest."
    together = slip[np.abs(slip) > 1e-6] / slip[g]
    if (run.thickness_nm or run.quartz_nm_per_min) and together.min() > 0.7:
        reason = (
            f"The film grew at about {amount} the rate that the other runs suggest. "
            "Check the thickness, the duration and their units."
        )
    return WildRun(run.sample_id, name, reason)

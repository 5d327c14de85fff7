"""A power that was typed with its decimal point one place out, found even among few runs."""

import math
from collections.abc import Sequence

import numpy as np

from alloyloop.science.deposition.chamber import Gun, Run, WildRun
from alloyloop.science.deposition.rates.inference import Posterior

SLIP = math.log(10)
# These two were chosen on slips put into the log of Johnson 2024 and into simulated logs.
MIN_LOG_BAYES_FACTOR = 3  # odds of 20 to one
MAX_MISS = math.log(3)  # of the rate at the corrected power
RANGE_MARGIN = 1.25  # a gun is run at most this far outside its target's safe range


def likeliest_slip(
    guns: Sequence[Gun], runs: Sequence[Run], power_w: np.ndarray, posterior: Posterior
) -> tuple[Run, WildRun] | None:
    """The run that is best explained by a tenth, or ten times, of one of `power_w` (runs, guns).

    Each gun's rate is compared with what the priors and all the other rates predict for it. For
    an error e of variance v, the log Bayes factor of a slip is (e² - (|e| - ln 10)²) / 2v. A gun
    that barely lit is slow too, so the corrected power must also be nearer to its other ones.
    """
    error, variance = posterior.first_errors
    miss = np.abs(np.abs(error) - SLIP)
    evidence = np.where(miss < MAX_MISS, (error**2 - miss**2) / (2 * variance), 0)
    candidates = np.argwhere(evidence > MIN_LOG_BAYES_FACTOR).tolist()
    for row, g in sorted(candidates, key=lambda at: -evidence[*at]):
        run, gun, typed_w = runs[row], guns[g], power_w[row, g]
        meant_w = typed_w * (10 if error[row, g] > 0 else 0.1)
        others = np.delete(power_w[:, g], row)
        if not run.confirmed and _is_plausible(gun, typed_w, meant_w, others[others > 0]):
            reason = (
                f"{gun.name} is logged at {gun.on_dial(typed_w)}, but the result is closer to "
                f"what {gun.on_dial(meant_w)} would give. Check that setting and the measurement."
            )
            return run, WildRun(run.sample_id, gun.name, reason)
    return None


def _is_plausible(gun: Gun, typed_w: float, meant_w: float, others_w: np.ndarray) -> bool:
    """With no other run of the gun, a slip cannot be told from a gun that is slow or fast."""
    is_safe = gun.power_w.min / RANGE_MARGIN <= meant_w <= gun.power_w.max * RANGE_MARGIN
    if not (is_safe and len(others_w)):
        return False
    meant, typed = np.abs(np.log([meant_w, typed_w]) - np.median(np.log(others_w)))
    return bool(meant < typed)

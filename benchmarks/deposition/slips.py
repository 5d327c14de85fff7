"""How often a power that is mistyped tenfold, inside its safe range, is set aside."""

from dataclasses import replace

import numpy as np

from alloyloop.science.deposition import rates
from alloyloop.science.deposition.chamber import Gun, Range, Run
from tests.science.deposition.chambers import guns_of, log_of

LOGS = 100


def report(real_guns: list[Gun], real_runs: list[Run]) -> None:
    simulated = [replace(gun, power_w=Range(5, 400)) for gun in guns_of("Ti", "Fe", "Sb", "V")]
    for count in (3, 6, 12):
        rng = np.random.default_rng(count)
        real = (
            [real_runs[i] for i in rng.permutation(len(real_runs))[:count]] for _ in range(LOGS)
        )
        made = (log_of(simulated, count, 100 * seed, lit=3, scatter=0.05) for seed in range(LOGS))
        for name, guns, logs in [("simulated", simulated, made), ("real", real_guns, real)]:
            found, blamed = np.sum([outcome(guns, runs, rng) for runs in logs], axis=0)
            print(
                f"{count} {name} runs: {found} slips found; {blamed} sound logs blamed, of {LOGS}"
            )


def outcome(guns: list[Gun], runs: list[Run], rng: np.random.Generator) -> tuple[bool, bool]:
    """Whether a slip is found, and whether the log as it stands is said to have one."""
    slips = [
        replace(run, settings={**run.settings, gun.name: replace(setting, power_w=power_w)})
        for run in runs
        for gun in guns
        if (setting := run.settings.get(gun.name))
        for power_w in (setting.power_w / 10, setting.power_w * 10)
        if power_w in gun.power_w
    ]
    slip = slips[rng.integers(len(slips))]
    typed = [slip if run.sample_id == slip.sample_id else run for run in runs]
    found = any(wild.sample_id == slip.sample_id for wild in rates.fit(guns, typed).wild_runs)
    return found, any("is logged at" in wild.reason for wild in rates.fit(guns, runs).wild_runs)

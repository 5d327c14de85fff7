"""python -m benchmarks.deposition [speed] [loop] [reactive] [slips] [figures]"""

import sys
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from alloyloop.science.composition import normalised
from alloyloop.science.deposition import model
from alloyloop.science.deposition.chamber import Gun, Run
from alloyloop.science.deposition.insight.held_out import held_out
from benchmarks.deposition import figures, loop, reactive, slips, speed
from benchmarks.deposition.log import read_log
from tests.needs import SHARED

LOG = SHARED / "data" / "sputter-log"
OUT = Path(__file__).parents[1] / "out"


def main(parts: list[str]) -> None:
    guns, runs = read_log(LOG)
    if "speed" in parts:
        speed.report(guns)
    if "loop" in parts:
        loop.report(guns)
    if "reactive" in parts:
        reactive.report(SHARED / "data" / "reactive")
    if "slips" in parts:
        slips.report(guns, runs[6:])
    if "figures" in parts:
        OUT.mkdir(exist_ok=True)
        figures.redraw(LOG, OUT)
        if checked := held_out(guns, runs):
            print(f"\nReal log, ten folds: {checked.error_at_percent:.2f} at.%", end="; ")
            print(f"90% intervals cover {checked.coverage:.1%}")
        for count in (2, 3, 5, 10):
            print(f"After {count} runs they cover {coverage(guns, runs[6:], count):.1%}")


def coverage(guns: list[Gun], runs: list[Run], count: int) -> float:
    covered = []
    for seed in reactive.SPLITS:
        mixed = [runs[i] for i in np.random.default_rng(seed).permutation(len(runs))]
        fitted = model.fit(guns, mixed[:count])
        for run in mixed[-20:]:
            film = normalised(run.film)
            predicted = model.predict(fitted, run.settings).items()
            covered += [one.low <= film.get(e, 0) <= one.high for e, one in predicted]
    return float(np.mean(covered))


if __name__ == "__main__":
    with threadpool_limits(1):
        main(sys.argv[1:] or ["speed", "loop", "reactive", "slips", "figures"])

"""How fast each strategy finds good films, and whether its intervals hold.

    python -m benchmarks.search_quality PATH/TO/data/properties

Six measured tables are replayed: five random starts, then eleven rounds of five. A run scores the
share of the possible gain over the table's median that it has, averaged over its rounds. One table
is also replayed with invented calculations on file. The spin Hall system is simulated, and is
searched from no data in rounds of ten.
"""

import csv
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import typer
from threadpoolctl import threadpool_limits

from alloyloop.science.practice_transport import ELEMENTS, simulate
from alloyloop.science.search.grid import Grid
from alloyloop.science.search.limits import Limits
from alloyloop.science.search.optimiser import Search, suggest
from alloyloop.science.search.pareto import hypervolume
from alloyloop.science.search.results import Objective, Results
from alloyloop.science.search.space import Candidates, Space

OUT = Path(__file__).parent / "out" / "search_quality.json"
# Each table's number of elements and its goals. The columns between those are conditions.
TABLES = {
    "oer-3496": (6, ["min"]),
    "oer-3851": (6, ["min"]),
    "fe-co-ni": (3, ["max", "max"]),
    "hea-hardness": (8, ["max"]),
    "steel-fatigue": (8, ["max"]),
    "silver-particles": (0, ["max"]),
}
GUIDED = "oer-3851"
BATCH, BUDGET, CALCULATIONS = 5, 60, 300
FIRST_SEED = 1000


def load(folder, name):
    count, goals = TABLES[name]
    with (folder / f"{name}.csv").open(encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    is_choice = [cell.isalpha() for cell in rows[0]]
    columns = [
        np.unique(column, return_inverse=True)[1] if choice else column.astype(float)
        for column, choice in zip(np.transpose(rows), is_choice, strict=True)
    ]
    points, values = np.hsplit(np.column_stack(columns), [-len(goals)])
    points = points if count else np.c_[np.full(len(points), 100), points]
    listed = Candidates(Limits(header[:count] or ["Ag"]), points, is_choice[count : -len(goals)])
    return Search(Space(listed), [Objective(goal) for goal in goals]), points, values


def invented_calculations(points, values, related, seed):
    """The measured values, rescaled and with an error that depends on composition, or shuffled."""
    rng = np.random.default_rng([seed, 1])
    error = points @ rng.normal(size=(points.shape[1], 1))
    biased = 0.2 + 1.6 * (values + 0.4 * values.std() * error / error.std())
    rows = rng.choice(len(points), CALCULATIONS, replace=False)
    return Results.exact(points[rows], (biased if related else rng.permutation(biased))[rows])


def replay(table, strategy, seed, calculated=None):
    """The share of the gain, and how many picks came out within their 90% intervals."""
    search, points, values = table
    order = np.random.default_rng(seed).permutation(len(values))[:BUDGET].tolist()
    number = {row.tobytes(): at for at, row in enumerate(points)}
    inside = []
    for done in range(BATCH, BUDGET, BATCH) if strategy != "random" else ():
        results = Results.exact(points[order[:done]], values[order[:done]])
        chosen = replace(search, strategy=strategy)
        batch = suggest(chosen, results, BATCH, calculated=calculated, seed=seed)
        order[done:] = picked = [number[pick.point.tobytes()] for pick in batch.picks]
        for surrogate, found in zip(batch.surrogates, values[picked].T, strict=True):
            _, low, high = surrogate.predict(points[picked]).T
            inside += ((low <= found) & (found <= high)).tolist()
    merits = np.column_stack([o.merit(v) for o, v in zip(search.objectives, values.T, strict=True)])
    median = np.median(merits, axis=0)
    had = [hypervolume(merits[order[:n]], median) for n in range(2 * BATCH, BUDGET + 1, BATCH)]
    return np.mean(had) / hypervolume(merits, median), np.mean(inside) if inside else np.nan


def transport(at_percent):
    simulated = simulate(at_percent)
    return abs(np.c_[simulated.shc, simulated.shc / simulated.conductivity])


def calculations_needed(strategy, seed, best_angle):
    """To reach 97% of the best |SHA|, or 100. The seed also shuffles the elements."""
    space, shuffle = Space(Grid(Limits(ELEMENTS), 1)), np.random.default_rng(seed).permutation(5)
    search = Search(space, [Objective("max_abs")] * 2, repeats_at_percent=0, strategy=strategy)
    results = Results.exact(np.empty((0, 5)), np.empty((0, 2)))
    while len(results.values) < 100 and results.values[:, 1].max(initial=0) < 0.97 * best_angle:
        batch = suggest(search, results, 10, seed=seed)
        at_percent = np.vstack([results.points, *(pick.point for pick in batch.picks)])
        results = Results.exact(at_percent, transport(at_percent[:, shuffle]))
    return len(results.values)


def main(folder: Path, runs: int = 30, paper_runs: int = 10):
    figures = {}

    def report(name, values):
        error = np.std(values) / np.sqrt(len(values))
        figures[name] = {"mean": np.mean(values), "standard_error": error, "runs": len(values)}
        print(f"{name}: {np.mean(values):.3f} ± {error:.3f}", flush=True)

    best_angle = max(transport(face)[:, 1].max() for face in Grid(Limits(ELEMENTS), 2).listed())
    for strategy, count in ("default", runs), ("random", runs), ("paper", paper_runs):
        seeds = range(FIRST_SEED, FIRST_SEED + count)
        for name in list(TABLES)[: 3 if strategy == "paper" else None]:  # it knows no conditions
            table = load(folder, name)
            replays = [replay(table, strategy, seed) for seed in seeds]
            report(f"{name}, {strategy}, share of the gain", [share for share, _ in replays])
            if strategy == "default":
                report(f"{name}, picks within their interval", [inside for _, inside in replays])
        if strategy != "random":
            needed = [calculations_needed(strategy, seed, best_angle) for seed in seeds]
            report(f"simulated spin Hall, {strategy}, calculations", needed)
    table = load(folder, GUIDED)
    for label, related in ("biased", True), ("unrelated", False):
        shares = [
            replay(table, "default", seed, invented_calculations(*table[1:], related, seed))[0]
            for seed in range(FIRST_SEED, FIRST_SEED + runs)
        ]
        report(f"{GUIDED}, with {label} calculations, share of the gain", shares)
    OUT.parent.mkdir(exist_ok=True)
    OUT.write_text(json.dumps(figures, indent=1))


if __name__ == "__main__":
    with threadpool_limits(1):
        typer.run(main)

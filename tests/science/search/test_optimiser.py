import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from alloyloop.science.practice_transport import ELEMENTS, simulate
from alloyloop.science.search import paper
from alloyloop.science.search.grid import Grid
from alloyloop.science.search.limits import Limits
from alloyloop.science.search.optimiser import Search, acquisition_for, suggest
from alloyloop.science.search.pareto import hypervolume
from alloyloop.science.search.pool import Pool
from alloyloop.science.search.results import Constraint, Objective, Results
from alloyloop.science.search.space import Axis, Candidates, Space

GRID = Grid(Limits(ELEMENTS), 1)
EVEN = Grid(Limits(ELEMENTS), 2)
BOTH = [Objective("max_abs")] * 2
NOTHING = Results.exact(np.zeros((0, 5)), np.zeros((0, 2)))


def picked(base, objectives, results, count, allowed=None, strategy="default", **more):
    search = Search(Space(base), objectives, allowed=allowed, strategy=strategy)
    return suggest(search, results, count, **more)


def gain_of(batch, objectives, results):
    typical = pool_of(GRID, results.points).rows
    typical = typical[:: len(typical) // 500 + 1]
    return acquisition_for(Search(Space(GRID), objectives), batch.surrogates, results, typical)


def pool_of(grid, closed):
    return Pool(Space(grid), closed, closed[:0], np.zeros(5), None, np.random.default_rng(0))


def computed(at_percent):
    transport = simulate(at_percent)
    return Results.exact(at_percent, np.c_[transport.shc, transport.shc / transport.conductivity])


def some_results(count, seed=0):
    return computed(GRID.uniform(count, np.random.default_rng(seed)))


def rows(batch):
    return np.array([pick.point for pick in batch.picks])


def closest(a, b):
    return abs(a[:, None] - b).max(axis=2).min()


def after_rounds(count):
    results = NOTHING
    for _ in range(count):
        results = computed(np.vstack([results.points, rows(picked(GRID, BOTH, results, 10))]))
    return results


@pytest.mark.parametrize(("rounds", "checked"), [(1, 0), (6, 9)])
def test_the_search_comes_within_one_percent_of_the_best_of_316_251_points(rounds, checked):
    results = after_rounds(rounds)
    batch = picked(GRID, BOTH, results, 10)
    gain = gain_of(batch, BOTH, results)
    for row in rows(batch)[:checked]:
        gain = gain.fantasize(row)
    apart = (f[(abs(f[:, None] - rows(batch)[:checked]).max(2) > 3).all(1)] for f in EVEN.listed())
    assert gain(rows(batch))[checked] >= 0.99 * max(gain(face).max(initial=0) for face in apart)


@pytest.mark.parametrize("goals", [["min"], ["max", "target"], ["max_abs", "min", "target"]])
def test_the_expected_gain_is_that_of_random_draws(goals):
    rng = np.random.default_rng(0)
    at_percent = GRID.uniform(8, rng)
    results = Results.exact(at_percent, rng.normal(size=(8, len(goals))))
    batch = picked(GRID, [Objective(goal, 0.4) for goal in goals], results, 1)
    gain = gain_of(batch, [Objective(goal, 0.4) for goal in goals], results)
    draws = []
    for goal, surrogate in zip(goals, batch.surrogates, strict=True):
        drawn = rng.normal(*surrogate.posterior.predict(surrogate.features(rows(batch))[0]), 2500)
        miss = abs(drawn + surrogate.score_mean / surrogate.score_std)
        draws.append({"min": -drawn, "target": -miss}.get(goal, drawn))
    after = [hypervolume(np.vstack([gain.front, d]), gain.reference) for d in np.array(draws).T]
    assert gain(rows(batch), inflation=1)[0] == pytest.approx(
        np.mean(after) - gain.volume, rel=0.12
    )


def test_first_picks_spread_over_the_middle_and_the_edges():
    first = rows(picked(GRID, BOTH, NOTHING, 10))
    assert first[0].tolist() == [20] * 5
    assert np.sort(first[1:]).tolist() == [[0, 0, 0, 50, 50]] * 9
    assert min(closest(first[:i], first[i:]) for i in range(1, 10)) >= 20
    assert closest(rows(picked(GRID, BOTH, NOTHING, 5, pending=first)), first) >= 15


def test_four_rounds_find_the_largest_spin_hall_angle():
    results = after_rounds(4)
    coarse = computed(np.vstack(list(Grid(Limits(ELEMENTS), 4).listed())))
    assert abs(results.values[:, 1]).max() > 0.95 * abs(coarse.values[:, 1]).max()


@given(
    st.integers(0, 12),
    st.sampled_from([5e-324, 1e-12, 1, 1e29, 0]),
    st.lists(st.sampled_from(["max", "min", "max_abs", "target"]), min_size=1, max_size=3),
    st.integers(0, 99),
)
def test_picks_are_new_points_of_the_grid_whatever_the_results(count, size, goals, seed):
    rng = np.random.default_rng(seed)
    grid = Grid(Limits(ELEMENTS[:4], {"Ta": (10, 60)}, 10, 3), 5)
    points = np.vstack(list(grid.listed()))
    at_percent, pending = rng.choice(points[:8], count), rng.choice(points, 3)
    values = size * rng.standard_cauchy((count, len(goals)))
    values[rng.random(values.shape) < 0.2] = np.nan
    results = Results(at_percent, values, size * rng.integers(0, 2, values.shape))
    batch = picked(grid, [Objective(goal) for goal in goals], results, 4, pending=pending)
    closed = np.vstack([at_percent[~np.isnan(values).any(axis=1)], pending])
    chosen = set(map(tuple, rows(batch)))
    assert len(chosen) == 4
    assert chosen <= set(map(tuple, points)) - set(map(tuple, closed))
    assert all(np.isfinite(s.predict(rows(batch))).all() for s in batch.surrogates if s)


def test_a_batch_does_not_crowd_one_spot_when_results_are_noisy():
    results = some_results(40)
    noisy = results.values * np.random.default_rng(0).normal(1, 0.3, (40, 2))
    batch = rows(picked(GRID, BOTH, Results.exact(results.points, noisy), 10))
    assert min(closest(batch[:i], batch[i:]) for i in range(1, 10)) > 3


def test_a_target_value_is_approached():
    results = some_results(40)
    shc = Results.exact(results.points, results.values[:, :1])
    batch = picked(GRID, [Objective("target", -900)], shc, 5)
    assert abs(simulate(rows(batch)).shc + 900).min() < 45


def test_a_pending_pick_sends_the_search_elsewhere():
    results = some_results(12)
    first = rows(picked(GRID, BOTH, results, 1))
    assert closest(rows(picked(GRID, BOTH, results, 1, pending=first)), first) > 5


def test_results_outside_new_bounds_teach_but_do_not_set_the_bar():
    poor = Grid(Limits(ELEMENTS, {"Ta": (0, 5), "Hf": (0, 5)}), 1)
    batch = picked(poor, BOTH, some_results(60), 3)
    assert batch.picks[0].role == "exploit"
    assert poor.limits.contains(rows(batch)).all()


@pytest.mark.parametrize("results", [NOTHING, some_results(20)])
@pytest.mark.parametrize("strategy", ["default", "paper"])
def test_a_filter_is_obeyed(results, strategy):
    def rich_in_niobium(at_percent):
        return at_percent[:, 1] > 70

    batch = picked(GRID, BOTH, results, 4, allowed=rich_in_niobium, strategy=strategy)
    assert len(batch.picks) == 4 and (rows(batch)[:, 1] > 70).all()


def test_a_list_of_candidates_runs_out():
    results = some_results(12)
    spots = Candidates(Limits(ELEMENTS), 1.004 * results.points)
    assert picked(spots, BOTH, results, 5).picks == []
    left = rows(picked(spots, BOTH, computed(results.points[2:]), 5))
    assert sorted(left.tolist()) == sorted((1.004 * results.points[:2]).tolist())


def test_twelve_elements_need_no_listing():
    grid = Grid(Limits([*ELEMENTS, "W", "Mo", "V", "Cr", "Re", "Fe", "Ni"]), 1)
    at_percent = grid.uniform(60, np.random.default_rng(0))
    results = Results.exact(at_percent, at_percent[:, 5:6] * at_percent[:, 6:7])
    best = rows(picked(grid, [Objective("max")], results, 3))
    assert grid.size > 2e10 and (best.sum(axis=1) == 100).all()
    assert (best[:, 5] * best[:, 6]).max() > results.values.max()


def test_the_papers_strategy_starts_at_random_then_takes_five_at_each_beta():
    grid = Grid(Limits(ELEMENTS), 4)
    start = picked(grid, BOTH, NOTHING, 10, strategy="paper")
    assert [pick.role for pick in start.picks] == ["random"] * 10
    results, rng = computed(rows(start)), np.random.default_rng(0)
    roles = [pick.role for pick in picked(grid, BOTH, results, 10, strategy="paper").picks]
    assert roles == ["exploit"] * 5 + ["explore"] * 5

    processes = paper.fit_processes(BOTH, results, Space(grid), rng)
    fitted = paper.weighted_ucb(processes, 0, results.points)
    shares_of_the_best = abs(results.values) / abs(results.values).max(axis=0)
    assert fitted == pytest.approx(shares_of_the_best.sum(axis=1), abs=0.03)

    taken = list(map(tuple, results.points))
    points = np.vstack(list(grid.listed()))
    for beta in 0.01, 100:
        ranked = map(tuple, points[np.argsort(-paper.weighted_ucb(processes, beta, points))])
        taken += [row for row in ranked if row not in taken][:5]
    picks = paper.ucb_picks(processes, pool_of(grid, results.points), 10)
    assert [tuple(row) for row, _ in picks] == taken[10:]


def test_picks_keep_their_distance_from_a_failure_and_close_up_only_when_they_must():
    grid = Grid(Limits(["Fe", "Co"], {"Fe": (20, 35)}), 1)
    known = np.array([[20.0, 80], [30, 70], [35, 65]])
    results = Results.exact(known, np.array([[1.0], [3], [2]]))
    three = rows(picked(grid, [Objective("max")], results, 2, failed=np.array([[28.0, 72]])))
    assert abs(three[:, 0] - 28).min() > 3 and closest(three[:1], three[1:]) > 3
    assert len(picked(grid, [Objective("max")], results, 20).picks) == 13


def test_the_best_composition_and_conditions_are_found_together():
    axes = [Axis(np.arange(300.0, 801, 25)), Axis(np.arange(3.0), categorical=True)]
    search = Search(Space(Grid(Limits(ELEMENTS[:3]), 1), axes), [Objective("max")])

    def hardness(x):
        return 0.3 * (x[:, 4:] == 2) - ((x[:, :1] - 60) / 60) ** 2 - ((x[:, 3:4] - 450) / 300) ** 2

    points = np.empty((0, 5))
    for _ in range(6):
        points = np.r_[points, rows(suggest(search, Results.exact(points, hardness(points)), 5))]
    assert hardness(points).max() > 0.28 and not (points[:, 3] % 25).any()


def test_picks_are_likely_to_meet_a_limit_on_a_property():
    at_percent = GRID.uniform(40, np.random.default_rng(0))
    results = Results.exact(at_percent, np.c_[at_percent[:, 0], 5 * at_percent[:, 0]])
    search = Search(Space(GRID), [Objective("max")], [Constraint(high=200)])
    batch = suggest(search, results, 1)
    assert 35 <= batch.picks[0].point[0] <= 41
    sure = np.array([[20.0, 20, 20, 20, 20], [60, 10, 10, 10, 10]])
    assert batch.surrogates[1].chance_within(search.constraints[0], sure) == pytest.approx(
        [1, 0], abs=0.05
    )


@pytest.mark.parametrize(
    ("slope", "measured", "near"), [(2, 0, True), (2, 4, True), (-2, 20, False)]
)
def test_calculations_guide_as_far_as_measurements_bear_them_out(slope, measured, near):
    def peak(x):
        return np.exp(-(((x - [10, 45, 0, 45, 0]) / 45) ** 2).sum(axis=1, keepdims=True))

    rng = np.random.default_rng(0)
    computed_at, made = rng.permutation(GRID.sample(150, rng)), GRID.uniform(20, rng)[:measured]
    calculated = Results.exact(computed_at, peak(computed_at))
    results = Results.exact(made, 7 + slope * peak(made))
    first = rows(picked(GRID, [Objective("max")], results, 2, calculated=calculated))[:1]
    assert (peak(first).item() > 0.7) == near

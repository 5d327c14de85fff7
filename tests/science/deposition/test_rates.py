"""The default model, faced with what chambers do."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from alloyloop.science.composition import normalised, worst_difference
from alloyloop.science.deposition import practice, rates
from alloyloop.science.deposition.chamber import Setting, Target
from alloyloop.science.deposition.dials import Dials
from alloyloop.science.deposition.model import predict
from benchmarks.deposition.reactive import held_out
from tests.science.deposition.chambers import (
    ZIRCONIUM,
    dialled,
    guns_of,
    log_of,
    miss,
    predicted,
    pressure_grid,
    run_of,
    scaled,
    with_target,
)

GUNS = guns_of("Ti", "Fe", "Sb", "V")
RUNS = log_of(GUNS, 24)
USUAL = dialled(110, 70, 35, 90)
START = datetime(2025, 1, 1, tzinfo=UTC)


def weekly(runs):
    return [replace(run, deposited_at=START + timedelta(weeks=i)) for i, run in enumerate(runs)]


def width(estimate):
    return estimate.high - estimate.low


def test_ternaries_teach_the_quinary():
    guns = guns_of("Ti", "Fe", "Sb", "V", "Ta")
    assert miss(rates.fit(guns, log_of(guns, 14, lit=3)), dialled(110, 70, 35, 90, 60)) < 2


@pytest.mark.parametrize("scatter", [0.02, 0.15])
def test_intervals_follow_how_noisy_the_chamber_is(scatter):
    fitted = rates.fit(GUNS, log_of(GUNS, 40, scatter=scatter))
    covered = [
        estimate.low <= normalised(run.film)[element] <= estimate.high
        for run in log_of(GUNS, 80, first_id=900, scatter=scatter)
        for element, estimate in predict(fitted, run.settings).items()
    ]
    assert 0.85 < np.mean(covered) < 0.995
    assert fitted.parameters.scatter.scale[0].mean() == pytest.approx(scatter, rel=0.5)


def test_the_order_of_undated_runs_means_nothing():
    forward, backward = (predicted(rates.fit(GUNS, runs), USUAL) for runs in (RUNS, RUNS[::-1]))
    assert backward == pytest.approx(forward, abs=0.01)


def test_recent_runs_count_for_more_when_a_gun_drifts():
    drifting = [scaled(run, "Fe", 1 + 0.02 * (len(RUNS) - 1 - i)) for i, run in enumerate(RUNS)]
    assert miss(rates.fit(GUNS, weekly(drifting)), USUAL) < 1.5
    assert miss(rates.fit(GUNS, drifting), USUAL) > 3


def test_after_a_break_two_runs_outweigh_the_rest():
    runs = weekly([scaled(run, "Fe", 1.3) for run in RUNS[:-2]] + RUNS[-2:])
    marked = rates.fit(GUNS, runs, [runs[-2].deposited_at - timedelta(days=1)])
    assert miss(marked, USUAL) < min(1.5, miss(rates.fit(GUNS, runs), USUAL))


@pytest.mark.parametrize("runs", [RUNS, weekly(RUNS)], ids=["undated", "dated"])
def test_a_break_with_no_run_since_widens_the_intervals(runs):
    before, after = (rates.fit(GUNS, runs, breaks) for breaks in ([], [START.replace(year=2026)]))
    assert width(predict(after, USUAL)["Fe"]) > 2 * width(predict(before, USUAL)["Fe"])


@pytest.mark.parametrize("metal", ["Fe", "Cu"])
def test_a_new_target_keeps_what_is_known_of_the_other_guns(metal):
    guns = with_target(GUNS, 1, Target(9, {metal: 100}))
    old, new = rates.fit(GUNS, RUNS), rates.fit(guns, RUNS)
    others = dialled(110, 0, 35, 90)
    assert predicted(new, others) == pytest.approx(predicted(old, others), abs=0.05)
    assert width(predict(new, USUAL)[metal]) > 2 * width(predict(old, USUAL)["Fe"])
    assert miss(rates.fit(guns, [*RUNS, run_of(guns, dialled(60, 120, 60), 99)]), USUAL) < 1.5


@pytest.mark.parametrize("factor", [4, 0.25, 1e-3, 1e-300])
def test_a_wild_run_is_discounted_and_its_gun_named(factor):
    fitted = rates.fit(GUNS, [*RUNS, scaled(run_of(GUNS, USUAL, 99), "Fe", factor)])
    assert miss(fitted, USUAL) < 1
    [wild] = fitted.wild_runs
    assert (wild.sample_id, wild.gun) == (99, "G2")
    assert rates.fit(GUNS, RUNS).wild_runs == []


def test_a_gun_that_never_lit_teaches_nothing_of_its_rate():
    silent = replace(run_of(GUNS, dialled(110, 0, 35, 90), 99), settings=USUAL)
    fitted = rates.fit(GUNS, [*RUNS, silent])
    assert miss(fitted, USUAL) < 1


@pytest.mark.parametrize(
    "targets",
    [
        ({"Co": 40, "Fe": 40, "B": 20}, "Ta", "Fe"),
        ("Ti", "Ti", "Sb"),
        ({"Ti": 50, "Al": 50}, {"Ti": 10, "W": 90}, "Al"),
    ],
)
def test_alloy_targets_and_one_element_on_two_guns(targets):
    guns = guns_of(*targets)
    fitted = rates.fit(guns, log_of(guns, 20))
    assert miss(fitted, dialled(110, 50, 60)) < 1
    assert miss(fitted, dialled(0, 110, 60)) < 2


def test_oxygen_and_the_substrate_in_a_reading_change_nothing():
    stained = [replace(run, film={**run.film, "O": 3 + run.sample_id, "Si": 40}) for run in RUNS]
    assert predicted(rates.fit(GUNS, stained), USUAL) == predicted(rates.fit(GUNS, RUNS), USUAL)


def test_an_element_that_is_also_the_substrate_is_not_believed():
    guns = guns_of("Ti", "Fe", "Si")
    runs = log_of(guns, 20)
    on_silicon = [replace(scaled(run, "Si", 1.5), substrate={"Si"}) for run in runs[6:]]
    assert miss(rates.fit(guns, runs[:6] + on_silicon), dialled(100, 60, 90)) < 1.5


def test_pressure_is_learned_where_it_was_logged():
    runs = [
        replace(scaled(run, "Ti", (mtorr / 3) ** -0.3), pressure_mtorr=mtorr)
        for run, mtorr in zip(RUNS, [3, 10, 3, 2] * 6, strict=True)
    ]
    fitted = rates.fit(GUNS, runs)
    true = practice.true_film(GUNS, USUAL)
    at_10 = normalised({**true, "Ti": true["Ti"] * (10 / 3) ** -0.3})
    assert worst_difference(predicted(fitted, USUAL, 10), at_10) < 1
    assert miss(fitted, USUAL) < 1


def calibrations(**logged):
    """One-gun runs, with each logged field as a multiple of the true rate in nm/min."""
    runs = []
    for g in range(4):
        settings = {f"G{g + 1}": USUAL[f"G{g + 1}"]}
        rate = practice.growth_nm_per_min(GUNS, settings)
        fields = {name: factor * rate for name, factor in logged.items()}
        if "quartz_nm_per_min" in fields:
            fields["quartz_nm_per_min"] = dict.fromkeys(settings, fields["quartz_nm_per_min"])
        runs.append(run_of(GUNS, settings, 100 + g, duration_min=60, **fields))
    return runs


@pytest.mark.parametrize(
    "logged",
    [{"thickness_nm": 60}, {"quartz_nm_per_min": 1}, {"thickness_nm": 60, "quartz_nm_per_min": 2}],
)
def test_one_gun_runs_teach_rates_through_their_thickness(logged):
    fitted = rates.fit(GUNS, calibrations(**logged))
    assert miss(fitted, USUAL) < miss(rates.fit(GUNS, []), USUAL) / 2
    growth = fitted.growth_nm_per_min(Dials.of(GUNS, [dialled(0, 70)]))
    true = practice.growth_nm_per_min(GUNS, dialled(0, 70))
    assert growth.low < true < growth.high
    assert growth.value == pytest.approx(true, rel=0.06)


def test_a_quartz_crystal_that_favours_one_gun_does_not_bias_the_films():
    def seen(name, setting):
        return practice.growth_nm_per_min(GUNS, {name: setting}) * (1.4 if name == "G2" else 1)

    runs = [
        replace(run, quartz_nm_per_min={name: seen(name, s) for name, s in run.settings.items()})
        for run in RUNS
    ]
    assert miss(rates.fit(GUNS, runs), USUAL) < 1


def test_one_gun_runs_without_a_thickness_say_nothing():
    fitted = rates.fit(GUNS, calibrations())
    assert predicted(fitted, USUAL) == predicted(rates.fit(GUNS, []), USUAL)
    assert fitted.growth_nm_per_min(Dials.of(GUNS, [USUAL])) is None


def test_a_thickness_typed_in_angstrom_is_flagged_and_harmless():
    runs = [
        replace(run, duration_min=1, thickness_nm=practice.growth_nm_per_min(GUNS, run.settings))
        for run in RUNS
    ]
    runs[5] = replace(runs[5], thickness_nm=10 * runs[5].thickness_nm)
    fitted = rates.fit(GUNS, runs)
    [wild] = fitted.wild_runs
    assert wild.sample_id == 5
    assert "Check the thickness" in wild.reason
    growth = fitted.growth_nm_per_min(Dials.of(GUNS, [USUAL]))
    assert growth.value == pytest.approx(practice.growth_nm_per_min(GUNS, USUAL), rel=0.05)


@pytest.mark.parametrize("law", ["exponential", "diffusive"])
def test_three_runs_give_the_rate_at_any_pressure(law):
    scores = [held_out(ZIRCONIUM, pressure_grid(seed, law), 3, seed) for seed in range(8)]
    *_, error, covered = np.mean(scores, axis=0)
    assert error < 0.15
    assert covered > 0.8


def test_a_pressure_never_tried_costs_the_light_element_most():
    guns = guns_of("Al", "W")
    fitted = rates.fit(guns, [replace(run, pressure_mtorr=3) for run in log_of(guns, 6)])
    low, high = (predict(fitted, dialled(100, 60), mtorr)["Al"] for mtorr in (3, 25))
    assert high.value < low.value - 10
    assert width(high) > 3 * width(low)


def test_uncorrected_readings_teach_and_their_bias_is_learned():
    thin = [replace(scaled(run, "Ti", 0.7), biased=True) for run in RUNS[:20]]
    as_read = normalised(scaled(run_of(GUNS, USUAL, 99), "Ti", 0.7).film)
    assert worst_difference(predicted(rates.fit(GUNS, thin), USUAL), as_read) < 2
    assert miss(rates.fit(GUNS, thin + RUNS[20:22]), USUAL) < 1.5


def test_a_confirmed_run_is_not_wild():
    odd = replace(scaled(run_of(GUNS, USUAL, 99), "Fe", 4), confirmed=True)
    assert rates.fit(GUNS, [*RUNS, odd]).wild_runs == []


@pytest.mark.parametrize("count", [10, 24])
@pytest.mark.parametrize(("true_w", "typed_w"), [(19, 190), (40, 400), (120, 12)])
def test_a_power_mistyped_tenfold_is_wild_though_no_run_is_near_it(count, true_w, typed_w):
    run = run_of(GUNS, dialled(true_w, 60, 50, 90), 99)
    fitted = rates.fit(GUNS, [*RUNS[:count], replace(run, settings=dialled(typed_w, 60, 50, 90))])
    assert [(wild.sample_id, wild.gun) for wild in fitted.wild_runs] == [(99, "G1")]


@pytest.mark.parametrize("count", [2, 5])
@pytest.mark.parametrize(("true_w", "typed_w"), [(19, 190), (120, 12)])
def test_among_a_few_runs_a_tenfold_power_is_named_and_changes_nothing(count, true_w, typed_w):
    usual_w = 30 if true_w < typed_w else 90
    runs = [run_of(GUNS, dialled(usual_w + i, 60 + 9 * i, 50, 90 - 7 * i), i) for i in range(count)]
    run = run_of(GUNS, dialled(true_w, 60, 50, 90), 99)
    slip = replace(run, settings=dialled(typed_w, 60, 50, 90))
    fitted = rates.fit(GUNS, [*runs, slip])
    [wild] = fitted.wild_runs
    assert (wild.sample_id, wild.gun) == (99, "G1") and f"what {true_w} W" in wild.reason
    assert predicted(fitted, USUAL) == predicted(rates.fit(GUNS, runs), USUAL)
    assert rates.fit(GUNS, [*runs, run]).wild_runs == []
    assert rates.fit(GUNS, [*runs, replace(slip, confirmed=True)]).wild_runs == []


def test_a_tenfold_power_shows_in_the_thickness_of_a_one_gun_run():
    runs = [run for run in pressure_grid(0, "exponential") if run.pressure_mtorr == 3]
    slip = replace(runs[0], settings={"G1": Setting(100)}, sample_id=99)
    [wild] = rates.fit(ZIRCONIUM, [*runs[:2], slip]).wild_runs
    assert "what 10 W" in wild.reason

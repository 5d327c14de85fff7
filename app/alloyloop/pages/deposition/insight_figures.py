"""The chamber insight page's figures, from the result of its job."""

from collections.abc import Sequence
from html import escape
from typing import Unpack

from alloyloop.lab import time_zone
from alloyloop.lab.tables.chambers import Chamber
from alloyloop.learning.deposition import logbook
from alloyloop.learning.deposition.insight_job import InsightResult, ModelCurve
from alloyloop.pages.figures import COLOURS, GREY, Axis, ErrorBars, Figure, Line, Trace, thinned
from alloyloop.science.composition import formula
from alloyloop.science.deposition.chamber import NOMINAL_VOLTS
from alloyloop.science.deposition.insight.gun_rates import DatedRate, RateCurve
from alloyloop.science.deposition.insight.held_out import HeldOutRun
from alloyloop.science.deposition.insight.information import Information
from alloyloop.science.deposition.model import MODELS

MAX_POINTS = 300  # more runs would only hide each other


def figures(chamber: Chamber, result: InsightResult) -> dict[str, Figure]:
    """By name. One that the runs do not support is left out."""
    guns = logbook.guns_of(chamber)
    styles = {
        gun.name: Trace(
            name=_label(gun.name, formula(gun.target.at_percent)),
            line={"color": COLOURS[at % len(COLOURS)]},
        )
        for at, gun in enumerate(guns)
    }
    units = " or ".join(sorted({gun.angle.unit for gun in guns if gun.angle}))
    responses = [one for one in result.responses if one.gun in styles]
    tilts = [(styles[one.gun], one.tilt) for one in responses if one.tilt]
    checks = sorted(result.held_out.checks if result.held_out else [], key=lambda x: x.sample_id)
    dated = [(gun, row) for gun, rows in result.over_time.items() if gun in styles for row in rows]
    power = "Power, W" + f" (for a current, {NOMINAL_VOLTS} W an amp)" * any(
        gun.set_by_current for gun in guns
    )
    made = {
        "held_out": thinned(lambda some: _held_out(some, result.names), checks, MAX_POINTS),
        "power": _responses([(styles[one.gun], one.power) for one in responses], power),
        "tilt": _responses(tilts, f"Tilt, {units}"),
        "over_time": thinned(
            lambda some: _over_time(some, result.names, styles), dated, 3 * MAX_POINTS
        ),
        "information": _information(result.information) if result.information else None,
        "models": _learning_curves(result.curves.models, "all"),
        "transfer": _learning_curves(result.curves.transfer, "alone"),
    }
    return {name: figure for name, figure in made.items() if figure and figure["data"]}


def _label(gun: str, material: str) -> str:
    return escape(gun if gun == material else f"{gun} {material}")


def _figure(data: list[Trace], across: str, up: str, **yaxis: Unpack[Axis]) -> Figure:
    yaxis["title"] = {"text": up}
    return {"data": data, "layout": {"xaxis": {"title": {"text": across}}, "yaxis": yaxis}}


def _samples(rows: Sequence[HeldOutRun | DatedRate], names: dict[int, str]) -> Trace:
    return Trace(
        mode="markers",
        text=[escape(names[row.sample_id]) for row in rows],
        customdata=[f"/samples/{row.sample_id}" for row in rows],
    )


def _held_out(checks: list[HeldOutRun], names: dict[int, str]) -> Figure:
    data = []
    for element in dict.fromkeys(element for check in checks for element in check.predicted):
        own = [check for check in checks if element in check.predicted]
        estimates = [check.predicted[element] for check in own]
        bars = ErrorBars(color="rgba(128, 128, 128, 0.25)", thickness=1, width=0)
        bars["array"] = [one.high - one.value for one in estimates]
        bars["arrayminus"] = [one.value - one.low for one in estimates]
        points = Trace(
            name=element,
            x=[check.measured[element] for check in own],
            y=[one.value for one in estimates],
            error_y=bars,
            hovertemplate="%{text}: measured %{x:.1f}, predicted %{y:.1f}",
        )
        data.append(points | _samples(own, names))
    figure = _figure(data, "Measured, at.%", "Predicted, at.%", rangemode="tozero")
    end = max((share for check in checks for share in check.measured.values()), default=0)
    line = Line(color=GREY, dash="dot", width=1)
    figure["layout"]["shapes"] = [
        {"type": "line", "x0": 0, "y0": 0, "x1": end, "y1": end, "line": line}
    ]
    return figure


def _responses(curves: list[tuple[Trace, RateCurve]], across: str) -> Figure:
    data = []
    for style, curve in curves:
        group = Trace(legendgroup=style["name"], mode="lines")
        band = Trace(
            name=f"{style['name']}, 90% band",
            x=curve.at + curve.at[::-1],
            y=curve.high + curve.low[::-1],
            fill="toself",
            opacity=0.2,
            line=style["line"] | {"width": 0},
            showlegend=False,
            hoverinfo="skip",
        )
        data += [group | band, group | style | {"x": curve.at, "y": curve.rate}]
    highest = max((max(curve.rate) for _, curve in curves), default=1)
    return _figure(data, across, "Relative rate", range=[0, 1.25 * highest])


def _over_time(
    dated: list[tuple[str, DatedRate]], names: dict[int, str], styles: dict[str, Trace]
) -> Figure:
    data = [
        styles[gun]
        | _samples(rows, names)
        | Trace(x=[time_zone.local(row.deposited_at) for row in rows])
        | Trace(y=[row.rate for row in rows], hovertemplate="%{text}: %{y:.2f}")
        for gun in styles
        if (rows := [row for name, row in dated if name == gun])
    ]
    return _figure(data, "Date of the run", "Rate, relative to today's")


def _information(found: Information) -> Figure:
    heatmap = Trace(
        type="heatmap",
        x=found.elements,
        y=[escape(dial) for dial in found.dials],
        z=found.nats,
        colorscale="Viridis",
        colorbar={"title": {"text": "How much it tells", "side": "right"}, "thickness": 12},
        hovertemplate="%{y} on %{x}: %{z:.2f}<extra></extra>",
    )
    return _figure([heatmap], "Element in the film", "Dial", autorange="reversed", dtick=1)


def _learning_curves(curves: list[ModelCurve], plain: str) -> Figure:
    """Each model has its colour. Its other variant is dashed, and shares its legend entry."""
    colours = dict(zip(MODELS, COLOURS, strict=False))
    data = [
        Trace(
            name=MODELS[curve.model] + ("" if solid else f", {curve.variant}"),
            legendgroup=curve.model,
            showlegend=solid,
            mode="lines+markers",
            x=curve.runs,
            y=curve.error_at_percent,
            line={"color": colours[curve.model], "dash": "solid" if solid else "dash"},
            hovertemplate="%{y:.1f} at.% after %{x} runs",
        )
        for curve in curves
        for solid in [curve.variant == plain]
    ]
    return _figure(data, "Runs learned from", "Error on the other runs, at.%", rangemode="tozero")

"""Wafer maps and ternary maps."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from urllib.parse import urlencode

import numpy as np

from alloyloop.lab.tables.definitions import Condition, Property
from alloyloop.lab.tables.values import Conditions
from alloyloop.lab.wafers.grid import Spot, positions
from alloyloop.lab.wafers.overview import WaferOverview
from alloyloop.lab.wafers.plans import WaferPlan
from alloyloop.pages import ternary
from alloyloop.pages.figures import (
    BLUE,
    COLOURS,
    ORANGE,
    PINK,
    RED,
    Axis,
    ColourBar,
    Figure,
    Layout,
    Marker,
    Trace,
    Values,
)
from alloyloop.science.composition import formula
from alloyloop.science.wafer.spread import Array

_LABEL_COLOURS = {"glass": BLUE, "marginal": ORANGE, "crystalline": PINK}
_NOTHING = "#b4bcc8"
_MAP_PIXELS = 290  # about the side of the plotting area
_MAX_ELEMENTS, _MAX_PROPERTIES = 8, 30
_MAX_DESCRIBED = 2000  # spots; on a finer map, pointing at one gives only its place and its value


@dataclass(frozen=True)
class Quantity:
    """Something that a wafer's maps can be coloured by."""

    name: str
    unit: str
    values: dict[int, float | str]  # by spot

    @property
    def title(self) -> str:
        return escape(f"{self.name}, {self.unit}" if self.unit else self.name)


@dataclass(frozen=True)
class _Series:
    """Points that are drawn alike."""

    name: str
    places: Array
    films: Sequence[Mapping[str, float] | None]
    texts: list[str]
    links: Trace
    marker: Marker


def quantities(
    seen: WaferOverview, properties: Mapping[str, Property], conditions: Mapping[str, Condition]
) -> dict[str, Quantity]:
    """By the word for each in the page's address. Unlike conditions get a map each."""
    found = {
        "fwhm": Quantity("FWHM", "1/Å", {s.id: s.fwhm for s in seen.spots if s.fwhm}),
        "label": Quantity("Label", "", {s.id: s.label for s in seen.spots if s.label}),
    }
    measured: dict[str, Quantity] = {}
    for spot_id, own in seen.properties.items():
        for name, held in own.items():
            for one in held.under_each_condition():
                words = name + _under(one.conditions or {}, conditions)
                if (key := f"property:{words}") not in measured:
                    measured[key] = Quantity(words, properties[name].unit, {})
                measured[key].values[spot_id] = one.value
    found |= sorted(measured.items())[:_MAX_PROPERTIES]
    for e in seen.elements[:_MAX_ELEMENTS]:
        shares = {s.id: s.at_percent.get(e, 0) for s in seen.spots if s.at_percent}
        found[e] = Quantity(e, "at.%", {**shares})
    return {key: quantity for key, quantity in found.items() if quantity.values}


def measured(
    wafer_id: int, seen: WaferOverview, show: str, shown: Quantity, chosen_id: int
) -> dict[str, Figure]:
    path = f"/wafers/{wafer_id}?{urlencode({'show': show, 'step': seen.step})}"

    in_brief, title = len(seen.spots) > _MAX_DESCRIBED, shown.title

    def described(spot: Spot) -> str:
        text, value = f"x {spot.x_mm:g}, y {spot.y_mm:g} mm", shown.values.get(spot.id)
        if not in_brief:
            text += _results_of(spot)
        if value is not None and (in_brief or show.startswith("property:")):
            text += f"<br>{title}: {escape(value) if isinstance(value, str) else f'{value:.4g}'}"
        return text + "<br>uncertain fit" * (spot.id in seen.doubtful)

    def series(name: str, spots: Sequence[Spot], marker: Marker) -> _Series:
        ids = [spot.id for spot in spots]
        shapes = ["diamond" if at in seen.doubtful else "circle" for at in ids]
        return _Series(
            name,
            positions(spots),
            [spot.at_percent for spot in spots],
            [described(spot) for spot in spots],
            {"meta": path + "&spot={}#spot", "customdata": list(map(str, ids))},
            Marker(symbol=shapes if "diamond" in shapes else "circle") | marker,
        )

    def ring(name: str, spots: Sequence[Spot], colour: str) -> _Series:
        return series(name, spots, Marker(symbol="circle-open", line={"width": 2}, color=colour))

    values = shown.values
    drawn = [series("No value", [s for s in seen.spots if s.id not in values], {"color": _NOTHING})]
    if choices := sorted({value for value in values.values() if isinstance(value, str)}):
        for at, choice in enumerate(choices):
            colour = _LABEL_COLOURS[choice] if show == "label" else COLOURS[at % len(COLOURS)]
            spots = [spot for spot in seen.spots if values.get(spot.id) == choice]
            drawn.append(series(escape(choice), spots, {"color": colour}))
    else:
        spots = [spot for spot in seen.spots if spot.id in values]
        colours = np.array([values[spot.id] for spot in spots])
        scale = _scale(shown.title, colours.round(2) if show in seen.elements else colours)
        drawn.append(series(shown.title, spots, scale))
    if show in seen.elements and 0 < seen.calibrated_on < len(seen.spots) / 2:
        drawn.append(ring("Measured", [spot for spot in seen.spots if spot.is_measured], PINK))
    drawn.append(ring("Set aside", [s for s in seen.spots if s.id in seen.set_aside], ORANGE))
    drawn.append(ring("Shown below", [spot for spot in seen.spots if spot.id == chosen_id], RED))
    return _figures([one for one in drawn if one.texts], seen.elements)


def planned(plan: WaferPlan) -> dict[str, Figure]:
    elements = sorted(plan.films[0], key=lambda element: -plan.films[0][element])
    title = f"{elements[0]}, at.%"
    texts = [formula(film) for film in plan.films]
    links = Trace(customdata=[ternary.make_path(film) for film in plan.films])
    shares = [round(film[elements[0]], 2) for film in plan.films]
    patch = _Series(title, plan.positions_mm, plan.films, texts, links, _scale(title, shares))
    return _figures([patch], elements)


def _under(held: Conditions, defined: Mapping[str, Condition]) -> str:
    """Such as “ at 10 K”."""
    words = [
        f"{value:g} {defined[name].unit}".strip() if isinstance(value, float) else f"{value}"
        for name, value in sorted(held.items())
    ]
    return f" at {', '.join(words)}" if words else ""


def _results_of(spot: Spot) -> str:
    text = ""
    if spot.at_percent:
        text += f"<br>{formula(spot.at_percent)}"
        text += " (modelled)" * (spot.composition_source == "model")
    if spot.fwhm:
        text += f"<br>FWHM {spot.fwhm:.3g} 1/Å"
    if spot.label:
        text += f"<br>{spot.label}"
    return text


def _scale(title: str, values: Values) -> Marker:
    bar = ColourBar(title={"text": title, "side": "right"}, thickness=12, outlinewidth=0)
    return {"color": values, "colorscale": "Viridis", "colorbar": bar}


def _figures(drawn: list[_Series], elements: list[str]) -> dict[str, Figure]:
    figures = {"Wafer map": _wafer_map(drawn)}
    if len(elements) >= 3:
        figures["Ternary map"] = _ternary(drawn, sorted(elements[:3]), len(elements) > 3)
    return figures


def _trace(series: _Series, size: float) -> Trace:
    is_ring = series.marker.get("symbol") == "circle-open"
    return series.links | {
        "name": series.name,
        "mode": "markers",
        "marker": Marker(size=size + 4 * is_ring) | series.marker,
        "text": series.texts,
        "hoverinfo": "text",
        "showlegend": "colorbar" not in series.marker,
    }


def _wafer_map(drawn: list[_Series]) -> Figure:
    count = sum(len(series.texts) for series in drawn)
    size = min(0.85 * _MAP_PIXELS / np.sqrt(count), 18)
    traces = [_trace(one, size) | {"x": one.places[:, 0], "y": one.places[:, 1]} for one in drawn]
    plain: Axis = {"showgrid": False, "zeroline": False, "constrain": "domain"}
    layout: Layout = {
        "xaxis": plain | {"title": {"text": "x, mm (flat at the bottom)"}},
        "yaxis": plain | {"title": {"text": "y, mm"}, "scaleanchor": "x"},
        "hovermode": "closest",
    }
    return {"data": traces, "layout": layout}


def _ternary(drawn: list[_Series], corners: list[str], is_projection: bool) -> Figure:
    traces = []
    for one in drawn:
        # A spot with no composition sums to zero, which Plotly leaves out.
        shares = np.round([[(film or {}).get(e, 0) for film in one.films] for e in corners], 2).T
        traces.append(
            ternary.marks(one.name, shares, [], {}) | _trace(one, 6) | {"showlegend": False}
        )
    return ternary.figure(corners, traces, unit="% of these three" if is_projection else "at.%")

"""What these figures share."""

from collections.abc import Sequence
from html import escape
from typing import NamedTuple, Unpack

from alloyloop.lab.tables.samples import code
from alloyloop.learning.search.findings import Findings, ObjectiveSummary, Point
from alloyloop.pages.figures import (
    Axis,
    Figure,
    Layout,
    Line,
    Marker,
    Trace,
    Values,
)
from alloyloop.science.composition import formula


class Panel(NamedTuple):
    title: str
    figure: Figure
    note: str = ""
    height: int = 320


def plane(traces: Sequence[Trace], x: Axis, y: Axis, **layout: Unpack[Layout]) -> Figure:
    return {"data": list(traces), "layout": {"xaxis": x, "yaxis": y, **layout}}


def axis(text: str, **options: Unpack[Axis]) -> Axis:
    return {"title": {"text": escape(text)}, "exponentformat": "power", **options}


def title_of(series: ObjectiveSummary) -> str:
    return f"{series.label}, {series.unit}" if series.unit else series.label


def value_axis(series: ObjectiveSummary, values: Sequence[float | None]) -> Axis:
    """Logarithmic where a few extreme values would squash the rest against the axis."""
    ranked = sorted(value for value in values if value is not None)
    if ranked and ranked[0] > 0 and ranked[-1] > 10 * ranked[len(ranked) // 2]:
        ticks: Axis = {"dtick": "D2", "minorloglabels": "complete", "tickformat": "~g"}
        return axis(title_of(series), type="log") | ticks
    return axis(title_of(series))


def plotted_values(findings: Findings, points: Sequence[Point], at: int) -> list[float | None]:
    """One objective's values as they are plotted: as magnitudes, where only those count."""
    magnitude = findings.objectives[at].goal == "max_abs"
    values = [point.values[at] for point in points]
    return [abs(value) if value and magnitude else value for value in values]


def sample_links(findings: Findings, points: Sequence[Point]) -> Trace:
    """Makes each point name its sample, and open it."""
    return {
        "text": [
            f"{code(point.sample_id)} {formula(findings.alloy(point))}{_dirt(point)}"
            for point in points
        ],
        "customdata": [f"/samples/{point.sample_id}" for point in points],
    }


def _dirt(point: Point) -> str:
    return "".join(f", with {x:.2g} at.% {element}" for element, x in point.unintended.items())


def dots(name: str, x: Values, y: Values, colour: str, **marker: Unpack[Marker]) -> Trace:
    return {"name": name, "x": x, "y": y, "mode": "markers", "marker": {"color": colour, **marker}}


def line(name: str, x: Values, y: Values, colour: str, **style: Unpack[Line]) -> Trace:
    return {"name": name, "x": x, "y": y, "mode": "lines", "line": {"color": colour, **style}}

"""The part of Plotly's figure schema that the pages use. `ui.plot` draws a `Figure`.

The keys are Plotly's own (plotly.com/javascript/reference). Add one here when a figure needs it.
These are plain dictionaries at run time, so they cost nothing to build, unlike Plotly's classes.
"""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import NotRequired, TypedDict, TypeVar

import numpy as np

# Okabe and Ito's colours, which colour-blind readers can tell apart; `plots.js` has the same list.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#999999", "#b8a900")
BLUE, ORANGE, GREEN, PINK, SKY, RED, GREY, YELLOW = COLOURS

T = TypeVar("T")
Values = Sequence[float | str | datetime | None] | np.ndarray


class Title(TypedDict, total=False):
    text: str
    side: str


class Line(TypedDict, total=False):
    color: str
    width: float
    dash: str
    shape: str


class ColourBar(TypedDict, total=False):
    title: Title
    thickness: float
    outlinewidth: float
    len: float
    y: float
    yanchor: str


class Marker(TypedDict, total=False):
    symbol: str | Sequence[str]
    size: float | Sequence[float]
    color: str | Values
    opacity: float
    line: Line
    coloraxis: str
    colorscale: str
    colorbar: ColourBar


class ErrorBars(TypedDict, total=False):
    array: Values
    arrayminus: Values
    color: str
    thickness: float
    width: float


class Trace(TypedDict, total=False):
    type: str
    name: str
    mode: str
    x: Values
    y: Values
    z: Sequence[Values] | np.ndarray
    a: Values
    b: Values
    c: Values
    text: Sequence[str]
    customdata: Sequence[str]  # the page that a click on each point opens
    meta: str  # or their common address, with `{}` where each point's number goes
    marker: Marker
    line: Line
    error_y: ErrorBars
    fill: str
    fillcolor: str
    opacity: float
    colorscale: str
    colorbar: ColourBar
    hoverinfo: str
    hovertemplate: str
    showlegend: bool
    legendgroup: str
    cliponaxis: bool
    orientation: str
    visible: bool | str
    yaxis: str
    textposition: str
    connectgaps: bool


class Axis(TypedDict, total=False):
    title: Title
    type: str
    range: Sequence[float]
    rangemode: str
    autorange: str
    dtick: float | str
    exponentformat: str
    tickformat: str
    minorloglabels: str
    showgrid: bool
    zeroline: bool
    constrain: str
    scaleanchor: str
    tickvals: Values
    ticktext: Values


class TernaryAxes(TypedDict):
    sum: float
    aaxis: Axis
    baxis: Axis
    caxis: Axis


class ColourAxis(TypedDict):
    colorscale: str
    reversescale: bool
    cmin: float | None
    cmax: float | None
    colorbar: ColourBar


class Legend(TypedDict, total=False):
    orientation: str
    x: float
    y: float
    xanchor: str
    yanchor: str
    itemsizing: str
    traceorder: str


class Shape(TypedDict, total=False):
    type: str
    xref: str
    yref: str
    x0: float
    x1: float
    y0: float
    y1: float
    line: Line
    fillcolor: str
    layer: str
    name: str
    showlegend: bool


class Layout(TypedDict, total=False):
    xaxis: Axis
    yaxis: Axis
    ternary: TernaryAxes
    coloraxis: ColourAxis
    legend: Legend
    showlegend: bool
    hovermode: str
    barmode: str
    margin: dict[str, float]
    shapes: list[Shape]


class Figure(TypedDict):
    data: list[Trace]
    layout: Layout
    # If points were left out to keep the page quick, this builds the figure with all of them. It
    # is called only for "Save data".
    whole: NotRequired[Callable[[], "Figure"]]


def thinned(build: Callable[[list[T]], Figure], points: list[T], limit: int) -> Figure:
    """A figure of at most `limit` evenly spaced points, which still saves them all."""
    if len(points) <= limit:
        return build(points)
    return build(points[:: len(points) // limit + 1]) | {"whole": lambda: build(points)}

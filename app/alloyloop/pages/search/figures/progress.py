"""The front, and the search round by round, as in Panel 2 of the spin Hall paper."""

import sys
from collections.abc import Callable
from functools import partial
from itertools import combinations

from alloyloop.lab.tables.samples import code
from alloyloop.learning.search.findings import Findings, ObjectiveSummary
from alloyloop.pages.figures import (
    BLUE,
    COLOURS,
    GREEN,
    GREY,
    ORANGE,
    ErrorBars,
    Shape,
    Trace,
)
from alloyloop.pages.search.figures.parts import (
    Panel,
    axis,
    dots,
    line,
    plane,
    plotted_values,
    sample_links,
    title_of,
    value_axis,
)

MAX_BARS = 100
_ROLE_NAMES = {"exploit": "likely better", "explore": "worth a try", "other": "other results"}
_ROLES = {"exploit": (BLUE, "circle"), "explore": (ORANGE, "diamond"), "other": (GREY, "square")}


def figures(findings: Findings, in_full: Callable[[], Findings]) -> dict[str, list[Panel]]:
    """`in_full` gives the findings with every point, for saving the data of a thinned figure."""
    if not findings.points:
        return {}
    known = [at for at, series in enumerate(findings.objectives) if series.count]

    def panel(draw: Callable[[Findings], Panel]) -> Panel:
        shown = draw(findings)
        if findings.result_count > len(findings.points):
            shown.figure["whole"] = lambda: draw(in_full()).figure
        return shown

    compositions = _compositions(findings, MAX_BARS)
    if findings.result_count > MAX_BARS:
        compositions.figure["whole"] = lambda: _compositions(in_full(), sys.maxsize).figure
    return {
        "results": [
            *(panel(partial(_front, across=a, up=b)) for a, b in combinations(known, 2)),
            *([compositions] if len(findings.elements) > 1 and findings.compositions != 1 else []),
            *(panel(partial(_best_so_far, at=at)) for at in known),
            *filter(None, map(_against_calculations, findings.objectives)),
        ],
        "held_out": [figure for series in findings.objectives if (figure := _held_out(series))],
    }


def _front(findings: Findings, across: int, up: int) -> Panel:
    traces = []
    for on_front, name, colour, size in (False, "Others", GREY, 7), (True, "Front", GREEN, 11):
        points = [point for point in findings.points if point.on_front == on_front]
        x, y = plotted_values(findings, points, across), plotted_values(findings, points, up)
        traces.append(dots(name, x, y, colour, size=size) | sample_links(findings, points))
    x_axis, y_axis = (
        value_axis(findings.objectives[at], plotted_values(findings, findings.points, at))
        for at in (across, up)
    )
    note = "No other result within the limits beats one on the front in every objective."
    return Panel("Pareto front", plane(traces, x_axis, y_axis), note)


def _best_so_far(findings: Findings, at: int) -> Panel:
    series, traces = findings.objectives[at], []
    for role, (colour, symbol) in _ROLES.items():
        points = [p for p in findings.points if (p.role if p.role in _ROLES else "other") == role]
        rounds, values = [point.round for point in points], plotted_values(findings, points, at)
        traces.append(
            dots(_ROLE_NAMES[role], rounds, values, colour, symbol=symbol)
            | sample_links(findings, points)
        )
    last = max(point.round for point in findings.points)
    best = [abs(v) if series.goal == "max_abs" else v for v in series.best_by_round.values()]
    steps = line("best so far", [*series.best_by_round, last], best + best[-1:], GREEN, shape="hv")
    x_axis = axis("Round", dtick=last // 10 + 1, zeroline=False)
    y_axis = value_axis(series, plotted_values(findings, findings.points, at))
    return Panel(f"Best {series.label} so far", plane([steps, *traces], x_axis, y_axis))


def _compositions(findings: Findings, most: int) -> Panel:
    points = sorted(findings.points, key=lambda p: (p.round, p.role or ""))[-most:]
    links = sample_links(findings, points)
    roles = [
        f"{text}, {p.role}" if p.role else text
        for text, p in zip(links["text"], points, strict=True)
    ]
    bars: list[Trace] = [
        links
        | {"type": "bar", "name": element, "y": [point.at_percent[at] for point in points]}
        | {"text": roles, "textposition": "none"}
        | {"opacity": 1 if at < len(COLOURS) else 0.45}  # past these, the colours repeat
        for at, element in enumerate(findings.elements)
    ]
    places: dict[int, list[int]] = {}
    for place, point in enumerate(points):
        places.setdefault(point.round, []).append(place)
    middles = [(p[0] + p[-1]) / 2 for p in places.values()]
    borders: list[Shape] = [
        {
            "type": "line",
            "x0": p[0] - 0.5,
            "x1": p[0] - 0.5,
            "y0": 0,
            "y1": 100,
            "line": {"width": 2},
        }
        for p in list(places.values())[1:]
    ]
    figure = plane(
        bars,
        axis("Round", tickvals=middles, ticktext=list(places)),
        axis("at.%", range=[0, 100]),
        barmode="stack",
        shapes=borders,
        legend={"traceorder": "normal"},
    )
    return Panel("Composition by round", figure, "Each bar is one result.")


def _against_calculations(series: ObjectiveSummary) -> Panel | None:
    if not (pairs := series.calculations) or not pairs.sample_ids:
        return None
    points = dots("Results", pairs.calculated, pairs.measured, BLUE) | _links(pairs.sample_ids)
    across, up = (axis(f"{source} {title_of(series)}") for source in ("Calculated", "Measured"))
    note = "Between the calculated compositions, the calculated value is interpolated."
    if pairs.correlation is not None:
        note = f"Their rank correlation is {pairs.correlation:.2f}, where 1 is perfect. {note}"
    return Panel(
        f"Measured against calculated {series.label}",
        plane([points], across, up, showlegend=False),
        note,
    )


def _links(sample_ids: list[int]) -> Trace:
    return {
        "text": list(map(code, sample_ids)),
        "customdata": [f"/samples/{at}" for at in sample_ids],
    }


def _held_out(series: ObjectiveSummary) -> Panel | None:
    if not (check := series.held_out):
        return None
    value = [row[0] for row in check.predicted]
    bars: ErrorBars = {
        "array": [high - middle for middle, _, high in check.predicted],
        "arrayminus": [middle - low for middle, low, _ in check.predicted],
    }
    points = (
        dots("Held out", check.observed, value, BLUE)
        | _links(check.sample_ids)
        | {
            "error_y": bars | {"thickness": 1, "width": 0, "color": GREY},
        }
    )
    ends = [min(check.observed), max(check.observed)]
    scale = value_axis(series, check.observed)
    figure = plane(
        [line("Perfect", ends, ends, GREY, dash="dot"), points],
        scale | axis(f"Observed {title_of(series)}"),
        scale | axis("Predicted"),
        showlegend=False,
    )
    note = (
        f"The prediction score (R²) is {check.skill:.2f}, "
        "where 1 is perfect and 0 is no better than the average. "
        f"{check.coverage:.0%} of the results lie within their 90% interval."
    )
    return Panel(f"Predicted against observed {series.label}", figure, note)

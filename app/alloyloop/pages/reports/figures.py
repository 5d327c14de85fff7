"""A report's figures. They follow from its quantities, whatever the kind of campaign."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from html import escape
from itertools import combinations
from statistics import median
from typing import NamedTuple

from alloyloop.lab.tables.samples import code
from alloyloop.learning.reports.parts import Result
from alloyloop.learning.reports.reports import Report
from alloyloop.pages import ternary
from alloyloop.pages.figures import (
    BLUE,
    COLOURS,
    GREY,
    RED,
    Axis,
    ErrorBars,
    Figure,
    Marker,
    Trace,
    thinned,
)

MAX_POINTS = 1000
_BEST = Marker(symbol="star", size=12, color=RED)


class Panel(NamedTuple):
    title: str
    figure: Figure
    caption: str = ""


def panels(report: Report) -> Iterator[Panel]:
    results, quantities = report.results, report.quantities
    thinning = f" It shows about {MAX_POINTS:,} of the results." * (len(results) > MAX_POINTS)

    def panel(title: str, draw: Callable[[list[Result]], Figure], caption: str = "") -> Panel:
        return Panel(title, thinned(draw, results, MAX_POINTS), caption + thinning)

    objectives = [
        at
        for at, quantity in enumerate(quantities)
        if quantity.role == "objective" and any(one.values[at].found is not None for one in results)
    ]
    for at in objectives:
        caption = "Round 0 is what the lab had before the campaign." * (not results[0].round)
        yield panel(f"{quantities[at].label} by round", partial(_plane, report, None, at), caption)
    for across, up in combinations(objectives, 2):
        title = f"{quantities[up].label} against {quantities[across].label}"
        yield panel(title, partial(_plane, report, across, up))
    shares = [at for at, quantity in enumerate(quantities) if quantity.role == "share"]
    corners = list({element: None for one in results for element in one.film})
    if len(corners) == 3 and objectives and not shares:
        title = f"{quantities[objectives[0]].label} by composition"
        yield panel(title, partial(_ternary, report, corners, objectives[0]))
    singles = [[at] for at, one in enumerate(quantities) if one.role in ("objective", "other")]
    for columns in [shares, *singles]:
        if checked := [one for one in results if any(_is_checked(one, at) for at in columns)]:
            yield _against_predictions(report, columns, checked)


def _found(report: Report, result: Result, at: int) -> float | None:
    """As it is plotted: as a magnitude, where only that counts."""
    value = result.values[at].found
    if value is None or isinstance(value, str):
        return None
    return abs(value) if report.quantities[at].magnitude else value


def _is_checked(result: Result, at: int) -> bool:
    return result.values[at].found is not None and result.values[at].low is not None


def _title(report: Report, at: int) -> str:
    quantity = report.quantities[at]
    return escape(", ".join(filter(None, [quantity.label, quantity.unit])))


def _axis(title: str, values: Sequence[float | None]) -> Axis:
    """Logarithmic where a few extreme values would squash the rest against the axis."""
    known = [value for value in values if value is not None]
    axis = Axis(title={"text": title}, exponentformat="power", zeroline=False)
    if known and min(known) > 0 and max(known) > 10 * median(known):
        axis |= Axis(type="log", dtick="D2", minorloglabels="complete")
    return axis


def _links(results: Sequence[Result]) -> Trace:
    return Trace(
        text=[f"{code(one.sample_id)} {escape(one.name)}" for one in results],
        customdata=[f"/samples/{one.sample_id}" for one in results],
        mode="markers",
    )


def _plane(report: Report, across: int | None, up: int, results: list[Result]) -> Figure:
    """One quantity against another, or against the round."""

    def dots(name: str, own: list[Result], marker: Marker) -> Trace:
        x = [one.round if across is None else _found(report, one, across) for one in own]
        y = [_found(report, one, up) for one in own]
        return _links(own) | Trace(name=name, x=x, y=y, marker=marker)

    best = [film.result for film in report.best]
    traces = [dots("Results", results, Marker(color=BLUE, size=6, opacity=0.7))]
    traces += [dots("Best films", best, _BEST)] if best else []
    first, last = results[0].round, report.rounds[-1].number
    x_axis = _axis("Round", []) | Axis(dtick=last // 8 + 1, range=[first - 0.5, last + 0.5])
    if across is not None:
        x_axis = _axis(_title(report, across), [_found(report, one, across) for one in results])
    y_axis = _axis(_title(report, up), [_found(report, one, up) for one in results])
    return {"data": traces, "layout": {"xaxis": x_axis, "yaxis": y_axis}}


def _ternary(report: Report, corners: list[str], at: int, results: list[Result]) -> Figure:
    known = [one for one in results if _found(report, one, at) is not None]
    points = [[one.film.get(corner, 0) for corner in corners] for one in known]
    colours = ternary.ON_SCALE | Marker(color=[_found(report, one, at) for one in known], size=7)
    marks = ternary.marks("Results", points, [], colours) | _links(known) | {"showlegend": False}
    return ternary.figure(corners, [marks], ternary.Scale(_title(report, at)))


def _against_predictions(report: Report, columns: list[int], results: list[Result]) -> Panel:
    """One quantity, or all the shares together, against what had been predicted."""
    traces, numbers, inside = [], list[float](), list[bool]()
    for colour, at in enumerate(columns):
        own = [one for one in results if _is_checked(one, at)]
        found = [_found(report, one, at) or 0 for one in own]
        said = [(v.predicted or 0, v.low or 0, v.high or 0) for v in (o.values[at] for o in own)]
        bars = ErrorBars(
            array=[high - value for value, _, high in said],
            arrayminus=[value - low for value, low, _ in said],
        )
        traces.append(
            _links(own)
            | Trace(name=escape(report.quantities[at].label), x=found, y=[one[0] for one in said])
            | Trace(marker={"color": COLOURS[colour % len(COLOURS)], "size": 7})
            | Trace(error_y=bars | {"thickness": 1, "width": 0, "color": GREY})
        )
        numbers += found + [one[0] for one in said]
        inside += [low <= x <= high for x, (_, low, high) in zip(found, said, strict=True)]
    are_shares = report.quantities[columns[0]].role == "share"
    what = "composition" if are_shares else report.quantities[columns[0]].label
    title = "at.%" if are_shares else _title(report, columns[0])
    ends = [min(numbers), max(numbers)]
    perfect = Trace(name="Perfect", x=ends, y=ends, mode="lines", showlegend=False)
    figure = Figure(
        data=[perfect | {"line": {"color": GREY, "dash": "dot", "width": 1}}, *traces],
        layout={
            "xaxis": _axis(f"Found {title}", numbers),
            "yaxis": _axis("Predicted", numbers),
            "showlegend": are_shares,
        },
    )
    caption = (
        f"The result lay within the predicted interval for {sum(inside):,} of {len(inside):,}."
    )
    return Panel(f"Predicted {what} against what was found", figure, caption)

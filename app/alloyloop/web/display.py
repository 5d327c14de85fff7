"""Template filters: how values read on a page."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime

import numpy as np
from markupsafe import Markup
from pydantic_core import to_json

from alloyloop.lab import time_zone
from alloyloop.lab.definitions.conditions import REACTIVE_FLOWS
from alloyloop.lab.tables.base import now
from alloyloop.lab.tables.samples import code
from alloyloop.lab.tables.values import Conditions
from alloyloop.science.composition import formula
from alloyloop.web.forms import as_step

_WORDS = {
    "angle": "tilt",
    "at_percent": "at.%",
    "entry": "",
    "guns": "gun",
    "points": "point",
    "power_w": "power, W",
    "spec": "",
}


def number(value: float | str | None, digits: int = 4) -> str:
    if isinstance(value, str):  # a choice
        return value
    if value is None:
        return "–"
    return (
        f"{value:,.0f}".replace(",", "\u202f")
        if 10**digits <= abs(value) < 1e9
        else f"{value:.{digits}g}"
    )


def chance(probability: float) -> str:
    """A model is never certain, so neither end is shown."""
    if probability > 0.99:
        return "over 99%"
    return "under 1%" if probability < 0.01 else f"{probability:.0%}"


def typed(value: object) -> str:
    """A value as it goes back into a form field, with nothing rounded away."""
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if isinstance(value, Mapping):
        return " ".join(
            f"{element}{amount:.10f}".rstrip("0").rstrip(".") for element, amount in value.items()
        )
    return "" if value is None else str(value)


def alloy(at_percent: Mapping[str, float] | None, decimals: int = 1) -> Markup:
    """A composition with its shares as subscripts."""
    present = {element: share for element, share in (at_percent or {}).items() if share > 0}
    if len(present) < 2:
        return Markup.escape(next(iter(present), "–"))
    parts = (Markup("{}<sub>{:g}</sub>").format(e, round(x, decimals)) for e, x in present.items())
    return Markup('<span class="alloy">{}</span>').format(Markup("<wbr>").join(parts))


def ordered_like(elements: Sequence[str], film: Iterable[str] | None) -> list[str]:
    """Elements in the order that a page has shown the film in, or else the film's own."""
    shown = [element for element in film or () if element in elements or not elements]
    return list(dict.fromkeys([*shown, *elements]))


def reactive_elements(conditions: Conditions) -> list[str]:
    """N and O, where their gases flowed."""
    return [gas for name, gas in REACTIVE_FLOWS.items() if conditions.get(name)]


def source(name: str | None) -> str:
    """Where a composition comes from, such as "by WDS"."""
    words = {None: "", "nominal": "nominal", "model": "modelled", "other": "measured"}
    return words.get(name, f"by {name}")


def tilt(angle: float | None, unit: str) -> str:
    return "–" if angle is None else typed(angle) + ("°" if unit == "deg" else f" {unit}")


def when(moment: datetime | None, day_only: bool = False) -> Markup:
    """In the lab's zone. Until it has one, the zone that stands in is named."""
    if moment is None:
        return Markup("–")
    clock = "" if day_only else " %H:%M" if time_zone.in_use() else " %H:%M %Z"
    shown = time_zone.local(moment).strftime(f"%Y-%m-%d{clock}")
    return Markup('<time datetime="{}">{}</time>').format(moment.isoformat(), shown)


def age(moment: datetime) -> str:
    minutes = (now() - moment).total_seconds() / 60
    if minutes < 60:
        return f"{minutes:.0f} min" if minutes >= 1 else "<1 min"
    return f"{minutes / 60:.0f} h" if minutes < 48 * 60 else f"{minutes / 1440:.0f} days"


def count(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def described(value: object) -> str:
    """Any stored value, for the history."""
    if isinstance(value, Mapping):
        return ", ".join(f"{key} {_nested(inner)}" for key, inner in value.items()) or "–"
    if isinstance(value, list):
        return "; ".join(map(described, value[:20])) + ("; …" if value[20:] else "") or "–"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return number(value, 6) if isinstance(value, float) else typed(value) or "–"


def _nested(value: object) -> str:
    return f"({described(value)})" if isinstance(value, Mapping | list) else described(value)


def differences(
    before: object, after: object, path: str = ""
) -> Iterator[tuple[str, object, object]]:
    """The innermost values that differ, each with the keys that lead to it in plain words."""
    if isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        before, after = dict(enumerate(before, 1)), dict(enumerate(after, 1))
    if isinstance(before, Mapping) and isinstance(after, Mapping):
        for key in {**before, **after}:
            words = _WORDS.get(key, str(key).replace("_", " "))
            yield from differences(before.get(key), after.get(key), f"{path} {words}".strip())
    elif before != after:
        yield path, before, after


def as_json(value: object) -> str:
    """JSON for an attribute, NumPy values included. The template escapes it."""
    return to_json(value, inf_nan_mode="null", fallback=lambda x: np.asarray(x).tolist()).decode()


FILTERS: dict[str, Callable[..., object]] = {
    "age": age,
    "alloy": alloy,
    "as_json": as_json,
    "as_step": as_step,
    "chance": chance,
    "code": code,
    "count_of": count,
    "described": described,
    "differences": differences,
    "formula": formula,
    "number": number,
    "ordered_like": ordered_like,
    "reactive_elements": reactive_elements,
    "source": source,
    "tilt": tilt,
    "typed": typed,
    "when": when,
}

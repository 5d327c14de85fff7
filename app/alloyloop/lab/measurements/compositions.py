"""Composition measurements: the points as they were read, and the film that they come to."""

from collections.abc import Sequence
from statistics import fmean, stdev
from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, Field, model_validator

from alloyloop.errors import BadInput
from alloyloop.lab.fields import Amounts, Elements
from alloyloop.lab.measurements.kind import (
    Lookups,
    Measured,
    MeasurementEntry,
    MeasurementKind,
    Summary,
)
from alloyloop.lab.tables.base import optional
from alloyloop.lab.tables.samples import Grade
from alloyloop.science.composition import (
    Composition,
    formula,
    from_wt_percent,
    normalised,
    worst_difference,
)
from alloyloop.science.deposition.physics import GASES
from alloyloop.science.outlying_points import outlying_points

Unit = Literal["at_percent", "wt_percent"]
Technique = Literal["WDS", "EDS", "XRF", "other", "model"]

_RANK = {"WDS": 0, "EDS": 1, "XRF": 1, "other": 2, "model": 3}
_SPELLING = {technique.lower(): technique for technique in _RANK}
_PLAUSIBLE_TOTAL = (95, 105)
_USABLE_TOTAL = (85, 115)  # further out, an element is missing or mistyped, or the film is thin
_MUCH_SUBSTRATE_AT_PERCENT = 20
_SLIP_AT_PERCENT = 10  # between two readings of one film; set by hand


def _in_any_case(technique: object) -> object:
    return _SPELLING.get(str(technique).strip().lower(), technique)


class CompositionIn(MeasurementEntry):
    """Give one of `at_percent`, `wt_percent`, or `points` with their `unit`."""

    kind: Literal["composition"]
    technique: Annotated[Technique, BeforeValidator(_in_any_case)] = "other"
    at_percent: Amounts | None = None
    wt_percent: Amounts | None = None
    points: list[Amounts] | None = Field(None, min_length=1, max_length=5000)
    unit: Unit | None = None
    thin_film_corrected: bool | None = None
    left_out: Elements | None = Field(
        None, description="Substrate elements, which are not part of the film."
    )

    @model_validator(mode="after")
    def _has_one_reading(self) -> Self:
        if (self.at_percent, self.wt_percent, self.points).count(None) != 2:
            raise BadInput("Give one of at_percent, wt_percent and points.", "points")
        if self.points and not self.unit:
            raise BadInput("Say whether the points are in at.% or wt.%.", "unit")
        if self.unit and not self.points and not getattr(self, self.unit):
            raise BadInput("The unit contradicts the name of the reading.", "unit")
        return self


class CompositionResult(BaseModel):
    at_percent: Composition  # the mean of the points
    spread: Composition | None = None  # the standard deviation between them
    point_count: int = 1
    total: float  # before normalising, in the unit that was entered
    left_out_at_percent: float = 0.0
    outlying_points: list[int] | None = optional(None)  # by index; they are not in the mean
    from_spots: int | None = optional(None)  # how many it is modelled from; 0 for the gun model
    spots_grade: Grade | None = optional("measured")  # the worst of them, or the gun model's
    set_aside: str | None = optional(None)  # how the other spots of its wafer contradict it


Reading = Measured[CompositionResult]


def result_of(entry: CompositionIn) -> CompositionResult:
    points = entry.points or [entry.at_percent or entry.wt_percent or {}]
    by_weight = bool(entry.wt_percent) or entry.unit == "wt_percent"
    seen = list(map(from_wt_percent if by_weight else normalised, points))
    if len(points) == 1 and not entry.left_out:
        return CompositionResult(at_percent=seen[0], total=sum(points[0].values()))
    films, left_out_share = seen, 0.0
    if left_out := entry.left_out:
        kept = [{e: share for e, share in film.items() if e not in left_out} for film in seen]
        if not all(kept):
            raise BadInput("A point holds nothing but the elements left out.", "left_out")
        films = [normalised(film) for film in kept]
        left_out_share = 100 - fmean(sum(film.values()) for film in kept)
    if outlying := [] if entry.confirmed else outlying_points(points):
        films = [film for at, film in enumerate(films) if at not in outlying]
        points = [point for at, point in enumerate(points) if at not in outlying]
    mean, spread = _mean(films), None
    if len(films) > 1:
        spread = {element: stdev(film.get(element, 0.0) for film in films) for element in mean}
    return CompositionResult(
        at_percent=mean,
        spread=spread,
        point_count=len(points),
        total=fmean([sum(point.values()) for point in points]),
        left_out_at_percent=left_out_share,
        outlying_points=outlying or None,
    )


def summarise(_: Lookups, readings: Sequence[Reading], summary: Summary) -> None:
    """The best reading counts. Equally good ones are averaged."""
    best, summary.at_percent = readings[0], readings[0].result.at_percent
    if len(readings) > 1:
        best = min(readings, key=_rank)
        equals = (x for x in readings if (_rank(x), x.conditions) == (_rank(best), best.conditions))
        summary.at_percent = _mean([one.result.at_percent for one in equals])
    summary.composition_source, summary.film_grade = best.name, grade(best)
    summary.film_flagged = bool(_faults(best))


def grade(reading: Reading) -> Grade | None:
    """How far models can trust a reading. None is not at all."""
    inherited = reading.result.spots_grade
    thin = _is_thin(reading)
    if inherited is None or reading.result.set_aside:
        return None
    if not (reading.confirmed or thin or _totals(reading, *_USABLE_TOTAL)):
        return None
    if reading.name == "model":
        return "modelled"
    return "biased" if thin or inherited == "biased" or _saw_substrate(reading) else "measured"


def read_low(summary: Summary, measurements: Sequence[Measured]) -> bool:
    """Whether a state's composition is from a thin film's low total that nobody has confirmed."""
    own = [
        x for x in measurements if x.kind == "composition" and x.name == summary.composition_source
    ]
    return any(_is_thin(reading) and not reading.confirmed for reading in own)


def flags(reading: Reading) -> list[str]:
    found = _faults(reading)
    if outlying := reading.result.outlying_points:
        listed = ", ".join(str(at + 1) for at in outlying[:10]) + "…" * len(outlying[10:11])
        which = f"Points {listed}" if outlying[1:] else f"Point {listed}"
        found.append(
            f"{which} of the {_called(reading)}: far from the others, and left out of the mean."
        )
    return found


def contradicts(one: Reading, other: Reading) -> bool:
    """Readings of the same elements, corrected alike. Gases vary, so only the rest is compared."""
    films = [
        {element: x for element, x in reading.result.at_percent.items() if element not in GASES}
        for reading in (one, other)
    ]
    corrected = {bool(reading.entry.get("thin_film_corrected")) for reading in (one, other)}
    if not films[0] or films[0].keys() != films[1].keys() or len(corrected) > 1:
        return False
    return worst_difference(normalised(films[0]), normalised(films[1])) > _SLIP_AT_PERCENT


def _called(reading: Reading) -> str:
    return "reading" if reading.name == "other" else f"{reading.name} reading"


def _faults(reading: Reading) -> list[str]:
    """What is wrong with a reading as a whole."""
    if reading.confirmed:
        return []
    result, found = reading.result, []
    if not _totals(reading, *_PLAUSIBLE_TOTAL):
        found.append(f"The {_called(reading)} totals {result.total:.1f}%.")
        found[0] += " A thin film reads low, and less exactly." * _is_thin(reading)
    if _saw_substrate(reading):
        found.append(
            f"The {_called(reading)} was {result.left_out_at_percent:.0f}% substrate and had no "
            "thin-film correction. Leaving the substrate out does not remove that bias."
        )
    if result.set_aside:
        found.append(result.set_aside)
    if result.from_spots and result.spots_grade != "measured":
        found.append("The composition is modelled from spots whose readings are flagged.")
    if found and grade(reading) is None:
        found[0] += " No model learns from it."
    return found


def _rank(reading: Reading) -> tuple[int, ...]:
    graded = grade(reading)
    return (
        graded is None,
        reading.name == "model",
        graded == "biased",
        bool(_faults(reading)),
        _RANK[reading.name],
        not reading.result.from_spots,  # calibrated on its own wafer's spots
    )


def _totals(reading: Reading, low: float, high: float) -> bool:
    """Shares that sum to about one are fractions."""
    total = reading.result.total
    return low <= total <= high or low <= 100 * total <= high


def _is_thin(reading: Reading) -> bool:
    """The beam passes through a thin film, so an uncorrected reading of it totals low."""
    low = reading.result.total < _USABLE_TOTAL[0] and not _totals(reading, *_USABLE_TOTAL)
    return low and reading.name != "model" and not reading.entry.get("thin_film_corrected")


def _saw_substrate(reading: Reading) -> bool:
    much = reading.result.left_out_at_percent > _MUCH_SUBSTRATE_AT_PERCENT
    return much and not reading.entry.get("thin_film_corrected")


def _mean(films: Sequence[Composition]) -> Composition:
    if len(films) == 1:
        return films[0]
    elements = dict.fromkeys(element for film in films for element in film)
    return {element: fmean(film.get(element, 0) for film in films) for element in elements}


KIND = MeasurementKind(
    CompositionIn,
    CompositionResult,
    lambda _, entry: (entry.technique, result_of(entry)),
    flags,
    summarise,
    averaged_as=lambda result: formula(result.at_percent),
    contradicts=contradicts,
)

"""From pattern files and an operator's options to diffraction entries. Nothing here is stored."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from pydantic import Field

from alloyloop.errors import BadInput
from alloyloop.formats.xrd import read_scan
from alloyloop.formats.xrd.scan import Axis, Scan
from alloyloop.lab.fields import Entry, Line, Name, Positive
from alloyloop.lab.measurements.diffraction import DiffractionIn, FitRecord
from alloyloop.science.diffraction.fit import WINDOW, Fit, checked_window, fit_pattern
from alloyloop.science.diffraction.layers import Stack
from alloyloop.science.diffraction.neighbours import SharedBackground, check_neighbours, refitted
from alloyloop.science.diffraction.pattern import Pattern


class File(NamedTuple):
    name: str
    content: bytes


class FitOptions(Entry):
    axis: Axis | None = Field(None, description="Where the file does not say. `q` is in 1/Å.")
    wavelength: Positive | None = Field(None, description="In Å, where the file does not say.")
    instrument: Name | None = Field(None, description="Remembers, or recalls, those two answers.")
    window_from: Positive | None = Field(None, description="Where the peak is sought, in 1/Å.")
    window_to: Positive | None = None
    substrate: Line | None = Field(None, description="Such as `sapphire`. By default, the run's.")


class Fitted(NamedTuple):
    pattern: Pattern
    blank: Pattern | None
    record: FitRecord
    fit: Fit

    @classmethod
    def of(cls, pattern: Pattern, blank: Pattern | None, record: FitRecord) -> "Fitted":
        """Fit a pattern in the way that the record describes."""
        shared = record.shared_background
        fit = fit_pattern(
            pattern,
            record.window,
            shared.as_blank() if shared else blank,
            substrate=record.substrate,
            wavelength=record.wavelength,
            stack=record.stack,
        )
        return cls(pattern, blank, record, refitted(fit) if shared else fit)

    def on(self, background: SharedBackground) -> "Fitted":
        if self.blank:  # the neighbours' backgrounds are what the blank left, so they do not fit
            return self
        shared = {"background_q": background[:2], "background": background.intensity}
        return self.of(self.pattern, None, self.record.model_copy(update=shared))

    def entry(self) -> DiffractionIn:
        fit = self.fit
        hidden = fit.hidden_peak and round(fit.hidden_peak, 3)
        found = {"reason": fit.reason, "doubts": [*fit.doubts], "inconclusive": fit.inconclusive}
        record = self.record.model_copy(update=found | {"hidden_peak": hidden})
        numbers = {"fwhm": fit.fwhm, "fwhm_error": fit.fwhm_uncertainty, "peak_q": fit.peak_q}
        rounded = {name: value and round(value, 5) for name, value in numbers.items()}
        return DiffractionIn.model_validate({"kind": "diffraction", "fit": record} | rounded)


@dataclass(frozen=True)
class Fitter:
    """Everything that a fit needs besides the pattern."""

    options: FitOptions
    blank: Pattern | None
    blank_file_id: int | None
    stack: Stack | None

    def read_scan(self, scan: Scan) -> tuple[Pattern, FitRecord]:
        """What a file says of its axis and wavelength comes before what the options say."""
        given = self.options
        pattern = scan.pattern(given.axis, given.wavelength)
        used = {"axis": scan.axis or given.axis, "wavelength": scan.wavelength or given.wavelength}
        others = given.model_dump(include={"instrument", "substrate"})
        others |= {"window": _window(given), "blank_file_id": self.blank_file_id}
        others |= {"stack": self.stack}
        return pattern, FitRecord.model_validate(used | others)

    def fit_scan(self, scan: Scan) -> Fitted:
        pattern, record = self.read_scan(scan)
        return Fitted.of(pattern, self.blank, record)

    def fit_wafer(
        self, spots: Sequence[tuple[tuple[float, float], Scan]], report: Callable[[int], object]
    ) -> list[DiffractionIn | BadInput]:
        """Each scan comes with its place in mm. `report` is told how many are done."""
        results: list[Fitted | BadInput] = []
        for done, (_, scan) in enumerate(spots):
            report(done)
            try:
                results.append(self.fit_scan(scan))
            except BadInput as error:
                results.append(error)
        usable = [
            (at, one)
            for (at, _), one in zip(spots, results, strict=True)
            if isinstance(one, Fitted)
        ]
        checked = iter(with_neighbours(usable))
        return [next(checked).entry() if isinstance(one, Fitted) else one for one in results]


def fitter(
    options: FitOptions,
    blank: File | None = None,
    blank_file_id: int | None = None,
    stack: Stack | None = None,
) -> Fitter:
    _window(options)
    try:
        under = read_scan(*blank).pattern(options.axis, options.wavelength) if blank else None
    except BadInput as error:
        field = error.field if error.field in ("axis", "wavelength") else "blank"
        raise BadInput(f"The blank: {error}", field) from error
    return Fitter(options, under, blank_file_id, stack)


def with_neighbours(spots: Sequence[tuple[tuple[float, float], Fitted]]) -> list[Fitted]:
    """One wafer's fits, with those that their neighbours contradict refitted or marked."""
    alone, again = [fitted for _, fitted in spots], {}

    def refit(spot: int, background: SharedBackground) -> Fit:
        with suppress(BadInput):  # the neighbours' scans may cover another range
            again[spot] = alone[spot].on(background)
        return again.get(spot, alone[spot]).fit

    places = np.array([place for place, _ in spots])
    checked = check_neighbours(places, [one.fit for one in alone], refit)
    return [
        again[spot] if background else alone[spot]._replace(fit=fit)
        for spot, (fit, background) in enumerate(checked)
    ]


def _window(options: FitOptions) -> tuple[float, float]:
    return checked_window((options.window_from or WINDOW[0], options.window_to or WINDOW[1]))

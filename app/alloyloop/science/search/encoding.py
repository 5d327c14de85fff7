"""Points as the inputs of a Gaussian process, each scaled to the range that is searched."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import numpy as np

from alloyloop.science.glass import table

Kind = Literal["share", "descriptor", "condition", "held", "choice", "calculation"]

MIN_RANGE = 0.03  # of the widest element's: one that hardly varies is not magnified further
LOGARITHMIC_ABOVE = 100  # a positive condition that spans this factor is taken on a log scale
_NOT_SET = -np.inf


@dataclass(frozen=True)
class Encoding:
    """The inputs are, in order: the elements' shares, the physical descriptors, the numeric
    conditions, and an indicator for each choice and for each condition that may be unset."""

    elements: np.ndarray  # their symbols, or empty strings to do without descriptors
    share_ranges: np.ndarray  # (2, elements), as atomic fractions
    descriptor_mean: np.ndarray
    descriptor_std: np.ndarray
    numeric: np.ndarray  # the columns of the points that hold numeric conditions
    numeric_ranges: np.ndarray  # (2, numeric)
    indicated: np.ndarray  # a column of the points for each indicator ...
    indicated_values: np.ndarray  # ... and the value there that sets it
    held: np.ndarray  # which columns of the points are not searched

    @classmethod
    def fit(
        cls, elements: list[str], categorical: np.ndarray, typical: np.ndarray, known: np.ndarray
    ) -> Self:
        """`typical` points span what is searched, and `known` ones have results. Results widen
        the shares' ranges only by their middle 80%, so that one stray film sets no scale."""
        count, points = len(elements), np.vstack([typical, known])
        shares = _fractions(typical[:, :count])
        if len(known):
            shares = np.r_[shares, np.quantile(_fractions(known[:, :count]), [0.1, 0.9], axis=0)]
        low, high = shares.min(axis=0), shares.max(axis=0)
        varies = np.ptp(typical[:, :count], axis=0).any()  # or else the films differ only by drift
        high = np.maximum(high, low + (MIN_RANGE * (high - low).max() if varies else 1))
        elements = elements if varies else [""] * count
        descriptors = _descriptors(_element_table(elements), _fractions(points[:, :count]))
        numeric, indicators = [], []
        for column in range(count, points.shape[1]):
            values = np.unique(np.nan_to_num(points[:, column], nan=_NOT_SET)).tolist()
            if len(values) > 1:
                indicators += [(column, v) for v in values if categorical[column] or v == _NOT_SET]
            numbers = [value for value in values if value != _NOT_SET] or [0]
            if not categorical[column] and numbers[-1] - numbers[0] > 1e-30:
                numeric.append(column)
        indicated, values = np.reshape(indicators, (-1, 2)).T
        return cls(
            np.array(elements),
            np.array([low, high]),
            descriptors.mean(axis=0),
            np.maximum(descriptors.std(axis=0), 1e-4),
            np.array(numeric, dtype=int),
            np.array([np.fmin.reduce(points[:, numeric]), np.fmax.reduce(points[:, numeric])]),
            indicated.astype(int),
            values,
            np.ptp(np.nan_to_num(typical), axis=0) == 0,
        )

    @property
    def kinds(self) -> list[Kind]:
        """Of each input. A searched number that is not set, as for a film that had no anneal, may
        differ from a set one as much as the two ends of its range do."""
        kinds: list[Kind] = ["share"] * len(self.elements)
        kinds += ["descriptor"] * len(self.descriptor_mean)
        kinds += ["held" if self.held[column] else "condition" for column in self.numeric]
        kinds += [
            "condition" if column in self.numeric and not self.held[column] else "choice"
            for column in self.indicated
        ]
        return kinds

    def inputs(self, points: np.ndarray) -> np.ndarray:
        """(n, inputs). Shares are over their highest, and the rest span about -1/2 to 1/2."""
        fractions = _fractions(points[:, : len(self.elements)])
        descriptors = _descriptors(self._table, fractions) - self.descriptor_mean
        numbers = np.r_[self.numeric_ranges, points[:, self.numeric]]
        logged = (numbers[0] > 1e-30) & (numbers[1] >= LOGARITHMIC_ABOVE * numbers[0])
        if logged.any():
            numbers[:, logged] = np.log(np.maximum(numbers[:, logged], numbers[0, logged] / 10))
        scaled = (numbers[2:] - numbers[0]) / (numbers[1] - numbers[0]) - 0.5
        choices = points[:, self.indicated]
        return np.hstack(
            [
                fractions / self.share_ranges[1],
                descriptors / (4 * self.descriptor_std),
                np.where(np.isnan(scaled), 0, scaled.clip(-1e3, 1e3)),
                np.where(np.isnan(choices), _NOT_SET, choices) == self.indicated_values,
            ]
        )

    @cached_property
    def _table(self) -> np.ndarray | None:
        return _element_table(self.elements.tolist())


def _fractions(at_percent: np.ndarray) -> np.ndarray:
    return at_percent / at_percent.sum(axis=1, keepdims=True)


def _element_table(elements: list[str]) -> np.ndarray | None:
    """A row for each element: radius, electronegativity, valence, then its mixing enthalpies."""
    if len(elements) < 3 or not set(elements) <= table.INDEX.keys():
        return None  # in a binary, each descriptor only restates the one share
    at = [table.INDEX[element] for element in elements]
    group = table.WARD["Column"]
    valence = np.where(group > 12, group - 10, group)  # a filled d shell takes no part
    own = np.c_[table.RADIUS_PM, table.WARD["Electronegativity"], valence][at]
    return np.c_[own, table.MIXING_KJ_MOL[np.ix_(at, at)]]


def _descriptors(of_elements: np.ndarray | None, fractions: np.ndarray) -> np.ndarray:
    """Size mismatch, electronegativity spread, valence electrons per atom and mixing enthalpy.

    With the elements fixed they are two matrix products, which a search can afford at each point.
    """
    if of_elements is None:
        return fractions[:, :0]
    mean = fractions @ of_elements
    spread = np.sqrt(np.maximum(fractions @ of_elements[:, :2] ** 2 - mean[:, :2] ** 2, 0))
    enthalpy = 2 * np.einsum("ij,ij->i", mean[:, 3:], fractions)
    return np.column_stack([spread[:, 0] / mean[:, 0], spread[:, 1], mean[:, 2], enthalpy])

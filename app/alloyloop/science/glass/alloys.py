"""Many compositions at once, in the shape that the descriptors are computed from."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from itertools import chain, combinations
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from alloyloop.errors import BadInput
from alloyloop.science.composition import Composition
from alloyloop.science.elements import symbol
from alloyloop.science.glass.table import INDEX, SYMBOLS

System = tuple[str, ...]
TRACE_FRACTION = 0.02
_SALT = np.array([int.from_bytes(sha256(s.encode()).digest()[:8]) for s in SYMBOLS], np.uint64)


@dataclass(frozen=True)
class Alloys:
    """A row for each alloy and a slot for each of its elements, in order of atomic number.

    Spare slots repeat the row's first element with a fraction of zero, so that neither sums nor
    extremes over a row need a mask.
    """

    element: np.ndarray  # (alloys, slots), atomic number less one
    fraction: np.ndarray  # (alloys, slots), each row sums to one

    @classmethod
    def from_rows(cls, elements: Sequence[str], amounts: ArrayLike) -> Self:
        """`amounts` has a column for each element, in at.% or any other scale."""
        index = np.array([INDEX[symbol(element)] for element in elements], dtype=np.intp)
        if len(set(index)) < len(index):
            raise BadInput("An element is listed twice.")
        rows = np.atleast_2d(np.asarray(amounts, dtype=float))[:, np.argsort(index)]
        if not (np.isfinite(rows) & (rows >= 0)).all():
            raise BadInput("Amounts must be numbers, and none may be negative.")
        if not rows.any(axis=1).all():
            raise BadInput("A composition needs at least one element above zero.")
        slots = np.count_nonzero(rows, axis=1).max(initial=1)
        order = np.argsort(rows == 0, axis=1, kind="stable")[:, :slots]
        rows, element = np.take_along_axis(rows, order, axis=1), np.sort(index)[order]
        rows /= rows.max(axis=1, keepdims=True)  # so that huge amounts cannot overflow their sum
        return cls(np.where(rows > 0, element, element[:, :1]), rows / rows.sum(1, keepdims=True))

    @classmethod
    def of(cls, compositions: Sequence[Mapping[str, float]]) -> Self:
        names = list(chain.from_iterable(compositions))
        column = {name: at for at, name in enumerate(sorted(set(names)) or ["H"])}
        row = np.repeat(np.arange(len(compositions)), list(map(len, compositions)))
        rows = np.zeros((len(compositions), len(column)))
        rows[row, [column[name] for name in names]] = [x for c in compositions for x in c.values()]
        return cls.from_rows(list(column), rows)

    @classmethod
    def joined(cls, *parts: "Alloys") -> Self:
        slots = max(part.element.shape[1] for part in parts)
        elements, fractions = [], []
        for part in parts:
            spare = slots - part.element.shape[1]
            elements.append(np.hstack([part.element, part.element[:, :1].repeat(spare, axis=1)]))
            fractions.append(np.pad(part.fraction, [(0, 0), (0, spare)]))
        return cls(np.vstack(elements), np.vstack(fractions))

    def __len__(self) -> int:
        return len(self.element)

    def __getitem__(self, rows: slice | np.ndarray) -> "Alloys":
        if isinstance(rows, slice):
            return Alloys(self.element[rows], self.fraction[rows])
        taken = np.arange(len(self))[rows]  # `take` is much faster than indexing by rows
        return Alloys(self.element.take(taken, axis=0), self.fraction.take(taken, axis=0))

    def mean(self, of_elements: np.ndarray) -> np.ndarray:
        """The fraction-weighted mean of a property, or of a row of them, given for each element."""
        return np.einsum("ns,ns...->n...", self.fraction, of_elements[self.element])

    def spread(self, of_elements: np.ndarray) -> np.ndarray:
        """The fraction-weighted standard deviation of one property."""
        return np.sqrt(np.maximum(self.mean(of_elements**2) - self.mean(of_elements) ** 2, 0))

    def pair_sum(self, of_pairs: np.ndarray) -> np.ndarray:
        """Σ cᵢ cⱼ vᵢⱼ over each alloy's pairs of elements, from a square table of v."""
        total = np.zeros(len(self))
        for i, j in combinations(range(self.element.shape[1]), 2):
            value = of_pairs[self.element[:, i], self.element[:, j]]
            total += self.fraction[:, i] * self.fraction[:, j] * value
        return total

    def columns(self, indices: np.ndarray) -> np.ndarray:
        """The fractions of the given elements, a column each. Other elements are left out."""
        column_of = np.full(len(SYMBOLS), len(indices))
        column_of[indices] = np.arange(len(indices))
        dense, rows = np.zeros((len(self), len(indices) + 1)), np.arange(len(self))
        for element, fraction in zip(self.element.T, self.fraction.T, strict=True):
            dense[rows, column_of[element]] += fraction
        return dense[:, :-1]

    def major(self, count: int, min_fraction: float = 0) -> "Alloys":
        """Each alloy's `count` largest elements; past the third, only those above a fraction."""
        rank = np.argsort(np.argsort(-self.fraction, axis=1, kind="stable"), axis=1)
        kept = (rank < count) & ((rank < 3) | (self.fraction >= min_fraction))
        present = np.unique(self.element) if len(self) else np.array([0])
        amounts = Alloys(self.element, self.fraction * kept).columns(present)
        return Alloys.from_rows([SYMBOLS[index] for index in present], amounts)

    def without_traces(self) -> "Alloys":
        """For telling systems apart: a little oxygen does not make a ternary a quaternary."""
        many = np.count_nonzero(self.fraction, axis=1) > 3
        if not many.any():
            return self
        trimmed = self[many].major(self.element.shape[1], TRACE_FRACTION)
        place = np.where(many, len(self) + many.cumsum() - 1, np.arange(len(self)))
        return Alloys.joined(self, trimmed)[place]

    def by_system(self) -> Iterator[tuple[System, np.ndarray]]:
        """Each set of elements that occurs, with the rows that hold exactly that set."""
        order = np.lexsort(self.element.T[::-1])
        starts = np.flatnonzero(np.diff(self.element[order], axis=0).any(axis=1)) + 1
        for rows in np.split(order, starts) if len(self) else []:
            yield tuple(SYMBOLS[index] for index in dict.fromkeys(self.element[rows[0]])), rows

    def checksums(self, bin_fraction: float) -> np.ndarray:
        """A number that is equal for alloys whose fractions all round to the same bins."""
        # The odd offset keeps printed decimals away from the bins' edges.
        bins = (self.fraction / bin_fraction + 0.5432).astype(np.int64).view(np.uint64)
        return np.einsum("ns,ns->n", bins, _SALT.take(self.element))

    def compositions(self) -> list[Composition]:
        return [
            {SYMBOLS[e]: 100 * share for e, share in zip(row, shares, strict=True) if share}
            for row, shares in zip(self.element.tolist(), self.fraction.tolist(), strict=True)
        ]


def indices(elements: Sequence[str]) -> np.ndarray:
    return np.array([INDEX[element] for element in elements], dtype=np.intp)


def grid(parts: int, steps: int, interior: bool = False) -> np.ndarray:
    """Every way to share `steps` among `parts`, as counts; `interior` omits any with a zero."""
    if interior:
        return grid(parts, steps - parts) + 1
    bars = np.array(list(combinations(range(steps + parts - 1), parts - 1)), dtype=int)
    return np.diff(bars, prepend=-1, append=steps + parts - 1, axis=1) - 1


def distance_to(
    known: Alloys, elements: Sequence[str], at_percent: np.ndarray, limit: float
) -> np.ndarray:
    """Each row's L1 distance in at.% to the nearest known alloy, or `limit` if that is less."""
    from scipy.spatial import KDTree

    outside = np.ones(len(SYMBOLS))
    outside[indices(elements)] = 0
    # Whatever lies outside these elements adds twice its amount to the distance.
    inside = 100 * known[200 * known.mean(outside) < limit].columns(indices(elements))
    near = np.column_stack([inside, 100 - inside.sum(axis=1)])
    asked = np.pad(at_percent, [(0, 0), (0, 1)])
    return np.minimum(KDTree(near).query(asked, p=1, distance_upper_bound=limit)[0], limit)

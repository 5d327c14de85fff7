"""Many compositions as an array: a row for each, and a column for each of some elements."""

from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from alloyloop.science.composition import Composition

# Takes the elements and rows of at.%, and says which rows may be picked.
Allowed = Callable[[Sequence[str], np.ndarray], np.ndarray]


def rows_of(films: Iterable[Mapping[str, float]], elements: Sequence[str]) -> np.ndarray:
    """Other elements are left out, and nothing is rescaled."""
    rows = [[film.get(element, 0) for element in elements] for film in films]
    return np.array(rows, dtype=float).reshape(len(rows), len(elements))


def film_of(row: Iterable[float], elements: Sequence[str]) -> Composition:
    return {element: float(share) for element, share in zip(elements, row, strict=True) if share}


def normalised_rows(at_percent: np.ndarray) -> np.ndarray:
    return 100 * at_percent / at_percent.sum(axis=1, keepdims=True)


def softmax(logs: np.ndarray) -> np.ndarray:
    """Shares that sum to one in each row, from the logarithms of their amounts."""
    amounts = np.exp(logs - logs.max(axis=1, keepdims=True))
    return amounts / amounts.sum(axis=1, keepdims=True)

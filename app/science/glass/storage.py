"""Fitted models as plain named arrays and back. A model is a dataclass of arrays, or of such."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any, TypeVar, get_type_hints

import numpy as np

Model = TypeVar("Model")


def to_arrays(model: Any, name: str) -> dict[str, np.ndarray]:
    if not is_dataclass(model):
        return {name: np.asarray(model)}
    return {
        key: array
        for field in fields(model)
        for key, array in to_arrays(getattr(model, field.name), f"{name}.{field.name}").items()
    }


def from_arrays(kind: type[Model], arrays: Mapping[str, np.ndarray], name: str) -> Model:
    parts = {
        part: from_arrays(hint, arrays, f"{name}.{part}")
        if isinstance(hint, type) and is_dataclass(hint)
        else arrays[f"{name}.{part}"]
        for part, hint in get_type_hints(kind).items()
    }
    return kind(**parts)

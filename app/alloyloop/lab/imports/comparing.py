"""Whether a table's measurement is one that the record has, or would be averaged with one."""

import math
from collections.abc import Hashable
from dataclasses import replace
from typing import NamedTuple

from pydantic_core import to_jsonable_python

from alloyloop.formats.samples.vocabulary import KINDS_WITH_ROLES
from alloyloop.lab.measurements.kind import Measured
from alloyloop.lab.measurements.kinds import KINDS

_SAME_DAY_S = 12 * 3600  # a date with no time is noon
_DETAILS = ("uncertainty", "left_out", "thin_film_corrected", "fwhm_error")


class StoredResult(NamedTuple):
    id: int
    measured: Measured
    is_live: bool  # or else a person archived it
    import_id: int | None
    earlier: list[Hashable]  # its fingerprints before a person corrected it


def fingerprint(measured: Measured) -> Hashable:
    """The numbers as they were entered, whatever their unit, to a workbook's precision."""
    entry = measured.entry
    if measured.kind == "composition":
        points = entry.get("points") or [entry.get("at_percent") or entry["wt_percent"]]
        return tuple(frozenset((e, round(x, 6)) for e, x in p.items() if x) for p in points)
    if measured.kind not in KINDS_WITH_ROLES:
        return _all_fields(measured)
    return _rounded(entry.get("value", entry.get("fwhm"))), entry.get("label")


def holds(old: StoredResult, new: Measured) -> bool:
    """Whether the record has all that the new measurement says."""
    stored = old.measured
    if stored.entry == new.entry and replace(new, file_id=stored.file_id) == stored:
        return True
    if not is_same_quantity(stored, new):
        return False
    if stored.kind == "composition":
        is_same = fingerprint(stored) == fingerprint(new) and _unit(stored) == _unit(new)
        is_same &= new.name in (stored.name, "other")
    else:
        is_same = _outcome(stored) == _outcome(new)
    return is_same and not added_details(stored, new)


def once_held(old: StoredResult, new: Measured) -> bool:
    return is_same_quantity(old.measured, new) and fingerprint(new) in old.earlier


def is_same_quantity(old: Measured, new: Measured) -> bool:
    """Values under other conditions, or from another day, are measurements of their own."""
    techniques_may_agree = old.kind == "composition" and "other" in (old.name, new.name)
    if old.kind != new.kind or not (old.name == new.name or techniques_may_agree):
        return False
    if old.conditions != new.conditions:  # one value, with and without its conditions, is one
        is_one_bare = not (old.conditions and new.conditions)
        if not (is_one_bare and fingerprint(old) == fingerprint(new)):
            return False
    if old.measured_at and new.measured_at:
        return abs((old.measured_at - new.measured_at).total_seconds()) <= _SAME_DAY_S
    return True


def added_details(old: Measured, new: Measured) -> list[str]:
    """What the new one says beside its numbers, and the old one does not."""
    pairs = {name: (_detail(old, name), _detail(new, name)) for name in _DETAILS}
    pairs |= {"note": (old.note, new.note), "conditions": (old.conditions, new.conditions)}
    pairs["date"] = bool(old.measured_at), bool(new.measured_at)
    return [name.replace("_", " ") for name, (was, now) in pairs.items() if now and now != was]


def described(measured: Measured) -> str:
    averaged_as = KINDS[measured.kind].averaged_as
    said = (
        averaged_as(measured.result) if averaged_as else " ".join(filter(None, _outcome(measured)))
    )
    is_of_technique = measured.kind == "composition" and measured.name != "other"
    return f"{said} ({measured.name})" if is_of_technique else said


def _outcome(measured: Measured) -> tuple[str, str]:
    """A property or a width in the lab's unit, so that an export matches what was entered."""
    if measured.kind not in KINDS_WITH_ROLES:
        return _all_fields(measured), ""
    result = vars(measured.result)
    return _rounded(result.get("value", result.get("fwhm"))), result.get("label") or ""


def _all_fields(measured: Measured) -> str:
    fields = sorted(to_jsonable_python(measured.entry, exclude={"kind"}).items())
    return ", ".join(f"{name} {_rounded(value)}" for name, value in fields)


def _detail(measured: Measured, name: str) -> object:
    value = vars(measured.result).get(name, measured.entry.get(name))
    return sorted(value) if isinstance(value, list) else value and _rounded(value)


def _unit(measured: Measured) -> str:
    return (
        "wt_percent" if "wt_percent" in measured.entry else measured.entry.get("unit", "at_percent")
    )


def _rounded(value: object) -> str:
    is_number = isinstance(value, float | int) and math.isfinite(value)
    return f"{value:.11g}" if is_number else str(value or "")

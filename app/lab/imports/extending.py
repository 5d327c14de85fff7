"""What a row adds to a sample that is already there."""

from collections import Counter
from collections.abc import Hashable

from app.formats.samples.reading import Problems
from app.lab.entries import SampleIn
from app.lab.imports.existing import Found, gist
from app.lab.imports.plans import Step
from app.lab.tables.base import Json
from app.lab.tables.samples import code
from app.science.composition import normalised, worst_difference

# A field of an entry, and where a found sample shows that it has one.
_FILLABLE = {
    "deposition": "guns",
    "nominal_at_percent": "nominal_at_percent",
    "notes": "notes",
    "tags": "tags",
}
_SAME_FORMULA_AT_PERCENT = 0.5


def extend(step: Step, entry: SampleIn, held: Counter[Hashable], problems: Problems) -> None:
    """`held` counts the sample's measurements by their gist, and is used up."""
    found, checked, row = step.found, step.checked, step.draft.row
    assert found and checked
    if found.state != "live":
        problems.note(f"{found.name} is archived, and stays so.", row)
        return
    there = f"{found.name} is already there as {code(found.id)}"
    if what := _contradiction(found, entry, checked.run):
        if found.version > 1 and found.import_id:
            problems.note(f"{there}, with {what}. The edited sample stands.", row)
        else:
            problems.error(f"{there}, with {what}. If this is another sample, rename it.", row)
    for measurement in checked.measurements:
        by_weight, numbers = key = gist(measurement["entry"])
        if held[key] > 0:
            held[key] -= 1
        elif held[not by_weight, numbers] > 0:
            other = "at.%" if by_weight else "wt.%"
            problems.error(
                f"{there}, with these amounts in {other}. If that is wrong, undo its import first.",
                row,
            )
        else:
            step.measurements.append(measurement)
    empty = {name for name, column in _FILLABLE.items() if not getattr(found, column)}
    step.fills = {name: getattr(entry, name) for name in empty if getattr(entry, name)}


def _contradiction(found: Found, entry: SampleIn, run: Json | None) -> str:
    """Why a row may not be about the sample that has its name."""
    if entry.process != found.process:
        return f"the process {found.process}"
    if run and found.guns and _settings(run["guns"]) != _settings(found.guns):
        return "other gun settings"
    aims = [normalised(aim) for aim in (entry.nominal_at_percent, found.nominal_at_percent) if aim]
    differ = len(aims) == 2 and worst_difference(*aims) > _SAME_FORMULA_AT_PERCENT
    return "another formula" if differ else ""


def _settings(guns: Json) -> Json:
    return {name: (setting["power_w"], setting.get("angle")) for name, setting in guns.items()}

"""The states that say whether an alloy is amorphous, and which of them the models learn from."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import reduce
from operator import add

import numpy as np
from sqlalchemy import func, select, true
from sqlalchemy.orm import Session

from alloyloop.lab.imports import collector
from alloyloop.lab.measurements import diffraction
from alloyloop.lab.samples.usable import STATES
from alloyloop.science.diffraction.label import MAX_FWHM
from alloyloop.science.glass import priors
from alloyloop.science.glass.alloys import Alloys, indices
from alloyloop.science.glass.evidence import Evidence, Process
from alloyloop.science.glass.outliers import outliers

#: A substrate that is not heated stays below this, even as the plasma warms it.
MAX_COOL_C = 100
MOSTLY_AT_PERCENT = 90
_MAX_LOOKED_UP = 10_000  # samples, by id; for more, a scan is as quick


@dataclass(frozen=True)
class GlassResults:
    """A row for each state that has a label, in order of entry."""

    evidence: Evidence
    sample_id: np.ndarray
    wafer_id: np.ndarray  # zero for a sample that is not a spot
    annealed: np.ndarray
    temperature_c: np.ndarray  # of the hottest anneal, or else of the substrate; NaN if not logged
    confirmed: np.ndarray  # someone has vouched for the width

    def __getitem__(self, rows: np.ndarray) -> "GlassResults":
        return GlassResults(*(getattr(self, field.name)[rows] for field in fields(self)))

    @property
    def heated(self) -> np.ndarray:
        return self.annealed | (self.temperature_c > MAX_COOL_C)

    def batches(self) -> list[np.ndarray]:
        """The rows of each wafer, and of each system's single samples, oldest first."""
        rows: dict[object, list[int]] = defaultdict(list)
        for system, members in self.evidence.alloys.without_traces().by_system():
            for row, wafer_id in zip(members, self.wafer_id[members].tolist(), strict=True):
                rows[wafer_id or system].append(row)
        return sorted((np.sort(batch) for batch in rows.values()), key=lambda batch: batch[0])


def read(db: Session, process: Process) -> GlassResults:
    """What the models learn from."""
    return for_learning(read_states(db, process), process)[0]


@collector.paused()
def read_states(
    db: Session,
    process: Process,
    sample_id: int | None = None,
    mostly: Sequence[str] = (),
    among: Sequence[int] | None = None,
) -> GlassResults:
    """The states of clean alloys, as they were made or after nothing but anneals.

    With a `sample_id`, they are those of that sample and its spots. With `mostly`, they are those
    made mostly of these elements, which takes in every neighbour that can set their alloys aside.
    `among` spares a scan of the lab, if it is known that no other sample's id can match.
    """
    own = STATES.c
    asked = (own.sample_id == sample_id) | (own.wafer_id == sample_id) if sample_id else true()
    if mostly:
        shares = (func.coalesce(own.film[element].as_float(), 0) for element in mostly)
        asked &= reduce(add, shares) > MOSTLY_AT_PERCENT
    if among is not None and len(among) <= _MAX_LOOKED_UP:
        asked &= own.sample_id.in_(among)
    names = ("anneal_temperature_c", "temperature_c", "n2_flow_sccm", "o2_flow_sccm")
    anneal_c, substrate_c, *flows = (own.conditions[name].as_float() for name in names)
    only_annealed = anneal_c.is_not(None) & ~own.conditions["treatments"].as_string().contains(",")
    found = db.connection().execute(
        select(own.film, own.label, own.confirmed, own.sample_id, own.wafer_id, own.fwhm)
        .add_columns(own.fwhm_error, anneal_c, substrate_c, *flows)
        .where(asked, own.process == process, (own.step == 0) | only_annealed, ~own.contaminated)
        .where(own.label.is_not(None), own.film_grade.is_not(None))
        .order_by(own.sample_id, own.step)
    )
    films, labels, confirmed, *numbers = list(zip(*found, strict=True)) or [()] * 11
    sample_id, wafer_id, fwhm, error, anneal, substrate, *flow = np.array(numbers, dtype=float)
    alloys, glass_fwhm = Alloys.of(films), diffraction.thresholds(db).glass_fwhm
    results = GlassResults(
        _evidence(Evidence.of_widths(alloys, fwhm, glass_fwhm, error), np.array(labels, dtype=str)),
        sample_id.astype(int),
        np.nan_to_num(wafer_id).astype(int),
        annealed=~np.isnan(anneal),
        temperature_c=np.asarray(np.where(np.isnan(anneal), substrate, anneal)),
        confirmed=np.array(["diffraction" in (kinds or ()) for kinds in confirmed], dtype=bool),
    )
    # A film grown in a reactive gas is not the metal that its composition may still name.
    lacks_gas = (np.transpose(flow) > 0) & (alloys.columns(indices(["N", "O"])) == 0)
    return results[~lacks_gas.any(axis=1)]


def for_learning(states: GlassResults, process: Process) -> tuple[GlassResults, dict[int, str]]:
    """What is known of samples made cool and left untreated, and by sample what is set aside.

    Heat only helps a film to crystallise. So a heated film that is crystalline says nothing, and
    one that is amorphous says that a cool one would be. Its width is not used.
    """
    said = states[~states.heated | (states.evidence.amorphous == 1)]
    said = said[np.unique(said.sample_id, return_index=True)[1]]
    fwhm = np.where(said.heated, np.nan, said.evidence.fwhm)
    said = replace(said, evidence=replace(said.evidence, fwhm=fwhm))
    set_aside = {
        int(said.sample_id[row]): f"Its FWHM of {fwhm[row]:.3g} 1/Å {why}. "
        "The glass model leaves it out."
        for row, why in outliers(said.evidence, priors.load(process)).items()
        if not said.confirmed[row]
    }
    return said[~np.isin(said.sample_id, list(set_aside))], set_aside


def _evidence(widths: Evidence, label: np.ndarray) -> Evidence:
    """Someone who overrides a label is saying that the width misleads."""
    glass, marginal = label == "glass", label == "marginal"
    usable = (glass == widths.glass) & (widths.fwhm <= MAX_FWHM)
    amorphous = np.where(marginal, np.where(usable, widths.amorphous, np.nan), glass)
    fwhm = np.where(usable, widths.fwhm, np.nan)
    return replace(widths, fwhm=fwhm, glass=glass, amorphous=amorphous)

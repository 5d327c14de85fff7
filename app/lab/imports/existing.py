"""What the record already holds of a table, so that a repeat adds nothing."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Row, select
from sqlalchemy.orm import Session

from app.errors import BadInput
from app.formats.samples.reading import Draft
from app.lab import summary
from app.lab.finding import id_in
from app.lab.tables.base import Json
from app.lab.tables.bookkeeping import Change
from app.lab.tables.imports import Import
from app.lab.tables.samples import Deposition, Measurement, Sample, code
from app.lab.wafers.spots import nearest_spots

Found = Row[*tuple[Any, ...]]

_STANDING = select(Import.id).filter_by(state="live")
# What someone archived after importing it is not brought back by importing it again.
_COUNTS = (Sample.state == "live") | Sample.import_id.in_(_STANDING)
_FIELDS = (
    "id name state version process nominal_at_percent notes tags parent_id x_mm y_mm import_id"
)


class Existing:
    """The lab's samples that a table's drafts may be about, by code, name or place on a wafer."""

    def __init__(self, db: Session, drafts: Sequence[Draft]) -> None:
        self._db = db
        names = {draft.body.get("name", "").casefold() for draft in drafts}
        renamed = {
            sample_id: before["name"].casefold()
            for sample_id, before in self._earlier_values("samples")
            if before.get("name", "").casefold() in names and "name" in before
        }
        every = db.execute(select(Sample.id, Sample.name).where(_COUNTS))
        ids = {sample_id for sample_id, name in every if name.casefold() in names}
        ids.update(renamed, filter(None, map(coded_id, names | {d.code or "" for d in drafts})))
        self._by_id = {
            sample.id: sample
            for some in summary.chunks(sorted(ids))
            for sample in self._load(Sample.id.in_(some))
        }
        self._by_name: dict[str, list[Found]] = defaultdict(list)
        for sample in self._by_id.values():
            self._by_name[sample.name.casefold()].append(sample)
        imported = (one for one in self._by_id.values() if one.import_id and one.id in renamed)
        self._renamed = {renamed[sample.id]: sample for sample in imported}
        self._taken: Counter[str] = Counter()

    def _load(self, condition: ColumnElement[bool]) -> Sequence[Found]:
        query = select(*(getattr(Sample, field) for field in _FIELDS.split()), Deposition.guns)
        return self._db.execute(
            query.outerjoin(Deposition).where(_COUNTS, condition).order_by(Sample.id)
        ).all()

    def spots(self, wafer_id: int, drafts: Sequence[Draft]) -> list[Found | None]:
        """An export's spots go by their names, and a map's by where they are."""
        spots = self._load(Sample.parent_id == wafer_id)
        counts = Counter(spot.name for spot in spots)
        by_name = {spot.name: spot for spot in spots if counts[spot.name] == 1}
        placed = [spot for spot in spots if None not in (spot.x_mm, spot.y_mm)]
        places = [(draft.body.get("x_mm"), draft.body.get("y_mm")) for draft in drafts]
        near = nearest_spots(placed, [(x, y) for x, y in places if x is not None and y is not None])
        by_place: dict[Hashable, Found] = {place: placed[at] for place, at in near.items()}
        return [
            (by_name.get(draft.body.get("name")) if draft.code else None) or by_place.get(place)
            for draft, place in zip(drafts, places, strict=True)
        ]

    def sample(self, name: str | None, given_code: str | None, namesakes: int = 1) -> Found | None:
        """`namesakes` counts the table's samples of this name, which its codes tell apart."""
        if given_code is None and name and coded_id(name) and name.casefold() not in self._by_name:
            name, given_code = None, name
        key = (name or "").casefold()
        named = self._by_name.get(key) or list(filter(None, [self._renamed.get(key)]))
        coded = self._by_id.get(coded_id(given_code or "") or 0)
        if name is None and coded is None:
            raise BadInput(f"No sample has the code {given_code}.")
        if namesakes > 1 and len(named) == namesakes:
            self._taken[key] += 1  # both are in the order of entry, in whichever lab
            return named[self._taken[key] - 1]
        # Another lab's export has codes too, so a code counts only along with its name.
        if coded and (name is None or coded in named):
            return coded
        named = [sample for sample in named if sample.state == "live"] or named
        if len(named) > 1 or (named and namesakes > 1):
            codes = ", ".join(code(sample.id) for sample in named[:5])
            raise BadInput(f"“{name}” does not tell which sample is meant: {codes}. Give its code.")
        return named[0] if named else None

    def readings(self, sample_ids: Sequence[int]) -> dict[int, Counter[Hashable]]:
        """Each sample's measurements, as they are and as they were before any correction."""
        corrected: dict[int, list[Json]] = defaultdict(list)
        for measurement_id, before in self._earlier_values("measurements"):
            corrected[measurement_id] += filter(None, [before.get("entry")])
        held: dict[int, Counter[Hashable]] = defaultdict(Counter)
        query = select(
            Measurement.id, Measurement.sample_id, Measurement.entry, Measurement.result
        ).where((Measurement.state == "live") | Measurement.import_id.in_(_STANDING))
        for ids in summary.chunks(sample_ids):
            for at, sample_id, entry, result in self._db.execute(
                query.where(Measurement.sample_id.in_(ids))
            ):
                in_q = entry | result if entry["kind"] == "diffraction" else entry
                held[sample_id].update({gist(one) for one in (in_q, *corrected.get(at, ()))})
        return held

    def _earlier_values(self, table: str) -> Iterable[Any]:
        return self._db.execute(select(Change.subject_id, Change.before).filter_by(subject=table))


def coded_id(text: str) -> int | None:
    """Only a code written in full counts, since Al5 is a fair name for a sample."""
    sample_id = id_in(text)
    return sample_id if sample_id and code(sample_id) == text.strip().upper() else None


def gist(entry: Json) -> tuple[bool, Hashable]:
    """Whether it is by weight, and the numbers that were read, to a workbook's precision."""
    if entry["kind"] == "composition":
        points = entry.get("points") or [entry.get("at_percent") or entry["wt_percent"]]
        amounts = tuple(frozenset((e, round(x, 6)) for e, x in p.items() if x) for p in points)
        return "wt_percent" in entry or entry.get("unit") == "wt_percent", amounts
    if entry["kind"] == "property":
        return False, (entry["name"].casefold(), f"{entry['value']:.12g}")
    return False, (f"{entry.get('fwhm') or 0:.12g}", entry.get("label"))

"""What the record already holds of a table, so that a repeat adds nothing."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace

from pydantic import JsonValue
from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session, aliased

from alloyloop.errors import BadInput
from alloyloop.formats.samples.bodies import Draft
from alloyloop.lab.imports.comparing import StoredResult, fingerprint
from alloyloop.lab.imports.edits import Edit
from alloyloop.lab.imports.plans import Found
from alloyloop.lab.measurements import kinds
from alloyloop.lab.samples.finding import id_in
from alloyloop.lab.samples.lineage import Lineage
from alloyloop.lab.storage.database import chunks
from alloyloop.lab.tables.bookkeeping import Change
from alloyloop.lab.tables.imports import Import
from alloyloop.lab.tables.samples import CODE_PREFIX, Measurement, Sample, code
from alloyloop.lab.wafers import modelling
from alloyloop.lab.wafers.spots import nearest_spots

_STANDING = select(Import.id).filter_by(state="live")
_root = aliased(Sample)
_UNDONE = select(_root.id).where(_root.state == "archived", _root.import_id.not_in(_STANDING))
# What someone archived after importing it is not brought back by importing it again. What an undo
# removed is, with its spots and pieces.
_COUNTS = ((Sample.state == "live") | Sample.import_id.in_(_STANDING)) & func.coalesce(
    Sample.root_id, 0
).not_in(_UNDONE)


class Existing:
    """The lab's samples that a table's drafts may be about, by code, name or place on a wafer."""

    def __init__(self, db: Session, names: set[str], codes: set[str]) -> None:
        """`names` are case-folded."""
        self._db = db
        self._edited = {table: _edits_by_people(db, table) for table in ("samples", "measurements")}
        self._results: dict[int, list[StoredResult]] = defaultdict(list)
        renamed = {
            sample_id: name
            for sample_id, earlier in self._edited["samples"].items()
            for before in earlier
            if (name := str(before.get("name", "")).casefold()) and name in names
        }
        every = db.connection().execute(select(Sample.id, Sample.name)).all()
        ids = {sample_id for sample_id, name in every if name.casefold() in names}
        codes_as_names = {name for name in names if "-" in name and coded_id(name)}
        ids.update(renamed, filter(None, map(coded_id, codes_as_names | codes)))
        self._by_id = {
            sample.id: sample
            for some in chunks(sorted(ids))
            for sample in self._load(Sample.id.in_(some))
        }
        self._by_name: dict[str, list[Found]] = defaultdict(list)
        for sample in self._by_id.values():
            self._by_name[sample.name.casefold()].append(sample)
        imported = (one for one in self._by_id.values() if one.import_id and one.id in renamed)
        self._renamed = {renamed[sample.id]: sample for sample in imported}
        #: A draft with no code and none of these names is a new sample.
        self.names = {"", *self._by_name, *self._renamed, *codes_as_names}
        self._taken: Counter[str] = Counter()

    def _load(self, condition: ColumnElement[bool]) -> Sequence[Found]:
        query = select(*(getattr(Sample, field) for field in Found._fields))
        return list(
            map(Found._make, self._db.execute(query.where(_COUNTS, condition).order_by(Sample.id)))
        )

    def spots(self, wafer_id: int, drafts: Sequence[Draft]) -> list[Found | None]:
        """An export's spots go by their names, and a map's by where they are."""
        spots = self._load(Sample.wafer_id == wafer_id)
        counts = Counter(spot.name for spot in spots)
        by_name = {spot.name: spot for spot in spots if counts[spot.name] == 1}
        placed = [spot for spot in spots if None not in (spot.x_mm, spot.y_mm)]
        places = [(draft.body.get("x_mm"), draft.body.get("y_mm")) for draft in drafts]
        near = nearest_spots(placed, [(x, y) for x, y in places if x is not None and y is not None])
        by_place: dict[Hashable, Found] = {place: placed[at] for place, at in near.items()}
        return [
            (by_name.get(draft.name) if draft.code else None) or by_place.get(place)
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

    def following(self, draft: Draft) -> Found | None:
        """A pick's own sample of this name."""
        named = self._by_name.get(draft.name.casefold(), ())
        return next((sample for sample in named if is_same_try(sample, draft)), None)

    def load_results(self, lineages: Sequence[Lineage]) -> None:
        """Modelled compositions are left out, since they give way by themselves."""
        m = Measurement
        query = select(m.id, m.sample_id, m.state, m.import_id, m.created_by).order_by(m.id)
        query = query.where((m.state == "live") | m.import_id.in_(_STANDING))
        for some in chunks(lineages):
            live = {one.id: iter(one.measurements) for one in some}  # in order of id, too
            rows = self._db.execute(query.where(m.sample_id.in_(live))).all()
            for at, sample_id, state, import_id, by in rows:
                edited = self._edited["measurements"].get(at, ())
                if state == "live":
                    measured = next(live[sample_id])
                elif any("state" in before for before in edited):
                    measured = kinds.stored(self._db.get_one(m, at))
                else:
                    continue
                entries = (x for before in edited if isinstance(x := before.get("entry"), dict))
                earlier = [fingerprint(replace(measured, entry=entry)) for entry in entries]
                if by != modelling.AUTHOR:
                    stored = StoredResult(at, measured, state == "live", import_id, earlier)
                    self._results[sample_id].append(stored)

    def results(self, sample_id: int) -> list[StoredResult]:
        return self._results[sample_id]

    def was_changed_from(self, edit: Edit) -> bool:
        """Whether the edit would only bring back a value that a person has replaced."""
        name, *inner = edit.path[2:] if edit.path[0] == "layers" else edit.path
        if name == "conditions":
            name = inner.pop()
        for before in self._edited["samples"].get(edit.sample_id, ()):
            for field, value in before.items():
                if value is not None and (field == name or field.endswith(f" {name}")):
                    for key in inner:
                        value = value.get(key) if isinstance(value, dict) else None
                    if value == edit.after:
                        return True
        return False


def is_same_try(sample: Found | Sample, draft: Draft) -> bool:
    """A failed try at a pick does not take the next one's row."""
    marked_since = bool(sample.import_id) and sample.version > 1
    is_alike = sample.failed == draft.body.get("failed", False) or marked_since
    return is_alike and sample.recommendation_id == draft.body.get("recommendation_id")


def _edits_by_people(db: Session, table: str) -> dict[int, list[dict[str, JsonValue]]]:
    """By row, the values that each edit replaced. Those made by imports are left out."""
    by_imports = {
        at
        for ranges in db.scalars(select(Import.changes["history"]))
        for first, last in ranges or ()
        for at in range(first, last + 1)
    }
    found = defaultdict(list)
    changes = select(Change.id, Change.subject_id, Change.before).filter_by(subject=table)
    for change_id, row_id, before in db.execute(changes):
        if change_id not in by_imports:
            found[row_id].append(before)
    return found


def coded_id(text: str) -> int | None:
    """Only a code written in full counts, since Al5 is a fair name for a sample."""
    sample_id = text.lstrip().upper().startswith(CODE_PREFIX) and id_in(text)
    return sample_id if sample_id and code(sample_id) == text.strip().upper() else None

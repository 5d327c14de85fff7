"""Each spot's wafer and each piece's parent, which a table may name without giving it a row."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import attrgetter

from alloyloop.formats.samples.bodies import Draft
from alloyloop.formats.samples.problems import Problems
from alloyloop.lab.imports.plans import PlannedSample
from alloyloop.lab.samples.checking import MAX_GENERATIONS
from alloyloop.lab.storage.database import chunks


def with_parents(drafts: list[Draft], problems: Problems) -> list[PlannedSample]:
    """A table's samples, with every parent before its spots and pieces."""
    if all(draft.code for draft in drafts):  # an export: keep the order in which it was entered
        drafts = sorted(drafts, key=lambda draft: draft.code or "")
    planned = [PlannedSample(draft) for draft in drafts]
    children = [one for one in planned if one.draft.wafer or one.draft.cut_from]
    if not children:
        return planned
    by_code = {one.draft.code: one for one in planned if one.draft.code}
    by_name = {one.draft.name.casefold(): one for one in planned if not one.is_spot}
    for child in children:
        draft = child.draft
        name, code = draft.wafer or draft.cut_from or "", draft.wafer_code or draft.cut_from_code
        known, key = (by_code, code) if code else (by_name, name.casefold())
        if key not in known:
            known[key] = PlannedSample(Draft(draft.row, {"measurements": []}, code))
            if name != code:
                known[key].draft.body["name"] = name
            if "process" in draft.body:
                known[key].draft.body["process"] = draft.body["process"]
            planned.append(known[key])
        child.parent = known[key]
    for child in children:
        ancestor = child
        while ancestor.parent and child.generation <= MAX_GENERATIONS:
            ancestor, child.generation = ancestor.parent, child.generation + 1
        if ancestor.parent:
            problems.error("This sample would be cut from itself.", child.draft.row)
        else:
            _hand_up(child, ancestor.draft, problems)
    _check_spots_share_treatments(children, problems)
    return sorted(planned, key=lambda one: one.generation)


def in_batches(
    samples: Sequence[PlannedSample], size: int
) -> Iterator[tuple[float, Sequence[PlannedSample]]]:
    """No sample shares a batch with its parent. Each comes with the share that went before it."""
    done = 0
    for _, generation in groupby(samples, key=attrgetter("generation")):
        for some in chunks(list(generation), size):
            yield done / len(samples), some
            done += len(some)


def _hand_up(child: PlannedSample, root: Draft, problems: Problems) -> None:
    """The run in a spot's or a piece's row is that of the sample that was deposited."""
    own, shared = child.draft, root.body
    agrees = not own.stack or root.stack in (None, own.stack)
    root.stack, own.stack = root.stack or own.stack, None
    if run := own.body.pop("deposition", None):
        agrees &= shared.setdefault("deposition", run) == run
    if layers := own.body.pop("layers", None):
        agrees &= shared.setdefault("layers", layers) == layers
    aim = own.body.get("nominal_at_percent")
    if (
        aim
        and not (child.is_spot or own.code)
        and shared.setdefault("nominal_at_percent", aim) == aim
    ):
        del own.body["nominal_at_percent"]
    if child.is_spot and child.parent and own.treatments:
        wafer = child.parent.draft
        wafer.treatments = own.treatments | (wafer.treatments or {})
    if not agrees:
        kind = "spots" if child.is_spot else "pieces"
        problems.error(f"The {kind} of {root.name or root.code} differ in their run.", own.row)


def _check_spots_share_treatments(children: list[PlannedSample], problems: Problems) -> None:
    """A wafer is treated whole, so a map with an anneal for each spot is no series of anneals."""
    most: dict[PlannedSample, int] = {}
    for spot in children:
        if spot.is_spot and spot.parent and spot.draft.treatments:
            most[spot.parent] = max(most.get(spot.parent, 0), len(spot.draft.treatments))
            spot.draft.treatments = None
    for wafer, count in most.items():
        if count == 1 < len(wafer.draft.treatments or ()):
            problems.error(
                f"The spots of {wafer.draft.name} differ in their treatment, but a wafer is "
                "treated whole. Import one map for each treatment, or give them as pieces.",
                wafer.draft.row,
            )

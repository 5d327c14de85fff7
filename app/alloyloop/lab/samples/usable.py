"""What models may learn from."""

from sqlalchemy import Select, Subquery, case, func, null, select, union_all
from sqlalchemy.orm import aliased

from alloyloop.lab import summary
from alloyloop.lab.storage.revisions import CHAMBER_PREFIX
from alloyloop.lab.tables.samples import SPOILT, EarlierState, Sample, SetAside, StateColumns

_SPOILT = select(aliased(Sample).id).where(SPOILT)
_SET_ASIDE_RUNS = select(SetAside.sample_id).where(SetAside.model_key.startswith(CHAMBER_PREFIX))

IN_USE = (Sample.state == "live") & ~Sample.failed & ~Sample.excluded
#: Spots and pieces share the fate of the sample that was deposited, and a spot that of its wafer.
USABLE = IN_USE & (
    Sample.root_id.is_(None)
    | (Sample.root_id.not_in(_SPOILT) & func.coalesce(Sample.wafer_id, 0).not_in(_SPOILT))
)
#: The sample that has this one's layers.
ROOT_ID = func.coalesce(Sample.root_id, Sample.id)


def _usable(table: type[StateColumns], as_read: bool) -> Select:
    columns = {name: getattr(table, name) for name in summary.COLUMNS}
    if not as_read:
        doubted = (
            (table.film_grade == "biased")
            & Sample.wafer_id.is_(None)
            & ROOT_ID.in_(_SET_ASIDE_RUNS)
        )
        for name in "film", "film_grade":
            columns[name] = case((doubted, null()), else_=columns[name]).label(name)
    return select(
        *(Sample.id.label("sample_id"), ROOT_ID.label("root_id"), Sample.wafer_id),
        *(Sample.cut_from_id, Sample.campaign_id, Sample.recommendation_id, Sample.created_at),
        *(Sample.process, Sample.nominal_at_percent, Sample.tags),
        (Sample.step == table.step).label("present"),
        *columns.values(),
    ).where(USABLE)


def _states(as_read: bool) -> Subquery:
    earlier = _usable(EarlierState, as_read).join_from(EarlierState, Sample)
    return union_all(_usable(Sample, as_read), earlier).subquery("states")


#: Every state of every usable sample, with the fields of `Summary` and some of the sample's own.
#: Only the gun model can tell a thin film's reading from a mistyped one, so a biased reading
#: of a run that it has set aside gives no `film` here.
STATES = _states(as_read=False)
#: The same with every reading, for the gun model to judge.
STATES_AS_READ = _states(as_read=True)

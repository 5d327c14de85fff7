from collections.abc import Sequence
from dataclasses import dataclass

from fastapi import Request, Response

from alloyloop.lab.tables.base import get
from alloyloop.lab.tables.campaigns import Campaign
from alloyloop.learning.reports import reports
from alloyloop.learning.reports.parts import Result
from alloyloop.learning.reports.reports import Report, Round
from alloyloop.pages.reports.figures import panels
from alloyloop.web.rendering import page
from alloyloop.web.routing import Reading, new_router

router = new_router()

# On paper. REST and the export have every result.
MAX_ROUNDS = 60  # the latest
MAX_PICKED_ROWS = 50  # of a round's results that follow a pick of their own
MAX_OTHER_ROWS = 10  # of a larger round, such as a wafer's spots


@dataclass(frozen=True)
class PrintedRound:
    round: Round
    rows: Sequence[Result]
    tallies: dict[str, tuple[int, int]]  # for each chance: how many were so, and of how many


@router.get("/campaigns/{campaign_id:int}/report")
def report_page(request: Request, db: Reading, campaign_id: int) -> Response:
    report = reports.read(db, get(db, Campaign, campaign_id), with_measurers=False)
    printed = [_printed(report, one) for one in report.rounds[-MAX_ROUNDS:]]
    rows = [result for one in printed for result in one.rows]
    first = rows[0].conditions if rows else {}
    shared = {n: x for n, x in first.items() if all(row.conditions.get(n) == x for row in rows)}
    return page(
        request,
        "reports/report.html",
        report=report,
        printed=printed,
        shared_conditions=shared,
        panels=panels(report),
    )


def _printed(report: Report, one: Round) -> PrintedRound:
    """A large round gives results spread evenly through it, and any that is among the best."""
    rows, best = one.results, {id(film.result) for film in report.best}
    if len(rows) > (MAX_PICKED_ROWS if one.model_versions else MAX_OTHER_ROWS):
        every = -(-len(rows) // MAX_OTHER_ROWS)
        rows = [row for at, row in enumerate(rows) if at % every == 0 or id(row) in best]
    tallies = {
        quantity.name: (said.count("yes"), said.count("yes") + said.count("no"))
        for at, quantity in enumerate(report.quantities)
        if quantity.role == "chance"
        for said in [[result.values[at].found for result in one.results]]
    }
    return PrintedRound(one, rows, tallies)

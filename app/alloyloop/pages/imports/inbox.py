from typing import Annotated

from fastapi import Query, Request, Response

from alloyloop.lab.imports import inbox
from alloyloop.lab.tables.base import LARGEST_ID
from alloyloop.lab.tables.imports import ArrivalStatus
from alloyloop.suffixes import SCAN_SUFFIXES
from alloyloop.web.access import Who, base_url
from alloyloop.web.forms import Form
from alloyloop.web.rendering import page, reload
from alloyloop.web.routing import Lab, Reading, Writing, new_router

router = new_router()

_SHOWN = 50


@router.get("/inbox")
def show_inbox(
    request: Request,
    db: Reading,
    status: ArrivalStatus = "waiting",
    offset: Annotated[int, Query(ge=0, le=LARGEST_ID)] = 0,
) -> Response:
    arrivals, total = inbox.page(db, status, offset, _SHOWN)
    return page(
        request,
        "files/inbox.html",
        status=status,
        arrivals=arrivals,
        older=offset + _SHOWN if offset + _SHOWN < total else None,
        scan_suffixes=tuple(SCAN_SUFFIXES),
        url=base_url(request),
    )


@router.post("/inbox/{arrival_id:int}/attach")
def attach_file(lab: Lab, who: Who, form: Form, arrival_id: int) -> Response:
    with lab.reading() as db:
        form.data["sample_id"] = inbox.sample_called(db, str(form.data.get("sample_id", "")))
    inbox.attach(lab, who.name, arrival_id, form.parse(inbox.Destination))
    return reload()


@router.post("/inbox/{arrival_id:int}/dismiss")
def dismiss_file(db: Writing, arrival_id: int, undo: bool = False) -> Response:
    inbox.dismiss(db, arrival_id, undo)
    return reload()

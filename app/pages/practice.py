from fastapi import Request, Response

from app import demo
from app.pages.run_form import path_after
from app.web.rendering import redirect
from app.web.routing import Writing, new_router

router = new_router()


@router.post("/recommendations/{pick_id:int}/simulate")
def simulate_pick(request: Request, db: Writing, pick_id: int) -> Response:
    return redirect(request, path_after(db, demo.simulate(db, pick_id)))

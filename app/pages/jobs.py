from fastapi import Response

from app.learning import job_queue
from app.web.rendering import reload
from app.web.routing import Writing, new_router

router = new_router()


@router.post("/jobs/{job_id:int}/cancel")
def cancel_job(db: Writing, job_id: int) -> Response:
    job_queue.cancel(db, job_id)
    return reload()

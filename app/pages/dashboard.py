from fastapi import Request, Response

from app.web.rendering import redirect
from app.web.routing import new_router

router = new_router()


@router.get("/")
def dashboard(request: Request) -> Response:
    return redirect(request, "/campaigns")

"""The page, and its scripts and styles. They hold nothing of any user's."""

from functools import cache
from importlib import resources

from fastapi import APIRouter, Response
from fastapi.responses import HTMLResponse

from kosumi.app.studio.refusal import NOT_FOUND, Refusal

router = APIRouter(include_in_schema=False)

_TYPES = {"js": "text/javascript", "css": "text/css", "html": "text/html"}


@cache
def _files() -> dict[str, str]:
    """The report's board, curves and styles are used as they are, its scripts as one module."""
    own, report = (resources.files(f"kosumi.app.{name}") for name in ("studio.static", "go.report"))
    files = {f.name: f.read_text("utf-8") for f in own.iterdir() if f.name.split(".")[-1] in _TYPES}
    for name in ("board.js", "curves.js"):
        files["report.js"] += (report / name).read_text("utf-8")
    return files | {"report.css": (report / "page.css").read_text("utf-8")}


@router.get("/")
@router.get("/docs")
async def page() -> Response:
    return HTMLResponse(_files()["index.html"])


@router.get("/static/{name}")
async def static(name: str) -> Response:
    if name not in _files():
        raise Refusal(NOT_FOUND, "there is no such file")
    return Response(_files()[name], media_type=_TYPES[name.split(".")[-1]])

"""The routes that tell of the run as a whole, and that open an earlier one."""

import getpass
import glob
import os
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Body
from fastapi.responses import JSONResponse, Response

from leukoscope.core.entries import GRADES
from leukoscope.core.errors import UsageError
from leukoscope.core.film import FILM_LABELS
from leukoscope.core.version import DISCLAIMER, VERSION
from leukoscope.imaging.thumbnails import THUMBNAIL_UM
from leukoscope.outputs.result import run_notices
from leukoscope.outputs.samples import NO_FLAGS
from leukoscope.review import views
from leukoscope.review.counter import Counter
from leukoscope.review.drops import SUFFIXES
from leukoscope.review.guard import MOST_UPLOAD_MEGABYTES
from leukoscope.review.session import Session
from leukoscope.runs.views import CELLS, REPORT, SAMPLES, VIEWS
from leukoscope.sources.folders import STORE, VIDEO_SUFFIXES
from leukoscope.sources.inputs import printable


def router(session: Session, counter: Counter) -> APIRouter:
    """Make them."""
    routes = APIRouter()

    @routes.get("/api/about")
    def about() -> Response:
        user = "reviewer"
        with suppress(KeyError, OSError):
            user = printable(getpass.getuser())
        return JSONResponse(
            {
                "version": VERSION,
                "disclaimer": DISCLAIMER,
                "user": user,
                "labels": views.labels(session.taxonomy().choices),
                "filmLabels": views.labels(FILM_LABELS),
                "grades": GRADES,
                "noFlags": NO_FLAGS,
                "tables": [name for name in VIEWS if name not in (CELLS, SAMPLES, REPORT)],
                "thumbnailUm": THUMBNAIL_UM,
                "suffixes": sorted(SUFFIXES),
                "videoSuffixes": sorted(VIDEO_SUFFIXES),
                "uploadMegabytes": MOST_UPLOAD_MEGABYTES,
                "earlier": [
                    {"name": name, "changed": os.path.getmtime(folder / STORE)}
                    for name, folder in ({} if session.has_run else _earlier_runs()).items()
                ],
            }
        )

    @routes.post("/api/open")
    def open_earlier(name: Annotated[str, Body(embed=True)]) -> Response:
        if not (folder := _earlier_runs().get(name)):
            raise UsageError(f"{name} is no longer a run folder.")
        session.open(folder)
        counter.resume()
        return JSONResponse({})

    @routes.get("/api/run")
    def run(known: int = -1) -> Response:
        progress = counter.under_way()
        state: views.Json = {"progress": progress, "trouble": counter.error or session.trouble}
        state["elsewhere"] = bool(progress and not counter.progress)
        if not session.has_run:
            return JSONResponse(state | {"revision": 0, "samples": []})
        with session.store() as store:
            state["revision"] = revision = store.run.revision
            if revision != known:
                folder = printable(Path(store.folder or "").absolute())
                state |= {
                    "folder": folder,
                    "key": f"{folder} {store.log.began()}",
                    "author": store.log.last_author(),
                    "samples": [views.listed(*each) for each in session.standings(store).items()],
                    "labels": views.labels(store.run.taxonomy().choices),
                    "notices": run_notices(store),
                    "finished": store.run.provenance().finished,
                }
        return JSONResponse(state)

    return routes


def _earlier_runs() -> dict[str, Path]:
    """Return the run folders in the working directory by name, the latest first."""
    stores = sorted(glob.glob(f"*/{STORE}"), key=os.path.getmtime, reverse=True)
    return {printable(Path(path).parent): Path(path).parent.absolute() for path in stores}

"""The routes behind the Study tab. An upload is on the disk only while a worker reads it."""

import tempfile
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path
from typing import Any
from unittest.mock import patch

from fastapi import APIRouter, Request
from fastapi.responses import Response

from clearway.core.extras import require
from clearway.evaluate.frames import compact_json
from clearway.serve.routes import body_schema, parse
from clearway.serve.runs import Runs
from clearway.serve.study.requests import Draft, EditedModel, StudyOrder, Upload
from clearway.serve.workers import Run, Worker


def study_routes() -> APIRouter:
    router = APIRouter()
    reader = Worker("file reader", 8, processes=2, minutes=3)
    engineer = Worker("study", 3, minutes=45)
    runs = Runs(router, "/api/study/runs")

    @router.post("/api/study/map", openapi_extra=body_schema(Upload))
    async def map_of(request: Request) -> Response:
        """The signals, streets and links of a whole UTDF file. For any other kind of file it is null."""
        run = _start(reader, _jobs().map_of, await parse(request, Upload))
        return Response(await run.task, media_type="application/json")

    @router.post("/api/study/read", openapi_extra=body_schema(Upload))
    async def read(request: Request) -> Response:
        """A count, UTDF or project file as a project, with its sketches, doubts and audit."""
        run = _start(reader, _jobs().read, await parse(request, Upload))
        return Response(await run.task, media_type="application/json")

    @router.post("/api/study/check", openapi_extra=body_schema(Draft))
    async def check(request: Request) -> Response:
        """The same for an edited project, or its first `fault`."""
        run = _start(reader, _jobs().check, await parse(request, Draft))
        return Response(await run.task, media_type="application/json")

    @router.post("/api/study/model", openapi_extra=body_schema(EditedModel))
    async def model(request: Request) -> Response:
        """The `content` of a UTDF file with a project's edits, and those of them that it `lacks`."""
        run = _start(reader, _jobs().edited_model, await parse(request, EditedModel))
        return Response(await run.task, media_type="application/json")

    @router.post("/api/study/runs", openapi_extra=body_schema(StudyOrder))
    async def start(request: Request) -> dict[str, str]:
        """The `id` and `token` of a run. Its result has the finding, the files and two films."""
        return runs.add(_start(engineer, _jobs().run, await parse(request, StudyOrder)))

    return router


def _jobs() -> Any:
    require("streets", "the Study tab")
    from clearway.serve.study import jobs

    return jobs


def _start(worker: Worker, job: Callable[..., Any], wanted: object) -> Run:
    """The job's folder is ours, so that it is removed even if the job's process is killed."""
    folder = tempfile.TemporaryDirectory(prefix="clearway-study-", ignore_cleanup_errors=True)
    try:
        run = worker.start(_in_folder, Path(folder.name), job, wanted)
    except BaseException:
        folder.cleanup()
        raise
    run.task.add_done_callback(lambda _: folder.cleanup())
    return run


def _in_folder(folder: Path, job: Callable[..., Any], wanted: object) -> str:
    """In a worker. Messages then name no folder of the server's, and SUMO's files are removed with ours."""
    with chdir(folder), patch.object(tempfile, "tempdir", str(folder)):
        return compact_json(job(wanted))

"""The HTTP interface: `POST /predict` and `GET /health`."""

import json
import logging
import re
import secrets
from typing import Annotated

from fastapi import Depends, FastAPI, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict
from starlette.exceptions import HTTPException as Refusal
from starlette.requests import ClientDisconnect

from vestige.core.errors import InputError, VestigeError
from vestige.serving.bodies import CSV, JSON, Body
from vestige.serving.champion import Answer, Champion
from vestige.serving.listening import is_loopback

log = logging.getLogger(__name__)
PORT = re.compile(r":\d+$")


class Options(BaseModel):
    """A misspelled option is refused, since passing over it would change the answer."""

    model_config = ConfigDict(extra="forbid")

    task: str | None = None
    latest: bool = False


def build_app(champion: Champion, token: str | None, most_bytes: int) -> FastAPI:
    app = FastAPI(openapi_url=None)

    async def authorised(request: Request) -> None:
        if token is None:
            # A web page can reach loopback through a name of its own that it points there.
            # Not `request.url`, which puts the server's own address in place of an odd name.
            if not is_loopback(PORT.sub("", request.headers.get("host", "")).strip("[]")):
                raise HTTPException(403, "Without a token, this server answers only to localhost.")
            return
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not secrets.compare_digest(given.encode(), token.encode()):
            message = "Send the server's token, as `Authorization: Bearer TOKEN`."
            raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})

    @app.get("/health")
    def health() -> Response:
        """Open to probes, so it keeps the reason for a failure to the log."""
        try:
            return JSONResponse({"status": "ok", "version": champion.load()[0]})
        except VestigeError as error:
            log.warning("Not ready: %s", error)
            return JSONResponse({"status": "unavailable", "version": None}, 503)

    @app.post("/predict", dependencies=[Depends(authorised)])
    async def predict(request: Request, options: Annotated[Options, Query()]) -> Response:
        body = await _body_of(request, most_bytes)
        return await run_in_threadpool(
            lambda: _reply(champion.answer(body, options.task or None, options.latest))
        )

    @app.exception_handler(VestigeError)
    async def failed(_: Request, error: VestigeError) -> Response:
        return JSONResponse({"error": str(error)}, 400 if isinstance(error, InputError) else 503)

    @app.exception_handler(Refusal)
    async def refused(_: Request, error: Refusal) -> Response:
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)

    @app.exception_handler(ClientDisconnect)
    async def abandoned(_: Request, error: ClientDisconnect) -> Response:
        return JSONResponse({"error": "The body ended early."}, 400)

    @app.exception_handler(RequestValidationError)
    async def bad_option(_: Request, error: RequestValidationError) -> Response:
        faults = " ".join(f"Option {each['loc'][-1]}: {each['msg']}." for each in error.errors())
        return JSONResponse({"error": f"{faults} The options are task and latest."}, 400)

    return app


async def _body_of(request: Request, most_bytes: int) -> Body:
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if kind not in {JSON, CSV}:
        raise HTTPException(415, f"Send the table with the Content-Type {JSON} or {CSV}.")
    too_large = HTTPException(
        413, f"The body is larger than {most_bytes:,} bytes. Send fewer series at a time."
    )
    if int(request.headers.get("content-length", 0)) > most_bytes:
        raise too_large
    data = bytearray()
    async for chunk in request.stream():
        data += chunk
        if len(data) > most_bytes:
            raise too_large
    return Body(kind, bytes(data))


def _reply(answer: Answer) -> Response:
    """Joined as text: pandas writes a table many times faster than `json` does."""
    rows = answer.table.to_json(
        orient="records", date_format="iso", date_unit="us", double_precision=15
    )
    warnings = json.dumps(answer.warnings)
    content = f'{{"version":{answer.version},"warnings":{warnings},"predictions":{rows}}}'
    return Response(content, media_type=JSON)

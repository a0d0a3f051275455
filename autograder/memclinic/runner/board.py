"""The presenter's page. The page itself holds nothing of the room: its figures need the token."""

import secrets
import time

from fastapi import FastAPI, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse

from memclinic import templates
from memclinic.runner.service import Service
from memclinic.runner.tally import Tally

POLICY = (
    "default-src 'none'; script-src 'nonce-{}'; style-src 'unsafe-inline'; connect-src 'self'; "
    "img-src data:; form-action 'none'; frame-ancestors 'none'"
)


def attach(app: FastAPI, service: Service) -> None:
    tally, since = Tally(), time.time()
    service.queue.listeners.append(tally.record)

    @app.get("/board")
    async def page() -> Response:
        nonce = secrets.token_hex(16)
        headers = {"Content-Security-Policy": POLICY.format(nonce), "Cache-Control": "no-store"}
        return HTMLResponse(templates.render("board.html", nonce=nonce), headers=headers)

    @app.get("/v1/board")
    async def figures(request: Request) -> Response:
        service.gate.admit(request, "presenter")
        content = {"since": since, "queue": service.queue.state(), "exercises": tally.rows()}
        return JSONResponse(content, headers={"Cache-Control": "no-store"})

"""Version 1 of the HTTP interface. docs/runner.md describes it."""

import asyncio
import time
from contextlib import nullcontext, suppress
from typing import Annotated

from fastapi import FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from memclinic.checks.remote import wire
from memclinic.runner import board, bodies, orders
from memclinic.runner.limits import SMALL_BYTES, Refusal
from memclinic.runner.queue import TICK_SECONDS, Ticket
from memclinic.runner.service import Service
from memclinic.runner.tokens import LEARNERS

SENDERS = (*LEARNERS, "grader")


def create(service: Service) -> FastAPI:
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    gate, queue, limits = service.gate, service.queue, service.limits
    parsing = asyncio.Lock()  # for large requests, so that they never take every thread
    for kind in (Refusal, HTTPException, RequestValidationError, Exception):
        app.add_exception_handler(kind, _refuse)

    def reply(ticket: Ticket, status: int = 200) -> Response:
        """The result was made into JSON on a worker, and is put in as it is."""
        job = wire.Job(id=ticket.id, state=ticket.state, position=queue.position(ticket))  # type: ignore[arg-type]
        start = job.model_dump_json(exclude={"result"}).encode().removesuffix(b"}")
        # Many polls may have been let in before the result came, and each would get a copy of it.
        gate.allow(ticket.owner, len(ticket.result) // SMALL_BYTES)
        ticket.collected = ticket.state == "done"
        body = b'%b,"result":%b}' % (start, ticket.result)
        return Response(body, status, {"Cache-Control": "no-store"}, "application/json")

    @app.get("/v1/runner")
    async def about(request: Request) -> Response:
        caller = gate.admit(request, *SENDERS)
        you = f"{caller.role} {caller.name}".strip()
        return JSONResponse(service.about.model_dump() | {"you": you})

    @app.post("/v1/jobs")
    async def submit(request: Request) -> Response:
        caller = gate.admit(request, *SENDERS)
        with queue.receiving(caller) as ticket:
            try:
                body = await bodies.read(request, limits, lambda size: queue.grow(ticket, size))
            finally:
                gate.charge(caller, ticket.size)
            async with parsing if len(body) > SMALL_BYTES else nullcontext():
                order = await asyncio.to_thread(
                    orders.parse, body, caller.role, service.course, limits
                )
            queue.add(ticket, order)
        return reply(ticket, 202)

    @app.get("/v1/jobs/{name}")
    async def poll(
        request: Request, name: str, wait: Annotated[float, Query(ge=0)] = 0
    ) -> Response:
        ticket = queue.find(gate.admit(request, *SENDERS), name)
        end, position = time.monotonic() + min(wait, limits.wait_seconds), queue.position(ticket)
        # A new position is told only at a tick, or each finished job would wake every client.
        # Those far back hear less often, so a long queue makes few more requests than a short one.
        tick = TICK_SECONDS * min(max((position or 0) / 10, 1), 10)
        while ticket.state != "done" and not await request.is_disconnected():
            ticket.touched = time.monotonic()
            if ticket.touched >= end or queue.position(ticket) != position:
                break
            with suppress(TimeoutError):
                await asyncio.wait_for(ticket.done.wait(), min(tick, end - ticket.touched))
        return reply(ticket)

    @app.delete("/v1/jobs/{name}")
    async def cancel(request: Request, name: str) -> Response:
        """This is free of the limit on requests, so it sends no result."""
        queue.cancel(queue.find(gate.identify(request, *SENDERS), name))
        return JSONResponse(wire.Job(id=name, state="done").model_dump())

    board.attach(app, service)
    return app


async def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, Refusal):
        refusal = error
    elif isinstance(error, HTTPException):
        message = "This is a memclinic runner, and it has no such route. Use `memclinic connect`."
        refusal = Refusal(error.status_code, "no-such-route", message)
    elif isinstance(error, RequestValidationError):
        fault = error.errors()[0]
        refusal = Refusal(422, "malformed", f"{fault['loc'][-1]}: {fault['msg']}")
    else:  # uvicorn goes on to print its traceback
        refusal = Refusal(500, "failed", "The runner failed. This is no fault of your code.")
    content = {"error": refusal.code, "message": str(refusal)}
    return JSONResponse(content, refusal.status, refusal.headers)

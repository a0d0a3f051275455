"""Reads a request's body, and stops as soon as it is too large, too slow or too deeply nested."""

import asyncio
import itertools
import re
from collections.abc import Callable

from fastapi import Request
from starlette.requests import ClientDisconnect

from memclinic.runner.limits import MB, Limits, Refusal


async def read(request: Request, limits: Limits, grown: Callable[[int], None]) -> bytes:
    """`grown` is told the size so far, and may refuse it."""
    too_large = Refusal(413, "too-large", f"A request may have {limits.request_bytes / MB:g} MB.")
    if int(request.headers.get("Content-Length", 0)) > limits.request_bytes:
        raise too_large
    body, now = bytearray(), asyncio.get_running_loop().time
    end = now() + limits.upload_seconds
    try:
        async with asyncio.timeout(limits.silence_seconds) as timeout:
            async for chunk in request.stream():
                body += chunk
                if len(body) > limits.request_bytes:
                    raise too_large
                grown(len(body))
                timeout.reschedule(min(end, now() + limits.silence_seconds))
    except (TimeoutError, ClientDisconnect):
        message = (
            f"A request must arrive within {limits.upload_seconds:g} seconds, "
            f"with no pause of {limits.silence_seconds:g} seconds."
        )
        raise Refusal(408, "too-slow", message) from None
    return bytes(body)


def check_shape(body: bytes, limits: Limits) -> None:
    """Before parsing, because a parsed `[[],[],...]` takes many times the memory of its text."""
    too_many = Refusal(413, "too-large", f"A request may hold {limits.values:,} values.")
    unescaped = body.replace(b"\\\\", b"").replace(b'\\"', b"")
    if unescaped.count(b'"') > 4 * limits.values:
        raise too_many
    outside_strings = b"".join(unescaped.split(b'"')[::2])
    brackets = re.finditer(rb"([\[{])|[\]}]", outside_strings)
    depth = 0
    for bracket in itertools.islice(brackets, 2 * limits.values):
        depth += 1 if bracket[1] else -1
        if depth > limits.nesting:
            raise Refusal(422, "too-deep", f"A request may be nested {limits.nesting} levels deep.")
    if sum(map(outside_strings.count, (b",", b"[", b"{"))) > limits.values:
        raise too_many

"""One exchange with a runner over HTTP. It ends in time, whatever the other side does."""

import os
import ssl
import threading
import time
from concurrent.futures import Future, wait
from functools import cache

import httpx

from memclinic.checks.remote import connections, wire
from memclinic.checks.remote.connections import Connection
from memclinic.errors import Unavailable

CONNECT_SECONDS, SILENT_SECONDS = 5.0, 10.0
LONGEST_SECONDS = 60.0  # for one exchange, which a trickle of bytes could otherwise draw out
SLOWEST_UPLOAD = 50_000  # bytes a second
REFUSALS = {
    401: "refused your token. To give it again, run `memclinic connect URL`.",
    403: "does not allow your token to do this.",
    404: "no longer knows this request. It may have been restarted. Try again.",
    409: "has another version of the course than this machine.",
    413: "refused this request as too large.",
    422: "could not use this request.",
    429: "takes no more requests from you for now. Try again in a moment.",
    503: "is full, or is not ready. Try again in a moment.",
}
REFUSED_VARIABLE = f"refused your token. Set {connections.TOKEN} to the current one."
OF_ONE_REQUEST = (404, 409, 413, 422)

Exchange = Future[tuple[int, bytes]]  # the status and the body of a reply


@cache
def _trust(ca: str) -> ssl.SSLContext:
    return ssl.create_default_context(cadata=ca) if ca else httpx.create_ssl_context()


class Link:
    """It follows no redirect, so the token reaches only the address that it was given for."""

    def __init__(self, connection: Connection, learner: str = "") -> None:
        connection = connection.checked()
        self.url = connection.url
        # `connect` would take the variable's token again, and not ask for another.
        is_set = os.environ.get(connections.TOKEN, "").strip() == connection.token
        self._refusals = REFUSALS | {401: REFUSED_VARIABLE} if is_set else REFUSALS
        is_encrypted = connection.url.startswith("https:")
        try:
            self._http = httpx.Client(
                base_url=f"{connection.url}/v1/",
                headers={
                    "Authorization": f"Bearer {connection.token}",
                    wire.LEARNER_HEADER: learner or connections.learner(),
                    "Content-Type": "application/json",
                    "Accept-Encoding": "identity",  # so that the limit on its size means something
                },
                verify=_trust(connection.ca) if is_encrypted else False,
                trust_env=is_encrypted and not connection.is_loopback,  # a proxy could read http
            )
        except (ImportError, ValueError, OSError, httpx.InvalidURL) as error:
            raise self.failure(
                f"cannot be called with this machine's settings ({error})."
            ) from None

    def close(self) -> None:
        self._http.close()

    def failure(self, what: str, *, lasting: bool = True, passing: bool = False) -> Unavailable:
        return Unavailable(f"The runner at {self.url} {what}", lasting=lasting, passing=passing)

    def start(
        self,
        method: str,
        path: str,
        body: bytes = b"",
        held: float = 0,
        into: Exchange | None = None,
    ) -> Exchange:
        """`held` is how many seconds the runner was asked to wait before it replies.

        It takes a thread, because no timeout ends the look-up of a name, and on Windows no
        interrupt ends a read.
        """
        exchange = into or Exchange()
        timeout = httpx.Timeout(held + SILENT_SECONDS, connect=CONNECT_SECONDS)

        def call() -> None:
            try:
                with self._http.stream(
                    method, path, content=body or None, timeout=timeout
                ) as reply:
                    content = self._body(reply)
                exchange.set_result((reply.status_code, content))
            except Exception as error:
                exchange.set_exception(error)

        threading.Thread(target=call, daemon=True).start()
        return exchange

    def _body(self, reply: httpx.Response) -> bytes:
        content = bytearray()
        for part in reply.iter_raw():
            content += part
            if len(content) > wire.MOST_REPLY_BYTES:
                raise self.failure("sent a reply that is far too large.")
        return bytes(content)

    def finish(self, exchange: Exchange, form: type[wire.AnyForm], seconds: float) -> wire.AnyForm:
        deadline = time.monotonic() + seconds
        while not wait([exchange], 0.1).done:
            if time.monotonic() > deadline:
                raise self.failure("did not answer in time.")
        try:
            status, content = exchange.result()
        except httpx.TimeoutException:
            raise self.failure("did not answer in time.") from None
        except (httpx.HTTPError, OSError, UnicodeError) as error:
            raise self.failure(_unreachable(error), passing=True) from None
        try:
            if status in (200, 202):
                return wire.read(form, content)
            refusal = wire.read(wire.Refusal, content)
        except wire.Malformed:
            raise self.failure(_not_a_runner(status), passing=status in (502, 503, 504)) from None
        status = 401 if refusal.error == "too-many-guesses" else status
        said = refusal.message[:500]
        what = self._refusals.get(status, f"failed, with HTTP status {status}.")
        raise self.failure(f"{what} It said: {said}", lasting=status not in OF_ONE_REQUEST)


def _unreachable(error: Exception) -> str:
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        cause = str(error).partition("failed: ")[2].partition(" (_ssl")[0]
        return (
            f"has a certificate that this machine does not trust ({cause}). If a private authority "
            "signed it, give that one's certificate to `memclinic connect --ca FILE`."
        )
    cause = " ".join(ascii(str(error) or type(error).__name__)[1:-1].split())[:200].rstrip(".")
    if isinstance(error, httpx.ConnectError):
        return f"cannot be reached ({cause}). It may be down, or your network or tunnel may be."
    return f"broke off ({cause}). It may have been stopped or restarted."


def _not_a_runner(status: int) -> str:
    if 300 <= status < 400:
        return "redirects to another address, to which your token is not sent. Connect to that one."
    if status in (502, 503, 504):
        return f"is behind a proxy that cannot reach it (HTTP status {status}). It may be down."
    if status == 413:
        return REFUSALS[status]
    return f"sent a reply that is not a runner's (HTTP status {status}). Check the address."

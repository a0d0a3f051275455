"""Listens for a service: the socket, TLS, and uvicorn."""

import asyncio
import ipaddress
import socket
import ssl
from dataclasses import dataclass
from pathlib import Path
from types import FrameType
from typing import Any

import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

from memclinic.errors import UnusableInput
from memclinic.runner import app
from memclinic.runner.service import Service

BACKLOG = 2048


@dataclass(frozen=True)
class Endpoint:
    host: str = "127.0.0.1"
    port: int = 0
    certificate: Path | None = None
    key: Path | None = None
    behind_proxy: bool = False

    def is_public(self) -> bool:
        """Whether other machines can reach it."""
        return self.behind_proxy or not ipaddress.ip_address(self._resolved()[1][0]).is_loopback

    def listen(self) -> socket.socket:
        if self.is_public() and not (self.certificate or self.behind_proxy):
            raise UnusableInput(
                f"Other machines could reach {self.host}, and tokens and code would travel "
                "unencrypted. Give --tls-cert and --tls-key, or --behind-proxy if a proxy provides "
                "TLS. Or leave --host out, and use an SSH tunnel."
            )
        self._check_certificate()
        family, address = self._resolved()
        try:
            listener = socket.create_server(address, family=family, backlog=BACKLOG)
        except OSError as error:
            cause = (error.strerror or "").partition(" (")[0]
            raise UnusableInput(
                f"Cannot listen on {self.host}, port {self.port}: {cause}."
            ) from None
        # Connections inherit it. Without it, a reply's body waits 40 ms behind its headers.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return listener

    def url(self, listener: socket.socket) -> str:
        address, port = listener.getsockname()[:2]
        host = socket.gethostname() if ipaddress.ip_address(address).is_unspecified else self.host
        scheme = "https" if self.certificate else "http"
        return f"{scheme}://[{host}]:{port}" if ":" in host else f"{scheme}://{host}:{port}"

    def _resolved(self) -> tuple[socket.AddressFamily, Any]:
        try:
            found = socket.getaddrinfo(self.host, self.port, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError):
            raise UnusableInput(f"{self.host!r} is not a host's name or address.") from None
        family, *_, address = min(found, key=lambda entry: entry[0])  # IPv4 first
        return family, address

    def _check_certificate(self) -> None:
        if not self.certificate:
            if self.key:
                raise UnusableInput("--tls-key needs --tls-cert.")
            return
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(self.certificate, self.key, "")
        except OSError as error:
            files = " and ".join(str(path) for path in (self.certificate, self.key) if path)
            raise UnusableInput(
                f"Cannot use {files} for TLS ({error.strerror}). It takes a certificate and its "
                "key, in PEM form and without a password."
            ) from None


class _Impatient(H11Protocol):
    """uvicorn waits for ever for a request's headers, and for the rest of a body that was refused."""

    _patience: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._wait_for_a_request()

    def on_response_complete(self) -> None:
        self._wait_for_a_request()
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        if self._patience:
            self._patience.cancel()
        super().connection_lost(exc)

    def _wait_for_a_request(self) -> None:
        if self._patience:
            self._patience.cancel()
        self._patience = self.loop.call_later(2 * self.timeout_keep_alive, self._give_up)

    def _give_up(self) -> None:
        if not self.cycle or self.cycle.response_complete:
            self.transport.abort()


class Server(uvicorn.Server):
    def __init__(self, service: Service, endpoint: Endpoint) -> None:
        config = uvicorn.Config(
            app.create(service), http=_Impatient, ws="none", lifespan="off", log_config=None,
            log_level="error", access_log=False, proxy_headers=False, server_header=False,
            backlog=BACKLOG, timeout_graceful_shutdown=2,
            timeout_keep_alive=service.limits.silence_seconds,  # type: ignore[arg-type]
            ssl_certfile=endpoint.certificate, ssl_keyfile=endpoint.key,
        )  # fmt: skip
        super().__init__(config)
        self._service = service

    async def main_loop(self) -> None:
        async with asyncio.TaskGroup() as group:
            chores = [
                group.create_task(self._service.queue.tend()),
                group.create_task(self._service.follow_workers()),
            ]
            await super().main_loop()
            self._service.queue.stop()  # while those who wait can still be told
            for chore in chores:
                chore.cancel()

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """uvicorn's own would raise the signal again, before the workers have been closed."""
        self.should_exit = True

"""Tells who has sent a request, and refuses wrong tokens and floods."""

import ipaddress
import logging
from dataclasses import dataclass

from fastapi import Request

from memclinic.checks.remote import wire
from memclinic.errors import UnusableInput
from memclinic.runner.limits import SMALL_BYTES, Allowance, Limits, Refusal
from memclinic.runner.tokens import Holder, Store

LONGEST_ID = 100
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Caller:
    role: str
    name: str
    learner: str  # tells apart those who share a token; they choose it themselves
    address: str

    @property
    def key(self) -> str:
        """Whom jobs belong to, and limits apply to."""
        return repr((self.role, self.name, self.learner))


class Gate:
    def __init__(self, tokens: Store, limits: Limits, behind_proxy: bool = False) -> None:
        self._tokens, self._limits, self._behind_proxy = tokens, limits, behind_proxy
        self._requests = Allowance(limits.requests_per_second, limits.request_burst)
        guesses = limits.wrong_tokens_per_minute
        self._guesses = Allowance(guesses / 60, guesses)

    def admit(self, request: Request, *roles: str) -> Caller:
        caller = self.identify(request, *roles)
        self.allow(caller)
        return caller

    def allow(self, caller: Caller, cost: int = 1) -> None:
        if cost and (wait := self._requests.spend(caller.key, cost)):
            rate = self._limits.requests_per_second
            message = f"You have sent more than {rate:g} requests a second. Wait, and try again."
            raise Refusal(429, "too-fast", message, wait)

    def charge(self, caller: Caller, size: int) -> None:
        self._requests.spend(caller.key, size // SMALL_BYTES)

    def identify(self, request: Request, *roles: str) -> Caller:
        address = self._address(request)
        holder = self._holder(request, address)
        if holder.role not in roles:
            message = f"This is the token of a {holder.role}, which cannot be used for that."
            raise Refusal(403, "wrong-role", message)
        learner = request.headers.get(wire.LEARNER_HEADER, "")
        if len(learner) > LONGEST_ID:
            message = f"{wire.LEARNER_HEADER} may have {LONGEST_ID} characters."
            raise Refusal(422, "malformed", message)
        if holder.role == "student":  # who is one learner, whatever they call themselves
            return Caller(holder.role, holder.name, "", "")
        return Caller(holder.role, holder.name, learner, address)

    def _holder(self, request: Request, address: str) -> Holder:
        """A right token always works, as a whole room may share its address with one who guesses."""
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        try:
            if scheme.lower() == "bearer" and (holder := self._tokens.find(token.strip())):
                return holder
        except UnusableInput as error:
            log.error("%s", error)
            raise Refusal(503, "unavailable", "The runner cannot read its tokens.") from None
        message = "The token may be mistyped, or may have been revoked."
        if wait := self._guesses.spend(address):
            message += " Too many wrong tokens have come from your address."
            refusal = Refusal(429, "too-many-guesses", message, wait)
            refusal.headers["Connection"] = "close"
        else:
            refusal = Refusal(401, "wrong-token", message)
            refusal.headers["WWW-Authenticate"] = "Bearer"
        raise refusal

    def _address(self, request: Request) -> str:
        host = request.client.host if request.client else ""
        if self._behind_proxy and (lines := request.headers.getlist("X-Forwarded-For")):
            host = lines[-1].rpartition(",")[2].strip()  # the sender wrote all but the last
        try:
            address = ipaddress.ip_address(host)
        except ValueError:
            return ""
        if address.version == 4:
            return str(address)
        # One machine has a whole /64 to choose from.
        return str(address.ipv4_mapped or address.packed[:8].hex())

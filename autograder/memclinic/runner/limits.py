"""The limits that a runner states, and how it refuses what goes past them."""

import math
import time
from collections import OrderedDict
from collections.abc import Hashable
from dataclasses import dataclass

from memclinic.checks.remote import wire

MB = 1 << 20
SMALL_BYTES = MB // 4  # any answer fits; a larger message counts as one request for each such part
REMEMBERED = 10_000  # senders, in each table that strangers can add to


@dataclass(frozen=True)
class Limits:
    queue: int = 500  # jobs that wait
    jobs_per_learner: int = 8  # that are not finished
    requests_per_second: float = 30  # of one learner
    request_burst: int = 300
    wrong_tokens_per_minute: int = 20  # from one address
    request_bytes: int = wire.MOST_REQUEST_BYTES
    result_bytes: int = wire.MOST_REPLY_BYTES - MB
    nesting: int = 16
    values: int = 20_000  # in one request
    program_seconds: float = 300  # that `%%isolated --seconds` may ask for
    job_seconds: float = 600  # from its start, with its builds and its waits for a core
    upload_seconds: float = 60
    silence_seconds: float = 15  # of a connection that should be sending
    wait_seconds: float = 25  # of one poll
    abandoned_seconds: float = 30
    kept_seconds: float = 60  # for which a result can be read
    stored_bytes: int = 256 * MB  # of all large requests, and again of all results


class Refusal(Exception):
    """Sent as an HTTP error. The message is shown to the learner."""

    def __init__(self, status: int, code: str, message: str, retry_seconds: float = 0) -> None:
        super().__init__(message)
        self.status, self.code = status, code
        self.headers = {"Retry-After": str(math.ceil(retry_seconds))} if retry_seconds else {}


class Allowance:
    """A token bucket for each sender."""

    def __init__(self, per_second: float, burst: float) -> None:
        self._rate, self._burst = per_second, burst
        self._buckets: OrderedDict[Hashable, tuple[float, float]] = OrderedDict()

    def spend(self, sender: Hashable, cost: float = 1) -> float:
        """Returns 0, or the seconds to wait if the sender has nothing left. One may run into debt."""
        now = time.monotonic()
        left, then = self._buckets.pop(sender, (self._burst, now))
        left = min(self._burst, left + (now - then) * self._rate)
        self._buckets[sender] = (left - cost if left >= 1 else left), now
        if len(self._buckets) > REMEMBERED:
            self._buckets.popitem(last=False)
        return 0 if left >= 1 else (1 - left) / self._rate

"""A real runner on a free port of loopback, in a thread of this process."""

import secrets
import ssl
import threading
import time
from concurrent.futures import Future
from contextlib import closing, contextmanager
from types import SimpleNamespace

import httpx
from memclinic.checks.remote import wire
from memclinic.checks.version import version
from memclinic.grading import runners
from memclinic.grading.stations import Isolation
from memclinic.runner.courses import Served
from memclinic.runner.limits import Limits
from memclinic.runner.server import Endpoint, Server
from memclinic.runner.service import Service
from memclinic.runner.tasks import Reply
from memclinic.runner.tokens import Store

NO_ONE = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # made once, as httpx is slow to make its own
_issued = {}


@contextmanager
def serving(folder, course=None, *, jobs=1, endpoint=None, workers=None, **limits):
    """`folder` keeps the tokens, and `course` is a course's folder. A sandbox starts on first need.

    Gives .url, .port, .token (the join code), .presenter, .grader, .store, .service and .stop().
    To restart, stop it and serve the same folder at `Endpoint(port=port)`: the tokens still work.
    """
    endpoint, store = endpoint or Endpoint(), Store(folder)
    if not store.holders():
        _issued[store.folder] = [store.issue(role) for role in ("room", "presenter", "grader")]
    token, presenter, grader = _issued[store.folder]
    hidden = tuple(path.resolve() for path in (folder, course) if path)
    workers = workers or runners.Local(Isolation(True, hidden), jobs)
    opened = course and Served(course)
    service = Service(workers, store, Limits(**limits), opened, endpoint.behind_proxy)
    with closing(service), closing(endpoint.listen()) as listener:
        server = Server(service, endpoint)
        thread = threading.Thread(target=server.run, args=[[listener]])

        def stop():
            server.should_exit = True
            thread.join()

        url, port = endpoint.url(listener), listener.getsockname()[1]
        thread.start()
        try:
            while not server.started and thread.is_alive():
                thread.join(0.01)
            yield SimpleNamespace(
                url=url, port=port, token=token, presenter=presenter, grader=grader,
                store=store, service=service, stop=stop,
            )  # fmt: skip
        finally:
            stop()


class Caller:
    """One learner, who speaks HTTP to a runner without our client."""

    def __init__(self, runner, token=None, learner=None, headers=None, verify=NO_ONE):
        own = {
            "Authorization": f"Bearer {token or runner.token}",
            wire.LEARNER_HEADER: learner or secrets.token_hex(8),
        }
        self.url, self.headers, self.verify = runner.url, own | (headers or {}), verify

    def send(self, method, path, **options):
        options |= {"headers": self.headers, "verify": self.verify, "trust_env": False}
        return httpx.request(method, f"{self.url}/v1/{path}", timeout=60, **options)

    def post(self, **fields):
        kind = {"kind": "check"} if "exercise" in fields else {"kind": "run", "language": "python"}
        return self.send("POST", "jobs", json=kind | {"version": version()} | fields)

    def start(self, **fields):
        reply = self.post(**fields)
        assert reply.status_code == 202, reply.text
        return reply.json()["id"]

    def look(self, job, wait=0):
        return self.send("GET", f"jobs/{job}?wait={wait}").json()

    def wait(self, job):
        while (seen := self.look(job, 20))["state"] != "done":
            pass
        return seen["result"]

    def result(self, **fields):
        return self.wait(self.start(**fields))


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


class HeldWorkers(runners.Local):
    """Workers that run nothing. A test sees what they were given, and says when each job ends."""

    def __init__(self, jobs=1, gpu_jobs=1):
        super().__init__(Isolation(sandboxed=False, jobs_per_gpu=gpu_jobs), jobs)
        self.begun, self.cancelled, self._futures = [], [], {}

    def takes_gpu(self, needs):
        return "gpu" in needs

    def call(self, task, on_gpu=False, place=""):
        ticket = task.args[-1]
        future = self._futures[ticket] = Future()
        self.begun.append(ticket)
        return future

    def cancel(self, ticket):
        self.cancelled.append(ticket)
        self._futures[ticket].set_result(None)

    def finish(self, ticket, result=None):
        until(lambda: ticket in self._futures)
        if isinstance(result, Exception):
            self._futures[ticket].set_exception(result)
        else:
            self._futures[ticket].set_result(Reply.of(result or wire.RunResult(output=[ticket])))

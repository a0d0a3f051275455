"""`memclinic runner`."""

import logging
import os
import threading
from concurrent.futures import CancelledError, Future
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from memclinic.cli import tokens as options
from memclinic.errors import UnusableInput

if TYPE_CHECKING:
    from memclinic.runner.server import Endpoint
    from memclinic.runner.service import Service
    from memclinic.runner.tokens import Store

PORT = 8765
CLOSING_SECONDS = 5
MOST_OPEN_FILES = 16_384


def runner(
    host: Annotated[
        str, Option(help="Any but loopback needs TLS or --behind-proxy.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes a free one.")] = PORT,
    token_file: Annotated[
        Path | None, Option(help="Use the token in this file as the join code.")
    ] = None,
    new_code: Annotated[
        bool, Option("--new-code", help="Replace the join code and the presenter's token.")
    ] = False,
    course: options.Course = None,
    state: options.State = None,
    tls_cert: Annotated[Path | None, Option(help="The certificate chain, in PEM form.")] = None,
    tls_key: Annotated[Path | None, Option(help="Its key, if that is in another file.")] = None,
    behind_proxy: Annotated[
        bool, Option("--behind-proxy", help="A proxy provides TLS, and sets X-Forwarded-For.")
    ] = False,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Send the answers to this Dask cluster.")
    ] = None,
    jobs: Annotated[
        int | None, Option(min=1, help="Answers at once. By default, one a core.")
    ] = None,
    gpu_jobs: Annotated[
        int | None, Option(min=1, help="How many of them may share one GPU.")
    ] = None,
    queue: Annotated[int | None, Option(min=1, help="How many jobs may wait.")] = None,
    warm: Annotated[bool, Option(help="Build headers and prove the GPU at the start.")] = True,
) -> None:
    """Check answers for learners whose own machines cannot. Ctrl-C stops it."""
    from memclinic.grading import runners, stations
    from memclinic.runner import tokens, warming
    from memclinic.runner.limits import Limits
    from memclinic.runner.server import Endpoint, Server
    from memclinic.runner.service import Service

    if jobs and scheduler:
        raise UnusableInput(
            "With --scheduler, the workers' threads decide how many jobs run. Drop --jobs."
        )
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%X")
    endpoint = Endpoint(host, port, tls_cert, tls_key, behind_proxy)
    with closing(endpoint.listen()) as listener:
        given = tokens.read_given(token_file, endpoint.is_public()) if token_file else ""
        store, opened = tokens.Store(state or tokens.folder_for(course), given), None
        if course:
            from memclinic.runner.courses import Served  # nbgrader is slow to import

            opened = Served(course)
        secret = (course, store.folder, token_file, tls_key or tls_cert)
        hidden = tuple(path.resolve() for path in secret if path)
        isolation = stations.Isolation(True, hidden, gpu_jobs)
        workers = (
            runners.Cluster(isolation, scheduler) if scheduler else runners.Local(isolation, jobs)
        )
        try:
            service = Service(workers, store, Limits(queue or Limits.queue), opened, behind_proxy)
            server = Server(service, endpoint)
            url = endpoint.url(listener)
            lines = _invitation(url, endpoint, store, token_file, new_code)
        except BaseException:
            workers.close()
            raise
        _allow_many_connections()
        print(*_description(service, url), *lines, sep="\n", flush=True)
        steps = warming.begin(workers) if warm else []
        threading.Thread(target=_report, args=[steps, service], daemon=True).start()
        try:
            server.run([listener])
        finally:
            _close(service)


def _description(service: "Service", url: str) -> list[str]:
    from memclinic import doctor
    from memclinic.checks import catalogue

    every, lacking = catalogue.exercises().values(), service.about.lacking
    missed = [need for e in every for need in doctor.needs_for(e) if need in lacking]
    count = sum(lacking.keys().isdisjoint(doctor.needs_for(exercise)) for exercise in every)
    more = f" The others need: {', '.join(dict.fromkeys(missed))}." if missed else ""
    return [
        f"The runner is listening at {url} ({service.about.hardware}).",
        f"It can check {count} of {len(every)} exercises, {service.workers.width} at a time.{more}",
        "",
    ]


def _invitation(
    url: str, endpoint: "Endpoint", store: "Store", token_file: Path | None, new_code: bool
) -> list[str]:
    """Issues the tokens that are missing. The others cannot be shown again."""
    roles = [holder.role for holder in store.holders() if not holder.revoked]
    if endpoint.behind_proxy:
        url = "https://YOUR-PROXY"
    lines = [f"To join:    memclinic connect {url}"]
    if token_file:
        lines.append(f"Join code:  the one in {token_file}")
    elif "room" in roles and not new_code:
        lines.append("Join code:  the same as before; --new-code makes another")
    elif "room" in roles or all(holder.role != "student" for holder in store.holders()):
        lines.append(f"Join code:  {store.issue('room')}")
    if "student" in roles:
        lines.append(f"Students:   {roles.count('student')} have tokens of their own")
    if "presenter" in roles and not new_code:
        lines.append(f"Presenter:  {url}/board, with the same token as before")
    else:
        lines.append(f"Presenter:  {url}/board#{store.issue('presenter')}")
    lines.append(
        "            It counts all of a learner's checks if they connect with --every-check."
    )
    if not endpoint.is_public():
        port = url.rpartition(":")[2]
        tunnel = f"ssh -N -L {port}:{url.partition('//')[2]} USER@THIS-HOST"
        lines += ["", f"Only this machine can reach it. On another, first run: {tunnel}"]
    return [*lines, ""]


def _report(steps: list[Future[list[str]]], service: "Service") -> None:
    if steps:
        print("Warming up. The first time, this takes some minutes.", flush=True)
    told: set[str] = set()
    for step in steps:
        try:
            problems = step.result()
        except CancelledError:
            return
        except Exception as error:
            problems = [f"A step of warming up failed. {error}"]
        for problem in sorted(set(problems) - told):
            print(problem, flush=True)
        told.update(problems)
    if told:
        service.survey()  # which now leaves out what failed its canary
    print("Ready.", flush=True)


def _allow_many_connections() -> None:
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, MOST_OPEN_FILES)), hard))


def _close(service: "Service") -> None:
    """A build cannot be cancelled, but its compiler and every sandbox end with this process."""
    closer = threading.Thread(target=service.close)
    closer.start()
    closer.join(CLOSING_SECONDS)
    print("The runner has stopped.", flush=True)
    if closer.is_alive():
        os._exit(0)

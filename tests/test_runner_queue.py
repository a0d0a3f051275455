"""Whose turn it is, and what the queue does with jobs that are too many, too old or too large."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from classroom import PREVIEW
from memclinic.checks.remote import wire
from memclinic.runner import app, queue
from memclinic.runner.server import Endpoint
from serving import Caller, HeldWorkers, serving, until


@pytest.fixture
def serve(tmp_path, monkeypatch):
    for module in (app, queue):
        monkeypatch.setattr(module, "TICK_SECONDS", 0.02)
    with ExitStack() as stack:

        def serve(jobs=1, **options):
            workers = HeldWorkers(jobs)
            return stack.enter_context(serving(tmp_path, workers=workers, **options)), workers

        yield serve


def order_of(workers, count):
    for number in range(count):
        until(lambda number=number: len(workers.begun) > number)
        workers.finish(workers.begun[number])
    return workers.begun


def test_one_who_sends_many_jobs_delays_another_by_one_turn(serve):
    served, workers = serve()
    eager, other = Caller(served), Caller(served)
    many = [eager.start(source="") for _ in range(8)]
    refused = eager.post(source="")
    assert (refused.status_code, refused.json()["error"]) == (429, "too-many-jobs")
    single = other.start(source="")
    assert other.look(single)["position"] <= 2
    assert order_of(workers, 9).index(single) <= 2
    assert [job for job in workers.begun if job != single] == many
    assert other.wait(single)["output"] == [single]


def test_a_learner_holds_one_worker_and_the_gpu_holds_up_no_other_job(serve):
    served, workers = serve(jobs=3)
    first, second, third = (Caller(served) for _ in range(3))
    endless = first.start(source="", needs=["gpu"])
    first.start(source="")
    second.start(source="", needs=["gpu"])
    plain = third.start(source="")
    until(lambda: plain in workers.begun)
    assert workers.begun == [endless, plain]
    state = served.service.queue.state()
    assert (state["queued"], state["running"], state["slots"]) == (2, 2, 3)


def test_invented_ids_neither_crowd_out_a_known_learner_nor_another_address(serve):
    served, workers = serve(queue=10, endpoint=Endpoint(behind_proxy=True))
    room = {"X-Forwarded-For": "192.0.2.1"}
    known, elsewhere = (
        Caller(served, headers=room),
        Caller(served, headers={"X-Forwarded-For": "192.0.2.2"}),
    )
    workers.finish(known.start(source=""))
    # All of that header but its last entry is the sender's own invention.
    flood = [
        Caller(served, headers={"X-Forwarded-For": f"198.51.100.{n}, 192.0.2.1"}) for n in range(13)
    ]
    replies = [each.post(source="") for each in flood]
    assert [reply.status_code for reply in replies] == [202] * 11 + [503] * 2
    assert replies[-1].headers["Retry-After"]
    jobs = [known.start(source=""), elsewhere.start(source="")]
    assert {known.look(jobs[0])["position"], elsewhere.look(jobs[1])["position"]} == {1, 2}
    assert "queue is full" in flood[10].look(replies[10].json()["id"])["result"]["not_run"]
    assert served.service.queue.state()["queued"] == 10


def test_a_queue_that_one_learner_has_filled_keeps_nobody_from_a_free_worker(serve):
    served, _ = serve(jobs=2, queue=1)
    eager, other = Caller(served), Caller(served)
    assert [eager.post(source="").status_code for _ in range(3)] == [202, 202, 503]
    assert other.post(source="").json()["state"] == "running"


def test_a_student_is_one_learner_under_any_id(serve):
    served, _ = serve(jobs_per_learner=2)
    token = served.store.issue("student", "s1")
    assert [Caller(served, token).post(source="").status_code for _ in range(3)] == [202, 202, 429]


def test_nobody_sees_or_cancels_anothers_job(serve):
    served, workers = serve()
    job = Caller(served, learner="the-owner").start(source="")
    student = served.store.issue("student", "s1")
    for other in (
        Caller(served),
        *(Caller(served, t, "the-owner") for t in (student, served.grader)),
    ):
        assert [other.send(verb, f"jobs/{job}").status_code for verb in ("GET", "DELETE")] == [
            404,
            404,
        ]
    assert not workers.cancelled


def test_a_poll_returns_when_the_place_changes_and_when_the_runner_stops(serve):
    served, workers = serve()
    learners = [Caller(served) for _ in range(3)]
    jobs = [learner.start(source="") for learner in learners]
    with ThreadPoolExecutor() as pool:
        for event, expected in ((lambda: workers.finish(jobs[0]), "queued"), (served.stop, "done")):
            poll = pool.submit(learners[2].look, jobs[2], 20)
            time.sleep(0.3)
            assert not poll.done()
            event()
            assert poll.result(10)["state"] == expected
    assert "stopping" in poll.result()["result"]["not_run"]


def test_a_job_is_cancelled_if_nobody_waits_or_it_takes_too_long(serve):
    served, workers = serve(abandoned_seconds=0.5, job_seconds=1.2, kept_seconds=0.5)
    gone, patient = Caller(served), Caller(served)
    left, awaited = gone.start(source=""), patient.start(source="")
    assert "limit of 1.2 seconds" in patient.wait(awaited)["not_run"]
    until(lambda: workers.cancelled == [left, awaited])
    assert gone.look(left)["error"] == "unknown-job"


def test_results_are_bounded_and_a_large_one_does_not_push_out_a_small_one(serve):
    served, workers = serve(stored_bytes=700_000, result_bytes=500_000)
    learner = Caller(served)
    jobs = [learner.start(source="") for _ in range(4)]
    for job, parts in zip(jobs, (0, 4, 4, 6), strict=True):
        workers.finish(job, wire.RunResult(output=["x" * 99_000] * parts))
    assert "over the runner's limit" in learner.wait(jobs[3])["not_run"]
    assert ["result" in learner.look(job) for job in jobs[:3]] == [True, False, True]


def test_a_failed_worker_gives_not_run_and_only_learners_checks_are_told(serve, caplog):
    served, workers = serve()
    told = []
    served.service.queue.listeners.append(told.append)
    learner, grader = Caller(served), Caller(served, served.grader)
    for caller, request in (
        (grader, {"exercise": PREVIEW}),
        (learner, {}),
        (learner, {"exercise": PREVIEW}),
    ):
        workers.finish(job := caller.start(source="", **request), OSError("/a/private/path"))
        result = caller.wait(job)
    assert (result["status"], result["points"]) == ("not_run", None)
    assert "private" not in str(result) and "/a/private/path" in caplog.text
    assert [(each.exercise, each.status) for each in told] == [(PREVIEW, "not_run")]


def test_many_polls_that_wait_do_not_each_get_a_copy_of_a_large_result(serve):
    served, workers = serve(requests_per_second=0.01, request_burst=12)
    learner = Caller(served)
    job = learner.start(source="")
    with ThreadPoolExecutor(8) as pool:
        polls = [pool.submit(learner.send, "GET", f"jobs/{job}?wait=20") for _ in range(8)]
        time.sleep(0.3)
        workers.finish(job, wire.RunResult(output=["x" * 99_000] * 35))
    assert sorted(poll.result().status_code for poll in polls) == [200] + [429] * 7

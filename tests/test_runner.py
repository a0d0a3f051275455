"""The runner with real sandboxes behind it: in this process, as a command, and on Dask."""

import re
import signal
import subprocess
from contextlib import ExitStack
from types import SimpleNamespace

import psutil
import pytest
from classroom import PREVIEW, RIGHT, WRONG, memclinic, start
from memclinic.checks.remote import wire
from memclinic.grading import runners, stations
from memclinic.runner import warming
from memclinic.running.build import builds
from memclinic.running.programs import Program
from memclinic.running.sandbox import products
from serving import Caller, serving, until

DRAWS = "import memclinic\nmemclinic.draw(frame=torch.zeros(4))"
SLEEP = "import ctypes, time\nctypes.CDLL(None).prctl(15, b'asleep')\ntime.sleep(100)"


def sleepers(process=None):
    family = (process or psutil.Process()).children(recursive=True)
    return [
        each
        for each in psutil.process_iter(["name"])
        if each in family and each.info["name"] == "asleep"
    ]


def test_verdicts_come_with_their_reasons_and_pictures(runner):
    learner = Caller(runner)
    right, wrong, crashed = (
        wire.CheckResult(**learner.result(exercise=PREVIEW, source=source))
        for source in (RIGHT + DRAWS, WRONG, "import os\nos.abort()")
    )
    assert [(r.status, r.points) for r in (right, wrong)] == [("passed", 1), ("failed", 0)]
    assert right.run.output[0].picture().png.startswith(b"\x89PNG")
    assert (crashed.reason, list(crashed.run.fault.lines)) == ("abort", [2])


def test_cancelling_ends_the_program_and_the_next_job_runs(runner):
    learner = Caller(runner)
    job = learner.start(source=SLEEP, seconds=200)
    until(sleepers)
    assert learner.send("DELETE", f"jobs/{job}").status_code == 200
    assert "cancelled" in learner.look(job)["result"]["not_run"]
    assert learner.result(source="print(6 * 7)")["output"] == ["42\n"]
    assert not sleepers()


@pytest.mark.needs("compiler")
def test_after_warming_up_no_exercise_waits_for_a_shared_build(runner, monkeypatch):
    for step in warming.begin(runner.service.workers):
        step.result()
    monkeypatch.setattr(builds, "invoke", lambda argv, *_: pytest.fail(f"It built {argv[-1]}."))
    products.prepare(Program("cpp", "#include <torch/torch.h>"))
    products.prepare(Program("python", "", needs=("pybind11",)))


def test_a_job_that_is_cancelled_before_it_reaches_its_worker_never_runs():
    stations.cancel("early")
    with pytest.raises(stations.Cancelled), stations.occupied(stations.Isolation(), False, "early"):
        pytest.fail("It ran.")


def test_the_command_serves_a_course_keeps_its_secrets_and_stops_cleanly(sandboxing, new_course):
    course = new_course()
    shown = course.parent  # as a folder on the PATH would be
    (shown / "token.txt").write_text("a-given-token\r\n", encoding="utf-16")
    (shown / "public.txt").write_text("public")
    (course / "private").mkdir()
    (course / "private" / f"{PREVIEW}.py").write_text(
        "def check_hush(seen):\n    assert 0, 'hush'\n"
    )
    options = (
        "--port",
        0,
        "--jobs",
        1,
        "--no-warm",
        "--course",
        course,
        "--token-file",
        shown / "token.txt",
    )
    env = {"MEMCLINIC_SANDBOX_PATHS": str(shown)}
    with ExitStack() as stack:
        process = stack.enter_context(
            start("runner", *options, env=env, stdout=subprocess.PIPE, text=True)
        )
        stack.callback(process.kill)
        said = "".join(iter(lambda: process.stdout.readline() or "Ready.\n", "Ready.\n"))
        url = re.search(r"memclinic connect (http://127.0.0.1:\d+)", said)[1]
        served = SimpleNamespace(url=url, token="a-given-token")
        assert "/board#" in said and "ssh -N -L" in said and served.token not in said
        learner = Caller(served)

        look = f"cd '{shown}'; cat public.txt token.txt 2>&-; find '{course}' -type f"
        assert learner.result(language="sh", source=look)["output"] == ["public"]

        answer = {"exercise": PREVIEW, "source": RIGHT}
        assert learner.result(**answer)["status"] == "passed"
        assert learner.post(**answer, graded=True).status_code == 403
        grader = Caller(
            served, memclinic("tokens", "issue", "grader", "--course", course).stdout.strip()
        )
        graded = grader.result(**answer, graded=True, student="s1")
        assert (graded["status"], graded["reason"]) == ("failed", "private")
        assert "hush" not in str(graded)

        (course / "limits.toml").write_text("seconds = 'one'\n")
        assert learner.post(**answer).status_code == 503
        (course / "limits.toml").write_text("megabytes = 400\n")
        greedy = learner.result(
            exercise=PREVIEW, source="x = b'1' * (500 << 20)\nimport time; time.sleep(5)"
        )
        assert "400 MB" in greedy["message"]

        learner.start(source=SLEEP, seconds=200)
        until(lambda: sleepers(psutil.Process(process.pid)))
        family = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(signal.SIGTERM)
        assert process.wait(30) == 0
        until(lambda: not any(p.is_running() and p.status() != "zombie" for p in family))


def test_a_cluster_judges_cancels_and_is_missed_when_it_goes(sandboxing, tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(
        n_workers=1,
        threads_per_worker=1,
        processes=False,
        memory_limit=0,
        scheduler_kwargs={"dashboard": False},
        **local,
    ) as cluster:
        workers = runners.Cluster(stations.Isolation(), cluster.scheduler_address)
        with serving(tmp_path, workers=workers) as served:
            learner = Caller(served)
            job = learner.start(source=SLEEP, seconds=200)
            until(sleepers)
            learner.send("DELETE", f"jobs/{job}")
            assert learner.result(exercise=PREVIEW, source=RIGHT)["status"] == "passed"
            assert not sleepers()

            cluster.scale(0)
            until(lambda: not workers.capacity().threads)
            job = learner.start(exercise=PREVIEW, source=RIGHT)
            monkeypatch.setattr(runners, "WORKER_PATIENCE_SECONDS", 0)
            assert "has lost the machines" in learner.wait(job)["message"]
            assert learner.post(exercise=PREVIEW, source=RIGHT).json()["error"] == "no-worker"
